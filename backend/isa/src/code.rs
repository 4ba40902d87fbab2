//! Encoded instructions.

use crate::SymbolId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// In the order of their offsets.
    pub relocations: Vec<Relocation>,
}

/// A field that the linker fills in, exactly as an ELF `Rela` states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    /// The target's `R_*` number.
    pub kind: u32,
    pub symbol: SymbolId,
    pub addend: i64,
}
