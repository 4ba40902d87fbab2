//! Looks through what two terms do alike, to the parts in which they differ. Only those need the solver.

use std::collections::BTreeMap;

use downright_ir::semantics::Primitive::{Add, Mul};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Id, Node, Terms, mask};
use crate::symbolic::commutes;

/// How many terms are looked at.
const MAX_OPENED: u32 = 2000;

type Pairs = SmallVec<[[Id; 2]; 3]>;

impl Terms {
    /// Pairs of terms whose being equal makes these two equal. Each pair is equal at the sample, if these are.
    pub(super) fn differences(&self, a: Id, b: Id) -> Pairs {
        let (mut pending, mut seen) = (Pairs::from_slice(&[[a, b]]), FxHashSet::default());
        let (mut found, mut budget) = (Pairs::new(), MAX_OPENED);
        while let Some(pair) = pending.pop() {
            if pair[0] != pair[1] && seen.insert(pair) {
                match self.paired_summands(pair, &mut budget).or_else(|| self.paired_operands(pair, &mut budget)) {
                    Some(parts) => pending.extend(parts),
                    None => found.push(pair),
                }
            }
        }
        found
    }

    fn looks_alike(&self, [a, b]: [Id; 2]) -> bool {
        let is_computed = |id| matches!(self.node(id), Node::Apply(..));
        a == b
            || self.width(a) == self.width(b) && self.sample(a) == self.sample(b) && (is_computed(a) || is_computed(b))
    }

    fn paired_operands(&self, [a, b]: [Id; 2], budget: &mut u32) -> Option<Pairs> {
        let (Node::Apply(primitive, _), Node::Apply(other, _)) = (self.node(a), self.node(b)) else { return None };
        *budget = budget.checked_sub(1).filter(|_| primitive == other)?;
        let straight: Pairs = self.operands(a).zip(self.operands(b)).map(Into::into).collect();
        let crossed = commutes(primitive).then(|| {
            let mut crossed = straight.clone();
            (crossed[0][1], crossed[1][1]) = (straight[1][1], straight[0][1]);
            crossed
        });
        let orders = [Some(straight), crossed].into_iter().flatten();
        let alike = orders.filter(|pairs| pairs.iter().all(|&pair| self.looks_alike(pair)));
        alike.min_by_key(|pairs| pairs.iter().filter(|pair| pair[0] != pair[1]).count())
    }

    /// Two sums may be of any length, and added in any order.
    fn paired_summands(&self, [a, b]: [Id; 2], budget: &mut u32) -> Option<Pairs> {
        self.applied(Add, a).and(self.applied(Add, b)).filter(|_| self.width(a) <= 128)?;
        let (ones, mut constant, mut left) = (mask(self.width(a)), 0u128, Vec::new());
        // The newest first, so that what the two share cancels before it is opened.
        let mut factors = BTreeMap::from([(a, 1), (b, ones)]);
        while let Some((id, factor)) = factors.pop_last() {
            *budget = budget.checked_sub(1)?;
            let mut add = |id, more: u128| {
                let own = factors.entry(id).or_default();
                *own = more.wrapping_add(*own) & ones;
            };
            match self.node(id) {
                _ if factor == 0 => {}
                Node::Constant(_) => constant = constant.wrapping_add(self.sample(id).wrapping_mul(factor)) & ones,
                Node::Apply(Add, [x, y, _]) => [x, y].into_iter().for_each(|summand| add(summand, factor)),
                Node::Apply(Mul, [x, y, _]) if let Some(own) = self.value(y) => add(x, factor.wrapping_mul(own)),
                _ => left.push((id, factor)),
            }
        }
        let mut pairs = Pairs::new();
        while let Some((id, factor)) = left.pop() {
            let cancels =
                |&(other, own): &(Id, u128)| own.wrapping_add(factor) & ones == 0 && self.looks_alike([id, other]);
            // Of several that look alike, one that is made of the same unknown is the likeliest.
            let at = (0..left.len())
                .filter(|&at| cancels(&left[at]))
                .min_by_key(|&at| self.root(left[at].0) != self.root(id))?;
            pairs.push([id, left.remove(at).0]);
        }
        (constant == 0).then_some(pairs)
    }

    /// The unknown or constant that a term's first operands lead to.
    fn root(&self, id: Id) -> Id {
        std::iter::successors(Some(id), |&id| self.operands(id).next()).take(12).last().unwrap_or(id)
    }
}
