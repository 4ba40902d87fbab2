//! Bits that an integer is known to have, unless it is poison.
//!
//! The transfer functions are written over any [`Domain`], so that they can be proved against
//! [`evaluate`](super::evaluate). None looks at flags, so a fact outlives their removal.

use smallvec::SmallVec;

use super::{Bits, Concrete, Domain};
use crate::Op;

/// The widths at which the gate proves the transfer functions. Nothing is known at any other.
pub const PROVED_WIDTHS: [u32; 6] = [1, 8, 16, 32, 64, 128];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits<B = u128> {
    pub zeros: B,
    pub ones: B,
}

/// The operations that have a transfer function, where their operands and result are integers. `freeze` has none:
/// it makes any bits of poison.
pub const OPERATIONS: &[Op] = {
    use Op::*;
    &[
        Add, Sub, Mul, Shl, LShr, AShr, And, Or, Xor, UMin, UMax, SMin, SMax, Ctlz, Cttz, Ctpop, Bswap, Eq, Ne, Ult,
        Ule, Ugt, Uge, Slt, Sle, Sgt, Sge, Trunc, ZExt, SExt, Select,
    ]
};

impl KnownBits {
    pub const NOTHING: Self = Self { zeros: 0, ones: 0 };

    /// All the bits of a constant of up to 128.
    pub fn exactly(width: u32, value: u128) -> Self {
        Self { zeros: !value & u128::MAX >> (128 - width), ones: value }
    }

    /// The value, if every bit is known.
    pub fn constant(self, width: u32) -> Option<u128> {
        (self == Self::exactly(width, self.ones)).then_some(self.ones)
    }

    /// What follows for the result of an operation on integers, each given with its width of up to 128.
    pub fn of(op: Op, width: u32, operands: &[(u32, Self)]) -> Self {
        let is_unknown = |&(_, known): &(u32, Self)| known == Self::NOTHING;
        // Most values are opaque, and saying nothing of them is always right.
        let hopeless = match op {
            Op::ZExt | Op::Ctlz | Op::Cttz | Op::Ctpop => false,
            Op::Add | Op::Sub | Op::Xor | Op::Eq | Op::Ne => operands.iter().any(is_unknown),
            _ => operands.iter().all(is_unknown),
        };
        let is_proved =
            PROVED_WIDTHS.contains(&width) && operands.iter().all(|(width, _)| PROVED_WIDTHS.contains(width));
        if hopeless || !is_proved {
            return Self::NOTHING;
        }
        let domain: &dyn Domain = &Concrete::new();
        let lift = |&(width, known): &(u32, Self)| KnownBits {
            zeros: domain.int(width, known.zeros),
            ones: domain.int(width, known.ones),
        };
        let operands: SmallVec<[_; 3]> = operands.iter().map(lift).collect();
        transfer(op, width, &operands).map_or(Self::NOTHING, |KnownBits { zeros, ones }| Self {
            zeros: Concrete::value(zeros),
            ones: Concrete::value(ones),
        })
    }
}

impl<'d> KnownBits<Bits<'d>> {
    /// Whether these bits agree with what is known.
    pub fn describes(self, bits: Bits<'d>) -> Bits<'d> {
        (self.zeros & bits | self.ones & !bits).is(0)
    }

    fn only_zeros(zeros: Bits<'d>) -> Self {
        Self { zeros, ones: zeros.like(0) }
    }

    fn map(self, change: impl Fn(Bits<'d>) -> Bits<'d>) -> Self {
        Self { zeros: change(self.zeros), ones: change(self.ones) }
    }

    fn inverted(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros }
    }

    /// What holds of a value that is one of the two.
    fn either(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn known(self) -> Bits<'d> {
        self.zeros | self.ones
    }

    /// The run of known zeros at the low end.
    fn low_zeros(self) -> Bits<'d> {
        self.zeros & !(self.zeros + 1)
    }

    /// The run of known zeros at the high end.
    fn high_zeros(self) -> Bits<'d> {
        let steps = (0..self.zeros.width().next_power_of_two().ilog2()).map(|step| self.zeros.like(1 << step));
        !steps.fold(!self.zeros, |possible, step| possible | possible.lshr(step))
    }

    /// A carry is known where the least and the greatest possible sums have the same one.
    fn sum(self, other: Self, carry: u128) -> Self {
        let (least, greatest) = (self.ones + other.ones + carry, !self.zeros + !other.zeros + carry);
        let known = self.known() & other.known() & !(least ^ greatest);
        Self { zeros: !least & known, ones: least & known }
    }

    /// With the sign bit inverted, which turns the signed order into the unsigned one.
    fn biased(self) -> Self {
        let swap = self.known() & self.zeros.signed_min();
        self.map(|bits| bits ^ swap)
    }

    fn below(self, other: Self) -> Self {
        Self { zeros: (!other.zeros).ule(self.ones), ones: (!self.zeros).ult(other.ones) }
    }

    fn shifted(self, op: Op, amount: Self) -> Self {
        let (by, nothing) = (amount.ones, self.zeros.like(0));
        let (exact, anyway) = match op {
            Op::Shl => (Self { zeros: !(!self.zeros << by), ones: self.ones << by }, self.low_zeros()),
            Op::LShr => (Self { zeros: !(!self.zeros).lshr(by), ones: self.ones.lshr(by) }, self.high_zeros()),
            _ => (self.map(|bits| bits.ashr(by)), self.zeros & nothing.signed_min()),
        };
        let is_constant = (!amount.known()).is(0);
        Self { zeros: is_constant.select(exact.zeros, anyway), ones: is_constant.select(exact.ones, nothing) }
    }
}

/// What is known of the `width` bits that one of the [`OPERATIONS`] gives. If each operand is poison or as described,
/// then so is the result.
pub fn transfer<'d>(op: Op, width: u32, operands: &[KnownBits<Bits<'d>>]) -> Option<KnownBits<Bits<'d>>> {
    let (a, b) = (*operands.first()?, *operands.last()?);
    let equal = || KnownBits::only_zeros(!(a.zeros & b.ones | a.ones & b.zeros).is(0));
    Some(match op {
        Op::Add => a.sum(b, 0),
        Op::Sub => a.sum(b.inverted(), 1),
        Op::Mul => KnownBits::only_zeros(a.low_zeros() | b.low_zeros()),
        Op::Shl | Op::LShr | Op::AShr => a.shifted(op, b),
        Op::And => KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
        Op::Or => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
        Op::Xor => KnownBits { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros },
        Op::UMin => KnownBits::only_zeros(a.high_zeros() | b.high_zeros()),
        Op::UMax | Op::SMin | Op::SMax => a.either(b),
        Op::Ctlz | Op::Cttz | Op::Ctpop => KnownBits::only_zeros(!a.zeros.like((2 << width.ilog2()) - 1)),
        Op::Bswap => a.map(|bits| bits.reverse(8)),
        Op::Eq => equal(),
        Op::Ne => equal().inverted(),
        Op::Ult => a.below(b),
        Op::Ule => b.below(a).inverted(),
        Op::Ugt => b.below(a),
        Op::Uge => a.below(b).inverted(),
        Op::Slt => a.biased().below(b.biased()),
        Op::Sle => b.biased().below(a.biased()).inverted(),
        Op::Sgt => b.biased().below(a.biased()),
        Op::Sge => a.biased().below(b.biased()).inverted(),
        Op::Trunc | Op::ZExt => KnownBits { zeros: !(!a.zeros).zext(width), ones: a.ones.zext(width) },
        Op::SExt => a.map(|bits| bits.sext(width)),
        Op::Select => operands[1].either(b),
        _ => return None,
    })
}
