//! Splits arithmetic on a variable that has few possible values: a shift amount, or a factor that is a power of two.

use downright_ir::semantics::Primitive;
use z3::SatResult;

use super::query::{Query, Theory};
use super::{FIRST_BUDGET, is_arithmetic, is_nonlinear};
use crate::symbolic::{Formula, Model, Variable};

const MOST_CASES: usize = 130;

pub struct Case {
    /// The variables that were fixed.
    pub values: Model,
    pub formula: Formula,
}

/// Formulas of which one can hold if the given one can.
pub fn split(formula: &Formula) -> Vec<Case> {
    let on = |(variable, width)| {
        let case = |value| Case { values: [(variable, value)].into(), formula: formula.with(variable, value) };
        Some(possible_values(formula, variable, width)?.into_iter().map(case).collect())
    };
    candidates(formula)
        .into_iter()
        .find_map(on)
        .unwrap_or_else(|| vec![Case { values: Model::new(), formula: formula.clone() }])
}

fn candidates(formula: &Formula) -> Vec<(Variable, u32)> {
    if !is_arithmetic(formula) {
        return Vec::new();
    }
    let shifts = |primitive| matches!(primitive, Primitive::Shl | Primitive::LShr | Primitive::AShr);
    let amounts = formula.applications().filter(|shift| shifts(shift.0)).map(|(_, operands)| operands[1]);
    let nonlinear = formula.applications().filter(|&(primitive, operands)| is_nonlinear(formula, primitive, operands));
    let factors = nonlinear.flat_map(|(_, operands)| operands.iter().copied());
    [formula.variables_below(amounts), formula.variables_below(factors)].concat()
}

/// Values that include all that the variable has in any model, if there are few.
fn possible_values(formula: &Formula, variable: Variable, width: u32) -> Option<Vec<u128>> {
    // A variable that can have a value of no special form surely has many.
    let probe = Query::new(formula, Theory::Opaque);
    probe.assume(variable, true, 0x5a4b_6c3d_5a4b_6c3d_5a4b_6c3d_5a4b_6c3d >> (128 - width));
    if probe.check(10 * FIRST_BUDGET) != SatResult::Unsat {
        return None;
    }
    let (query, mut values) = (Query::new(formula, Theory::Opaque), Vec::new());
    while values.len() <= MOST_CASES {
        match query.check(10 * FIRST_BUDGET) {
            SatResult::Sat => query.assume(variable, false, *values.push_mut(query.model()?[&variable])),
            SatResult::Unsat => {
                values.sort_unstable();
                return Some(values);
            }
            SatResult::Unknown => return None,
        }
    }
    None
}
