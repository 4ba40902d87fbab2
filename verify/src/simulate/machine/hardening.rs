//! The protections that a function asks for.

use crate::simulate::cells::Spot;
use crate::simulate::symbols::Given;
use crate::simulate::{Run, Step};
use crate::terms::Id;

impl Run<'_> {
    /// The stack protector's secret, if the bytes are where AArch64 keeps it.
    pub(in crate::simulate) fn stack_guard_at(&mut self, spot: Spot) -> Option<Id> {
        self.frame.canary.filter(|_| spot.bytes == 8)?;
        let guard = self.address(self.image.address_of_name(b"__stack_chk_guard")?);
        (spot.address(&mut self.terms) == guard).then(|| self.given(Given::StackGuard))
    }

    pub(in crate::simulate) fn signed_return_address(&mut self) -> Id {
        *self.machine.signed_return_address.get_or_insert_with(|| self.terms.atom(64))
    }

    pub(in crate::simulate) fn require_landing_mark(&mut self, _offset: u32) -> Step {
        Ok(())
    }
}
