//! The x87, with all exceptions masked, full precision and rounding to nearest.
//!
//! Its stack is empty between rules.

use downright_ir::FloatFormat;
use downright_ir::semantics::{Bits, Float, FloatOp};

use super::sse::{compare, convert, or_indefinite};
use crate::x86_64::cpu::Cpu;
use crate::x86_64::table::{Arg, Kind, Opcode, Site, Table};

const X87: FloatFormat = FloatFormat::X87;
const DEPTH: usize = 8;

const fn st(index: u8) -> Arg {
    Arg::new(Kind::Stack(index), Site::Implied, 80)
}

fn push<'d>(cpu: &mut Cpu<'_, '_, 'd>, value: Bits<'d>) {
    cpu.machine.fault_if(value.domain.truth(cpu.machine.state.x87.len() == DEPTH));
    cpu.machine.state.x87.push(value);
}

fn pop<'d>(cpu: &mut Cpu<'_, '_, 'd>) -> Float<'d> {
    let (top, domain) = (cpu.machine.state.x87.pop(), cpu.machine.domain);
    cpu.machine.fault_if(domain.truth(top.is_none()));
    top.unwrap_or_else(|| domain.arbitrary(80)).as_float(X87)
}

/// Pops an operand of arithmetic, which is outside the model unless it is canonical.
fn pop_number<'d>(cpu: &mut Cpu<'_, '_, 'd>) -> Float<'d> {
    let value = pop(cpu);
    cpu.machine.fault_if(!value.is_canonical());
    value
}

/// A result, unless an operand is a NaN. Of two NaNs the greater fraction wins, and then the positive sign.
fn or_nan<'d>(result: Float<'d>, a: Float<'d>, b: Float<'d>) -> Bits<'d> {
    let rank = |nan: Float<'d>| (!nan.sign()).concat(nan.fraction());
    let first_wins = a.is_nan() & (!b.is_nan() | rank(b).ule(rank(a)));
    first_wins.select(a.quiet().bits, b.is_nan().select(b.quiet().bits, or_indefinite(result)))
}

pub fn add(table: &mut Table) {
    for (format, load, store) in [
        (FloatFormat::Single, (0xd9, 0), (0xd9, 3)),
        (FloatFormat::Double, (0xdd, 0), (0xdd, 3)),
        (X87, (0xdb, 5), (0xdb, 7)),
    ] {
        let (ty, mem) = (format.keyword(), Arg::mem(format.bits() as u8));
        table.entry(&["fld", ty], Opcode::new(load.0).digit(load.1), &[mem]).means(move |cpu| {
            let value = cpu.read(0).as_float(format);
            push(cpu, if format == X87 { value.bits } else { convert(value, X87) });
        });
        table.entry(&["fstp", ty], Opcode::new(store.0).digit(store.1), &[mem.written()]).means(move |cpu| {
            let value = if format == X87 { pop(cpu).bits } else { convert(pop_number(cpu), format) };
            cpu.write(0, value);
        });
    }
    for (width, ty, opcode, digit) in [(32, "i32", 0xdb, 0), (64, "i64", 0xdf, 5)] {
        table.entry(&["fild", ty], Opcode::new(opcode).digit(digit), &[Arg::mem(width)]).means(|cpu| {
            let value = cpu.read(0).to_float(true, X87);
            push(cpu, value.bits);
        });
    }
    table.entry(&["fpop"], Opcode::new(0xddd8), &[st(0)]).spelled("fstp").means(|cpu| _ = pop(cpu));
    for (name, opcode, op) in [
        ("faddp", 0xdec1, FloatOp::Add),
        ("fmulp", 0xdec9, FloatOp::Mul),
        ("fsubp", 0xdee9, FloatOp::Sub),
        ("fdivp", 0xdef9, FloatOp::Div),
    ] {
        table.entry(&[name], Opcode::new(opcode), &[st(1), st(0)]).costs(6).means(move |cpu| {
            let (b, a) = (pop_number(cpu), pop_number(cpu));
            push(cpu, or_nan(a.compute(op, &[b]), a, b));
        });
    }
    table.entry(&["fsqrt"], Opcode::new(0xd9fa), &[]).costs(30).means(|cpu| {
        let value = pop_number(cpu);
        push(cpu, or_nan(value.compute(FloatOp::Sqrt, &[]), value, value));
    });
    table.entry(&["fucomip"], Opcode::new(0xdfe9), &[st(0), st(1)]).costs(4).means(|cpu| {
        let (a, b) = (pop_number(cpu), pop_number(cpu));
        compare(cpu, a, b);
        push(cpu, b.bits);
    });
}
