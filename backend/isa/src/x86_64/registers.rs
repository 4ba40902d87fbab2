//! The registers and their roles.

use crate::{Bank, Reg, Registers};

pub const RAX: Reg = Reg::general(0);
pub const RCX: Reg = Reg::general(1);
pub const RDX: Reg = Reg::general(2);
pub const RBX: Reg = Reg::general(3);
pub const RSP: Reg = Reg::general(4);
pub const RBP: Reg = Reg::general(5);
pub const RSI: Reg = Reg::general(6);
pub const RDI: Reg = Reg::general(7);
pub const R8: Reg = Reg::general(8);
pub const R9: Reg = Reg::general(9);
pub const R10: Reg = Reg::general(10);
pub const R11: Reg = Reg::general(11);
pub const R12: Reg = Reg::general(12);
pub const R13: Reg = Reg::general(13);
pub const R14: Reg = Reg::general(14);
pub const R15: Reg = Reg::general(15);

const fn xmm(index: u32) -> Reg {
    Reg::vector(index)
}

#[rustfmt::skip]
pub(super) static ROLES: Registers = Registers {
    caller_saved: &[
        RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11,
        xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7),
        xmm(8), xmm(9), xmm(10), xmm(11), xmm(12), xmm(13), xmm(14), xmm(15),
    ],
    callee_saved: &[RBX, R14, R15, R12, R13, RBP],
    saved_vector_bits: 0,
    general_arguments: &[RDI, RSI, RDX, RCX, R8, R9],
    vector_arguments: &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)],
    stack_pointer: RSP,
    frame_pointer: RBP,
    zero: None,
    exception: [RAX, RDX],
};

pub(super) fn dwarf_number(reg: Reg) -> u16 {
    match (reg.bank(), reg.index() as u16) {
        (Bank::General, index @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(index)],
        (Bank::General, index) => index,
        (Bank::Vector, index) => 17 + index,
    }
}

/// The name of the low `width` bits of a register.
pub fn name(reg: Reg, width: u32) -> String {
    let index = reg.index() as usize;
    if reg.is_virtual() {
        return format!("%{index}");
    }
    if reg.bank() == Bank::Vector {
        return format!("xmm{index}");
    }
    match (["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(index), width) {
        (Some(word), 8) => format!("{}l", word.trim_end_matches('x')),
        (Some(word), 16) => word.to_string(),
        (Some(word), 32) => format!("e{word}"),
        (Some(word), _) => format!("r{word}"),
        (None, 8) => format!("r{index}b"),
        (None, 16) => format!("r{index}w"),
        (None, 32) => format!("r{index}d"),
        (None, _) => format!("r{index}"),
    }
}
