//! Analyses of control flow. Each describes the function as it was when the analysis was made.

mod dominators;
mod loops;

use cranelift_entity::{EntityRef, EntitySet};
use petgraph::visit::{DfsPostOrder, GraphBase, IntoNeighbors, VisitMap, Visitable, Walker};

pub use dominators::Dominators;
pub use loops::{Loop, Loops};

use crate::{Block, Function};

/// The number of a block that the entry does not reach.
const UNREACHED: u32 = u32::MAX;

/// The blocks that the entry reaches, and the edges into them.
pub struct Cfg {
    order: Vec<Block>,
    positions: Vec<u32>,
    predecessors: Groups<Block>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut order = Vec::with_capacity(count);
        if count > 0 {
            order.extend(DfsPostOrder::new(Graph(function), Block::ENTRY).iter(Graph(function)));
            order.reverse();
        }
        let mut edges = Vec::with_capacity(2 * order.len());
        let mut latest = vec![UNREACHED; count];
        for &from in &order {
            for &to in &function.blocks[from].successors {
                if std::mem::replace(&mut latest[to.index()], from.as_u32()) != from.as_u32() {
                    edges.push((to.index(), from));
                }
            }
        }
        Self { positions: number(&order, count), order, predecessors: Groups::new(count, &edges) }
    }

    /// The distinct reachable blocks that lead to this one, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block.index())
    }

    /// The reachable blocks, each after its dominators, and the first target of a branch before the second.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in the reverse postorder.
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.positions[block.index()] as usize
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block.index()] != UNREACHED
    }
}

/// The index in `order` of each of `count` blocks.
fn number(order: &[Block], count: usize) -> Vec<u32> {
    let mut numbers = vec![UNREACHED; count];
    (0..).zip(order).for_each(|(number, block)| numbers[block.index()] = number);
    numbers
}

/// A list of items for each of a dense range of keys, all in one allocation.
pub struct Groups<T> {
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Groups items by their keys, which are below `keys`, and keeps their order within a group.
    pub fn new(keys: usize, pairs: &[(usize, T)]) -> Self {
        let mut bounds = vec![0; keys + 1];
        pairs.iter().for_each(|&(key, _)| bounds[key] += 1);
        (0..keys).for_each(|key| bounds[key + 1] += bounds[key]);
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            bounds[key] -= 1;
            items[bounds[key] as usize] = item;
        }
        Self { bounds, items }
    }

    #[inline]
    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.bounds[key] as usize..self.bounds[key + 1] as usize]
    }
}

/// A function as petgraph sees it.
#[derive(Clone, Copy)]
struct Graph<'f>(&'f Function);

impl petgraph::visit::GraphRef for Graph<'_> {}

impl GraphBase for Graph<'_> {
    type NodeId = Block;
    type EdgeId = ();
}

impl<'f> IntoNeighbors for Graph<'f> {
    type Neighbors = std::iter::Copied<std::slice::Iter<'f, Block>>;

    fn neighbors(self, block: Block) -> Self::Neighbors {
        self.0.blocks[block].successors.iter().copied()
    }
}

impl Visitable for Graph<'_> {
    type Map = Visited;

    fn visit_map(&self) -> Visited {
        Visited(EntitySet::with_capacity(self.0.blocks.len()))
    }

    fn reset_map(&self, map: &mut Visited) {
        map.0.clear();
    }
}

struct Visited(EntitySet<Block>);

impl VisitMap<Block> for Visited {
    fn visit(&mut self, block: Block) -> bool {
        self.0.insert(block)
    }

    fn is_visited(&self, block: &Block) -> bool {
        self.0.contains(*block)
    }

    fn unvisit(&mut self, block: Block) -> bool {
        self.0.remove(block)
    }
}

#[cfg(test)]
mod tests;
