//! Turns a recipe and its operands into the shortest bytes for them.

use super::fields::Link;
use super::table::{Arg, Kind, Opcode, Recipe, Site};
use crate::{Address, Bank, Base, Code, Operand, Relocation, SymbolId};

const REX: u8 = 0x40;
const REX_W: u8 = REX | 8;
const REX_R: u8 = REX | 4;
const REX_X: u8 = REX | 2;
const REX_B: u8 = REX | 1;

/// In the `r/m` field, that an SIB byte follows; as an index, that there is none.
const SIB: u8 = 4;
/// As a base with no displacement mode, that a 32-bit displacement stands in its place.
const NO_BASE: u8 = 5;

const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// A little-endian field, which may be empty.
#[derive(Clone, Copy, Default)]
struct Number {
    value: i64,
    bytes: u8,
}

/// The parts of an instruction that depend on its operands.
#[derive(Default)]
struct Parts {
    opcode: u32,
    rex: u8,
    reg: u8,
    /// The register of a VEX prefix.
    third: u8,
    /// The ModRM byte without its `reg` field.
    mode: Option<u8>,
    sib: Option<u8>,
    displacement: Number,
    tail: Number,
    /// Whether the tail is a branch's target, still counted from the start of the instruction.
    branches: bool,
    link: Option<(Link, SymbolId, i32, Site)>,
}

impl Parts {
    /// The low three bits of a register's number. The fourth goes to this bit of REX.
    fn number(&mut self, index: u32, extension: u8) -> u8 {
        if index >= 8 {
            self.rex |= extension;
        }
        index as u8 & 7
    }

    fn register(&mut self, arg: &Arg, index: u32) {
        // Without REX, these numbers are the second bytes of the first four registers.
        if arg.width == 8 && index >= 4 && matches!(arg.kind, Kind::Reg(Bank::General)) {
            self.rex |= REX;
        }
        if matches!(arg.site, Site::Reg | Site::Both) {
            self.reg = self.number(index, REX_R);
        }
        match arg.site {
            Site::Rm | Site::Both => self.mode = Some(0xc0 | self.number(index, REX_B)),
            Site::Vex => self.third = index as u8,
            Site::Opcode => self.opcode += u32::from(self.number(index, REX_B)),
            _ => {}
        }
    }

    fn symbol(&mut self, link: Link, symbol: SymbolId, addend: i32, site: Site) {
        self.link = Some((link, symbol, addend, site));
        if site == Site::Rm {
            (self.mode, self.displacement.bytes) = (Some(NO_BASE), 4);
        } else {
            self.tail.bytes = 4;
        }
    }

    fn address(&mut self, Address { base, index, offset }: Address) {
        let (base, mode, bytes) = match base {
            Base::Symbol(symbol) => return self.symbol(Link::Pc32, symbol, offset, Site::Rm),
            Base::Slot(_) => unreachable!("frame layout replaces every slot"),
            Base::None => (None, 0, 4),
            Base::Reg(base) => match self.number(base.index(), REX_B) {
                base if offset == 0 && base != NO_BASE => (Some(base), 0, 0),
                base if i8::try_from(offset).is_ok() => (Some(base), 0x40, 1),
                base => (Some(base), 0x80, 4),
            },
        };
        self.displacement = Number { value: offset.into(), bytes };
        if let Some(base) = base.filter(|&base| base != SIB && index.is_none()) {
            self.mode = Some(mode | base);
        } else {
            let scaled = index.map_or(SIB << 3, |index| index.shift << 6 | self.number(index.reg.index(), REX_X) << 3);
            (self.mode, self.sib) = (Some(mode | SIB), Some(scaled | base.unwrap_or(NO_BASE)));
        }
    }

    /// Takes a shorter opcode, if the operands allow one.
    fn shorten(&mut self, opcode: &Opcode) {
        let value = self.tail.value;
        let on_accumulator = self.mode == Some(0xc0) && self.rex & 1 == 0;
        let (short, bytes) = if let Some(short) = opcode.with_one.filter(|_| value == 1) {
            (short, 0)
        } else if let Some(short) = opcode.with_byte.filter(|_| i8::try_from(value).is_ok()) {
            (short, 1)
        } else if let Some(short) = opcode.with_accumulator.filter(|_| on_accumulator) {
            self.mode = None;
            (short, self.tail.bytes)
        } else if let Some(short) = opcode.with_simm32.filter(|_| i32::try_from(value).is_ok()) {
            self.mode = Some(0xc0 | self.opcode as u8 & 7);
            (short, 4)
        } else {
            return;
        };
        (self.opcode, self.tail.bytes) = (short.into(), bytes);
    }

