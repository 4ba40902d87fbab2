//! Where a calling convention puts things.

use downright_ir::passing::{Carrier, Used};
use downright_ir::{Align, Param, Signature, Type};
use smallvec::SmallVec;

use crate::{Bank, Reg};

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

/// The parameters before any `...`.
pub(crate) fn named(signature: &Signature) -> &[Param] {
    &signature.params[..signature.fixed.map_or(signature.params.len(), |fixed| fixed as usize)]
}

/// An integer as words, unless they would add up to more than a type can hold.
pub(crate) fn in_words(bits: u32) -> Option<Carrier> {
    let count = bits.div_ceil(64);
    (64 * count <= Type::MAX_INT_BITS).then(|| Carrier { container: Type::int(64 * count), piece: Type::I64, count })
}

/// Hands out a call's argument registers and its stack, in order.
pub(crate) struct Placer {
    registers: &'static Registers,
    pub placement: Placement,
    pub stack_bytes: u64,
}

impl Placer {
    pub fn new(registers: &'static Registers) -> Self {
        Self { registers, placement: Placement::default(), stack_bytes: 0 }
    }

    /// A bank's argument registers, and how many of them are taken.
    fn bank(&mut self, bank: Bank) -> (&'static [Reg], &mut u32) {
        match bank {
            Bank::General => (self.registers.general_arguments, &mut self.placement.used.general),
            Bank::Vector => (self.registers.vector_arguments, &mut self.placement.used.vector),
        }
    }

    pub fn registers_left(&mut self, bank: Bank) -> usize {
        let (registers, used) = self.bank(bank);
        registers.len() - *used as usize
    }

    pub fn register(&mut self, bank: Bank) -> Option<Reg> {
        let (registers, used) = self.bank(bank);
        registers.get(*used as usize).inspect(|_| *used += 1).copied()
    }

    /// The offset of this many more bytes on the stack.
    pub fn reserve(&mut self, size: u64, align: Align) -> u32 {
        if align.bytes() > 16 {
            self.placement.stack_align = self.placement.stack_align.max(align);
        }
        let offset = self.stack_bytes.next_multiple_of(align.bytes());
        self.stack_bytes = offset.saturating_add(size);
        offset as u32
    }

    pub fn push(&mut self, ty: Type, location: Location) {
        self.placement.arguments.push(Piece { ty, location });
    }

    /// Puts a piece in the next register, or else on the stack.
    pub fn piece(&mut self, ty: Type, size: u64, align: Align) {
        let location = self.register(Bank::of(ty)).map(Location::Reg);
        let location = location.unwrap_or_else(|| Location::Stack(self.reserve(size, align)));
        self.push(ty, location);
    }

    /// Copies a `byval` argument to the stack, in at least a word of its own.
    pub fn copy(&mut self, ty: Type, size: u64, align: Align) {
        let offset = self.reserve(size.max(8), align.max(Align::covering(8)));
        self.push(ty, Location::Copied { offset, size: size as u32 });
    }

    pub fn finish(mut self) -> Placement {
        self.placement.used.stack_bytes = self.stack_bytes.next_multiple_of(8) as u32;
        self.placement
    }
}
