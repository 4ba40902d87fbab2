//! Constants and known bits at which a rule's guard holds.

use downright::ir::semantics::{Bits, Concrete, Domain};
use downright_proofs::{QuantityOrigin, Rule};
use downright_verify::symbolic::{Assigned, Symbolic};
use downright_verify::{Answer, Z3};
use fastrand::Rng;

const TRIES: usize = 4000;
const WANTED: usize = 12;

/// The rule's quantities, given a source for those that it does not compute, and whether it may fire at them.
fn measure<'d>(
    rule: &Rule,
    domain: &'d dyn Domain,
    mut given: impl FnMut(u32) -> Bits<'d>,
) -> (Vec<Bits<'d>>, Bits<'d>) {
    let mut quantities = Vec::new();
    for quantity in &rule.quantities {
        quantities.push(match &quantity.origin {
            QuantityOrigin::Defined { expr, .. } => expr.evaluate(domain, &|index, _| quantities[usize::from(index)]),
            _ => given(quantity.width),
        });
    }
    let guard = rule.guard.as_ref().map(|guard| guard.evaluate(domain, &|index, _| quantities[usize::from(index)]));
    (quantities, guard.unwrap_or(domain.truth(true)))
}

fn values<'d>(rule: &Rule, domain: &'d dyn Domain, given: impl FnMut(u32) -> Bits<'d>) -> Option<Vec<u128>> {
    let (quantities, holds) = measure(rule, domain, given);
    Concrete::holds(holds).then(|| quantities.into_iter().map(Concrete::value).collect())
}

/// A number of the kinds that programs have, or a vector of small ones.
fn likely(random: &mut Rng, width: u32, previous: u128) -> u128 {
    let (bit, other) = (random.u32(..width), random.u32(..width));
    let number = match random.u8(..9) {
        0 => bit.into(),
        1 => random.u128(2..10),
        2 => 1 << bit,
        3 => (1 << bit) - 1,
        4 => ((1 << bit) - 1) << other,
        5 => random.u128(..) >> (127 - bit),
        6 => previous,
        7 if width == 128 => (0..16).step_by(1 << random.u8(..4)).map(|byte| random.u128(..8) << (8 * byte)).sum(),
        _ => u128::from(width).wrapping_sub(previous),
    };
    if random.u8(..4) == 0 { !number } else { number }
}

/// Several, since at one a better rule may match too. Z3 finds those that chance does not.
pub fn witnesses(rule: &Rule) -> impl Iterator<Item = Vec<u128>> {
    let (mut random, mut previous, mut seen) = (Rng::with_seed(0), 0, Vec::new());
    let by_chance = (0..if rule.quantities.is_empty() { 1 } else { TRIES }).filter_map(move |_| {
        let domain: &dyn Domain = &Concrete::new();
        let found = values(rule, domain, |width| {
            previous = likely(&mut random, width, previous);
            domain.int(width, previous)
        });
        found.filter(|found| !seen.contains(found)).inspect(|found| seen.push(found.clone()))
    });
    let mut solved = Vec::new();
    let by_solver = std::iter::from_fn(move || Some(solved.push_mut(solve(rule, &solved)?).clone()));
    by_chance.take(WANTED).chain(by_solver.take(WANTED))
}

fn solve(rule: &Rule, others: &[Vec<u128>]) -> Option<Vec<u128>> {
    let symbolic = Symbolic::new();
    let domain: &dyn Domain = &symbolic;
    let (quantities, guard) = measure(rule, domain, |width| domain.arbitrary(width));
    let is_new = |other: &Vec<u128>| {
        quantities.iter().zip(other).fold(domain.truth(false), |any, (quantity, &value)| any | !quantity.is(value))
    };
    let wanted = others.iter().map(is_new).fold(guard, |all, each| all & each);
    let Answer::Model(model) = Z3::load().unwrap().satisfy(&symbolic.formula(wanted.term)) else { return None };
    let assigned: &dyn Domain = &Assigned::new(&model);
    values(rule, assigned, |width| assigned.arbitrary(width))
}
