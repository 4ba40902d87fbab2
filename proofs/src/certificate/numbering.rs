//! The numbers by which hints name the blocks and instructions of a function and of what it has inlined.

use downright_ir::{Block, EntityRef, Function, Module, SecondaryMap, Value};

use super::Hint;

/// The function's own blocks and instructions come first, in the order of the source. Each [`Hint::Inlined`] then
/// takes the next numbers: of blocks, for [two places](Self::EXTRA_BLOCKS) and the callee's own; of instructions, for
/// the copy of each parameter and the callee's own.
#[derive(Clone, Debug, Default)]
pub struct Numbering {
    pub block_count: u32,
    pub instruction_count: u32,
    /// Nothing unless the function is to be certified.
    pub tables: Option<Box<Tables>>,
}

/// What the compiler's blocks and values stand for.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub blocks: SecondaryMap<Block, Option<u32>>,
    pub instructions: SecondaryMap<Value, Option<u32>>,
    pub inlined: Vec<Hint>,
    /// Of the function's own source.
    pub digest: u32,
}

impl Numbering {
    /// The place after the call.
    pub const AFTER_CALL: u32 = 0;
    /// The place after the `landingpad` to which the call unwinds.
    pub const AFTER_PAD: u32 = 1;
    pub const EXTRA_BLOCKS: u32 = 2;

    /// `source` has its intrinsics defined, and nothing else done to it.
    pub fn of(module: &Module, source: &Function, certify: bool) -> Self {
        let tables = certify.then(|| {
            let mut tables = Box::new(Tables { digest: super::digest(module, source), ..Tables::default() });
            tables.instructions.resize(source.value_count());
            source.insts().zip(0..).for_each(|(inst, position)| tables.instructions[inst] = Some(position));
            source.blocks.keys().for_each(|block| tables.blocks[block] = Some(block.index() as u32));
            tables
        });
        let instruction_count = source.blocks.values().map(|block| block.insts.len() as u32).sum();
        Self { block_count: source.blocks.len() as u32, instruction_count, tables }
    }
}
