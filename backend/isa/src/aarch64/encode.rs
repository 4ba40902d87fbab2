//! From operands to bits.

use super::part::{Part, RD, RM, RN, Specifier, View, scale};
use super::table::{Encoding, Operands};
use super::{SP, ZR};
use crate::{Address, Code, Extend, Operand, Reg, Relocation};

pub fn encode(encoding: &Encoding, operands: &[Operand], code: &mut Code) {
    let mut operands = Operands(operands.iter());
    let mut word = encoding.bits;
    for &part in &encoding.parts {
        word |= fields(part, &mut operands, code);
    }
    code.bytes.extend_from_slice(&word.to_le_bytes());
}

#[inline]
fn fields(part: Part, operands: &mut Operands, code: &mut Code) -> u32 {
    match part {
        Part::Out(view, at) | Part::In(view, at) => register(operands.reg(), view) << at,
        Part::InOut(view) => {
            operands.reg();
            register(operands.reg(), view) << RD
        }
        Part::Exchanged(view) => register(operands.reg(), view) << RD | register(operands.reg(), view) << RM,
        Part::Compared(view) => {
            operands.reg();
            register(operands.reg(), view) << RM
        }
        Part::Shifted(width, _) | Part::Extended(width, _) => {
            register(operands.reg(), View::General(width)) << RM | (operands.number() as u32) << 10
        }
        Part::Unsigned(_, at) => (operands.number() as u32) << at,
        Part::Lane(width, at) => {
            register(operands.reg(), View::Scalar(width)) << RN
                | (operands.number() as u32) << (u32::from(at) + scale(width))
        }
        Part::ChangedLane(width) => {
            operands.reg();
            register(operands.reg(), View::Scalar(width)) << RD | (operands.number() as u32) << (17 + scale(width))
        }
        Part::RightShift(width) => (2 * u32::from(width) - operands.number() as u32) << 16,
        Part::Byte => {
            let byte = operands.number() as u32;
            (byte >> 5) << 16 | (byte & 31) << 5
        }
        Part::Imm12 => imm12(operands.number() as u32),
        Part::Bitmask(32) => bitmask(u64::from(operands.number() as u32) * 0x1_0000_0001) << 10,
        Part::Bitmask(_) => bitmask(operands.number() as u64) << 10,
        Part::Wide(width) => {
            let (halfword, shift) = split_wide(operands.number(), width);
            halfword << 5 | shift << 17
        }
        Part::Halfword(_) => (operands.number() as u32) << 5 | (operands.number() as u32) << 17,
        Part::LeftShift(width) => {
            let (amount, last) = (operands.number() as u32, u32::from(width) - 1);
            (amount.wrapping_neg() & last) << 16 | (last - amount) << 10
        }
        Part::ShortFloat(width) => {
            let (bits, fraction) = (operands.number() as u64, if width == 32 { 23 } else { 52 });
            (((bits >> (width - 1) & 1) << 7 | bits >> (fraction - 4) & 0x7f) as u32) << 13
        }
        Part::TestedBit => {
            let (reg, bit) = (register(operands.reg(), View::General(64)), operands.number() as u32);
            (bit >> 5) << 31 | (bit & 31) << 19 | reg
        }
        Part::Cond => u32::from(operands.cond().0) << 12,
        Part::InverseCond => u32::from(operands.cond().inverse().0) << 12,
        Part::BranchCond => operands.cond().0.into(),
        Part::Single(bits) => based(operands, |address| single(address, scale(bits))),
        Part::Pair(bits, _) => based(operands, |address| signed(address.offset >> scale(bits), 7) << 15),
        Part::Base => based(operands, |_| 0),
        Part::Sum => based(operands, |address| imm12(address.offset as u32)),
        Part::Symbol(specifier) | Part::Marker(specifier) => relocate(specifier, operands, code),
        Part::PageOffset(specifier) => {
            register(operands.reg(), View::OrStack(64)) << RN | relocate(specifier, operands, code)
        }
        Part::Target(26) => signed(operands.target() >> 2, 26),
        Part::Target(width) => signed(operands.target() >> 2, width) << 5,
        Part::ByteTarget => {
            let offset = signed(operands.target(), 21);
            (offset & 3) << 29 | (offset >> 2) << 5
        }
        Part::ImpliedZero(_) | Part::Implied(_) | Part::Text(_) => 0,
    }
}

#[inline]
fn register(reg: Reg, view: View) -> u32 {
    let unnameable = if matches!(view, View::OrStack(_)) { ZR } else { SP };
    assert!(reg != unnameable && reg.index() <= ZR.index() && reg.bank() == view.bank(), "{reg:?} is no {view:?}");
    reg.index().min(31)
}

fn signed(value: i32, width: u8) -> u32 {
    assert!(matches!(value >> (width - 1), 0 | -1), "{value} does not fit {width} bits");
    value as u32 & ((1 << width) - 1)
}

fn imm12(value: u32) -> u32 {
    if value < 1 << 12 { value << 10 } else { 1 << 22 | (value >> 12) << 10 }
}

/// The halfword of a value that has only one, and its shift.
pub fn split_wide(value: i64, width: u8) -> (u32, u32) {
    let value = value as u64 & u64::MAX >> (64 - width);
    let shift = value.trailing_zeros() & 48;
    ((value >> shift) as u32, shift)
}

/// The fields `N:immr:imms`.
fn bitmask(value: u64) -> u32 {
    let starts = value & !value.rotate_left(1);
    let (size, start) = (64 / starts.count_ones(), starts.trailing_zeros());
    let ones = value.rotate_right(start).trailing_ones();
    (size >> 6) << 12 | (start.wrapping_neg() & (size - 1)) << 6 | ((2 * size).wrapping_neg() & 63) | (ones - 1)
}

fn based(operands: &mut Operands, rest: impl Fn(Address) -> u32) -> u32 {
    let (base, address) = operands.based();
    register(base, View::OrStack(64)) << RN | rest(address)
}

/// Whether an offset takes the encoding that counts in units of the access's size.
pub fn is_scaled(offset: i32, scale: u32) -> bool {
    offset & !(0xfff << scale) == 0
}

fn single(address: Address, scale: u32) -> u32 {
    match address.index {
        Some(index) => {
            let option = match index.extend {
                Extend::Zero => 0b010,
                Extend::Whole => 0b011,
                Extend::Sign => 0b110,
            };
            0x0020_0800
                | register(index.reg, View::General(64)) << RM
                | option << 13
                | u32::from(index.shift != 0) << 12
        }
        None if is_scaled(address.offset, scale) => 1 << 24 | (address.offset as u32 >> scale) << 10,
        None => signed(address.offset, 9) << 12,
    }
}

fn relocate(specifier: &Specifier, operands: &mut Operands, code: &mut Code) -> u32 {
    let (symbol, addend) = operands.symbol();
    let (offset, kind) = (code.bytes.len() as u32, specifier.kind.into());
    code.relocations.push(Relocation { offset, kind, symbol, addend: addend.into() });
    0
}
