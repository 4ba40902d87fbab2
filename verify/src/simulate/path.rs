//! Follows every path from a state, depth first, and proves claims under what each path has assumed.

use downright_ir::Block;

use super::calls::jump_target;
use super::source::Ranges;
use super::state::{Scalar, State};
use super::{Failure, Run, Step, Stop, fail};
use crate::Flaw;
use crate::terms::{Effort, Id};

/// How many of a path's latest facts are looked at.
const RECENT_FACTS: usize = 64;
/// The most splits in a row that the source may need while the machine makes none.
const MAX_SPLITS: u8 = 12;
/// How deep the `and`s and `or`s of a condition are looked into.
pub const MAX_CONNECTIVES: u8 = 12;

/// How often a path may go back to one instruction. Each split starts the instruction again.
const MAX_RETURNS: usize = MAX_SPLITS as usize + 4;

pub const MISSING_ACCESS: &str = "the code does not make an access that the source makes";
const MISSING_BRANCH: &str = "the source branches where the code does not";

pub enum Assumption {
    Holds([Id; 2]),
    /// The values of the term on which the next `switch` depends.
    Within(Id, Ranges),
    /// The source takes this edge out of an `invoke` or `indirectbr`, and the machine goes on at this offset.
    Takes(Block, u32),
}

/// How a path goes on from an instruction.
pub enum Flow {
    To(u32),
    Ended,
}

/// A path that is yet to be followed.
struct Pending {
    state: State,
    assumption: Assumption,
    facts: usize,
    changes: usize,
    /// How many branches it has taken.
    depth: u32,
}

/// Where a path stood before the source was run on trial.
pub struct Checkpoint {
    state: State,
    changes: usize,
    steps: usize,
}

#[derive(Default)]
pub struct Paths {
    pending: Vec<Pending>,
    /// What the current path has assumed, and what it follows from the source's being defined.
    facts: Vec<Id>,
    pub depth: u32,
    /// Whether the current instruction has made a volatile or atomic access. To start it again would count that twice.
    pub is_committed: bool,
    /// Set while a counterexample is wanted, and not a proof.
    pub search: Option<super::search::Search>,
}

