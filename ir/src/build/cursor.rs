//! Where a pass is, and what it has yet to bring up to date.

use crate::{Block, BlockData, EntityRef, Function, Op, Substitution, Value};

pub struct Cursor {
    /// Where new instructions go.
    pub(super) block: Block,
    /// The block of the source that is being listed anew.
    pub(super) source: Block,
    /// How many blocks the source has.
    source_blocks: usize,
    /// For each new block, the block of the source that it is part of.
    pub(super) sources: Vec<Block>,
    /// Whether phis may have lost or gained predecessors.
    pub(super) edges_changed: bool,
    pub(super) substitution: Substitution,
    /// Fixed `alloca`s that the entry block has yet to list.
    pub(super) slots: Vec<Value>,
    /// The last block's old list, for the next one to fill.
    spare: Vec<Value>,
}

impl Cursor {
    pub fn new(function: &Function) -> Self {
        Self {
            block: Block::ENTRY,
            source: Block::ENTRY,
            source_blocks: function.blocks.len(),
            sources: Vec::new(),
            edges_changed: false,
            substitution: Substitution::default(),
            slots: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// The block of the source that is being listed anew.
    pub fn source(&self) -> Block {
        self.source
    }

    pub(super) fn open(&mut self, function: &mut Function, block: Block) -> BlockData {
        (self.block, self.source) = (block, block);
        let (data, insts) = (&mut function.blocks[block], std::mem::take(&mut self.spare));
        std::mem::replace(data, BlockData { insts, address_taken: data.address_taken, ..BlockData::default() })
    }

    pub(super) fn close(&mut self, old: BlockData) {
        self.spare = old.insts;
        self.spare.clear();
    }

    pub(super) fn finish(&mut self, function: &mut Function) {
        if !self.slots.is_empty() {
            function.blocks[Block::ENTRY].insts.splice(..0, self.slots.drain(..));
        }
        if self.edges_changed {
            self.mend_phis(function);
        }
        function.substitute(&self.substitution);
    }

    /// Gives each phi of the source an entry for each predecessor that its block has now. A new block passes on what
    /// the block that it is part of did.
    fn mend_phis(&self, function: &mut Function) {
        let mut edges = Vec::new();
        for (from, data) in function.blocks.iter() {
            let has_old_phis =
                |to: &&Block| to.index() < self.source_blocks && function[function.blocks[**to].insts[0]].op == Op::Phi;
            edges.extend(data.successors.iter().filter(has_old_phis).map(|&to| (to, from)));
        }
        edges.sort_unstable();
        edges.dedup();
        let source =
            |block: Block| block.index().checked_sub(self.source_blocks).map_or(block, |new| self.sources[new]);
        let mut passed = vec![None; self.source_blocks];
        let (mut predecessors, mut args, mut edges) = (Vec::new(), Vec::new(), edges.into_iter().peekable());
        for block in (0..self.source_blocks).map(Block::new) {
            predecessors.clear();
            predecessors.extend(std::iter::from_fn(|| Some(edges.next_if(|edge| edge.0 == block)?.1)));
            for index in 0..function.phis(block).len() {
                let phi = function.blocks[block].insts[index];
                let incoming = function.incoming(phi);
                if incoming == predecessors {
                    continue;
                }
                incoming.iter().zip(function.args(phi)).for_each(|(from, &arg)| passed[from.index()] = Some(arg));
                args.clear();
                args.extend(predecessors.iter().filter_map(|&from| passed[source(from).index()]));
                function.set_incoming(phi, &args, &predecessors);
            }
        }
    }
}
