//! Instructions on general registers.

use downright_ir::semantics::Bits;
use yaxpeax_arm::armv8::a64::Opcode::*;
use yaxpeax_arm::armv8::a64::ShiftStyle;

use super::fields::{UIMM4, UIMM5};
use super::holds;
use super::part::Part::{self, *};
use super::part::{RA, RD, RM, RN, View, W, X, bit_number};
use super::table::Table;
use crate::Machine;

/// One of the two widths that most instructions come in.
#[derive(Clone, Copy)]
pub struct Size {
    pub name: &'static str,
    pub bits: u8,
    /// The opcode bit that selects it.
    pub sf: u32,
    pub view: View,
}

pub const SIZES: [Size; 2] =
    [Size { name: "i32", bits: 32, sf: 0, view: W }, Size { name: "i64", bits: 64, sf: 1 << 31, view: X }];

type Unary = for<'d> fn(Bits<'d>) -> Bits<'d>;
type Binary = for<'d> fn(Bits<'d>, Bits<'d>) -> Bits<'d>;

/// In the order of their encodings.
const SHIFTS: [(&str, ShiftStyle, Binary); 4] = [
    ("lsl", ShiftStyle::LSL, |value, amount| value << amount),
    ("lsr", ShiftStyle::LSR, |value, amount| value.lshr(amount)),
    ("asr", ShiftStyle::ASR, |value, amount| value.ashr(amount)),
    ("ror", ShiftStyle::ROR, |value, amount| {
        value.lshr(amount) | value << (amount.like(value.width().into()) - amount)
    }),
];

/// In the order of their encodings: the low two bits give the size, and the third the sign.
const EXTENDS: [(&str, ShiftStyle); 7] = [
    ("uxtb", ShiftStyle::UXTB),
    ("uxth", ShiftStyle::UXTH),
    ("uxtw", ShiftStyle::UXTW),
    ("uxtx", ShiftStyle::UXTX),
    ("sxtb", ShiftStyle::SXTB),
    ("sxth", ShiftStyle::SXTH),
    ("sxtw", ShiftStyle::SXTW),
];

pub fn define(table: &mut Table) {
    for size in SIZES {
        moves(table, size);
        arithmetic(table, size);
        logic(table, size);
        bit_fields(table, size);
        products(table, size);
        conditionals(table, size);
    }
    wide_products(table);
}

/// An input, at the form's width.
pub fn input<'d>(machine: &Machine<'_, 'd>, index: usize) -> Bits<'d> {
    machine.input(index).low(machine.width())
}

/// Gives the output. Every write to a register clears the rest of it.
pub fn give<'d>(machine: &mut Machine<'_, 'd>, value: Bits<'d>) {
    machine.output(value.zext(machine.form().output_bank(0).bits()));
}

/// Whether the condition at an input holds.
pub fn condition<'d>(machine: &Machine<'_, 'd>, index: usize) -> Bits<'d> {
    holds(machine.input(index), &machine.state.flags)
}

pub fn set_flags<'d>(machine: &mut Machine<'_, 'd>, [negative, zero, carry, overflow]: [Bits<'d>; 4]) {
    machine.state.flags = crate::Flags { negative, zero, carry, overflow, ..machine.state.flags };
}

/// What a conditional compare does: inputs 2 and 3 are the flags to set instead, and the condition.
pub fn set_flags_if<'d>(machine: &mut Machine<'_, 'd>, flags: [Bits<'d>; 4]) {
    let (otherwise, holds) = (machine.input(2), condition(machine, 3));
    set_flags(machine, [0, 1, 2, 3].map(|index| holds.select(flags[index], otherwise.bit(3 - index as u32))));
}

