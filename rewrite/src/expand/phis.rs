//! Brings phis up to date with the edges, once for the whole function.

use downright_ir::{Block, EntityRef, Op};

use super::Expander;

impl Expander<'_> {
    /// Gives each phi of the source an entry for each predecessor that its block has now. A new block passes on what
    /// the block that it is part of did.
    pub(super) fn mend_phis(&mut self) {
        let function = &mut *self.function;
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
