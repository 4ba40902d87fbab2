//! Floating-point intrinsics that a few plain operations define.

use downright_ir::build::{Build, as_integers};
use downright_ir::runtime::Callee;
use downright_ir::{Error, FloatFormat, Op, Type, Value};
use smallvec::SmallVec;

use super::Definer;
use super::intrinsic::Call;
use super::libm::power_of_two;
use crate::Target;

/// The bits of `llvm.is.fpclass`'s mask for the classes of positive numbers, in the order of their encodings: zero,
/// subnormal, normal, infinite, signalling NaN and quiet NaN.
const POSITIVE: [u32; 6] = [6, 7, 8, 9, 0, 1];
const NEGATIVE: [u32; 6] = [5, 4, 3, 2, 0, 1];

impl Definer<'_> {
    pub(super) fn canonicalize(&mut self, call: &Call) -> Result<Value, Error> {
        let one = power_of_two(self.format(call)?, 0);
        Ok(self.with_constant(Op::FMul, call.args[0], one))
    }

    /// Older front ends keep a `half` in an `i16`. `None` if the call has the wrong types.
    pub(super) fn convert_half(&mut self, call: &Call) -> Option<Value> {
        let &[value] = &*call.args else { return None };
        let is_wider = |ty: Type| ty.is_float() && ty.bits() > 16;
        let (first, second) = match (self.ty(value), call.ty) {
            (Type::I16, to) if is_wider(to) => (Op::Bitcast, Op::FpExt),
            (from, Type::I16) if is_wider(from) => (Op::FpTrunc, Op::Bitcast),
            _ => return None,
        };
        let half = self.emit(first, Type::HALF, &[value]);
        Some(self.emit(second, call.ty, &[half]))
    }

    /// `minimumnum` or `maximumnum`: `op`, once a lone NaN has given way to the other operand.
    pub(super) fn ignoring_nan(&mut self, op: Op, left: Value, right: Value) -> Value {
        let [left, right] = [(left, right), (right, left)].map(|(own, other)| {
            let is_nan = self.binary(Op::FUno, own, own);
            self.select(is_nan, other, own)
        });
        self.binary(op, left, right)
    }

    /// Each class is a range of encodings.
    pub(super) fn is_fp_class(&mut self, call: &Call) -> Result<Value, Error> {
        let format = self.format(call)?;
        let mask = self.function.constant(call.args[1]).unwrap_or(0);
        let sign = 1u128 << (format.bits() - 1);
        let unit = sign >> format.exponent_bits();
        // Only x87 spells out the leading one.
        let leading = u128::from(format == FloatFormat::X87) << 63;
        let (infinity, quiet) = (sign - unit + leading, (unit - leading) / 2);
        let starts = [0, 1, unit, infinity, infinity + 1, infinity + quiet, sign];

        let mut bits = self.emit(Op::Bitcast, as_integers(self.ty(call.args[0])), &[call.args[0]]);
        if leading != 0 {
            // An encoding whose leading bit contradicts its exponent traps as a signalling NaN does.
            let [has_exponent, has_leading] = [sign - unit, leading].map(|field| {
                let field = self.with_constant(Op::And, bits, field);
                self.with_constant(Op::Ne, field, 0)
            });
            let is_sound = self.binary(Op::Eq, has_exponent, has_leading);
            let nan = self.constant(self.ty(bits), infinity + 1);
            bits = self.select(is_sound, bits, nan);
        }
        let [positive, negative] = [POSITIVE, NEGATIVE].map(|classes| classes.map(|class| mask >> class & 1 == 1));
        let mut halves = &[(0, positive), (sign, negative)][..];
        if positive == negative {
            (bits, halves) = (self.with_constant(Op::And, bits, sign - 1), &halves[..1]);
        }
        let mut ranges = SmallVec::<[(u128, u128); 6]>::new();
        for &(base, wanted) in halves {
            for class in (0..wanted.len()).filter(|&class| wanted[class]) {
                let (low, high) = (base + starts[class], base + (starts[class + 1] - 1));
                match ranges.last_mut() {
                    Some(last) if last.1 + 1 == low => last.1 = high,
                    _ => ranges.push((low, high)),
                }
            }
        }
        let mut result = None;
        for (low, high) in ranges {
            let is_within = if low == high {
                self.with_constant(Op::Eq, bits, low)
            } else {
                let distance = if low == 0 { bits } else { self.with_constant(Op::Sub, bits, low) };
                self.with_constant(Op::Ule, distance, high - low)
            };
            result = Some(result.map_or(is_within, |earlier| self.binary(Op::Or, earlier, is_within)));
        }
        // A test for no class is false, but still poison for poison.
        Ok(result.unwrap_or_else(|| self.with_constant(Op::Ult, bits, 0)))
    }

    /// C's `FLT_ROUNDS`, from the two bits of the control register that `fegetround` leaves in place.
    pub(super) fn rounding_mode(&mut self) -> Value {
        // Two bits for each of the register's modes, the first one lowest.
        let (position, modes) = match self.target {
            Target::X86_64 => (10, 0b00_10_11_01),
            Target::AArch64 => (22, 0b00_11_10_01),
        };
        let field = self.call("fegetround", Callee::Ordered, Type::I32, &[]);
        let (shift, modes) = (self.with_constant(Op::LShr, field, position - 1), self.constant(Type::I32, modes));
        let mode = self.binary(Op::LShr, modes, shift);
        self.with_constant(Op::And, mode, 3)
    }
}
