//! Where each variable needs a phi: the iterated dominance frontier of its stores, as far as it is live there.
//!
//! Frontiers can take quadratic space, so they are walked and not stored, after Sreedhar and Gao.

use std::collections::BinaryHeap;

use downright_ir::cfg::{Cfg, Dominators, Groups};
use downright_ir::{Block, EntityRef, Function, Op};

use super::{Variable, Variables};

/// A variable that is live in more blocks is taken to be live in all, at the price of some dead phis.
const MAX_LIVE_BLOCKS: usize = 512;

/// A set of blocks for one variable at a time, which needs no clearing for the next.
struct Marks(Vec<Option<Variable>>);

impl Marks {
    fn contains(&self, variable: Variable, block: Block) -> bool {
        self.0[block.index()] == Some(variable)
    }

    /// Returns whether the block is new.
    fn insert(&mut self, variable: Variable, block: Block) -> bool {
        self.0[block.index()].replace(variable) != Some(variable)
    }
}

pub fn find(function: &Function, cfg: &Cfg, dominators: &Dominators, variables: &Variables) -> Vec<(Block, Variable)> {
    let (writers, readers) = blocks_by_variable(function, cfg, variables);
    let (levels, reach) = levels(function, dominators);
    let [mut writes, mut live, mut walked, mut joined] = [(); 4].map(|()| Marks(vec![None; function.blocks.len()]));
    let (mut joins, mut pending, mut roots) = (Vec::new(), Vec::new(), BinaryHeap::new());
    for variable in variables.types.keys().filter(|variable| !readers.get(variable.index()).is_empty()) {
        for &writer in writers.get(variable.index()) {
            writes.insert(variable, writer);
            if reach[writer.index()] <= levels[writer.index()] {
                roots.push((levels[writer.index()], writer));
            }
        }
        if roots.is_empty() {
            continue;
        }

        let mut live_blocks = 0;
        pending.extend(readers.get(variable.index()));
        while let Some(block) = pending.pop() {
            if live_blocks <= MAX_LIVE_BLOCKS && live.insert(variable, block) {
                live_blocks += 1;
                pending.extend(cfg.predecessors(block).iter().filter(|&&from| !writes.contains(variable, from)));
            }
        }
        let is_live = |block| live_blocks > MAX_LIVE_BLOCKS || live.contains(variable, block);

        // An edge out of a root's subtree that goes no deeper than the root leads to the root's frontier.
        while let Some((level, root)) = roots.pop() {
            pending.push(root);
            while let Some(block) = pending.pop() {
                if reach[block.index()] > level || !walked.insert(variable, block) {
                    continue;
                }
                for &join in &function.blocks[block].successors {
                    if levels[join.index()] <= level && is_live(join) && joined.insert(variable, join) {
                        joins.push((join, variable));
                        roots.push((levels[join.index()], join));
                    }
                }
                pending.extend(dominators.children(block));
            }
        }
    }
    joins
}

/// The depth of each block in the dominator tree, and the least depth that an edge from its subtree leads to.
fn levels(function: &Function, dominators: &Dominators) -> (Vec<u32>, Vec<u32>) {
    let (mut levels, mut reach) = (vec![0; function.blocks.len()], vec![u32::MAX; function.blocks.len()]);
    for &block in dominators.preorder() {
        levels[block.index()] = dominators.immediate(block).map_or(0, |parent| levels[parent.index()] + 1);
    }
    for &block in dominators.preorder().iter().rev() {
        let own = function.blocks[block].successors.iter().map(|successor| levels[successor.index()]);
        let below = dominators.children(block).iter().map(|child| reach[child.index()]);
        reach[block.index()] = own.chain(below).min().unwrap_or(u32::MAX);
    }
    (levels, reach)
}

/// For each variable, the blocks that store it, and the blocks that load it before they store it.
fn blocks_by_variable(function: &Function, cfg: &Cfg, variables: &Variables) -> (Groups<Block>, Groups<Block>) {
    let (mut writers, mut readers) = (Vec::new(), Vec::new());
    let [mut written, mut touched] = [(); 2].map(|()| vec![None; variables.types.len()]);
    for &block in cfg.reverse_postorder() {
        for &inst in &function.blocks[block].insts {
            let Some(variable) = variables.accessed[inst].expand().map(Variable::index) else { continue };
            let is_first = touched[variable].replace(block) != Some(block);
            match function[inst].op {
                Op::Load if is_first => readers.push((variable, block)),
                Op::Store if written[variable].replace(block) != Some(block) => writers.push((variable, block)),
                _ => {}
            }
        }
    }
    (Groups::new(variables.types.len(), &writers), Groups::new(variables.types.len(), &readers))
}
