//! Whether the target's values and memory refine the source's.

use std::collections::{BTreeMap, BTreeSet};

use downright_ir::Op;
use downright_ir::semantics::{Bits, Scalar};
use rustc_hash::FxHashSet;

use super::memory::History;
use super::{Choices, Effort, Facts, Memory, Theory, id, ids};
use crate::refine::Both;

/// With more choices than this in a claim, all of one width take the same candidate.
const MAX_SEPARATE_CHOICES: usize = 4;

impl<'d> Theory<'_, 'd> {
    /// Where the target's scalar may be what it likes, and where else it refines the source's.
    fn refinement(&self, Both { source, target }: Both<Scalar<'d>>) -> (Bits<'d>, Bits<'d>) {
        let is_same = Self::is_same(source, target) & !target.poison;
        if self.is_exact { (source.poison & target.poison, is_same & !source.poison) } else { (source.poison, is_same) }
    }

    /// Whether refinement holds whatever the source chooses.
    pub fn always_refines(&mut self, facts: &mut Facts, scalars: Both<Scalar<'d>>, effort: Effort) -> bool {
        let Both { source, target } = scalars;
        if ids(source) == ids(target) || source.bits.width() != target.bits.width() {
            return source.bits.width() == target.bits.width();
        }
        let (excuse, is_same) = self.refinement(scalars);
        self.prove_given(facts, !excuse, is_same, effort)
    }

    /// Whether refinement holds, if need be by settling some of the source's open choices.
    pub fn refines(&mut self, facts: &mut Facts, choices: &Choices, scalars: Both<Scalar<'d>>, effort: Effort) -> bool {
        let Both { source, target } = scalars;
        if ids(source) == ids(target) || source.bits.width() != target.bits.width() || self.is_exact {
            return self.always_refines(facts, scalars, effort);
        }
        let (excuse, is_same) = self.refinement(scalars);
        // Only an `undef` can follow what the target picks anew at each use.
        let (claim, varies) = (excuse | is_same, self.may_be_undef(target));
        let open =
            choices.0.borrow().iter().filter(|it| !varies || it.op == Op::Undef).map(|it| it.atom).collect::<Vec<_>>();
        let open = self.dependencies(claim, &open);
        if self.always_refines(facts, scalars, if open.is_empty() { effort } else { Effort::Slight }) {
            return true;
        }
        let (mut some, mut uniform) = (Some(claim), [Some(claim); 2]);
        for &atom in open.iter().rev() {
            let choice = self.algebra.bits(atom);
            let parts = [target.bits].into_iter().chain(target.provenance);
            let copied = parts.into_iter().find(|part| part.width() == choice.width() && choice.width() > 1);
            let candidates = [copied.unwrap_or(choice.like(1)), choice.like(0)];
            let instance = |claim: Option<Bits<'d>>, index: usize| self.instantiate(claim?, atom, candidates[index]);
            uniform = [0, 1].map(|index| instance(uniform[index], index));
            some = (0..2)
                .filter_map(|index| instance(some, index))
                .reduce(|a, b| a | b)
                .filter(|_| open.len() <= MAX_SEPARATE_CHOICES);
        }
        let some = some.or_else(|| uniform.into_iter().flatten().reduce(|a, b| a | b));
        if open.is_empty() || !some.is_some_and(|some| self.prove(facts, some, effort)) {
            return !open.is_empty() && some.is_none() && self.always_refines(facts, scalars, effort);
        }
        // From here on the choices are whichever made the claim hold.
        choices.0.borrow_mut().retain(|choice| !open.contains(&choice.atom));
        facts.assume(&mut self.algebra.terms(), id(claim));
        true
    }

    /// Whether each byte of the target's memory refines the source's, but for those of the `ignored` objects.
    pub fn memory_refines(
        &mut self,
        facts: &mut Facts,
        memories: Both<Memory>,
        ignored: &[usize],
        effort: Effort,
    ) -> bool {
        if memories.source == memories.target {
            return true;
        }
        // Back to one common state, or else to all the states that either grew from.
        let (mut pending, mut visited) = (BTreeSet::from([memories.source, memories.target]), Vec::new());
        let mut has_roots = false;
        while (pending.len() > 1 || has_roots)
            && let Some(memory) = pending.pop_last()
        {
            match visited.push_mut((memory, self.memories.history(memory))).1 {
                History::Written { before, .. } => _ = pending.insert(before),
                History::Merged { yes, no, .. } => pending.extend([yes, no]),
                _ => has_roots = true,
            }
        }
        // Outside what was written, a memory is the state that it grew from.
        let mut roots = BTreeMap::from_iter(pending.into_iter().map(|common| (common, self.domain().int(32, 0))));
        let (mut ranges, mut seen) = (Vec::new(), FxHashSet::default());
        for (number, (memory, history)) in (1..).zip(visited.into_iter().rev()) {
            let root = match history {
                History::Written { before, at, length, .. } => {
                    ranges.extend(seen.insert([id(at.bits), ids(at)[2], id(length)]).then_some((at, length)));
                    roots[&before]
                }
                History::Merged { condition, yes, no } => condition.select(roots[&yes], roots[&no]),
                _ => self.domain().int(32, number),
            };
            roots.insert(memory, root);
        }
        self.prove(facts, roots[&memories.source].equals(roots[&memories.target]), effort)
            && ranges
                .into_iter()
                .rev()
                .all(|(at, length)| self.range_refines(facts, memories, (at, length), ignored, effort))
    }

    fn range_refines(
        &mut self,
        facts: &mut Facts,
        memories: Both<Memory>,
        (at, length): (Scalar<'d>, Bits<'d>),
        ignored: &[usize],
        effort: Effort,
    ) -> bool {
        /// Up to so many bytes are compared one by one, which often needs no solver.
        const FEW: u128 = 32;
        let provenance = at.provenance.expect("a pointer has provenance");
        let is_other = |&object: &usize| self.pointer_to(object).provenance.map(|own| provenance.differs(own));
        let counts = ignored.iter().filter_map(is_other).fold(self.domain().truth(true), |all, this| all & this);
        let offsets = match self.algebra.value(length) {
            Some(length @ ..=FEW) => Vec::from_iter((0..length).map(|offset| at.bits.like(offset))),
            _ => vec![self.algebra.unknown(64)],
        };
        let mark = facts.mark();
        let holds = offsets.into_iter().all(|offset| {
            let premise = counts & offset.ult(length);
            facts.assume(&mut self.algebra.terms(), id(premise));
            facts.is_absurd() || {
                let bytes = memories.map(|memory| self.byte(memory, Scalar { bits: at.bits + offset, ..at }));
                self.always_refines(facts, bytes, effort)
            }
        });
        facts.rewind(mark);
        holds
    }
}
