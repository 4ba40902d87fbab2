//! Where the machine has another term for one of the source's values, the source takes that term, once it is shown to
//! be the same unless the value is poison. What is built on it is then the same on both sides.

use downright_ir::Type;
use downright_isa::Reg;
use smallvec::SmallVec;

use super::{Poison, Scalars};
use crate::simulate::cells::Cell;
use crate::simulate::invariant::Arrival;
use crate::simulate::state::Scalar;
use crate::simulate::{Run, Step};
use crate::terms::{Effort, Id, Node, mask};

/// How many registers are tried for a value that seems to be in none.
const MAX_UNLIKE: usize = 4;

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
        self.is_whole_output(bits)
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
        self.adopt(value, candidates.into_iter().take(2))
    }

    fn adopt(&mut self, value: Scalar, mut candidates: impl Iterator<Item = Id>) -> Scalar {
        let bits = candidates.find(|&candidate| self.is_refined(value, candidate, Effort::Guess));
        Scalar { bits: bits.unwrap_or(value.bits), ..value }
    }

    /// Gives the block's phis and the promoted locals the terms that the machine holds for them, where those differ.
    pub(in crate::simulate) fn adopt_held_values(&mut self) -> Step {
        for &phi in self.function.phis(self.state.block) {
            let old = self.operand(phi)?;
            let new: Scalars = old.iter().map(|&scalar| self.adopt_held(scalar)).collect();
            if new != old {
                self.source.values.set(phi, &new);
            }
        }
        for cell in self.state.lasting.promoted.clone().all() {
            // What is older than the latest branch would take another term on this path alone.
            let value = if cell.value.bits < self.paths.first_term { continue } else { self.adopt_held(cell.value) };
            if value != cell.value {
                self.state.lasting.promoted.write(&mut self.terms, Cell { value, ..*cell });
            }
        }
        Ok(())
    }

    fn adopt_held(&mut self, value: Scalar) -> Scalar {
        let (width, sample) = (self.terms.width(value.bits), self.terms.sample(value.bits));
        if width > 64 || !matches!(self.terms.node(value.bits), Node::Apply(..)) {
            return value;
        }
        // At the sample an exact division may be poison, and leave a remainder out.
        let slack = if value.poison != Poison::NEVER && width == 64 && sample > 1 << 32 { 64 } else { 0 };
        let mut candidates: SmallVec<[Id; 8]> = self.held_like(value.bits, slack).collect();
        candidates.iter_mut().for_each(|candidate| *candidate = self.terms.low(*candidate, width));
        if candidates.contains(&value.bits) {
            return value;
        }
        // The newest is the likeliest.
        candidates
            .sort_unstable_by_key(|&candidate| (self.terms.sample(candidate) != sample, std::cmp::Reverse(candidate)));
        candidates.dedup();
        let adopted = self.adopt(value, candidates.into_iter().take(3));
        if adopted != value {
            return adopted;
        }
        // The compiler may have worked the value out from the branches that lead here, which the sample need not take.
        let is_own = |&(reg, bits): &(Reg, Id)| {
            reg != self.stack_pointer && !self.entry.kept.iter().any(|kept| kept.1 == self.terms.pieces(bits)[0])
        };
        let mut held: SmallVec<[Id; 16]> = self.state.lasting.registers.iter().filter(is_own).map(|it| it.1).collect();
        held.sort_unstable_by(|a, b| b.cmp(a));
        held.truncate(if self.facts().is_empty() { 0 } else { MAX_UNLIKE });
        let bits = held.into_iter().find_map(|bits| {
            let bits = self.terms.low(bits, width);
            self.is_refined(value, bits, Effort::Slight).then_some(bits)
        });
        Scalar { bits: bits.unwrap_or(value.bits), ..value }
    }

    /// What the registers and slots hold whose low bits are close to a term's at the sample.
    fn held_like(&self, like: Id, slack: u128) -> impl Iterator<Item = Id> {
        let (lasting, width, sample) = (&self.state.lasting, self.terms.width(like), self.terms.sample(like));
        let registers = lasting.registers.iter().map(|(_, bits)| bits);
        registers.chain(lasting.slots.all().iter().map(|cell| cell.value.bits)).filter(move |&bits| {
            self.terms.width(bits) >= width && (self.terms.sample(bits) & mask(width)).abs_diff(sample) <= slack
        })
    }

    /// Gives a value one term in all arrivals, where it took the machine's on only some paths.
    pub(in crate::simulate) fn reconcile(&mut self, arrivals: &mut [&mut Arrival]) {
        let [first, _, ..] = arrivals else { return };
        let (count, cells) = (first.values.len(), first.lasting.promoted.clone());
        for index in 0..count {
            let Some(bits) = self.common_term(arrivals.iter().map(|arrival| Some(arrival.values[index]))) else {
                continue;
            };
            arrivals.iter_mut().for_each(|arrival| arrival.values[index].bits = bits);
        }
        for cell in cells.all() {
            let own = |arrival: &&mut Arrival| match arrival.lasting.promoted.overlapping(cell.spot) {
                &[only] if only.spot == cell.spot => Some(only),
                _ => None,
            };
            let Some(bits) = self.common_term(arrivals.iter().map(|arrival| Some(own(arrival)?.value))) else {
                continue;
            };
            for arrival in &mut *arrivals {
                let old = own(arrival).expect("each arrival has the cell");
                arrival.lasting.promoted.write(&mut self.terms, Cell { value: Scalar { bits, ..old.value }, ..old });
            }
        }
    }

    /// The one term that may stand for some values, if they differ in nothing else. The machine's is the older.
    fn common_term(&mut self, values: impl Iterator<Item = Option<Scalar>> + Clone) -> Option<Id> {
        let first = values.clone().next()??;
        let is_alike =
            |it: Scalar| it.poison == first.poison && self.terms.sample(it.bits) == self.terms.sample(first.bits);
        if values.clone().all(|it| it == Some(first)) || !values.clone().all(|it| it.is_some_and(is_alike)) {
            return None;
        }
        let bits = values.clone().flatten().map(|value| value.bits).min()?;
        let is_computed = |id| matches!(self.terms.node(id), Node::Apply(..)) && self.terms.width(id) >= 32;
        (values.clone().flatten().all(|value| is_computed(value.bits))
            && values.flatten().all(|value| self.is_refined(value, bits, Effort::Guess)))
        .then_some(bits)
    }
}
