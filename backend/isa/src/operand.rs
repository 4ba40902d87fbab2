//! Instructions and their operands, before and after register allocation.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::FormId;
use downright_ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Bank {
    General,
    Vector,
}

impl Bank {
    /// Where a value of a legal type lives. An `x86_fp80` rests in a vector register between operations.
    pub const fn of(ty: Type) -> Self {
        if ty.is_int() || ty.is_pointer() { Self::General } else { Self::Vector }
    }

    pub const fn bits(self) -> u32 {
        match self {
            Self::General => 64,
            Self::Vector => 128,
        }
    }
}

/// A register. Indices below [`Reg::FIRST_VIRTUAL`] are the machine's own, numbered as it encodes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reg(u32);

impl Reg {
    pub const FIRST_VIRTUAL: u32 = 64;

    pub const fn new(bank: Bank, index: u32) -> Self {
        Self(index << 1 | bank as u32)
    }

    pub const fn general(index: u32) -> Self {
        Self::new(Bank::General, index)
    }

    pub const fn vector(index: u32) -> Self {
        Self::new(Bank::Vector, index)
    }

    pub const fn bank(self) -> Bank {
        if self.0 & 1 == 0 { Bank::General } else { Bank::Vector }
    }

    pub const fn index(self) -> u32 {
        self.0 >> 1
    }

    pub const fn is_virtual(self) -> bool {
        self.index() >= Self::FIRST_VIRTUAL
    }
}

/// A condition on the flags, as the target encodes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cond(pub u8);

impl Cond {
    pub const BITS: u32 = 4;

    /// Both targets pair a condition with its opposite in the lowest bit.
    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// Something that the linker places: an index into a list that the function being compiled keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

/// A part of the frame whose offset is not known until after register allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    None,
    Reg(Reg),
    /// Never encoded: frame layout turns it into a register and an offset.
    Slot(Slot),
    Symbol(SymbolId),
}

/// How much of an index register counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Extend {
    Whole,
    /// The low 32 bits, zero-extended.
    Zero,
    /// The low 32 bits, sign-extended.
    Sign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Index {
    pub reg: Reg,
    pub extend: Extend,
    pub shift: u8,
}

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub index: Option<Index>,
    pub offset: i32,
}

impl Address {
    pub const fn at(base: Reg, offset: i32) -> Self {
        Self { base: Base::Reg(base), index: None, offset }
    }

    pub const fn in_slot(slot: Slot, offset: i32) -> Self {
        Self { base: Base::Slot(slot), index: None, offset }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Imm(i64),
    Cond(Cond),
    Mem(Address),
    /// A symbol's address plus an addend.
    Symbol(SymbolId, i32),
    /// Where a branch goes, in bytes from the start of the instruction.
    Target(i32),
}

impl Operand {
    /// Visits the registers that the operand names.
    #[inline]
    pub fn for_each_reg(&mut self, mut visit: impl FnMut(&mut Reg)) {
        match self {
            Self::Reg(reg) => visit(reg),
            Self::Mem(address) => {
                if let Base::Reg(base) = &mut address.base {
                    visit(base);
                }
                if let Some(index) = &mut address.index {
                    visit(&mut index.reg);
                }
            }
            _ => {}
        }
    }
}

/// One instruction: a register for each of its form's outputs, then an operand for each input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub form: FormId,
    pub operands: SmallVec<[Operand; 4]>,
}
