//! What differs between the targets' objects.

use downright_isa::Target;
use object::elf::*;

/// The relocation that fills `bytes` bytes with an address.
pub fn absolute(target: Target, bytes: u8) -> Option<RelocationType> {
    match (target, bytes) {
        (Target::X86_64, 8) => Some(R_X86_64_64),
        (Target::X86_64, 4) => Some(R_X86_64_32),
        (Target::AArch64, 8) => Some(R_AARCH64_ABS64),
        (Target::AArch64, 4) => Some(R_AARCH64_ABS32),
        _ => None,
    }
}

/// The relocation that fills `bytes` bytes with the distance from there to an address.
pub fn relative(target: Target, bytes: u8) -> Option<RelocationType> {
    match (target, bytes) {
        (_, 4) => Some(relative_word(target)),
        (Target::X86_64, 8) => Some(R_X86_64_PC64),
        (Target::X86_64, 2) => Some(R_X86_64_PC16),
        (Target::AArch64, 8) => Some(R_AARCH64_PREL64),
        (Target::AArch64, 2) => Some(R_AARCH64_PREL16),
        _ => None,
    }
}

pub fn relative_word(target: Target) -> RelocationType {
    if target == Target::X86_64 { R_X86_64_PC32 } else { R_AARCH64_PREL32 }
}

/// Whether a relocation in code needs only its symbol's address, so that a section and an offset would do as well.
/// No number means something in code on both targets.
pub fn is_direct(kind: RelocationType) -> bool {
    matches!(
        kind,
        R_X86_64_PC32
            | R_X86_64_PLT32
            | R_AARCH64_CALL26
            | R_AARCH64_JUMP26
            | R_AARCH64_ADR_PREL_LO21
            | R_AARCH64_ADR_PREL_PG_HI21
            | R_AARCH64_ADD_ABS_LO12_NC
            | R_AARCH64_LDST8_ABS_LO12_NC
            | R_AARCH64_LDST16_ABS_LO12_NC
            | R_AARCH64_LDST32_ABS_LO12_NC
            | R_AARCH64_LDST64_ABS_LO12_NC
            | R_AARCH64_LDST128_ABS_LO12_NC
    )
}

/// The byte that traps when it is run: `int3`, or a quarter of `udf`.
pub fn code_padding(target: Target) -> u8 {
    if target == Target::X86_64 { 0xcc } else { 0 }
}

/// The property that lists the protections that all of an object's code is fit for.
pub fn protection_property(target: Target) -> GnuPropertyType {
    if target == Target::X86_64 { GNU_PROPERTY_X86_FEATURE_1_AND } else { GNU_PROPERTY_AARCH64_FEATURE_1_AND }
}
