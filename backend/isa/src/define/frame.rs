//! The addresses of frames and of return addresses.

use downright_ir::build::{Build, aligned};
use downright_ir::runtime::Callee;
use downright_ir::{Area, Error, Type, Value};

use super::Definer;
use crate::Target;

/// Each level is one load, so there must be a limit.
const MAX_DEPTH: u128 = 1000;

impl Definer<'_> {
    /// The frame record that is `depth` callers up.
    pub(super) fn frame_address(&mut self, depth: Value) -> Result<Value, Error> {
        let Some(depth) = self.function.constant(depth).filter(|&depth| depth <= MAX_DEPTH) else {
            return Err(self.unsupported(format_args!("the address of a frame more than {MAX_DEPTH} callers up")));
        };
        Ok((0..depth).fold(self.area(Area::FrameRecord), |record, _| self.load(Type::PTR, record, aligned(8))))
    }

    pub(super) fn return_address(&mut self, depth: Value) -> Result<Value, Error> {
        let record = self.frame_address(depth)?;
        let place = self.return_address_in(record);
        let saved = self.load(Type::PTR, place, aligned(8));
        // Whichever function saved it may have signed it.
        Ok(match self.target {
            Target::AArch64 => self.call("llvm.aarch64.xpaclri", Callee::Ordered, Type::PTR, &[saved]),
            Target::X86_64 => saved,
        })
    }

    pub(super) fn return_address_in(&mut self, record: Value) -> Value {
        self.offset(record, 8)
    }
}
