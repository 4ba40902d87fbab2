//! Resolves the instructions and operands on the right of a lowering rule.

use downright_ir::{Op, Type};
use downright_isa::{Bank, Cond, Extend, Field, Form, Isa, SymbolUse};

use super::rule::{Checker, MAX_ITEMS};
use super::syntax::{Node, Shape, Statement};
use super::{Checked, Span, fault};
use crate::{
    AddressTemplate, Argument, Contract, Expr, InstTemplate, Kind, Leaf, Sequence, Source, Tree, VariableKind,
};

const ZERO: Expr = Expr::Number { width: 64, value: 0 };

struct Assembler<'a, 'c> {
    checker: &'a mut Checker<'c>,
    isa: &'static dyn Isa,
    sequence: Sequence,
    /// The variable that a `lower` rule is to put in a register, and so cannot ask to have in one.
    selected: Option<Source>,
}

impl<'c> Checker<'c> {
    pub fn sequence(
        &mut self,
        statements: &[Statement<'c>],
        kind: &Kind,
        pattern: &Tree,
        ty: Type,
    ) -> Checked<Sequence> {
        let isa = self.target.expect("a lowering has a target").isa();
        let selected = match pattern {
            Tree::Variable(id) if *kind == Kind::Lower => Some(Source::Variable(*id)),
            _ => None,
        };
        let is_branch = matches!(pattern, Tree::Operation(root) if root.op == Op::Br);
        let mut assembler = Assembler { checker: self, isa, sequence: Sequence::default(), selected };
        for (index, statement) in statements.iter().enumerate() {
            let is_last = index + 1 == statements.len();
            assembler.statement(statement, is_last, is_last && is_branch)?;
        }
        assembler.check_result(kind, ty, &statements[statements.len() - 1].value.span)?;
        Ok(assembler.sequence)
    }
}

fn describe(form: &Form) -> String {
    let field = |field: &Field| match field {
        Field::Imm(immediate) => Some(format!("#{}", immediate.name)),
        Field::Mem(mode) => Some(format!("[{}]", mode.name)),
        Field::Cond => Some("condition".to_owned()),
        Field::Symbol(SymbolUse::Direct) => Some("near symbol".to_owned()),
        Field::Symbol(_) => Some("symbol".to_owned()),
        Field::RegOrZero => Some("register or zr".to_owned()),
        _ => Some(if field.bank()? == Bank::General { "register" } else { "vector register" }.to_owned()),
    };
    format!("({})", form.inputs.iter().filter_map(field).collect::<Vec<_>>().join(", "))
}

impl<'c> Assembler<'_, 'c> {
    fn statement(&mut self, Statement { names, value }: &Statement<'c>, is_last: bool, branches: bool) -> Checked<()> {
        let span = &value.span;
        let (name, operands) = match &value.shape {
            Shape::Instruction(name, operands) => (*name, &operands[..]),
            Shape::Word(name) if !self.is_operand(name) => (*name, &[][..]),
            _ if is_last && !branches && names.is_empty() => {
                self.sequence.result = Some(self.argument(value)?);
                return Ok(());
            }
            _ => return fault(span, "expected an instruction"),
        };
        let mut inputs = operands.iter().map(|operand| self.argument(operand)).collect::<Checked<Vec<_>>>()?;
        if branches {
            inputs.push(Argument::Target);
        }
        let named = || self.isa.forms_named(name).filter(|(_, form)| form.meaning.is_some());
        let accepts = |form: &Form| {
            form.inputs.len() == inputs.len()
                && form.inputs.iter().zip(&inputs).all(|(&field, input)| self.accepts(field, input))
        };
        let Some((id, form)) = named().find(|(_, form)| accepts(form)) else {
            let forms: Vec<String> = named().map(|(_, form)| describe(form)).collect();
            return fault(
                span,
                match &forms[..] {
                    [] => format!("there is no instruction or operand `{name}`"),
                    _ => {
                        format!("`{name}` takes {}; and a branch ends each `br` rule and no other", forms.join(" or "))
                    }
                },
            );
        };
        let first = self.sequence.temporaries.len();
        if !names.is_empty() && names.len() != form.outputs.len() || first >= MAX_ITEMS {
            return fault(span, format!("`{name}` has {} outputs", form.outputs.len()));
        }
        names.iter().zip(first..).try_for_each(|(name, index)| self.checker.name_local(name, index, span))?;
        self.sequence.temporaries.extend((0..form.outputs.len()).map(|index| form.output_bank(index)));
        self.sequence.insts.push(InstTemplate { form: id, inputs });
        if is_last && !form.outputs.is_empty() {
            let output = names.iter().position(|&name| name != "_").unwrap_or(0);
            self.sequence.result = Some(Argument::Reg(Source::Temporary((first + output) as u8)));
        }
        Ok(())
    }

