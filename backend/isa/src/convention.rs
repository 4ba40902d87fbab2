//! Where a calling convention puts things.

use downright_ir::passing::Used;
use downright_ir::{Align, Type};
use smallvec::SmallVec;

use crate::Reg;

/// The place of every piece of a call; see [`downright_ir::passing`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub arguments: SmallVec<[Piece; 8]>,
    pub results: SmallVec<[Piece; 2]>,
    /// What the arguments use up. `stack_bytes` is a multiple of 8.
    pub used: Used,
    /// The alignment that the stack arguments need, where it is more than the usual 16.
    pub stack_align: Align,
    /// The argument piece that the callee must also leave in the first result register, as System V has it for `sret`.
    pub returned_argument: Option<u32>,
    /// The caller-saved registers that this convention has the callee keep as well, as `coldcc` does.
    pub preserved: Vec<Reg>,
}

impl Placement {
    /// Has the callee keep each of `registers` that carries no result.
    pub(crate) fn preserving(self, registers: impl Iterator<Item = Reg>) -> Self {
        let is_free = |&reg: &Reg| self.results.iter().all(|piece| piece.location != Location::Reg(reg));
        Self { preserved: registers.filter(is_free).collect(), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub ty: Type,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// This far above the stack pointer at the call.
    Stack(u32),
    /// `byval`: the piece is a pointer, and `size` bytes from there are copied to the stack.
    Copied {
        offset: u32,
        size: u32,
    },
    /// A result on the x87 stack. The first such result is on top.
    X87,
}

/// The roles of a target's registers.
#[derive(Debug)]
pub struct Registers {
    /// Free for allocation, and lost in a call.
    pub caller_saved: &'static [Reg],
    /// Free for allocation, once saved. The frame pointer is among them if a function may do without one.
    pub callee_saved: &'static [Reg],
    /// How many bits of a callee-saved vector register survive a call.
    pub saved_vector_bits: u32,
    pub general_arguments: &'static [Reg],
    pub vector_arguments: &'static [Reg],
    pub stack_pointer: Reg,
    pub frame_pointer: Reg,
    pub zero: Option<Reg>,
    /// Where a landing pad finds the exception and its selector.
    pub exception: [Reg; 2],
}

impl Registers {
    pub fn allocatable(&self) -> impl Iterator<Item = Reg> + Clone {
        self.caller_saved.iter().chain(self.callee_saved).copied()
    }
}