    /// Moves REX and the legacy prefix into a VEX prefix of three bytes, ahead of the opcode's last.
    fn use_vex(&mut self, prefix: u16) {
        let map = if self.opcode >> 8 == 0x0f38 { 2 } else { 3 };
        let implied = [0x66, 0xf3, 0xf2].iter().position(|&known| known == prefix).map_or(0, |at| at as u8 + 1);
        let (first, second) = ((!self.rex & 7) << 5 | map, (self.rex & 8) << 4 | (!self.third & 15) << 3 | implied);
        (self.opcode, self.rex) = (u32::from_be_bytes([0xc4, first, second, self.opcode as u8]), 0);
    }

    fn write(mut self, prefixes: u16, code: &mut Code) {
        // Whole words are written and then overlapped, which is quicker than copies of varying length.
        let (mut bytes, mut length) = ([0; 24], 0);
        let mut put = |value: u64, count: u32| {
            bytes[length..length + 8].copy_from_slice(&value.to_le_bytes());
            length += count as usize;
            length
        };
        for sequence in [prefixes.into(), self.rex.into(), self.opcode] {
            let count = 4 - sequence.leading_zeros() / 8;
            put(u64::from(sequence.swap_bytes()) >> (32 - 8 * count), count);
        }
        // `add` of bytes has the opcode 0.
        put(0, (self.opcode == 0).into());
        put(self.mode.map_or(0, |mode| mode | self.reg << 3).into(), self.mode.is_some().into());
        let displacement_at = put(self.sib.unwrap_or(0).into(), self.sib.is_some().into());
        let tail_at = put(self.displacement.value as u64, self.displacement.bytes.into());
        let end = tail_at + usize::from(self.tail.bytes);
        if self.branches {
            self.tail.value -= end as i64;
            assert!(self.tail.bytes == 4 || i8::try_from(self.tail.value).is_ok(), "a short branch must reach");
        }
        put(self.tail.value as u64, self.tail.bytes.into());
        if let Some((link, symbol, addend, site)) = self.link {
            let at = if site == Site::Rm { displacement_at } else { tail_at };
            let addend = i64::from(addend) - if link.is_relative() { (end - at) as i64 } else { 0 };
            code.relocations.push(Relocation {
                offset: (code.bytes.len() + at) as u32,
                kind: link as u32,
                symbol,
                addend,
            });
        }
        let total = code.bytes.len() + end;
        code.bytes.extend_from_slice(&bytes[..16]);
        code.bytes.truncate(total);
    }
}

pub fn encode(recipe: &Recipe, operands: &[Operand], code: &mut Code) {
    let opcode = &recipe.opcode;
    let mut parts =
        Parts { opcode: opcode.bytes, rex: if opcode.wide { REX_W } else { 0 }, reg: opcode.digit, ..Parts::default() };
    for arg in &recipe.args {
        let Some(index) = recipe.operand_index(arg) else {
            if let Kind::Thread(offset) = arg.kind {
                parts.address(Address { base: Base::None, index: None, offset: offset.into() });
            }
            continue;
        };
        match (operands[index], arg.kind) {
            (Operand::Reg(reg), _) => parts.register(arg, reg.index()),
            (Operand::Mem(address), _) => parts.address(address),
            (Operand::Imm(length), _) if arg.site == Site::Length => {
                return code.bytes.extend_from_slice(NOPS[length as usize - 1]);
            }
            (Operand::Imm(value), _) => {
                parts.tail = Number { value, bytes: arg.width / 8 };
                parts.shorten(opcode);
            }
            (Operand::Cond(cond), _) => parts.opcode += u32::from(cond.0),
            (Operand::Target(distance), _) => {
                (parts.tail, parts.branches) = (Number { value: distance.into(), bytes: arg.width / 8 }, true);
            }
            (Operand::Symbol(symbol, addend), Kind::Symbol(link)) => parts.symbol(link, symbol, addend, arg.site),
            (Operand::Symbol(..), _) => unreachable!("an operand fits its field"),
        }
    }
    if opcode.vex {
        parts.use_vex(opcode.prefixes);
    }
    parts.write(if opcode.vex { 0 } else { opcode.prefixes }, code);
}
