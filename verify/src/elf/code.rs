//! A function's bytes, with the relocations and tables that go with them.

use std::sync::Arc;

use downright_ir::{Attribute, GlobalId};
use downright_isa::{self as isa, SymbolId, Target};
use object::elf;

use super::definitions::check_type;
use super::exceptions::ExceptionTable;
use super::file::{Home, Section};
use super::relocations::{Relocation, call_addend, code_field};
use super::rows::Rows;
use super::symbols::Addresses;
use super::value::little_endian;
use super::{Image, Place, UnwindRow, demand, expect};
use crate::Flaw;

pub struct FunctionCode<'b> {
    pub bytes: &'b [u8],
    /// In its section, even if the linker may pick another definition.
    pub start: Place,
    /// In the order of their offsets, which count from the start. Their symbols are sound, but whether their kinds
    /// are known, and fit the instructions, is left to the decoder.
    pub relocations: Vec<isa::Relocation>,
    pub(super) addresses: Arc<Addresses>,
    rows: Option<Rows>,
    pub(super) exceptions: Option<ExceptionTable<'b>>,
}

impl FunctionCode<'_> {
    /// The symbol of one of the relocations, without its addend.
    pub fn symbol(&self, id: SymbolId) -> Place {
        self.addresses.places[id.0 as usize]
    }

    /// What an unwinder sees for the call that ends here. `None` if the function has no unwind entry.
    pub fn unwind_row(&self, return_offset: u32) -> Result<Option<UnwindRow>, Flaw> {
        let last = self.last_byte_of_call(return_offset)?;
        self.rows.as_ref().map(|rows| rows.at(last)).transpose()
    }

    /// A call may be the function's last instruction, so tables are searched for the byte before the return address.
    pub(super) fn last_byte_of_call(&self, return_offset: u32) -> Result<u32, Flaw> {
        let last = return_offset.checked_sub(1).filter(|&last| (last as usize) < self.bytes.len());
        last.ok_or_else(|| Flaw::unknown(format!("no call in the function can end at {return_offset:#x}")))
    }
}

impl<'b> Image<'b> {
    /// Finds a function's code, and checks its symbol, its section and the form of its tables.
    pub fn function(&self, id: GlobalId) -> Result<FunctionCode<'b>, Flaw> {
        self.read_function(id).map_err(|flaw| self.blame(id, flaw))
    }

    fn read_function(&self, id: GlobalId) -> Result<FunctionCode<'b>, Flaw> {
        let symbol = self.defining_symbol(id)?;
        check_type(symbol, elf::STT_FUNC)?;
        let index = self.check_placement(id, symbol)?;
        let section = &self.file.sections[index];
        let is_code = section.has(elf::SHF_EXECINSTR) && !section.has(elf::SHF_WRITE | elf::SHF_MERGE | elf::SHF_TLS);
        let bytes = section.slice(symbol.value, symbol.size).filter(|_| is_code && symbol.size <= u32::MAX.into());
        let name = section.name.escape_ascii();
        let bytes = bytes.ok_or_else(|| Flaw::refuted(format!("its section `{name}` is not fit for code")))?;
        let is_aligned = self.target() == Target::X86_64 || self.file.align_of(symbol) >= 4;
        demand(is_aligned, || "its instructions are not aligned".into())?;

        let relocations = self.file.relocations_over(section, symbol.value, symbol.size).iter();
        let relocations = relocations.map(|relocation| self.code_relocation(section, symbol.value, relocation));
        let relocations = relocations.collect::<Result<_, _>>()?;

        let frame = self.frame_of(index, symbol.value, symbol.size)?;
        let attributes = self.module.function_attributes(&self.module.globals[id]);
        let needs_frame = attributes.has(Attribute::UWTABLE) || !attributes.has(Attribute::NOUNWIND);
        demand(frame.is_some() || !needs_frame, || "it has no unwind entry".into())?;
        Ok(FunctionCode {
            bytes,
            start: self.file.place_in(index, symbol.value),
            relocations,
            addresses: Arc::clone(&self.addresses),
            exceptions: self.exception_table(id, section, frame.as_ref())?,
            rows: frame.map(|frame| frame.rows),
        })
    }

    fn code_relocation(&self, section: &Section, start: u64, relocation: &Relocation) -> Result<isa::Relocation, Flaw> {
        let &Relocation { offset: position, kind, symbol: index, addend } = relocation;
        let offset = position.checked_sub(start).ok_or_else(|| Flaw::unknown("a relocation runs into its start"))?;
        let symbol = self.file.symbols.get(index as usize).filter(|symbol| symbol.home != Home::Malformed);
        let symbol = symbol.ok_or_else(|| Flaw::refuted(format!("the relocation at {offset:#x} has no symbol")))?;
        let field = section.slice(position, 4).map_or(0, little_endian) as u32 & code_field(self.target(), kind);
        expect(field == 0, || format!("the field of the relocation at {offset:#x} is not blank"))?;
        let may_have_stub = !symbol.is_local() || symbol.kind == elf::STT_GNU_IFUNC;
        let misses_stub = may_have_stub && call_addend(self.target(), kind).is_some_and(|wanted| addend != wanted);
        expect(!misses_stub, || format!("the call at {offset:#x} goes to an offset from its symbol"))?;
        Ok(isa::Relocation { offset: offset as u32, kind: kind.0, symbol: SymbolId(index), addend })
    }
}
