//! What each operation on scalars computes, with poison, provenance and undefined behaviour, after the LangRef.

use super::{Bits, Concrete, Domain, Float, FloatOp, Rounding};
use crate::{Flags, FloatFormat, Op, Shape, Type};

/// An integer, float or pointer.
#[derive(Clone, Copy)]
pub struct Scalar<'d> {
    pub ty: Type,
    pub bits: Bits<'d>,
    pub poison: Bits<'d>,
    /// For a pointer, the allocation that it may reach.
    pub provenance: Option<Bits<'d>>,
}

impl<'d> Scalar<'d> {
    pub const PROVENANCE_BITS: u32 = 32;
    /// The provenance of a pointer made from an integer: it may reach any allocation whose address was exposed.
    const FROM_INTEGER: u128 = 0;

    /// A value that is not poison. A pointer gets the provenance of one made from an integer.
    pub fn defined(ty: Type, bits: Bits<'d>) -> Self {
        let provenance = ty.is_pointer().then(|| bits.domain.int(Self::PROVENANCE_BITS, Self::FROM_INTEGER));
        Self { ty, bits, poison: bits.domain.truth(false), provenance }
    }

    /// Any value of the type, or poison.
    pub fn arbitrary(domain: &'d dyn Domain, ty: Type) -> Self {
        let provenance = ty.is_pointer().then(|| domain.arbitrary(Self::PROVENANCE_BITS));
        Self { ty, bits: domain.arbitrary(ty.bits()), poison: domain.arbitrary(1), provenance }
    }

    /// The same terms in a domain that shares them, because one wraps the other.
    pub fn seen_in(self, domain: &dyn Domain) -> Scalar<'_> {
        let own = |bits: Bits| Bits::new(domain, bits.term);
        Scalar { ty: self.ty, bits: own(self.bits), poison: own(self.poison), provenance: self.provenance.map(own) }
    }

    /// Whether `target` may stand for this value.
    pub fn is_refined_by(self, target: Self) -> Bits<'d> {
        let mut same = !target.poison & self.bits.equals(target.bits);
        if let (Some(mine), Some(theirs)) = (self.provenance, target.provenance) {
            same = same & mine.equals(theirs);
        }
        self.poison | same
    }

    fn float(self) -> Float<'d> {
        self.bits.as_float(format_of(self.ty))
    }
}

fn format_of(ty: Type) -> FloatFormat {
    ty.float_format().expect("a well-typed operation has a float here")
}

#[derive(Clone, Copy)]
pub struct Outcome<'d> {
    pub value: Scalar<'d>,
    /// Whether running the operation is undefined behaviour.
    pub undefined: Bits<'d>,
}

/// Runs an operation that has a [`Op::scalar_arity`] on well-typed operands, giving a `ty`.
///
/// Two kinds of flag are left out, which makes the result more defined than LLVM requires: `inbounds`, which depends
/// on the state of memory, and the fast-math flags that permit other results rather than poison.
pub fn evaluate<'d>(op: Op, flags: Flags, ty: Type, operands: &[Scalar<'d>]) -> Outcome<'d> {
    let first = operands[0];
    let never = first.bits.domain.truth(false);
    let mut step = Step { flags, poison: never, undefined: never };
    let value = match (op, operands) {
        (Op::Select, &[condition, if_true, if_false]) => {
            let pick = |a, b| condition.bits.select(a, b);
            Scalar {
                ty,
                bits: pick(if_true.bits, if_false.bits),
                poison: condition.poison | pick(if_true.poison, if_false.poison),
                provenance: if_true.provenance.zip(if_false.provenance).map(|(a, b)| pick(a, b)),
            }
        }
        (Op::Freeze, _) => {
            let settle = |bits: Bits<'d>| first.poison.select(bits.domain.arbitrary(bits.width()), bits);
            Scalar { ty, bits: settle(first.bits), poison: never, provenance: first.provenance.map(settle) }
        }
        _ => {
            let bits = match op.shape() {
                Shape::Int(_) => step.integer(op, operands),
                Shape::IntTest => step.integer_test(op, first.bits, operands[1].bits),
                Shape::Float(_) => float(op, operands).bits,
                Shape::FloatTest => float_test(op, first.float(), operands[1].float()),
                Shape::Cast => step.cast(op, first, ty),
                Shape::Other if op == Op::PtrAdd => step.pointer_add(first.bits, operands[1].bits),
                Shape::Other => first.bits.concat(operands[1].bits).low(ty.bits()),
            };
            let poison = operands[1..].iter().fold(first.poison, |poison, operand| poison | operand.poison);
            let value = Scalar::defined(ty, bits);
            let provenance = if matches!(op, Op::PtrAdd | Op::Bitcast) { first.provenance } else { value.provenance };
            Scalar { poison, provenance, ..value }
        }
    };
    let checked = if op == Op::Select { &[] } else { operands };
    for float in checked.iter().chain([&value]).filter(|scalar| scalar.ty.is_float()) {
        step.promise(Flags::NNAN, || !float.float().is_nan());
        step.promise(Flags::NINF, || !float.float().is_infinite());
    }
    Outcome { value: Scalar { poison: value.poison | step.poison, ..value }, undefined: step.undefined }
}

