//! What the compiler tells the validator. All of it is hints: a wrong one can make a proof fail, never succeed.
//!
//! Offsets in code count from the function's first byte, and offsets in the frame from the canonical frame address,
//! which is the stack pointer before the call. Blocks and instructions are numbered in the order of the source, once
//! its intrinsics have been replaced by their definitions; [`Numbering`] says how inlined ones follow.

mod digest;
mod format;
mod numbering;

use downright_isa::asm::Argument;
use serde::{Deserialize, Serialize};

pub use digest::digest;
pub use format::{SECTION, Unreadable};
pub use numbering::{Numbering, Tables};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Certificate {
    pub functions: Vec<FunctionHints>,
    pub rules: Vec<UserRules>,
}

/// A file of rules that the compiler had besides the built-in ones. The validator proves each again before it uses it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserRules {
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionHints {
    /// The function's name in the IR.
    pub name: Box<[u8]>,
    pub hints: Vec<Hint>,
}

/// Stored certificates number the variants by position, so a new one goes last and an old one never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hint {
    /// The cuts are listed so that each comes after those that lead to it, other than round a loop.
    Cut(Cut),
    /// Where a fixed `alloca` lies. One that is more aligned than the stack starts at the next such address. An
    /// `alloca` with no place has been promoted.
    Local {
        instruction: u32,
        offset: i32,
    },
    /// Where a variadic function saves its argument registers.
    SavedRegisters {
        offset: i32,
    },
    Canary {
        offset: i32,
    },
    /// What a `blockaddress` stands for.
    BlockAddress {
        block: u32,
        offset: u32,
    },
    /// The call instruction that ends here does an operation's work, and matches no call of the source.
    RuntimeCall {
        end: u32,
    },
    /// What `llvm.is.constant` or `llvm.objectsize` gave.
    Answer {
        instruction: u32,
        value: u64,
    },
    /// The code may reuse what an earlier load or store saw.
    Optimised,
    /// The [`digest`] of the body that was compiled. It picks the wording of a failure, and never a verdict.
    Source {
        digest: u32,
    },
    /// The sites are listed in the order of the code.
    Assembly(AssemblySite),
    /// A cut, listed among the others, for a block that has no code: control is at once at the next cut.
    EmptyCut(Cut),
    /// Where the prologue leaves the stack pointer, in a function that moves it further. From then on it has this
    /// alignment, and so many bytes above it are kept for the arguments of calls.
    Floor {
        offset: i32,
        outgoing: u32,
        align: u64,
    },
    /// Where the frame pointer points, in a function that reads its frame record.
    FrameRecord {
        offset: i32,
    },
    /// What starts at this offset in the code. The steps are listed in the order of the code.
    Step {
        offset: u32,
        step: FrameStep,
    },
    /// The source of a function, which is numbered among the globals, has taken the place of a call.
    Inlined {
        instruction: u32,
        callee: u32,
    },
}

impl Hint {
    /// The instruction that it speaks of.
    pub fn instruction_mut(&mut self) -> Option<&mut u32> {
        match self {
            Self::Local { instruction, .. }
            | Self::Answer { instruction, .. }
            | Self::Assembly(AssemblySite { instruction, .. })
            | Self::Inlined { instruction, .. } => Some(instruction),
            _ => None,
        }
    }
}

/// Something that the code does for the frame's sake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrameStep {
    /// The stack pointer goes down by a constant, with probes.
    Probe,
    Realign,
    /// For a dynamic `alloca`.
    Allocate,
    /// The stack pointer is read for `llvm.stacksave`.
    Save,
    /// For `llvm.stackrestore`.
    Restore,
    /// No instruction, but a value is held for `llvm.fake.use`.
    Retain,
}

/// A place where paths of the code meet, and the block whose start it corresponds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    pub offset: u32,
    pub block: u32,
    /// For the top of a loop, the position among the cuts of the last one from which control comes back.
    pub loop_end: Option<u32>,
    /// The registers that may yet be read: a bit for each general one, and from bit 32 for each vector one.
    pub live: u64,
}

/// The code that a call of inline assembly became.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AssemblySite {
    pub instruction: u32,
    /// The template's bytes, and then those that read any flag outputs.
    pub start: u32,
    pub end: u32,
    /// One for each constraint.
    pub operands: Vec<Argument<Named>>,
}

/// An offset from a global, which is numbered in the order of the source, or from one of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub global: u32,
    pub block: Option<u32>,
    pub offset: i32,
}
