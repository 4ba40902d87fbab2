//! `.eh_frame`, from which an unwinder or debugger finds each function's caller.

use downright_ir::inlining::PASSIVE_PERSONALITIES;
use downright_ir::{Attribute, Error, GlobalId, GlobalKind};
use downright_isa::Target;
use gimli::write::{CallFrameInstruction, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::{AArch64, DwEhPe, Encoding, Format, Register, X86_64};
use object::elf;
use rustc_hash::FxHashMap;

use super::Object;
use super::dwarf::{self, Buffer};
use super::elf::{Place, SectionHeader, SectionId};
use crate::{Compiled, Unwind};

/// A 32-bit distance.
const RELATIVE: DwEhPe = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
/// A 32-bit distance to a pointer.
pub const INDIRECT: DwEhPe = DwEhPe(gimli::DW_EH_PE_indirect.0 | RELATIVE.0);

/// The frame as a call leaves it.
fn entry_state(target: Target) -> CommonInformationEntry {
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let mut entry;
    if target == Target::X86_64 {
        entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
        entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, 8));
        entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -8));
    } else {
        entry = CommonInformationEntry::new(encoding, 4, -8, AArch64::X30);
        entry.add_instruction(CallFrameInstruction::Cfa(AArch64::SP, 0));
    }
    entry.fde_address_encoding = RELATIVE;
    entry
}

fn instruction(target: Target, step: Unwind) -> CallFrameInstruction {
    let number = |reg| Register(target.isa().dwarf_number(reg));
    match step {
        Unwind::Cfa(reg, offset) => CallFrameInstruction::Cfa(number(reg), offset),
        Unwind::CfaOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        Unwind::Saved(reg, offset) => CallFrameInstruction::Offset(number(reg), offset),
        Unwind::Restored(reg) => CallFrameInstruction::Restore(number(reg)),
        Unwind::RememberState => CallFrameInstruction::RememberState,
        Unwind::RestoreState => CallFrameInstruction::RestoreState,
        Unwind::ToggleSigned => CallFrameInstruction::NegateRaState,
    }
}

impl Object<'_> {
    pub(super) fn add_unwind_tables(&mut self, functions: &[Compiled], places: &[Place]) -> Result<(), Error> {
        let mut table = FrameTable::default();
        let mut common_entries = FxHashMap::default();
        for (function, &start) in functions.iter().zip(places) {
            let personality = self.personality(function);
            if personality.is_none() && !self.needs_unwind_table(function) {
                continue;
            }
            let mut entry = FrameDescriptionEntry::new(dwarf::address(start), function.code.bytes.len() as u32);
            for &(offset, step) in &function.unwind {
                entry.add_instruction(offset, instruction(self.target, step));
            }
            let mut slot = None;
            if let Some(personality) = personality {
                slot = Some(self.slot(personality)?);
                entry.lsda = Some(dwarf::address(self.add_exception_table(function)?));
            }
            let common = *common_entries.entry(personality).or_insert_with(|| {
                let mut common = entry_state(self.target);
                common.personality = slot.map(|slot| (INDIRECT, dwarf::address(slot)));
                common.lsda_encoding = slot.map(|_| RELATIVE);
                table.add_cie(common)
            });
            table.add_fde(common, entry);
        }
        if table.fde_count() == 0 {
            return Ok(());
        }
        let mut buffer = EhFrame(Buffer::new());
        table.write_eh_frame(&mut buffer).map_err(dwarf::failure)?;
        let section = self.unwind_section();
        let start = self.file.append_bytes(section, buffer.0.bytes(), 8)?;
        self.relocate_buffer(&buffer.0, start, &[])
    }

    pub(super) fn unwind_section(&mut self) -> SectionId {
        let kind = if self.target == Target::X86_64 { elf::SHT_X86_64_UNWIND } else { elf::SHT_PROGBITS };
        self.section(SectionHeader::new(".eh_frame", kind, elf::SHF_ALLOC))
    }

    fn personality(&self, function: &Compiled) -> Option<GlobalId> {
        let GlobalKind::Function { personality, .. } = self.module.globals[function.id].kind else { return None };
        personality.filter(|&routine| {
            !function.exceptions.covered.is_empty()
                || !PASSIVE_PERSONALITIES.contains(&&*self.module.globals[routine].name)
        })
    }

    fn needs_unwind_table(&self, function: &Compiled) -> bool {
        let attributes = self.module.function_attributes(&self.module.globals[function.id]);
        attributes.has(Attribute::UWTABLE)
            || !attributes.has(Attribute::NOUNWIND)
            || self.subprogram_of(function.id).is_some()
    }
}
