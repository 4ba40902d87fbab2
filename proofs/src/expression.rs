//! Guards and computed constants. This one definition serves the matcher and the prover.

use downright_ir::semantics::{Bits, Concrete, Domain, Scalar, evaluate};
use downright_ir::{Flags, Op, Type};
use downright_isa::Target;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Number {
        width: u32,
        value: u128,
    },
    /// An entry of [`Rule::quantities`](crate::Rule::quantities).
    Quantity {
        width: u32,
        index: u8,
    },
    Resize {
        width: u32,
        signed: bool,
        operand: Box<Expr>,
    },
    Extract {
        width: u32,
        low: u32,
        operand: Box<Expr>,
    },
    /// The bits that an integer operation of the IR gives, whether or not it would be poison or undefined.
    Apply {
        width: u32,
        op: Op,
        operands: Vec<Expr>,
    },
    /// Whether 64 bits fit the target's immediate field at this index.
    Fits {
        target: Target,
        field: u8,
        operand: Box<Expr>,
    },
}

impl Expr {
    pub fn width(&self) -> u32 {
        match *self {
            Self::Number { width, .. }
            | Self::Quantity { width, .. }
            | Self::Resize { width, .. }
            | Self::Extract { width, .. }
            | Self::Apply { width, .. } => width,
            Self::Fits { .. } => 1,
        }
    }

    pub fn evaluate<'d>(&self, domain: &'d dyn Domain, quantity: &dyn Fn(u8, u32) -> Bits<'d>) -> Bits<'d> {
        let of = |operand: &Expr| operand.evaluate(domain, quantity);
        match self {
            Self::Number { width, value } => domain.int(*width, *value),
            Self::Quantity { width, index } => quantity(*index, *width),
            Self::Resize { width, signed: true, operand } => of(operand).sext(*width),
            Self::Resize { width, signed: false, operand } => of(operand).zext(*width),
            Self::Extract { width, low, operand } => of(operand).extract(*low, *width),
            Self::Apply { width, op, operands } => {
                let scalar = |operand: &Expr| Scalar::defined(Type::int(operand.width()), of(operand));
                let operands: SmallVec<[Scalar; 3]> = operands.iter().map(scalar).collect();
                evaluate(*op, Flags::empty(), Type::int(*width), &operands).value.bits
            }
            Self::Fits { target, field, operand } => (target.isa().immediates()[usize::from(*field)].fits)(of(operand)),
        }
    }

    /// The value of an expression no wider than 128 bits, given the value of each quantity.
    #[inline]
    pub fn value(&self, quantities: &[u128]) -> u128 {
        match *self {
            Self::Number { value, .. } => value,
            Self::Quantity { index, .. } => quantities[usize::from(index)],
            _ => {
                let domain: &dyn Domain = &Concrete::new();
                Concrete::value(
                    self.evaluate(domain, &|index, width| domain.int(width, quantities[usize::from(index)])),
                )
            }
        }
    }

    pub(crate) fn terms(&self) -> usize {
        1 + match self {
            Self::Number { .. } | Self::Quantity { .. } => 0,
            Self::Resize { operand, .. } | Self::Extract { operand, .. } | Self::Fits { operand, .. } => {
                operand.terms()
            }
            Self::Apply { operands, .. } => operands.iter().map(Self::terms).sum(),
        }
    }

    pub(crate) fn apply(width: u32, op: Op, operands: Vec<Expr>) -> Self {
        let closed = operands.iter().all(|operand| matches!(operand, Self::Number { .. }));
        Self::Apply { width, op, operands }.folded_if(closed)
    }

    pub(crate) fn resize(self, width: u32, signed: bool) -> Self {
        if width == self.width() {
            return self;
        }
        let closed = matches!(self, Self::Number { .. });
        Self::Resize { width, signed, operand: Box::new(self) }.folded_if(closed)
    }

    pub(crate) fn extract(self, low: u32, width: u32) -> Self {
        let closed = matches!(self, Self::Number { .. });
        Self::Extract { width, low, operand: Box::new(self) }.folded_if(closed)
    }

    fn folded_if(self, closed: bool) -> Self {
        let width = self.width();
        if closed && width <= 128 { Self::Number { width, value: self.value(&[]) } } else { self }
    }
}
