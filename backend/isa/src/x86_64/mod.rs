//! Baseline x86-64, with SSE2 and the x87, under the System V ABI.

mod asm;
mod convention;
mod cpu;
mod decode;
mod display;
mod encode;
mod fields;
mod forms;
pub mod registers;
mod table;

use std::sync::LazyLock;

use downright_ir::semantics::Bits;
use downright_ir::{Module, Signature};

pub(crate) use self::asm::Assembly;
use crate::{
    Code, Flags, Form, FormId, Immediate, Inst, Isa, Operand, Placement, Reg, Registers, Relocation, SymbolId,
};
pub use convention::refuse_wide_vectors;
pub use forms::convert;
use table::Table;

pub fn isa() -> &'static dyn Isa {
    static TABLE: LazyLock<Table> = LazyLock::new(forms::all);
    &*TABLE
}

impl Isa for Table {
    fn forms(&self) -> &[Form] {
        &self.forms
    }

    fn immediates(&self) -> &[&'static Immediate] {
        &fields::IMMEDIATES
    }

    fn conditions(&self) -> &[&'static str] {
        &fields::CONDITIONS
    }

    fn holds<'d>(&self, cond: Bits<'d>, flags: &Flags<'d>) -> Bits<'d> {
        fields::holds(cond, flags)
    }

    fn encode(&self, form: FormId, operands: &[Operand], code: &mut Code) {
        encode::encode(self.recipe(form), operands, code);
    }

    fn decode(&self, bytes: &[u8], relocations: &[Relocation]) -> Option<(Inst, usize)> {
        decode::decode(self, bytes, relocations)
    }

    fn display(&self, form: FormId, operands: &[Operand], symbol: &dyn Fn(SymbolId) -> String, target: &str) -> String {
        display::display(self.recipe(form), operands, symbol, target)
    }

    fn registers(&self) -> &Registers {
        &registers::ROLES
    }

    fn dwarf_number(&self, reg: Reg) -> u16 {
        registers::dwarf_number(reg)
    }

    fn place(&self, module: &Module, signature: &Signature) -> Result<Placement, String> {
        convention::place(module, signature)
    }
}
