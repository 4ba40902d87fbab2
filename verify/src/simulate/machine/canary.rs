//! The stack protector. The canary lies above every local and is set before any is used. An overflow may change it, so
//! each load of it gives an unknown, which must be compared with a fresh guard on the way out.

use downright_ir::{Protector, Type};
use downright_isa::{MemoryAccess, Operand};

use super::special::Special;
use crate::simulate::cells::Spot;
use crate::simulate::path::Flow;
use crate::simulate::state::Object;
use crate::simulate::symbols::Given;
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

/// The most instructions that may lead from a failed check to its call.
const MAX_FAILURE_STEPS: usize = 6;

/// How far a check has come. Whatever could overflow a local starts it afresh.
#[derive(Clone, Copy, Default)]
pub struct CanaryCheck {
    guard: Option<Id>,
    canary: Option<Id>,
    has_passed: bool,
}

impl CanaryCheck {
    /// A callee may save registers where an overflow reaches them.
    pub fn forget_values(&mut self) {
        (self.guard, self.canary) = (None, None);
    }
}

impl Run<'_> {
    /// The stack protector's secret, if the bytes are where AArch64 keeps it.
    pub(in crate::simulate) fn stack_guard_at(&mut self, spot: Spot) -> Option<Id> {
        (spot.bytes == 8 && (self.frame.canary.is_some() || self.frame.source_reads_guard)).then_some(())?;
        let guard = self.address(self.image.address_of_name(b"__stack_chk_guard")?);
        (spot.address(&mut self.terms) == guard).then(|| self.read_guard())
    }

    /// Each read is an unknown of its own, so that an old copy cannot stand for it, unless the source has the secret too.
    pub(super) fn read_guard(&mut self) -> Id {
        let guard = if self.frame.source_reads_guard { self.given(Given::StackGuard) } else { self.terms.atom(64) };
        *self.state.canary.guard.insert(guard)
    }

    fn is_canary(&mut self, address: Id, bytes: u32) -> bool {
        self.frame.canary.is_some_and(|offset| bytes == 8 && address == self.terms.offset(self.entry.base, offset))
    }

    #[inline]
    pub(in crate::simulate) fn machine_load(&mut self, address: Id, bytes: u32, access: MemoryAccess) -> Step<Id> {
        if !self.is_canary(address, bytes) {
            return self.load(address, bytes, access);
        }
        self.require_canary_set()?;
        Ok(*self.state.canary.canary.insert(self.terms.atom(64)))
    }

    #[inline]
    pub(in crate::simulate) fn machine_store(&mut self, address: Id, bits: Id, access: MemoryAccess) -> Step {
        let Some(offset) = self.frame.canary else { return self.store(address, bits, access) };
        let bytes = self.terms.width(bits) / 8;
        if !self.is_canary(address, bytes) {
            self.store(address, bits, access)?;
            // A result or a tail call's arguments are stored after the check, and cannot overflow.
            let spot = Spot::at(&mut self.terms, address, bytes);
            if !self.is_slot(spot) && !self.state.has_begun {
                self.state.canary = CanaryCheck::default();
            }
            return Ok(());
        }
        let guarded = [self.entry.return_address, self.signed_return_address()];
        let slots = self.state.lasting.slots.all();
        if self.state.canary.guard != Some(bits) || self.state.lasting.protection.has_canary {
            return fail("the canary is not set once, to the guard");
        }
        if slots.iter().any(|cell| guarded.contains(&cell.value.bits) && cell.spot.offset < offset) {
            return fail("the canary does not lie between the locals and the return address");
        }
        self.require_on_stack(self.frame_spot(offset, 8))?;
        (self.state.lasting.protection.has_canary, self.state.canary) = (true, CanaryCheck::default());
        Ok(())
    }

    pub(in crate::simulate) fn require_canary_set(&self) -> Step {
        match self.frame.canary.is_none() || self.state.lasting.protection.has_canary {
            true => Ok(()),
            false => fail("a local is used while the canary is not set"),
        }
    }

    pub(in crate::simulate) fn require_canary_checked(&self) -> Step {
        match self.frame.canary.is_none() || self.state.canary.has_passed {
            true => Ok(()),
            false => fail("the code leaves the function without checking the canary"),
        }
    }

    fn require_protector_if(&self, is_wanted: impl FnOnce(Protector) -> bool) -> Step {
        match self.frame.canary.is_none() && self.frame.protector.is_some_and(is_wanted) {
            true => fail(crate::simulate::frame::NO_PROTECTOR),
            false => Ok(()),
        }
    }

    pub(in crate::simulate) fn require_protector_for(&self, element: Type, count: Option<u128>) -> Step {
        self.require_protector_if(|protector| protector.guards(self.module, element, count, &mut Default::default()))
    }

    /// Notes that the source stores an object's address, or passes it to a call.
    #[inline]
    pub(in crate::simulate) fn take_address(&self, object: Object) -> Step {
        let Object::Local(local) = object else { return Ok(()) };
        let is_alloca = self.frame.locals[local as usize].is_in_frame && self.frame.saved_registers != Some(local);
        self.require_protector_if(|protector| protector.is_strong && is_alloca)
    }

    /// Follows a branch if it checks the canary, and tells where the machine goes on if that is intact.
    pub(super) fn check_canary(&mut self, condition: Id, taken: u32, otherwise: u32) -> Step<Option<u32>> {
        let CanaryCheck { guard: Some(guard), canary: Some(canary), .. } = self.state.canary else { return Ok(None) };
        let is_intact = self.terms.equals(guard, canary);
        let (intact, smashed) = match condition {
            _ if condition == is_intact => (taken, otherwise),
            _ if condition == self.terms.not(is_intact) => (otherwise, taken),
            _ => return Ok(None),
        };
        let state = self.state.clone();
        self.require_failure_at(smashed)?;
        self.state = state;
        self.state.canary = CanaryCheck { has_passed: true, ..CanaryCheck::default() };
        Ok(Some(intact))
    }

    /// Checks that the code goes straight to a call of `__stack_chk_fail`.
    fn require_failure_at(&mut self, mut offset: u32) -> Step {
        let handler = self.image.address_of_name(b"__stack_chk_fail").map(|place| self.address(place));
        for _ in 0..MAX_FAILURE_STEPS {
            let decoded = self.decode(offset)?;
            let form = self.isa.form(decoded.inst.form);
            self.state.offset = offset;
            let flow = match (self.machine.specials[usize::from(decoded.inst.form.0)], &decoded.inst.operands[..]) {
                (Some(special @ (Special::Jump | Special::Nothing)), _) => self.special(special, &decoded)?,
                (None, [.., Operand::Symbol(..)]) if form.name.ends_with(".got") => self.by_meaning(form, &decoded)?,
                (Some(Special::Transfer { is_call: true }), &[callee]) => {
                    match Some(self.transfer_target(callee)?) == handler && self.stack_zeros() >= 4 {
                        true => return Ok(()),
                        false => break,
                    }
                }
                _ => break,
            };
            let Flow::To(next) = flow else { break };
            offset = next;
        }
        fail("a changed canary does not lead to `__stack_chk_fail`")
    }
}
