//! The protections that a function asks for: landing marks, return signing and stack probes.

use downright_ir::{Attribute, Value};
use downright_isa::aarch64::{IP0, IP1, LR};
use downright_isa::{Reg, Signing, Target};

use crate::simulate::cells::Spot;
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

/// How much of the stack an AArch64 function may leave untouched when it calls. The guard is larger by as much.
const UNPROBED_AT_CALL: u32 = 1024;

/// What a path has done so far to protect its frame.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Protection {
    /// How far the stack pointer may be below the lowest byte that has been touched, if probes are asked for.
    pub unprobed: u32,
    pub has_canary: bool,
    /// Whether the frame pointer has been made to point to the frame record.
    pub has_record: bool,
}

impl Protection {
    /// What holds of both.
    pub fn join(self, other: Self) -> Self {
        Self {
            unprobed: self.unprobed.max(other.unprobed),
            has_canary: self.has_canary && other.has_canary,
            has_record: self.has_record && other.has_record,
        }
    }
}

/// How a call or jump finds its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Direct,
    Through(Reg),
    /// With `notrack`, so that the target needs no mark.
    Untracked,
}

impl Run<'_> {
    fn require_mark(&mut self, offset: u32, marks: &[&str], what: &str) -> Step {
        if !self.hardening.mark_targets {
            return Ok(());
        }
        let name = &self.isa.form(self.decode(offset)?.inst.form).name;
        if name == "endbr64" || marks.contains(&&**name) { Ok(()) } else { fail(format!("{what} has no landing mark")) }
    }

    pub(in crate::simulate) fn require_entry_mark(&mut self) -> Step {
        match self.attributes.has(Attribute::NOCF_CHECK) {
            true => Ok(()),
            false => self.require_mark(0, &["bti.c", "bti.jc", "paciasp"], "the function's entry"),
        }
    }

    pub(in crate::simulate) fn require_landing_mark(&mut self, offset: u32) -> Step {
        self.require_mark(offset, &["bti.j", "bti.jc"], "the target of an indirect jump")
    }

    /// Checks how control leaves for an address that may have been tampered with. `call` is the source's, if any.
    pub(in crate::simulate) fn require_tracked(&self, manner: Manner, is_tail_call: bool, call: Option<Value>) -> Step {
        let is_exempt = |call| self.function.call_attributes(self.module, call).0.contains(Attribute::NOCF_CHECK);
        match manner {
            _ if !self.hardening.mark_targets => Ok(()),
            Manner::Untracked if !call.is_some_and(is_exempt) => {
                fail("`notrack` lifts a check that the source asks for")
            }
            Manner::Through(reg) if is_tail_call && self.target == Target::AArch64 && ![IP0, IP1].contains(&reg) => {
                fail("the mark at a function's entry does not admit a jump through this register")
            }
            _ => Ok(()),
        }
    }

    /// The return address once it has been signed, and once it has been authenticated again.
    fn signed_forms(&mut self) -> [Id; 2] {
        *self.machine.signed_forms.get_or_insert_with(|| [(); 2].map(|()| self.terms.atom(64)))
    }

    pub(in crate::simulate) fn signed_return_address(&mut self) -> Id {
        self.signed_forms()[0]
    }

    pub(super) fn sign(&mut self, is_authentication: bool) -> Step {
        let [signed, authenticated] = self.signed_forms();
        let (from, to) = if is_authentication { (signed, authenticated) } else { (self.entry.return_address, signed) };
        // The stack pointer goes into the signature.
        if self.register(LR) != from || self.exact_stack_offset() != Some(0) {
            return fail("the return address is not signed and authenticated alike");
        }
        self.set_register(LR, to)
    }

    /// Whether the bits are the return address, with no signature.
    fn is_bare_return_address(&self, bits: Id) -> bool {
        bits == self.entry.return_address || self.machine.signed_forms.is_some_and(|forms| forms[1] == bits)
    }

    pub(in crate::simulate) fn require_return_address(&self, bits: Option<Id>) -> Step {
        match bits.filter(|&bits| self.is_bare_return_address(bits)) {
            None => fail("the return address is not the caller's"),
            Some(bits) if bits == self.entry.return_address && self.hardening.sign_return == Signing::Always => {
                fail("the return address is not signed")
            }
            Some(_) => Ok(()),
        }
    }

    /// Checks what a call leaves in registers, which the callee may save, and how far the stack has been probed.
    pub(in crate::simulate) fn harden_call(&mut self) -> Step {
        if self.hardening.sign_return != Signing::Never {
            let mut others = self.state.lasting.registers.iter().filter(|&(reg, _)| reg != LR);
            if others.any(|(_, bits)| self.is_bare_return_address(bits)) {
                return fail("the return address is saved without a signature");
            }
        }
        match (self.target, self.state.lasting.protection.unprobed) {
            (Target::X86_64, unprobed) => self.require_probed(i64::from(unprobed) + 8),
            (Target::AArch64, unprobed) if unprobed > UNPROBED_AT_CALL => self.require_probed(i64::MAX),
            _ => Ok(()),
        }
    }

    /// Follows a store to the machine's own bytes.
    #[inline]
    pub(in crate::simulate) fn harden_slot(&mut self, spot: Spot, bits: Id) -> Step {
        if self.hardening.sign_return != Signing::Never && self.is_bare_return_address(bits) {
            return fail("the return address is saved without a signature");
        }
        self.note_probe(spot);
        Ok(())
    }

    /// Notes that the machine has touched these bytes of the stack.
    #[inline]
    pub(super) fn note_probe(&mut self, spot: Spot) {
        let unprobed = self.state.lasting.protection.unprobed;
        if let Some(stack) = (unprobed > 0 && spot.base == self.entry.base).then(|| self.exact_stack_offset()).flatten()
        {
            self.state.lasting.protection.unprobed = (spot.offset - stack).clamp(0, unprobed.into()) as u32;
        }
    }

    /// Follows the stack pointer down by a distance, which may be negative.
    pub(in crate::simulate) fn note_descent(&mut self, bytes: i64) -> Step {
        if self.hardening.probe_interval.is_some() {
            let unprobed = (i64::from(self.state.lasting.protection.unprobed) + bytes).max(0);
            self.require_probed(unprobed)?;
            self.state.lasting.protection.unprobed = unprobed as u32;
        }
        Ok(())
    }

    /// Checks the size of a stretch of the stack that is left untouched.
    pub(in crate::simulate) fn require_probed(&self, gap: i64) -> Step {
        match self.hardening.probe_interval {
            Some(interval) if gap > interval.into() => fail("the stack grows too far without a probe"),
            _ => Ok(()),
        }
    }
}
