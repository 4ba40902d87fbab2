//! SSE and SSE2, with all exceptions masked and rounding to nearest.

use downright_ir::semantics::{Bits, Float, FloatOp};
use downright_ir::{Align, FloatFormat};

use super::WORDS;
use crate::Flags;
use crate::x86_64::cpu::Cpu;
use crate::x86_64::fields::PREDICATE;
use crate::x86_64::table::{Arg, Kind, Opcode, Site, Table};

pub fn add(table: &mut Table) {
    whole_registers(table);
    for (index, scalar) in SCALARS.into_iter().enumerate() {
        scalar_moves(table, index, scalar);
        arithmetic(table, index, scalar);
        comparisons(table, index, scalar);
        conversions(table, index, scalar);
    }
}

#[derive(Clone, Copy)]
struct Scalar {
    format: FloatFormat,
    ty: &'static str,
    width: u8,
    prefix: u8,
}

/// A pair of mnemonics is in this order.
const SCALARS: [Scalar; 2] = [
    Scalar { format: FloatFormat::Single, ty: "float", width: 32, prefix: 0xf3 },
    Scalar { format: FloatFormat::Double, ty: "double", width: 64, prefix: 0xf2 },
];

fn sources(width: u8) -> [Arg; 2] {
    [Arg::xmm(width).at(Site::Rm), Arg::mem(width)]
}

fn floats<'d>(cpu: &mut Cpu<'_, '_, 'd>, format: FloatFormat) -> (Float<'d>, Float<'d>) {
    let (a, b) = cpu.read_pair();
    (a.as_float(format), b.as_float(format))
}

/// A result, with the negative default NaN that an invalid operation gives.
pub fn or_indefinite(result: Float) -> Bits {
    let indefinite = result.default_nan().with_sign(result.bits.domain.truth(true));
    result.is_nan().select(indefinite.bits, result.bits)
}

/// Arithmetic, which gives the first operand that is a NaN, made quiet.
pub fn compute<'d>(op: FloatOp, operands: &[Float<'d>]) -> Bits<'d> {
    let result = or_indefinite(operands[0].compute(op, &operands[1..]));
    operands.iter().rev().fold(result, |rest, operand| operand.is_nan().select(operand.quiet().bits, rest))
}

/// The lesser or the greater, and the second if there is none.
pub fn extreme<'d>(least: bool, a: Float<'d>, b: Float<'d>) -> Bits<'d> {
    if least { a.less(b) } else { b.less(a) }.select(a.bits, b.bits)
}

/// The predicates are equal, less, less or equal and unordered, and then their opposites.
pub fn mask<'d>(predicate: Bits<'d>, a: Float<'d>, b: Float<'d>) -> Bits<'d> {
    let pair = |even, odd| predicate.bit(0).select(odd, even);
    let holds = predicate.bit(1).select(pair(a.less(b) | a.equals(b), a.unordered(b)), pair(a.equals(b), a.less(b)));
    (holds ^ predicate.bit(2)).sext(a.format.bits())
}

/// A conversion to an integer, which gives the least one for a value out of range.
pub fn truncate(value: Float, bits: u32) -> Bits {
    let truncated = value.to_int(true, bits);
    value.fits_int(true, bits).select(truncated, truncated.signed_min())
}

/// A conversion between formats, which keeps what it can of a NaN and quiets it.
pub fn convert(value: Float, format: FloatFormat) -> Bits {
    value.is_nan().select(value.nan_as(format).quiet().bits, value.convert(format).bits)
}

pub fn compare<'d>(cpu: &mut Cpu<'_, '_, 'd>, a: Float<'d>, b: Float<'d>) {
    let (unordered, never) = (a.unordered(b), a.bits.domain.truth(false));
    let (zero, carry) = (unordered | a.equals(b), unordered | a.less(b));
    *cpu.flags() = Flags { negative: never, zero, carry, overflow: never, parity: unordered };
}

type Binary = for<'d> fn(Bits<'d>, Bits<'d>) -> Bits<'d>;

const PACKED: [(&str, u8, u32, Binary); 6] = [
    ("andps", 0, 0x0f54, |a, b| a & b),
    ("andnps", 0, 0x0f55, |a, b| !a & b),
    ("orps", 0, 0x0f56, |a, b| a | b),
    ("xorps", 0, 0x0f57, |a, b| a ^ b),
    ("movlhps", 0, 0x0f16, |a, b| a.low(64).concat(b.low(64))),
    ("punpckhqdq", 0x66, 0x0f6d, |a, b| a.extract(64, 64).concat(b.extract(64, 64))),
];

fn whole_registers(table: &mut Table) {
    let (xmm, [register, memory]) = (Arg::xmm(128), sources(128));
    table
        .entry(&["zero", "xmm"], Opcode::new(0x0f57), &[xmm.at(Site::Both).written()])
        .spelled("xorps")
        .costs(1)
        .means(|cpu| {
            cpu.write(0, cpu.machine.domain.int(128, 0));
        });
    for (name, opcode, args) in [
        ("movaps", 0x0f28, [xmm.written(), register]),
        ("movups", 0x0f10, [xmm.written(), memory]),
        ("movups", 0x0f11, [memory.written(), xmm]),
    ] {
        table.entry(&[name], Opcode::new(opcode), &args).costs(1).means(|cpu| cpu.copy());
    }
    for (name, prefix, opcode, compute) in PACKED {
        // With a memory operand, the opcode of `movlhps` is another instruction.
        for source in [register, memory].into_iter().take(if name == "movlhps" { 1 } else { 2 }) {
            table.entry(&[name], Opcode::new(opcode).prefix(prefix), &[xmm.updated(), source]).means(move |cpu| {
                cpu.align = Align::covering(16);
                let (a, b) = cpu.read_pair();
                cpu.write(0, compute(a, b));
            });
        }
    }
}

