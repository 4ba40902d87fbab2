//! The machine instructions and calling conventions of Downright's targets.
//!
//! A target is a table of [`Form`]s. Each form states its operands and its meaning, and the target can encode and
//! decode it. The compiler, the rule prover and the tests against real processors all read that one table.

pub mod aarch64;
pub mod asm;
mod code;
mod convention;
mod define;
mod features;
mod form;
mod hardening;
mod lanes;
mod machine;
mod operand;
mod target;
pub mod x86_64;

pub use code::{Code, Relocation};
pub use convention::{Location, Piece, Placement, Registers};
pub use define::{define, define_all_but_resume, define_exactly, define_resume};
pub use features::Features;
pub use form::{AddressMode, AddressShape, BaseKind, Field, Form, FormId, Immediate, Output, SymbolUse};
pub use hardening::{Hardening, Signing};
pub use machine::{Flags, Input, Machine, Memory, MemoryAccess, Region, State, effective_address};
pub use operand::{Address, Bank, Base, Cond, Extend, Index, Inst, Operand, Reg, Slot, SymbolId};
pub use target::{Isa, Target};
