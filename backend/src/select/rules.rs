//! Emits the instructions of matched rules.

use std::ops::ControlFlow;

use downright_ir::{Detail, Error, Op, Symbol, Value};
use downright_isa::{Address, Bank, Base, Field, Form, Index, Operand, Output, Reg, Slot, SymbolId};
use downright_proofs::{
    AddressTemplate, Argument, Class, ClassId, Contract, Leaf, Match, Replacement, Sequence, Source, Subject, Table,
    Tree, VariableId, VariableKind, View,
};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use crate::Referent;
use crate::frame::MAX_FRAME_BYTES;
use crate::mir::{Kind, Role, SlotKind, Width};

/// How deep the members of classes may nest before an operand is taken from a register.
const MAX_CLASS_DEPTH: u32 = 6;

/// A match whose operands are being gathered.
struct Instantiation<'i, 'r> {
    found: &'i Match<'r, Value>,
    /// What each variable has been given so far: a register, or the operand of its class.
    operands: SmallVec<[Option<Operand>; 6]>,
    temporaries: SmallVec<[Reg; 4]>,
    depth: u32,
}

/// The role of each operand of a form.
pub(super) fn roles(form: &Form) -> impl Iterator<Item = Role> {
    let output = |output: &Output| match *output {
        Output::Reg(_) => Role::Write,
        Output::Fixed(reg) => Role::WriteTo(reg),
        Output::Tied(input) => Role::Overwrite(form.outputs.len() as u8 + input),
    };
    let input = |field: &Field| if let Field::Fixed(reg) = *field { Role::ReadFrom(reg) } else { Role::Read };
    form.outputs.iter().map(output).chain(form.inputs.iter().map(input))
}

impl<'s> Selector<'s> {
    /// Selects an instruction at its own place.
    pub(super) fn by_rule(&mut self, inst: Value) -> Result<(), Error> {
        let wanted = *self.values.register_mut(inst);
        let found = match *self.values.extension_mut(inst) {
            Some(class) => self.defining_member(class, inst).expect("a member matched when the class was chosen"),
            None => self.best_match(Table::Lower, inst, self.values.root(inst))?,
        };
        self.learn_access(&found);
        if let (Some(Operand::Reg(result)), Some(wanted)) = (self.instantiate(&found, wanted, 0)?, wanted)
            && result != wanted
        {
            self.aliases.push((wanted, result));
        }
        Ok(())
    }

    /// Puts a constant or an address in a new register.
    pub(super) fn materialise(&mut self, leaf: Value) -> Result<Reg, Error> {
        if let Detail::Symbol(Symbol::Global(global)) = self.function[leaf].detail
            && self.module.globals[global].thread_local.is_some()
        {
            return Ok(self.thread_local(global));
        }
        let ty = self.function[leaf].ty;
        self.mir.has_wide_values |= ty.bits() > 64 || ty.is_vector();
        let found = self.best_match(Table::Lower, leaf, self.values.root(leaf))?;
        match self.instantiate(&found, None, 0)? {
            Some(Operand::Reg(reg)) => Ok(reg),
            _ => unreachable!("a rule for a value ends in a register"),
        }
    }

