//! What it means to do an operation in a wider container.

use downright_ir::padding::{Padding, Paddings, container};
use downright_ir::semantics::{self, Outcome, Scalar};
use downright_ir::{Flags, Op, Shape, Type};
use downright_proofs::obligation::Shown;

/// The integers below 128 bits that do not fill their containers.
pub fn odd_integers() -> impl Iterator<Item = Type> {
    (1..128).map(Type::int).filter(|&ty| container(ty) != ty)
}

/// Pads the operands, runs the operation with no flags, and takes out the answer. The containers join `shown`.
pub fn evaluate<'d>(op: Op, paddings: Paddings, operands: &[Scalar<'d>], shown: &mut Vec<Shown<'d>>) -> Outcome<'d> {
    let (ty, wide) = (operands[0].ty, container(operands[0].ty));
    let padded: Vec<_> = operands.iter().zip(paddings.operands).map(|(&operand, &how)| pad(operand, how)).collect();
    shown
        .extend(["a", "b"].iter().zip(&padded).map(|(name, &value)| Shown { label: format!("padded({name})"), value }));
    if op.shape() == Shape::IntTest {
        return semantics::evaluate(op, Flags::empty(), Type::I1, &padded);
    }
    let Outcome { value, undefined } = semantics::evaluate(op, Flags::empty(), wide, &padded);
    let low = if paddings.answer == Padding::ZerosBelow { wide.bits() - ty.bits() } else { 0 };
    Outcome { value: Scalar { ty, bits: value.bits.extract(low, ty.bits()), ..value }, undefined }
}

fn pad(value: Scalar, padding: Padding) -> Scalar {
    let (bits, wide) = (value.bits, container(value.ty));
    let zeros = bits.domain.int(wide.bits() - bits.width(), 0);
    let bits = match padding {
        Padding::Any => bits.concat(bits.domain.arbitrary(zeros.width())),
        Padding::Zeros => bits.zext(wide.bits()),
        Padding::Signs => bits.sext(wide.bits()),
        Padding::Ones => bits.concat(!zeros),
        Padding::ZerosBelow => zeros.concat(bits),
        Padding::OnesBelow => (!zeros).concat(bits),
    };
    Scalar { ty: wide, bits, ..value }
}
