//! Instructions on vector registers. `FPCR` is as Linux leaves it: round to nearest, keep subnormals, carry NaNs.

use downright_ir::FloatFormat;
use downright_ir::semantics::{Bits, Float, FloatOp, Rounding};
use yaxpeax_arm::armv8::a64::Opcode::*;

use super::fields::UIMM4;
use super::integer::{SIZES, condition, give, input, set_flags, set_flags_if};
use super::part::Part::*;
use super::part::View::{Lanes, Scalar, Upper};
use super::part::{RA, RD, RM, RN, W, X};
use super::table::Table;
use crate::Machine;

/// The formats, with the field that selects each.
const FORMATS: [(FloatFormat, u32); 3] = [(FloatFormat::Single, 0), (FloatFormat::Double, 1), (FloatFormat::Half, 3)];

pub fn define(table: &mut Table) {
    for &(format, field) in &FORMATS[..2] {
        arithmetic(table, format, field << 22);
        comparisons(table, format, field << 22);
        transfers(table, format, field << 22);
    }
    conversions(table);
    vectors(table);
}

fn floats<'d, const N: usize>(machine: &Machine<'_, 'd>, format: FloatFormat) -> [Float<'d>; N] {
    std::array::from_fn(|index| machine.input(index).as_float(format))
}

pub fn negate(value: Float) -> Float {
    value.with_sign(!value.sign())
}

/// `result`, unless an operand is a NaN: then the first signalling one, made quiet, or else the first quiet one.
fn carry_nan<'d>(result: Float<'d>, operands: &[Float<'d>]) -> Bits<'d> {
    let first = |test: fn(Float<'d>) -> Bits<'d>, otherwise| {
        operands.iter().rev().fold(otherwise, |rest, &operand| test(operand).select(operand.quiet().bits, rest))
    };
    first(Float::is_signalling, first(Float::is_nan, result.bits))
}

/// The result of arithmetic, with the right NaN. Testing the result first spares proofs the theory of floats.
pub fn computed<'d>(result: Float<'d>, operands: &[Float<'d>]) -> Bits<'d> {
    result.is_nan().select(carry_nan(result.default_nan(), operands), result.bits)
}

pub fn fused<'d>(a: Float<'d>, b: Float<'d>, addend: Float<'d>) -> Bits<'d> {
    let invalid = a.is_zero() & b.is_infinite() | a.is_infinite() & b.is_zero();
    let (result, default) = (a.compute(FloatOp::Fma, &[b, addend]), a.default_nan());
    let nan = (invalid & !addend.is_signalling()).select(default.bits, carry_nan(default, &[addend, a, b]));
    result.is_nan().select(nan, result.bits)
}

pub fn extreme<'d>(least: bool, a: Float<'d>, b: Float<'d>) -> Bits<'d> {
    let first_wins = if least { a.precedes(b) } else { b.precedes(a) };
    carry_nan(first_wins.select(a.bits, b.bits).as_float(a.format), &[a, b])
}

pub fn convert(value: Float, format: FloatFormat) -> Bits {
    value.is_nan().select(value.nan_as(format).quiet().bits, value.convert(format).bits)
}

fn arithmetic(table: &mut Table, format: FloatFormat, field: u32) {
    let (ty, bits) = (format.keyword(), format.bits() as u8);
    let (rd, [rn, rm, ra]) = (Out(Scalar(bits), RD), [RN, RM, RA].map(|at| In(Scalar(bits), at)));
    let (one, two, three) = (field | 0x1e20_4000, field | 0x1e20_0800, field | 0x1f00_0000);

    table.add(&["fabs", ty], FABS, one | 1 << 15, &[rd, rn]).means(bits, |m| give(m, m.input(0).low(m.width() - 1)));
    (table.add(&["fneg", ty], FNEG, one | 2 << 15, &[rd, rn]))
        .means(bits, move |m| give(m, negate(m.input(0).as_float(format)).bits));
    for (name, opcode, op, compute, cost) in [
        ("fsqrt", FSQRT, 3, FloatOp::Sqrt, 30),
        ("frintn", FRINTN, 8, FloatOp::RoundToIntegral(Rounding::NearestEven), 5),
        ("frintp", FRINTP, 9, FloatOp::RoundToIntegral(Rounding::Up), 5),
        ("frintm", FRINTM, 10, FloatOp::RoundToIntegral(Rounding::Down), 5),
        ("frintz", FRINTZ, 11, FloatOp::RoundToIntegral(Rounding::TowardZero), 5),
        ("frinta", FRINTA, 12, FloatOp::RoundToIntegral(Rounding::NearestAway), 5),
    ] {
        table.add(&[name, ty], opcode, one | op << 15, &[rd, rn]).cost(cost).means(bits, move |m| {
            let [a] = floats(m, format);
            give(m, computed(a.compute(compute, &[]), &[a]));
        });
    }
    for (name, opcode, op, compute, cost) in [
        ("fmul", FMUL, 0, FloatOp::Mul, 5),
        ("fdiv", FDIV, 1, FloatOp::Div, 24),
        ("fadd", FADD, 2, FloatOp::Add, 4),
        ("fsub", FSUB, 3, FloatOp::Sub, 4),
        ("fnmul", FNMUL, 8, FloatOp::Mul, 5),
    ] {
        table.add(&[name, ty], opcode, two | op << 12, &[rd, rn, rm]).cost(cost).means(bits, move |m| {
            let [a, b] = floats(m, format);
            let result = computed(a.compute(compute, &[b]), &[a, b]);
            give(m, if opcode == FNMUL { negate(result.as_float(format)).bits } else { result });
        });
    }
    for (name, opcode, op) in [("fmax", FMAX, 4), ("fmin", FMIN, 5), ("fmaxnm", FMAXNM, 6), ("fminnm", FMINNM, 7)] {
        let (least, skips_quiet_nan) = (op & 1 != 0, op & 2 != 0);
        table.add(&[name, ty], opcode, two | op << 12, &[rd, rn, rm]).cost(4).means(bits, move |m| {
            let [a, b] = floats(m, format);
            let mut result = extreme(least, a, b);
            if skips_quiet_nan {
                for (nan, number) in [(a, b), (b, a)] {
                    result = (nan.is_nan() & !nan.is_signalling() & !number.is_nan()).select(number.bits, result);
                }
            }
            give(m, result);
        });
    }
    for (name, opcode, op, negates_product, negates_addend) in [
        ("fmadd", FMADD, 0, false, false),
        ("fmsub", FMSUB, 1 << 15, true, false),
        ("fnmadd", FNMADD, 1 << 21, true, true),
        ("fnmsub", FNMSUB, 1 << 21 | 1 << 15, false, true),
    ] {
        table.add(&[name, ty], opcode, three | op, &[rd, rn, rm, ra]).cost(6).means(bits, move |m| {
            let [a, b, c] = floats(m, format);
            give(m, fused(if negates_product { negate(a) } else { a }, b, if negates_addend { negate(c) } else { c }));
        });
    }
}

fn compare<'d>([a, b]: [Float<'d>; 2]) -> [Bits<'d>; 4] {
    [a.less(b), a.equals(b), !a.less(b), a.unordered(b)]
}

