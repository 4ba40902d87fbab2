//! The domain of actual bits.

use std::cell::RefCell;

use num_bigint::{BigInt, BigUint};

use super::{Bits, Domain, Primitive, Term, ieee};

/// Actual bits. A term of up to 128 bits is its own value; a wider one indexes a list that the domain keeps.
#[derive(Default)]
pub struct Concrete<'c> {
    wide: RefCell<Vec<BigUint>>,
    chooser: Option<&'c dyn Fn(u32) -> u128>,
}

fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

fn signed(term: Term) -> i128 {
    (term.raw << (128 - term.width)) as i128 >> (128 - term.width)
}

impl<'c> Concrete<'c> {
    /// A domain whose every choice is 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// A domain that asks `chooser` for each choice, given its width.
    pub fn choosing(chooser: &'c dyn Fn(u32) -> u128) -> Self {
        Self { chooser: Some(chooser), ..Self::default() }
    }

    /// The value of bits from this domain that are no wider than 128.
    pub fn value(bits: Bits) -> u128 {
        assert!(bits.width() <= 128);
        bits.term.raw
    }

    pub fn holds(truth: Bits) -> bool {
        Self::value(truth) != 0
    }

    /// The value of a term of any width.
    pub fn number(&self, term: Term) -> BigUint {
        if term.width <= 128 { term.raw.into() } else { self.wide.borrow()[term.raw as usize].clone() }
    }

    /// The low `width` bits of `number`.
    pub fn term(&self, width: u32, number: BigInt) -> Term {
        let (_, number) = (number & ((BigInt::from(1) << width) - 1u8)).into_parts();
        if width <= 128 {
            return Term {
                width,
                raw: number.iter_u64_digits().rev().fold(0, |high, low| high << 64 | u128::from(low)),
            };
        }
        let mut wide = self.wide.borrow_mut();
        wide.push(number);
        Term { width, raw: wide.len() as u128 - 1 }
    }

    #[cold]
    fn apply_wide(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        use Primitive::*;
        let unsigned = |index: usize| BigInt::from(self.number(operands[index]));
        let signed = |index: usize| {
            let (value, width) = (unsigned(index), operands[index].width);
            if value.bit(u64::from(width) - 1) { value - (BigInt::from(1) << width) } else { value }
        };
        let amount = || u32::try_from(unsigned(1)).map_or(width, |amount| amount.min(width));
        let by_zero = || unsigned(1) == BigInt::ZERO;
        let result = match primitive {
            Not => !unsigned(0),
            And => unsigned(0) & unsigned(1),
            Or => unsigned(0) | unsigned(1),
            Xor => unsigned(0) ^ unsigned(1),
            Add => unsigned(0) + unsigned(1),
            Sub => unsigned(0) - unsigned(1),
            Mul => unsigned(0) * unsigned(1),
            SDiv if by_zero() && signed(0) < BigInt::ZERO => 1.into(),
            UDiv | SDiv if by_zero() => (-1).into(),
            URem | SRem if by_zero() => unsigned(0),
            UDiv => unsigned(0) / unsigned(1),
            URem => unsigned(0) % unsigned(1),
            SDiv => signed(0) / signed(1),
            SRem => signed(0) % signed(1),
            Shl => unsigned(0) << amount(),
            LShr => unsigned(0) >> amount(),
            AShr => signed(0) >> amount(),
            Eq => (unsigned(0) == unsigned(1)).into(),
            Ult => (unsigned(0) < unsigned(1)).into(),
            Slt => (signed(0) < signed(1)).into(),
            Select => unsigned(if operands[0].raw != 0 { 1 } else { 2 }),
            Extract { low } => unsigned(0) >> low,
            Concat => unsigned(0) | unsigned(1) << operands[0].width,
            ZeroExtend => unsigned(0),
            SignExtend => signed(0),
            Float(..) => unreachable!("conversions between floats and integers are defined up to 128 bits"),
        };
        self.term(width, result)
    }
}

impl Domain for Concrete<'_> {
    #[inline]
    fn constant(&self, width: u32, value: u128) -> Term {
        if width <= 128 { Term { width, raw: value } } else { self.term(width, value.into()) }
    }

    #[inline]
    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        use Primitive::*;
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        if width > 128 || first.width > 128 {
            return self.apply_wide(primitive, width, operands);
        }
        let (a, b) = (first.raw, last.raw);
        let raw = match primitive {
            Not => !a,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            UDiv => a.checked_div(b).unwrap_or(u128::MAX),
            URem => a.checked_rem(b).unwrap_or(a),
            SDiv if b == 0 => {
                if signed(first) < 0 {
                    1
                } else {
                    u128::MAX
                }
            }
            SRem if b == 0 => a,
            SDiv => signed(first).wrapping_div(signed(last)) as u128,
            SRem => signed(first).wrapping_rem(signed(last)) as u128,
            Shl | LShr if b >= width.into() => 0,
            Shl => a << b,
            LShr => a >> b,
            AShr => (signed(first) >> b.min(127)) as u128,
            Eq => (a == b).into(),
            Ult => (a < b).into(),
            Slt => (signed(first) < signed(last)).into(),
            Select => {
                if a != 0 {
                    operands[1].raw
                } else {
                    b
                }
            }
            Extract { low } => a >> low,
            Concat => a | b << first.width,
            ZeroExtend => a,
            SignExtend => signed(first) as u128,
            Float(op, format) => ieee::apply(op, format, width, operands),
        };
        Term { width, raw: raw & mask(width) }
    }

    fn choose(&self, width: u32) -> Term {
        self.constant(width, self.chooser.map_or(0, |chooser| chooser(width)) & mask(width.min(128)))
    }
}
