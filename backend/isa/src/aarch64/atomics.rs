//! The atomic updates of the large system extensions. A rule names one by its stem, ordering and type.

use downright_ir::semantics::Bits;
use downright_ir::{Align, Ordering};
use yaxpeax_arm::armv8::a64::Opcode::{self, *};

use super::integer::{give, input};
use super::part::Part::*;
use super::part::{RD, W, X};
use super::table::Table;
use crate::{Features, MemoryAccess};

/// By their two bits, of which the higher acquires and the lower releases.
const ORDERINGS: [Ordering; 4] = [Ordering::Monotonic, Ordering::Release, Ordering::Acquire, Ordering::SeqCst];

/// The mnemonics of a stem: for a byte, a halfword and a register, at each ordering.
macro_rules! mnemonics {
    ($stem:literal) => {
        [mnemonics!($stem, "b"), mnemonics!($stem, "h"), mnemonics!($stem, "")]
    };
    ($stem:literal, $size:literal) => {
        [concat!($stem, $size), concat!($stem, "l", $size), concat!($stem, "a", $size), concat!($stem, "al", $size)]
    };
}

type Names = ([[&'static str; 4]; 3], [fn(u8) -> Opcode; 3]);
type Update = for<'d> fn(Bits<'d>, Bits<'d>) -> Bits<'d>;

const UPDATES: [(Names, u32, Update); 5] = [
    ((mnemonics!("ldadd"), [LDADDB, LDADDH, LDADD]), 0, |old, operand| old + operand),
    ((mnemonics!("ldclr"), [LDCLRB, LDCLRH, LDCLR]), 1, |old, operand| old & !operand),
    ((mnemonics!("ldeor"), [LDEORB, LDEORH, LDEOR]), 2, |old, operand| old ^ operand),
    ((mnemonics!("ldset"), [LDSETB, LDSETH, LDSET]), 3, |old, operand| old | operand),
    ((mnemonics!("swp"), [SWPB, SWPH, SWP]), 8, |_, operand| operand),
];
const COMPARE_AND_SWAP: Names = (mnemonics!("cas"), [CASB, CASH, CAS]);

pub fn define(table: &mut Table) {
    for (size, (ty, view)) in (0..).zip([("i8", W), ("i16", W), ("i32", W), ("i64", X)]) {
        for (order, ordering) in (0..).zip(ORDERINGS) {
            let (kind, width) = (size.min(2) as usize, 8 << size);
            let access = MemoryAccess { align: Align::covering(1 << size), ordering, locked: true };
            let names = |(mnemonics, opcodes): Names| {
                ([mnemonics[2][0], ordering.keyword(), ty], opcodes[kind](order as u8), mnemonics[kind][order as usize])
            };
            for (spelling, operation, update) in UPDATES {
                let ((words, opcode, mnemonic), bits) = (names(spelling), size << 30 | order << 22 | operation << 12);
                let entry = table.add(&words, opcode, 0x3820_0000 | bits, &[Exchanged(view), Base]);
                entry.spelled(mnemonic).needs(Features::LSE).cost(16 + order as u8).means(width, move |m| {
                    let old = m.load(1, m.width(), access);
                    m.store(1, update(old, input(m, 0)), access);
                    give(m, old);
                });
            }
            // One that fails is taken to write what was there, which no other access can tell.
            let ((words, opcode, mnemonic), bits) =
                (names(COMPARE_AND_SWAP), size << 30 | (order >> 1) << 22 | (order & 1) << 15);
            let entry = table.add(&words, opcode, 0x08a0_7c00 | bits, &[Compared(view), In(view, RD), Base]);
            entry.spelled(mnemonic).needs(Features::LSE).cost(16 + order as u8).means(width, move |m| {
                let old = m.load(2, m.width(), access);
                m.store(2, old.equals(input(m, 0)).select(input(m, 1), old), access);
                give(m, old);
            });
        }
    }
}
