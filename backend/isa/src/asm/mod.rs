//! What inline and module assembly mean: [constraints](constraint), how a [template] is filled in, and the one run of
//! the [system's assembler](system) that turns a module's text into bytes. The compiler and the validator share it.

pub mod constraint;
mod source;
pub mod system;
pub mod template;

pub use source::{Alias, Template};

use crate::{Bank, Reg, Target};

impl Target {
    pub fn syntax(self) -> &'static dyn Syntax {
        match self {
            Self::X86_64 => &crate::x86_64::Assembly,
            Self::AArch64 => &crate::aarch64::Assembly,
        }
    }
}

/// How a target spells registers, constraints and operands.
pub trait Syntax: Sync {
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
pub enum Allowed {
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
pub enum Argument {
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
