//! NEON's arithmetic on lanes of integers.

use downright_ir::Op;
use downright_ir::semantics::Bits;
use yaxpeax_arm::armv8::a64::Opcode::*;

use super::integer::give;
use super::part::Part::{self, *};
use super::part::View::{self, Lanes, Scalar};
use super::part::{RD, RM, RN, bit_number};
use super::table::Table;
use crate::lanes::{self, INTEGERS};

/// The bit that makes most of these instructions unsigned, and tells others apart.
pub const U: u32 = 1 << 29;
/// The bit that makes an instruction work on whole registers, or on their upper halves.
pub const Q: u32 = 1 << 30;

/// An instruction on three whole registers, without its size.
pub const fn three(opcode: u32) -> u32 {
    Q | 0x0e20_0400 | opcode << 11
}

/// An instruction on two whole registers, without its size.
pub const fn two(opcode: u32) -> u32 {
    Q | 0x0e20_0800 | opcode << 12
}

pub const fn whole(width: u32) -> View {
    Lanes(128, width as u8)
}

/// The destination and the two sources.
pub const fn registers(width: u32) -> [Part; 3] {
    [Out(whole(width), RD), In(whole(width), RN), In(whole(width), RM)]
}

pub fn define(table: &mut Table) {
    bitwise(table);
    for (size, (width, ty)) in (0..).zip(INTEGERS) {
        binary(table, size << 22, width, ty);
        unary(table, size << 22, width, ty);
        shifts(table, size << 22, width, ty);
    }
}

type Binary = for<'d> fn(Bits<'d>, Bits<'d>) -> Bits<'d>;

fn bitwise(table: &mut Table) {
    let [rd, rn, rm] = registers(8);
    let instructions: [(_, _, _, Binary); 4] = [
        ("and", AND, 0, |a, b| a & b),
        ("bic", BIC, 1 << 22, |a, b| a & !b),
        ("orn", ORN, 3 << 22, |a, b| a | !b),
        ("eor", EOR, U, |a, b| a ^ b),
    ];
    for (name, opcode, bits, compute) in instructions {
        (table.add(&[name, "fp128"], opcode, three(3) | bits, &[rd, rn, rm]))
            .means(128, move |m| give(m, compute(m.input(0), m.input(1))));
    }
    table.add(&["not", "fp128"], NOT, two(5) | U, &[rd, rn]).means(128, |m| give(m, !m.input(0)));
    // Takes the bits of the second input where the first has ones, and otherwise those of the third.
    (table.add(&["bsl"], BSL, three(3) | U | 1 << 22, &[InOut(whole(8)), rn, rm]))
        .means(128, |m| give(m, m.input(1) & m.input(0) | m.input(2) & !m.input(0)));
    for (&(width, ty), mode) in INTEGERS.iter().zip([14, 8, 0]) {
        let entry = table.add(&["movi", ty], MOVI, 0x4f00_0400 | mode << 12, &[Out(whole(width), RD), Byte]);
        entry.cost(1).means(128, move |m| {
            give(m, Bits::from_lanes(std::iter::repeat_n(m.input(0).low(width), 128 / width as usize)));
        });
    }
}

fn binary(table: &mut Table, size: u32, width: u32, ty: &'static str) {
    let parts = registers(width);
    let at_any_width = [
        ("add", ADD, three(16), Op::Add),
        ("sub", SUB, three(16) | U, Op::Sub),
        ("sqadd", SQADD, three(1), Op::SAddSat),
        ("uqadd", UQADD, three(1) | U, Op::UAddSat),
        ("sqsub", SQSUB, three(5), Op::SSubSat),
        ("uqsub", UQSUB, three(5) | U, Op::USubSat),
        ("cmeq", CMEQ, three(17) | U, Op::Eq),
        ("cmgt", CMGT, three(6), Op::Sgt),
        ("cmhi", CMHI, three(6) | U, Op::Ugt),
        ("cmge", CMGE, three(7), Op::Sge),
        ("cmhs", CMHS, three(7) | U, Op::Uge),
    ];
    let up_to_32 = [
        ("mul", MUL, three(19), Op::Mul),
        ("smax", SMAX, three(12), Op::SMax),
        ("umax", UMAX, three(12) | U, Op::UMax),
        ("smin", SMIN, three(13), Op::SMin),
        ("umin", UMIN, three(13) | U, Op::UMin),
    ];
    for (name, opcode, bits, op) in at_any_width.into_iter().chain(up_to_32.into_iter().filter(|_| width < 64)) {
        table.add(&[name, ty], opcode, bits | size, &parts).cost(if op == Op::Mul { 5 } else { 2 }).means(
            128,
            move |m| {
                give(m, lanes::zip(width, m.input(0), m.input(1), |a, b| lanes::integer(op, &[a, b])));
            },
        );
    }
    table.add(&["cmtst", ty], CMTST, three(17) | size, &parts).means(128, move |m| {
        give(m, lanes::zip(width, m.input(0), m.input(1), |a, b| (!(a & b).is(0)).sext(width)));
    });
    if width == 64 {
        return;
    }
    let [_, rn, rm] = parts;
    table.add(&["mla", ty], MLA, three(18) | size, &[InOut(whole(width)), rn, rm]).cost(5).means(128, move |m| {
        let products = lanes::zip(width, m.input(1), m.input(2), |a, b| a * b);
        give(m, lanes::zip(width, m.input(0), products, |a, b| a + b));
    });
    for (name, opcode, bits, half) in
        [("smull", SMULL, 0, 0), ("umull", UMULL, U, 0), ("smull2", SMULL2, Q, 64), ("umull2", UMULL2, U | Q, 64)]
    {
        let source = Lanes(64 + half, width as u8);
        let parts = [Out(whole(2 * width), RD), In(source, RN), In(source, RM)];
        table.add(&[name, ty], opcode, 0x0e20_c000 | bits | size, &parts).cost(5).means(128, move |m| {
            let [a, b] = [0, 1].map(|input| extended(width, m.input(input).extract(half.into(), 64), bits & U == 0));
            give(m, lanes::zip(2 * width, a, b, |a, b| a * b));
        });
    }
}

