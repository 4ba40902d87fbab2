//! What inline and module assembly mean: [constraints](constraint), how a [template] is filled in, and the one run of
//! the [system's assembler](system) that turns a module's text into bytes. The compiler and the validator share it.

pub mod constraint;
mod source;
pub mod system;
pub mod template;

use serde::{Deserialize, Serialize};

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

/// Where an operand is. Each `S` is a symbol with any offset from it; a template gets them as text.
///
/// Stored certificates number the variants by position, so a new one goes last and an old one never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Argument<S = String> {
    /// With the width of its value.
    Reg(Reg, u32),
    /// The low and the high half of a wide integer.
    Pair(Reg, Reg),
    /// A condition on the flags, which is read into this register once the template has run.
    Flag(Reg),
    /// This far from the top of the x87 stack.
    X87(u8),
    Number(i64),
    Symbol(S),
    /// The memory at a register plus an offset.
    Based(Reg, i32),
    /// The memory at a symbol.
    At(S),
}

impl<S> Argument<S> {
    pub fn try_map<T>(self, convert: impl FnOnce(S) -> Option<T>) -> Option<Argument<T>> {
        Some(match self {
            Self::Reg(reg, bits) => Argument::Reg(reg, bits),
            Self::Pair(low, high) => Argument::Pair(low, high),
            Self::Flag(reg) => Argument::Flag(reg),
            Self::X87(place) => Argument::X87(place),
            Self::Number(number) => Argument::Number(number),
            Self::Symbol(symbol) => Argument::Symbol(convert(symbol)?),
            Self::Based(base, offset) => Argument::Based(base, offset),
            Self::At(symbol) => Argument::At(convert(symbol)?),
        })
    }
}
