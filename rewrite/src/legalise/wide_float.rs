//! Conversions between floats and integers of over 128 bits, which libgcc lacks. The 128-bit conversion deals with
//! the leading bits, and the rest is a difference in the exponent.

use downright_ir::{Op, Type, Value};

use super::Legaliser;

/// Where a float's exponent lies.
struct Exponent {
    low: u32,
    width: u32,
}

impl Exponent {
    fn of(float: Type) -> Self {
        let width = float.float_format().expect("a conversion has a float on one side").exponent_bits();
        Self { low: float.bits() - 1 - width, width }
    }

    fn bias(&self) -> u64 {
        (1 << (self.width - 1)) - 1
    }

    fn of_infinity(&self) -> u64 {
        (1 << self.width) - 1
    }
}

fn infinity(float: Type) -> u128 {
    let exponent = Exponent::of(float);
    u128::from(exponent.of_infinity()) << exponent.low | u128::from(float == Type::FP80) << 63
}

impl Legaliser<'_> {
    pub(super) fn convert_wide(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if ty.is_float() { self.wide_to_float(op == Op::SiToFp, value, ty) } else { self.float_to_wide(op, value, ty) }
    }

    fn wide_to_float(&mut self, signed: bool, value: Value, float: Type) -> Value {
        let wide = self.ty(value);
        let magnitude = if signed { self.apply(Op::Abs, &[value]) } else { value };
        let (zeros, spare) = (self.apply(Op::Ctlz, &[magnitude]), self.constant(wide, (wide.bits() - 128).into()));
        let dropped = self.apply(Op::USubSat, &[spare, zeros]);
        let leading = self.apply(Op::LShr, &[magnitude, dropped]);
        // The lowest bit is far below the place of rounding, and stands for all that were dropped.
        let restored = self.apply(Op::Shl, &[leading, dropped]);
        let inexact = self.test(Op::Ne, restored, magnitude);
        let (leading, inexact) = (self.resize(leading, Type::I128), self.resize(inexact, Type::I128));
        let leading = self.apply(Op::Or, &[leading, inexact]);
        let rounded = self.cast(Op::UiToFp, leading, float);

        let fraction = self.constant(Type::int(Exponent::of(float).low), 0);
        let (rounded, scale) = (self.assemble(wide, &[rounded]), self.assemble(wide, &[fraction, dropped]));
        let (scaled, infinity) =
            (self.apply(Op::Add, &[rounded, scale]), self.function.add_constant(wide, infinity(float)));
        let scaled = self.apply(Op::UMin, &[scaled, infinity]);
        let scaled = self.resize(scaled, Type::int(float.bits() - 1));
        let sign = if signed { self.is_negative(value) } else { self.constant(Type::I1, 0) };
        self.assemble(float, &[scaled, sign])
    }

    fn float_to_wide(&mut self, op: Op, value: Value, wide: Type) -> Value {
        let (float, signed) = (self.ty(value), matches!(op, Op::FpToSi | Op::FpToSiSat));
        let place = Exponent::of(float);
        let (fraction, negative) = (self.assemble(Type::int(place.low), &[value]), self.is_negative(value));
        let field = self.extract(Type::int(place.width), &[value], place.low);
        let (exponent, limit) = (self.resize(field, wide), self.constant(wide, place.bias() + 126));
        let (kept, shift) = (self.apply(Op::UMin, &[exponent, limit]), self.apply(Op::USubSat, &[exponent, limit]));
        let kept = self.resize(kept, Type::int(place.width));
        let scaled = self.assemble(float, &[fraction, kept, negative]);
        let leading = self.cast(op, scaled, Type::I128);
        let leading = self.cast(if signed { Op::SExt } else { Op::ZExt }, leading, wide);
        let result = self.apply(Op::Shl, &[leading, shift]);
        if matches!(op, Op::FpToSi | Op::FpToUi) {
            return result;
        }

        let too_large = (place.bias() + u64::from(wide.bits()) - u64::from(signed)).min(place.of_infinity());
        let too_large = self.constant(wide, too_large);
        let overflows = self.test(Op::Uge, exponent, too_large);
        let (least, greatest) = self.limits(wide, signed);
        let limit = self.select(negative, least, greatest);
        let result = self.select(overflows, limit, result);
        let (magnitude, infinity) =
            (self.assemble(wide, &[fraction, field]), self.function.add_constant(wide, infinity(float)));
        let (is_nan, zero) = (self.test(Op::Ugt, magnitude, infinity), self.constant(wide, 0));
        self.select(is_nan, zero, result)
    }
}