    fn check_result(&mut self, kind: &Kind, ty: Type, span: &Span) -> Checked<()> {
        if ty == Type::VOID {
            self.sequence.result = None;
            return Ok(());
        }
        if ty.bits() > Bank::of(ty).bits() {
            return fault(span, format!("no register holds `{ty}`"));
        }
        let contract = if let Kind::Operand(class) = kind { Some(&class.contract) } else { None };
        let (fits, needed) = match (contract, &self.sequence.result) {
            (Some(Contract::Address { .. }), Some(Argument::Address(_)))
            | (Some(Contract::Condition), Some(Argument::Cond(_))) => (true, ""),
            (Some(Contract::Address { .. } | Contract::Condition), result) => {
                let passed_on =
                    matches!(result, Some(Argument::Class { variable, .. }) if self.contract(*variable) == contract);
                (passed_on, "an operand of its class")
            }
            (_, result) => {
                let fits = result.as_ref().is_some_and(|result| self.accepts(Field::Reg(Bank::of(ty)), result));
                (fits, if Bank::of(ty) == Bank::General { "a general register" } else { "a vector register" })
            }
        };
        if fits { Ok(()) } else { fault(span, format!("the rule must end in {needed}")) }
    }

    fn kind(&self, variable: u8) -> &VariableKind {
        &self.checker.variables[usize::from(variable)].kind
    }

    fn contract(&self, variable: u8) -> Option<&Contract> {
        if let VariableKind::Class(class) = self.kind(variable) { Some(&class.contract) } else { None }
    }

    /// The bank of a register that a rule can ask for.
    fn bank(&self, source: Source) -> Option<Bank> {
        match source {
            _ if Some(source) == self.selected => None,
            Source::Variable(id) => {
                let ty = self.checker.variables[usize::from(id)].ty;
                (ty.bits() <= Bank::of(ty).bits()).then_some(Bank::of(ty))
            }
            Source::Temporary(index) => Some(self.sequence.temporaries[usize::from(index)]),
            Source::Zero => None,
        }
    }

    fn accepts(&self, field: Field, argument: &Argument) -> bool {
        match (field, argument) {
            (Field::RegOrZero, Argument::Reg(Source::Zero)) => true,
            (Field::Symbol(usage), &Argument::Reg(Source::Variable(id)) | &Argument::Symbol(id, _)) => {
                match (usage, self.kind(id)) {
                    (SymbolUse::Direct, VariableKind::Leaf(Leaf::Near)) => true,
                    (SymbolUse::Got, VariableKind::Leaf(Leaf::Near | Leaf::Far)) => {
                        matches!(argument, Argument::Reg(_))
                    }
                    _ => false,
                }
            }
            (_, &Argument::Reg(source)) => field.bank().is_some() && field.bank() == self.bank(source),
            (Field::Cond, Argument::Class { variable, .. }) => self.contract(*variable) == Some(&Contract::Condition),
            (Field::Mem(wanted), Argument::Class { variable, .. }) => {
                matches!(self.contract(*variable), Some(Contract::Address { mode }) if mode == wanted.name)
            }
            (Field::Imm(_), Argument::Imm(_))
            | (Field::Cond, Argument::Cond(_))
            | (Field::Mem(_), Argument::Address(_) | Argument::Pool(_) | Argument::Scratch(_))
            | (Field::Symbol(SymbolUse::Direct), Argument::Pool(_))
            | (Field::Target, Argument::Target) => true,
            _ => false,
        }
    }

    fn condition(&self, name: &str) -> Option<Cond> {
        self.isa.conditions().iter().position(|&known| known == name).map(|number| Cond(number as u8))
    }

