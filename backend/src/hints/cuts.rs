//! Finds the cuts: the joins of the code as it is laid out, copies and all, that start a block of the source.

use downright_ir::{Block, SecondaryMap};
use downright_isa::{Bank, Operand};
use downright_proofs::certificate::{Cut, Hint};
use smallvec::SmallVec;

use crate::Referent;
use crate::linear::{Line, Linear};
use crate::liveness::{Live, Liveness};
use crate::mir::{Kind, Label, Mir};

/// The cuts with their labels and no offsets. The one at the end of the prologue has no label.
///
/// A block with phis and no code gets a cut too, since what it computes from them may have been folded into later code.
pub(super) fn find(
    mir: &Mir,
    linear: &Linear,
    numbers: &SecondaryMap<Block, Option<u32>>,
) -> Vec<(Option<Label>, Hint)> {
    let graph = Graph::new(mir, linear);
    let joins = graph.joins(mir);
    let block_of = |label: Label| match (mir.blocks[label.index()].block, &mir.blocks[label.index()].successors[..]) {
        // An edge that holds a copy of the block it leads to stands for that block.
        (None, &[(next, _)]) if !graph.successors[label.index()].contains(&linear.resolve(next)) => {
            mir.blocks[next.index()].block.filter(|_| linear.resolve(label) == label)
        }
        (block, _) => block,
    };
    let in_source = |label: Label| block_of(label).and_then(|block| Some(Block::from_u32(numbers[block]?)));
    let repeats = graph.successors.iter().any(|successors| successors.contains(&graph.body));
    let is_empty = |label: Label| label != graph.body && linear.resolve(label) != label;
    let has_phis = |label: Label| !mir.blocks[label.index()].params.is_empty();
    let is_cut = |&label: &Label| joins[label.index()] || is_empty(label) && has_phis(label);
    let labels = mir.labels().filter(is_cut);
    let places: Vec<(Label, Block)> = (repeats.then_some((graph.body, Block::ENTRY)).into_iter())
        .chain(labels.filter_map(|label| Some((label, in_source(label)?))))
        .collect();
    if places.is_empty() {
        return Vec::new();
    }

    let (liveness, mut loop_ends) = (Liveness::new(mir), graph.loop_ends(&places));
    for (empty, &(label, _)) in places.iter().enumerate().filter(|(_, place)| is_empty(place.0)) {
        let skip = usize::from(repeats);
        let Ok(real) = places[skip..].binary_search_by_key(&linear.resolve(label), |place| place.0) else { continue };
        match skip + real {
            real if real < empty => loop_ends[real] = loop_ends[real].max(Some(empty as u32)),
            real => loop_ends[empty] = loop_ends[real],
        }
    }
    let cut = |(&(label, block), loop_end): (&(Label, Block), Option<u32>)| {
        let label = (label != graph.body).then_some(label);
        let live =
            label.map_or_else(|| live_arguments(mir, &liveness), |label| liveness.entering(linear.resolve(label)));
        let cut = Cut { offset: 0, block: block.as_u32(), loop_end, live: bits(live) };
        (
            label.map(|label| linear.resolve(label)),
            if label.is_some_and(is_empty) { Hint::EmptyCut(cut) } else { Hint::Cut(cut) },
        )
    };
    places.iter().zip(loop_ends).map(cut).collect()
}

fn live_arguments(mir: &Mir, liveness: &Liveness) -> Live {
    let insts = mir.block_insts(Label::ENTRY).iter().filter(|inst| !matches!(inst.kind, Kind::Entry));
    insts.rev().fold(liveness.leaving(mir, Label::ENTRY), |live, inst| live.before(mir, inst))
}

fn bits(live: Live) -> u64 {
    let allocatable = live.iter().filter(|reg| reg.index() < 32);
    allocatable.fold(0, |bits, reg| bits | 1 << (reg.index() + if reg.bank() == Bank::Vector { 32 } else { 0 }))
}

/// Has a node for each label, one for the end of the prologue, and one that every indirect jump goes through.
struct Graph {
    successors: Vec<SmallVec<[Label; 2]>>,
    body: Label,
}

impl Graph {
    fn new(mir: &Mir, linear: &Linear) -> Self {
        let (body, indirect) = (Label(mir.blocks.len() as u32), Label(mir.blocks.len() as u32 + 1));
        let mut successors = vec![SmallVec::<[Label; 2]>::new(); indirect.index() + 1];
        let (mut current, mut falls_through) = (body, true);
        for line in &linear.lines {
            let own = &mut successors[current.index()];
            own.extend(line.target(body));
            match *line {
                Line::Label { label, .. } => {
                    own.extend(falls_through.then_some(label));
                    (current, falls_through) = (label, true);
                }
                Line::Covered { handler, .. } => own.push(linear.resolve(handler)),
                Line::Jump(_) => falls_through = false,
                Line::Inst(inst) => {
                    match (inst.kind, mir.operands(inst)) {
                        (Kind::IndirectJump, _) => own.push(indirect),
                        (Kind::JumpTable, &[Operand::Symbol(table, _), ..]) => {
                            if let Referent::Table(table) = mir.referents.list[table.0 as usize] {
                                own.extend(mir.tables[table as usize].iter().map(|&label| linear.resolve(label)));
                            }
                        }
                        (Kind::TailCall(_) | Kind::Repeat | Kind::Return { .. } | Kind::Unreachable, _) => {}
                        _ => continue,
                    }
                    falls_through = false;
                }
                _ => {}
            }
        }
        for (label, block) in mir.labelled_blocks() {
            if mir.block_insts(label).last().is_some_and(|last| matches!(last.kind, Kind::IndirectJump)) {
                successors[indirect.index()].extend(block.successors.iter().map(|&(next, _)| linear.resolve(next)));
            }
        }
        for successors in &mut successors {
            successors.sort_unstable();
            successors.dedup();
        }
        Self { successors, body }
    }

    /// Whether each node is entered from several. Paths that meet on an edge of the IR count as meeting at its end.
    fn joins(&self, mir: &Mir) -> Vec<bool> {
        let (mut entered, mut joins) = (vec![false; self.successors.len()], vec![false; self.successors.len()]);
        let mut found: Vec<Label> = self.successors.iter().flatten().copied().collect();
        found.retain(|next| std::mem::replace(&mut entered[next.index()], true));
        while let Some(join) = found.pop() {
            let is_edge = join != self.body && mir.blocks.get(join.index()).is_none_or(|data| data.block.is_none());
            if !std::mem::replace(&mut joins[join.index()], true) && is_edge {
                found.extend(self.successors[join.index()].iter().copied());
            }
        }
        joins
    }

    /// Searches from each cut as far as the next, the last first, so that a node is seen from the latest that reaches it.
    fn loop_ends(&self, cuts: &[(Label, Block)]) -> Vec<Option<u32>> {
        let mut positions = vec![None; self.successors.len()];
        cuts.iter().enumerate().for_each(|(position, (label, _))| positions[label.index()] = Some(position));
        let (mut ends, mut seen, mut stack) = (vec![None; cuts.len()], vec![false; positions.len()], Vec::new());
        for (from, &(start, _)) in cuts.iter().enumerate().rev() {
            stack.push(start);
            while let Some(label) = stack.pop() {
                for &next in &self.successors[label.index()] {
                    match positions[next.index()] {
                        Some(to) if to <= from => _ = ends[to].get_or_insert(from as u32),
                        None if !std::mem::replace(&mut seen[next.index()], true) => stack.push(next),
                        _ => {}
                    }
                }
            }
        }
        ends
    }
}
