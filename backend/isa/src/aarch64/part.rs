//! The operands of an instruction as its assembly text has them.

use yaxpeax_arm::armv8::a64::ShiftStyle;

use super::fields::*;
use crate::{AddressMode, Bank, Field, Form, Immediate, Output, SymbolUse};

/// Where the register fields start.
pub const RD: u8 = 0;
pub const RN: u8 = 5;
pub const RA: u8 = 10;
pub const RM: u8 = 16;

/// How an instruction sees a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// This many bits of a general register, where number 31 is the zero register.
    General(u8),
    /// The same, where number 31 is the stack pointer.
    OrStack(u8),
    /// A whole general register, which the text names by its low half.
    Word,
    /// This many low bits of a vector register.
    Scalar(u8),
    /// This many low bits of a vector register, as lanes of this many.
    Lanes(u8, u8),
    /// A vector register as a table of bytes.
    Table,
    /// The upper half of a vector register.
    Upper,
}

pub const W: View = View::General(32);
pub const X: View = View::General(64);
pub const XSP: View = View::OrStack(64);

impl View {
    pub fn bank(self) -> Bank {
        if matches!(self, Self::General(_) | Self::OrStack(_) | Self::Word) { Bank::General } else { Bank::Vector }
    }

    fn field(self) -> Field {
        if matches!(self, Self::General(_) | Self::Word) { Field::RegOrZero } else { Field::Reg(self.bank()) }
    }
}

/// A relocation that an instruction carries.
#[derive(Clone, Copy, Debug)]
pub struct Specifier {
    /// Its `R_AARCH64_*` number.
    pub kind: u16,
    pub usage: SymbolUse,
    /// What the assembler writes before the symbol.
    pub prefix: &'static str,
}

impl Specifier {
    pub const fn new(kind: u16, usage: SymbolUse, prefix: &'static str) -> Self {
        Self { kind, usage, prefix }
    }

    /// Whether the addition that carries it shifts its immediate by 12.
    pub fn is_shifted(&self) -> bool {
        self.prefix.ends_with("hi12:")
    }
}

/// What a load or store of a pair does with its base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteBack {
    None,
    /// Adds the offset, then accesses memory.
    Before,
    /// Accesses memory, then adds the offset.
    After,
}

