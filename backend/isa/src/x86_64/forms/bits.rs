//! Shifts, rotations, and instructions that test, find or rearrange bits.

use downright_ir::semantics::Bits;

use super::{SIZES, WORDS};
use crate::Features;
use crate::x86_64::cpu::Cpu;
use crate::x86_64::registers::RCX;
use crate::x86_64::table::{Arg, Opcode, Site, Table};

pub fn add(table: &mut Table) {
    shifts(table);
    bit_tests(table);
    scans(table);
    counts(table);
    manipulations(table);
}

const CL: Arg = Arg::hidden(RCX, 8).at(Site::Implied);

/// An argument as a count of bits. The machine keeps 6 bits of it at 64-bit size, and otherwise 5.
fn count<'d>(cpu: &mut Cpu<'_, '_, 'd>, arg: usize) -> Bits<'d> {
    let width = cpu.width(0);
    cpu.read(arg).low(if width == 64 { 6 } else { 5 }).zext(width)
}

/// The high half of both values shifted left as one, or the low half shifted right.
fn funnel<'d>(left: bool, low: Bits<'d>, high: Bits<'d>, count: Bits<'d>) -> Bits<'d> {
    let width = low.width();
    let (both, count) = (low.concat(high), (count & u128::from(width - 1)).zext(2 * width));
    if left { (both << count).extract(width, width) } else { both.lshr(count).low(width) }
}

type Binary = for<'d> fn(Bits<'d>, Bits<'d>) -> Bits<'d>;

const SHIFTS: [(&str, u8, Binary); 5] = [
    ("rol", 0, |value, count| funnel(true, value, value, count)),
    ("ror", 1, |value, count| funnel(false, value, value, count)),
    ("shl", 4, |value, count| value << count),
    ("shr", 5, |value, count| value.lshr(count)),
    ("sar", 7, |value, count| value.ashr(count)),
];

fn shifts(table: &mut Table) {
    for (name, digit, compute) in SHIFTS {
        for (width, ty) in SIZES {
            let by_imm = Opcode { with_one: Some(0xd0 + u8::from(width > 8)), ..Opcode::paired(0xc0, width) };
            for (opcode, by, cost) in [(by_imm, Arg::imm(8), 2), (Opcode::paired(0xd2, width), CL, 3)] {
                table.entry(&[name, ty], opcode.digit(digit), &[Arg::rm(width).updated(), by]).costs(cost).means(
                    move |cpu| {
                        let result = compute(cpu.read(0), count(cpu, 1));
                        cpu.clobber_flags();
                        cpu.write(0, result);
                    },
                );
            }
        }
    }
    for (name, opcode, left) in [("shld", 0x0fa4, true), ("shrd", 0x0fac, false)] {
        for (width, ty) in WORDS {
            for (opcode, by) in [(opcode, Arg::imm(8)), (opcode + 1, CL)] {
                let args = [Arg::rm(width).updated(), Arg::reg(width), by];
                table.entry(&[name, ty], Opcode::sized(opcode, width), &args).costs(5).means(move |cpu| {
                    let (value, fill) = cpu.read_pair();
                    let (low, high) = if left { (fill, value) } else { (value, fill) };
                    let result = funnel(left, low, high, count(cpu, 2));
                    cpu.clobber_flags();
                    cpu.write(0, result);
                });
            }
        }
    }
}

/// In the order of their opcodes, with what each makes of a value and the mask of its bit.
const BIT_TESTS: [(&str, Option<Binary>); 4] = [
    ("bt", None),
    ("bts", Some(|value, mask| value | mask)),
    ("btr", Some(|value, mask| value & !mask)),
    ("btc", Some(|value, mask| value ^ mask)),
];

fn bit_tests(table: &mut Table) {
    for (number, (name, change)) in (0..).zip(BIT_TESTS) {
        for (width, ty) in WORDS {
            let first = if change.is_some() { Arg::rm(width).updated() } else { Arg::rm(width) };
            for (opcode, index) in [
                (Opcode::sized(0x0fa3 + 8 * u32::from(number), width), Arg::reg(width)),
                (Opcode::sized(0x0fba, width).digit(4 + number), Arg::imm(8)),
            ] {
                table.entry(&[name, ty], opcode, &[first, index]).means(move |cpu| {
                    let (value, index) = (cpu.read(0), count(cpu, 1));
                    cpu.clobber_flags();
                    cpu.flags().carry = value.lshr(index).bit(0);
                    if let Some(change) = change {
                        cpu.write(0, change(value, value.like(1) << index));
                    }
                });
            }
        }
    }
}

/// Writes the index of a set bit. If the source has none, the whole register is undefined.
fn write_index<'d>(cpu: &mut Cpu<'_, '_, 'd>, source: Bits<'d>, index: Bits<'d>) {
    cpu.clobber_flags();
    cpu.machine.output(source.is(0).select(source.domain.arbitrary(64), index.zext(64)));
}

