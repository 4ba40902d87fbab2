//! Decides whether a formula can hold. Budgets count Z3's steps, so a verdict does not depend on the clock.

mod arithmetic;
mod bit_vectors;
mod cases;
mod integers;
mod opaque;
mod polynomial;
mod query;
mod sample;
#[cfg(test)]
mod tests;

use downright_ir::semantics::{Primitive, Term};

use crate::Z3;
use crate::symbolic::{Formula, Model};
use query::{Query, Theory};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Z3 has shown that no values satisfy the formula.
    Impossible,
    /// The formula holds at these values, by concrete evaluation.
    Model(Model),
    Unknown,
}

/// Z3's steps for a first try in the thread's own context, and for each later round.
const FIRST_BUDGET: u32 = 100_000;
const BUDGETS: [u32; 3] = [300_000, 5_000_000, 100_000_000];

impl Z3 {
    /// Whether a short try shows that a formula cannot hold. It runs in the thread's own context, which is quick; but
    /// the model that such a context finds depends on what it did before, so none is given.
    pub fn is_plainly_impossible(self, formula: &Formula) -> bool {
        Query::new(formula, theories(formula)[0]).solve(FIRST_BUDGET) == Answer::Impossible
    }

    /// Decides a formula that is expected not to hold, such as the negation of a claim.
    pub fn refute(self, formula: &Formula) -> Answer {
        if self.is_plainly_impossible(formula) { Answer::Impossible } else { self.satisfy(formula) }
    }

    /// Decides a formula that is expected to hold somewhere, such as a premise.
    pub fn satisfy(self, formula: &Formula) -> Answer {
        match sample::find_model(formula, 400) {
            Some(model) => Answer::Model(model),
            None => z3::with_z3_config(&z3::Config::new(), || by_cases(formula)),
        }
    }
}

/// Gives every case a small budget before any gets a large one, since one model settles them all.
fn by_cases(formula: &Formula) -> Answer {
    let mut open = cases::split(formula);
    for budget in BUDGETS {
        for case in std::mem::take(&mut open) {
            let mut answers =
                theories(&case.formula).iter().map(|&theory| Query::new(&case.formula, theory).solve(budget));
            match answers.find(|answer| *answer != Answer::Unknown) {
                Some(Answer::Model(model)) => return Answer::Model(case.values.into_iter().chain(model).collect()),
                Some(_) => {}
                None if budget == BUDGETS[BUDGETS.len() - 1] => return Answer::Unknown,
                None => open.push(case),
            }
        }
    }
    Answer::Impossible
}

/// The theories that may decide a formula, the likeliest first.
fn theories(formula: &Formula) -> &'static [Theory] {
    match (has_floats(formula), is_arithmetic(formula)) {
        (true, _) => &[Theory::Opaque, Theory::Exact],
        (false, true) => &[Theory::Integers, Theory::Opaque, Theory::Exact],
        (false, false) => &[Theory::Exact, Theory::Integers, Theory::Digits],
    }
}

fn has_floats(formula: &Formula) -> bool {
    formula.applications().any(|(primitive, _)| matches!(primitive, Primitive::Float(..)))
}

fn is_arithmetic(formula: &Formula) -> bool {
    formula.applications().any(|(primitive, operands)| is_nonlinear(formula, primitive, operands))
}

/// Whether an application divides, or multiplies two unknowns. As a circuit it is beyond a SAT solver.
fn is_nonlinear(formula: &Formula, primitive: Primitive, operands: &[Term]) -> bool {
    use Primitive::*;
    matches!(primitive, UDiv | URem | SDiv | SRem) || primitive == Mul && formula.value(operands[1]).is_none()
}
