//! What an unwinder would find at each call, and where it would land.

use downright_ir::{Attribute, Detail, Op, Value};
use downright_isa::Reg;

use super::calls::Site;
use super::cells::Spot;
use super::path::Assumption;
use super::{Run, Step, fail};
use crate::elf::Handling;
use crate::terms::Id;

impl Run<'_> {
    fn may_unwind(&self, call: Value) -> bool {
        !self.function.call_attributes(self.module, call).0.contains(Attribute::NOUNWIND)
    }

    /// Checks that the unwind table leads from the call that ends here to the caller's state. The unwinder does not
    /// restore the registers that only the callee's convention has `preserved`.
    pub(super) fn require_unwind_row(&mut self, end: u32, call: Option<Value>, preserved: &[Reg]) -> Step {
        let Some(row) = self.machine.unwind_row(self.code, end)? else {
            let own = self.attributes;
            let is_invoke = call.is_some_and(|call| self.function[call].op == Op::Invoke);
            let lets_through = call.is_some_and(|call| self.may_unwind(call)) && !own.has(Attribute::NOUNWIND);
            let is_needed = own.has(Attribute::UWTABLE) || is_invoke || lets_through;
            return if is_needed { fail("no unwind table covers a call") } else { Ok(()) };
        };
        let from = self.state.lasting.registers[row.cfa.0].map(|bits| self.terms.offset(bits, row.cfa.1));
        if from != Some(self.entry.base) || preserved.contains(&row.cfa.0) {
            return fail("the unwind table has the wrong base for the frame");
        }
        let (stack, base) = (self.stack_offset()?, self.entry.base);
        let saved = |this: &mut Self, offset: i64, width: u32| -> Option<Id> {
            let spot = (offset >= stack && offset < 0).then_some(Spot { base, offset, bytes: width / 8 })?;
            this.state.lasting.slots.bits(&mut this.terms, spot)
        };
        for index in 0..self.entry.kept.len() - self.entry.placement.preserved.len() {
            let (reg, expected) = self.entry.kept[index];
            let width = self.terms.width(expected);
            let found = match row.saved.iter().find(|&&(own, _)| own == reg) {
                Some(&(_, offset)) => saved(self, offset, width),
                None => self.state.lasting.registers[reg].map(|bits| self.terms.low(bits, width)),
            };
            if found != Some(expected) {
                return fail("the unwind table does not restore a register that the caller counts on");
            }
        }
        // The call itself overwrites the link register.
        let found = row.return_address.and_then(|offset| saved(self, offset, 64));
        let expected = if row.signed { self.signed_return_address() } else { self.entry.return_address };
        if found == Some(expected) { Ok(()) } else { fail("the unwind table does not lead to the return address") }
    }

    /// Queues the path on which a call unwinds to a landing pad, or checks that an exception passes through.
    pub(super) fn follow_unwinding(&mut self, call: Value, site: Site, attributes: Attribute) -> Step {
        let function = self.function;
        if site.is_tail || attributes.contains(Attribute::NOUNWIND) {
            return Ok(());
        }
        let handling = self.code.handling(site.end)?;
        if function[call].op == Op::Call {
            return match handling {
                Handling::PassesThrough => Ok(()),
                _ => fail("the call-site table stops an exception that the source lets through"),
            };
        }
        let block = function.blocks[self.state.block].successors[1];
        let pad = function.blocks[block].insts[function.phis(block).len()];
        let (Handling::Pad { offset, action }, Detail::Pad(pad)) = (handling, function[pad].detail) else {
            return fail("the call-site table has no landing pad for an `invoke`");
        };
        self.code.handles(action, &function.pads[pad])?;
        // The unwinder restores only the usual registers.
        let mut state = self.state.clone();
        self.crossing(call)?.placement.preserved.iter().for_each(|&reg| state.lasting.registers[reg] = None);
        self.require_landing_mark(offset)?;
        self.branch_off(state, Assumption::Takes(block, offset));
        Ok(())
    }
}
