//! Inline and module assembly.
//!
//! [`downright_isa::define`] has settled each operand's constraint. Selection gives the operands their
//! [roles](registers), and after allocation the template is filled in. The system's assembler then gets all of a
//! module's text at once. Its [output] is spliced into the functions, and the object takes over whatever else it made.

pub(crate) mod output;
pub(crate) mod registers;

use downright_ir::{Align, FloatFormat, InlineAsm};
use downright_isa::Reg;
use smallvec::SmallVec;

/// One use of inline assembly. Each `usize` is an index into the operands of its instruction.
#[derive(Debug, Default)]
pub(crate) struct Site {
    pub asm: InlineAsm,
    /// The position of its call in the source, if the function is certified.
    pub instruction: Option<u32>,
    /// What each operand of the template is.
    pub operands: Vec<Slot>,
    /// The inputs that belong in a register that is never allocated, and so are copied there.
    pub copied_in: Vec<(usize, Reg)>,
    pub copied_out: Vec<(usize, Reg)>,
    /// What is pushed on the x87 stack before, and popped after, each from the top.
    pub pushed: Vec<(usize, FloatFormat)>,
    pub popped: Vec<(usize, FloatFormat)>,
    /// Whether it needs the frame of a function that calls: an aligned stack, no red zone, a saved return address.
    pub calls: bool,
    pub takes_frame_pointer: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Slot {
    /// One register or two, and the width of the value.
    Registers(SmallVec<[usize; 2]>, u32),
    /// A number, a symbol or an address.
    Operand(usize),
    X87(u8),
    /// The register that a condition is read into.
    Flag(usize),
}

/// What the assembler made of a template.
pub(crate) struct Fragment<'f> {
    pub bytes: &'f [u8],
    pub align: Align,
}
