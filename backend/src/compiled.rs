//! A function as machine code, ready for an object file.

use std::ops::Range;

use downright_ir::{Align, Block, Constant, GlobalId, LandingPad, MetadataId, PadId, PrimaryMap, Symbol};
use downright_isa::{Code, Reg};
use downright_proofs::certificate::Hint;

/// All offsets count from the function's first byte.
#[derive(Debug)]
pub struct Compiled {
    pub id: GlobalId,
    pub align: Align,
    pub code: Code,
    /// What each [`SymbolId`](downright_isa::SymbolId) in the relocations stands for.
    pub referents: Vec<Referent>,
    /// The targets of each jump table.
    pub tables: Vec<Vec<u32>>,
    /// Where each block that a `blockaddress` names starts.
    pub taken_blocks: Vec<(Block, u32)>,
    /// How the frame changes, from each offset on.
    pub unwind: Vec<(u32, Unwind)>,
    pub exceptions: Exceptions,
    /// The `!dbg` location of the code from each offset on.
    pub locations: Vec<(u32, Option<MetadataId>)>,
    /// Where the prologue ends.
    pub body_start: u32,
    /// The bytes that come from each template of inline assembly. Their relocations are not among those of `code`.
    pub assembly: Vec<Range<u32>>,
    /// Empty unless the function is certified.
    pub hints: Vec<Hint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    Symbol(Symbol),
    /// Read-only bytes, aligned to their number, which is a power of two.
    Literal {
        bytes: u8,
        value: u128,
    },
    /// An index into [`Compiled::tables`]. Each entry is the distance from the table to its target, in 32 bits.
    Table(u32),
}

/// A step of DWARF's call frame information. The CFA is the stack pointer as it was before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The CFA is now this register plus this offset.
    Cfa(Reg, i32),
    /// The same, in the register that it was already counted from.
    CfaOffset(i32),
    /// The caller's value of the register lies at this offset from the CFA.
    Saved(Reg, i32),
    Restored(Reg),
    RememberState,
    RestoreState,
    /// AArch64: the return address has been signed, or authenticated.
    ToggleSigned,
}

#[derive(Debug, Default)]
pub struct Exceptions {
    /// The call instruction of each `invoke`, in order. An exception passes through any other call.
    pub covered: Vec<Covered>,
    pub pads: PrimaryMap<PadId, LandingPad>,
    /// Every type that a pad names or the code asks about. A type's selector is its position here, from 1.
    pub types: Vec<Constant>,
}

#[derive(Clone, Debug)]
pub struct Covered {
    pub range: Range<u32>,
    pub handler: u32,
    pub pad: PadId,
}