fn scalar_moves(table: &mut Table, index: usize, Scalar { ty, width, prefix, .. }: Scalar) {
    let (xmm, mem, gpr) = (Arg::xmm(width), Arg::mem(width), Arg::rm(width));
    for (opcode, args) in [(0x0f10, [xmm.written(), mem]), (0x0f11, [mem.written(), xmm])] {
        let mnemonic = ["movss", "movsd"][index];
        table
            .entry(&["movs", ty], Opcode::new(opcode).prefix(prefix), &args)
            .spelled(mnemonic)
            .costs(1)
            .means(|cpu| cpu.copy());
    }
    // These cross between the banks, and are named for the type of their result.
    for (result, opcode, args) in [(ty, 0x0f6e, [xmm.written(), gpr]), (WORDS[index].1, 0x0f7e, [gpr.written(), xmm])] {
        let opcode = Opcode::sized(opcode, width).prefix(0x66);
        table.entry(&["movd", result], opcode, &args).spelled(["movd", "movq"][index]).costs(3).means(|cpu| cpu.copy());
    }
}

const ARITHMETIC: [(&str, [&str; 2], u32, u8, FloatOp); 4] = [
    ("adds", ["addss", "addsd"], 0x0f58, 4, FloatOp::Add),
    ("muls", ["mulss", "mulsd"], 0x0f59, 4, FloatOp::Mul),
    ("subs", ["subss", "subsd"], 0x0f5c, 4, FloatOp::Sub),
    ("divs", ["divss", "divsd"], 0x0f5e, 20, FloatOp::Div),
];

fn arithmetic(table: &mut Table, index: usize, Scalar { format, ty, width, prefix }: Scalar) {
    for source in sources(width) {
        let (args, opcode) = ([Arg::xmm(width).updated(), source], |opcode| Opcode::new(opcode).prefix(prefix));
        for (name, mnemonics, number, cost, op) in ARITHMETIC {
            table.entry(&[name, ty], opcode(number), &args).spelled(mnemonics[index]).costs(cost).means(move |cpu| {
                let (a, b) = floats(cpu, format);
                cpu.write(0, compute(op, &[a, b]));
            });
        }
        table.entry(&["sqrts", ty], opcode(0x0f51), &args).spelled(["sqrtss", "sqrtsd"][index]).costs(25).means(
            move |cpu| {
                let value = cpu.read(1).as_float(format);
                cpu.write(0, compute(FloatOp::Sqrt, &[value]));
            },
        );
        for (name, mnemonics, number, least) in
            [("mins", ["minss", "minsd"], 0x0f5d, true), ("maxs", ["maxss", "maxsd"], 0x0f5f, false)]
        {
            table.entry(&[name, ty], opcode(number), &args).spelled(mnemonics[index]).costs(3).means(move |cpu| {
                let (a, b) = floats(cpu, format);
                cpu.write(0, extreme(least, a, b));
            });
        }
    }
}

fn comparisons(table: &mut Table, index: usize, Scalar { format, ty, width, prefix }: Scalar) {
    for source in sources(width) {
        let opcode = Opcode::new(0x0f2e).prefix([0, 0x66][index]);
        table
            .entry(&["ucomis", ty], opcode, &[Arg::xmm(width), source])
            .spelled(["ucomiss", "ucomisd"][index])
            .costs(3)
            .means(move |cpu| {
                let (a, b) = floats(cpu, format);
                compare(cpu, a, b);
            });
        let args = [Arg::xmm(width).updated(), source, Arg::new(Kind::Imm(&PREDICATE), Site::Tail, 8)];
        table
            .entry(&["cmps", ty], Opcode::new(0x0fc2).prefix(prefix), &args)
            .spelled(["cmpss", "cmpsd"][index])
            .costs(3)
            .means(move |cpu| {
                let ((a, b), predicate) = (floats(cpu, format), cpu.read(2));
                cpu.write(0, mask(predicate, a, b));
            });
    }
}

/// Each is named for the type of its result, and then of its source.
fn conversions(table: &mut Table, index: usize, Scalar { format, ty, width, prefix }: Scalar) {
    let (result, other) = (Arg::xmm(width).updated(), SCALARS[1 - index]);
    for source in sources(other.width) {
        let (opcode, mnemonic) = (Opcode::new(0x0f5a).prefix(other.prefix), ["cvtsd2ss", "cvtss2sd"][index]);
        table.entry(&["cvt", ty, other.ty], opcode, &[result, source]).spelled(mnemonic).costs(4).means(move |cpu| {
            let value = cpu.read(1).as_float(other.format);
            cpu.write(0, convert(value, format));
        });
    }
    for (bits, int) in WORDS {
        let opcode = |opcode| Opcode::sized(opcode, bits).prefix(prefix);
        for source in [Arg::rm(bits), Arg::mem(bits)] {
            let mnemonic = ["cvtsi2ss", "cvtsi2sd"][index];
            table.entry(&["cvt", ty, int], opcode(0x0f2a), &[result, source]).spelled(mnemonic).costs(5).means(
                move |cpu| {
                    let value = cpu.read(1).to_float(true, format);
                    cpu.write(0, value.bits);
                },
            );
        }
        let (args, mnemonic) = ([Arg::reg(bits).written(), sources(width)[0]], ["cvttss2si", "cvttsd2si"][index]);
        table.entry(&["cvt", int, ty], opcode(0x0f2c), &args).spelled(mnemonic).costs(5).means(move |cpu| {
            let value = cpu.read(1).as_float(format);
            cpu.write(0, truncate(value, bits.into()));
        });
    }
}
