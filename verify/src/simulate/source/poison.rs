//! When a value of the source is poison. Few proofs need to know, so the condition is worked out only on demand.
//!
//! Forgetting that a value may be poison is always sound: the source allows any bits in its place.

use downright_ir::semantics::Primitive;
use downright_ir::{Flags, Op, Type};
use smallvec::SmallVec;

use crate::simulate::Run;
use crate::simulate::state::Scalar;
use crate::terms::Id;

/// How many operations back a proof looks.
const MAX_CAUSES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Poison(u32);

impl Poison {
    pub const NEVER: Self = Self(u32::MAX);
    pub const ALWAYS: Self = Self(u32::MAX - 1);
}

/// An operation that is poison if an operand is, or by its own doing.
struct Cause {
    op: Op,
    flags: Flags,
    ty: Type,
    operands: SmallVec<[(Type, Scalar); 2]>,
}

#[derive(Default)]
pub struct Poisons(Vec<Cause>);

impl Run<'_> {
    /// The poison of an operation other than `select` and `freeze`.
    pub(super) fn poison_of(&mut self, op: Op, flags: Flags, ty: Type, operands: &[(Type, Scalar)]) -> Poison {
        let is_partial = !flags.is_empty()
            || matches!(op, Op::FpToSi | Op::FpToUi | Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
            || matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat)
                && self.terms.value(operands[1].1.bits).is_none_or(|amount| amount >= ty.bits().into());
        let mut inherited = operands.iter().map(|operand| operand.1.poison).filter(|&poison| poison != Poison::NEVER);
        match (inherited.next(), inherited.next()) {
            (Some(Poison::ALWAYS), _) | (_, Some(Poison::ALWAYS)) => Poison::ALWAYS,
            (only, None) if !is_partial => only.unwrap_or(Poison::NEVER),
            _ => {
                self.source.poisons.0.push(Cause { op, flags, ty, operands: operands.into() });
                Poison(self.source.poisons.0.len() as u32 - 1)
            }
        }
    }

    /// A `select` is poison if its condition is, or the value that it takes.
    pub(super) fn poison_of_choice(&mut self, operands: [Scalar; 3]) -> Poison {
        if operands[1..].iter().all(|arm| arm.poison == Poison::NEVER) {
            return operands[0].poison;
        }
        let (ty, operands) = (Type::I1, operands.into_iter().map(|operand| (Type::I1, operand)).collect());
        self.source.poisons.0.push(Cause { op: Op::Select, flags: Flags::default(), ty, operands });
        Poison(self.source.poisons.0.len() as u32 - 1)
    }

    /// A product without the exact division that it undoes, as where the length of a slice becomes its size again.
    pub(super) fn undo_division(&mut self, op: Op, operands: &[(Type, Scalar)]) -> Option<Id> {
        let (Op::Mul | Op::Shl, &[(ty, quotient), (_, factor)]) = (op, operands) else { return None };
        let cause = self.source.poisons.0.get(quotient.poison.0 as usize)?;
        let (division, flags, &[(_, dividend), (_, divisor)]) = (cause.op, cause.flags, &cause.operands[..]) else {
            return None;
        };
        let number = |op, amount: Scalar| {
            let amount = self.terms.value(amount.bits).filter(|&amount| amount < 1 << (ty.bits().min(64) - 1))?;
            match op {
                Op::Shl | Op::LShr | Op::AShr => {
                    (amount < ty.bits().into()).then(|| 1u128.checked_shl(amount as u32))?
                }
                _ => Some(amount),
            }
        };
        (flags.contains(Flags::EXACT) && cause.ty == ty).then_some(())?;
        let (factor, by) = (number(op, factor)?, number(division, divisor)?);
        (factor.checked_rem(by)? == 0).then_some(())?;
        // What is built on a quotient has its poison too.
        let own = self.meaning(division, flags, ty, &[(ty, dividend.bits), (ty, divisor.bits)]);
        let rest = self.terms.constant(ty.bits(), factor / by);
        (own == quotient.bits).then(|| self.terms.apply(Primitive::Mul, ty.bits(), &[dividend.bits, rest]))
    }

    /// Adds some of what follows from a value's not being poison.
    pub(in crate::simulate) fn state_not_poison(&mut self, poison: Poison, premises: &mut Vec<Id>) {
        self.state_causes(poison, MAX_CAUSES, premises);
    }

    /// Adds all that it takes for a value not to be poison, unless that is too much.
    pub(in crate::simulate) fn state_wholly_defined(&mut self, poison: Poison, premises: &mut Vec<Id>) -> bool {
        self.state_causes(poison, 50 * MAX_CAUSES, premises)
    }

    fn state_causes(&mut self, poison: Poison, most: usize, premises: &mut Vec<Id>) -> bool {
        // Each with the condition under which it matters.
        let (mut found, mut next) = (vec![(poison, Id::TRUE)], 0);
        while let Some(&(poison, matters)) = found.get(next).filter(|_| next < most) {
            next += 1;
            let Some(&Cause { op, flags, ty, ref operands }) = self.source.poisons.0.get(poison.0 as usize) else {
                premises.extend((poison == Poison::ALWAYS).then(|| self.terms.not(matters)));
                continue;
            };
            for (index, (_, operand)) in operands.iter().enumerate().filter(|it| it.1.1.poison != Poison::NEVER) {
                let is_taken = match (op, index) {
                    (Op::Select, 1) => operands[0].1.bits,
                    (Op::Select, 2) => self.terms.not(operands[0].1.bits),
                    _ => Id::TRUE,
                };
                let cause = (operand.poison, self.terms.and(matters, is_taken));
                if !found.contains(&cause) && !found.contains(&(cause.0, Id::TRUE)) {
                    found.push(cause);
                }
            }
            if op == Op::Select {
                continue;
            }
            let operands: SmallVec<[_; 3]> = operands.iter().map(|&(ty, operand)| (ty, operand.bits)).collect();
            let is_poison = self.evaluate(op, flags, ty, &operands, |outcome| outcome.value.poison | outcome.undefined);
            let is_poison = self.terms.and(matters, is_poison);
            premises.extend((is_poison != Id::FALSE).then(|| self.terms.not(is_poison)));
        }
        next == found.len()
    }
}
