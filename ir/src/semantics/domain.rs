//! Bit-vectors over any domain: numbers, solver terms or hashes.

use std::ops;

use crate::FloatFormat;

/// A bit-vector as its domain keeps it. Only the domain knows what `raw` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub width: u32,
    pub raw: u128,
}

/// The operations that every meaning is built from. All are total, and those on integers mean what they do in
/// SMT-LIB, division by zero and oversized shifts included. A truth value is one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Primitive {
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    LShr,
    AShr,
    Eq,
    Ult,
    Slt,
    /// `(condition, if true, if false)`.
    Select,
    Extract {
        low: u32,
    },
    /// `(low, high)`.
    Concat,
    ZeroExtend,
    SignExtend,
    /// IEEE 754 arithmetic on bits of this format, rounding to nearest even. A NaN result is the positive quiet NaN
    /// with no payload.
    Float(FloatOp, FloatFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// C's `fmod`.
    Rem,
    Sqrt,
    Fma,
    RoundToIntegral(Rounding),
    /// From the given format.
    Convert(FloatFormat),
    FromSigned,
    FromUnsigned,
    /// Towards zero, to the result's width. A value out of range gives the nearest integer in range, and NaN gives 0.
    ToSigned,
    ToUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Down,
    Up,
    TowardZero,
}

pub trait Domain {
    /// `value` fits the width.
    fn constant(&self, width: u32, value: u128) -> Term;

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term;

    /// Bits that the semantics leaves open. A target refines a source if, whatever the target chooses, some choice
    /// of the source matches it.
    fn choose(&self, width: u32) -> Term;
}

impl<'d> dyn Domain + 'd {
    /// The low `width` bits of `value`.
    pub fn int(&'d self, width: u32, value: u128) -> Bits<'d> {
        let value = if width < 128 { value & ((1 << width) - 1) } else { value };
        Bits::new(self, self.constant(width, value))
    }

    pub fn truth(&'d self, value: bool) -> Bits<'d> {
        self.int(1, value.into())
    }

    pub fn arbitrary(&'d self, width: u32) -> Bits<'d> {
        Bits::new(self, self.choose(width))
    }
}

/// A bit-vector that knows its domain, so that meanings read as arithmetic.
#[derive(Clone, Copy)]
pub struct Bits<'d> {
    pub domain: &'d dyn Domain,
    pub term: Term,
}

macro_rules! binary {
    (operators $($trait:ident $method:ident $primitive:ident),*) => {$(
        impl ops::$trait for Bits<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Primitive::$primitive, self.width(), other)
            }
        }

        impl ops::$trait<u128> for Bits<'_> {
            type Output = Self;
            fn $method(self, other: u128) -> Self {
                self.binary(Primitive::$primitive, self.width(), self.like(other))
            }
        }
    )*};
    (methods $($method:ident $primitive:ident),*) => {$(
        pub fn $method(self, other: Self) -> Self {
            self.binary(Primitive::$primitive, self.width(), other)
        }
    )*};
}

binary!(operators Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl);

impl ops::Not for Bits<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.apply(Primitive::Not, self.width(), &[self.term])
    }
}

impl ops::Neg for Bits<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.like(0) - self
    }
}

impl<'d> Bits<'d> {
    pub fn new(domain: &'d dyn Domain, term: Term) -> Self {
        Self { domain, term }
    }

    pub fn width(self) -> u32 {
        self.term.width
    }

    pub(super) fn apply(self, primitive: Primitive, width: u32, operands: &[Term]) -> Self {
        Self::new(self.domain, self.domain.apply(primitive, width, operands))
    }

    fn binary(self, primitive: Primitive, width: u32, other: Self) -> Self {
        assert_eq!(self.width(), other.width(), "the operands of {primitive:?} differ in width");
        self.apply(primitive, width, &[self.term, other.term])
    }

    /// A constant of this width.
    pub fn like(self, value: u128) -> Self {
        self.domain.int(self.width(), value)
    }

    pub fn ones(self) -> Self {
        !self.like(0)
    }

