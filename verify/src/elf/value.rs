//! The value of a constant, as a number plus multiples of the addresses that the linker picks.

use downright_ir::semantics::fold;
use downright_ir::{Address, Constant, Op, Type};
use smallvec::SmallVec;

use super::file::File;
use super::{Base, Place};

/// Says where an address of the source lies.
pub type Locate<'l> = &'l dyn Fn(Address) -> Option<Place>;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Value {
    pub number: u128,
    /// Each base with its factor, which is not zero, in the order of the bases.
    terms: SmallVec<[(Base, i64); 2]>,
}

pub fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |high, &low| high << 8 | u128::from(low))
}

impl From<u128> for Value {
    fn from(number: u128) -> Self {
        Self { number, ..Self::default() }
    }
}

impl From<Place> for Value {
    fn from(place: Place) -> Self {
        Self { number: u128::from(place.offset as u64), terms: smallvec::smallvec![(place.base, 1)] }
    }
}

impl Value {
    pub fn as_number(&self) -> Option<u128> {
        self.terms.is_empty().then_some(self.number)
    }

    pub fn as_place(&self) -> Option<Place> {
        if let [(base, 1)] = self.terms[..] { Some(Place { base, offset: self.number as i64 }) } else { None }
    }

    /// `self + factor * other`.
    pub fn adding(mut self, factor: i64, other: Self) -> Self {
        self.number = self.number.wrapping_add(other.number.wrapping_mul(factor as u128));
        for (base, times) in other.terms {
            match self.terms.binary_search_by_key(&base.0, |term| term.0.0) {
                Ok(at) => self.terms[at].1 += factor * times,
                Err(at) => self.terms.insert(at, (base, factor * times)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    /// Puts a value in place of each base that `replace` gives one for.
    pub fn moved(self, replace: impl Fn(Base) -> Option<Self>) -> Self {
        self.terms.iter().fold(self.number.into(), |sum: Self, &(base, factor)| {
            sum.adding(factor, replace(base).unwrap_or_else(|| Place { base, offset: 0 }.into()))
        })
    }

    pub fn truncated(self, bits: u32) -> Self {
        Self { number: self.number & u128::MAX >> (128 - bits), ..self }
    }

    pub fn describe(&self, file: &File) -> String {
        let term = |&(base, factor): &(Base, i64)| match factor {
            1 => format!(" + {}", file.describe(base)),
            -1 => format!(" - {}", file.describe(base)),
            _ => format!(" + {factor} * {}", file.describe(base)),
        };
        format!("{:#x}{}", self.number, self.terms.iter().map(term).collect::<String>())
    }
}

/// A scalar, or one lane of a vector. `None` if it is no such sum, or has an address that the object lacks. What is
/// undefined or poison is taken to be zero.
pub fn evaluate(ty: Type, constant: &Constant, lane: u32, locate: Locate) -> Option<Value> {
    let bits = Some(ty.element().bits()).filter(|bits| (1..=128).contains(bits))?;
    let value = match constant {
        Constant::Zero | Constant::Undef | Constant::Poison => Value::default(),
        Constant::Bits(limbs) => limbs.iter().rfold(0, |high: u128, &low| high << 64 | u128::from(low)).into(),
        Constant::Address(address) => locate(*address)?.into(),
        Constant::Aggregate(lanes) => evaluate(ty.element(), lanes.get(lane as usize)?, 0, locate)?,
        Constant::Data(_) => return None,
        Constant::Expression { op, flags, operands } => {
            let operand = |index: usize, lane| {
                let (ty, constant) = operands.get(index)?;
                evaluate(*ty, constant, lane, locate)
            };
            let position = |index| u32::try_from(operand(index, 0)?.as_number()?).ok();
            let from = operands.first()?.0;
            match op {
                Op::Add | Op::PtrAdd => operand(0, lane)?.adding(1, operand(1, lane)?),
                Op::Sub => operand(0, lane)?.adding(-1, operand(1, lane)?),
                Op::ExtractElement => operand(0, position(1)?)?,
                Op::InsertElement if position(2)? == lane => operand(1, 0)?,
                Op::InsertElement => operand(0, lane)?,
                Op::Bitcast if from.lanes() != ty.lanes() => return None,
                // A sum wraps at its own width, so one with addresses cannot be widened.
                Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::Bitcast | Op::AddrSpaceCast => {
                    operand(0, lane).filter(|value| value.terms.is_empty() || bits <= from.element().bits())?
                }
                _ => {
                    let number = |index: usize| Some((operands[index].0.element(), operand(index, lane)?.as_number()?));
                    let numbers: SmallVec<[_; 3]> = (0..operands.len()).map(number).collect::<Option<_>>()?;
                    fold(*op, *flags, ty.element(), &numbers)?.unwrap_or(0).into()
                }
            }
        }
    };
    Some(value.truncated(bits))
}
