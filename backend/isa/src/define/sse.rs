//! The intrinsics of SSE and AVX that compare, round, choose among lanes or work on the lowest lane only.

use downright_ir::build::{Build, as_integers};
use downright_ir::{Access, Align, Detail, Op, Type, Value};

use super::Definer;
use super::intrinsic::Call;
use super::libm::power_of_two;
use super::machine::{Machine, doubled, is_register};

#[derive(Clone, Copy)]
pub(super) enum Sse {
    /// By the predicate in the last argument, to lanes of all ones or all zeros.
    Compare,
    /// Compares the lowest lanes, to 0 or 1.
    Test(Op),
    /// As `Machine::Choose`.
    Choose(Op),
    /// In the mode of the last argument.
    Round,
    /// In the current rounding mode.
    ToInteger,
    /// `cvtpd2ps` and `cvtsd2ss`.
    ToFloat,
    /// On neighbouring lanes, within each 128 bits.
    Horizontal(Op),
    /// `pmaddubsw`.
    SumOfByteProducts,
    /// `pmulhrsw`.
    RoundedProduct,
    /// `psign`.
    TimesSign,
    /// By a count for each lane, which may exceed its width.
    Shift(Op),
    /// By the signs of the last argument.
    Blend,
    Permute,
    /// Whether the operands share no bit, with the first inverted or not.
    Disjoint {
        inverted: bool,
    },
    /// `maskmovdqu`.
    StoreBytes,
}

/// The predicates of `cmpps`, but for those that are constant. The next sixteen differ only in what they signal.
const PREDICATES: [Option<Op>; 16] = {
    use Op::*;
    let [never, always] = [None; 2];
    [
        Some(FOeq),
        Some(FOlt),
        Some(FOle),
        Some(FUno),
        Some(FUne),
        Some(FUge),
        Some(FUgt),
        Some(FOrd),
        Some(FUeq),
        Some(FUlt),
        Some(FUle),
        never,
        Some(FOne),
        Some(FOge),
        Some(FOgt),
        always,
    ]
};

impl Sse {
    /// From a name with no extension before it or width after it.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.split_once('.').map_or(name, |(operation, _)| operation) {
            "cvt" if matches!(name, "cvt.ps2dq" | "cvt.pd2dq") => Self::ToInteger,
            "cmp" => Self::Compare,
            "comieq" | "ucomieq" => Self::Test(Op::FOeq),
            "comineq" | "ucomineq" => Self::Test(Op::FUne),
            "comilt" | "ucomilt" => Self::Test(Op::FOlt),
            "comile" | "ucomile" => Self::Test(Op::FOle),
            "comigt" | "ucomigt" => Self::Test(Op::FOgt),
            "comige" | "ucomige" => Self::Test(Op::FOge),
            "min" => Self::Choose(Op::FOlt),
            "max" => Self::Choose(Op::FOgt),
            "round" => Self::Round,
            "cvtps2dq" | "cvtpd2dq" | "cvtss2si" | "cvtss2si64" | "cvtsd2si" | "cvtsd2si64" => Self::ToInteger,
            "cvtpd2ps" | "cvtsd2ss" => Self::ToFloat,
            "hadd" => Self::Horizontal(Op::FAdd),
            "hsub" => Self::Horizontal(Op::FSub),
            "phadd" => Self::Horizontal(if name.ends_with(".sw") { Op::SAddSat } else { Op::Add }),
            "phsub" => Self::Horizontal(if name.ends_with(".sw") { Op::SSubSat } else { Op::Sub }),
            "pmadd" if name == "pmadd.ub.sw" => Self::SumOfByteProducts,
            "pmul" if name == "pmul.hr.sw" => Self::RoundedProduct,
            "psign" => Self::TimesSign,
            "psllv" => Self::Shift(Op::Shl),
            "psrlv" => Self::Shift(Op::LShr),
            "psrav" => Self::Shift(Op::AShr),
            "pblendvb" | "blendvps" | "blendvpd" | "blendv" => Self::Blend,
            "permd" | "permps" => Self::Permute,
            "ptestz" => Self::Disjoint { inverted: false },
            "ptestc" => Self::Disjoint { inverted: true },
            "maskmov" => Self::StoreBytes,
            _ => return None,
        })
    }
}

