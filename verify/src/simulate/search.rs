//! Looks for inputs on which the code is wrong, once a proof has failed. It unrolls loops, so it can never prove.

use downright_ir::Op;
use rustc_hash::FxHashMap;

use super::{Failure, Run, Stop};
use crate::Flaw;
use crate::terms::Id;

/// How many instructions the search may run.
const FUEL: u64 = 100_000;
/// How many branches a path may take, in each round.
const DEPTHS: [u32; 5] = [3, 6, 10, 16, 64];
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
        self.source.is_cut.clear();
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
        if self.fuel == 0 || search.tries > MAX_TRIES {
            return Err(failure);
        }
        let Some((value, bits)) = failure.difference.filter(|_| self.state.is_exact) else { return Ok(()) };
        let mut premises = [&self.premises(value), self.all_facts()].concat();
        if !self.state_apart(&mut premises) || !self.state_wholly_defined(value.poison, &mut premises) {
            return Ok(());
        }
        let Some(model) = self.prover.counterexample(&mut self.terms, value.bits, bits, &premises) else {
            return Ok(());
        };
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
        failure.flaw.values = evaluated.collect();
        failure.flaw.reason = failure.flaw.reason.replace("may differ", "differs");
        failure.flaw.is_refutation = true;
        Err(failure)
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
