//! SSE instructions on lanes of integers, and those that move lanes. A rule names one by what it does and its type.

use downright_ir::semantics::Bits;
use downright_ir::{Align, Op};

use crate::Features;
use crate::lanes::{self, INTEGERS};
use crate::x86_64::cpu::Cpu;
use crate::x86_64::fields::{UIMM3, UIMM4};
use crate::x86_64::table::{Arg, Kind, Opcode, Site, Table};

pub fn add(table: &mut Table) {
    table.entry(&["ones"], packed(0x76), &[XMM.at(Site::Both).written()]).spelled("pcmpeqd").costs(1).means(|cpu| {
        cpu.write(0, cpu.machine.domain.int(128, u128::MAX));
    });
    arithmetic(table);
    shifts(table);
    widths(table);
    shuffles(table);
    single_lanes(table);
}

pub const XMM: Arg = Arg::xmm(128);
pub const OTHER: Arg = XMM.at(Site::Rm);

const SSE2: Features = Features::empty();
const SSSE3: Features = Features::SSSE3;
const SSE41: Features = Features::SSE41;

/// The opcode that has these one or two bytes after `66 0f`.
pub fn packed(bytes: u32) -> Opcode {
    Opcode::new(if bytes > 0xff { 0x0f_0000 } else { 0x0f00 } | bytes).prefix(0x66)
}

/// The first two arguments. One in memory must be aligned.
pub fn both<'d>(cpu: &mut Cpu<'_, '_, 'd>) -> (Bits<'d>, Bits<'d>) {
    cpu.align = Align::covering(16);
    cpu.read_pair()
}

