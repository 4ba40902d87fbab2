//! A stack pointer that moves by amounts that vary: for a dynamic `alloca`, or to realign the stack.
//!
//! Such a function has a *floor*, where its prologue leaves the stack pointer. From there the stack pointer *floats*:
//! it is aligned and at or below the floor, the bytes just above it are kept for the arguments of calls, and each live
//! dynamic `alloca` lies between those and the fixed frame. Only the steps here change it without raising it to a
//! known place.

use downright_ir::semantics::Primitive;
use downright_ir::{Detail, Op, Value};

use super::cells::Spot;
use super::source::Demand;
use super::state::{FrameUse, Object, Scalar};
use super::{Run, Step, fail};
use crate::terms::{Effort, Id};

/// No stack has room for an `alloca` of this many bytes.
const MAX_BYTES: u128 = 1 << 48;

#[derive(Clone, Copy)]
pub struct Floor {
    pub offset: i64,
    /// The bytes that are kept for the arguments of calls.
    pub outgoing: u32,
    /// How many low bits of a floating stack pointer are 0.
    pub low_zeros: u32,
}

impl Floor {
    /// Where the fixed frame starts.
    pub fn end(self) -> i64 {
        self.offset + i64::from(self.outgoing)
    }
}

impl Run<'_> {
    /// The stack pointer's offset from the frame's base, if it is at a known place and not below the floor.
    #[inline]
    pub(super) fn exact_stack_offset(&self) -> Option<i64> {
        let (base, offset) = self.terms.split_offset(self.state.lasting.registers[self.stack_pointer]?);
        let least = self.frame.floor.map_or(-(1 << 40), |floor| floor.offset);
        Some(offset as i64).filter(|offset| base == self.entry.base && (least..1 << 40).contains(offset))
    }

    /// The same, or the floor's if the stack pointer floats.
    pub(super) fn stack_offset(&self) -> Step<i64> {
        let offset = self.exact_stack_offset().or(self.frame.floor.map(|floor| floor.offset));
        offset.map_or_else(|| fail("the stack pointer is at no known place"), Ok)
    }

    /// How many low bits of the stack pointer are known to be 0.
    pub(super) fn stack_zeros(&self) -> u32 {
        match (self.exact_stack_offset(), self.frame.floor) {
            (Some(offset), _) => offset.trailing_zeros().min(self.entry.low_zeros),
            (None, floor) => floor.map_or(0, |floor| floor.low_zeros),
        }
    }

    /// The bytes that are kept for the arguments of calls, if the stack pointer is at or below the floor.
    pub(super) fn outgoing_area(&self) -> Option<Spot> {
        let floor = self.frame.floor.filter(|floor| self.exact_stack_offset().is_none_or(|at| at == floor.offset))?;
        let (base, offset) = self.terms.split_offset(self.state.lasting.registers[self.stack_pointer]?);
        Some(Spot { base, offset: offset as i64, bytes: floor.outgoing })
            .filter(|spot| spot.offset.unsigned_abs() < 1 << 60)
    }

    pub(super) fn forget_outgoing_area(&mut self) {
        if let Some(floor) = self.frame.floor {
            let base = self.entry.base;
            self.state.lasting.slots.retain(|cell| cell.spot.base == base && cell.spot.offset >= floor.end());
        }
    }

    /// The stack pointer, if it is fit to float.
    pub(super) fn floating_stack(&mut self) -> Step<Id> {
        match self.frame.floor {
            Some(floor) if self.outgoing_area().is_some() && self.stack_zeros() >= floor.low_zeros => {
                Ok(self.register(self.stack_pointer))
            }
            _ => fail("the stack pointer is not where the prologue should leave it"),
        }
    }

    /// At a cut, a floating stack pointer counts as one more value of the source, so that it may vary.
    pub(super) fn stack_at_cut(&mut self) -> Step<Option<Scalar>> {
        self.forget_outgoing_area();
        self.frame.floor.map(|_| self.floating_stack().map(Scalar::from)).transpose()
    }

    /// Runs the source to its next `alloca` or `llvm.stackrestore`.
    pub(super) fn awaited_stack_change(&mut self) -> Step<Value> {
        let inst = self.advance(Demand::Stack)?;
        match self.function[inst].op == Op::Alloca || self.intrinsic_stem(inst) == Some("stackrestore") {
            true => Ok(inst),
            false => fail("the code moves the stack pointer where the source does not"),
        }
    }

    /// Lowers the stack pointer to realign it.
    pub(super) fn realign(&mut self, to: Id) -> Step {
        let nothing = self.terms.constant(64, 0);
        self.descend(to, nothing.into(), 0).map(drop)
    }

    /// Lowers the stack pointer for the `alloca` that the source waits at.
    pub(super) fn allocate(&mut self, alloca: Value, to: Id) -> Step {
        let (Detail::Alloca { element, align }, Some(floor)) = (self.function[alloca].detail, self.frame.floor) else {
            return fail("the code allocates where the source does not");
        };
        let Some(layout) = self.module.layout(element) else { return fail("a type has no layout") };
        let count = self.scalar(self.function.args(alloca)[0])?;
        self.require_protector_for(element, self.terms.value(count.bits))?;
        let narrow = self.terms.low(count.bits, self.terms.width(count.bits).min(64));
        let (wide, size) = (self.terms.zero_extend(narrow, 64), self.terms.constant(64, layout.size.into()));
        let size = Scalar { bits: self.terms.apply(Primitive::Mul, 64, &[wide, size]), ..count };
        let slack = align.bytes().saturating_sub(16);
        let to = self.descend(to, size, slack)?;

        let start = self.terms.offset(to, floor.outgoing.into());
        let is_padded = align.bytes() > 1 << self.entry.low_zeros;
        let address = if is_padded { super::frame::align_up(&mut self.terms, start, align) } else { start };
        let object = self.frame.dynamic.map_or(Object::Escaped, Object::Local);
        self.source.values.set(alloca, &[Scalar { object, ..address.into() }]);
        self.state.lasting.frame_use = self.state.lasting.frame_use.max(FrameUse::InUse);
        self.state.is_exact = false;
        self.require_canary_set()?;
        self.pass();
        Ok(())
    }

    /// Proves that a new stack pointer is aligned, and far enough below the old one. Gives its new term.
    fn descend(&mut self, to: Id, size: Scalar, slack: u64) -> Step<Id> {
        let (Some(floor), Some(_)) = (self.frame.floor, self.outgoing_area()) else {
            return fail("the stack pointer is not where the prologue should leave it");
        };
        let (from, zeros) = (self.register(self.stack_pointer), self.stack_zeros());
        let terms = &mut self.terms;
        let [most, twice] = [MAX_BYTES, 2 * MAX_BYTES].map(|bytes| terms.constant(64, bytes));
        let (taken, needed) = (terms.subtract(from, to), terms.offset(size.bits, slack as i64));
        let (fits, is_short) = (terms.less(Primitive::Ult, size.bits, most), terms.less(Primitive::Ult, taken, needed));
        let (is_enough, is_lower) = (terms.not(is_short), terms.less(Primitive::Ult, taken, twice));
        let [was_aligned, is_aligned] = [(from, zeros), (to, floor.low_zeros)].map(|(pointer, zeros)| {
            let (low, zero) = (terms.low(pointer, zeros), terms.constant(zeros, 0));
            terms.equals(low, zero)
        });
        let claim = [is_lower, is_aligned].into_iter().fold(is_enough, |all, one| terms.and(all, one));
        let mut premises = vec![fits, was_aligned];
        self.state_not_poison(size.poison, &mut premises);
        let holds =
            |this: &Self, premises: &[Id]| this.prover.equal(&this.terms, claim, Id::TRUE, premises, Effort::Full);
        if !holds(self, &premises) && !holds(self, &[&premises, self.facts()].concat()) {
            return fail("the code may leave too little room on the stack, or misalign it");
        }
        // Offsets from an unknown stay plain sums.
        let pointer = self.terms.aligned_atom(64, floor.low_zeros as u8);
        self.float_stack(pointer);
        Ok(pointer)
    }

    /// Raises the stack pointer for the `llvm.stackrestore` that the source waits at.
    pub(super) fn restore_stack(&mut self, call: Value, to: Id) -> Step {
        if self.function[call].op != Op::Call {
            return fail("the code restores the stack where the source does not");
        }
        self.floating_stack()?;
        self.synchronise()?;
        let saved = self.scalar(self.function.args(call)[1])?;
        self.require_equal(saved, to, || "the stack pointer".into())?;
        // The bytes that are freed may be allocated again.
        self.order(None);
        self.float_stack(to);
        // Only a pointer that `llvm.stacksave` gave may be restored, and each of those is fit to float.
        self.floating_stack()?;
        self.finish_call(call, &[])
    }

    fn float_stack(&mut self, to: Id) {
        self.forget_outgoing_area();
        self.state.lasting.registers[self.stack_pointer] = Some(to);
    }
}