/// A sum or difference, and its flags.
fn add_or_subtract<'d>(subtract: bool, a: Bits<'d>, b: Bits<'d>) -> (Bits<'d>, [Bits<'d>; 4]) {
    let result = if subtract { a - b } else { a + b };
    let (zero, carry) = if subtract { (a.equals(b), b.ule(a)) } else { (result.is(0), result.ult(a)) };
    let overflow =
        if subtract { a.slt(b) ^ result.sign() } else { (a.sign() ^ result.sign()) & a.sign().equals(b.sign()) };
    (result, [result.sign(), zero, carry, overflow])
}

/// How an instruction makes its second operand from its inputs after the first.
#[derive(Clone, Copy)]
enum Second {
    Plain,
    Shift(Binary),
    Extend { option: u32 },
}

impl Second {
    fn value<'d>(self, machine: &Machine<'_, 'd>) -> Bits<'d> {
        match self {
            Self::Plain => input(machine, 1),
            Self::Shift(shift) => shift(input(machine, 1), input(machine, 2)),
            Self::Extend { option } => {
                let (narrow, width) = (machine.input(1).low(8 << (option & 3)), machine.width());
                (if option & 4 == 0 { narrow.zext(width) } else { narrow.sext(width) }) << input(machine, 2)
            }
        }
    }
}

fn moves(table: &mut Table, Size { name: ty, bits, sf, view }: Size) {
    let rd = Out(view, RD);
    (table.add(&["mov", ty], ORR, sf | 0x2a00_03e0, &[rd, ImpliedZero(view), In(view, RM)]).cost(1))
        .means(bits, |m| give(m, input(m, 0)));
    table.add(&["movz", ty], MOVZ, sf | 0x5280_0000, &[rd, Wide(bits)]).cost(1).means(bits, |m| give(m, input(m, 0)));
    table.add(&["movn", ty], MOVN, sf | 0x1280_0000, &[rd, Wide(bits)]).cost(1).means(bits, |m| give(m, !input(m, 0)));
    table.add(&["movk", ty], MOVK, sf | 0x7280_0000, &[InOut(view), Halfword(bits)]).means(bits, |m| {
        let [old, halfword, shift] = [0, 1, 2].map(|index| input(m, index));
        give(m, old & !(old.like(0xffff) << shift) | halfword << shift);
    });
}

fn arithmetic(table: &mut Table, Size { name: ty, bits, sf, view }: Size) {
    const SUBTRACT: u32 = 1 << 30;
    const SET_FLAGS: u32 = 1 << 29;
    const DISCARD: u32 = 31;
    let or_stack = View::OrStack(bits);
    for (name, opcode, op) in [
        ("add", ADD, 0),
        ("sub", SUB, SUBTRACT),
        ("adds", ADDS, SET_FLAGS),
        ("subs", SUBS, SUBTRACT | SET_FLAGS),
        ("cmn", ADDS, SET_FLAGS | DISCARD),
        ("cmp", SUBS, SUBTRACT | SET_FLAGS | DISCARD),
    ] {
        let mut add = |words: &[&'static str], encoding: u32, first: View, part: Part, second: Second| {
            let rd = match (op & SET_FLAGS, op & DISCARD) {
                (0, _) => Out(first, RD),
                (_, 0) => Out(view, RD),
                _ => ImpliedZero(view),
            };
            let cost = if matches!(second, Second::Plain) { 2 } else { 3 };
            table.add(words, opcode, sf | op | encoding, &[rd, In(first, RN), part]).cost(cost).means(bits, move |m| {
                let (result, flags) = add_or_subtract(op & SUBTRACT != 0, input(m, 0), second.value(m));
                if op & SET_FLAGS != 0 {
                    set_flags(m, flags);
                }
                if op & DISCARD == 0 {
                    give(m, result);
                }
            });
        };
        add(&[name, ty], 0x0b00_0000, view, In(view, RM), Second::Plain);
        add(&[name, ty], 0x1100_0000, or_stack, Imm12, Second::Plain);
        if op & (SET_FLAGS | DISCARD) == SET_FLAGS {
            continue;
        }
        for (kind, &(word, style, shift)) in (0..).zip(&SHIFTS[..3]) {
            add(&[name, word, ty], 0x0b00_0000 | kind << 22, view, Shifted(bits, style), Second::Shift(shift));
        }
        for (option, (word, style)) in (0..).zip(EXTENDS).filter(|(option, _)| bits == 64 || option & 2 == 0) {
            let part = Extended(if option == 3 { 64 } else { 32 }, style);
            add(&[name, word, ty], 0x0b20_0000 | option << 13, or_stack, part, Second::Extend { option });
        }
    }
}