/// Folds an operation on constants of up to 128 bits. `None` if it is undefined behaviour or has no modelled
/// result; `Some(None)` if it is poison.
pub fn fold(op: Op, flags: Flags, ty: Type, operands: &[(Type, u128)]) -> Option<Option<u128>> {
    let modelled =
        |ty: Type| ty.is_scalar() && ty.bits() <= 128 && ty.float_format() != Some(FloatFormat::PpcDoubleDouble);
    if op.scalar_arity().is_none() || !modelled(ty) || !operands.iter().all(|&(ty, _)| modelled(ty)) {
        return None;
    }
    let domain: &dyn Domain = &Concrete::new();
    let operands: smallvec::SmallVec<[Scalar; 3]> =
        operands.iter().map(|&(ty, bits)| Scalar::defined(ty, domain.int(ty.bits(), bits))).collect();
    if operands.iter().any(|operand| operand.ty.is_float() && !Concrete::holds(operand.float().is_canonical())) {
        return None;
    }
    let Outcome { value, undefined } = evaluate(op, flags, ty, &operands);
    (!Concrete::holds(undefined)).then(|| (!Concrete::holds(value.poison)).then(|| Concrete::value(value.bits)))
}

/// The poison and undefined behaviour that one operation adds.
struct Step<'d> {
    flags: Flags,
    poison: Bits<'d>,
    undefined: Bits<'d>,
}

fn wide_product<'d>(signed: bool, a: Bits<'d>, b: Bits<'d>) -> Bits<'d> {
    let width = 2 * a.width();
    if signed { a.sext(width) * b.sext(width) } else { a.zext(width) * b.zext(width) }
}

/// Whether the exact result of the arithmetic behind an overflow test does not fit.
fn overflows<'d>(test: Op, a: Bits<'d>, b: Bits<'d>) -> Bits<'d> {
    let width = a.width();
    match test {
        Op::UAddOverflow => (a.zext(width + 1) + b.zext(width + 1)).sign(),
        Op::SAddOverflow => !(a.sext(width + 1) + b.sext(width + 1)).fits_signed(width),
        Op::USubOverflow => a.ult(b),
        Op::SSubOverflow => !(a.sext(width + 1) - b.sext(width + 1)).fits_signed(width),
        Op::UMulOverflow => !wide_product(false, a, b).fits_unsigned(width),
        Op::SMulOverflow => !wide_product(true, a, b).fits_signed(width),
        _ => unreachable!("{} tests no overflow", test.name()),
    }
}

impl<'d> Step<'d> {
    fn poison_unless(&mut self, holds: Bits<'d>) {
        self.poison = self.poison | !holds;
    }

    fn promise(&mut self, flag: Flags, holds: impl FnOnce() -> Bits<'d>) {
        if self.flags.contains(flag) {
            self.poison_unless(holds());
        }
    }

    fn promise_no_wrap(&mut self, unsigned: Op, signed: Op, a: Bits<'d>, b: Bits<'d>) {
        self.promise(Flags::NUW, || !overflows(unsigned, a, b));
        self.promise(Flags::NSW, || !overflows(signed, a, b));
    }

