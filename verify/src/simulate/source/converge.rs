//! Branches of the source for which the machine has none, because their sides do nothing that shows or have become
//! choices between values. The sides are run to where they meet, and become such choices here too.

use std::collections::BTreeSet;

use downright_ir::Block;
use downright_ir::cfg::Cfg;

use super::{Demand, Poison, Scalars};
use crate::simulate::cells::{Cell, common_outline};
use crate::simulate::invariant::promoted_contents;
use crate::simulate::state::{Scalar, State};
use crate::simulate::{Run, Step, Stop};
use crate::terms::Id;

/// The most blocks between a branch and where its sides meet, and the most branches within one another.
const MAX_BLOCKS: usize = 64;
const MAX_NESTING: u8 = 8;

/// Where one side has brought the source.
struct Side {
    condition: Id,
    state: State,
    phis: Vec<Scalars>,
}

impl Run<'_> {
    /// Runs each side of the current block's branch to where all meet, if none does anything that the machine must do
    /// too. Exactly one of the conditions holds wherever the source is defined.
    pub(super) fn converge(&mut self, sides: &[(Id, Block)], demand: Demand) -> Step<bool> {
        let Some(join) = self.meeting(sides).filter(|_| self.source.nesting < MAX_NESTING) else { return Ok(false) };
        let (before, changes, facts) = (self.state.clone(), self.source.values.changes(), self.all_facts().len());
        let (mut ends, mut defined) = (Vec::new(), Vec::new());
        for &(condition, block) in sides {
            self.source.nesting += 1;
            let outcome = self.run_side(condition, block, join);
            self.source.nesting -= 1;
            let state = std::mem::replace(&mut self.state, before.clone());
            defined.extend(self.source.values.changed_since(changes));
            self.source.values.undo(changes);
            self.forget_facts_after(facts);
            // What the machine is loading may be what each side reads.
            let is_wanted =
                matches!(demand, Demand::Access | Demand::AccessBeyond) && state.reads.len() > before.reads.len();
            match outcome {
                Ok(Some(phis)) if !is_wanted => ends.push(Side { condition, state, phis }),
                Err(Stop::Excused) => {}
                _ => return Ok(false),
            }
        }
        // A fence on any side outdates what was known.
        for Side { state, .. } in &ends {
            self.state
                .lasting
                .known
                .retain(|cell| state.lasting.known.overlapping(cell.spot).iter().any(|own| own.value == cell.value));
            self.state.reads.retain(|read| state.reads.iter().any(|own| own.time == read.time));
        }
        let mut merged = ends.pop().ok_or(Stop::Excused)?;
        for side in ends.into_iter().rev() {
            self.merge_side(side, &mut merged);
        }
        // What only one side has read, the machine may not load.
        self.state.lasting.promoted = merged.state.lasting.promoted;
        self.state.lasting.escaped.extend(&merged.state.lasting.escaped);
        self.state.lasting.frame_use = self.state.lasting.frame_use.max(merged.state.lasting.frame_use);
        self.state.is_exact = false;
        // If the other sides are undefined, what one defines may yet be used. It is not what an earlier turn had.
        defined.into_iter().for_each(|value| self.source.values.forget(value));
        let phis = self.function.phis(join).iter();
        phis.zip(&merged.phis).for_each(|(&phi, scalars)| self.source.values.set(phi, scalars));
        self.move_to(join, self.function.phis(join).len());
        Ok(true)
    }

    /// The first block that every path from some blocks comes to, if no loop, cut or exit lies on the way.
    fn meeting(&mut self, sides: &[(Id, Block)]) -> Option<Block> {
        let (function, own) = (self.function, self.state.block);
        let cfg = self.source.cfg.get_or_insert_with(|| Cfg::new(function));
        let mut frontier: BTreeSet<_> = sides.iter().map(|&(_, block)| (cfg.position(block), block)).collect();
        let mut passed = cfg.position(own);
        // A block that goes back to a loop's top is the last to be passed, or else the sides do not meet.
        for _ in 0..MAX_BLOCKS {
            let next = frontier.iter().copied().find(|&(position, _)| position > passed);
            let (position, block) = match (frontier.len(), next) {
                (1, _) => {
                    return frontier
                        .first()
                        .map(|only| only.1)
                        .filter(|&join| self.first_instruction(join) == function.phis(join).len());
                }
                (_, next) => next?,
            };
            frontier.remove(&(position, block));
            let (data, last) = (&function.blocks[block], function.terminator(block)?);
            if self.source.is_cut[block]
                || data.successors.is_empty() && function[last].op != downright_ir::Op::Unreachable
            {
                return None;
            }
            frontier.extend(data.successors.iter().map(|&next| (cfg.position(next), next)));
            passed = position;
        }
        None
    }

    /// The values of a block's phis, if the source comes there through another with nothing to wait for.
    fn run_side(&mut self, condition: Id, block: Block, join: Block) -> Step<Option<Vec<Scalars>>> {
        let (writes, time) = (self.state.writes.len(), self.source.time);
        self.assume(condition)?;
        self.enter(block)?;
        while !(self.state.block == join && self.state.is_at_start) {
            let has_run = self.source_step(Demand::Control)?;
            let shows = self.state.writes.len() != writes || self.has_written_since(time);
            if !has_run || shows || self.has_open_order() {
                return Ok(None);
            }
        }
        self.function.phis(join).iter().map(|&phi| self.operand(phi)).collect::<Step<_>>().map(Some)
    }

    fn merge_side(&mut self, side: Side, merged: &mut Side) {
        let (condition, own, other) = (Scalar::from(side.condition), &side.state.lasting, &mut merged.state.lasting);
        other.escaped.extend(&own.escaped);
        other.frame_use = other.frame_use.max(own.frame_use);
        let pick = |this: &mut Self, a: Scalar, b: Scalar| match a == b {
            true => a,
            false => Scalar { poison: Poison::NEVER, ..this.choose(condition, a, b) },
        };
        for (a, b) in side.phis.iter().flatten().zip(merged.phis.iter_mut().flatten()) {
            *b = pick(self, *a, *b);
        }
        if !own.promoted.is_same(&other.promoted) {
            let cell = |cell: Cell| {
                let [a, b] = [&own.promoted, &other.promoted].map(|cells| {
                    let (value, mixed) = promoted_contents(&mut self.terms, cells, cell.spot);
                    mixed.into_iter().for_each(|object| self.escape(object));
                    value
                });
                Cell { value: pick(self, a, b), ..cell }
            };
            other.promoted = common_outline(&[&own.promoted, &other.promoted]).into_iter().map(cell).collect();
        }
    }
}
