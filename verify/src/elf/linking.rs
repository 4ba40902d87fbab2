//! What a linker makes of the relocations in a function's code. It may rewrite the instructions around one, whether or
//! not they ever run.

use std::ops::Range;

use downright_ir::Linkage;
use downright_isa::Target;
use object::elf::*;

use super::file::Home;
use super::relocations::{DataKind, Relocation, code_field};
use super::{FunctionCode, Image, expect};
use crate::Flaw;

const LONGEST_INSTRUCTION: i64 = 15;
/// The most bytes that a linker rewrites before a relocation's offset, and from there on.
const BEFORE: u64 = 4;
const AFTER: u64 = 12;

/// The bytes that a proof has run.
pub trait Executed {
    /// The end of the instruction that starts here, if one does.
    fn end_of(&self, start: u32) -> Option<u32>;

    /// Whether a byte is part of inline assembly, whose relocations are the assembler's own.
    fn is_assembly(&self, offset: u32) -> bool;
}

/// What a relocation asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// The symbol itself, at a fixed distance.
    Address,
    Call,
    /// A slot that holds the symbol's address.
    Slot,
    ThreadLocal,
}

fn need(target: Target, kind: RelocationType) -> Option<Need> {
    Some(match (target, kind) {
        (Target::X86_64, R_X86_64_PLT32) | (Target::AArch64, R_AARCH64_CALL26 | R_AARCH64_JUMP26) => Need::Call,
        (Target::X86_64, R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX)
        | (Target::AArch64, R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC) => Need::Slot,
        (Target::X86_64, R_X86_64_TLSGD | R_X86_64_GOTTPOFF | R_X86_64_TPOFF32)
        | (
            Target::AArch64,
            R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
            | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
            | R_AARCH64_TLSLE_ADD_TPREL_HI12
            | R_AARCH64_TLSLE_ADD_TPREL_LO12
            | R_AARCH64_TLSLE_ADD_TPREL_LO12_NC
            | R_AARCH64_TLSDESC_ADR_PAGE21
            | R_AARCH64_TLSDESC_LD64_LO12
            | R_AARCH64_TLSDESC_ADD_LO12
            | R_AARCH64_TLSDESC_CALL,
        ) => Need::ThreadLocal,
        (Target::X86_64, R_X86_64_TLSLD | R_X86_64_DTPOFF32) => return None,
        _ if code_field(target, kind) != 0 || DataKind::of(target, kind) == Some(DataKind::Relative(4)) => {
            Need::Address
        }
        _ => return None,
    })
}

/// The bytes around a relocation's offset that a linker may rewrite, if they are more than its field.
fn reach(target: Target, kind: RelocationType) -> Option<Range<i64>> {
    match (target, kind) {
        (Target::X86_64, R_X86_64_GOTPCRELX) => Some(-2..4),
        (Target::X86_64, R_X86_64_GOTPCREL | R_X86_64_REX_GOTPCRELX | R_X86_64_GOTTPOFF) => Some(-3..4),
        (Target::X86_64, R_X86_64_TLSGD) => Some(-4..12),
        (Target::X86_64, R_X86_64_TLSLD) => Some(-3..10),
        _ => None,
    }
}

impl Image<'_> {
    /// Checks that linking leaves the instructions that have been run with the meaning that the proof gave them.
    pub fn check_linking(&self, code: &FunctionCode, executed: &impl Executed) -> Result<(), Flaw> {
        let section = self.file.section_at(code.start.base).expect("code lies in a section");
        let (start, size) = (code.start.offset as u64, code.bytes.len() as u64);
        let first = section.relocations.partition_point(|it| it.offset < start.saturating_sub(AFTER));
        for relocation in section.relocations[first..].iter().take_while(|it| it.offset < start + size + BEFORE) {
            let offset = relocation.offset as i64 - start as i64;
            if (0..size as i64).contains(&offset) {
                if executed.is_assembly(offset as u32) {
                    continue;
                }
                self.check_need(relocation)
                    .map_err(|cause| Flaw::unknown(format!("the relocation at {offset:#x} {cause}")))?;
            }
            if let Some(reach) = reach(self.target(), relocation.kind) {
                expect(is_harmless(executed, offset, offset + reach.start..offset + reach.end), || {
                    format!("the linker may rewrite the instructions around the relocation at offset {offset}")
                })?;
            }
        }
        Ok(())
    }

    fn check_need(&self, relocation: &Relocation) -> Result<(), &'static str> {
        let need = need(self.target(), relocation.kind).ok_or("is of no known kind")?;
        let symbol = &self.file.symbols[relocation.symbol as usize];
        let owner = self.names.owners[relocation.symbol as usize].map(|id| &self.module.globals[id]);
        let is_thread_local = symbol.kind == STT_TLS
            || matches!(symbol.home, Home::Section(index) if self.file.sections[index].has(SHF_TLS))
            || owner.is_some_and(|global| global.thread_local.is_some());
        // Of an absent symbol, code that counts from itself does not get null.
        let is_near = symbol.is_local() && matches!(symbol.home, Home::Section(_))
            || owner.is_some_and(|global| global.dso_local && global.linkage != Linkage::ExternWeak);
        match need {
            Need::ThreadLocal if is_thread_local => Ok(()),
            Need::ThreadLocal => Err("takes its symbol for a thread-local"),
            _ if is_thread_local => Err("is not of a kind for a thread-local"),
            Need::Address if !is_near => Err("counts on a symbol that may be absent or in another file"),
            Need::Slot if relocation.addend != if self.target() == Target::X86_64 { -4 } else { 0 } => {
                Err("misses the slot of its symbol")
            }
            _ => Ok(()),
        }
    }
}

/// Whether no byte in a relocation's reach runs, or they run only as the instruction that has the relocation and any
/// one that follows it to the end of the reach.
fn is_harmless(executed: &impl Executed, offset: i64, reach: Range<i64>) -> bool {
    let instruction = |start: i64| Some(start..executed.end_of(start.try_into().ok()?)?.into());
    let near = (reach.start - LONGEST_INSTRUCTION..reach.end).filter_map(instruction);
    let mut inside = near.filter(|instruction| instruction.end > reach.start);
    let fits = match (inside.next(), inside.next(), inside.next()) {
        (None, ..) => true,
        (Some(only), None, _) => only == reach,
        (Some(first), Some(second), None) => first == (reach.start..offset + 4) && second == (offset + 4..reach.end),
        _ => false,
    };
    fits && !reach.filter_map(|byte| byte.try_into().ok()).any(|byte| executed.is_assembly(byte))
}