fn logic(table: &mut Table, Size { name: ty, bits, sf, view }: Size) {
    const INVERT: u32 = 1 << 21;
    let operations: [(_, _, u32, Binary); 7] = [
        ("and", AND, 0, |a, b| a & b),
        ("orr", ORR, 1 << 29, |a, b| a | b),
        ("eor", EOR, 2 << 29, |a, b| a ^ b),
        ("tst", ANDS, 3 << 29 | 31, |a, b| a & b),
        ("bic", BIC, INVERT, |a, b| a & !b),
        ("orn", ORN, 1 << 29 | INVERT, |a, b| a | !b),
        ("eon", EON, 2 << 29 | INVERT, |a, b| a ^ !b),
    ];
    for (name, opcode, op, combine) in operations {
        let tests = opcode == ANDS;
        let mut add = |words: &[&'static str], encoding: u32, output: View, part: Part, second: Second| {
            let rd = if tests { ImpliedZero(view) } else { Out(output, RD) };
            let cost = if matches!(second, Second::Plain) { 2 } else { 3 };
            table.add(words, opcode, sf | op | encoding, &[rd, In(view, RN), part]).cost(cost).means(bits, move |m| {
                let (result, clear) = (combine(input(m, 0), second.value(m)), m.domain.truth(false));
                if tests { set_flags(m, [result.sign(), result.is(0), clear, clear]) } else { give(m, result) }
            });
        };
        add(&[name, ty], 0x0a00_0000, view, In(view, RM), Second::Plain);
        if op & INVERT == 0 {
            add(&[name, ty], 0x1200_0000, View::OrStack(bits), Bitmask(bits), Second::Plain);
        }
        for (kind, (word, style, shift)) in (0..).zip(SHIFTS) {
            add(&[name, word, ty], 0x0a00_0000 | kind << 22, view, Shifted(bits, style), Second::Shift(shift));
        }
    }
}

/// A bit-field move of input `source`, given what it makes of a field that lies at the top of a register when it
/// shifts that right. Inputs `source + 1` and `source + 2` are the rotation and the field's last bit.
fn move_field<'d>(machine: &Machine<'_, 'd>, source: usize, value: Bits<'d>, shift_right: Binary) -> Bits<'d> {
    let (rotation, last) = (input(machine, source + 1), input(machine, source + 2));
    let width = u128::from(machine.width());
    let above = last.like(width - 1) - last;
    let field = shift_right(value << above, above);
    last.ult(rotation).select(field << (last.like(width) - rotation), shift_right(field, rotation))
}

