//! Puts the blocks in their final order, so that the likeliest edges fall through.

use petgraph::unionfind::UnionFind;

use crate::mir::{Kind, Label, Mir, MirInst};
use crate::target::Arrival;

pub(super) struct Placement {
    /// The blocks that are left.
    pub order: Vec<Label>,
    pub blocks: Vec<BlockFacts>,
}

#[derive(Clone)]
pub(super) struct BlockFacts {
    /// Itself, unless it is empty.
    stand_in: Label,
    pub arrival: Option<Arrival>,
    pub is_loop_top: bool,
}

impl Placement {
    pub fn new(mir: &Mir, careful: bool) -> Self {
        let labels = mir.labels();
        let facts = |stand_in| BlockFacts { stand_in, arrival: None, is_loop_top: false };
        let mut placement = Self { order: Vec::new(), blocks: labels.clone().map(facts).collect() };
        placement.skip_empty_blocks(mir);
        placement.order = labels.filter(|&label| placement.resolve(label) == label).collect();
        placement.find_arrivals(mir);
        if careful {
            placement.chain(mir);
            placement.find_loop_tops(mir);
        }
        placement
    }

    pub fn resolve(&self, label: Label) -> Label {
        self.blocks[label.index()].stand_in
    }

    fn skip_empty_blocks(&mut self, mir: &Mir) {
        let onward = |label: Label| {
            matches!(mir.block_insts(label), [MirInst { kind: Kind::Jump, .. }])
                .then(|| mir.blocks[label.index()].successors[0].0)
        };
        let (mut seen, mut path) = (vec![false; self.blocks.len()], Vec::new());
        for start in mir.labels() {
            // The walk ends at a block with code, at one already settled, or where an empty loop closes.
            let mut end = start;
            while let Some(next) = onward(end).filter(|_| !std::mem::replace(&mut seen[end.index()], true)) {
                path.push(std::mem::replace(&mut end, next));
            }
            let stand_in = self.resolve(end);
            path.drain(..).for_each(|label| self.blocks[label.index()].stand_in = stand_in);
        }
    }

    fn find_arrivals(&mut self, mir: &Mir) {
        for &label in &self.order {
            let last = mir.block_insts(label).last().map(|last| last.kind);
            for (index, &(next, _)) in mir.blocks[label.index()].successors.iter().enumerate() {
                let next = self.blocks[next.index()].stand_in;
                let facts = &mut self.blocks[next.index()];
                match last {
                    Some(Kind::Invoke(..)) if index == 1 => facts.arrival = Some(Arrival::Jump),
                    Some(Kind::JumpTable) => _ = facts.arrival.get_or_insert(Arrival::JumpTable),
                    _ => {}
                }
            }
        }
        for &(_, label) in &mir.taken_blocks {
            let label = self.resolve(label);
            self.blocks[label.index()].arrival = Some(Arrival::Jump);
        }
    }

    /// The edges that can fall through, each with how often it is taken.
    fn edges(&self, mir: &Mir, from: Label) -> impl Iterator<Item = (Label, f32)> {
        let block = &mir.blocks[from.index()];
        let count = match mir.block_insts(from).last().map(|last| last.kind) {
            Some(Kind::Branch { .. }) => 2,
            Some(Kind::Jump | Kind::Invoke(..)) => 1,
            _ => 0,
        };
        block.successors[..count].iter().map(move |&(to, share)| (self.resolve(to), block.frequency * share))
    }

    /// Joins blocks into chains along the heaviest edges first, after Pettis and Hansen.
    fn chain(&mut self, mir: &Mir) {
        let mut edges = Vec::new();
        for &from in &self.order {
            let is_jump = mir.blocks[from.index()].successors.len() == 1;
            for (to, frequency) in self.edges(mir, from) {
                // Falling through saves a jump altogether, but only makes a conditional branch cheaper. And a loop
                // that ends in its test is best left that way round.
                let worth = frequency
                    * if is_jump {
                        2.0
                    } else if to <= from {
                        0.4
                    } else {
                        1.0
                    };
                if to != Label::ENTRY && mir.blocks[from.index()].cold == mir.blocks[to.index()].cold {
                    edges.push((worth, from, to));
                }
            }
        }
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));

        let count = self.blocks.len();
        let (mut next, mut is_head, mut chains) = (vec![None; count], vec![true; count], UnionFind::new(count));
        for (_, from, to) in edges {
            if next[from.index()].is_none() && is_head[to.index()] && chains.union(from.0, to.0) {
                (next[from.index()], is_head[to.index()]) = (Some(to), false);
            }
        }
        let mut heads: Vec<Label> = self.order.drain(..).filter(|head| is_head[head.index()]).collect();
        heads.sort_by_key(|head| mir.blocks[head.index()].cold);
        self.order
            .extend(heads.into_iter().flat_map(|head| std::iter::successors(Some(head), |label| next[label.index()])));
    }

    /// A block is worth aligning if it is jumped back to much more often than it is fallen into.
    fn find_loop_tops(&mut self, mir: &Mir) {
        let (mut placed, mut back, mut fallen) =
            (vec![false; self.blocks.len()], vec![0.0; self.blocks.len()], vec![0.0; self.blocks.len()]);
        for (position, &from) in self.order.iter().enumerate() {
            placed[from.index()] = true;
            for (to, frequency) in self.edges(mir, from) {
                if placed[to.index()] {
                    back[to.index()] += frequency;
                } else if self.order.get(position + 1) == Some(&to) {
                    fallen[to.index()] = frequency;
                }
            }
        }
        for (index, facts) in self.blocks.iter_mut().enumerate() {
            facts.is_loop_top = !mir.blocks[index].cold && back[index] > 1.0 && back[index] > 4.0 * fallen[index];
        }
    }
}
