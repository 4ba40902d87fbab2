//! Plain loads and stores, which are most of any function. Once the matcher has shown which rule takes any access of
//! a type, or any address, the function's others go to that rule with no search.

use downright_ir::{Error, Op, Type, Value};
use downright_isa::{Address, Base, FormId, Operand};
use downright_proofs::{
    Argument, Class, ClassId, Contract, Leaf, Match, Replacement, Rule, RuleId, Source, Subject, Tree, VariableKind,
};

use super::Selector;
use crate::mir::{Kind, Role};

/// A rule of one instruction that asks nothing of an access but its type.
#[derive(Clone, Copy)]
struct General<'r> {
    op: Op,
    ty: Type,
    form: FormId,
    rule: RuleId,
    class: &'r Class,
    /// For a store, whether the instruction takes the address before the value.
    address_first: bool,
}

#[derive(Default)]
pub(super) struct Shortcuts<'r> {
    accesses: Vec<General<'r>>,
    /// The classes that take any pointer in a register as it is, and with `true`, any slot.
    addresses: Vec<(ClassId, bool)>,
}

fn asks_nothing(rule: &Rule) -> bool {
    rule.guard.is_none() && rule.quantities.is_empty()
}

impl<'s> Selector<'s> {
    /// Whether a more special rule is unlikely to match. A wrong guess would only make the code worse.
    #[inline]
    fn is_ordinary(&self, access: Value) -> bool {
        let function = self.function;
        let is_symbol = |value: Value| function[value].op == Op::Symbol;
        let (&pointer, stored) = function.args(access).split_last().expect("an access has an address");
        let is_opaque = |&value: &Value| {
            matches!(function[value].op, Op::Load | Op::Call | Op::Param | Op::Phi)
                || !self.values.is_rematerialised(value) && !self.values.can_absorb(value)
        };
        function[pointer].ty == Type::PTR
            && !is_symbol(pointer)
            && !(function[pointer].op == Op::PtrAdd && is_symbol(function.args(pointer)[0]))
            && stored.iter().all(is_opaque)
    }

    /// Selects a load or store that is neither volatile nor atomic.
    #[inline]
    pub(super) fn plain_access(&mut self, inst: Value) -> Result<(), Error> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let ty = self.function[if op == Op::Load { inst } else { args[0] }].ty;
        let known = self.shortcuts.accesses.iter().find(|general| (general.op, general.ty) == (op, ty));
        let Some(&general) =
            known.filter(|_| self.values.extension_mut(inst).is_none()).filter(|_| self.is_ordinary(inst))
        else {
            return self.by_rule(inst);
        };
        let address = (self.class_operand(general.class, args[args.len() - 1], true, 0)?, Role::Read);
        let value = match op {
            Op::Load => (Operand::Reg(self.own_register(inst)), Role::Write),
            _ => (Operand::Reg(self.own_register(args[0])), Role::Read),
        };
        let kind = Kind::Machine { form: general.form, rule: Some(general.rule) };
        self.emit(kind, if general.address_first { [address, value] } else { [value, address] });
        Ok(())
    }

    /// Remembers the rule of a match, if it would take any plain access of the same type.
    #[inline]
    pub(super) fn learn_access(&mut self, found: &Match<'s, Value>) {
        let rule = found.rule;
        let (Tree::Operation(root), Replacement::Machine(sequence)) = (&rule.pattern, &rule.replacement) else {
            return;
        };
        let ([inst], Op::Load | Op::Store) = (&sequence.insts[..], root.op) else { return };
        let (stored, pointer, address_first) = match inst.inputs[..] {
            [Argument::Class { variable, .. }] => (None, variable, false),
            [Argument::Class { variable, .. }, Argument::Reg(Source::Variable(value))] => (Some(value), variable, true),
            [Argument::Reg(Source::Variable(value)), Argument::Class { variable, .. }] => {
                (Some(value), variable, false)
            }
            _ => return,
        };
        let (op, ty, form) = (root.op, root.principal, self.isa.form(inst.form));
        let roles = [if op == Op::Load { Role::Write } else { Role::Read }, Role::Read];
        if let VariableKind::Class(class @ Class { contract: Contract::Address { .. }, .. }) =
            &rule.variable(pointer).kind
            && self.shortcuts.accesses.iter().all(|known| (known.op, known.ty) != (op, ty))
            && asks_nothing(rule)
            && (root.flags.is_empty() && root.atomicity == Default::default())
            && root.operands.iter().cloned().eq(stored.into_iter().chain([pointer]).map(Tree::Variable))
            && stored.is_none_or(|value| matches!(rule.variable(value).kind, VariableKind::Value))
            && matches!(
                (op, &sequence.result),
                (Op::Load, Some(Argument::Reg(Source::Temporary(0)))) | (Op::Store, None)
            )
            && super::rules::roles(form).eq(roles)
        {
            self.shortcuts.accesses.push(General {
                op,
                ty,
                form: inst.form,
                rule: found.rule_id(),
                class,
                address_first,
            });
        }
    }

    /// The address of a slot, or of a pointer that is no sum, if the class is known to take it as it is.
    #[inline]
    pub(super) fn known_address(&mut self, class: ClassId, pointer: Value) -> Option<Address> {
        let (node, slot) = (&self.function[pointer], self.values.slot(pointer));
        let is_opaque = matches!(node.op, Op::Load | Op::Call | Op::Param | Op::Phi) && node.ty == Type::PTR;
        ((is_opaque || slot.is_some()) && self.shortcuts.addresses.contains(&(class, slot.is_some())))
            .then(|| slot.map_or_else(|| Address::at(self.own_register(pointer), 0), |slot| Address::in_slot(slot, 0)))
    }

    /// Remembers a member of a class that takes any pointer, or any slot, with no instruction.
    pub(super) fn learn_address(&mut self, class: ClassId, member: &Rule, operand: Operand) {
        let (&Tree::Variable(variable), Replacement::Machine(sequence)) = (&member.pattern, &member.replacement) else {
            return;
        };
        let is_slot = match (&member.variable(variable).kind, operand) {
            (VariableKind::Value, Operand::Mem(Address { base: Base::Reg(_), index: None, offset: 0 })) => false,
            (
                VariableKind::Leaf(Leaf::Frame),
                Operand::Mem(Address { base: Base::Slot(_), index: None, offset: 0 }),
            ) => true,
            _ => return,
        };
        if asks_nothing(member) && sequence.insts.is_empty() && !self.shortcuts.addresses.contains(&(class, is_slot)) {
            self.shortcuts.addresses.push((class, is_slot));
        }
    }
}
