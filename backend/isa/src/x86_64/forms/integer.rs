//! Integer arithmetic and logic.

use downright_ir::semantics::Bits;

use super::{SIZES, Size, WORDS};
use crate::x86_64::cpu::Cpu;
use crate::x86_64::registers::{RAX, RDX};
use crate::x86_64::table::{Arg, Flow, Opcode, Site, Table};

pub fn add(table: &mut Table) {
    binary(table);
    unary(table);
    products(table);
    quotients(table);
}

pub fn sum<'d>(cpu: &mut Cpu<'_, '_, 'd>, a: Bits<'d>, b: Bits<'d>, carry: Option<Bits<'d>>) -> Bits<'d> {
    let width = a.width();
    let add = |a: Bits<'d>, b: Bits<'d>| carry.map_or(a + b, |carry| a + b + carry.zext(a.width()));
    let result = add(a, b);
    let overflow = (a.sign() ^ result.sign()) & (b.sign() ^ result.sign());
    cpu.set_flags(result, add(a.zext(width + 1), b.zext(width + 1)).sign(), overflow);
    result
}

pub fn difference<'d>(cpu: &mut Cpu<'_, '_, 'd>, a: Bits<'d>, b: Bits<'d>, borrow: Option<Bits<'d>>) -> Bits<'d> {
    let (result, carry) = match borrow {
        None => (a - b, a.ult(b)),
        Some(borrow) => (a - b - borrow.zext(a.width()), borrow.select(a.ule(b), a.ult(b))),
    };
    cpu.set_flags(result, carry, (a.sign() ^ b.sign()) & (a.sign() ^ result.sign()));
    if borrow.is_none() {
        // The same flags, said so that each condition on them is plainly a comparison.
        (cpu.flags().zero, cpu.flags().overflow) = (a.equals(b), a.slt(b) ^ result.sign());
    }
    result
}

fn logic<'d>(cpu: &mut Cpu<'_, '_, 'd>, result: Bits<'d>) -> Bits<'d> {
    let never = result.domain.truth(false);
    cpu.set_flags(result, never, never);
    result
}

fn carry<'d>(cpu: &mut Cpu<'_, '_, 'd>) -> Option<Bits<'d>> {
    Some(cpu.flags().carry)
}

type Binary = for<'d> fn(&mut Cpu<'_, '_, 'd>, Bits<'d>, Bits<'d>) -> Bits<'d>;

/// In the order of their opcodes.
const BINARY: [(&str, Flow, &[Size], Binary); 8] = [
    ("add", Flow::Updated, &SIZES, |cpu, a, b| sum(cpu, a, b, None)),
    ("or", Flow::Updated, &SIZES, |cpu, a, b| logic(cpu, a | b)),
    ("adc", Flow::Updated, &WORDS, |cpu, a, b| {
        let carry = carry(cpu);
        sum(cpu, a, b, carry)
    }),
    ("sbb", Flow::Updated, &WORDS, |cpu, a, b| {
        let borrow = carry(cpu);
        difference(cpu, a, b, borrow)
    }),
    ("and", Flow::Updated, &SIZES, |cpu, a, b| logic(cpu, a & b)),
    ("sub", Flow::Updated, &SIZES, |cpu, a, b| difference(cpu, a, b, None)),
    ("xor", Flow::Updated, &SIZES, |cpu, a, b| logic(cpu, a ^ b)),
    ("cmp", Flow::Read, &SIZES, |cpu, a, b| difference(cpu, a, b, None)),
];