/// A mnemonic, its opcode, and what it needs.
type Spelling = (&'static str, u32, Features);

const NONE: Spelling = ("", 0, SSE2);

/// Adds an instruction that updates a register from another, or from memory.
fn binary(
    table: &mut Table,
    words: &[&'static str],
    (mnemonic, opcode, features): Spelling,
    cost: u8,
    compute: impl for<'d> Fn(Bits<'d>, Bits<'d>) -> Bits<'d> + Copy + Send + Sync + 'static,
) {
    for source in [OTHER, Arg::mem(128)] {
        let entry = table.entry(words, packed(opcode), &[XMM.updated(), source]);
        entry.spelled(mnemonic).needs(features).costs(cost).means(move |cpu| {
            let (a, b) = both(cpu);
            cpu.write(0, compute(a, b));
        });
    }
}

/// Each operation's instructions, in the order of [`INTEGERS`].
#[rustfmt::skip]
const ARITHMETIC: [(&str, Op, &[Spelling]); 15] = [
    ("padd", Op::Add, &[("paddb", 0xfc, SSE2), ("paddw", 0xfd, SSE2), ("paddd", 0xfe, SSE2), ("paddq", 0xd4, SSE2)]),
    ("psub", Op::Sub, &[("psubb", 0xf8, SSE2), ("psubw", 0xf9, SSE2), ("psubd", 0xfa, SSE2), ("psubq", 0xfb, SSE2)]),
    ("padds", Op::SAddSat, &[("paddsb", 0xec, SSE2), ("paddsw", 0xed, SSE2)]),
    ("paddus", Op::UAddSat, &[("paddusb", 0xdc, SSE2), ("paddusw", 0xdd, SSE2)]),
    ("psubs", Op::SSubSat, &[("psubsb", 0xe8, SSE2), ("psubsw", 0xe9, SSE2)]),
    ("psubus", Op::USubSat, &[("psubusb", 0xd8, SSE2), ("psubusw", 0xd9, SSE2)]),
    ("pmull", Op::Mul, &[NONE, ("pmullw", 0xd5, SSE2), ("pmulld", 0x3840, SSE41)]),
    ("pmulh", Op::SMulHigh, &[NONE, ("pmulhw", 0xe5, SSE2)]),
    ("pmulhu", Op::UMulHigh, &[NONE, ("pmulhuw", 0xe4, SSE2)]),
    ("pminu", Op::UMin, &[("pminub", 0xda, SSE2), ("pminuw", 0x383a, SSE41), ("pminud", 0x383b, SSE41)]),
    ("pmaxu", Op::UMax, &[("pmaxub", 0xde, SSE2), ("pmaxuw", 0x383e, SSE41), ("pmaxud", 0x383f, SSE41)]),
    ("pmins", Op::SMin, &[("pminsb", 0x3838, SSE41), ("pminsw", 0xea, SSE2), ("pminsd", 0x3839, SSE41)]),
    ("pmaxs", Op::SMax, &[("pmaxsb", 0x383c, SSE41), ("pmaxsw", 0xee, SSE2), ("pmaxsd", 0x383d, SSE41)]),
    ("pcmpeq", Op::Eq,
        &[("pcmpeqb", 0x74, SSE2), ("pcmpeqw", 0x75, SSE2), ("pcmpeqd", 0x76, SSE2), ("pcmpeqq", 0x3829, SSE41)]),
    ("pcmpgt", Op::Sgt,
        &[("pcmpgtb", 0x64, SSE2), ("pcmpgtw", 0x65, SSE2), ("pcmpgtd", 0x66, SSE2),
            ("pcmpgtq", 0x3837, Features::SSE42)]),
];

fn arithmetic(table: &mut Table) {
    for (name, op, spellings) in ARITHMETIC {
        for (&spelling, (width, ty)) in spellings.iter().zip(INTEGERS).filter(|(spelling, _)| **spelling != NONE) {
            let cost = if name.starts_with("pmul") { 5 } else { 2 };
            binary(table, &[name, ty], spelling, cost, move |a, b| {
                lanes::zip(width, a, b, |a, b| lanes::integer(op, &[a, b]))
            });
        }
    }
    binary(table, &["pand"], ("pand", 0xdb, SSE2), 2, |a, b| a & b);
    binary(table, &["pandn"], ("pandn", 0xdf, SSE2), 2, |a, b| !a & b);
    binary(table, &["por"], ("por", 0xeb, SSE2), 2, |a, b| a | b);
    binary(table, &["pxor"], ("pxor", 0xef, SSE2), 2, |a, b| a ^ b);
    binary(table, &["pmuludq"], ("pmuludq", 0xf4, SSE2), 5, |a, b| {
        lanes::zip(64, a, b, |a, b| a.low(32).zext(64) * b.low(32).zext(64))
    });
    for ((mnemonic, opcode), (width, ty)) in ["pabsb", "pabsw", "pabsd"].into_iter().zip(0x381c..).zip(INTEGERS) {
        let entry = table.entry(&["pabs", ty], packed(opcode), &[XMM.written(), OTHER]);
        entry.spelled(mnemonic).needs(SSSE3).means(move |cpu| {
            let value = cpu.read(1);
            cpu.write(0, lanes::map(width, value, |lane| lanes::integer(Op::Abs, &[lane])));
        });
    }
}

/// A count of the width or more clears the lane, or fills it with its sign.
fn shifts(table: &mut Table) {
    for (name, op, digit, by_register, mnemonics) in [
        ("psll", Op::Shl, 6, 0xf0, &["psllw", "pslld", "psllq"][..]),
        ("psrl", Op::LShr, 2, 0xd0, &["psrlw", "psrld", "psrlq"]),
        ("psra", Op::AShr, 4, 0xe0, &["psraw", "psrad"]),
    ] {
        for ((size, mnemonic), &(width, ty)) in (1..).zip(mnemonics).zip(&INTEGERS[1..]) {
            for (opcode, args) in [
                (packed(0x70 + size).digit(digit), [OTHER.updated(), Arg::imm(8)]),
                (packed(by_register + size), [XMM.updated(), Arg::xmm(64).at(Site::Rm)]),
            ] {
                table.entry(&[name, ty], opcode, &args).spelled(mnemonic).means(move |cpu| {
                    let (value, mut count) = (cpu.read(0), cpu.read(1));
                    if count.width() > width {
                        count = count.is_below(width as usize).select(count, count.like(width.into()));
                    }
                    cpu.write(0, lanes::map(width, value, |lane| lanes::integer(op, &[lane, count.zext(width)])));
                });
            }
        }
    }
}

fn widths(table: &mut Table) {
    for (spelling, width, signed) in [
        (("packsswb", 0x63, SSE2), 16, true),
        (("packssdw", 0x6b, SSE2), 32, true),
        (("packuswb", 0x67, SSE2), 16, false),
        (("packusdw", 0x382b, SSE41), 32, false),
    ] {
        binary(table, &[spelling.0], spelling, 2, move |a, b| {
            let size = 1i128 << (width / 2);
            let least = if signed { -size / 2 } else { 0 };
            Bits::from_lanes(a.lanes(width).chain(b.lanes(width)).map(|lane| {
                let raised = lanes::integer(Op::SMax, &[lane, lane.like(least as u128)]);
                lanes::integer(Op::SMin, &[raised, lane.like((least + size - 1) as u128)]).low(width / 2)
            }))
        });
    }
    // These are named for the type of their source, and then of their result.
    for (offset, (from, width, result, mnemonics)) in (0..).zip([
        ("v8i8", 8, 1, ["pmovsxbw", "pmovzxbw"]),
        ("v4i8", 8, 2, ["pmovsxbd", "pmovzxbd"]),
        ("v2i8", 8, 3, ["pmovsxbq", "pmovzxbq"]),
        ("v4i16", 16, 2, ["pmovsxwd", "pmovzxwd"]),
        ("v2i16", 16, 3, ["pmovsxwq", "pmovzxwq"]),
        ("v2i32", 32, 3, ["pmovsxdq", "pmovzxdq"]),
    ]) {
        let (wide, to) = INTEGERS[result];
        for ((name, opcode), mnemonic) in [("pmovsx", 0x3820), ("pmovzx", 0x3830)].into_iter().zip(mnemonics) {
            let entry = table.entry(&[name, from, to], packed(opcode + offset), &[XMM.written(), OTHER]);
            entry.spelled(mnemonic).needs(SSE41).costs(1).means(move |cpu| {
                let source = cpu.read(1).low(128 / wide * width);
                let result =
                    lanes::map(width, source, |lane| if opcode == 0x3820 { lane.sext(wide) } else { lane.zext(wide) });
                cpu.write(0, result);
            });
        }
    }
}

/// Four lanes, each the one of its source that two bits of `order` name.
fn four_lanes<'d>(sources: [Bits<'d>; 4], order: Bits<'d>) -> Bits<'d> {
    let pick = |(source, index): (Bits<'d>, _)| lanes::lane(source.width() / 4, source, index);
    Bits::from_lanes(sources.into_iter().zip(order.lanes(2)).map(pick))
}

fn shuffles(table: &mut Table) {
    for (name, high, spellings) in [
        ("punpckl", false, &[("punpcklbw", 0x60), ("punpcklwd", 0x61), ("punpckldq", 0x62), ("punpcklqdq", 0x6c)][..]),
        ("punpckh", true, &[("punpckhbw", 0x68), ("punpckhwd", 0x69), ("punpckhdq", 0x6a)]),
    ] {
        for (&(mnemonic, opcode), (width, ty)) in spellings.iter().zip(INTEGERS) {
            binary(table, &[name, ty], (mnemonic, opcode, SSE2), 2, move |a, b| lanes::interleave(width, a, b, high));
        }
    }
    binary(table, &["pshufb"], ("pshufb", 0x3800, SSSE3), 2, |a, b| {
        lanes::map(8, b, |index| index.sign().select(index.like(0), lanes::lane(8, a, index)))
    });
    for (name, prefix) in [("pshufd", 0x66), ("pshuflw", 0xf2), ("pshufhw", 0xf3)] {
        let args = [XMM.written(), OTHER, Arg::imm(8)];
        table.entry(&[name], Opcode::new(0x0f70).prefix(prefix), &args).costs(1).means(move |cpu| {
            let (source, order) = (cpu.read(1), cpu.read(2));
            let (low, high) = (source.low(64), source.extract(64, 64));
            let result = match prefix {
                0x66 => four_lanes([source; 4], order),
                0xf2 => four_lanes([low; 4], order).concat(high),
                _ => low.concat(four_lanes([high; 4], order)),
            };
            cpu.write(0, result);
        });
    }
    table.entry(&["shufps"], Opcode::new(0x0fc6), &[XMM.updated(), OTHER, Arg::imm(8)]).means(|cpu| {
        let ((a, b), order) = (cpu.read_pair(), cpu.read(2));
        cpu.write(0, four_lanes([a, a, b, b], order));
    });
    for (name, prefix, width) in [("movss", 0xf3, 32), ("movsd", 0xf2, 64)] {
        let args = [Arg::xmm(width).updated(), Arg::xmm(width).at(Site::Rm)];
        table.entry(&[name], Opcode::new(0x0f10).prefix(prefix), &args).means(|cpu| cpu.copy());
    }

    let bytes = Arg::new(Kind::Imm(&UIMM4), Site::Tail, 8);
    table.entry(&["palignr"], packed(0x3a0f), &[XMM.updated(), OTHER, bytes]).needs(SSSE3).means(|cpu| {
        let ((high, low), start) = (cpu.read_pair(), cpu.read(2));
        cpu.write(0, lanes::window(low, high, start));
    });
    table.entry(&["psrldq"], packed(0x73).digit(3), &[OTHER.updated(), bytes]).means(|cpu| {
        let (value, count) = (cpu.read(0), cpu.read(1));
        cpu.write(0, lanes::window(value, value.like(0), count));
    });
    table.entry(&["pslldq"], packed(0x73).digit(7), &[OTHER.updated(), bytes]).means(|cpu| {
        let (value, count) = (cpu.read(0), cpu.read(1));
        cpu.write(0, count.is(0).select(value, lanes::window(value.like(0), value, -count)));
    });
}

fn single_lanes(table: &mut Table) {
    for (name, opcode, width) in
        [("pmovmskb", packed(0xd7), 8), ("movmskps", Opcode::new(0x0f50), 32), ("movmskpd", packed(0x50), 64)]
    {
        table.entry(&[name], opcode, &[Arg::reg(32).written(), OTHER]).costs(3).means(move |cpu| {
            let value = cpu.read(1);
            cpu.write(0, lanes::map(width, value, Bits::sign).zext(32));
        });
    }
    for ((width, ty), (extract, from), (insert, into), features) in [
        (INTEGERS[0], ("pextrb", 0x3a14), ("pinsrb", 0x3a20), SSE41),
        (INTEGERS[1], ("pextrw", 0xc5), ("pinsrw", 0xc4), SSE2),
        (INTEGERS[2], ("pextrd", 0x3a16), ("pinsrd", 0x3a22), SSE41),
        (INTEGERS[3], ("pextrq", 0x3a16), ("pinsrq", 0x3a22), SSE41),
    ] {
        let (general, opcode) = (Arg::rm(width.max(32) as u8), |bytes| Opcode { wide: width == 64, ..packed(bytes) });
        let index = Arg::new(Kind::Imm(if width == 8 { &UIMM4 } else { &UIMM3 }), Site::Tail, 8);
        // Only the oldest of them has its result in the `reg` field.
        let (result, source) = if width == 16 { (general.at(Site::Reg), OTHER) } else { (general, XMM) };
        let entry = table.entry(&["pextr", ty], opcode(from), &[result.written(), source, index]);
        entry.spelled(extract).needs(features).costs(3).means(move |cpu| {
            let lane = lanes::lane(width, cpu.read(1), cpu.read(2));
            cpu.write(0, lane.zext(cpu.width(0)));
        });
        let entry = table.entry(&["pinsr", ty], opcode(into), &[XMM.updated(), general, index]);
        entry.spelled(insert).needs(features).costs(3).means(move |cpu| {
            let result = lanes::with_lane(cpu.read(0), cpu.read(2), cpu.read(1).low(width));
            cpu.write(0, result);
        });
    }
}