fn has_floats(ty: Type) -> bool {
    matches!(ty.element(), Type::FLOAT | Type::DOUBLE)
}

impl Definer<'_> {
    /// `None` if the arguments have the wrong types. The caller checks the type of the result.
    pub(super) fn sse(&mut self, call: &Call, sse: Sse) -> Option<Value> {
        let first = *call.args.first()?;
        let ty = self.ty(first);
        if !ty.is_vector() || !is_register(ty) || ty.bits() < 128 || !(ty.element().is_int() || has_floats(ty)) {
            return None;
        }
        let value = match (sse, &call.args[1..]) {
            (Sse::Blend, &[second, mask]) if self.has_types(call, ty, &[ty; 3]) => {
                let mask = self.cast(Op::Bitcast, mask, as_integers(ty));
                let takes_second = self.with_constant(Op::Slt, mask, 0);
                self.select(takes_second, second, first)
            }
            (Sse::Permute, &[indices]) if self.ty(indices) == as_integers(ty) => {
                let lanes = self.lanes(first);
                let indices = self.with_constant(Op::And, indices, (lanes - 1).into());
                (0..lanes).fold(first, |vector, lane| {
                    let index = self.lane(indices, lane);
                    let value = self.emit(Op::ExtractElement, ty.element(), &[first, index]);
                    self.with_lane(vector, lane, value)
                })
            }
            (Sse::Horizontal(op), &[second])
                if self.ty(second) == ty && has_floats(ty) == matches!(op, Op::FAdd | Op::FSub) =>
            {
                let (lanes, part) = (self.lanes(first), 128 / ty.element().bits());
                let starts = (0..lanes).step_by(part as usize).flat_map(|start| [start, lanes + start]);
                let [even, odd] = [0, 1].map(|offset| {
                    let mask = starts.clone().flat_map(|start| (start + offset..start + part).step_by(2));
                    self.shuffle(first, second, mask)
                });
                self.binary(op, even, odd)
            }
            (_, rest) if has_floats(ty) => self.on_floats(call.ty, sse, first, rest)?,
            (_, &[second, ref rest @ ..]) if ty.element().is_int() && self.ty(second) == ty => {
                self.on_integers(sse, first, second, rest)?
            }
            _ => return None,
        };
        let is_scalar = [".ss", ".sd", "2ss"].iter().any(|suffix| self.stem(call.inst).ends_with(suffix));
        if !is_scalar || self.ty(value) != ty {
            return Some(value);
        }
        let lowest = self.lane(value, 0);
        Some(self.with_lane(first, 0, lowest))
    }

    fn on_floats(&mut self, result: Type, sse: Sse, first: Value, rest: &[Value]) -> Option<Value> {
        let ty = self.ty(first);
        Some(match (sse, rest) {
            (Sse::ToInteger, []) => {
                let whole = self.round_in_current_mode(first)?;
                self.on_one(result, Machine::Truncate, whole)?
            }
            (Sse::ToFloat, [] | [_]) => {
                let doubles = rest.first().copied().unwrap_or(first);
                if self.ty(doubles) != Type::vector(2, Type::DOUBLE) {
                    return None;
                }
                let pair = Type::vector(2, Type::FLOAT);
                let (floats, zero) = (self.emit(Op::FpTrunc, pair, &[doubles]), self.constant(pair, 0));
                self.shuffle(floats, zero, 0..4)
            }
            (Sse::Round, &[mode]) => self.round_in_mode(first, mode)?,
            (_, &[second, ..]) if self.ty(second) != ty => return None,
            (Sse::Round, &[second, mode]) => self.round_in_mode(second, mode)?,
            (Sse::Choose(test), &[second]) => self.on_two(Machine::Choose(test), first, second)?,
            (Sse::Test(test), &[second]) => {
                let (left, right) = (self.lane(first, 0), self.lane(second, 0));
                let holds = self.binary(test, left, right);
                self.emit(Op::ZExt, Type::I32, &[holds])
            }
            (Sse::Compare, &[second, predicate]) => {
                let predicate = (self.function.constant(predicate)? % 16) as usize;
                let holds = match PREDICATES[predicate] {
                    Some(test) => self.binary(test, first, second),
                    None => self.constant(ty.with_element(Type::I1), (predicate == 15).into()),
                };
                let mask = self.emit(Op::SExt, as_integers(ty), &[holds]);
                self.emit(Op::Bitcast, ty, &[mask])
            }
            _ => return None,
        })
    }

    fn round_in_mode(&mut self, value: Value, mode: Value) -> Option<Value> {
        match [Op::RoundEven, Op::Floor, Op::Ceil, Op::FTrunc].get((self.function.constant(mode)? % 8) as usize) {
            Some(&op) => Some(self.emit(op, self.ty(value), &[value])),
            None => self.round_in_current_mode(value),
        }
    }

    /// Adds and subtracts the least power of two that leaves no bits for a fraction.
    fn round_in_current_mode(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        let bound = power_of_two(ty.element().float_format()?, if ty.element() == Type::FLOAT { 23 } else { 52 });
        let (bound, size) = (self.constant(ty, bound), self.emit(Op::FAbs, ty, &[value]));
        let (is_whole, bias) = (self.binary(Op::FOge, size, bound), self.binary(Op::CopySign, bound, value));
        let biased = self.binary(Op::FAdd, value, bias);
        let rounded = self.binary(Op::FSub, biased, bias);
        let rounded = self.binary(Op::CopySign, rounded, value);
        Some(self.select(is_whole, value, rounded))
    }

    fn on_integers(&mut self, sse: Sse, first: Value, second: Value, rest: &[Value]) -> Option<Value> {
        let ty = self.ty(first);
        let (last, zero) = (u128::from(ty.element().bits() - 1), self.constant(ty, 0));
        Some(match (sse, rest) {
            (Sse::SumOfByteProducts, []) => {
                let (left, right) =
                    (self.emit(Op::ZExt, doubled(ty), &[first]), self.emit(Op::SExt, doubled(ty), &[second]));
                let products = self.binary(Op::Mul, left, right);
                self.on_neighbours(Op::SAddSat, products)
            }
            (Sse::RoundedProduct, []) => {
                let product = self.widened(Op::Mul, Op::SExt, first, second);
                let product = self.with_constant(Op::Add, product, 1 << (last - 1));
                let high = self.with_constant(Op::LShr, product, last);
                self.emit(Op::Trunc, ty, &[high])
            }
            (Sse::TimesSign, []) => {
                let sign = self.with_constant(Op::SMin, second, 1);
                let sign = self.with_constant(Op::SMax, sign, u128::MAX);
                self.binary(Op::Mul, first, sign)
            }
            (Sse::Shift(op), []) => {
                let counts = self.with_constant(Op::UMin, second, last);
                let (shifted, clears) = (self.binary(op, first, counts), self.with_constant(Op::Ugt, second, last));
                if op == Op::AShr { shifted } else { self.select(clears, zero, shifted) }
            }
            (Sse::Disjoint { inverted }, []) => {
                let first = if inverted { self.with_constant(Op::Xor, first, u128::MAX) } else { first };
                let shared = self.binary(Op::And, first, second);
                let shared = self.reduce(Op::Or, shared);
                let holds = self.with_constant(Op::Eq, shared, 0);
                self.emit(Op::ZExt, Type::I32, &[holds])
            }
            (Sse::StoreBytes, &[start]) if ty.element() == Type::I8 && self.ty(start) == Type::PTR => {
                // The bytes that are not wanted go to a slot that nothing reads.
                let ((sink, _), wanted) = (self.slot(Type::I8), self.with_constant(Op::Slt, second, 0));
                let mut last_store = None;
                for lane in 0..self.lanes(first) {
                    let (is_wanted, address) = (self.lane(wanted, lane), self.offset(start, lane.into()));
                    let args = [self.lane(first, lane), self.select(is_wanted, address, sink)];
                    let access = Detail::Access(Access::plain(Align::ONE));
                    last_store = Some(self.emit_with(Op::Store, Type::VOID, &args, access));
                }
                last_store?
            }
            _ => return None,
        })
    }
}
