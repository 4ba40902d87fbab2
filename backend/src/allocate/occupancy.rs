//! Which registers are spoken for at each point: a tree that marks or asks about any segment in logarithmic time.

use std::ops::Range;

use downright_isa::Bank;

use super::live::Segment;
use super::registers::Set;

const FAN_OUT_BITS: u32 = 3;
const FAN_OUT: usize = 1 << FAN_OUT_BITS;

#[derive(Clone, Copy, Default)]
pub(super) struct Claims {
    pub taken: Set,
    /// Better left alone, since some value would save a move by having them.
    pub wished: Set,
}

/// The registers of one bank, with those taken in the low half of each word and those wished for in the high half.
pub(super) struct Occupancy {
    bank: Bank,
    /// Where each level's nodes start. The first has a node for each point.
    levels: Vec<usize>,
    /// What is claimed anywhere below each node.
    somewhere: Vec<u64>,
    /// What was claimed for all of a node at once. The first level is left out.
    throughout: Vec<u64>,
}

impl Occupancy {
    pub fn new(bank: Bank, points: usize) -> Self {
        let (mut levels, mut nodes, mut total) = (vec![0], points, points);
        while nodes > 2 * FAN_OUT {
            levels.push(total);
            nodes = nodes.div_ceil(FAN_OUT);
            total += nodes;
        }
        Self { bank, levels, somewhere: vec![0; total], throughout: vec![0; total - points] }
    }

    /// Visits the nodes that together make up a segment.
    #[inline(always)]
    fn cover(levels: &[usize], segment: Segment, mut visit: impl FnMut(Range<usize>)) {
        let (mut start, mut end) = (segment.start as usize, segment.end as usize);
        for (level, &base) in levels.iter().enumerate() {
            let (first, last) = (start.div_ceil(FAN_OUT), end / FAN_OUT);
            if first >= last || level + 1 == levels.len() {
                return visit(base + start..base + end);
            }
            visit(base + start..base + first * FAN_OUT);
            visit(base + last * FAN_OUT..base + end);
            (start, end) = (first, last);
        }
    }

    /// Visits the nodes above a segment's two ends, among which are all those above the nodes that cover it.
    #[inline(always)]
    fn above(levels: &[usize], segment: Segment, mut visit: impl FnMut(usize)) {
        let (mut first, mut last) = (segment.start as usize, segment.end as usize - 1);
        for &base in &levels[1..] {
            (first, last) = (first >> FAN_OUT_BITS, last >> FAN_OUT_BITS);
            visit(base + first);
            visit(base + last);
        }
    }

    pub fn claim(&mut self, segment: Segment, claims: Claims) {
        let word = u64::from(claims.taken.bits(self.bank)) | u64::from(claims.wished.bits(self.bank)) << 32;
        let points = self.somewhere.len() - self.throughout.len();
        Self::cover(&self.levels, segment, |nodes| {
            if nodes.start >= points {
                self.throughout[nodes.start - points..nodes.end - points].iter_mut().for_each(|node| *node |= word);
            }
            self.somewhere[nodes].iter_mut().for_each(|node| *node |= word);
        });
        Self::above(&self.levels, segment, |node| self.somewhere[node] |= word);
    }

    /// What is claimed at some point of the segments.
    pub fn claims(&self, segments: impl IntoIterator<Item = Segment>) -> Claims {
        let (mut word, points) = (0, self.somewhere.len() - self.throughout.len());
        for segment in segments {
            Self::cover(&self.levels, segment, |nodes| {
                word = self.somewhere[nodes].iter().fold(word, |all, n| all | n)
            });
            Self::above(&self.levels, segment, |node| word |= self.throughout[node - points]);
        }
        Claims { taken: Set::within(self.bank, word as u32), wished: Set::within(self.bank, (word >> 32) as u32) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    quickcheck::quickcheck! {
        fn agrees_with_a_list(points: u16, claimed: Vec<(u16, u16)>, asked: Vec<(u16, u16)>) -> bool {
            let points = u32::from(points) + 1;
            let segment = |(start, length): (u16, u16)| {
                let start = u32::from(start) % points;
                Segment { start, end: (start + 1 + (u32::from(length) >> (length % 16))).min(points) }
            };
            let claimed: Vec<Segment> = claimed.into_iter().take(32).map(segment).collect();
            let mut occupancy = Occupancy::new(Bank::General, points as usize);
            for (bit, &segment) in claimed.iter().enumerate() {
                occupancy.claim(segment, Claims { taken: Set::within(Bank::General, 1 << bit), wished: Set::EMPTY });
            }
            asked.into_iter().map(segment).chain(claimed.iter().copied()).all(|asked| {
                let overlaps = |other: &Segment| u32::from(other.start < asked.end && asked.start < other.end);
                let expected = claimed.iter().enumerate().map(|(bit, other)| overlaps(other) << bit).sum::<u32>();
                occupancy.claims([asked]).taken.bits(Bank::General) == expected
            })
        }
    }
}