    /// The least signed integer of this width.
    pub fn signed_min(self) -> Self {
        match self.width() {
            width @ ..=128 => self.like(1 << (width - 1)),
            width => self.like(1) << u128::from(width - 1),
        }
    }

    binary!(methods udiv UDiv, urem URem, sdiv SDiv, srem SRem, lshr LShr, ashr AShr);

    pub fn equals(self, other: Self) -> Self {
        self.binary(Primitive::Eq, 1, other)
    }

    pub fn differs(self, other: Self) -> Self {
        !self.equals(other)
    }

    pub fn is(self, value: u128) -> Self {
        self.equals(self.like(value))
    }

    pub fn ult(self, other: Self) -> Self {
        self.binary(Primitive::Ult, 1, other)
    }

    pub fn ule(self, other: Self) -> Self {
        !other.ult(self)
    }

    pub fn slt(self, other: Self) -> Self {
        self.binary(Primitive::Slt, 1, other)
    }

    pub fn sle(self, other: Self) -> Self {
        !other.slt(self)
    }

    pub fn implies(self, other: Self) -> Self {
        !self | other
    }

    /// `if_true` where this one bit is set, else `if_false`.
    pub fn select(self, if_true: Self, if_false: Self) -> Self {
        assert!(self.width() == 1 && if_true.width() == if_false.width(), "the operands of a select are ill-sized");
        self.apply(Primitive::Select, if_true.width(), &[self.term, if_true.term, if_false.term])
    }

    /// `width` bits, from bit `low` up.
    pub fn extract(self, low: u32, width: u32) -> Self {
        assert!(width > 0 && low + width <= self.width(), "an extract is out of range");
        if width == self.width() { self } else { self.apply(Primitive::Extract { low }, width, &[self.term]) }
    }

    pub fn low(self, width: u32) -> Self {
        self.extract(0, width)
    }

    pub fn bit(self, index: u32) -> Self {
        self.extract(index, 1)
    }

    pub fn sign(self) -> Self {
        self.bit(self.width() - 1)
    }

    /// These bits, with `high` above them.
    pub fn concat(self, high: Self) -> Self {
        self.apply(Primitive::Concat, self.width() + high.width(), &[self.term, high.term])
    }

    /// Zero-extends or truncates.
    pub fn zext(self, width: u32) -> Self {
        if width <= self.width() { self.low(width) } else { self.apply(Primitive::ZeroExtend, width, &[self.term]) }
    }

    /// Sign-extends or truncates.
    pub fn sext(self, width: u32) -> Self {
        if width <= self.width() { self.low(width) } else { self.apply(Primitive::SignExtend, width, &[self.term]) }
    }

    /// Whether the value survives being cut to `width` bits and zero-extended.
    pub fn fits_unsigned(self, width: u32) -> Self {
        self.zext(width).zext(self.width()).equals(self)
    }

    /// Whether the value survives being cut to `width` bits and sign-extended.
    pub fn fits_signed(self, width: u32) -> Self {
        self.sext(width).sext(self.width()).equals(self)
    }

    /// The set bits, summed as a tree of narrow sums: solvers cannot relate a linear sum to any other way to count.
    pub fn count_ones(self) -> Self {
        fn sum(bits: Bits) -> Bits {
            let (width, half) = (bits.width(), bits.width() / 2);
            let needed = width.ilog2() + 1;
            if width == 1 {
                bits
            } else {
                sum(bits.low(half)).zext(needed) + sum(bits.extract(half, width - half)).zext(needed)
            }
        }
        sum(self).zext(self.width())
    }

    pub fn leading_zeros(self) -> Self {
        let width = self.width();
        (0..width)
            .fold(self.like(width.into()), |rest, at| self.bit(at).select(self.like((width - 1 - at).into()), rest))
    }

    pub fn trailing_zeros(self) -> Self {
        let width = self.width();
        (0..width).rev().fold(self.like(width.into()), |rest, at| self.bit(at).select(self.like(at.into()), rest))
    }

    /// Reverses the order of the groups of `group` bits.
    pub fn reverse(self, group: u32) -> Self {
        (1..self.width() / group).fold(self.low(group), |high, at| self.extract(at * group, group).concat(high))
    }
}