/// A scan waits for the old value of its destination, so the forms update it: a rule passes the source twice.
fn scans(table: &mut Table) {
    for (width, ty) in WORDS {
        let args = [Arg::reg(width).updated(), Arg::rm(width)];
        for (name, opcode, forward) in [("bsf", 0x0fbc, true), ("bsr", 0x0fbd, false)] {
            table.entry(&[name, ty], Opcode::sized(opcode, width), &args).costs(5).means(move |cpu| {
                let source = cpu.read(1);
                let last = u128::from(source.width() - 1);
                write_index(cpu, source, if forward { source.trailing_zeros() } else { source.leading_zeros() ^ last });
                cpu.flags().zero = source.is(0);
            });
        }
        // Older processors run this as `bsf`, so it means only what the two agree on.
        table.entry(&["tzcnt", ty], Opcode::sized(0x0fbc, width).prefix(0xf3), &args).costs(3).means(|cpu| {
            let source = cpu.read(1);
            write_index(cpu, source, source.trailing_zeros());
        });
        table.entry(&["bswap", ty], Opcode::sized(0x0fc8, width), &[args[0].at(Site::Opcode)]).means(|cpu| {
            let value = cpu.read(0);
            cpu.write(0, value.reverse(8));
        });
    }
}

type Unary = for<'d> fn(Bits<'d>) -> Bits<'d>;

/// These too wait for their destination on some processors, and so update it.
fn counts(table: &mut Table) {
    let counts: [(_, _, _, Unary); 2] = [
        ("popcnt", 0x0fb8, Features::POPCNT, |value| value.count_ones()),
        ("lzcnt", 0x0fbd, Features::LZCNT, |value| value.leading_zeros()),
    ];
    for (name, opcode, features, compute) in counts {
        for (width, ty) in WORDS {
            let args = [Arg::reg(width).updated(), Arg::rm(width)];
            table.entry(&[name, ty], Opcode::sized(opcode, width).prefix(0xf3), &args).needs(features).costs(3).means(
                move |cpu| {
                    let result = compute(cpu.read(1));
                    cpu.clobber_flags();
                    cpu.write(0, result);
                },
            );
        }
    }
}

/// BMI's instructions, which overwrite no operand.
fn manipulations(table: &mut Table) {
    for (width, ty) in WORDS {
        let vex = |bytes, prefix| Opcode { vex: true, ..Opcode::sized(bytes, width).prefix(prefix) };
        let (result, source, third) = (Arg::reg(width).written(), Arg::rm(width), Arg::reg(width).at(Site::Vex));
        table.entry(&["andn", ty], vex(0x0f38f2, 0), &[result, third, source]).needs(Features::BMI1).means(|cpu| {
            let result = !cpu.read(1) & cpu.read(2);
            cpu.clobber_flags();
            cpu.write(0, result);
        });
        let on_lowest_bit: [(_, Unary); 3] = [
            ("blsr", |value| value & (value - 1)),
            ("blsmsk", |value| value ^ (value - 1)),
            ("blsi", |value| value & -value),
        ];
        for (digit, (name, compute)) in (1..).zip(on_lowest_bit) {
            let entry = table.entry(&[name, ty], vex(0x0f38f3, 0).digit(digit), &[third.written(), source]);
            entry.needs(Features::BMI1).means(move |cpu| {
                let result = compute(cpu.read(1));
                cpu.clobber_flags();
                cpu.write(0, result);
            });
        }
        for ((name, prefix), &(_, _, compute)) in
            [("shlx", 0x66), ("shrx", 0xf2), ("sarx", 0xf3)].into_iter().zip(&SHIFTS[2..])
        {
            let entry = table.entry(&[name, ty], vex(0x0f38f7, prefix), &[result, source, third]);
            entry.needs(Features::BMI2).costs(1).means(move |cpu| {
                let result = compute(cpu.read(1), count(cpu, 2));
                cpu.write(0, result);
            });
        }
        let entry = table.entry(&["rorx", ty], vex(0x0f3af0, 0xf2), &[result, source, Arg::imm(8)]);
        entry.needs(Features::BMI2).costs(1).means(|cpu| {
            let value = cpu.read(1);
            let result = funnel(false, value, value, count(cpu, 2));
            cpu.write(0, result);
        });
        table.entry(&["bzhi", ty], vex(0x0f38f5, 0), &[result, source, third]).needs(Features::BMI2).means(|cpu| {
            let (value, kept) = (cpu.read(1), cpu.read(2).low(8).zext(cpu.width(0)));
            cpu.clobber_flags();
            cpu.write(0, value & !(value.ones() << kept));
        });
    }
}
