//! The frame record: the caller's frame pointer and the return address, which the source may read.

use downright_isa::Signing;

use super::cells::Spot;
use super::{Run, Step, fail};
use crate::terms::Id;

pub const RECORD_BYTES: u32 = 16;

impl Run<'_> {
    /// What the record must hold.
    fn record_contents(&mut self) -> Option<Id> {
        let frame_pointer = self.isa.registers().frame_pointer;
        let &(_, link) = self.entry.kept.iter().find(|kept| kept.0 == frame_pointer)?;
        let is_signed = self.hardening.sign_return != Signing::Never;
        let return_address = if is_signed { self.signed_return_address() } else { self.entry.return_address };
        Some(self.terms.join(&[link, return_address]))
    }

    /// What the source reads, if the bytes lie within the record.
    #[inline]
    pub(super) fn in_record(&mut self, spot: Spot) -> Option<Id> {
        let record = self.frame.record.filter(|record| record.overlap(spot) == Some(spot))?;
        let contents = self.record_contents()?;
        Some(record.cut(&mut self.terms, contents, spot))
    }

    fn is_record_in_place(&mut self, record: Spot) -> bool {
        let (address, contents) = (record.address(&mut self.terms), self.record_contents());
        self.state.lasting.registers[self.isa.registers().frame_pointer] == Some(address)
            && contents.is_some()
            && self.state.lasting.slots.bits(&mut self.terms, record) == contents
    }

    /// Follows a change of the frame pointer.
    pub(super) fn frame_pointer_moved(&mut self) {
        if let Some(record) = self.frame.record {
            self.state.lasting.protection.has_record |= self.is_record_in_place(record);
        }
    }

    pub(super) fn record_address(&mut self) -> Step<Id> {
        match self.frame.record.filter(|_| self.state.lasting.protection.has_record) {
            Some(record) => Ok(record.address(&mut self.terms)),
            None => fail("the source asks for a frame record that the code has not made"),
        }
    }

    /// A callee may be given the record's address.
    pub(super) fn require_record(&mut self) -> Step {
        match self.frame.record.is_none_or(|record| self.is_record_in_place(record)) {
            true => Ok(()),
            false => fail("the frame record is not in place"),
        }
    }
}
