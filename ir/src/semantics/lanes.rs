//! What operations on vectors compute. A vector is its lanes, each with poison of its own.

use smallvec::SmallVec;

use super::{Bits, Scalar, evaluate};
use crate::{Flags, Op, Type};

/// The lanes of a vector, or one scalar.
pub type Lanes<'d> = SmallVec<[Scalar<'d>; 1]>;

impl<'d> Bits<'d> {
    /// The parts of this width, from the low end.
    pub fn lanes(self, width: u32) -> impl Iterator<Item = Self> + Clone {
        (0..self.width() / width).map(move |lane| self.extract(lane * width, width))
    }

    /// The inverse of [`Bits::lanes`].
    pub fn from_lanes(lanes: impl IntoIterator<Item = Self>) -> Self {
        lanes.into_iter().reduce(Self::concat).expect("a vector has a lane")
    }

    /// The item that the low bits of this index name, as many of them as tell the items apart.
    pub fn pick(self, items: &[Self]) -> Self {
        if let [only] = *items {
            return only;
        }
        let bit = (items.len() - 1).ilog2();
        let (low, high) = items.split_at(1 << bit);
        if bit < self.width() { self.bit(bit).select(self.pick(high), self.pick(low)) } else { self.pick(low) }
    }

    /// Whether this index is less than `count`, which need not fit its width.
    pub fn is_below(self, count: usize) -> Self {
        match (count as u128).checked_shr(self.width()) {
            Some(1..) => self.domain.truth(true),
            _ => self.ult(self.like(count as u128)),
        }
    }
}

impl<'d> Scalar<'d> {
    /// The lanes of a scalar or vector that has these bits and no poison.
    pub fn defined_lanes(ty: Type, bits: Bits<'d>) -> Lanes<'d> {
        bits.lanes(ty.element().bits()).map(|lane| Self::defined(ty.element(), lane)).collect()
    }

    pub fn poisoned_if(self, condition: Bits<'d>) -> Self {
        Self { poison: self.poison | condition, ..self }
    }
}

/// Runs an operation that has a [`Op::lane_arity`] on well-typed operands. Gives the lanes of a `ty`, and whether
/// running it is undefined behaviour. Where it works lane by lane, `before_lane` sees each lane's number and operands.
pub fn evaluate_lanes<'d>(
    op: Op,
    flags: Flags,
    ty: Type,
    operands: &[Lanes<'d>],
    mut before_lane: impl FnMut(usize, &[Scalar<'d>]),
) -> (Lanes<'d>, Bits<'d>) {
    let (first, last, count) = (&operands[0], &operands[operands.len() - 1], ty.lanes().unwrap_or(1) as usize);
    let domain = first[0].bits.domain;
    let zero = || Scalar::defined(ty.element(), domain.int(ty.element().bits(), 0));
    let index_is_bad = || last[0].poison | !last[0].bits.is_below(first.len());
    let mut undefined = domain.truth(false);
    let lanes = match op {
        Op::Splat => SmallVec::from_elem(first[0], count),
        Op::Resize => {
            let added = zero().poisoned_if(domain.truth(true));
            first.iter().copied().chain(std::iter::repeat(added)).take(count).collect()
        }
        Op::Upper => first[count..].into(),
        Op::Join => first.iter().chain(last).copied().collect(),
        Op::ExtractElement => [pick(last[0].bits, first).poisoned_if(index_is_bad())].into(),
        Op::InsertElement => {
            let (index, is_bad) = (last[0].bits, index_is_bad());
            let lane = |(at, &old): (usize, &Scalar<'d>)| {
                pick(index.is_below(at + 1) & !index.is_below(at), &[old, operands[1][0]]).poisoned_if(is_bad)
            };
            first.iter().enumerate().map(lane).collect()
        }
        Op::Permute => {
            let both: Lanes = first.iter().chain(&operands[1]).copied().collect();
            let lane = |index: &Scalar<'d>| {
                pick(index.bits.is_below(both.len()), &[zero(), pick(index.bits, &both)]).poisoned_if(index.poison)
            };
            last.iter().map(lane).collect()
        }
        Op::Bitcast if first.len() != count => regroup(first, ty),
        _ => {
            let lane = |at: usize| {
                // A scalar operand serves every lane.
                let own: SmallVec<[_; 3]> = operands.iter().map(|lanes| lanes[at.min(lanes.len() - 1)]).collect();
                before_lane(at, &own);
                let outcome = evaluate(op.in_each_lane(), flags, ty.element(), &own);
                undefined = if at == 0 { outcome.undefined } else { undefined | outcome.undefined };
                outcome.value
            };
            (0..count).map(lane).collect()
        }
    };
    (lanes, undefined)
}

fn pick<'d>(index: Bits<'d>, lanes: &[Scalar<'d>]) -> Scalar<'d> {
    let part = |part: &dyn Fn(&Scalar<'d>) -> Option<Bits<'d>>| {
        lanes.iter().map(part).collect::<Option<Vec<_>>>().map(|parts| index.pick(&parts))
    };
    let always = |of: fn(&Scalar<'d>) -> Bits<'d>| part(&|lane| Some(of(lane))).expect("every lane has this part");
    Scalar {
        ty: lanes[0].ty,
        bits: always(|lane| lane.bits),
        poison: always(|lane| lane.poison),
        provenance: part(&|lane| lane.provenance),
    }
}

/// The same bits in other lanes, each of which is poison if any lane that it overlaps is.
fn regroup<'d>(lanes: &[Scalar<'d>], ty: Type) -> Lanes<'d> {
    let (from, to) = (lanes[0].ty.bits() as usize, ty.element().bits() as usize);
    let mut result = Scalar::defined_lanes(ty, Bits::from_lanes(lanes.iter().map(|lane| lane.bits)));
    for (at, lane) in result.iter_mut().enumerate() {
        let overlapped = &lanes[at * to / from..((at + 1) * to).div_ceil(from)];
        *lane = overlapped.iter().fold(*lane, |lane, source| lane.poisoned_if(source.poison));
    }
    result
}
