//! Hard arithmetic as uninterpreted functions. Most rules need only that equal operands give equal results.

use downright_ir::semantics::{Bits, Domain, FloatOp, Primitive, Term};

use super::bit_vectors::operand_format;
use crate::symbolic::commutes;

/// The applications that were replaced by choices, and what is known of their results.
pub struct Opaque<'d> {
    applications: Vec<(Primitive, Vec<Bits<'d>>, Bits<'d>)>,
    pub facts: Bits<'d>,
}

impl<'d> Opaque<'d> {
    pub fn new(domain: &'d dyn Domain) -> Self {
        Self { applications: Vec::new(), facts: domain.truth(true) }
    }

    pub fn apply(&mut self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let domain = self.facts.domain;
        let operands: Vec<_> = operands.iter().map(|&operand| Bits::new(domain, operand)).collect();
        let result = domain.arbitrary(width);
        self.facts = self.facts & lemma(primitive, &operands, result);
        for (earlier, theirs, their_result) in &self.applications {
            if *earlier == primitive && their_result.width() == width && theirs[0].width() == operands[0].width() {
                let equal = |ours: &[Bits<'d>]| {
                    ours.iter().zip(theirs).fold(domain.truth(true), |all, (a, b)| all & a.equals(*b))
                };
                let mut same = equal(&operands);
                if commutes(primitive) {
                    let mut swapped = operands.clone();
                    swapped.swap(0, 1);
                    same = same | equal(&swapped);
                }
                self.facts = self.facts & same.implies(result.equals(*their_result));
            }
        }
        self.applications.push((primitive, operands, result));
        result.term
    }
}

/// What float arithmetic does with NaNs, which rules must know to match the choice of one.
pub fn lemma<'d>(primitive: Primitive, operands: &[Bits<'d>], result: Bits<'d>) -> Bits<'d> {
    let (always, never) = (result.domain.truth(true), result.domain.truth(false));
    let Primitive::Float(op, format) = primitive else { return always };
    if matches!(op, FloatOp::ToSigned | FloatOp::ToUnsigned) {
        return always;
    }
    let floats = operands.iter().filter_map(|operand| Some(operand.as_float(operand_format(op, format)?)));
    let (canonical, given_nan) = floats
        .fold((always, never), |(canonical, nan), float| (canonical & float.is_canonical(), nan | float.is_nan()));
    let result = result.as_float(format);
    let may_be_nan = match op {
        FloatOp::Convert(_) | FloatOp::RoundToIntegral(_) | FloatOp::FromSigned | FloatOp::FromUnsigned => given_nan,
        _ => always,
    };
    let nan = result.is_nan().select(may_be_nan & result.bits.equals(result.default_nan().bits), !given_nan);
    canonical.implies(result.is_canonical() & nan)
}