    fn integer(&mut self, op: Op, operands: &[Scalar<'d>]) -> Bits<'d> {
        let (a, b) = (operands[0].bits, operands[operands.len().min(2) - 1].bits);
        let width = a.width();
        if matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::UShlSat | Op::SShlSat) {
            self.poison_unless(b.ult(b.like(width.into())));
        }
        let saturated = || a.sign().select(a.signed_min(), !a.signed_min());
        match op {
            Op::Add => {
                self.promise_no_wrap(Op::UAddOverflow, Op::SAddOverflow, a, b);
                a + b
            }
            Op::Sub => {
                self.promise_no_wrap(Op::USubOverflow, Op::SSubOverflow, a, b);
                a - b
            }
            Op::Mul => {
                self.promise_no_wrap(Op::UMulOverflow, Op::SMulOverflow, a, b);
                a * b
            }
            Op::UDiv | Op::URem => {
                self.undefined = operands[1].poison | b.is(0);
                self.promise(Flags::EXACT, || a.urem(b).is(0));
                if op == Op::UDiv { a.udiv(b) } else { a.urem(b) }
            }
            Op::SDiv | Op::SRem => {
                let may_overflow = (operands[0].poison | a.equals(a.signed_min())) & b.equals(b.ones());
                self.undefined = operands[1].poison | b.is(0) | may_overflow;
                self.promise(Flags::EXACT, || a.srem(b).is(0));
                if op == Op::SDiv { a.sdiv(b) } else { a.srem(b) }
            }
            Op::Shl => {
                self.promise(Flags::NUW, || (a << b).lshr(b).equals(a));
                self.promise(Flags::NSW, || (a << b).ashr(b).equals(a));
                a << b
            }
            Op::LShr | Op::AShr => {
                self.promise(Flags::EXACT, || (a.lshr(b) << b).equals(a));
                if op == Op::LShr { a.lshr(b) } else { a.ashr(b) }
            }
            Op::And => a & b,
            Op::Or => {
                self.promise(Flags::DISJOINT, || (a & b).is(0));
                a | b
            }
            Op::Xor => a ^ b,
            Op::UMulHigh | Op::SMulHigh => wide_product(op == Op::SMulHigh, a, b).extract(width, width),
            Op::UMin => a.ult(b).select(a, b),
            Op::UMax => a.ult(b).select(b, a),
            Op::SMin => a.slt(b).select(a, b),
            Op::SMax => a.slt(b).select(b, a),
            Op::UAddSat => overflows(Op::UAddOverflow, a, b).select(a.ones(), a + b),
            Op::USubSat => overflows(Op::USubOverflow, a, b).select(a.like(0), a - b),
            Op::SAddSat => overflows(Op::SAddOverflow, a, b).select(saturated(), a + b),
            Op::SSubSat => overflows(Op::SSubOverflow, a, b).select(saturated(), a - b),
            Op::UShlSat => (a << b).lshr(b).equals(a).select(a << b, a.ones()),
            Op::SShlSat => (a << b).ashr(b).equals(a).select(a << b, saturated()),
            Op::Abs => {
                self.promise(Flags::EDGE_POISON, || a.differs(a.signed_min()));
                a.sign().select(-a, a)
            }
            Op::Ctlz | Op::Cttz => {
                self.promise(Flags::EDGE_POISON, || !a.is(0));
                if op == Op::Ctlz { a.leading_zeros() } else { a.trailing_zeros() }
            }
            Op::Ctpop => a.count_ones(),
            Op::Bswap => a.reverse(8),
            Op::BitReverse => a.reverse(1),
            Op::Fshl | Op::Fshr => {
                let count = operands[2].bits;
                let amount = match u128::from(width) {
                    width if width.is_power_of_two() => count & (width - 1),
                    width => count.urem(count.like(width)),
                };
                let (both, amount) = (b.concat(a), amount.zext(2 * width));
                if op == Op::Fshl { (both << amount).extract(width, width) } else { both.lshr(amount).low(width) }
            }
            _ => unreachable!("{} is no integer operation", op.name()),
        }
    }

    fn integer_test(&mut self, op: Op, a: Bits<'d>, b: Bits<'d>) -> Bits<'d> {
        self.promise(Flags::SAMESIGN, || a.sign().equals(b.sign()));
        match op {
            Op::Eq => a.equals(b),
            Op::Ne => a.differs(b),
            Op::Ult => a.ult(b),
            Op::Ule => a.ule(b),
            Op::Ugt => b.ult(a),
            Op::Uge => b.ule(a),
            Op::Slt => a.slt(b),
            Op::Sle => a.sle(b),
            Op::Sgt => b.slt(a),
            Op::Sge => b.sle(a),
            _ => overflows(op, a, b),
        }
    }

    fn pointer_add(&mut self, address: Bits<'d>, offset: Bits<'d>) -> Bits<'d> {
        let width = address.width();
        self.promise(Flags::NUW, || !overflows(Op::UAddOverflow, address, offset));
        self.promise(Flags::NSW, || (address.zext(width + 2) + offset.sext(width + 2)).fits_unsigned(width));
        address + offset
    }

    fn cast(&mut self, op: Op, operand: Scalar<'d>, ty: Type) -> Bits<'d> {
        let (bits, width) = (operand.bits, ty.bits());
        self.promise(Flags::NNEG, || !bits.sign());
        match op {
            Op::Trunc => {
                self.promise(Flags::NUW, || bits.fits_unsigned(width));
                self.promise(Flags::NSW, || bits.fits_signed(width));
                bits.low(width)
            }
            Op::ZExt | Op::PtrToInt | Op::IntToPtr | Op::Bitcast | Op::Low => bits.zext(width),
            Op::High => bits.extract(width, bits.width() - width).zext(width),
            Op::SExt => bits.sext(width),
            Op::FpTrunc | Op::FpExt => choose_nan(operand.float().convert(format_of(ty)), &[operand]).bits,
            Op::FpToUi | Op::FpToSi => {
                self.poison_unless(operand.float().fits_int(op == Op::FpToSi, width));
                operand.float().to_int(op == Op::FpToSi, width)
            }
            Op::FpToUiSat | Op::FpToSiSat => operand.float().to_int(op == Op::FpToSiSat, width),
            Op::UiToFp | Op::SiToFp => bits.to_float(op == Op::SiToFp, format_of(ty)).bits,
            _ => unreachable!("{} has no meaning on scalars", op.name()),
        }
    }
}