fn bit_fields(table: &mut Table, Size { name: ty, bits, sf, view }: Size) {
    let (rd, rn, rm) = (Out(view, RD), In(view, RN), In(view, RM));
    let (immr, imms) = (Unsigned(bit_number(bits), 16), Unsigned(bit_number(bits), 10));
    let [(_, _, lsl), (_, _, lsr), (_, _, asr), _] = SHIFTS;
    let sf_n = sf | sf >> 9;
    let (signed, unsigned, top) = (sf_n | 0x1300_0000, sf_n | 0x5300_0000, u16::from(bits) - 1);

    for (kind, ((name, _, shift), opcode)) in (0..).zip(SHIFTS.into_iter().zip([LSLV, LSRV, ASRV, RORV])) {
        (table.add(&[name, ty], opcode, sf | 0x1ac0_2000 | kind << 10, &[rd, rn, rm]))
            .means(bits, move |m| give(m, shift(input(m, 0), input(m, 1) & u128::from(top))));
    }
    for (name, opcode, encoding, shift) in [("lsr", UBFM, unsigned, lsr), ("asr", SBFM, signed, asr)] {
        (table.add(&[name, ty], opcode, encoding | u32::from(top) << 10, &[rd, rn, immr, Implied(top)]))
            .means(bits, move |m| give(m, shift(input(m, 0), input(m, 1))));
    }
    (table.add(&["lsl", ty], UBFM, unsigned, &[rd, rn, LeftShift(bits)]))
        .means(bits, move |m| give(m, lsl(input(m, 0), input(m, 1))));
    if bits == 64 {
        for (from, mnemonic, last) in [("i8", "sxtb", 7), ("i16", "sxth", 15), ("i32", "sxtw", 31)] {
            let parts = [rd, In(View::Word, RN), Implied(0), Implied(last)];
            (table.add(&["sxt", from], SBFM, signed | u32::from(last) << 10, &parts).spelled(mnemonic))
                .means(last as u8 + 1, |m| give(m, input(m, 0).sext(64)));
        }
    }
    for (name, opcode, encoding, shift) in [("ubfm", UBFM, unsigned, lsr), ("sbfm", SBFM, signed, asr)] {
        (table.add(&[name, ty], opcode, encoding, &[rd, rn, immr, imms]))
            .means(bits, move |m| give(m, move_field(m, 0, input(m, 0), shift)));
    }
    table.add(&["bfm", ty], BFM, sf_n | 0x3300_0000, &[InOut(view), rn, immr, imms]).cost(3).means(bits, move |m| {
        let (old, source) = (input(m, 0), input(m, 1));
        give(m, old & !move_field(m, 1, old.ones(), lsr) | move_field(m, 1, source, lsr));
    });
    table.add(&["extr", ty], EXTR, sf_n | 0x1380_0000, &[rd, rn, rm, imms]).means(bits, |m| {
        let [high, low, amount] = [0, 1, 2].map(|index| input(m, index));
        give(m, low.lshr(amount) | high << (amount.like(m.width().into()) - amount));
    });

    let unary: [(_, _, u32, Unary); 3] = [
        ("rbit", RBIT, 0, |a| a.reverse(1)),
        ("rev", REV, 2 | sf >> 31, |a| a.reverse(8)),
        ("clz", CLZ, 4, |a| a.leading_zeros()),
    ];
    for (name, opcode, op, compute) in unary {
        (table.add(&[name, ty], opcode, sf | 0x5ac0_0000 | op << 10, &[rd, rn]))
            .means(bits, move |m| give(m, compute(input(m, 0))));
    }
}

fn products(table: &mut Table, Size { name: ty, bits, sf, view }: Size) {
    let (rd, rn, rm, ra) = (Out(view, RD), In(view, RN), In(view, RM), In(view, RA));
    (table.add(&["mul", ty], MADD, sf | 0x1b00_7c00, &[rd, rn, rm, ImpliedZero(view)]).cost(5))
        .means(bits, |m| give(m, input(m, 0) * input(m, 1)));
    (table.add(&["madd", ty], MADD, sf | 0x1b00_0000, &[rd, rn, rm, ra]).cost(5))
        .means(bits, |m| give(m, input(m, 2) + input(m, 0) * input(m, 1)));
    (table.add(&["msub", ty], MSUB, sf | 0x1b00_8000, &[rd, rn, rm, ra]).cost(5))
        .means(bits, |m| give(m, input(m, 2) - input(m, 0) * input(m, 1)));
    let divisions: [(_, _, u32, Binary); 2] =
        [("udiv", UDIV, 0, |a, b| a.udiv(b)), ("sdiv", SDIV, 1, |a, b| a.sdiv(b))];
    for (name, opcode, op, divide) in divisions {
        table.add(&[name, ty], opcode, sf | 0x1ac0_0800 | op << 10, &[rd, rn, rm]).cost(24).means(bits, move |m| {
            let (a, b) = (input(m, 0), input(m, 1));
            give(m, b.is(0).select(b, divide(a, b)));
        });
    }
}