    fn is_operand(&self, name: &str) -> bool {
        self.checker.variable_named(name).is_some()
            || self.checker.locals.contains_key(name)
            || self.condition(name).is_some()
    }

    fn argument(&mut self, node: &Node) -> Checked<Argument> {
        let span = &node.span;
        Ok(match &node.shape {
            Shape::Word(name) if let Some(&index) = self.checker.locals.get(name) => {
                Argument::Reg(Source::Temporary(index))
            }
            Shape::Word(name) if let Some((variable, _)) = self.checker.variable_named(name) => match self
                .contract(variable)
            {
                Some(Contract::Address { .. } | Contract::Condition) => Argument::Class { variable, inverted: false },
                _ => Argument::Reg(Source::Variable(variable)),
            },
            Shape::Word("zr") if self.isa.registers().zero.is_some() => Argument::Reg(Source::Zero),
            Shape::Word(name) if let Some(cond) = self.condition(name) => Argument::Cond(cond),
            Shape::Word(name) => return fault(span, format!("`{name}` is not defined")),
            Shape::Prefix("#", value) => Argument::Imm(self.checker.immediate(value)?),
            Shape::Prefix("!", inner) => match self.argument(inner)? {
                Argument::Cond(cond) => Argument::Cond(cond.inverse()),
                Argument::Class { variable, inverted } if self.contract(variable) == Some(&Contract::Condition) => {
                    Argument::Class { variable, inverted: !inverted }
                }
                _ => return fault(span, "only a condition has an inverse"),
            },
            Shape::Infix("+", parts) => match (self.argument(&parts[0])?, self.argument(&parts[1])?) {
                (Argument::Reg(Source::Variable(symbol)), Argument::Imm(addend)) => Argument::Symbol(symbol, addend),
                _ => return fault(span, "expected a symbol plus a constant; write a computed immediate as `#(…)`"),
            },
            Shape::Call("pool", operands) if let [value] = &operands[..] => {
                match self.checker.expression(value, None)? {
                    value if value.width() > 128 => return fault(span, "a literal has at most 128 bits"),
                    value => Argument::Pool(value.clone().resize(value.width().next_power_of_two().max(8), false)),
                }
            }
            Shape::Call("scratch", operands)
                if let [Node { shape: Shape::Number(offset @ ..32), .. }] = operands[..] =>
            {
                Argument::Scratch(offset as u32)
            }
            Shape::Address(terms) => Argument::Address(Box::new(self.address(terms)?)),
            _ => return fault(span, "expected an operand; an immediate starts with `#`"),
        })
    }

    fn address(&mut self, terms: &[(Node, Option<Node>)]) -> Checked<AddressTemplate> {
        let mut address = AddressTemplate { base: None, index: None, offset: ZERO };
        for (position, (term, shift)) in terms.iter().enumerate() {
            let (extend, inner) = match &term.shape {
                Shape::Call("uxtw", operands) if let [inner] = &operands[..] => (Extend::Zero, inner),
                Shape::Call("sxtw", operands) if let [inner] = &operands[..] => (Extend::Sign, inner),
                _ => (Extend::Whole, term),
            };
            let is_bare = extend == Extend::Whole && shift.is_none();
            match self.argument(inner)? {
                Argument::Imm(offset) if is_bare && position + 1 == terms.len() => address.offset = offset,
                Argument::Reg(source) if is_bare && position == 0 && self.is_base(source) => {
                    address.base = Some(source)
                }
                Argument::Reg(source) if address.index.is_none() && self.bank(source) == Some(Bank::General) => {
                    let shift = shift.as_ref().map_or(Ok(ZERO), |shift| self.checker.immediate(shift))?;
                    address.index = Some((source, extend, shift));
                }
                _ => {
                    return fault(
                        &term.span,
                        "an address is `[base + index << shift + #offset]`, with general registers",
                    );
                }
            }
        }
        Ok(address)
    }

    fn is_base(&self, source: Source) -> bool {
        matches!(source, Source::Variable(id) if matches!(self.kind(id), VariableKind::Leaf(Leaf::Frame | Leaf::Near)))
            || self.bank(source) == Some(Bank::General)
    }
}
