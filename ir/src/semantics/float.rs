//! Floats, carried as bits because SMT's floats have only one NaN.

use super::{Bits, FloatOp, Primitive, Term};
use crate::FloatFormat;

/// Bits read as a float. Classes and order are plain bit-vector arithmetic; only rounding needs a theory of floats.
///
/// `x86_fp80` has encodings whose explicit integer bit contradicts the exponent. No operation makes one, and what
/// arithmetic does with one is not modelled: see [`Float::is_canonical`].
#[derive(Clone, Copy)]
pub struct Float<'d> {
    pub bits: Bits<'d>,
    pub format: FloatFormat,
}

impl<'d> Bits<'d> {
    /// The low bits, as a float.
    pub fn as_float(self, format: FloatFormat) -> Float<'d> {
        Float { bits: self.low(format.bits()), format }
    }

    /// The float nearest to this integer.
    pub fn to_float(self, signed: bool, format: FloatFormat) -> Float<'d> {
        let op = if signed { FloatOp::FromSigned } else { FloatOp::FromUnsigned };
        self.apply(Primitive::Float(op, format), format.bits(), &[self.term]).as_float(format)
    }
}

fn fraction_bits(format: FloatFormat) -> u32 {
    format.mantissa_bits().expect("ppc_fp128 has no arithmetic") - 1
}

impl<'d> Float<'d> {
    fn with(self, bits: Bits<'d>) -> Self {
        Self { bits, ..self }
    }

    fn magnitude(self) -> Bits<'d> {
        self.bits.low(self.format.bits() - 1)
    }

    fn exponent(self) -> Bits<'d> {
        let width = self.format.exponent_bits();
        self.bits.extract(self.format.bits() - 1 - width, width)
    }

    /// The bits after the binary point. In a NaN, the first says that it is quiet and the rest are its payload.
    pub fn fraction(self) -> Bits<'d> {
        self.bits.low(fraction_bits(self.format))
    }

    pub fn sign(self) -> Bits<'d> {
        self.bits.sign()
    }

    pub fn with_sign(self, sign: Bits<'d>) -> Self {
        self.with(self.magnitude().concat(sign))
    }

    pub fn is_zero(self) -> Bits<'d> {
        self.magnitude().is(0)
    }

    pub fn is_infinite(self) -> Bits<'d> {
        (!self.exponent()).is(0) & self.fraction().is(0)
    }

    pub fn is_nan(self) -> Bits<'d> {
        (!self.exponent()).is(0) & !self.fraction().is(0)
    }

    pub fn is_signalling(self) -> Bits<'d> {
        self.is_nan() & !self.fraction().sign()
    }

    /// False only for an `x86_fp80` whose integer bit is not set exactly when its exponent is nonzero.
    pub fn is_canonical(self) -> Bits<'d> {
        match self.format {
            FloatFormat::X87 => self.bits.bit(63).differs(self.exponent().is(0)),
            _ => self.bits.domain.truth(true),
        }
    }

    /// With the quiet bit set.
    pub fn quiet(self) -> Self {
        self.with(self.bits | 1 << (fraction_bits(self.format) - 1))
    }

    /// The positive quiet NaN of this format with no payload.
    pub fn default_nan(self) -> Self {
        let below = fraction_bits(self.format) - 1;
        self.with(self.bits.like(((1 << (self.format.bits() - 1 - below)) - 1) << below))
    }

    /// This NaN in another format: the same sign, and the leading bits of the fraction.
    pub fn nan_as(self, format: FloatFormat) -> Self {
        let (fraction, width) = (self.fraction(), fraction_bits(format));
        let fraction = match width.checked_sub(fraction.width()) {
            Some(1..) => fraction.domain.int(width - fraction.width(), 0).concat(fraction),
            _ => fraction.extract(fraction.width() - width, width),
        };
        let exponent = !fraction.domain.int(format.bits() - 1 - width, 0);
        fraction.concat(exponent).concat(self.sign()).as_float(format)
    }

    /// Whether either is a NaN.
    pub fn unordered(self, other: Self) -> Bits<'d> {
        self.is_nan() | other.is_nan()
    }

    pub fn equals(self, other: Self) -> Bits<'d> {
        !self.unordered(other) & (self.bits.equals(other.bits) | self.is_zero() & other.is_zero())
    }

    pub fn less(self, other: Self) -> Bits<'d> {
        !self.unordered(other) & !(self.is_zero() & other.is_zero()) & self.precedes(other)
    }

    /// The order of numbers, with -0 before +0.
    pub fn precedes(self, other: Self) -> Bits<'d> {
        let (mine, theirs) = (self.magnitude(), other.magnitude());
        let same_sign = self.sign().select(theirs.ult(mine), mine.ult(theirs));
        self.sign().equals(other.sign()).select(same_sign, self.sign())
    }

    /// Arithmetic on this and `others`, with the default NaN for any NaN result.
    pub fn compute(self, op: FloatOp, others: &[Self]) -> Self {
        let operands: smallvec::SmallVec<[Term; 3]> =
            [self].iter().chain(others).map(|float| float.bits.term).collect();
        self.with(self.bits.apply(Primitive::Float(op, self.format), self.format.bits(), &operands))
    }

    /// Rounds to another format, with the default NaN for any NaN.
    pub fn convert(self, format: FloatFormat) -> Self {
        let convert = Primitive::Float(FloatOp::Convert(self.format), format);
        self.bits.apply(convert, format.bits(), &[self.bits.term]).as_float(format)
    }

    /// Truncates to an integer, saturating; NaN gives 0.
    pub fn to_int(self, signed: bool, width: u32) -> Bits<'d> {
        let op = if signed { FloatOp::ToSigned } else { FloatOp::ToUnsigned };
        self.bits.apply(Primitive::Float(op, self.format), width, &[self.bits.term])
    }

    /// Whether truncation gives an integer that `width` bits can hold.
    pub fn fits_int(self, signed: bool, width: u32) -> Bits<'d> {
        let (format, magnitude) = (self.format, self.magnitude());
        let (fraction, bias) = (fraction_bits(format), (1 << (format.exponent_bits() - 1)) - 1);
        // The magnitude of 2^n as bits, or of infinity if the format has no such number.
        let power = |n: u32| {
            let exponent = u128::from(bias + n.min(bias + 1)) << (format.bits() - 1 - format.exponent_bits());
            exponent | u128::from(format == FloatFormat::X87) << 63
        };
        let (above, below) = match signed {
            false => (power(width), power(0)),
            true if width - 1 > bias => (power(width - 1), power(width - 1)),
            true if width == 1 => (power(0), power(1)),
            // The first magnitude that truncates to more than 2^(width-1): one more, or else the next float.
            true => (power(width - 1), power(width - 1) + (1 << fraction.saturating_sub(width - 1))),
        };
        magnitude.ult(self.sign().select(magnitude.like(below), magnitude.like(above)))
    }
}
