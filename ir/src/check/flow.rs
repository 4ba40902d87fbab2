//! What control flow demands: of phis, of landing pads, and that each definition dominates its uses.

use cranelift_entity::EntityRef;

use super::Checker;
use crate::cfg::{Cfg, Dominators, Groups};
use crate::{Block, BlockData, Error, Function, Op, Value};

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
        self.landing_pads()?;
        self.phis()?;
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

    fn landing_pads(&self) -> Result<(), Error> {
        let function = self.function;
        let opens_with_pad = |(block, data): (Block, &BlockData)| {
            data.insts.get(function.phis(block).len()).is_some_and(|&first| function[first].op == Op::LandingPad)
        };
        let pads: Vec<bool> =
            if function.pads.is_empty() { Vec::new() } else { function.blocks.iter().map(opens_with_pad).collect() };
        for data in function.blocks.values() {
            let Some(&terminator) = data.insts.last() else { continue };
            let unwinds = |edge: usize| function[terminator].op == Op::Invoke && edge == 1;
            if data
                .successors
                .iter()
                .enumerate()
                .any(|(edge, to)| unwinds(edge) != (pads.get(to.index()) == Some(&true)))
            {
                return Err(
                    self.at(terminator, "an `invoke` must unwind to a `landingpad`, which nothing else may reach")
                );
            }
        }
        Ok(())
    }

    /// Holds phis against the edges into their blocks, those from unreachable blocks included.
    fn phis(&self) -> Result<(), Error> {
        let function = self.function;
        let has_phis = |data: &BlockData| data.insts.first().is_some_and(|&first| function[first].op == Op::Phi);
        if !function.blocks.values().any(has_phis) {
            return Ok(());
        }
        let mut into_phis = Vec::new();
        let mut latest_predecessor = vec![None; function.blocks.len()];
        for (from, data) in function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            for &to in &data.successors {
                if has_phis(&function.blocks[to]) && latest_predecessor[to.index()].replace(from) != Some(from) {
                    into_phis.push((to.index(), from));
                }
            }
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
        let mut availability = Availability { function, places, analyses: None };
        for (block, data) in function.blocks.iter() {
            for (index, &inst) in (0..).zip(&data.insts) {
                let mut args = function.args(inst).iter();
                let all_available = if function[inst].op == Op::Phi {
                    args.zip(function.incoming(inst)).all(|(&arg, &from)| availability.on_edge(arg, from, block))
                } else {
                    args.all(|&arg| availability.before(arg, Place { block, index }))
                };
                if !all_available {
                    return Err(self.at(inst, "an operand is not defined on every path to this use"));
                }
            }
        }
        Ok(())
    }
}

/// Tells where values may be used.
struct Availability<'a> {
    function: &'a Function,
    places: &'a [Place],
    /// Made on first need: much unoptimised code uses only values of the same block or of the entry.
    analyses: Option<(Dominators, Cfg)>,
}

impl Availability<'_> {
    fn on_edge(&mut self, value: Value, from: Block, to: Block) -> bool {
        let data = &self.function.blocks[from];
        let is_normal_result = data.insts.last() == Some(&value) && data.successors[0] == to;
        is_normal_result || self.before(value, Place { block: from, index: data.insts.len() as u32 })
    }

    #[inline]
    fn before(&mut self, value: Value, place: Place) -> bool {
        let (defined, op) = (self.places[value.index()], self.function[value].op);
        if defined.index == UNLISTED {
            return op.is_leaf();
        }
        let is_earlier =
            if defined.block == place.block { defined.index < place.index } else { defined.block == Block::ENTRY };
        is_earlier && op != Op::Invoke || self.reaches(op, defined.block, place.block)
    }

    /// Whether the result of an `op` in `home` is there at the start of `block`.
    fn reaches(&mut self, op: Op, home: Block, block: Block) -> bool {
        let (dominators, cfg) = self.analyses.get_or_insert_with(|| {
            let cfg = Cfg::new(self.function);
            (Dominators::new(self.function, &cfg), cfg)
        });
        if !cfg.is_reachable(block) {
            true
        } else if op == Op::Invoke {
            // The result exists only on the normal edge, so that must be the only way into its target.
            let normal = self.function.blocks[home].successors[0];
            dominators.dominates(normal, block)
                && cfg.predecessors(normal).iter().all(|&from| from == home || dominators.dominates(normal, from))
        } else {
            home != block && dominators.dominates(home, block)
        }
    }
}
