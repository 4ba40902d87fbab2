//! How an operation on an integer of an odd width is done in a wider one. The legaliser follows this, and the gate
//! reads it too.

use crate::{Op, Type};

pub const LIMB_BITS: u32 = 64;

/// The least legal integer, or whole number of limbs, that holds a scalar's bits.
pub fn container(ty: Type) -> Type {
    match ty.bits() {
        1 => Type::I1,
        bits @ ..=LIMB_BITS => Type::int(bits.next_power_of_two().max(8)),
        bits => Type::int(bits.next_multiple_of(LIMB_BITS)),
    }
}

/// Where a value lies in its container, and what fills the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// At the bottom, under arbitrary bits.
    Any,
    Zeros,
    Signs,
    Ones,
    /// At the top, over zeros, so that the value overflows when the container does.
    ZerosBelow,
    OnesBelow,
}

/// How to pad each operand so that the same operation on containers gives the answer, and where the answer lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paddings {
    pub operands: &'static [Padding],
    /// At the top for `ZerosBelow`, and otherwise at the bottom. Nothing is promised of the bits around it.
    pub answer: Padding,
}

pub fn paddings(op: Op) -> Option<Paddings> {
    use Op::*;
    use Padding::*;
    let (operands, answer): (&[_], _) = match op {
        Add | Sub | Mul | And | Or | Xor => (&[Any, Any], Any),
        Shl => (&[Any, Zeros], Any),
        LShr | UDiv | URem | UMin | UMax | USubSat | USubOverflow => (&[Zeros, Zeros], Any),
        Eq | Ne | Ult | Ule | Ugt | Uge => (&[Zeros, Zeros], Any),
        SDiv | SRem | SMin | SMax | Slt | Sle | Sgt | Sge => (&[Signs, Signs], Any),
        AShr => (&[Signs, Zeros], Any),
        UMulHigh | UMulOverflow => (&[ZerosBelow, Zeros], Any),
        SMulHigh | SMulOverflow => (&[ZerosBelow, Signs], Any),
        UAddOverflow | SAddOverflow | SSubOverflow => (&[ZerosBelow, ZerosBelow], Any),
        UAddSat | SAddSat | SSubSat => (&[ZerosBelow, ZerosBelow], ZerosBelow),
        UShlSat | SShlSat => (&[ZerosBelow, Zeros], ZerosBelow),
        Abs | SiToFp => (&[Signs], Any),
        Ctpop | UiToFp => (&[Zeros], Any),
        Ctlz => (&[OnesBelow], Any),
        Cttz => (&[Ones], Any),
        Bswap | BitReverse => (&[ZerosBelow], Any),
        _ => return None,
    };
    Some(Paddings { operands, answer })
}
