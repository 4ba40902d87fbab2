//! Floats that cross to or from other code on the x87 stack, where each has 80 bits.

use downright_ir::{FloatFormat, Type};
use downright_isa::x86_64::convert;

use crate::simulate::{Run, Step};
use crate::terms::Id;

impl Run<'_> {
    pub(in crate::simulate) fn widened_for_x87(&mut self, bits: Id) -> Id {
        match self.terms.width(bits) {
            32 => self.converted(bits, FloatFormat::Single, FloatFormat::X87),
            64 => self.converted(bits, FloatFormat::Double, FloatFormat::X87),
            _ => bits,
        }
    }

    /// The float of this type that other code has left as these bits. One that stands for a narrower float is
    /// taken to be canonical.
    pub(in crate::simulate) fn narrowed_from_x87(&mut self, bits: Id, ty: Type) -> Step<Id> {
        let Some(format) = ty.float_format().filter(|&format| format != FloatFormat::X87) else { return Ok(bits) };
        let is_canonical = self.tape.lift(&self.terms, bits).as_float(FloatFormat::X87).is_canonical();
        let is_canonical = self.force(is_canonical);
        self.assume(is_canonical)?;
        Ok(self.converted(bits, FloatFormat::X87, format))
    }

    fn converted(&mut self, bits: Id, from: FloatFormat, to: FloatFormat) -> Id {
        self.force(convert(self.tape.lift(&self.terms, bits).as_float(from), to))
    }
}
