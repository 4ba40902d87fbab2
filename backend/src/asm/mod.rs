//! Inline and module assembly.
//!
//! [`simplify_assembly`] settles each operand's constraint, selection gives the operands their [roles](registers), and
//! after allocation the [template] is filled in. The [system's assembler](system) then gets all of a module's text at
//! once. Its bytes are spliced into the functions, and the object takes over whatever else it made.

pub(crate) mod constraint;
pub(crate) mod registers;
mod simplify;
mod source;
pub(crate) mod system;
pub(crate) mod template;

use downright_ir::{Align, FloatFormat};
use downright_isa::{Bank, Reg, Target};
use smallvec::SmallVec;

pub use simplify::simplify_assembly;
pub(crate) use source::{Alias, Template};

pub(crate) fn syntax(target: Target) -> &'static dyn Syntax {
    match target {
        Target::X86_64 => &crate::x86_64::Assembly,
        Target::AArch64 => &crate::aarch64::Assembly,
    }
}

/// How a target spells registers, constraints and operands.
pub(crate) trait Syntax: Sync {
    /// What a name in braces stands for, in lower case. `None` for a register that compiled code never uses.
    fn named(&self, name: &str) -> Option<Allowed>;

    /// The same for a clobber, which may also name a part that no operand can be in.
    fn clobbered(&self, name: &str) -> Option<Allowed> {
        self.named(name)
    }

    /// What a constraint code other than `m`, `i`, `n`, `s`, `g` and `X` allows.
    fn code(&self, code: &str) -> Option<Allowed>;

    /// Whether a memory operand may be a slot or a symbol, and not only a register that holds the address.
    fn has_rich_addresses(&self) -> bool;

    /// `None` if the modifier does not apply to the operand.
    fn spell(&self, operand: &Argument, modifier: Option<u8>, intel: bool) -> Option<String>;

    /// The instructions that turn a condition on the flags into 0 or 1. `None` if there is no such condition.
    fn read_flag(&self, condition: &str, to: Reg) -> Option<String>;

    /// The mnemonic of the unconditional branch.
    fn jump(&self) -> &'static str;

    /// What the system's assembler is told, besides its output.
    fn assembler_options(&self) -> &'static [&'static str];
}

/// What one code of a constraint allows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Allowed {
    /// Any register of the bank whose bit is set.
    Class(Bank, u64),
    Reg(Reg),
    /// The low and the high half of a wide integer. A narrow one may be in either.
    Pair(Reg, Reg),
    /// A place on the x87 stack, from the top, or any place.
    X87(Option<u8>),
    Flag,
    Memory,
    Number(fn(i64) -> bool),
    Symbol,
}

impl Allowed {
    pub const GENERAL: Self = Self::Class(Bank::General, u64::MAX);
    pub const VECTOR: Self = Self::Class(Bank::Vector, u64::MAX);
}

/// An operand as a template gets it.
pub(crate) enum Argument {
    /// With the width of its value.
    Reg(Reg, u32),
    /// The low and the high half of a wide integer.
    Pair(Reg, Reg),
    X87(u8),
    Number(i64),
    /// A symbol, and any offset from it.
    Symbol(String),
    /// The memory at a register plus an offset.
    Based(Reg, i32),
    /// The memory at a symbol and any offset from it.
    At(String),
}

/// One use of inline assembly. Each `usize` is an index into the operands of its instruction.
#[derive(Debug, Default)]
pub(crate) struct Site {
    pub template: Box<[u8]>,
    pub intel: bool,
    /// What each operand of the template is.
    pub operands: Vec<Slot>,
    /// The conditions to read once the template has run.
    pub flags: Vec<(usize, String)>,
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
    /// A flag, or a register that nothing reads.
    Unnamed,
}

/// What the assembler made of a template.
pub(crate) struct Fragment<'f> {
    pub bytes: &'f [u8],
    pub align: Align,
}
