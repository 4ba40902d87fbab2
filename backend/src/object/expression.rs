//! Reduces a constant expression to what a relocation can express.

use downright_ir::semantics::fold;
use downright_ir::{Address, Constant, Flags, GlobalId, Op, Type};
use smallvec::SmallVec;

/// `number + plus - minus`, at the width of the expression's type.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sum {
    pub number: u128,
    pub plus: Option<Address>,
    pub minus: Option<Address>,
}

impl Sum {
    pub fn is_number(self) -> bool {
        self.plus.is_none() && self.minus.is_none()
    }

    /// The global that this is an offset from, and the offset.
    pub fn global(self) -> Option<(GlobalId, u64)> {
        match (self.plus, self.minus) {
            (Some(Address::Global(global)), None) => Some((global, self.number as u64)),
            _ => None,
        }
    }

    fn negated(self) -> Self {
        Self { number: self.number.wrapping_neg(), plus: self.minus, minus: self.plus }
    }

    fn added(mut self, mut other: Self) -> Option<Self> {
        if self.plus == other.minus {
            (self.plus, other.minus) = (None, None);
        }
        if self.minus == other.plus {
            (self.minus, other.plus) = (None, None);
        }
        let only = |left: Option<Address>, right| left.zip(right).is_none().then_some(left.or(right));
        let number = self.number.wrapping_add(other.number);
        Some(Self { number, plus: only(self.plus, other.plus)?, minus: only(self.minus, other.minus)? })
    }
}

pub fn pointer(constant: &Constant) -> Option<Sum> {
    evaluate(Type::PTR, constant, 0)
}

/// The value of a scalar, or of one lane of a vector. `None` if the linker could not compute it. Undefined and poison
/// bits are zeros.
pub fn evaluate(ty: Type, constant: &Constant, lane: usize) -> Option<Sum> {
    let bits = ty.element().bits();
    if !(1..=128).contains(&bits) {
        return None;
    }
    let sum = match constant {
        Constant::Zero | Constant::Undef | Constant::Poison => Sum::default(),
        Constant::Bits(limbs) => number(limbs.iter().rev().fold(0, |high, &low| high << 64 | u128::from(low))),
        Constant::Address(address) => Sum { plus: Some(*address), ..Sum::default() },
        Constant::Aggregate(lanes) => evaluate(ty.element(), lanes.get(lane)?, 0)?,
        Constant::Data(_) => return None,
        Constant::Expression { op, operands, .. } => operation(*op, ty, operands, lane)?,
    };
    Some(Sum { number: sum.number & u128::MAX >> (128 - bits), ..sum })
}

fn number(number: u128) -> Sum {
    Sum { number, ..Sum::default() }
}

fn operation(op: Op, ty: Type, operands: &[(Type, Constant)], lane: usize) -> Option<Sum> {
    let operand = |index: usize, lane| evaluate(operands[index].0, &operands[index].1, lane);
    let index = |at| operand(at, 0).filter(|index| index.is_number()).map(|index| index.number as usize);
    match op {
        Op::ExtractElement => operand(0, index(1)?),
        Op::InsertElement => operand(usize::from(index(2)? == lane), lane),
        Op::Add | Op::PtrAdd => operand(0, lane)?.added(operand(1, lane)?),
        Op::Sub => operand(0, lane)?.added(operand(1, lane)?.negated()),
        Op::Bitcast if operands[0].0.lanes() != ty.lanes() => None,
        Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::Bitcast | Op::AddrSpaceCast => {
            // No relocation cuts an address short and then extends it.
            operand(0, lane).filter(|sum| sum.is_number() || ty.element().bits() <= operands[0].0.element().bits())
        }
        _ => {
            let known = |at: usize| {
                let sum = operand(at, lane).filter(|sum| sum.is_number())?;
                Some((operands[at].0.element(), sum.number))
            };
            let known: SmallVec<[_; 3]> = (0..operands.len()).map(known).collect::<Option<_>>()?;
            Some(number(fold(op, Flags::empty(), ty.element(), &known)?.unwrap_or(0)))
        }
    }
}
