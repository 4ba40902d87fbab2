//! Just enough of a linker for one instruction.

use downright_isa::{Code, Target};
use object::elf::{self, RelocationType};

/// The bytes of `code` at the address `start`. `symbol` is also the address of its slot in the global offset table.
pub fn link(target: Target, code: Code, start: u64, symbol: u64) -> Vec<u8> {
    let mut bytes = code.bytes;
    for relocation in code.relocations {
        let (value, place) = (symbol.wrapping_add(relocation.addend as u64), start + u64::from(relocation.offset));
        let field = match target {
            Target::X86_64 => x86_64(RelocationType(relocation.kind), value, place),
            Target::AArch64 => aarch64(RelocationType(relocation.kind), value, place),
        };
        let field = field.unwrap_or_else(|| panic!("relocation {} is unknown here", relocation.kind));
        bytes[relocation.offset as usize..].iter_mut().zip(field.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
    }
    bytes
}

fn x86_64(kind: RelocationType, value: u64, place: u64) -> Option<u32> {
    let relative = [elf::R_X86_64_PC32, elf::R_X86_64_GOTPCREL, elf::R_X86_64_GOTPCRELX, elf::R_X86_64_REX_GOTPCRELX];
    relative.contains(&kind).then_some(value.wrapping_sub(place) as u32)
}

fn aarch64(kind: RelocationType, value: u64, place: u64) -> Option<u32> {
    let scale = match kind {
        elf::R_AARCH64_ADR_PREL_PG_HI21 | elf::R_AARCH64_ADR_GOT_PAGE => {
            let pages = (value >> 12).wrapping_sub(place >> 12) as u32;
            return Some((pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => 0,
        elf::R_AARCH64_LDST16_ABS_LO12_NC => 1,
        elf::R_AARCH64_LDST32_ABS_LO12_NC => 2,
        elf::R_AARCH64_LDST64_ABS_LO12_NC | elf::R_AARCH64_LD64_GOT_LO12_NC => 3,
        elf::R_AARCH64_LDST128_ABS_LO12_NC => 4,
        _ => return None,
    };
    Some((value as u32 & 0xfff) >> scale << 10)
}
