//! SSE instructions on lanes of floats, and rounding.

use downright_ir::FloatFormat::{self, Double, Single};
use downright_ir::semantics::{Bits, Float, FloatOp, Rounding};

use super::packed::{OTHER, XMM, both, packed};
use super::sse::{compute, convert, extreme, mask, truncate};
use crate::x86_64::fields::{PREDICATE, ROUNDING};
use crate::x86_64::table::{Arg, Kind, Opcode, Site, Table};
use crate::{Features, lanes};

pub fn add(table: &mut Table) {
    for (index, (format, ty, prefix)) in [(Single, "v4f32", 0), (Double, "v2f64", 0x66)].into_iter().enumerate() {
        arithmetic(table, index, format, ty, prefix);
        rounding(table, index, format, ty);
    }
    conversions(table);
}

type Binary = for<'d> fn(Float<'d>, Float<'d>) -> Bits<'d>;

const ARITHMETIC: [(&str, [&str; 2], u32, u8, Binary); 6] = [
    ("addp", ["addps", "addpd"], 0x0f58, 4, |a, b| compute(FloatOp::Add, &[a, b])),
    ("mulp", ["mulps", "mulpd"], 0x0f59, 4, |a, b| compute(FloatOp::Mul, &[a, b])),
    ("subp", ["subps", "subpd"], 0x0f5c, 4, |a, b| compute(FloatOp::Sub, &[a, b])),
    ("divp", ["divps", "divpd"], 0x0f5e, 20, |a, b| compute(FloatOp::Div, &[a, b])),
    ("minp", ["minps", "minpd"], 0x0f5d, 3, |a, b| extreme(true, a, b)),
    ("maxp", ["maxps", "maxpd"], 0x0f5f, 3, |a, b| extreme(false, a, b)),
];

fn arithmetic(table: &mut Table, index: usize, format: FloatFormat, ty: &'static str, prefix: u8) {
    let (width, opcode) = (format.bits(), |opcode| Opcode::new(opcode).prefix(prefix));
    for source in [OTHER, Arg::mem(128)] {
        for (name, mnemonics, number, cost, lane) in ARITHMETIC {
            let entry = table.entry(&[name, ty], opcode(number), &[XMM.updated(), source]);
            entry.spelled(mnemonics[index]).costs(cost).means(move |cpu| {
                let (a, b) = both(cpu);
                cpu.write(0, lanes::zip(width, a, b, |a, b| lane(a.as_float(format), b.as_float(format))));
            });
        }
    }
    let entry = table.entry(&["sqrtp", ty], opcode(0x0f51), &[XMM.written(), OTHER]);
    entry.spelled(["sqrtps", "sqrtpd"][index]).costs(25).means(move |cpu| {
        let value = cpu.read(1);
        cpu.write(0, lanes::map(width, value, |lane| compute(FloatOp::Sqrt, &[lane.as_float(format)])));
    });
    let args = [XMM.updated(), OTHER, Arg::new(Kind::Imm(&PREDICATE), Site::Tail, 8)];
    table.entry(&["cmpp", ty], opcode(0x0fc2), &args).spelled(["cmpps", "cmppd"][index]).costs(3).means(move |cpu| {
        let ((a, b), predicate) = (cpu.read_pair(), cpu.read(2));
        cpu.write(0, lanes::zip(width, a, b, |a, b| mask(predicate, a.as_float(format), b.as_float(format))));
    });
}

fn rounding(table: &mut Table, index: usize, format: FloatFormat, ty: &'static str) {
    let (scalar, mode) = (Arg::xmm(format.bits() as u8), Arg::new(Kind::Imm(&ROUNDING), Site::Tail, 8));
    for (ty, opcode, mnemonics, args) in [
        (ty, 0x3a08, ["roundps", "roundpd"], [XMM.written(), OTHER, mode]),
        (format.keyword(), 0x3a0a, ["roundss", "roundsd"], [scalar.updated(), scalar.at(Site::Rm), mode]),
    ] {
        let entry = table.entry(&["round", ty], packed(opcode + index as u32), &args);
        entry.spelled(mnemonics[index]).needs(Features::SSE41).costs(6).means(move |cpu| {
            let (value, mode) = (cpu.read(1), cpu.read(2));
            let result = lanes::map(format.bits(), value, |lane| {
                let modes = [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero];
                mode.pick(&modes.map(|mode| compute(FloatOp::RoundToIntegral(mode), &[lane.as_float(format)])))
            });
            cpu.write(0, result);
        });
    }
}

type Conversion = for<'d> fn(Bits<'d>) -> Bits<'d>;

/// The width of a source's lanes, and their number.
type SourceLanes = (u32, u32);

const CONVERSIONS: [(&str, u8, u32, SourceLanes, Conversion); 6] = [
    ("cvtdq2ps", 0, 0x0f5b, (32, 4), |lane| lane.to_float(true, Single).bits),
    ("cvtdq2pd", 0xf3, 0x0fe6, (32, 2), |lane| lane.to_float(true, Double).bits),
    ("cvttps2dq", 0xf3, 0x0f5b, (32, 4), |lane| truncate(lane.as_float(Single), 32)),
    ("cvttpd2dq", 0x66, 0x0fe6, (64, 2), |lane| truncate(lane.as_float(Double), 32)),
    ("cvtps2pd", 0, 0x0f5a, (32, 2), |lane| convert(lane.as_float(Single), Double)),
    ("cvtpd2ps", 0x66, 0x0f5a, (64, 2), |lane| convert(lane.as_float(Double), Single)),
];

fn conversions(table: &mut Table) {
    for (name, prefix, opcode, (width, count), lane) in CONVERSIONS {
        table.entry(&[name], Opcode::new(opcode).prefix(prefix), &[XMM.written(), OTHER]).costs(4).means(move |cpu| {
            let source = cpu.read(1).low(width * count);
            cpu.write(0, lanes::map(width, source, lane).zext(128));
        });
    }
}
