//! Branches, calls and the hints that harden them.

use yaxpeax_arm::armv8::a64::Opcode::*;

use super::integer::{SIZES, condition, input};
use super::part::Part::*;
use super::part::{RD, RN, Specifier, X};
use super::table::Table;
use crate::SymbolUse;

static JUMP: Specifier = Specifier::new(282, SymbolUse::Special, "");
static CALL: Specifier = Specifier::new(283, SymbolUse::Special, "");

pub fn define(table: &mut Table) {
    (table.add(&["b", "cond"], Bcc(0), 0x5400_0000, &[BranchCond, Target(19)]))
        .means(64, |m| m.state.taken = Some(condition(m, 0)));
    for size in SIZES {
        let parts = [In(size.view, RD), Target(19)];
        (table.add(&["cbz", size.name], CBZ, size.sf | 0x3400_0000, &parts))
            .means(size.bits, |m| m.state.taken = Some(input(m, 0).is(0)));
        (table.add(&["cbnz", size.name], CBNZ, size.sf | 0x3500_0000, &parts))
            .means(size.bits, |m| m.state.taken = Some(!input(m, 0).is(0)));
    }
    (table.add(&["tbz"], TBZ, 0x3600_0000, &[TestedBit, Target(14)]))
        .means(64, |m| m.state.taken = Some(!m.input(0).lshr(m.input(1)).bit(0)));
    (table.add(&["tbnz"], TBNZ, 0x3700_0000, &[TestedBit, Target(14)]))
        .means(64, |m| m.state.taken = Some(m.input(0).lshr(m.input(1)).bit(0)));

    table.add(&["b"], B, 0x1400_0000, &[Target(26)]);
    table.add(&["b", "symbol"], B, 0x1400_0000, &[Symbol(&JUMP)]);
    table.add(&["bl"], BL, 0x9400_0000, &[Symbol(&CALL)]);
    table.add(&["br"], BR, 0xd61f_0000, &[In(X, RN)]);
    table.add(&["blr"], BLR, 0xd63f_0000, &[In(X, RN)]);
    table.add(&["ret"], RET, 0xd65f_0000, &[In(X, RN)]);
    table.add(&["adr"], ADR, 0x1000_0000, &[Out(X, RD), ByteTarget]);
    for (purpose, number, text) in [("trap", 1, "#1"), ("debug", 0xf000, "#0xf000")] {
        table.add(&["brk", purpose], BRK, 0xd420_0000 | u32::from(number) << 5, &[Implied(number), Text(text)]);
    }
    table.add(&["isb"], ISB, 0xd503_3fdf, &[Implied(15)]);

    let hint = |number: u16| 0xd503_201f | u32::from(number) << 5;
    table.add(&["nop"], HINT, hint(0), &[Implied(0), Implied(0)]);
    for (targets, number) in [("c", 34), ("j", 36), ("jc", 38)] {
        table.add(&["bti", targets], HINT, hint(number), &[Implied(number >> 3), Implied(number & 7), Text(targets)]);
    }
    for (name, opcode, number) in [
        ("paciasp", PACIASP, 25),
        ("pacibsp", PACIBSP, 27),
        ("autiasp", AUTIASP, 29),
        ("autibsp", AUTIBSP, 31),
        ("xpaclri", XPACLRI, 7),
    ] {
        table.add(&[name], opcode, hint(number), &[]);
    }
}
