//! Finds a variable that has few possible values: a shift amount, or a factor that is a power of two.

use std::collections::BTreeSet;

use z3::SatResult;

use super::plan;
use super::query::{Query, Theory};
use crate::symbolic::{Formula, Variable};

/// A variable, and values among which Z3 has shown it to lie in every model.
pub fn split(formula: &Formula) -> Option<(Variable, BTreeSet<u128>)> {
    let amounts = formula.variables_below(plan::amounts(formula));
    let factors =
        formula.variables_below(plan::factors(formula)).into_iter().filter(|factor| !amounts.contains(factor));
    let candidates = amounts.iter().copied().chain(factors).filter(|&(_, width)| width > 1);
    candidates.map(|(variable, width)| (variable, usual_values(width))).find(|(variable, values)| {
        let query = Query::new(formula, Theory::Opaque);
        values.iter().for_each(|&value| query.exclude(*variable, value));
        query.check(plan::MEDIUM) == SatResult::Unsat
    })
}

/// Numbers up to the width or 64, and the factors that a shift and an addition can apply.
fn usual_values(width: u32) -> BTreeSet<u128> {
    let factors = (0..width).flat_map(|bit| [1, 3, 5, 9, u128::MAX].map(|odd| odd << bit));
    let neighbours = (0..width).flat_map(|bit| [(1 << bit) - 1, (1 << bit) + 1]);
    let values = (0..=width.max(64).into()).chain(factors).chain(neighbours);
    values.map(|value| value & u128::MAX >> (128 - width)).collect()
}