fn comparisons(table: &mut Table, format: FloatFormat, field: u32) {
    let (ty, bits) = (format.keyword(), format.bits() as u8);
    let (rd, rn, rm) = (Out(Scalar(bits), RD), In(Scalar(bits), RN), In(Scalar(bits), RM));
    (table.add(&["fcmp", ty], FCMP, field | 0x1e20_2000, &[rn, rm]).cost(3))
        .means(bits, move |m| set_flags(m, compare(floats(m, format))));
    (table.add(&["fcmp", "zero", ty], FCMP, field | 0x1e20_2008, &[rn, Implied(0), Text("#0.0")]).cost(3))
        .means(bits, move |m| set_flags(m, compare([m.input(0), m.input(0).like(0)].map(|x| x.as_float(format)))));
    (table.add(&["fccmp", ty], FCCMP, field | 0x1e20_0400, &[rn, rm, Unsigned(&UIMM4, 0), Cond]).cost(3))
        .means(bits, move |m| set_flags_if(m, compare(floats(m, format))));
    (table.add(&["fcsel", ty], FCSEL, field | 0x1e20_0c00, &[rd, rn, rm, Cond]).cost(3))
        .means(bits, |m| give(m, condition(m, 2).select(input(m, 0), input(m, 1))));
}

/// Moves, and conversions to and from integers. Their names give the source, then the result.
fn transfers(table: &mut Table, format: FloatFormat, field: u32) {
    let (ty, bits) = (format.keyword(), format.bits() as u8);
    let (rd, rn) = (Out(Scalar(bits), RD), In(Scalar(bits), RN));
    let copy = |m: &mut Machine| give(m, input(m, 0));
    table.add(&["fmov", ty], FMOV, field | 0x1e20_4000, &[rd, rn]).cost(1).means(bits, copy);
    table.add(&["fmov", ty], FMOV, field | 0x1e20_1000, &[rd, ShortFloat(bits)]).means(bits, copy);

    let (int, general, sf) = if bits == 32 { ("i32", W, 0) } else { ("i64", X, 1 << 31) };
    table.add(&["fmov", ty, int], FMOV, sf | field | 0x1e26_0000, &[Out(general, RD), rn]).cost(3).means(bits, copy);
    table.add(&["fmov", int, ty], FMOV, sf | field | 0x1e27_0000, &[rd, In(general, RN)]).cost(3).means(bits, copy);

    for size in SIZES {
        for (signed, (from_name, from), (to_name, to)) in
            [(true, ("scvtf", SCVTF), ("fcvtzs", FCVTZS)), (false, ("ucvtf", UCVTF), ("fcvtzu", FCVTZU))]
        {
            let op = size.sf | field | u32::from(!signed) << 16;
            (table.add(&[from_name, size.name, ty], from, op | 0x1e22_0000, &[rd, In(size.view, RN)]).cost(6))
                .means(size.bits, move |m| give(m, input(m, 0).to_float(signed, format).bits));
            (table.add(&[to_name, ty, size.name], to, op | 0x1e38_0000, &[Out(size.view, RD), rn]).cost(6))
                .means(size.bits, move |m| give(m, m.input(0).as_float(format).to_int(signed, m.width())));
        }
    }
}

