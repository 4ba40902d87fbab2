//! Decides whether a formula can hold. Budgets count Z3's steps, so a verdict does not depend on the clock.

mod arithmetic;
mod bit_vectors;
mod cases;
mod integers;
mod opaque;
mod plan;
mod polynomial;
mod query;
mod sample;
#[cfg(test)]
mod tests;
mod transcript;

use crate::Z3;
use crate::symbolic::{Formula, Model, Variable};
use plan::Step;
use query::{Query, Theory};
pub use sample::{edgy, find_model};
pub use transcript::transcribing;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Z3 has shown that no values satisfy the formula.
    Impossible,
    /// The formula holds at these values, by concrete evaluation.
    Model(Model),
    Unknown,
}

impl Z3 {
    /// Whether a short try shows that a formula cannot hold. It runs in the thread's own context, which is quick; but
    /// the model that such a context finds depends on what it did before, so none is given.
    pub fn is_plainly_impossible(self, formula: &Formula) -> bool {
        let is_enough =
            |theory, budget: u32| Query::new(formula, theory).solve(budget.min(plan::SMALL)) == Answer::Impossible;
        matches!(plan::steps(formula)[0], Step::Try(theory, budget) if is_enough(theory, budget))
    }

    /// Decides a formula that is expected not to hold, such as the negation of a claim.
    pub fn refute(self, formula: &Formula) -> Answer {
        if self.is_plainly_impossible(formula) { Answer::Impossible } else { self.satisfy(formula) }
    }

    /// Decides a formula that is expected to hold somewhere, such as a premise.
    pub fn satisfy(self, formula: &Formula) -> Answer {
        find_model(formula).map_or_else(|| self.satisfy_within(formula, u32::MAX), Answer::Model)
    }

    /// Decides a formula with at most `most` of Z3's steps for each way to put it.
    pub(crate) fn satisfy_within(self, formula: &Formula, most: u32) -> Answer {
        z3::with_z3_config(&z3::Config::new(), || decide(formula, most))
    }

    /// As [`Z3::satisfy_within`], but it also ends soon. Z3 does not count its work on large numbers, and on more than
    /// a few integers that can take minutes.
    pub(crate) fn satisfy_soon(self, formula: &Formula, most: u32) -> Answer {
        let few = if most > plan::SMALL { 250 } else { 64 };
        let tries = plan::steps(formula).iter().filter_map(|&step| match step {
            Step::Try(Theory::Integers | Theory::Digits, _) if formula.applications().count() > few => None,
            Step::Try(theory @ (Theory::Integers | Theory::Digits), budget) => Some((theory, budget.min(most / 5))),
            Step::Try(theory, budget) => Some((theory, budget.min(most))),
            Step::Split => None,
        });
        let tries = Vec::from_iter(tries);
        let solve = |(theory, budget)| Query::new(formula, theory).solve(budget);
        if solve((tries[0].0, tries[0].1.min(plan::SMALL))) == Answer::Impossible {
            return Answer::Impossible;
        }
        let first = || tries.iter().copied().map(solve).find(|answer| *answer != Answer::Unknown);
        z3::with_z3_config(&z3::Config::new(), first).unwrap_or(Answer::Unknown)
    }

    /// Whether a formula cannot hold, if at most `most` steps for each way to put it show that.
    pub(crate) fn is_impossible(self, formula: &Formula, most: u32) -> Option<bool> {
        // The thread's own context is quick, but how far its budget goes depends on what it did before.
        let answer = match decide(formula, most.min(plan::SMALL) / 2) {
            Answer::Unknown => self.satisfy_within(formula, most),
            answer => answer,
        };
        (answer != Answer::Unknown).then(|| answer == Answer::Impossible)
    }
}

fn decide(formula: &Formula, most: u32) -> Answer {
    for &step in plan::steps(formula) {
        match step {
            // Just to set up a last resort takes longer than a small budget.
            Step::Try(_, plan::LARGE) if most < plan::SMALL => {}
            // There may be hundreds of cases, each with cases of its own.
            Step::Split if most < plan::LARGE => {}
            Step::Try(theory, budget) => match Query::new(formula, theory).solve(budget.min(most)) {
                Answer::Unknown => {}
                answer => return answer,
            },
            Step::Split => {
                if let Some((variable, values)) = cases::split(formula) {
                    return decide_each(formula, variable, values, most);
                }
            }
        }
    }
    Answer::Unknown
}

fn decide_each(formula: &Formula, variable: Variable, values: impl IntoIterator<Item = u128>, most: u32) -> Answer {
    let cases = values.into_iter().map(|value| (value, formula.with(variable, value)));
    for (value, case) in cases.filter(|(_, case)| !case.is_false()) {
        match decide(&case, most) {
            Answer::Impossible => {}
            Answer::Model(model) => return Answer::Model(model.into_iter().chain([(variable, value)]).collect()),
            Answer::Unknown => return Answer::Unknown,
        }
    }
    Answer::Impossible
}