fn binary(table: &mut Table) {
    for (width, ty) in WORDS {
        let args = [Arg::reg(width).at(Site::Both).written()];
        table.entry(&["carry_mask", ty], Opcode::sized(0x19, width), &args).spelled("sbb").means(|cpu| {
            let (zero, borrow) = (cpu.machine.domain.int(cpu.width(0), 0), carry(cpu));
            let mask = difference(cpu, zero, zero, borrow);
            cpu.write(0, mask);
        });
    }
    for (digit, (name, flow, sizes, compute)) in (0..).zip(BINARY) {
        for &(width, ty) in sizes {
            let (reg, rm, mem, imm) = (Arg::reg(width), Arg::rm(width), Arg::mem(width), Arg::imm(width.min(32)));
            let to_rm = Opcode::paired(8 * u32::from(digit), width);
            let to_reg = Opcode::paired(8 * u32::from(digit) + 2, width);
            let with_imm = Opcode {
                with_byte: (width > 8).then_some(0x83),
                with_accumulator: Some(8 * digit + 4 + u8::from(width > 8)),
                ..Opcode::paired(0x80, width).digit(digit)
            };
            for (opcode, first, second) in
                [(to_rm, rm, reg), (to_rm, mem, reg), (to_reg, reg, mem), (with_imm, rm, imm), (with_imm, mem, imm)]
            {
                table.entry(&[name, ty], opcode, &[Arg { flow, ..first }, second]).means(move |cpu| {
                    let (a, b) = cpu.read_pair();
                    let result = compute(cpu, a, b);
                    if flow == Flow::Updated {
                        cpu.write(0, result);
                    }
                });
            }
        }
    }
    for (width, ty) in SIZES {
        // With the register named once, the allocator cannot give it two places.
        table.entry(&["test", ty], Opcode::paired(0x84, width), &[Arg::reg(width).at(Site::Both)]).means(|cpu| {
            let value = cpu.read(0);
            logic(cpu, value);
        });
        let with_imm = Opcode { with_accumulator: Some(0xa8 + u8::from(width > 8)), ..Opcode::paired(0xf6, width) };
        for (opcode, second) in [(Opcode::paired(0x84, width), Arg::reg(width)), (with_imm, Arg::imm(width.min(32)))] {
            for first in [Arg::rm(width), Arg::mem(width)] {
                table.entry(&["test", ty], opcode, &[first, second]).means(|cpu| {
                    let (a, b) = cpu.read_pair();
                    logic(cpu, a & b);
                });
            }
        }
    }
}

type Unary = for<'d> fn(&mut Cpu<'_, '_, 'd>, Bits<'d>) -> Bits<'d>;

/// Adds or subtracts 1, and keeps the carry.
fn step<'d>(cpu: &mut Cpu<'_, '_, 'd>, a: Bits<'d>, up: bool) -> Bits<'d> {
    let carry = cpu.flags().carry;
    let result = if up { sum(cpu, a, a.like(1), None) } else { difference(cpu, a, a.like(1), None) };
    cpu.flags().carry = carry;
    result
}

const UNARY: [(&str, u32, u8, u8, Unary); 4] = [
    ("inc", 0xfe, 0, 1, |cpu, a| step(cpu, a, true)),
    ("dec", 0xfe, 1, 1, |cpu, a| step(cpu, a, false)),
    ("not", 0xf6, 2, 1, |_, a| !a),
    ("neg", 0xf6, 3, 2, |cpu, a| difference(cpu, a.like(0), a, None)),
];

fn unary(table: &mut Table) {
    for (name, opcode, digit, cost, compute) in UNARY {
        for (width, ty) in SIZES {
            for arg in [Arg::rm(width), Arg::mem(width)] {
                table
                    .entry(&[name, ty], Opcode::paired(opcode, width).digit(digit), &[arg.updated()])
                    .costs(cost)
                    .means(move |cpu| {
                        let value = cpu.read(0);
                        let result = compute(cpu, value);
                        cpu.write(0, result);
                    });
            }
        }
    }
}