fn conversions(table: &mut Table) {
    for (from, source) in FORMATS {
        for (to, result) in FORMATS.into_iter().filter(|&(to, _)| to != from) {
            let parts = [Out(Scalar(to.bits() as u8), RD), In(Scalar(from.bits() as u8), RN)];
            let bits = 0x1e22_4000 | source << 22 | result << 15;
            let entry = table.add(&["fcvt", from.keyword(), to.keyword()], FCVT, bits, &parts);
            entry.cost(4).means(to.bits() as u8, move |m| {
                let [a] = floats(m, from);
                give(m, convert(a, to));
            });
        }
    }
}

fn vectors(table: &mut Table) {
    let (rn, rm) = (In(Lanes(128, 8), RN), In(Lanes(128, 8), RM));
    (table.add(&["movi", "zero"], MOVI, 0x2f00_e400, &[Out(Scalar(64), RD), Implied(0), Text("#0")]).cost(1))
        .means(64, |m| give(m, m.domain.truth(false)));
    (table.add(&["orr", "fp128"], ORR, 0x4ea0_1c00, &[Out(Lanes(128, 8), RD), rn, rm]))
        .means(128, |m| give(m, m.input(0) | m.input(1)));
    // Takes the bits of the second input where the third has ones.
    (table.add(&["bit"], BIT, 0x6ea0_1c00, &[InOut(Lanes(128, 8)), rn, rm]))
        .means(128, |m| give(m, m.input(0) & !m.input(2) | m.input(1) & m.input(2)));
    (table.add(&["fmov", "upper", "i64"], FMOV, 0x9eae_0000, &[Out(X, RD), In(Upper, RN)]).cost(3))
        .means(64, |m| give(m, m.input(0).extract(64, 64)));
    (table.add(&["fmov", "i64", "upper"], FMOV, 0x9eaf_0000, &[InOut(Upper), In(X, RN)]).cost(3))
        .means(64, |m| give(m, input(m, 0).concat(m.input(1))));

    fn bytes<'d>(machine: &Machine<'_, 'd>) -> [Bits<'d>; 8] {
        std::array::from_fn(|lane| machine.input(0).extract(8 * lane as u32, 8))
    }
    table.add(&["cnt"], CNT, 0x0e20_5800, &[Out(Lanes(64, 8), RD), In(Lanes(64, 8), RN)]).means(64, |m| {
        let [first, rest @ ..] = bytes(m).map(Bits::count_ones);
        give(m, rest.into_iter().fold(first, Bits::concat));
    });
    table.add(&["addv"], ADDV, 0x0e31_b800, &[Out(Scalar(8), RD), In(Lanes(64, 8), RN)]).cost(4).means(64, |m| {
        // A tree, as in `Bits::count_ones`.
        let [a, b, c, d, e, f, g, h] = bytes(m);
        give(m, ((a + b) + (c + d)) + ((e + f) + (g + h)));
    });
}
