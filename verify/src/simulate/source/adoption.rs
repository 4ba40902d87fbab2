//! Where the machine has another term for one of the source's values, the source takes that term, once it is shown to
//! be the same unless the value is poison. What is built on it is then the same on both sides.

use downright_ir::Type;

use crate::simulate::Run;
use crate::simulate::state::Scalar;
use crate::terms::{Effort, Id, Node};

impl Run<'_> {
    /// Whether the machine has computed these bits.
    pub(super) fn is_output(&mut self, bits: Id) -> bool {
        let bits = match self.terms.width(bits) {
            1 | 129.. => return false,
            128 if self.terms.pieces(bits).len() > 1
                || self.terms.node(bits) != Node::Atom && !self.is_whole_output(bits) =>
            {
                self.terms.extract(bits, 64, 64)
            }
            _ => bits,
        };
        self.is_whole_output(bits) || self.has_vectors && self.is_output_lane(bits)
    }

    fn is_whole_output(&mut self, bits: Id) -> bool {
        let width = self.terms.width(bits);
        self.source.outputs.like(&self.terms, bits).into_iter().any(|output| self.terms.low(output, width) == bits)
    }

    /// The value with the machine's term for it, if the machine has another that is shown to be the same.
    pub(super) fn adopt_output(&mut self, value: Scalar, operands: &[(Type, Scalar)]) -> Scalar {
        let width = self.terms.width(value.bits);
        if !(8..=64).contains(&width) || self.terms.value(value.bits).is_some() {
            return value;
        }
        let mut candidates = self.source.outputs.like(&self.terms, value.bits);
        let choices = self.terms.choices(value.bits);
        // A sample with few bits says little.
        if self.terms.sample(value.bits).count_ones() < 6 || width == 8 {
            candidates.retain(|&mut it| {
                let low = self.terms.low(it, width);
                self.source.outputs.is_recent(it)
                    || low == value.bits
                    || choices.is_some() && self.terms.choices(low) == choices
            });
        }
        candidates.iter_mut().for_each(|candidate| *candidate = self.terms.low(*candidate, width));
        if candidates.contains(&value.bits) {
            return value;
        }
        candidates.retain(|&mut candidate| {
            matches!(self.terms.node(candidate), Node::Apply(..))
                && operands.iter().all(|operand| operand.1.bits != candidate)
        });
        candidates.sort_by_key(|&candidate| self.terms.choices(candidate) != choices);
        let bits = candidates.into_iter().take(2).find(|&candidate| self.is_refined(value, candidate, Effort::Guess));
        Scalar { bits: bits.unwrap_or(value.bits), ..value }
    }
}