/// Each lane at twice its width.
pub fn extended(width: u32, vector: Bits, signed: bool) -> Bits {
    lanes::map(width, vector, |lane| if signed { lane.sext(2 * width) } else { lane.zext(2 * width) })
}

fn unary(table: &mut Table, size: u32, width: u32, ty: &'static str) {
    let [rd, rn, _] = registers(width);
    for (name, opcode, bits, op, widest) in
        [("abs", ABS, two(11), Op::Abs, 64), ("clz", CLZ, two(4) | U, Op::Ctlz, 32), ("cnt", CNT, two(5), Op::Ctpop, 8)]
    {
        if width <= widest {
            (table.add(&[name, ty], opcode, bits | size, &[rd, rn]))
                .means(128, move |m| give(m, lanes::map(width, m.input(0), |lane| lanes::integer(op, &[lane]))));
        }
    }
    (table.add(&["neg", ty], NEG, two(11) | U | size, &[rd, rn]))
        .means(128, move |m| give(m, lanes::map(width, m.input(0), |lane| -lane)));
    for (name, opcode, bits, op) in [("cmeq", CMEQ, two(9), Op::Eq), ("cmlt", CMLT, two(10), Op::Slt)] {
        table.add(&[name, "zero", ty], opcode, bits | size, &[rd, rn, Implied(0), Text("#0")]).means(128, move |m| {
            give(m, lanes::map(width, m.input(0), |lane| lanes::integer(op, &[lane, lane.like(0)])));
        });
    }
    if width == 16 || width == 32 {
        let parts = [Out(Scalar(width as u8), RD), rn];
        table.add(&["addv", ty], ADDV, 0x4e31_b800 | size, &parts).cost(4).means(128, move |m| {
            give(m, m.input(0).lanes(width).reduce(|sum, lane| sum + lane).expect("a vector has a lane"));
        });
    }
}

fn shifts(table: &mut Table, size: u32, width: u32, ty: &'static str) {
    let [rd, rn, rm] = registers(width);
    let right = RightShift(width as u8);
    for (name, opcode, bits, op, count) in [
        ("shl", SHL, 0x5000 | width << 16, Op::Shl, Unsigned(bit_number(width as u8), 16)),
        ("sshr", SSHR, 0, Op::AShr, right),
        ("ushr", USHR, U, Op::LShr, right),
    ] {
        table.add(&[name, ty], opcode, 0x4f00_0400 | bits, &[rd, rn, count]).means(128, move |m| {
            let count = m.input(1).low(width);
            give(m, lanes::map(width, m.input(0), |lane| lanes::integer(op, &[lane, count])));
        });
    }
    // By the signed low byte of each lane: to the left, or to the right if it is negative.
    for (name, opcode, bits, op) in [("sshl", SSHL, 0, Op::AShr), ("ushl", USHL, U, Op::LShr)] {
        table.add(&[name, ty], opcode, three(8) | bits | size, &[rd, rn, rm]).means(128, move |m| {
            let shifted = lanes::zip(width, m.input(0), m.input(1), |lane, count| {
                let count = count.low(8);
                count.sign().select(lanes::integer(op, &[lane, (-count).zext(width)]), lane << count.zext(width))
            });
            give(m, shifted);
        });
    }
}
