//! What the kinds of relocation do, and which of them touch given bytes.

use downright_isa::Target;
use object::elf::*;

use super::file::{File, Home, Section};
use super::{Image, Place};

/// No kind that is known here fills more bytes.
const WIDEST: u64 = 8;

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationType,
    pub symbol: u32,
    pub addend: i64,
}

/// A relocation that fills this many whole bytes. A value that does not fit them fails the link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataKind {
    /// With the address of its symbol, plus its addend.
    Absolute(u8),
    /// With that, less the address of the bytes.
    Relative(u8),
}

impl DataKind {
    pub fn of(target: Target, kind: RelocationType) -> Option<Self> {
        Some(match (target, kind) {
            (Target::X86_64, R_X86_64_64) | (Target::AArch64, R_AARCH64_ABS64) => Self::Absolute(8),
            (Target::X86_64, R_X86_64_32) | (Target::AArch64, R_AARCH64_ABS32) => Self::Absolute(4),
            (Target::X86_64, R_X86_64_16) | (Target::AArch64, R_AARCH64_ABS16) => Self::Absolute(2),
            (Target::X86_64, R_X86_64_8) => Self::Absolute(1),
            (Target::X86_64, R_X86_64_PC64) | (Target::AArch64, R_AARCH64_PREL64) => Self::Relative(8),
            (Target::X86_64, R_X86_64_PC32) | (Target::AArch64, R_AARCH64_PREL32) => Self::Relative(4),
            (Target::X86_64, R_X86_64_PC16) | (Target::AArch64, R_AARCH64_PREL16) => Self::Relative(2),
            (Target::X86_64, R_X86_64_PC8) => Self::Relative(1),
            _ => return None,
        })
    }

    pub fn bytes(self) -> u64 {
        let (Self::Absolute(bytes) | Self::Relative(bytes)) = self;
        bytes.into()
    }
}

/// The bits that a relocation in code fills, of the four bytes at its offset. They must be zeros in the file, since
/// some linkers add to them and others overwrite them.
pub fn code_field(target: Target, kind: RelocationType) -> u32 {
    match target {
        Target::X86_64 => match kind {
            R_X86_64_PC32 | R_X86_64_PLT32 | R_X86_64_32 | R_X86_64_32S => u32::MAX,
            R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => u32::MAX,
            R_X86_64_TLSGD | R_X86_64_TLSLD | R_X86_64_DTPOFF32 | R_X86_64_GOTTPOFF | R_X86_64_TPOFF32 => u32::MAX,
            _ => 0,
        },
        Target::AArch64 => match kind {
            R_AARCH64_CALL26 | R_AARCH64_JUMP26 => 0x03ff_ffff,
            R_AARCH64_ADR_PREL_LO21
            | R_AARCH64_ADR_PREL_PG_HI21
            | R_AARCH64_ADR_GOT_PAGE
            | R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
            | R_AARCH64_TLSDESC_ADR_PAGE21 => 0x60ff_ffe0,
            R_AARCH64_ADD_ABS_LO12_NC
            | R_AARCH64_LDST8_ABS_LO12_NC
            | R_AARCH64_LDST16_ABS_LO12_NC
            | R_AARCH64_LDST32_ABS_LO12_NC
            | R_AARCH64_LDST64_ABS_LO12_NC
            | R_AARCH64_LDST128_ABS_LO12_NC
            | R_AARCH64_LD64_GOT_LO12_NC
            | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
            | R_AARCH64_TLSLE_ADD_TPREL_HI12
            | R_AARCH64_TLSLE_ADD_TPREL_LO12
            | R_AARCH64_TLSLE_ADD_TPREL_LO12_NC
            | R_AARCH64_TLSDESC_LD64_LO12
            | R_AARCH64_TLSDESC_ADD_LO12 => 0x003f_fc00,
            _ => 0,
        },
    }
}

/// For a call that the linker may send through a stub, the addend that reaches the stub's start.
pub fn call_addend(target: Target, kind: RelocationType) -> Option<i64> {
    match (target, kind) {
        (Target::X86_64, R_X86_64_PLT32) => Some(-4),
        (Target::AArch64, R_AARCH64_CALL26 | R_AARCH64_JUMP26) => Some(0),
        _ => None,
    }
}

impl File<'_> {
    fn end_of(&self, relocation: &Relocation) -> u64 {
        relocation.offset.saturating_add(DataKind::of(self.target, relocation.kind).map_or(4, DataKind::bytes))
    }

    /// The relocations from the first to the last that change any of these bytes.
    pub fn relocations_over<'s>(&self, section: &'s Section, start: u64, length: u64) -> &'s [Relocation] {
        if length == 0 {
            return &[];
        }
        let from = |offset| section.relocations.partition_point(|relocation| relocation.offset < offset);
        let near = &section.relocations[from(start.saturating_sub(WIDEST))..from(start.saturating_add(length))];
        &near[near.iter().take_while(|relocation| self.end_of(relocation) <= start).count()..]
    }

    /// The relocation of this kind at `start`, if it alone decides what its bytes hold.
    pub fn sole_relocation<'s>(&self, section: &'s Section, start: u64, kind: DataKind) -> Option<&'s Relocation> {
        let [relocation] = self.relocations_over(section, start, kind.bytes()) else { return None };
        let is_blank = section.slice(start, kind.bytes())?.iter().all(|&byte| byte == 0);
        let fits = relocation.offset == start && DataKind::of(self.target, relocation.kind) == Some(kind);
        (is_blank && fits && !section.is_merged()).then_some(relocation)
    }

    /// The section and offset that a relocation in a table names, if no other object can change them.
    pub fn local_target(&self, relocation: &Relocation) -> Option<(usize, u64)> {
        let symbol = self.symbols.get(relocation.symbol as usize)?;
        let Home::Section(section) = symbol.home else { return None };
        let is_plain = !matches!(symbol.kind, STT_GNU_IFUNC | STT_TLS) && !self.sections[section].is_merged();
        (symbol.is_local() && is_plain).then_some((section, symbol.value.wrapping_add_signed(relocation.addend)))
    }
}

impl Image<'_> {
    /// The symbol of a relocation in data, plus its addend. `None` if that is no address.
    pub(super) fn target_of(&self, relocation: &Relocation) -> Option<Place> {
        let index = relocation.symbol as usize;
        self.file.symbols.get(index).filter(|symbol| symbol.home != Home::Malformed && symbol.kind != STT_TLS)?;
        Some(self.addresses.places[index].plus(relocation.addend))
    }
}