/// Where `result` is a NaN, any NaN that LLVM allows: of either sign, and with no payload or with that of a NaN
/// operand, quieted or not.
fn choose_nan<'d>(result: Float<'d>, operands: &[Scalar<'d>]) -> Float<'d> {
    let chosen = result.bits.domain.arbitrary(result.format.bits()).as_float(result.format);
    let default = result.default_nan();
    let matches = |nan: Float<'d>| nan.with_sign(chosen.sign()).bits.equals(chosen.bits);
    let allowed = operands.iter().fold(matches(default), |allowed, operand| {
        let carried = operand.float().nan_as(result.format);
        allowed | operand.float().is_nan() & (matches(carried) | matches(carried.quiet()))
    });
    let nan = (allowed & chosen.is_nan()).select(chosen.bits, default.bits);
    result.is_nan().select(nan, result.bits).as_float(result.format)
}

fn float<'d>(op: Op, operands: &[Scalar<'d>]) -> Float<'d> {
    let [a, b, c] = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)].float());
    let domain = a.bits.domain;
    let pick = |condition: Bits<'d>, x: Float<'d>, y: Float<'d>| condition.select(x.bits, y.bits).as_float(a.format);
    let round = |rounding| a.compute(FloatOp::RoundToIntegral(rounding), &[]);
    let result = match op {
        Op::FNeg => return a.with_sign(!a.sign()),
        Op::FAbs => return a.with_sign(domain.truth(false)),
        Op::CopySign => return a.with_sign(b.sign()),
        Op::FAdd => a.compute(FloatOp::Add, &[b]),
        Op::FSub => a.compute(FloatOp::Sub, &[b]),
        Op::FMul => a.compute(FloatOp::Mul, &[b]),
        Op::FDiv => a.compute(FloatOp::Div, &[b]),
        Op::FRem => a.compute(FloatOp::Rem, &[b]),
        Op::Sqrt => a.compute(FloatOp::Sqrt, &[]),
        Op::Fma => a.compute(FloatOp::Fma, &[b, c]),
        Op::FMulAdd => {
            let unfused = a.compute(FloatOp::Mul, &[b]).compute(FloatOp::Add, &[c]);
            pick(domain.arbitrary(1), a.compute(FloatOp::Fma, &[b, c]), unfused)
        }
        Op::MinNum | Op::MaxNum => {
            // Either zero will do for the other, and a signalling NaN may act as a quiet one or give a NaN.
            let first_wins = if op == Op::MinNum { a.precedes(b) } else { b.precedes(a) };
            let first_wins = (a.is_zero() & b.is_zero()).select(domain.arbitrary(1), first_wins);
            let number = pick(!a.is_nan() & (b.is_nan() | first_wins), a, b);
            pick((a.is_signalling() | b.is_signalling()) & domain.arbitrary(1), a.default_nan(), number)
        }
        Op::Minimum => pick(a.unordered(b), a.default_nan(), pick(a.precedes(b), a, b)),
        Op::Maximum => pick(a.unordered(b), a.default_nan(), pick(a.precedes(b), b, a)),
        Op::Floor => round(Rounding::Down),
        Op::Ceil => round(Rounding::Up),
        Op::FTrunc => round(Rounding::TowardZero),
        Op::Round => round(Rounding::NearestAway),
        Op::RoundEven => round(Rounding::NearestEven),
        _ => unreachable!("{} is no float operation", op.name()),
    };
    choose_nan(result, operands)
}

fn float_test<'d>(op: Op, a: Float<'d>, b: Float<'d>) -> Bits<'d> {
    let (less, equal, greater) = (a.less(b), a.equals(b), b.less(a));
    match op {
        Op::FFalse | Op::FTrue => a.bits.domain.truth(op == Op::FTrue),
        Op::FOeq => equal,
        Op::FOgt => greater,
        Op::FOge => greater | equal,
        Op::FOlt => less,
        Op::FOle => less | equal,
        Op::FOne => less | greater,
        Op::FOrd => !a.unordered(b),
        Op::FUno => a.unordered(b),
        Op::FUeq => !(less | greater),
        Op::FUgt => !(less | equal),
        Op::FUge => !less,
        Op::FUlt => !(greater | equal),
        Op::FUle => !greater,
        Op::FUne => !equal,
        _ => unreachable!("{} is no float comparison", op.name()),
    }
}
