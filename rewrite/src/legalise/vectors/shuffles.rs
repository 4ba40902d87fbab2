//! Shuffles of packed vectors, as `permute`s with constant indices.
//!
//! The same movement of bytes can be written at several widths, with its sources either way round, and with any index
//! for a lane that is poison. Each way that a machine is likely to have is put to the rules, and the cheapest is taken.

use downright_ir::{Detail, Flags, Op, Type, Value};
use smallvec::SmallVec;

use super::{integers, is_mask, lane_count, register_type};
use crate::legalise::{Legaliser, Values};

/// For each lane, its index among those of two registers, unless any will do.
type Wanted = SmallVec<[Option<u32>; 16]>;

/// Ways to give every lane an index: interleaving the low or high halves, the even or odd lanes, a window, one lane
/// everywhere, in reverse, and what is wanted. With two sources, the last leans to the first below and the second above.
fn patterns(wanted: &[Option<u32>], sources: u32) -> impl Iterator<Item = SmallVec<[u32; 16]>> {
    let count = wanted.len() as u32;
    let (at, first) = (0..).zip(wanted).find_map(|(at, &index)| Some((at, index?))).unwrap_or_default();
    let start = (first + 2 * count - at) % count;
    (0..8).map(move |pattern| {
        let index = |lane: u32| match pattern {
            0 | 1 => (lane + pattern * count) / 2 + lane % 2 * count,
            2 | 3 => 2 * lane + pattern - 2,
            4 => start + lane,
            5 => first,
            6 => count - 1 - lane,
            _ => wanted[lane as usize].unwrap_or(if 2 * lane < count { lane } else { lane + (sources - 1) * count }),
        };
        (0..count).map(index).collect()
    })
}

/// The same movement in lanes of twice the width, if neighbours stay together.
fn in_pairs(wanted: &[Option<u32>]) -> Option<Wanted> {
    let pair = |pair: &[Option<u32>]| match *pair {
        [None, None] => Some(None),
        [Some(low), high] if low % 2 == 0 && high.is_none_or(|high| high == low + 1) => Some(Some(low / 2)),
        [None, Some(high)] if high % 2 == 1 => Some(Some(high / 2)),
        _ => None,
    };
    wanted.chunks(2).map(pair).collect()
}