fn wide_products(table: &mut Table) {
    let (rd, wn, wm, ra) = (Out(X, RD), In(W, RN), In(W, RM), In(X, RA));
    for (op, [mull, maddl, msubl, mulh], [add, subtract, high]) in [
        (0, ["smull", "smaddl", "smsubl", "smulh"], [SMADDL, SMSUBL, SMULH]),
        (1 << 23, ["umull", "umaddl", "umsubl", "umulh"], [UMADDL, UMSUBL, UMULH]),
    ] {
        fn product<'d>(machine: &Machine<'_, 'd>, op: u32) -> Bits<'d> {
            let extend = if op == 0 { Bits::sext } else { Bits::zext };
            extend(input(machine, 0), 2 * machine.width()) * extend(input(machine, 1), 2 * machine.width())
        }
        (table.add(&[mull], add, op | 0x9b20_7c00, &[rd, wn, wm, ImpliedZero(X)]).cost(4))
            .means(32, move |m| give(m, product(m, op)));
        (table.add(&[maddl], add, op | 0x9b20_0000, &[rd, wn, wm, ra]).cost(4))
            .means(32, move |m| give(m, m.input(2) + product(m, op)));
        (table.add(&[msubl], subtract, op | 0x9b20_8000, &[rd, wn, wm, ra]).cost(4))
            .means(32, move |m| give(m, m.input(2) - product(m, op)));
        (table.add(&[mulh], high, op | 0x9b40_7c00, &[rd, In(X, RN), In(X, RM)]).cost(6))
            .means(64, move |m| give(m, product(m, op).extract(64, 64)));
    }
}

fn conditionals(table: &mut Table, Size { name: ty, bits, sf, view }: Size) {
    let (rd, rn, rm, zero) = (Out(view, RD), In(view, RN), In(view, RM), ImpliedZero(view));
    (table.add(&["cset", ty], CSINC, sf | 0x1a9f_07e0, &[rd, zero, zero, InverseCond]))
        .means(bits, |m| give(m, condition(m, 0)));
    (table.add(&["csetm", ty], CSINV, sf | 0x5a9f_03e0, &[rd, zero, zero, InverseCond]))
        .means(bits, |m| give(m, condition(m, 0).sext(m.width())));
    let selects: [(_, _, u32, Unary); 4] = [
        ("csel", CSEL, 0x1a80_0000, |b| b),
        ("csinc", CSINC, 0x1a80_0400, |b| b + 1),
        ("csinv", CSINV, 0x5a80_0000, |b| !b),
        ("csneg", CSNEG, 0x5a80_0400, |b| -b),
    ];
    for (name, opcode, encoding, otherwise) in selects {
        (table.add(&[name, ty], opcode, sf | encoding, &[rd, rn, rm, Cond]))
            .means(bits, move |m| give(m, condition(m, 2).select(input(m, 0), otherwise(input(m, 1)))));
    }
    for (name, opcode, encoding) in [("ccmn", CCMN, 0x3a40_0000), ("ccmp", CCMP, 0x7a40_0000)] {
        for (op, second) in [(0, rm), (1 << 11, Unsigned(&UIMM5, RM))] {
            (table.add(&[name, ty], opcode, sf | encoding | op, &[rn, second, Unsigned(&UIMM4, 0), Cond]))
                .means(bits, move |m| set_flags_if(m, add_or_subtract(opcode == CCMP, input(m, 0), input(m, 1)).1));
        }
    }
}
