//! What control flow demands: of phis, of landing pads, and that each definition dominates its uses.

use cranelift_entity::EntityRef;

use super::Checker;
use crate::cfg::{Cfg, Dominators, Groups};
use crate::{Block, Error, Op, Value};

const UNDOMINATED: &str = "an operand is not defined on every path to this use";

/// Where an instruction is listed.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    index: u32,
}

/// The index of a value that no block lists.
const UNLISTED: u32 = u32::MAX;

impl Checker<'_> {
    /// Each instruction has passed its own check by now.
    pub(super) fn flow(&self) -> Result<(), Error> {
        let places = self.places()?;
        self.edges()?;
        self.dominance(&places)
    }

    fn places(&self) -> Result<Vec<Place>, Error> {
        let function = self.function;
        let mut places = vec![Place { block: Block::ENTRY, index: UNLISTED }; function.value_count()];
        for (block, data) in function.blocks.iter() {
            let mut only_phis = true;
            for (index, &inst) in (0..).zip(&data.insts) {
                if std::mem::replace(&mut places[inst.index()], Place { block, index }).index != UNLISTED {
                    return Err(self.at(inst, "an instruction is listed twice"));
                }
                match function[inst].op {
                    op @ (Op::Phi | Op::LandingPad) if !only_phis || block == Block::ENTRY => {
                        let name = op.name();
                        return Err(
                            self.at(inst, format!("a `{name}` can follow only phis, and not in the entry block"))
                        );
                    }
                    op => only_phis &= op == Op::Phi,
                }
            }
        }
        Ok(places)
    }

    /// Holds phis and landing pads against the edges into their blocks, those from unreachable blocks included.
    fn edges(&self) -> Result<(), Error> {
        let function = self.function;
        let opener = |block: Block| function[function.blocks[block].insts[0]].op;
        let mut marks = Vec::new();
        let mut into_phis = Vec::new();
        let is_pad =
            |block: Block| function[function.blocks[block].insts[function.phis(block).len()]].op == Op::LandingPad;
        let pads: Vec<bool> = match function.pads.is_empty() {
            true => Vec::new(),
            false => function.blocks.iter().map(|(block, data)| !data.insts.is_empty() && is_pad(block)).collect(),
        };
        let mut has_phis = false;
        for (from, data) in function.blocks.iter() {
            let Some(&terminator) = data.insts.last() else { continue };
            has_phis |= opener(from) == Op::Phi;
            for (index, &to) in data.successors.iter().enumerate() {
                if (pads.get(to.index()) == Some(&true)) != (function[terminator].op == Op::Invoke && index == 1) {
                    return Err(
                        self.at(terminator, "an `invoke` must unwind to a `landingpad`, which nothing else may reach")
                    );
                }
                if opener(to) == Op::Phi {
                    marks.resize(function.blocks.len(), usize::MAX);
                    if std::mem::replace(&mut marks[to.index()], from.index()) != from.index() {
                        into_phis.push((to.index(), from));
                    }
                }
            }
        }
        if !has_phis {
            return Ok(());
        }
        let predecessors = Groups::new(function.blocks.len(), &into_phis);
        // For each block, the phi that still owes it an entry.
        let mut owed: Vec<Option<Value>> = vec![None; function.blocks.len()];
        for block in function.blocks.keys() {
            let predecessors = predecessors.get(block.index());
            for &phi in function.phis(block) {
                predecessors.iter().for_each(|from| owed[from.index()] = Some(phi));
                let incoming = function.incoming(phi);
                if incoming.len() != predecessors.len()
                    || incoming.len() != function.args(phi).len()
                    || !incoming.iter().all(|from| owed.get_mut(from.index()).and_then(Option::take) == Some(phi))
                {
                    return Err(self.at(phi, "a phi needs an entry for each predecessor, and no other"));
                }
            }
        }
        Ok(())
    }

    fn dominance(&self, places: &[Place]) -> Result<(), Error> {
        let function = self.function;
        // Much unoptimised code uses only values of the same block or the entry, and never needs the tree.
        let analyses = std::cell::LazyCell::new(|| {
            let cfg = Cfg::new(function);
            (Dominators::new(function, &cfg), cfg)
        });
        // Whether `value` is there before the instruction at `place`. For a phi, `edge_to` is its own block.
        let is_available = |value: Value, place: Place, edge_to: Option<Block>| {
            let defined = places[value.index()];
            if defined.index == UNLISTED {
                return function[value].op.is_leaf();
            }
            let is_invoke = function[value].op == Op::Invoke;
            let is_earlier =
                if defined.block == place.block { defined.index < place.index } else { defined.block == Block::ENTRY };
            if is_earlier && !is_invoke {
                return true;
            }
            let (dominators, cfg) = &*analyses;
            if !is_invoke || !cfg.is_reachable(place.block) {
                return !cfg.is_reachable(place.block)
                    || defined.block != place.block && dominators.dominates(defined.block, place.block);
            }
            // An invoke's result exists only on its normal edge.
            let normal = function.blocks[defined.block].successors[0];
            let is_only_way_in = || {
                cfg.predecessors(normal).iter().all(|&from| from == defined.block || dominators.dominates(normal, from))
            };
            defined.block == place.block && edge_to == Some(normal)
                || dominators.dominates(defined.block, place.block)
                    && dominators.dominates(normal, place.block)
                    && is_only_way_in()
                    && !dominators.dominates(normal, defined.block)
        };
        for (block, data) in function.blocks.iter() {
            for (index, &inst) in (0..).zip(&data.insts) {
                let mut args = function.args(inst).iter();
                let all_available = if function[inst].op == Op::Phi {
                    let at_end = |from: Block| Place { block: from, index: UNLISTED };
                    args.zip(function.incoming(inst)).all(|(&arg, &from)| is_available(arg, at_end(from), Some(block)))
                } else {
                    args.all(|&arg| is_available(arg, Place { block, index }, None))
                };
                if !all_available {
                    return Err(self.at(inst, UNDOMINATED));
                }
            }
        }
        Ok(())
    }
}
