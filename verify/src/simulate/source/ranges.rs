//! Sets of numbers, and the values of a term that a comparison with a constant leaves.

use downright_ir::semantics::Primitive::*;
use smallvec::SmallVec;

use crate::terms::{Id, Node, Terms, mask};

/// Disjoint and in order, each with both its ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges(SmallVec<[(u128, u128); 1]>);

impl FromIterator<(u128, u128)> for Ranges {
    fn from_iter<I: IntoIterator<Item = (u128, u128)>>(ranges: I) -> Self {
        let mut ranges: SmallVec<[_; 1]> = ranges.into_iter().filter(|(low, high)| low <= high).collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let joins = next.0 <= last.1.saturating_add(1);
            last.1 = if joins { last.1.max(next.1) } else { last.1 };
            joins
        });
        Self(ranges)
    }
}

impl Ranges {
    pub fn between(low: u128, high: u128) -> Self {
        [(low, high)].into_iter().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u128, u128)> + '_ {
        self.0.iter().copied()
    }

    pub fn count(&self) -> u128 {
        self.iter().fold(0, |count, (low, high)| count.saturating_add(high - low).saturating_add(1))
    }

    pub fn values(&self) -> impl Iterator<Item = u128> + '_ {
        self.iter().flat_map(|(low, high)| low..=high)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.iter().flat_map(|a| other.iter().map(move |b| (a.0.max(b.0), a.1.min(b.1)))).collect()
    }

    pub fn complement(&self, width: u32) -> Self {
        let starts = [Some(0)].into_iter().chain(self.iter().map(|(_, high)| high.checked_add(1)));
        let ends = self.iter().map(|(low, _)| low.checked_sub(1)).chain([Some(mask(width))]);
        starts.zip(ends).filter_map(|(low, high)| low.zip(high)).collect()
    }

    /// Each number less a constant, wrapping round at a width.
    fn less(&self, constant: u128, width: u32) -> Self {
        let moved = self
            .iter()
            .map(|(low, high)| (low.wrapping_sub(constant) & mask(width), high.wrapping_sub(constant) & mask(width)));
        let halves = |(low, high)| if low <= high { [(low, high); 2] } else { [(0, high), (low, mask(width))] };
        moved.flat_map(halves).collect()
    }

    pub fn as_condition(&self, terms: &mut Terms, id: Id) -> Id {
        self.iter().fold(Id::FALSE, |any, (low, high)| {
            let [low, high] = [low, high].map(|bound| terms.constant(terms.width(id), bound));
            if low == high {
                let is_it = terms.equals(id, low);
                return terms.or(any, is_it);
            }
            let (below, above) = (terms.less(Ult, id, low), terms.less(Ult, high, id));
            let outside = terms.or(below, above);
            let inside = terms.not(outside);
            terms.or(any, inside)
        })
    }

    /// Looks through the operations that lose nothing. Gives the term under them, and the values of it for which
    /// `id` is in this set.
    pub fn preimage(mut self, terms: &mut Terms, mut id: Id) -> (Id, Self) {
        loop {
            let (width, pieces) = (terms.width(id), terms.pieces(id));
            let (first, last) = (pieces[0], pieces[pieces.len() - 1]);
            let (below, above) = (terms.width(first), width - terms.width(last));
            (id, self) = match (terms.node(id), terms.split_offset(id)) {
                (_, (base, offset @ 1..)) => (base, self.less(offset, width)),
                (Node::Apply(Not, [inner, ..]), _) => {
                    (inner, self.iter().map(|(a, b)| (mask(width) - b, mask(width) - a)).collect())
                }
                (Node::Apply(Concat, _), _) if let Some(top) = terms.value(last) => {
                    (terms.low(id, above), self.less(top << above, width).intersection(&Self::between(0, mask(above))))
                }
                (Node::Apply(Concat, _), _) if let Some(low) = terms.value(first) => {
                    let scale = |(a, b): (u128, u128)| {
                        Some((a.saturating_sub(low).div_ceil(1 << below), b.checked_sub(low)? >> below))
                    };
                    (terms.extract(id, below, width - below), self.iter().filter_map(scale).collect())
                }
                (Node::Apply(Concat, _), _)
                    if let narrow = terms.low(id, above)
                        && terms.sign_extend(narrow, width) == id =>
                {
                    // With half the narrow range added, the values that can occur are the least ones.
                    let half = 1u128 << (above - 1);
                    let biased = self.less(half.wrapping_neg(), width).intersection(&Self::between(0, mask(above)));
                    (narrow, biased.less(half, above))
                }
                _ => return (id, self),
            };
        }
    }

    /// The term that a condition compares with a constant, and the values of it for which the condition holds.
    pub fn satisfying(terms: &mut Terms, condition: Id) -> Option<(Id, Self)> {
        let Node::Apply(primitive, [id, bound, _]) = terms.node(condition) else { return None };
        let width = Some(terms.width(id)).filter(|&width| width <= 128)?;
        let half = 1 << (width - 1);
        let values = match primitive {
            Not => {
                let (root, values) = Self::satisfying(terms, id)?;
                return Some((root, values.complement(terms.width(root))));
            }
            Extract { low } if low == width - 1 => Self::between(half, mask(width)),
            Eq => terms.value(bound).map(|value| Self::between(value, value))?,
            Ult => Self::between(0, terms.value(bound)?.checked_sub(1)?),
            Slt => Self::between(0, (terms.value(bound)? ^ half).checked_sub(1)?).less(half, width),
            _ => return None,
        };
        Some(values.preimage(terms, id))
    }
}