impl Legaliser<'_> {
    pub(in crate::legalise) fn shuffle_registers(
        &mut self,
        ty: Type,
        sources: &[Value],
        mask: &[u32],
    ) -> Option<Value> {
        let from = self.ty(sources[0]);
        let packed = sources.iter().copied().find(|&source| self.is_packed(source)).filter(|_| self.can_pack(ty))?;
        if is_mask(ty) {
            let element = integers(lane_count(self.packed_type(packed))).element();
            let extend = |&source: &Value| match self.function[source].op {
                Op::Poison => self.function.add_leaf(Op::Poison, from.with_element(element), Detail::None),
                _ => self.cast(Op::SExt, source, from.with_element(element)),
            };
            let sources: Values = sources.iter().map(extend).collect();
            let shuffled = self.shuffle_registers(ty.with_element(element), &sources, mask)?;
            let zero = self.function.add_leaf(Op::Zero, ty.with_element(element), Detail::None);
            return Some(self.compute(Op::Slt, Flags::empty(), ty, &[shuffled, zero]));
        }
        let (lanes, given) = (lane_count(register_type(ty)), lane_count(from));
        let registers =
            [0, 1].map(|at| (self.function[sources[at]].op != Op::Poison).then(|| self.registers(sources[at])));
        let origin = |index: u32| {
            let source = registers.get((index / given) as usize)?.as_ref()?;
            Some((source[(index % given / lanes) as usize], index % given % lanes))
        };
        let mut results = Values::new();
        for (number, share) in mask.chunks(lanes as usize).enumerate() {
            if number > 0 && mask[(number - 1) * lanes as usize..].starts_with(share) {
                results.push(results[number - 1]);
                continue;
            }
            let origins: SmallVec<[_; 16]> = (0..lanes as usize).map(|at| origin(*share.get(at)?)).collect();
            results.push(self.gather(register_type(ty), &origins)?);
        }
        Some(self.packed(ty, &results))
    }

    /// A register with these lanes of other registers. They are taken in one register after another.
    fn gather(&mut self, ty: Type, origins: &[Option<(Value, u32)>]) -> Option<Value> {
        let (mut sources, count) = (Values::new(), lane_count(ty));
        for &(source, _) in origins.iter().flatten() {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        let Some((&first, rest)) = sources.split_first() else { return Some(self.function.add_constant(ty, 0)) };
        let lanes_of = |wanted: Value| {
            origins.iter().map(move |origin| origin.and_then(|(source, lane)| (source == wanted).then_some(lane)))
        };
        let (mut gathered, mut wanted): (_, Wanted) = (first, lanes_of(first).collect());
        if rest.is_empty() {
            return self.shuffle_one(first, &wanted);
        }
        for &next in rest {
            wanted.iter_mut().zip(lanes_of(next)).for_each(|(old, new)| *old = old.or(new.map(|lane| count + lane)));
            gathered = self.shuffle_pair([gathered, next], &wanted)?;
            (0..).zip(&mut wanted).for_each(|(at, lane)| *lane = lane.and(Some(at)));
        }
        Some(gathered)
    }

    fn shuffle_one(&mut self, source: Value, wanted: &[Option<u32>]) -> Option<Value> {
        if (0..).zip(wanted).all(|(at, lane)| lane.is_none_or(|lane| lane == at))
            || self.function[source].op == Op::Splat
            || self.function.constant(source) == Some(0)
        {
            return Some(source);
        }
        self.permute(&[source], wanted)
    }

    /// Where no one rule does it, each source is shuffled by itself and the two are blended.
    pub(super) fn shuffle_pair(&mut self, sources: [Value; 2], wanted: &[Option<u32>]) -> Option<Value> {
        self.permute(&sources, wanted).or_else(|| {
            let (ty, count) = (self.ty(sources[0]), wanted.len() as u32);
            let [first, second] = [0, 1].map(|source| {
                let own =
                    |index: &Option<u32>| index.filter(|index| index / count == source).map(|index| index % count);
                self.shuffle_one(sources[source as usize], &wanted.iter().map(own).collect::<Wanted>())
            });
            let bits = wanted.iter().rev().fold(0, |bits, index| bits << 1 | u128::from(*index >= Some(count)));
            let takes_second = self.function.add_constant(ty.with_element(Type::I1), bits);
            self.try_move(Op::Select, ty, &[takes_second, second?, first?])
        })
    }

    /// The cheapest `permute` of one or two registers that gives what is wanted.
    fn permute(&mut self, sources: &[Value], wanted: &[Option<u32>]) -> Option<Value> {
        let (ty, first) = (self.ty(sources[0]), sources[0]);
        let orders = match *sources {
            [_, second] => [[first, second], [second, first]],
            _ => [[first, self.function.add_constant(ty, 0)], [first, first]],
        };
        let size = ty.element().bits() / 8;
        let bytes = wanted.iter().flat_map(|lane| (0..size).map(move |byte| lane.map(|lane| lane * size + byte)));
        let widths = std::iter::successors(Some(bytes.collect::<Wanted>()), |wanted| in_pairs(wanted)).take(4);
        let mut best: Option<(u32, [Value; 3])> = None;
        for wanted in widths {
            let (count, lanes) = (wanted.len() as u32, integers(wanted.len() as u32));
            for (order, [left, right]) in (0..).zip(orders) {
                let exchanged = if sources.len() == 2 { order * count } else { 0 };
                let wanted: Wanted = wanted.iter().map(|index| index.map(|index| index ^ exchanged)).collect();
                let distinct = if left == right { count } else { 2 * count };
                for indices in patterns(&wanted, sources.len() as u32) {
                    let gives = |(wanted, index): (&Option<u32>, &u32)| {
                        wanted.is_none_or(|it| it % distinct == index % distinct)
                    };
                    if !wanted.iter().zip(&indices).all(gives) {
                        continue;
                    }
                    let bits =
                        indices.iter().rev().fold(0, |bits, &index| bits << lanes.element().bits() | u128::from(index));
                    let operands = [left, right, self.function.add_constant(lanes, bits)];
                    if let Some(price) = self.price(Op::Permute, Flags::empty(), lanes, &operands)
                        && best.is_none_or(|(least, _)| price < least)
                    {
                        best = Some((price, operands));
                    }
                }
            }
        }
        let (_, [left, right, indices]) = best?;
        let lanes = self.ty(indices);
        let first = self.reinterpret_frozen(left, lanes);
        let second = if left == right { first } else { self.reinterpret_frozen(right, lanes) };
        let permuted = self.try_move(Op::Permute, lanes, &[first, second, indices])?;
        Some(self.reinterpret(permuted, ty))
    }
}
