//! NEON's instructions on lanes of floats. Each lane is as the scalar instruction of the same name has it.

use downright_ir::FloatFormat::{self, Double, Single};
use downright_ir::semantics::{Bits, Float, FloatOp, Rounding};
use yaxpeax_arm::armv8::a64::Opcode::{self, *};

use super::float::{computed, convert, extreme, fused, negate};
use super::integer::give;
use super::neon::{U, registers, three, two, whole};
use super::part::Part::*;
use super::part::View::Lanes;
use super::part::{RD, RN};
use super::table::Table;
use crate::lanes;

/// The upper bit of the size, which is part of the opcode here.
const A: u32 = 1 << 23;

type Unary = for<'d> fn(Float<'d>) -> Bits<'d>;
type Binary = for<'d> fn(Float<'d>, Float<'d>) -> Bits<'d>;

fn round(value: Float, rounding: Rounding) -> Bits {
    computed(value.compute(FloatOp::RoundToIntegral(rounding), &[]), &[value])
}

fn arithmetic<'d>(op: FloatOp, a: Float<'d>, b: Float<'d>) -> Bits<'d> {
    computed(a.compute(op, &[b]), &[a, b])
}

const UNARY: [(&str, Opcode, u32, u8, Unary); 12] = [
    ("fabs", FABS, two(15) | A, 2, |a| a.with_sign(a.bits.domain.truth(false)).bits),
    ("fneg", FNEG, two(15) | A | U, 2, |a| negate(a).bits),
    ("fsqrt", FSQRT, two(31) | A | U, 30, |a| computed(a.compute(FloatOp::Sqrt, &[]), &[a])),
    ("frintn", FRINTN, two(24), 5, |a| round(a, Rounding::NearestEven)),
    ("frintm", FRINTM, two(25), 5, |a| round(a, Rounding::Down)),
    ("frintp", FRINTP, two(24) | A, 5, |a| round(a, Rounding::Up)),
    ("frintz", FRINTZ, two(25) | A, 5, |a| round(a, Rounding::TowardZero)),
    ("frinta", FRINTA, two(24) | U, 5, |a| round(a, Rounding::NearestAway)),
    ("scvtf", SCVTF, two(29), 5, |a| a.bits.to_float(true, a.format).bits),
    ("ucvtf", UCVTF, two(29) | U, 5, |a| a.bits.to_float(false, a.format).bits),
    ("fcvtzs", FCVTZS, two(27) | A, 5, |a| a.to_int(true, a.format.bits())),
    ("fcvtzu", FCVTZU, two(27) | A | U, 5, |a| a.to_int(false, a.format.bits())),
];

const BINARY: [(&str, Opcode, u32, u8, Binary); 9] = [
    ("fadd", FADD, three(26), 4, |a, b| arithmetic(FloatOp::Add, a, b)),
    ("fsub", FSUB, three(26) | A, 4, |a, b| arithmetic(FloatOp::Sub, a, b)),
    ("fmul", FMUL, three(27) | U, 5, |a, b| arithmetic(FloatOp::Mul, a, b)),
    ("fdiv", FDIV, three(31) | U, 24, |a, b| arithmetic(FloatOp::Div, a, b)),
    ("fmax", FMAX, three(30), 4, |a, b| extreme(false, a, b)),
    ("fmin", FMIN, three(30) | A, 4, |a, b| extreme(true, a, b)),
    ("fcmeq", FCMEQ, three(28), 3, |a, b| a.equals(b).sext(a.format.bits())),
    ("fcmge", FCMGE, three(28) | U, 3, |a, b| (b.less(a) | a.equals(b)).sext(a.format.bits())),
    ("fcmgt", FCMGT, three(28) | U | A, 3, |a, b| b.less(a).sext(a.format.bits())),
];

pub fn define(table: &mut Table) {
    in_one_format(table, Single, "v4f32", 0);
    in_one_format(table, Double, "v2f64", 1 << 22);
    (table.add(&["fcvtl"], FCVTL, 0x0e61_7800, &[Out(whole(64), RD), In(Lanes(64, 32), RN)]).cost(4))
        .means(128, |m| give(m, lanes::map(32, m.input(0).low(64), |lane| convert(lane.as_float(Single), Double))));
    (table.add(&["fcvtn"], FCVTN, 0x0e61_6800, &[Out(Lanes(64, 32), RD), In(whole(64), RN)]).cost(4))
        .means(128, |m| give(m, lanes::map(64, m.input(0), |lane| convert(lane.as_float(Double), Single))));
}

fn in_one_format(table: &mut Table, format: FloatFormat, ty: &'static str, size: u32) {
    let (width, [rd, rn, rm]) = (format.bits(), registers(format.bits()));
    for (name, opcode, bits, cost, lane) in UNARY {
        (table.add(&[name, ty], opcode, bits | size, &[rd, rn]).cost(cost))
            .means(128, move |m| give(m, lanes::map(width, m.input(0), |a| lane(a.as_float(format)))));
    }
    for (name, opcode, bits, cost, lane) in BINARY {
        table.add(&[name, ty], opcode, bits | size, &[rd, rn, rm]).cost(cost).means(128, move |m| {
            give(m, lanes::zip(width, m.input(0), m.input(1), |a, b| lane(a.as_float(format), b.as_float(format))));
        });
    }
    table.add(&["fmla", ty], FMLA, three(25) | size, &[InOut(whole(width)), rn, rm]).cost(6).means(128, move |m| {
        let [addends, a, b] = [0, 1, 2].map(|input| m.input(input).lanes(width).map(|lane| lane.as_float(format)));
        give(m, Bits::from_lanes(a.zip(b).zip(addends).map(|((a, b), addend)| fused(a, b, addend))));
    });
}
