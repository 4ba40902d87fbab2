//! Inline assembly: chooses among the alternatives of constraints, and spells out the loads, stores and casts that the
//! choice implies. Afterwards each operand is a pointer to memory, a constant, or else a value whose type suits the one
//! kind of register that its constraint allows.

use downright_ir::build::Build;
use downright_ir::{Access, AsmId, AttributeSet, Detail, Error, InlineAsm, Op, Param, Tail, Type, Value};

use super::Definer;
use crate::Bank;
use crate::asm::Allowed;
use crate::asm::constraint::{Constraint, Constraints, immediate};

/// An operand as the source has it.
struct Given<'c> {
    constraint: &'c Constraint<'c>,
    /// Nothing for a result.
    argument: Option<Value>,
    /// For an indirect operand, the type that it points to, or `void` if that is not stated.
    ty: Type,
}

#[derive(Clone, Copy)]
enum Choice<'c> {
    /// With the code, and the type that the value travels in.
    Register(&'c str, Type),
    Memory,
    /// The memory that the value points to.
    Address,
    Immediate,
    Tied(usize),
}

impl Definer<'_> {
    #[inline]
    pub(super) fn called_assembly(&self, call: Value) -> Option<AsmId> {
        match self.function[self.function.args(call)[0]].detail {
            Detail::Asm(asm) => Some(asm),
            _ => None,
        }
    }

    /// Lists a call anew, and gives its result.
    pub(super) fn assembly(&mut self, call: Value, asm: AsmId) -> Result<Option<Value>, Error> {
        self.settle(call, self.function.asms[asm].clone()).map_err(|cause| self.invalid(cause))
    }

    fn settle(&mut self, call: Value, asm: InlineAsm) -> Result<Option<Value>, String> {
        let constraints = Constraints::parse(&asm.constraints)?;
        let given = self.given(call, &constraints)?;
        let choices = self.choose(&given)?;

        let (mut texts, mut arguments, mut carriers) = (Vec::new(), Vec::new(), Vec::new());
        // Where each operand that is in memory lies.
        let mut homes: Vec<_> =
            given.iter().map(|operand| operand.argument.filter(|_| operand.constraint.indirect)).collect();
        for (index, (operand, &choice)) in given.iter().zip(&choices).enumerate() {
            let Constraint { output, early, .. } = *operand.constraint;
            let (text, argument) = match (choice, output) {
                (Choice::Register(code, carrier), true) => {
                    carriers.push(carrier);
                    (format!("={}{code}", if early { "&" } else { "" }), None)
                }
                (Choice::Register(code, carrier), false) => (code.to_owned(), Some(self.input(operand, carrier))),
                (Choice::Address, _) => ("*m".to_owned(), Some(self.input(operand, Type::PTR))),
                (Choice::Immediate, _) => {
                    let allowed = (0..operand.constraint.alternatives.len())
                        .flat_map(|alternative| operand.constraint.allowed(alternative, self.target.syntax()));
                    let codes = allowed.filter(|(_, allowed)| matches!(allowed, Allowed::Number(_) | Allowed::Symbol));
                    (codes.map(|(code, _)| code).collect(), operand.argument)
                }
                (Choice::Tied(tie), _) if let Choice::Register(_, carrier) = choices[tie] => {
                    (tie.to_string(), Some(self.input(operand, carrier)))
                }
                (Choice::Memory | Choice::Tied(_), _) => {
                    let owner = if let Choice::Tied(tie) = choice { tie } else { index };
                    let home = *homes[owner].get_or_insert_with(|| self.temporary(given[owner].ty));
                    if !output && operand.argument != Some(home) {
                        let value = self.input(operand, operand.ty);
                        self.store(value, home, Access::default());
                    }
                    (if output { "=*m" } else { "*m" }.to_owned(), Some(home))
                }
            };
            texts.push(text);
            arguments.extend(argument);
        }
        texts.extend(constraints.clobbers.iter().map(|clobber| format!("~{clobber}")));
        let simplified = InlineAsm { constraints: texts.join(",").into(), ..asm.clone() };
        let in_memory = choices.iter().any(|choice| matches!(choice, Choice::Memory | Choice::Address));
        let mut outputs = self.emit_call(call, simplified, &arguments, &carriers, in_memory).into_iter();

        let mut results = Vec::new();
        for (index, operand) in given.iter().enumerate().filter(|(_, operand)| operand.constraint.output) {
            match (choices[index], operand.argument, homes[index]) {
                (Choice::Register(..), pointer, _) => {
                    let value = self.reinterpret(outputs.next().expect("each carrier has its output"), operand.ty);
                    match pointer {
                        Some(pointer) => self.store(value, pointer, Access::default()),
                        None => results.push(value),
                    }
                }
                (_, None, Some(home)) => results.push(self.load(operand.ty, home, Access::default())),
                _ => {}
            }
        }
        let ty = self.ty(call);
        Ok(if self.module.types.struct_body(ty).is_some() { Some(self.structure(ty, &results)) } else { results.pop() })
    }

    fn given<'c>(&self, call: Value, constraints: &'c Constraints<'c>) -> Result<Vec<Given<'c>>, String> {
        let (site, ty) = (self.function.call_site(call), self.function[call].ty);
        if !site.bundles.is_empty() {
            return Err("an operand bundle on inline assembly is not supported".to_owned());
        }
        let results = match self.module.types.struct_body(ty) {
            Some(body) => body.fields.to_vec(),
            None => Vec::from_iter((ty != Type::VOID).then_some(ty)),
        };
        constraints.check_counts(site.signature.params.len(), results.len())?;
        let (mut results, mut arguments) =
            (results.into_iter(), self.function.args(call)[1..].iter().zip(&site.signature.params));
        let given = |constraint: &'c Constraint<'c>| {
            if constraint.is_result() {
                return Ok(Given { constraint, argument: None, ty: results.next().expect("the counts match") });
            }
            let (&argument, param) = arguments.next().expect("the counts match");
            let ty = match param.ty {
                ty if !constraint.indirect => ty,
                Type::PTR => self.module.attributes(param.attrs).pointee.unwrap_or(Type::VOID),
                other => return Err(constraint.refusal(other)),
            };
            Ok(Given { constraint, argument: Some(argument), ty })
        };
        constraints.operands.iter().map(given).collect()
    }

    /// Of the alternatives that suit every operand, takes the first that moves the fewest through memory.
    fn choose<'c>(&self, given: &[Given<'c>]) -> Result<Vec<Choice<'c>>, String> {
        let count = given.iter().map(|operand| operand.constraint.alternatives.len()).max().unwrap_or(1);
        let attempt = |alternative| {
            let choice = |(index, operand): (usize, &Given<'c>)| {
                let mut direct = given.iter().map(|input| input.constraint).filter(|input| !input.indirect);
                let is_tied = direct.any(|input| input.tie(alternative) == Some(index));
                self.choice(operand, alternative, is_tied).ok_or_else(|| operand.constraint.refusal(operand.ty))
            };
            let choices = given.iter().enumerate().map(choice).collect::<Result<Vec<_>, _>>()?;
            let fits = |(operand, choice): &(&Given, &Choice)| match **choice {
                Choice::Tied(tie) if matches!(choices[tie], Choice::Register(..)) => {
                    operand.ty == given[tie].ty || Allowed::VECTOR.carrier(operand.ty).is_some()
                }
                Choice::Tied(tie) => {
                    let size = |ty| self.module.layout(ty).map(|layout| layout.size);
                    size(operand.ty).is_some() && size(operand.ty) <= size(given[tie].ty)
                }
                _ => true,
            };
            match given.iter().zip(&choices).find(|pair| !fits(pair)) {
                Some((operand, _)) => Err(operand.constraint.refusal(operand.ty)),
                None => Ok(choices),
            }
        };
        let cost = |attempt: &Result<Vec<Choice>, String>| {
            let cost = |(operand, choice): (&Given, &Choice)| match (choice, operand.argument) {
                // It may yet turn out to be constant, but any other alternative is surer.
                (Choice::Immediate, Some(value)) if !self.function[value].op.is_leaf() => given.len(),
                (Choice::Immediate, Some(value)) if self.function[value].op == Op::Param => given.len(),
                (Choice::Memory, _) => usize::from(!operand.constraint.indirect),
                _ => 0,
            };
            attempt.as_ref().map_or(usize::MAX, |choices| given.iter().zip(choices).map(cost).sum())
        };
        (0..count).map(attempt).min_by_key(cost).expect("there is an alternative")
    }

    fn choice<'c>(&self, operand: &Given<'c>, alternative: usize, is_tied: bool) -> Option<Choice<'c>> {
        let Given { constraint, argument, ty } = *operand;
        if let Some(tie) = constraint.tie(alternative) {
            return Some(Choice::Tied(tie));
        }
        let allowed = constraint.allowed(alternative, self.target.syntax());
        let allows = |test: fn(Allowed) -> bool| allowed.iter().any(|&(_, allowed)| test(allowed));
        let register = (allowed.iter())
            .filter(|(_, allowed)| constraint.output || !matches!(allowed, Allowed::Flag))
            .filter_map(|&(code, allowed)| Some((allowed.bank(), Choice::Register(code, allowed.carrier(ty)?))))
            .min_by_key(|&(bank, _)| bank != Some(Bank::of(ty)))
            .map(|(_, choice)| choice);
        let memory = allows(|allowed| matches!(allowed, Allowed::Memory))
            && (constraint.indirect || self.module.layout(ty).is_some());
        let memory = memory.then_some(Choice::Memory);
        match argument.filter(|_| !constraint.indirect) {
            None if constraint.indirect && !is_tied => memory.or(register),
            None => register.or(memory),
            Some(value) if immediate(self.function, value, &allowed).is_some() => Some(Choice::Immediate),
            Some(_) if constraint.codes(alternative).contains(&"p") && (ty == Type::PTR || ty.is_int()) => {
                Some(Choice::Address)
            }
            Some(_) => {
                let may_fold = allows(|allowed| matches!(allowed, Allowed::Number(_) | Allowed::Symbol));
                register.or(memory).or((may_fold && ty.is_scalar() && ty.bits() <= 64).then_some(Choice::Immediate))
            }
        }
    }

    /// Lists the new call, and gives each of its outputs.
    fn emit_call(
        &mut self,
        old: Value,
        asm: InlineAsm,
        arguments: &[Value],
        carriers: &[Type],
        in_memory: bool,
    ) -> Vec<Value> {
        let ty = match *carriers {
            [] => Type::VOID,
            [only] => only,
            _ => self.module.types.structure(carriers, false),
        };
        let mut site = self.function.call_site(old).clone();
        site.tail = Tail::Unmarked;
        site.signature.result = ty.into();
        site.signature.params = arguments.iter().map(|&argument| Param::from(self.function[argument].ty)).collect();
        if in_memory {
            let attributes = self.module.attributes(site.signature.attrs).clone();
            let attributes = AttributeSet { memory: AttributeSet::default().memory, ..attributes };
            site.signature.attrs = self.module.intern_attributes(&attributes);
        }
        let (asm, site) = (Detail::Asm(self.function.asms.push(asm)), Detail::Call(self.function.calls.push(site)));
        let callee = self.function.add_leaf(Op::Asm, Type::PTR, asm);
        let call = self.emit_with(Op::Call, ty, &[&[callee], arguments].concat(), site);
        let member = |(index, &carrier): (u32, &Type)| self.member(call, index, carrier);
        if carriers.len() == 1 { vec![call] } else { (0..).zip(carriers).map(member).collect() }
    }

    fn input(&mut self, operand: &Given, ty: Type) -> Value {
        let argument = operand.argument.expect("an input has an argument");
        let value =
            if operand.constraint.indirect { self.load(operand.ty, argument, Access::default()) } else { argument };
        self.reinterpret(value, ty)
    }

    /// The same low bits in another type.
    fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let from = self.function[value].ty;
        let (op, next) = match (from, to) {
            _ if from == to => return value,
            (Type::PTR, _) => (Op::PtrToInt, Type::I64),
            (Type::I64, Type::PTR) => (Op::IntToPtr, to),
            _ if from.bits() == to.bits() && to != Type::PTR => (Op::Bitcast, to),
            _ if !from.is_int() => (Op::Bitcast, Type::int(from.bits())),
            _ => (if from.bits() < to.bits() { Op::ZExt } else { Op::Trunc }, Type::int(to.bits())),
        };
        let next = self.emit(op, next, &[value]);
        self.reinterpret(next, to)
    }

    fn temporary(&mut self, element: Type) -> Value {
        let align = self.module.layout(element).map(|layout| layout.align).unwrap_or_default();
        self.local(element, align)
    }
}