/// One operand of the text. It stands for none, one or two of the form's operands, in the same order. A number in a
/// variant is a width in bits, unless it follows a view, where it is the position of the register's field.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Out(View, u8),
    /// An output that is also the first input.
    InOut(View),
    In(View, u8),
    /// An input in the field `Rs`, and after it in the text an output in `Rt`.
    Exchanged(View),
    /// An output in the field `Rs` that is also the first input.
    Compared(View),
    /// A register and the amount of its shift.
    Shifted(u8, ShiftStyle),
    /// A register of this width, and how far it is shifted once extended.
    Extended(u8, ShiftStyle),
    /// A plain number and the position of its field.
    Unsigned(&'static Immediate, u8),
    /// A vector register in the field `Rn`, and the number of one of its lanes of this width, which goes at this position.
    Lane(u8, u8),
    /// An output that is also the first input, and the number of the lane of this width that changes.
    ChangedLane(u8),
    /// The amount of a shift to the right in lanes of this width.
    RightShift(u8),
    /// The eight bits that `movi` repeats.
    Byte,
    Imm12,
    Bitmask(u8),
    /// A halfword in its place, as one number.
    Wide(u8),
    /// A halfword, and its shift.
    Halfword(u8),
    /// The amount of a left shift, which fills both fields of a bit-field move.
    LeftShift(u8),
    /// The bits of a float.
    ShortFloat(u8),
    /// A register and the number of a bit in it.
    TestedBit,
    Cond,
    /// A condition whose opposite is encoded.
    InverseCond,
    /// The condition in the mnemonic of a branch.
    BranchCond,
    /// The address of this many bits, in the scaled, the unscaled or the indexed encoding.
    Single(u8),
    /// The address of two registers of this many bits.
    Pair(u8, WriteBack),
    /// An address that is only a register.
    Base,
    /// An address that an addition computes.
    Sum,
    Symbol(&'static Specifier),
    /// An address made of a register and the low bits of a symbol.
    PageOffset(&'static Specifier),
    /// A symbol that only marks the instruction for the linker.
    Marker(&'static Specifier),
    /// A branch's target, in a field of this many bits.
    Target(u8),
    /// The target of `adr`, which counts in bytes.
    ByteTarget,
    /// The zero register, which the opcode bits name and the text leaves out.
    ImpliedZero(View),
    /// A number that the opcode bits hold and the text leaves out.
    Implied(u16),
    /// Text for what the opcode bits hold.
    Text(&'static str),
}

/// The field that holds a shift's amount, or a bit's number.
pub fn bit_number(width: u8) -> &'static Immediate {
    [&UIMM3, &UIMM4, &UIMM5, &UIMM6][scale(width) as usize]
}

fn lane_number(width: u8) -> &'static Immediate {
    [&UIMM4, &UIMM3, &UIMM2, &UIMM1][scale(width) as usize]
}

/// The logarithm of a size in bytes.
pub fn scale(bits: u8) -> u32 {
    bits.trailing_zeros() - 3
}

impl Part {
    /// Adds the operands that the part stands for to a form.
    pub fn declare(self, form: &mut Form) {
        let mut input = |field| form.inputs.push(field);
        let by_width = |width, narrow, wide| Field::Imm(if width == 32 { narrow } else { wide });
        let memory = |mode: &'static AddressMode| Field::Mem(mode);
        match self {
            Self::Out(view, _) => form.outputs.push(Output::Reg(view.bank())),
            Self::InOut(view) | Self::Compared(view) => {
                input(Field::Reg(view.bank()));
                form.outputs.push(Output::Tied(0));
            }
            Self::Exchanged(view) => {
                input(view.field());
                form.outputs.push(Output::Reg(view.bank()));
            }
            Self::In(view, _) => input(view.field()),
            Self::Shifted(width, _) => form.inputs.extend([Field::RegOrZero, Field::Imm(bit_number(width))]),
            Self::Extended(..) => form.inputs.extend([Field::RegOrZero, Field::Imm(&EXTEND_SHIFT)]),
            Self::Unsigned(field, _) => input(Field::Imm(field)),
            Self::Lane(width, _) => form.inputs.extend([Field::Reg(Bank::Vector), Field::Imm(lane_number(width))]),
            Self::ChangedLane(width) => {
                form.inputs.extend([Field::Reg(Bank::Vector), Field::Imm(lane_number(width))]);
                form.outputs.push(Output::Tied(0));
            }
            Self::RightShift(width) => input(Field::Imm(&RIGHT_SHIFT[scale(width) as usize])),
            Self::Byte => input(Field::Imm(&UIMM8)),
            Self::Imm12 => input(Field::Imm(&IMM12)),
            Self::Bitmask(width) => input(by_width(width, &BITMASK32, &BITMASK64)),
            Self::Wide(width) => input(by_width(width, &WIDE32, &WIDE64)),
            Self::Halfword(width) => {
                form.inputs.extend([Field::Imm(&UIMM16), by_width(width, &HALFWORD32, &HALFWORD64)]);
            }
            Self::LeftShift(width) => input(Field::Imm(bit_number(width))),
            Self::ShortFloat(width) => input(by_width(width, &SHORT_FLOAT, &SHORT_DOUBLE)),
            Self::TestedBit => form.inputs.extend([Field::RegOrZero, Field::Imm(&UIMM6)]),
            Self::Cond | Self::InverseCond | Self::BranchCond => input(Field::Cond),
            Self::Single(bits) => input(memory(&SINGLE[scale(bits) as usize])),
            Self::Pair(bits, _) => input(memory([&PAIR32, &PAIR64, &PAIR128][scale(bits) as usize - 2])),
            Self::Base => input(memory(&BASE)),
            Self::Sum => input(memory(&SUM)),
            Self::Symbol(specifier) | Self::Marker(specifier) => input(Field::Symbol(specifier.usage)),
            Self::PageOffset(specifier) => form.inputs.extend([XSP.field(), Field::Symbol(specifier.usage)]),
            Self::Target(_) | Self::ByteTarget => input(Field::Target),
            Self::ImpliedZero(_) | Self::Implied(_) | Self::Text(_) => {}
        }
    }
}
