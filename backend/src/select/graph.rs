//! The machine's control-flow graph: the IR's, with a block on each edge that needs a place for moves.

use downright_ir::{Block, Function, Op, SecondaryMap};

use crate::mir::{Label, Mir, MirBlock};
use crate::order::Order;

#[derive(Clone, Copy)]
pub(super) enum Site {
    Block(Block),
    Edge { from: Block, to: Block },
}

pub(super) struct Graph {
    /// What each machine block stands for. The edges out of a block come right after it.
    pub sites: Vec<Site>,
    labels: SecondaryMap<Block, Option<Label>>,
    /// The index of each `jumptable`'s table.
    pub tables: SecondaryMap<Block, u32>,
}

impl Graph {
    pub fn new(function: &Function, order: &Order, is_demoted: bool, mir: &mut Mir) -> Self {
        let mut graph = Self {
            sites: Vec::with_capacity(2 * order.blocks.len()),
            labels: SecondaryMap::with_capacity(function.blocks.len()),
            tables: SecondaryMap::new(),
        };
        let mut last_from = SecondaryMap::<Block, Option<Block>>::with_capacity(function.blocks.len());
        for &from in &order.blocks {
            graph.labels[from] = Some(Label(graph.sites.len() as u32));
            graph.sites.push(Site::Block(from));
            if function.terminator(from).is_some_and(|last| function[last].op == Op::Jump) {
                continue;
            }
            for &to in &function.blocks[from].successors {
                let has_params = matches!(function[function.blocks[to].insts[0]].op, Op::Phi | Op::LandingPad);
                if (has_params || order.cfg.predecessors(to).len() > 1) && last_from[to].replace(from) != Some(from) {
                    graph.sites.push(Site::Edge { from, to });
                }
            }
        }

        mir.blocks = vec![MirBlock::default(); graph.sites.len()];
        // Where each successor of the current block is entered, and its place among the distinct ones.
        let mut entered =
            SecondaryMap::<Block, Option<(Block, Label, Option<usize>)>>::with_capacity(function.blocks.len());
        let mut taken = SecondaryMap::<Block, Option<Label>>::new();
        for &from in &order.blocks {
            let (own, estimate) = (graph.label(from), &order.estimates[from]);
            for (label, site) in (own.0 + 1..).map(Label).zip(&graph.sites[own.index() + 1..]) {
                let Site::Edge { to, .. } = *site else { break };
                entered[to] = Some((from, label, None));
                mir.blocks[label.index()].successors.push((graph.label(to), 1.0));
                mir.blocks[label.index()].cold = estimate.cold || order.estimates[to].cold;
            }
            let (mut block, mut table) =
                (MirBlock { frequency: estimate.frequency, cold: estimate.cold, ..MirBlock::default() }, Vec::new());
            let op = function.terminator(from).map(|last| function[last].op);
            for (index, &to) in function.blocks[from].successors.iter().enumerate() {
                let (_, label, place) =
                    entered[to].filter(|entry| entry.0 == from).unwrap_or((from, graph.label(to), None));
                let place = place.unwrap_or_else(|| {
                    block.successors.push((label, 0.0));
                    block.successors.len() - 1
                });
                entered[to] = Some((from, label, Some(place)));
                block.successors[place].1 += estimate.shares.get(index).copied().unwrap_or(0.0);
                if label != graph.label(to) {
                    mir.blocks[label.index()].frequency = estimate.frequency * block.successors[place].1;
                }
                match op {
                    Some(Op::JumpTable) => table.push(label),
                    Some(Op::IndirectBr) if !is_demoted => taken[to] = Some(label),
                    _ => {}
                }
            }
            mir.blocks[own.index()] = MirBlock { block: Some(from), ..block };
            if op == Some(Op::JumpTable) {
                graph.tables[from] = mir.tables.len() as u32;
                mir.tables.push(table);
            }
        }
        // No branch can reach a block that is left out, so any address will do for it.
        let entry_of = |block| taken[block].or(graph.labels[block]).unwrap_or(Label(graph.sites.len() as u32 - 1));
        mir.taken_blocks = function
            .blocks
            .iter()
            .filter(|(_, data)| data.address_taken)
            .map(|(block, _)| (block, entry_of(block)))
            .collect();
        graph
    }

    fn label(&self, block: Block) -> Label {
        self.labels[block].expect("a successor of a reachable block is reachable")
    }
}