impl Run<'_> {
    pub(super) fn facts(&self) -> &[Id] {
        &self.paths.facts[self.paths.facts.len().saturating_sub(RECENT_FACTS)..]
    }

    pub(super) fn all_facts(&self) -> &[Id] {
        &self.paths.facts
    }

    pub(super) fn forget_facts_after(&mut self, count: usize) {
        self.paths.facts.truncate(count);
    }

    pub(super) fn assume(&mut self, fact: Id) -> Step {
        match self.decided(fact) {
            Some(true) => {}
            Some(false) => return Err(Stop::Excused),
            None if let Some([a, b]) = self.terms.conjuncts(fact) => {
                self.assume(a)?;
                self.assume(b)?;
            }
            None => self.paths.facts.push(fact),
        }
        Ok(())
    }

    /// Whether a condition holds on this path, if that is plain.
    pub(super) fn decided(&mut self, condition: Id) -> Option<bool> {
        self.decided_within(condition, MAX_CONNECTIVES)
    }

    fn decided_within(&mut self, condition: Id, levels: u8) -> Option<bool> {
        let opposite = self.terms.not(condition);
        [(condition, true), (opposite, false)].into_iter().find_map(|(claim, truth)| {
            if claim == Id::TRUE || self.facts().contains(&claim) {
                return Some(truth);
            }
            match self.terms.conjuncts(claim).filter(|_| levels > 0)?.map(|it| self.decided_within(it, levels - 1)) {
                [Some(true), Some(true)] => Some(truth),
                [Some(false), _] | [_, Some(false)] => Some(!truth),
                _ => None,
            }
        })
    }

    /// The undecided conditions that `and` and `or` join into this one, and then itself.
    pub(super) fn open_parts(&mut self, condition: Id, levels: u8, parts: &mut Vec<Id>) {
        if self.decided(condition).is_none() {
            let opposite = self.terms.not(condition);
            let halves = self.terms.conjuncts(condition).or(self.terms.conjuncts(opposite)).filter(|_| levels > 0);
            halves.into_iter().flatten().for_each(|half| self.open_parts(half, levels - 1, parts));
            parts.push(condition);
        }
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { state: self.state.clone(), changes: self.source.values.changes(), steps: self.source.steps }
    }

    /// The facts that the source has met since are kept, as it would meet them again before anything shows.
    pub(super) fn roll_back(&mut self, checkpoint: Checkpoint) {
        (self.state, self.source.steps) = (checkpoint.state, checkpoint.steps);
        self.source.values.undo(checkpoint.changes);
    }

    /// Queues the current path under a further assumption.
    pub(super) fn branch_off(&mut self, state: State, assumption: Assumption) {
        let (facts, changes, depth) = (self.paths.facts.len(), self.source.values.changes(), self.paths.depth + 1);
        self.paths.pending.push(Pending { state, assumption, facts, changes, depth });
    }

    /// Runs every path from the current state. Before each instruction, `ends` may end the path.
    pub(super) fn explore(&mut self, ends: &mut impl FnMut(&mut Self) -> Step<bool>) -> Result<(), Box<Failure>> {
        self.paths.pending.clear();
        let mut outcome = self.follow(ends);
        loop {
            match outcome {
                Ok(()) | Err(Stop::Excused) => {}
                Err(Stop::Split(cases)) if self.state.splits < MAX_SPLITS => {
                    self.state.splits += 1;
                    cases.into_iter().rev().for_each(|case| self.branch_off(self.state.clone(), case));
                }
                Err(Stop::Split(_)) => {
                    outcome = fail(MISSING_BRANCH);
                    continue;
                }
                Err(Stop::Failed(failure)) => self.excuse(failure)?,
            }
            let Some(Pending { state, assumption, facts, changes, depth }) = self.paths.pending.pop() else {
                return Ok(());
            };
            (self.state, self.paths.depth) = (state, depth);
            self.paths.facts.truncate(facts);
            self.source.values.undo(changes);
            outcome = self.take(assumption).and_then(|()| self.follow(ends));
        }
    }

    /// Forgets all paths and what they made, before a new start.
    pub(super) fn clear_paths(&mut self) {
        self.paths.facts.clear();
        self.paths.depth = 0;
        self.source.values.clear();
        self.tape.rewind(0);
    }

    fn take(&mut self, assumption: Assumption) -> Step {
        match assumption {
            Assumption::Holds(facts) => facts.into_iter().try_for_each(|fact| self.assume(fact)),
            Assumption::Within(root, ranges) => {
                self.state.range = Some((root, ranges));
                Ok(())
            }
            Assumption::Takes(block, offset) => {
                (self.state.offset, self.state.has_stepped) = (jump_target(offset)?, true);
                self.enter(block)
            }
        }
    }

    fn follow(&mut self, ends: &mut impl FnMut(&mut Self) -> Step<bool>) -> Step {
        self.source.steps = 0;
        while !ends(self)? {
            self.paths.is_committed = false;
            match self.machine_step() {
                Ok(Flow::To(offset)) => (self.state.offset, self.state.has_stepped) = (offset, true),
                Ok(Flow::Ended) => break,
                Err(Stop::Split(_)) if self.paths.is_committed => return fail(MISSING_BRANCH),
                Err(stop) => return Err(stop),
            }
            self.source.steps = 0;
        }
        Ok(())
    }

    /// Fails once the machine is plainly in a loop, since a proof would have come to a cut by then.
    pub(super) fn note_return_to(&mut self, offset: u32) -> Step {
        let returns = &mut self.state.returns;
        returns.push(offset);
        if self.paths.search.is_some() {
            return if returns.len() > super::search::MAX_TURNS { Err(Stop::Excused) } else { Ok(()) };
        }
        if returns.iter().filter(|&&earlier| earlier == offset).count() > MAX_RETURNS {
            return fail("the code has a loop that the certificate does not cut");
        }
        Ok(())
    }

    /// Lets a failure pass if the source is about to be undefined, or no run comes this way.
    fn excuse(&mut self, mut failure: Box<Failure>) -> Result<(), Box<Failure>> {
        self.locate(&mut failure.flaw);
        if self.fuel > 0 && self.is_doomed() {
            return Ok(());
        }
        if self.paths.search.is_some() {
            return self.witness(failure);
        }
        failure.flaw.is_refutation = false;
        if self.fuel > 0 && self.is_impossible() { Ok(()) } else { Err(failure) }
    }

    /// Says where both sides are, unless the flaw arose earlier.
    pub(super) fn locate(&mut self, flaw: &mut Flaw) {
        flaw.line = flaw.line.or(Some(self.line()));
        if flaw.instructions.is_empty() {
            flaw.instructions = self.recent_instructions();
        }
    }

    /// Whether one of the latest facts contradicts the others.
    fn is_impossible(&mut self) -> bool {
        let facts = self.premises(Id::TRUE.into());
        (0..facts.len()).rev().take(8).any(|last| {
            let others = [&facts[..last], &facts[last + 1..]].concat();
            self.prover.equal(&self.terms, facts[last], Id::FALSE, &others, Effort::Slight)
        })
    }

    /// What holds on this path if a value is not poison.
    pub(super) fn premises(&mut self, value: Scalar) -> Vec<Id> {
        let mut premises = self.facts().to_vec();
        if let Some((root, ranges)) = self.state.range.clone() {
            premises.push(ranges.as_condition(&mut self.terms, root));
        }
        self.state_not_poison(value.poison, &mut premises);
        premises
    }

    /// Whether the machine's bits are shown to be the value's on this path, unless that is poison.
    pub(super) fn is_refined(&mut self, value: Scalar, bits: Id, effort: Effort) -> bool {
        if value.bits == bits {
            return true;
        }
        // A compiler seldom leans on the way that a path has come, and a query without it is likelier to recur.
        let mut premises = Vec::new();
        self.state_not_poison(value.poison, &mut premises);
        self.prover.equal(&self.terms, value.bits, bits, &premises, Effort::Guess)
            || effort != Effort::Guess && {
                let premises = self.premises(value);
                self.prover.equal(&self.terms, value.bits, bits, &premises, effort)
            }
    }

    /// Proves that the machine has a value that the source shows to the world.
    pub(super) fn require_equal(&mut self, value: Scalar, bits: Id, what: impl Fn() -> String) -> Step {
        if self.is_refined(value, bits, Effort::Full) {
            return Ok(());
        }
        let sides = [("source", value.bits), ("machine", bits)].into_iter();
        let values = sides.map(|(side, id)| Some((side.into(), self.spelled(id)?))).collect::<Option<_>>();
        let flaw = Flaw { values: values.unwrap_or_default(), ..Flaw::unknown(format!("{} may differ", what())) };
        Err(Stop::Failed(Box::new(Failure { flaw, difference: Some((value, bits)) })))
    }

    /// Fails where the two sides are sure to do different things.
    #[cold]
    pub(super) fn diverge<T>(&self, reason: &str) -> Step<T> {
        let difference = Some((Id::TRUE.into(), Id::FALSE));
        Err(Stop::Failed(Box::new(Failure { flaw: Flaw::unknown(reason), difference })))
    }

    /// Proves that the machine has not trapped, and has made all the source's writes.
    pub(super) fn synchronise(&mut self) -> Step {
        while self.excuse_write(None) {}
        self.state.stored.clear();
        if self.state.writes.iter().any(|write| write.is_owed()) || self.has_open_order() {
            return fail(MISSING_ACCESS);
        }
        self.state.writes.clear();
        self.expose_wrong_store()?;
        self.require_no_fault()
    }

    pub(super) fn require_no_fault(&mut self) -> Step {
        for fault in std::mem::take(&mut self.state.faults) {
            if self.decided(fault) != Some(false) {
                self.require_equal(Id::FALSE.into(), fault, || "whether an instruction traps".into())?;
            }
        }
        Ok(())
    }
}
