//! Where paths meet, their states become one.

use downright_ir::{EntityRef, Value};

use super::state::{Pause, State};
use super::{Manner, Walk};
use crate::refine::theory::{Effort, id, ids};
use crate::refine::{Both, Side};
use crate::terms::Id;

impl<'d> Walk<'_, 'd> {
    pub(super) fn merged(&mut self, mut states: Vec<State<'d>>) -> State<'d> {
        if states.len() > 1 {
            states.iter_mut().for_each(|state| self.align(state));
        }
        // Those that parted last merge first, which undoes the branches one by one.
        states.sort_by_cached_key(|state| Vec::from_iter(state.path.iter().map(|&condition| id(condition))));
        while let Some(at) = (1..states.len()).max_by_key(|&at| states[at - 1].shared_branches(&states[at])) {
            let other = states.remove(at);
            states[at - 1].merge(&mut self.theory, other);
        }
        states.pop().expect("a place that waits has a state")
    }

    /// Makes the target's phis and memory the source's where they refine them, so that they are still alike when merged.
    fn align(&mut self, state: &mut State<'d>) {
        if state.halves.all(|half| matches!(half.pause, Pause::Join | Pause::Loop)) && self.manner == Manner::Eager {
            let phis = Both::new(|side| self.outlines[side].merging(state.halves[side].block));
            for (at, &phi) in phis.target.iter().enumerate() {
                let value = |side: Side, phi: Value| state.halves[side].values[phi.index()].clone().unwrap_or_default();
                let (Some(twin), own) = (self.twin_phi(phis, at), value(Side::Target, phi)) else { continue };
                let theirs = value(Side::Source, phis.source[twin]);
                let mut lanes = theirs.iter().zip(&*own).map(|(&source, &target)| Both { source, target });
                if lanes.all(|lanes| {
                    ids(lanes.source)[1] != Id::TRUE
                        && self.theory.always_refines(&mut state.facts, lanes, Effort::Slight)
                }) {
                    state.halves.target.values[phi.index()] = Some(theirs);
                }
            }
        }
        let memories = state.halves.as_ref().map(|half| half.memory);
        if self.manner == Manner::Eager && self.theory.memory_refines(&mut state.facts, memories, &[], Effort::Slight) {
            state.halves.target.memory = memories.source;
        }
    }

    /// The source's phi that one of the target's most likely is: that of its name, or else of its place among its type.
    pub(super) fn twin_phi(&self, phis: Both<&[Value]>, at: usize) -> Option<usize> {
        let functions = self.theory.codes.map(|code| code.function);
        let (own, ty) = (phis.target[at], functions.target[phis.target[at]].ty);
        let name = |side: Side, phi: Value| functions[side].annotations.value_names.get(&phi);
        let is_like = |side: Side, phi: Value| {
            functions[side][phi].ty == ty && !ty.is_compound() && name(side, phi) == name(Side::Target, own)
        };
        let rank = phis.target[..at].iter().filter(|&&phi| is_like(Side::Target, phi)).count();
        (0..phis.source.len()).filter(|&at| is_like(Side::Source, phis.source[at])).nth(rank)
    }
}