    #[inline]
    fn best_match(&self, table: Table, value: Value, root: View<Value>) -> Result<Match<'s, Value>, Error> {
        self.cheapest_match(table, value, &root).ok_or_else(|| {
            let operand = self
                .function
                .args(value)
                .first()
                .map(|&first| self.function[first].ty)
                .filter(|&ty| ty != root.principal);
            let of = operand.map_or(String::new(), |ty| format!(" of {ty}"));
            let (op, target) = (self.function[value].op.name(), self.options.target.name());
            Error::new(self.origin.line, format!("no proved rule lowers `{op}` at {}{of} for {target}", root.principal))
        })
    }

    /// The best match, unless it would have to copy an input and one that is otherwise as good would not.
    #[inline]
    fn cheapest_match(&self, table: Table, value: Value, root: &View<Value>) -> Option<Match<'s, Value>> {
        if !matches!(root.op, Op::Add | Op::PtrAdd) {
            return self.options.rules.best_match(table, &self.values, value, root);
        }
        let mut best: Option<Match<'s, Value>> = None;
        _ = self.options.rules.for_each_match(table, &self.values, value, root, |found| {
            let copies = self.overwritten(&found).is_some_and(|input| self.values.needs_copy(value, input));
            let is_rival = |best: &Match<Value>| best.covered().count() <= found.covered().count();
            let ends = !copies || !best.as_ref().is_none_or(is_rival);
            if best.as_ref().is_none_or(|best| !copies && is_rival(best)) {
                best = Some(found);
            }
            if ends { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        best
    }

    /// The value whose register a match of one instruction writes its result to.
    fn overwritten(&self, found: &Match<Value>) -> Option<Value> {
        let Replacement::Machine(Sequence { insts, .. }) = &found.rule.replacement else { return None };
        let [inst] = &insts[..] else { return None };
        let [Output::Tied(input)] = self.isa.form(inst.form).outputs[..] else { return None };
        let Argument::Reg(Source::Variable(variable)) = inst.inputs[usize::from(input)] else { return None };
        Some(found.bound(variable))
    }

    /// Emits a rule's instructions and gives its result, in `wanted` if the rule makes a new register for it.
    fn instantiate(&mut self, found: &Match<Value>, wanted: Option<Reg>, depth: u32) -> Result<Option<Operand>, Error> {
        let Replacement::Machine(sequence) = &found.rule.replacement else {
            unreachable!("a lowering makes instructions")
        };
        self.options.rules.note_fired(found.rule_id());
        let operands = smallvec![None; found.rule.variables.len()];
        let mut current = Instantiation { found, operands, temporaries: SmallVec::new(), depth };
        // Most addresses take no instruction.
        if let ([], Some(Argument::Address(template))) = (&sequence.insts[..], &sequence.result) {
            return Ok(Some(Operand::Mem(self.address(&mut current, template)?)));
        }
        for (index, &bank) in (0..).zip(&sequence.temporaries) {
            let is_result =
                matches!(sequence.result, Some(Argument::Reg(Source::Temporary(result))) if result == index);
            current.temporaries.push(wanted.filter(|_| is_result).unwrap_or_else(|| self.mir.new_register(bank)));
        }

        // Getting an operand into a register may emit instructions. They must all come before the rule's own, and
        // before those that set the flags for its condition.
        let mut inputs = SmallVec::<[Operand; 8]>::new();
        for inst in &sequence.insts {
            for (field, argument) in self.isa.form(inst.form).inputs.iter().zip(&inst.inputs) {
                inputs.push(self.operand(&mut current, Some(field), argument)?);
            }
        }
        if let Some(result) = &sequence.result {
            inputs.push(self.operand(&mut current, None, result)?);
        }
        let arguments = sequence.insts.iter().flat_map(|inst| &inst.inputs).chain(&sequence.result);
        let has_conditions = inputs.iter().any(|input| matches!(input, Operand::Cond(_)));
        for (input, argument) in inputs.iter_mut().take_while(|_| has_conditions).zip(arguments) {
            if let (Operand::Cond(_), &Argument::Class { variable, inverted }) = (*input, argument) {
                let Operand::Cond(cond) = self.variable(&mut current, variable)? else {
                    unreachable!("the class gives a condition")
                };
                *input = Operand::Cond(if inverted { cond.inverse() } else { cond });
            }
        }

        let (mut temporaries, mut inputs) =
            (current.temporaries.iter().map(|&reg| Operand::Reg(reg)), inputs.iter().copied());
        for inst in &sequence.insts {
            let (form, rule) = (self.isa.form(inst.form), found.rule_id());
            let operands = temporaries.by_ref().take(form.outputs.len()).chain(inputs.by_ref().take(form.inputs.len()));
            if let Some(Field::Target) = form.inputs.last() {
                let operands = operands.zip(roles(form)).filter(|(operand, _)| !matches!(operand, Operand::Target(_)));
                self.emit(Kind::Branch { form: inst.form, rule }, operands);
            } else {
                self.emit(Kind::Machine { form: inst.form, rule: Some(rule) }, operands.zip(roles(form)));
            }
        }
        Ok(inputs.next())
    }

    /// A condition class's operand is only a placeholder yet.
    #[inline(always)]
    fn operand(
        &mut self,
        current: &mut Instantiation,
        field: Option<&Field>,
        argument: &Argument,
    ) -> Result<Operand, Error> {
        let found = current.found;
        Ok(match (field, argument) {
            (Some(Field::Symbol(_)), &Argument::Reg(Source::Variable(variable))) => {
                Operand::Symbol(self.symbol(found.bound(variable)), 0)
            }
            (_, &Argument::Reg(source)) => Operand::Reg(self.source(current, source)?),
            (_, Argument::Imm(value)) => Operand::Imm(found.evaluate(value) as i64),
            (_, &Argument::Cond(cond)) => Operand::Cond(cond),
            (_, &Argument::Class { variable, .. }) => match &found.rule.variable(variable).kind {
                VariableKind::Class(Class { contract: Contract::Condition, .. }) => {
                    Operand::Cond(downright_isa::Cond(0))
                }
                _ => self.variable(current, variable)?,
            },
            (_, Argument::Address(template)) => Operand::Mem(self.address(current, template)?),
            (_, Argument::Symbol(variable, addend)) => {
                Operand::Symbol(self.symbol(found.bound(*variable)), found.evaluate(addend) as i32)
            }
            (_, Argument::Pool(value)) => {
                let literal = self
                    .mir
                    .referents
                    .id(Referent::Literal { bytes: (value.width() / 8) as u8, value: found.evaluate(value) });
                match field {
                    Some(Field::Symbol(_)) => Operand::Symbol(literal, 0),
                    _ => Operand::Mem(Address { base: Base::Symbol(literal), index: None, offset: 0 }),
                }
            }
            (_, &Argument::Scratch(offset)) => {
                Operand::Mem(Address::in_slot(self.shared_slot(SlotKind::Scratch), offset as i32))
            }
            (_, Argument::Target) => Operand::Target(0),
        })
    }

    #[inline(always)]
    fn source(&mut self, current: &mut Instantiation, source: Source) -> Result<Reg, Error> {
        Ok(match source {
            Source::Temporary(index) => current.temporaries[usize::from(index)],
            Source::Zero => self.isa.registers().zero.expect("the rule's target has a zero register"),
            Source::Variable(variable) => match self.variable(current, variable)? {
                Operand::Reg(reg) => reg,
                _ => unreachable!("a rule asks for a register only where its variable has one"),
            },
        })
    }

    #[inline(always)]
    fn variable(&mut self, current: &mut Instantiation, variable: VariableId) -> Result<Operand, Error> {
        if let Some(known) = current.operands[usize::from(variable)] {
            return Ok(known);
        }
        let value = current.found.bound(variable);
        let operand = match &current.found.rule.variable(variable).kind {
            VariableKind::Class(class) => {
                let is_exclusive = current.found.covered().all(|covered| self.values.can_absorb(covered));
                self.class_operand(class, value, is_exclusive, current.depth)?
            }
            _ if self.preheader.is_some()
                && self.values.is_rematerialised(value)
                && let Some(reg) = self.hoisted(value) =>
            {
                Operand::Reg(reg)
            }
            _ => Operand::Reg(self.register(value)?),
        };
        Ok(*current.operands[usize::from(variable)].insert(operand))
    }

    /// With `is_exclusive` unset, the user covers something that is computed elsewhere too.
    #[inline(always)]
    pub(super) fn class_operand(
        &mut self,
        class: &Class,
        value: Value,
        is_exclusive: bool,
        depth: u32,
    ) -> Result<Operand, Error> {
        match self.known_address(class.id, value) {
            Some(address) => Ok(Operand::Mem(address)),
            None => self.match_class(class, value, is_exclusive, depth),
        }
    }

    fn match_class(&mut self, class: &Class, value: Value, is_exclusive: bool, depth: u32) -> Result<Operand, Error> {
        if *self.values.extension_mut(value) == Some(class.id) {
            return Ok(Operand::Reg(self.own_register(value)));
        }
        let was_exclusive = self.values.exclusive;
        self.values.exclusive &= is_exclusive;
        let mut root = self.values.root(value);
        // An access with an index cannot be one of a pair.
        let may_pair = || self.values.is_indexed_and_needed(value) && !self.sequences.pairings().is_empty();
        if depth >= MAX_CLASS_DEPTH
            || !self.values.is_worth_repeating(value)
            || self.values.replaces_its_base(value)
            || may_pair()
        {
            // No member has a parameter at its root, so this leaves those that match any value.
            root.op = Op::Param;
        }
        let found = self.best_match(Table::Class(class.id), value, root)?;
        self.values.exclusive &= self.values.can_absorb(value);
        let operand = if matches!(found.rule.pattern, Tree::Variable(_)) && self.extend_at_definition(class, value) {
            Some(Operand::Reg(self.own_register(value)))
        } else {
            self.instantiate(&found, None, depth + 1)?
        };
        self.values.exclusive = was_exclusive;
        let operand = operand.expect("a member of a class gives an operand");
        self.learn_address(class.id, found.rule, operand);
        Ok(operand)
    }

    /// Arranges, if it can, for a member of the class to define the value, so that no user need extend it.
    fn extend_at_definition(&mut self, class: &Class, value: Value) -> bool {
        // A member that covers nothing below the value is sure to match again at the value's own place.
        let is_possible = matches!(class.contract, Contract::Extension { .. })
            && self.values.extension_mut(value).is_none()
            && self.defining_member(class.id, value).is_some_and(|member| member.covered().next().is_none());
        if is_possible {
            *self.values.extension_mut(value) = Some(class.id);
            let is_half =
                matches!(class.contract, Contract::Extension { signed: false, from, .. } if from.bits() <= 32);
            let reg = self.own_register(value);
            self.mir.set_width(reg, if is_half { Width::Extended } else { Width::Whole });
        }
        is_possible
    }

    /// The best member of a class that computes the value itself.
    fn defining_member(&mut self, class: ClassId, value: Value) -> Option<Match<'s, Value>> {
        self.values.defining = Some(value);
        let found = self.cheapest_match(Table::Class(class), value, &self.values.root(value));
        self.values.defining = None;
        found.filter(|found| matches!(found.rule.pattern, Tree::Operation(_)))
    }

    fn address(&mut self, current: &mut Instantiation, template: &AddressTemplate) -> Result<Address, Error> {
        let found = current.found;
        let offset = found.evaluate(&template.offset) as i32;
        let leaf = match template.base {
            Some(Source::Variable(variable)) if let VariableKind::Leaf(leaf) = found.rule.variable(variable).kind => {
                Some((leaf, found.bound(variable)))
            }
            _ => None,
        };
        let base = match (leaf, template.base) {
            // The slot's own offset is yet to be added, and the sum must not overflow.
            (Some((Leaf::Frame, value)), _) if offset.unsigned_abs() < MAX_FRAME_BYTES => Base::Slot(self.slot(value)),
            (Some((Leaf::Near, value)), _) => Base::Symbol(self.symbol(value)),
            (_, Some(source)) => Base::Reg(self.source(current, source)?),
            (_, None) => Base::None,
        };
        let index = match &template.index {
            Some((source, extend, shift)) => {
                Some(Index { reg: self.source(current, *source)?, extend: *extend, shift: found.evaluate(shift) as u8 })
            }
            None => None,
        };
        Ok(Address { base, index, offset })
    }

    fn slot(&mut self, value: Value) -> Slot {
        match self.function[value].detail {
            Detail::Area(area) => self.shared_slot(SlotKind::Area(area)),
            _ => self.values.slot(value).expect("a frame leaf is an area or a static alloca"),
        }
    }

    pub(super) fn symbol(&mut self, value: Value) -> SymbolId {
        let Detail::Symbol(symbol) = self.function[value].detail else { unreachable!("a symbol leaf has a symbol") };
        self.mir.referents.id(Referent::Symbol(symbol))
    }

    /// A register for an instruction to define: the value's own if anything needs it.
    pub(super) fn result_register(&mut self, value: Value, bank: Bank) -> Reg {
        self.values.register_mut(value).unwrap_or_else(|| self.mir.new_register(bank))
    }
}
