//! What the machine has computed lately, for the source to choose its own terms by. Nothing here is trusted.

use smallvec::SmallVec;

use crate::terms::{Id, Terms, mask};

/// How many terms with one hash are looked at.
const MAX_CHAIN: usize = 12;
/// How many of the latest terms count as recent.
const RECENT: usize = 16;

pub struct Outputs {
    /// Each term, with the one before it in each of its two buckets. Positions count from 1.
    terms: Vec<(Id, [u32; 2])>,
    /// The latest term by the low byte of its sample, and after those by a hash of the low 32 bits.
    buckets: Vec<u32>,
    /// The terms of 128 bits.
    vectors: Vec<Id>,
}

impl Outputs {
    pub fn new(instructions: usize) -> Self {
        let buckets = vec![0; 256 + (2 * instructions).next_power_of_two()];
        Self { terms: Vec::new(), buckets, vectors: Vec::new() }
    }

    fn buckets_of(&self, sample: u128) -> [usize; 2] {
        let hash = u64::from(sample as u32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        [usize::from(sample as u8), 256 + (hash as usize & (self.buckets.len() - 257))]
    }

    pub fn add(&mut self, terms: &Terms, id: Id) {
        if terms.width(id) == 128 && terms.value(id).is_none() && self.vectors.last() != Some(&id) {
            self.vectors.push(id);
        }
        let buckets = self.buckets_of(terms.sample(id));
        let earlier = buckets.map(|bucket| self.buckets[bucket]);
        if earlier[0].checked_sub(1).is_none_or(|last| self.terms[last as usize].0 != id) {
            self.terms.push((id, earlier));
            buckets.into_iter().for_each(|bucket| self.buckets[bucket] = self.terms.len() as u32);
        }
    }

    /// The latest terms whose low bits agree with a term at the sample.
    pub fn like(&self, terms: &Terms, id: Id) -> SmallVec<[Id; 4]> {
        let (width, sample) = (terms.width(id), terms.sample(id));
        let (kind, position) = (usize::from(width >= 32), |at: u32| (at as usize).checked_sub(1));
        let first = position(self.buckets[self.buckets_of(sample)[kind]]);
        let chain = std::iter::successors(first, |&at| position(self.terms[at].1[kind])).take(MAX_CHAIN);
        let agrees = |&other: &Id| terms.width(other) >= width && terms.sample(other) & mask(width) == sample;
        chain.map(|at| self.terms[at].0).filter(agrees).collect()
    }

    pub fn vectors(&self) -> &[Id] {
        &self.vectors
    }

    pub fn is_recent(&self, id: Id) -> bool {
        self.terms.iter().rev().take(RECENT).any(|output| output.0 == id)
    }
}
