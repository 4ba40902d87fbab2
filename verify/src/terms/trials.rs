//! Tries a claim on a few more choices of the atoms. They are small, so that most operations are not poison there.
//! It only spares the solver: nothing is proved here.

use downright_ir::semantics::{Domain, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Id, Node, Terms, mask};

/// For each trial, how many bits an atom has, and whether it may be negative.
const SIZES: [(u32, bool); 8] =
    [(1, false), (3, false), (5, false), (7, true), (8, false), (13, true), (21, false), (30, false)];

type Values = [u128; SIZES.len()];

/// The values of the terms that have been asked about.
#[derive(Default)]
pub struct Trials(FxHashMap<Id, Values>);

impl Trials {
    /// Whether two terms differ in a trial in which the premises hold.
    pub fn refute(&mut self, terms: &Terms, a: Id, b: Id, premises: &[Id]) -> bool {
        // The concrete domain keeps wider values in a table, so they cannot be compared here.
        if terms.width(a) > 128 {
            return false;
        }
        let (a, b) = (self.values(terms, a), self.values(terms, b));
        let mut open: SmallVec<[usize; SIZES.len()]> = (0..SIZES.len()).filter(|&at| a[at] != b[at]).collect();
        for &premise in premises.iter().rev() {
            if open.is_empty() {
                break;
            }
            let holds = self.values(terms, premise);
            open.retain(|&mut at| holds[at] == 1);
        }
        !open.is_empty()
    }

    fn values(&mut self, terms: &Terms, root: Id) -> Values {
        let mut pending = SmallVec::<[Id; 16]>::from_slice(&[root]);
        while let Some(&id) = pending.last() {
            if self.0.contains_key(&id) {
                pending.pop();
            } else if let Some(operand) = terms.operands(id).find(|operand| !self.0.contains_key(operand)) {
                pending.push(operand);
            } else {
                self.0.insert(id, self.evaluate(terms, id));
            }
        }
        self.0[&root]
    }

    fn evaluate(&self, terms: &Terms, id: Id) -> Values {
        let entry = terms.entry(id);
        match entry.node {
            Node::Constant(_) => [entry.sample; _],
            Node::Atom => {
                let mut random = fastrand::Rng::with_seed(id.0.into());
                SIZES.map(|(bits, is_signed)| {
                    let value = (random.u128(..) & mask(bits)).wrapping_sub(u128::from(is_signed) << (bits - 1));
                    value.unbounded_shl(entry.low_zeros.into()) & mask(entry.width)
                })
            }
            Node::Apply(primitive, _) => {
                let operands: SmallVec<[_; 3]> = terms.operands(id).map(|it| (terms.width(it), &self.0[&it])).collect();
                std::array::from_fn(|at| {
                    let own: SmallVec<[_; 3]> =
                        operands.iter().map(|&(width, all)| Term { width, raw: all[at] }).collect();
                    terms.concrete.apply(primitive, entry.width, &own).raw
                })
            }
        }
    }
}
