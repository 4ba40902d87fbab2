//! The addresses of frames and of return addresses.

use downright_ir::{Area, Error, ModuleFlagValue, Type, Value};

use super::Expander;
use super::build::aligned;

/// Each level is one load, so there must be a limit.
const MAX_DEPTH: u128 = 1000;

impl Expander<'_> {
    /// The frame record that is `depth` callers up.
    pub(super) fn frame_address(&mut self, depth: Value) -> Result<Value, Error> {
        let Some(depth) = self.function.constant(depth).filter(|&depth| depth <= MAX_DEPTH) else {
            return Err(self.unsupported(format_args!("the address of a frame more than {MAX_DEPTH} callers up")));
        };
        Ok((0..depth).fold(self.area(Area::FrameRecord), |record, _| self.load(Type::PTR, record, aligned(8))))
    }

    pub(super) fn return_address(&mut self, depth: Value) -> Result<Value, Error> {
        // The saved address would carry its signature, which no plain operation can strip.
        let is_signed = match self.attributes.string("sign-return-address") {
            Some(scope) => scope != "none",
            None => self.module.flag("sign-return-address").is_some_and(|flag| flag.value != ModuleFlagValue::Int(0)),
        };
        if is_signed {
            return Err(self.unsupported("`llvm.returnaddress` with signed return addresses"));
        }
        let record = self.frame_address(depth)?;
        let place = self.return_address_in(record);
        Ok(self.load(Type::PTR, place, aligned(8)))
    }

    pub(super) fn return_address_in(&mut self, record: Value) -> Value {
        self.offset(record, 8)
    }
}
