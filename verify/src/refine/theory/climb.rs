//! Looks for a model near the last one. Most queries that have a model get it here, for far less than Z3 takes.

use downright_ir::semantics::{Concrete, Domain, Primitive, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::solve::Values;
use crate::solver::edgy;
use crate::terms::{Id, Node, Terms, mask};

const STEPS: u32 = 300;
/// How many terms may be worked out in all.
const WORK: usize = 150_000;

/// Terms in an order that has operands first, each with its value.
struct Circuit {
    /// With the positions of the operands.
    gates: Vec<(Node, SmallVec<[usize; 3]>)>,
    values: Vec<Term>,
    concrete: Concrete<'static>,
}

impl Circuit {
    /// Works out all that comes after a position.
    fn update(&mut self, after: usize) {
        for (at, (node, operands)) in self.gates.iter().enumerate().skip(after) {
            if let Node::Apply(primitive, _) = *node {
                let operands: SmallVec<[Term; 3]> = operands.iter().map(|&operand| self.values[operand]).collect();
                self.values[at] = self.concrete.apply(primitive, self.values[at].width, &operands);
            }
        }
    }

    /// An unknown below a term, and how far apart the sides of the last comparison on the way there are.
    fn descend(&self, mut at: usize, random: &mut fastrand::Rng) -> Option<(usize, u128)> {
        let mut gap = 0;
        loop {
            let (node, operands) = &self.gates[at];
            if let Node::Apply(Primitive::Eq | Primitive::Ult | Primitive::Slt, _) = node {
                gap = self.values[operands[1]].raw.wrapping_sub(self.values[operands[0]].raw);
            }
            let open: SmallVec<[usize; 3]> = operands
                .iter()
                .copied()
                .filter(|&operand| !matches!(self.gates[operand].0, Node::Constant(_)))
                .collect();
            match node {
                Node::Atom => return Some((at, gap)),
                _ => at = random.choice(open)?,
            }
        }
    }
}

/// `order` has all that the `truths` are made of. `allowed` gives the bits that an unknown may have set.
pub fn climb(
    terms: &Terms,
    order: &[Id],
    truths: &[Id],
    start: &Values,
    allowed: impl Fn(Id) -> u128,
) -> Option<Values> {
    let positions = FxHashMap::from_iter(order.iter().enumerate().map(|(at, &id)| (id, at)));
    let concrete = Concrete::new();
    let first = |&id: &Id| concrete.constant(terms.width(id), terms.value(id).or(start.get(&id).copied()).unwrap_or(0));
    let gate = |&id: &Id| (terms.node(id), terms.operands(id).map(|operand| positions[&operand]).collect());
    let mut circuit =
        Circuit { gates: order.iter().map(gate).collect(), values: order.iter().map(first).collect(), concrete };
    circuit.update(0);
    let truths = Vec::from_iter(truths.iter().map(|truth| positions[truth]));
    let broken_in =
        |circuit: &Circuit| Vec::from_iter(truths.iter().copied().filter(|&truth| circuit.values[truth].raw == 0));
    let (mut random, mut broken) = (fastrand::Rng::with_seed(0), broken_in(&circuit));
    for _ in 0..STEPS.min((WORK / order.len().max(1)) as u32) {
        let Some(&truth) = random.choice(&broken) else {
            let atoms = order.iter().zip(&circuit.values).filter(|&(&id, _)| terms.node(id) == Node::Atom);
            return Some(atoms.map(|(&id, value)| (id, value.raw)).collect());
        };
        let Some((at, gap)) = circuit.descend(truth, &mut random) else { continue };
        let (before, Term { width, raw: old }) = (circuit.values.clone(), circuit.values[at]);
        let nudge = [0, 0, 1, u128::MAX, 16, 1 << 12][random.usize(..6)];
        let new = match random.u32(..3) {
            _ if width == 1 => !old,
            0 => old.wrapping_add(gap).wrapping_add(nudge),
            1 => old.wrapping_sub(gap).wrapping_add(nudge),
            _ => edgy(&mut random, width, old),
        };
        circuit.values[at].raw = new & mask(width) & allowed(order[at]);
        circuit.update(at);
        // Now and then a step down leads out of a dead end.
        match broken_in(&circuit) {
            now if now.len() <= broken.len() + usize::from(random.u32(..12) == 0) => broken = now,
            _ => circuit.values = before,
        }
    }
    None
}
