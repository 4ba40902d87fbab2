//! What the machine has computed lately, for the source to choose its own terms by. Nothing here is trusted.

use downright_ir::{Op, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::terms::{Id, Terms, mask};

/// How many terms with one hash are looked at.
const MAX_CHAIN: usize = 12;

pub struct Outputs {
    /// Each term, and the position of the one before it with the same hash, from 1.
    terms: Vec<(Id, u32)>,
    /// By the hash of the low 32 bits of a sample.
    latest: Vec<u32>,
    /// What calls of the run-time libraries gave. Each is a value that the operation may have.
    computed: FxHashMap<(Op, SmallVec<[(Type, Id); 2]>), Id>,
}

impl Outputs {
    pub fn new(instructions: usize) -> Self {
        let latest = vec![0; (2 * instructions).next_power_of_two()];
        Self { terms: Vec::new(), latest, computed: FxHashMap::default() }
    }

    fn bucket(&self, sample: u128) -> usize {
        (u64::from(sample as u32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (self.latest.len() - 1)
    }

    pub fn add(&mut self, terms: &Terms, id: Id) {
        if terms.width(id) > 64 {
            // Lanes.
            terms
                .pieces(id)
                .into_iter()
                .skip(1)
                .filter(|&lane| terms.value(lane).is_none())
                .for_each(|lane| self.add_one(terms, lane));
        }
        self.add_one(terms, id);
    }

    fn add_one(&mut self, terms: &Terms, id: Id) {
        let bucket = self.bucket(terms.sample(id));
        if self.latest[bucket].checked_sub(1).is_none_or(|last| self.terms[last as usize].0 != id) {
            self.terms.push((id, self.latest[bucket]));
            self.latest[bucket] = self.terms.len() as u32;
        }
    }

    /// The latest terms whose low bits agree with a term at the sample.
    pub fn like(&self, terms: &Terms, id: Id) -> SmallVec<[Id; 4]> {
        let (width, sample) = (terms.width(id), terms.sample(id));
        let before =
            |&at: &u32| Some(if width < 32 { at - 1 } else { self.terms[at as usize - 1].1 }).filter(|&at| at > 0);
        let first = if width < 32 { self.terms.len() as u32 } else { self.latest[self.bucket(sample)] };
        let chain = std::iter::successors(Some(first).filter(|&at| at > 0), before).take(MAX_CHAIN);
        let agrees = |&other: &Id| terms.width(other) >= width && terms.sample(other) & mask(width) == sample;
        chain.map(|at| self.terms[at as usize - 1].0).filter(agrees).collect()
    }

    pub fn add_computed(&mut self, op: Op, operands: &[(Type, Id)], result: Id) {
        self.computed.insert((op, operands.into()), result);
    }

    pub fn computed(&self, op: Op, operands: &[(Type, Id)]) -> Option<Id> {
        if self.computed.is_empty() { None } else { self.computed.get(&(op, operands.into())).copied() }
    }
}
