//! Finds the lanes of the source's vectors among those that the machine has computed. A target has its own way to most
//! operations on lanes, which is proved here once for each shape and then taken over.

use downright_ir::{Flags, Op, Type};
use smallvec::SmallVec;

use super::Poison;
use crate::simulate::Run;
use crate::simulate::state::Scalar;
use crate::terms::{Effort, Id, Node, mask};

/// How many of the machine's latest vectors are looked at, and how many of their lanes are put to the solver.
const RECENT: usize = 256;
const MAX_TRIED: usize = 6;

/// A vector, by its position among the outputs, and the lowest bit of a lane.
type Lane = (usize, u32);

impl Run<'_> {
    /// The lanes of the latest vectors that may be made of the same unknowns as a term, the latest first.
    fn lanes_like(&self, like: Id) -> impl Iterator<Item = Lane> {
        let (vectors, support) = (self.source.outputs.vectors(), self.terms.support(like));
        let step = self.terms.width(like).next_power_of_two().max(8) as usize;
        let recent = (0..vectors.len()).rev().take(RECENT);
        let related = recent.filter(move |&at| self.terms.support(vectors[at]) & support == support);
        related.flat_map(move |at| (0..128).step_by(step).map(move |low| (at, low)))
    }

    fn looks_like(&self, (at, low): Lane, like: Id) -> bool {
        let sample = self.terms.sample(self.source.outputs.vectors()[at]);
        sample >> low & mask(self.terms.width(like)) == self.terms.sample(like)
    }

    fn lane(&mut self, (at, low): Lane, width: u32) -> Id {
        self.terms.extract(self.source.outputs.vectors()[at], low, width)
    }

    /// Whether the machine has computed these bits in a lane.
    pub(super) fn is_output_lane(&mut self, bits: Id) -> bool {
        if self.terms.width(bits) > 64 {
            return false;
        }
        let alike: SmallVec<[Lane; 8]> = self.lanes_like(bits).filter(|&lane| self.looks_like(lane, bits)).collect();
        alike.into_iter().any(|lane| self.lane(lane, self.terms.width(bits)) == bits)
    }

    /// As [`Run::adopt_lane`], for what an operation gives. The rule that the machine has followed needs no proof.
    pub(super) fn adopt_result_lane(
        &mut self,
        value: Scalar,
        (op, flags, ty): (Op, Flags, Type),
        operands: &[(Type, Scalar)],
    ) -> Scalar {
        if self.terms.value(value.bits).is_some() || self.is_output_lane(value.bits) {
            return value;
        }
        let operands: SmallVec<[_; 3]> = operands.iter().map(|&(ty, operand)| (ty, operand.bits)).collect();
        match self.lane_meanings(op, flags, ty, &operands).into_iter().find(|&bits| self.is_output_lane(bits)) {
            Some(bits) => Scalar { bits, ..value },
            None => self.adopt_lane(value),
        }
    }

    /// The value with the machine's term for it, if a lane has one that is shown to be the same.
    pub(super) fn adopt_lane(&mut self, value: Scalar) -> Scalar {
        let (width, support) = (self.terms.width(value.bits), self.terms.support(value.bits));
        if width > 64 || !matches!(self.terms.node(value.bits), Node::Apply(..)) || self.is_output_lane(value.bits) {
            return value;
        }
        // At the sample the value may be poison, and so anything.
        let lanes = self.lanes_like(value.bits).map(|lane| (self.looks_like(lane, value.bits), lane));
        let lanes: Vec<_> = lanes.filter(|&(is_alike, _)| is_alike || value.poison != Poison::NEVER).collect();
        let mut lanes: Vec<_> = lanes.into_iter().map(|(is_alike, lane)| (!is_alike, self.lane(lane, width))).collect();
        lanes.retain(|&(_, bits)| self.terms.support(bits) == support);
        // A newer term may be a later step, which is the same only where this one is not poison.
        lanes.sort_unstable();
        lanes.dedup();
        let mut premises = Vec::new();
        if !lanes.is_empty() {
            self.state_not_poison(value.poison, &mut premises);
        }
        let (terms, prover) = (&self.terms, &self.prover);
        let likely = lanes
            .into_iter()
            .map(|lane| lane.1)
            .filter(|&bits| prover.may_be_equal(terms, value.bits, bits, &premises));
        let bits = likely.take(MAX_TRIED).find(|&bits| prover.equal(terms, value.bits, bits, &premises, Effort::Guess));
        Scalar { bits: bits.unwrap_or(value.bits), ..value }
    }
}
