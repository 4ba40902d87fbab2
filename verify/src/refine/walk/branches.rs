//! A branch splits a state, and the target follows the source where it can.

use std::collections::BTreeMap;

use downright_ir::semantics::{Bits, Run, World};
use downright_ir::{Block, Op};

use super::state::{Pause, State};
use super::{Walk, Walked};
use crate::refine::Side;
use crate::refine::theory::{Effort, id};

impl<'d> Walk<'_, 'd> {
    /// Each block that a side's branch may go to, with the condition.
    fn exits(&mut self, state: &mut State<'d>, side: Side) -> Run<Vec<(Bits<'d>, Block)>> {
        let (code, inst) = (self.theory.codes[side], self.current(state, side));
        let successors = &code.function.blocks[state.halves[side].block].successors;
        let mut view = self.view(state, side, inst);
        let selector = view.value(inst)[0].bits;
        let mut cases = Vec::new();
        for (case, &block) in code.operands(&mut view, &code.function.args(inst)[1..])?.iter().zip(&successors[1..]) {
            cases.push((selector.equals(case[0].bits), block));
        }
        if code.function[inst].op == Op::Br {
            cases.push((!selector, successors[1]));
        }
        cases.retain(|case| case.1 != successors[0]);
        let otherwise = cases.iter().fold(selector.domain.truth(true), |all, case| all & !case.0);
        let mut exits = BTreeMap::from([(successors[0], otherwise)]);
        for (condition, block) in cases {
            exits.entry(block).and_modify(|known| *known = *known | condition).or_insert(condition);
        }
        let exits = exits.into_iter().map(|(block, condition)| (condition, block));
        Ok(exits.filter(|&(condition, _)| !state.knows(&self.theory, !condition)).collect())
    }

    /// Takes each way out of a side's branch. If the source's way decides the target's, the target takes that too.
    pub(super) fn fork(&mut self, mut state: State<'d>, side: Side) -> Walked {
        let mut exits = self.exits(&mut state, side)?;
        let follows = side == Side::Source && state.halves.target.pause == Pause::Branch;
        let theirs = if follows { self.exits(&mut state, Side::Target)? } else { Vec::new() };
        // A branch that the other side lacks may be one that goes only one way.
        if exits.len() > theirs.len().max(1) {
            exits.retain(|&(condition, _)| !self.theory.prove(&state.facts, !condition, Effort::Slight));
        }
        let count = exits.len();
        for ((condition, block), mut state) in exits.into_iter().zip(std::iter::repeat_n(state, count)) {
            match count {
                1 => state.assume(&self.theory, condition),
                _ => state.narrow(&self.theory, condition),
            }
            let mut outcome = self.jump(&mut state, side, block);
            if let Some(block) = self.decided(&mut state, &theirs, condition) {
                outcome = outcome.and_then(|()| self.jump(&mut state, Side::Target, block));
            }
            self.advance_branch(outcome.map(|()| state))?;
        }
        Ok(())
    }

    /// The one of the target's exits that must be taken, now that the source has gone by `taken`.
    fn decided(&mut self, state: &mut State<'d>, exits: &[(Bits<'d>, Block)], taken: Bits<'d>) -> Option<Block> {
        /// No more exits than this are put to the solver.
        const TRIED: usize = 4;
        let known = exits.iter().find(|exit| exits.len() == 1 || state.knows(&self.theory, exit.0));
        let sample = |bits| self.theory.algebra.terms().sample(id(bits));
        let mut likely = exits.to_vec();
        likely.sort_by_key(|exit| sample(exit.0) != sample(taken));
        let mut proved =
            |effort| likely.iter().take(TRIED).find(|exit| self.theory.prove(&state.facts, exit.0, effort)).copied();
        let (condition, block) = known.copied().or_else(|| proved(Effort::Slight))?;
        state.assume(&self.theory, condition);
        Some(block)
    }
}
