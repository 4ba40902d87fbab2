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

use crate::Z3;
use crate::symbolic::{Formula, Model, Variable};
use plan::Step;
use query::Query;
pub use sample::find_model;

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
        match find_model(formula) {
            Some(model) => Answer::Model(model),
            None => z3::with_z3_config(&z3::Config::new(), || decide(formula)),
        }
    }
}

fn decide(formula: &Formula) -> Answer {
    for &step in plan::steps(formula) {
        match step {
            Step::Try(theory, budget) => match Query::new(formula, theory).solve(budget) {
                Answer::Unknown => {}
                answer => return answer,
            },
            Step::Split => {
                if let Some((variable, values)) = cases::split(formula) {
                    return decide_each(formula, variable, values);
                }
            }
        }
    }
    Answer::Unknown
}

fn decide_each(formula: &Formula, variable: Variable, values: impl IntoIterator<Item = u128>) -> Answer {
    let cases = values.into_iter().map(|value| (value, formula.with(variable, value)));
    for (value, case) in cases.filter(|(_, case)| !case.is_false()) {
        match decide(&case) {
            Answer::Impossible => {}
            Answer::Model(model) => return Answer::Model(model.into_iter().chain([(variable, value)]).collect()),
            Answer::Unknown => return Answer::Unknown,
        }
    }
    Answer::Impossible
}
