//! Looks for inputs on which the code is wrong, once a proof has failed. It unrolls loops, so it can never prove.

use downright_ir::{Global, Linkage, MemoryUse, Op, runtime};
use downright_isa::Target;
use rustc_hash::FxHashMap;

use super::cells::Spot;
use super::passing::Field;
use super::source::Poison;
use super::state::{Scalar, Touch};
use super::{Failure, Run, Step, Stop};
use crate::Flaw;
use crate::terms::Id;

/// How many instructions the search may run.
const FUEL: u64 = 100_000;
/// How many branches a path may take, in each round.
const DEPTHS: [u32; 5] = [3, 6, 10, 16, 64];
/// How often a path may go back, even with no branch.
pub const MAX_TURNS: usize = 100;
/// How many failures are put to the solver.
const MAX_TRIES: u32 = 8;
/// Accesses through different terms are taken to be at least this far apart.
const APART: u128 = 1 << 24;

#[derive(Default)]
pub struct Search {
    tries: u32,
}

impl Run<'_> {
    pub(super) fn search(&mut self) -> Option<Flaw> {
        (self.fuel, self.paths.search) = (FUEL, Some(Search::default()));
        for depth in DEPTHS {
            self.clear_paths();
            self.start().ok()?;
            let ends = &mut |this: &mut Self| if this.paths.depth > depth { Err(Stop::Excused) } else { Ok(false) };
            if let Err(failure) = self.explore(ends) {
                return Some(failure.flaw).filter(|flaw| flaw.is_refutation);
            }
        }
        None
    }

    /// Ends the search if the failure has a counterexample, or the search has no steps left.
    pub(super) fn witness(&mut self, mut failure: Box<Failure>) -> Result<(), Box<Failure>> {
        let search = self.paths.search.as_mut().expect("a search is on");
        search.tries += 1;
        failure.flaw.is_refutation = false;
        if self.fuel == 0 || self.prover.is_spent() || search.tries > MAX_TRIES {
            return Err(failure);
        }
        let Some((value, bits)) = failure.difference.filter(|_| self.state.is_exact) else { return Ok(()) };
        if self.may_be_within_call(value, bits) {
            return Ok(());
        }
        let mut premises = [&self.premises(value), self.all_facts()].concat();
        if !self.state_apart(&mut premises) || !self.state_wholly_defined(value.poison, &mut premises) {
            return Ok(());
        }
        let Some(model) = self.prover.counterexample(&mut self.terms, value.bits, bits, &premises) else {
            return Ok(());
        };
        // The address of a local is the machine's to choose.
        if model.iter().any(|(atom, _)| self.frame.promoted.contains_key(atom)) {
            return Ok(());
        }
        let mut model: FxHashMap<Id, Id> = model.into_iter().collect();
        let mut shown = self.inputs();
        shown.extend(
            (value.bits != Id::TRUE)
                .then(|| [("source".into(), value.bits), ("machine".into(), bits)])
                .into_iter()
                .flatten(),
        );
        let evaluated = shown.into_iter().filter_map(|(name, id)| {
            let constant = self.terms.substitute(id, &mut model, &mut 2000)?;
            Some((name, format!("{:#x}", self.terms.value(constant)?)))
        });
        let evaluated = evaluated.collect();
        // The names of symbols say more than addresses that are made up.
        if !failure.flaw.values.iter().any(|(_, value)| value.starts_with('@')) {
            failure.flaw.values = evaluated;
        }
        failure.flaw.reason = failure.flaw.reason.replace("may differ", "differs");
        failure.flaw.is_refutation = true;
        Err(failure)
    }

    /// Whether the code may be doing, in line, the work of the call that the source waits at.
    fn may_be_within_call(&mut self, value: Scalar, bits: Id) -> bool {
        let (function, call) = (self.function, self.next_instruction());
        if !matches!(function[call].op, Op::Call | Op::Invoke) {
            return false;
        }
        let callee = function.args(call)[0];
        let has_no_body = |global: &Global| !global.is_emitted() && global.linkage != Linkage::AvailableExternally;
        match function.callee(call) {
            Some(id) if has_no_body(&self.module.globals[id]) => false,
            id if id == Some(function.id) || function[callee].op == Op::Asm => true,
            _ => (value.bits, bits) == (Id::TRUE, Id::FALSE) || self.scalar(callee).is_ok_and(|callee| callee == value),
        }
    }

    /// In a search, keeps to the runs in which a value is not poison, since the source is undefined in the others.
    #[inline]
    pub(super) fn note_not_poison(&mut self, value: Scalar) -> Step {
        if self.paths.search.is_none() || value.poison == Poison::NEVER {
            return Ok(());
        }
        let mut facts = Vec::new();
        self.state.is_exact &= self.state_wholly_defined(value.poison, &mut facts);
        facts.into_iter().try_for_each(|fact| self.assume(fact))
    }

    /// Keeps to the runs in which the sender has extended a value as it must, since right code may count on that.
    pub(super) fn note_extended(&mut self, field: Field, bits: Id, sent: Id) -> Step {
        let extended = match field.extension {
            Some((_, true)) => self.terms.sign_extend(bits, field.width),
            Some((_, false)) => self.terms.zero_extend(bits, field.width),
            None => return Ok(()),
        };
        let is_extended = self.terms.equals(extended, sent);
        self.assume(is_extended)
    }

    /// Only a hint tells whether a call of the run-time libraries is the source's own, or does an operation's work.
    #[inline]
    pub(super) fn note_callee(&mut self, callee: Id) {
        if self.paths.search.is_some() {
            let name = self.place(callee).and_then(|place| self.image.name_of(place)).unwrap_or_default();
            let is_routine = matches!(name, b"memcpy" | b"memmove" | b"memset")
                || name.starts_with(b"__")
                || runtime::meaning(name, self.target == Target::X86_64).is_some();
            self.state.is_exact &= !is_routine;
        }
    }

    /// Passes on the outcome of comparing a store with a write. A search holds a failure back, and tells if it has.
    #[inline]
    pub(super) fn judge_store(&mut self, write: Touch, part: Spot, outcome: Step) -> Step<bool> {
        if self.state.wrong_store.take_if(|(wrong, _)| wrong.overlap(part).is_some()).is_some() {
            self.state.is_exact = false;
        }
        match outcome {
            Err(Stop::Failed(mut failure)) if self.paths.search.is_some() && write.order.is_none() => {
                self.locate(&mut failure.flaw);
                self.state.wrong_store.get_or_insert((part, failure));
                Ok(true)
            }
            outcome => outcome.map(|()| false),
        }
    }

    /// Fails with the store that was held back, if a caller or callee may now see it.
    #[inline]
    pub(super) fn expose_wrong_store(&mut self) -> Step {
        let Some((_, failure)) = self.state.wrong_store.take() else { return Ok(()) };
        let next = self.next_instruction();
        self.state.is_exact &= match self.function[next].op {
            Op::Call | Op::Invoke => {
                self.function.call_attributes(self.module, next).1.contains(MemoryUse::READS_OTHER)
            }
            op => op == Op::Ret,
        };
        Err(Stop::Failed(failure))
    }

    /// States that the path's accesses through different terms do not overlap, as its terms take for granted.
    fn state_apart(&mut self, premises: &mut Vec<Id>) -> bool {
        let mut bases: Vec<Id> = self.state.touched.iter().map(|spot| spot.base).collect();
        bases.sort_unstable();
        bases.dedup();
        let (apart, twice) = (self.terms.constant(64, APART), self.terms.constant(64, 2 * APART));
        for (index, &base) in bases.iter().enumerate() {
            for other in bases[..index].iter().copied().chain([self.terms.constant(64, 0)]) {
                let distance = self.terms.subtract(base, other);
                let distance = self.terms.add(distance, apart);
                premises.push(self.terms.less(downright_ir::semantics::Primitive::Ult, twice, distance));
            }
        }
        bases.len() <= 16 && self.state.touched.iter().all(|spot| u128::from(spot.offset.unsigned_abs()) < APART / 4)
    }

    /// The parameters, and what the path has loaded and been given by calls.
    fn inputs(&mut self) -> Vec<(String, Id)> {
        let function = self.function;
        let params = (1..).zip(&function.params).map(|(number, &param)| (format!("parameter {number}"), param));
        let results = function.insts().filter(|&inst| matches!(function[inst].op, Op::Load | Op::Call | Op::Invoke));
        let results = results
            .map(|inst| (format!("the {} at line {}", function[inst].op.name(), function[inst].origin.line), inst));
        let known = params.chain(results).filter_map(|(name, value)| match self.source.values.get(value)?[..] {
            [only] if self.terms.value(only.bits).is_none() => Some((name, only.bits)),
            _ => None,
        });
        known.collect()
    }
}
