//! AArch64: ARMv8.0 with NEON, and the AAPCS64 as Linux has it.
//!
//! Each instruction is one entry of a [`Table`], in one of the modules named for a family. An entry lists the
//! instruction's operands as [`Part`](part::Part)s, from which its fields, encoding, decoding and text all follow.

mod asm;
mod atomics;
mod control;
mod convention;
mod decode;
mod display;
mod encode;
mod fields;
mod float;
mod integer;
mod memory;
mod neon;
mod neon_floats;
mod neon_lanes;
mod part;
mod table;

use std::sync::LazyLock;

use downright_ir::semantics::Bits;
use downright_ir::{Module, Signature};

pub(crate) use self::asm::Assembly;
use crate::{
    Bank, Code, Cond, Flags, Form, FormId, Immediate, Inst, Isa, Operand, Placement, Reg, Registers, Relocation,
    SymbolId,
};
use table::Table;

/// Never allocated: frames, and the linker's veneers, may overwrite it between any two rules.
pub const IP0: Reg = Reg::general(16);
/// Like [`IP0`].
pub const IP1: Reg = Reg::general(17);
pub const FP: Reg = Reg::general(29);
pub const LR: Reg = Reg::general(30);
pub const SP: Reg = Reg::general(31);
/// It shares its encoding with [`SP`]; each operand of an instruction can name only one of the two.
pub const ZR: Reg = Reg::general(32);

pub const NOT_EQUAL: Cond = Cond(1);
pub const NOT_HIGHER: Cond = Cond(9);

/// `al` and `nv` are left out, since they are not each other's opposite.
const CONDITIONS: [&str; 14] = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

pub fn isa() -> &'static dyn Isa {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table::new();
        integer::define(&mut table);
        float::define(&mut table);
        neon::define(&mut table);
        neon_lanes::define(&mut table);
        neon_floats::define(&mut table);
        memory::define(&mut table);
        atomics::define(&mut table);
        control::define(&mut table);
        table
    });
    &*TABLE
}

fn holds<'d>(cond: Bits<'d>, flags: &Flags<'d>) -> Bits<'d> {
    let pick = |bit, if_clear, if_set| cond.bit(bit).select(if_set, if_clear);
    let at_least = flags.negative.equals(flags.overflow);
    let single = pick(2, pick(1, flags.zero, flags.carry), pick(1, flags.negative, flags.overflow));
    let compound = pick(2, pick(1, flags.carry & !flags.zero, at_least), at_least & !flags.zero);
    pick(3, single, compound) ^ cond.bit(0)
}

impl Isa for Table {
    fn forms(&self) -> &[Form] {
        &self.forms
    }

    fn immediates(&self) -> &[&'static Immediate] {
        &fields::IMMEDIATES
    }

    fn conditions(&self) -> &[&'static str] {
        &CONDITIONS
    }

    fn holds<'d>(&self, cond: Bits<'d>, flags: &Flags<'d>) -> Bits<'d> {
        holds(cond, flags)
    }

    fn encode(&self, form: FormId, operands: &[Operand], code: &mut Code) {
        encode::encode(self.encoding(form), operands, code);
    }

    fn decode(&self, bytes: &[u8], relocations: &[Relocation]) -> Option<(Inst, usize)> {
        Some((decode::decode(self, bytes, relocations)?, 4))
    }

    fn display(&self, form: FormId, operands: &[Operand], symbol: &dyn Fn(SymbolId) -> String, target: &str) -> String {
        display::display(self.encoding(form), operands, symbol, target)
    }

    fn registers(&self) -> &Registers {
        &convention::REGISTERS
    }

    fn dwarf_number(&self, reg: Reg) -> u16 {
        reg.index() as u16 + if reg.bank() == Bank::Vector { 64 } else { 0 }
    }

    fn place(&self, module: &Module, signature: &Signature) -> Result<Placement, String> {
        convention::place(module, signature)
    }
}
