//! What to try on a formula, by its shape. A poor plan costs time, never soundness.

use downright_ir::semantics::{Primitive, Term};

use super::query::Theory::{self, Digits, Exact, Integers, Opaque};
use crate::symbolic::Formula;

/// Budgets, in Z3's steps, of which it takes some ten million a second on bit-vectors and a fifth of that on integers.
pub const SMALL: u32 = 300_000;
pub const MEDIUM: u32 = 4_000_000;
pub const LARGE: u32 = 200_000_000;

#[derive(Clone, Copy)]
pub enum Step {
    Try(Theory, u32),
    /// Decide each value of a variable by itself, if one has few.
    Split,
}

/// The steps, cheapest first.
pub fn steps(formula: &Formula) -> &'static [Step] {
    use Step::*;
    if has_floats(formula) {
        &[Try(Opaque, 5 * MEDIUM), Try(Exact, LARGE)]
    } else if factors(formula).next().is_some() && amounts(formula).next().is_some() {
        &[Try(Opaque, SMALL), Split, Try(Opaque, MEDIUM), Try(Integers, SMALL), Try(Exact, LARGE)]
    } else if factors(formula).next().is_some() {
        &[
            Try(Integers, SMALL),
            Try(Opaque, SMALL),
            Split,
            Try(Integers, MEDIUM),
            Try(Opaque, MEDIUM),
            Try(Exact, LARGE),
        ]
    } else if amounts(formula).next().is_some() {
        &[Try(Exact, 2 * MEDIUM), Split, Try(Exact, LARGE)]
    } else if formula.applications().any(|(primitive, operands)| cuts_fields(formula, primitive, operands)) {
        &[Try(Exact, SMALL), Try(Digits, SMALL), Try(Exact, LARGE)]
    } else if formula.applications().any(|(primitive, operands)| is_bitwise(formula, primitive, operands)) {
        &[Try(Exact, MEDIUM), Try(Integers, SMALL), Try(Exact, LARGE)]
    } else if formula.applications().any(|(primitive, operands)| adds_bits(primitive, operands)) {
        &[Try(Digits, SMALL), Try(Exact, SMALL), Try(Integers, SMALL), Try(Exact, LARGE)]
    } else {
        &[Try(Exact, SMALL), Try(Integers, SMALL), Try(Exact, LARGE)]
    }
}

/// Whether an application keeps every other bit or pair of bits, as counting them in parallel does.
fn cuts_fields(formula: &Formula, primitive: Primitive, operands: &[Term]) -> bool {
    primitive == Primitive::And && formula.value(operands[1]).is_some_and(|mask| (mask ^ mask >> 1).count_ones() >= 16)
}

/// Whether an application is as narrow as the sums that the meaning of `ctpop` starts from.
fn adds_bits(primitive: Primitive, operands: &[Term]) -> bool {
    primitive == Primitive::Add && operands[0].width == 2
}

pub fn has_floats(formula: &Formula) -> bool {
    formula.applications().any(|(primitive, _)| matches!(primitive, Primitive::Float(..)))
}

/// Whether an application divides, or multiplies two unknowns. As a circuit it is beyond a SAT solver.
pub fn is_nonlinear(formula: &Formula, primitive: Primitive, operands: &[Term]) -> bool {
    use Primitive::*;
    matches!(primitive, UDiv | URem | SDiv | SRem) || primitive == Mul && formula.value(operands[1]).is_none()
}

/// Whether an application combines two unknowns bit by bit, which integers cannot follow.
pub fn is_bitwise(formula: &Formula, primitive: Primitive, operands: &[Term]) -> bool {
    use Primitive::*;
    matches!(primitive, And | Or | Xor) && operands[0].width > 1 && formula.value(operands[1]).is_none()
}

/// The operands of nonlinear arithmetic.
pub fn factors(formula: &Formula) -> impl Iterator<Item = Term> {
    let nonlinear = formula.applications().filter(|&(primitive, operands)| is_nonlinear(formula, primitive, operands));
    nonlinear.flat_map(|(_, operands)| operands.iter().copied())
}

/// The shift amounts that are not constant.
pub fn amounts(formula: &Formula) -> impl Iterator<Item = Term> {
    use Primitive::*;
    let shifts = formula.applications().filter(|(primitive, _)| matches!(primitive, Shl | LShr | AShr));
    shifts.map(|(_, operands)| operands[1]).filter(|&amount| formula.value(amount).is_none())
}
