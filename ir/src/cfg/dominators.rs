//! The dominator tree.

use std::ops::Range;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use petgraph::visit::{Dfs, Walker};

use super::{Cfg, Graph, Groups, UNREACHED, number};
use crate::{Block, Function};

pub struct Dominators {
    immediate: Vec<PackedOption<Block>>,
    children: Groups<Block>,
    preorder: Vec<Block>,
    /// The part of `preorder` that each block dominates.
    subtrees: Vec<Range<u32>>,
}

impl Dominators {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let (count, order) = (function.blocks.len(), cfg.reverse_postorder());
        let immediate = immediate_dominators(function, cfg);
        let edges: Vec<_> =
            order.iter().filter_map(|&block| Some((immediate[block.index()].expand()?.index(), block))).collect();
        let children = Groups::new(count, &edges);

        let mut sizes = vec![1; count];
        edges.iter().rev().for_each(|&(parent, block)| sizes[parent] += sizes[block.index()]);
        let mut subtrees = vec![UNREACHED..UNREACHED; count];
        let mut preorder = order.to_vec();
        for &block in order {
            if block == Block::ENTRY {
                subtrees[0] = 0..sizes[0];
            }
            let mut next = subtrees[block.index()].start + 1;
            for &child in children.get(block.index()) {
                preorder[next as usize] = child;
                subtrees[child.index()] = next..next + sizes[child.index()];
                next += sizes[child.index()];
            }
        }
        Self { immediate, children, preorder, subtrees }
    }

    /// The nearest strict dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.immediate[block.index()].expand()
    }

    /// The blocks that this one immediately dominates, in reverse postorder.
    #[inline]
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get(block.index())
    }

    /// The reachable blocks, each followed at once by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Whether every path from the entry to `below` passes through `above`. So a block dominates itself, and every
    /// block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let position = self.subtrees[below.index()].start;
        position == UNREACHED || self.subtrees[above.index()].contains(&position)
    }
}

/// The Semi-NCA algorithm of Georgiadis, on blocks numbered in depth-first order. petgraph's own algorithm hashes
/// each block, and takes quadratic time on a long chain of early exits.
fn immediate_dominators(function: &Function, cfg: &Cfg) -> Vec<PackedOption<Block>> {
    let mut immediate = vec![PackedOption::default(); function.blocks.len()];
    if cfg.reverse_postorder().len() < 2 {
        return immediate;
    }
    let mut order = Vec::with_capacity(cfg.reverse_postorder().len());
    order.extend(Dfs::new(Graph(function), Block::ENTRY).iter(Graph(function)));
    let numbers = number(&order, function.blocks.len());
    let predecessors = |at: usize| cfg.predecessors(order[at]).iter().map(|block| numbers[block.index()] as usize);

    // Every predecessor that the search met earlier is an ancestor, so the latest of them is the parent.
    let mut parents: Vec<usize> =
        (0..order.len()).map(|at| predecessors(at).filter(|&from| from < at).max().unwrap_or(0)).collect();
    let mut ancestors = parents.clone();
    let mut semi: Vec<usize> = (0..order.len()).collect();
    // The least semidominator on the path from a block up to, but excluding, its entry in `ancestors`.
    let mut least = semi.clone();
    let mut path = Vec::new();
    for at in (1..order.len()).rev() {
        for from in predecessors(at) {
            let mut top = from;
            while ancestors[top] > at {
                path.push(top);
                top = ancestors[top];
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestors[below] = ancestors[top];
                top = below;
            }
            semi[at] = semi[at].min(least[from]);
        }
        least[at] = semi[at];
    }
    for at in 1..order.len() {
        while parents[at] > semi[at] {
            parents[at] = parents[parents[at]];
        }
        immediate[order[at].index()] = order[parents[at]].into();
    }
    immediate
}
