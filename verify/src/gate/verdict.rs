//! From an obligation to a verdict.

use std::fmt;

use downright_ir::semantics::{Bits, Concrete, Domain, FloatOp, Primitive, Scalar};
use downright_ir::{FloatFormat, Type};
use downright_proofs::obligation::{Obligation, Shown};
use num_bigint::BigInt;
use serde::Serialize;

use crate::solver::find_model;
use crate::symbolic::{Assigned, Model, Symbolic};
use crate::{Answer, Z3};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Proved,
    Refuted {
        counterexample: Counterexample,
    },
    /// The premise can never hold.
    Vacuous,
    Unknown {
        reason: String,
    },
}

/// The rest of a sentence that starts with a name.
impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Proved => write!(out, "is proved"),
            Self::Refuted { counterexample } => write!(out, "is refuted: {}", counterexample.failure),
            Self::Vacuous => write!(out, "can never fire: its guard cannot hold"),
            Self::Unknown { reason } => write!(out, "is unknown: {reason}"),
        }
    }
}

/// Values at which concrete evaluation finds a claim false.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Counterexample {
    pub failure: String,
    pub inputs: Vec<Reading>,
    pub outputs: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reading {
    pub label: String,
    /// With its type, as in `i8 0xff (-1)`.
    pub value: String,
}

fn unknown(reason: impl Into<String>) -> Verdict {
    Verdict::Unknown { reason: reason.into() }
}

pub fn check_premise(z3: Z3, state: impl Fn(&dyn Domain) -> Obligation) -> Result<(), Verdict> {
    let symbolic = Symbolic::new();
    match z3.satisfy(&symbolic.formula(state(&symbolic).premise.term)) {
        Answer::Model(_) => Ok(()),
        Answer::Impossible => Err(Verdict::Vacuous),
        Answer::Unknown => Err(unknown("Z3 could not tell whether the guard can hold")),
    }
}

/// Looks for a counterexample among a few likely values. Finding none shows nothing.
pub fn sample(state: impl Fn(&dyn Domain) -> Obligation) -> Result<(), Verdict> {
    let symbolic = Symbolic::new();
    let Obligation { premise, claims, .. } = state(&symbolic);
    let broken = claims.iter().fold(premise.domain.truth(false), |any, claim| any | !claim.holds);
    find_model(&symbolic.formula((premise & broken).term)).map_or(Ok(()), |model| Err(confirm(&model, state)))
}

pub fn check_claims(z3: Z3, state: impl Fn(&dyn Domain) -> Obligation) -> Result<(), Verdict> {
    let symbolic = Symbolic::new();
    let Obligation { premise, claims, .. } = state(&symbolic);
    let denial = |holds: Bits| symbolic.formula((premise & !holds).term);
    let all = claims.iter().fold(premise.domain.truth(true), |all, claim| all & claim.holds);
    if z3.is_plainly_impossible(&denial(all)) {
        return Ok(());
    }
    let mut outcome = Ok(());
    for claim in &claims {
        // A claim that is all there is to prove has had its short try.
        let decide = if claim.holds.term == all.term { Z3::satisfy } else { Z3::refute };
        match decide(z3, &denial(claim.holds)) {
            Answer::Impossible => {}
            Answer::Model(model) => return Err(confirm(&model, state)),
            Answer::Unknown => outcome = Err(unknown(format!("Z3 could not rule out that {}", claim.failure))),
        }
    }
    outcome
}

/// States the obligation again on actual bits, so that a counterexample owes nothing to the symbolic terms.
fn confirm(model: &Model, state: impl Fn(&dyn Domain) -> Obligation) -> Verdict {
    let assigned = Assigned::new(model);
    let Obligation { premise, claims, inputs, outputs } = state(&assigned);
    let read =
        |Shown { label, value }| Reading { label, value: format!("{} {}", value.ty, describe(&assigned, value)) };
    match claims.into_iter().find(|claim| Concrete::holds(premise & !claim.holds)) {
        Some(claim) => {
            let [inputs, outputs] = [inputs, outputs].map(|shown| shown.into_iter().map(read).collect());
            Verdict::Refuted { counterexample: Counterexample { failure: claim.failure, inputs, outputs } }
        }
        None => unknown("concrete evaluation does not confirm Z3's counterexample"),
    }
}

fn describe(assigned: &Assigned, value: Scalar) -> String {
    let (number, width) = (assigned.concrete.number(value.bits.term), value.bits.width());
    let hex = format!("{number:#x}");
    match (value.ty.float_format(), value.provenance.map(Concrete::value)) {
        _ if Concrete::holds(value.poison) => "poison".into(),
        (Some(FloatFormat::PpcDoubleDouble), _) => hex,
        (Some(format), _) => {
            let widen = Primitive::Float(FloatOp::Convert(format), FloatFormat::Double);
            format!("{hex} ({:?})", f64::from_bits(assigned.apply(widen, 64, &[value.bits.term]).raw as u64))
        }
        (_, Some(0)) => format!("{hex} made from an integer"),
        (_, Some(allocation)) => format!("{hex} in allocation {allocation}"),
        _ if value.ty == Type::I1 => Concrete::holds(value.bits).to_string(),
        _ if Concrete::holds(value.bits.sign()) => {
            format!("{hex} ({})", BigInt::from(number) - (BigInt::from(1) << width))
        }
        _ if number < 10u8.into() => number.to_string(),
        _ => format!("{hex} ({number})"),
    }
}