/// The whole product. The carry and overflow say whether its high half matters.
fn product<'d>(cpu: &mut Cpu<'_, '_, 'd>, signed: bool, a: Bits<'d>, b: Bits<'d>) -> Bits<'d> {
    let width = a.width();
    let whole = if signed { a.sext(2 * width) * b.sext(2 * width) } else { a.zext(2 * width) * b.zext(2 * width) };
    let overflow = !if signed { whole.fits_signed(width) } else { whole.fits_unsigned(width) };
    cpu.clobber_flags();
    (cpu.flags().carry, cpu.flags().overflow) = (overflow, overflow);
    (a * b).concat(whole.extract(width, width))
}

fn products(table: &mut Table) {
    for (width, ty) in WORDS {
        let reg = Arg::reg(width);
        for source in [Arg::rm(width), Arg::mem(width)] {
            table.entry(&["imul", ty], Opcode::sized(0x0faf, width), &[reg.updated(), source]).costs(5).means(|cpu| {
                let (a, b) = cpu.read_pair();
                let result = product(cpu, true, a, b);
                cpu.write(0, result.low(a.width()));
            });
            let opcode = Opcode { with_byte: Some(0x6b), ..Opcode::sized(0x69, width) };
            table.entry(&["imul", ty], opcode, &[reg.written(), source, Arg::imm(32)]).costs(5).means(|cpu| {
                let (a, b) = (cpu.read(1), cpu.read(2).sext(cpu.width(1)));
                let result = product(cpu, true, a, b);
                cpu.write(0, result.low(a.width()));
            });
        }
        for (name, digit, signed) in [("mul", 4, false), ("imul", 5, true)] {
            let args = [Arg::hidden(RAX, width).updated(), Arg::rm(width), Arg::hidden(RDX, width).written()];
            table.entry(&[name, "wide", ty], Opcode::sized(0xf7, width).digit(digit), &args).costs(7).means(
                move |cpu| {
                    let (a, b) = cpu.read_pair();
                    let result = product(cpu, signed, a, b);
                    cpu.write(0, result.low(a.width()));
                    cpu.write(2, result.extract(a.width(), a.width()));
                },
            );
        }
    }
}

/// The quotient and remainder of a dividend in two halves, and whether the division traps.
fn divide<'d>(signed: bool, low: Bits<'d>, high: Bits<'d>, divisor: Bits<'d>) -> [Bits<'d>; 3] {
    let width = low.width();
    let extend = |value: Bits<'d>| if signed { value.sext(2 * width) } else { value.zext(2 * width) };
    let results = |a: Bits<'d>, b: Bits<'d>| if signed { (a.sdiv(b), a.srem(b)) } else { (a.udiv(b), a.urem(b)) };
    let (quotient, remainder) = results(low.concat(high), extend(divisor));
    let overflows = extend(quotient.low(width)).differs(quotient);
    // The usual case, where the high half only extends the low, is stated apart so that it needs no wide division.
    let is_short = high.equals(extend(low).extract(width, width));
    let (short_quotient, short_remainder) = results(low, divisor);
    let short_overflows = low.domain.truth(signed) & low.equals(low.signed_min()) & divisor.equals(divisor.ones());
    [
        is_short.select(short_quotient, quotient.low(width)),
        is_short.select(short_remainder, remainder.low(width)),
        divisor.is(0) | is_short.select(short_overflows, overflows),
    ]
}

fn quotients(table: &mut Table) {
    for (width, ty) in SIZES.into_iter().skip(1) {
        for (name, digit, signed) in [("div", 6, false), ("idiv", 7, true)] {
            let args = [Arg::hidden(RAX, width).updated(), Arg::hidden(RDX, width).updated(), Arg::rm(width)];
            table.entry(&[name, ty], Opcode::sized(0xf7, width).digit(digit), &args).costs(40).means(move |cpu| {
                let [quotient, remainder, traps] = divide(signed, cpu.read(0), cpu.read(1), cpu.read(2));
                cpu.machine.fault_if(traps);
                cpu.clobber_flags();
                cpu.write(0, quotient);
                cpu.write(1, remainder);
            });
        }
    }
}
