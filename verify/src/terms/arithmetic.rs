//! Sums, as a constant and multiples of terms in the order of their ids.

use downright_ir::semantics::Primitive::*;
use smallvec::SmallVec;

use super::{Id, Node, Terms, mask, signed};

/// A longer sum counts as one term in the next, so that adding to it takes constant time.
const MAX_SUMMANDS: u8 = 12;

/// A sum of at most 128 bits.
pub(super) struct Sum {
    pub width: u32,
    pub constant: u128,
    /// Each term with its factor.
    pub multiples: SmallVec<[(Id, u128); 4]>,
}

impl Sum {
    fn new(width: u32) -> Self {
        Self { width, constant: 0, multiples: SmallVec::new() }
    }

    fn add_constant(&mut self, value: u128, factor: u128) {
        self.constant = self.constant.wrapping_add(value.wrapping_mul(factor)) & mask(self.width);
    }

    fn add_term(&mut self, id: Id, factor: u128) {
        let at = self.multiples.partition_point(|&(other, _)| other < id);
        if self.multiples.get(at).is_none_or(|&(other, _)| other != id) {
            self.multiples.insert(at, (id, 0));
        }
        self.multiples[at].1 = self.multiples[at].1.wrapping_add(factor) & mask(self.width);
        if self.multiples[at].1 == 0 {
            self.multiples.remove(at);
        }
    }

    pub fn negate(&mut self) {
        for number in self.multiples.iter_mut().map(|(_, factor)| factor).chain([&mut self.constant]) {
            *number = number.wrapping_neg() & mask(self.width);
        }
    }
}

impl Terms {
    /// The term as another plus a constant.
    #[inline]
    pub fn split_offset(&self, id: Id) -> (Id, u128) {
        match self.applied(Add, id) {
            Some([base, offset, _]) if let Some(offset) = self.value(offset) => (base, offset),
            _ => (id, 0),
        }
    }

    pub fn offset(&mut self, id: Id, by: i64) -> Id {
        let by = self.constant(self.width(id), by as u128);
        self.add(id, by)
    }

    pub fn add(&mut self, a: Id, b: Id) -> Id {
        let (width, [a, b]) = (self.width(a), self.ordered(a, b));
        let (base, offset) = self.split_offset(a);
        match self.value(b) {
            Some(0) => a,
            _ if width == 1 => self.bitwise(Xor, a, b),
            _ if width > 128 => self.plain(Add, width, &[a, b]),
            // Most sums are addresses.
            Some(more) if self.node(base) == Node::Atom => self.with_offset(base, offset.wrapping_add(more)),
            _ => self.combine(&[(a, 1), (b, 1)]),
        }
    }

    pub fn subtract(&mut self, a: Id, b: Id) -> Id {
        // Negating by a mask, as SSE takes the absolute value of a lane.
        if let (Some([x, y, _]), Some([bit, ..])) = (self.applied(Xor, a), self.applied(SignExtend, b))
            && (x == b || y == b)
        {
            let (value, zero) = (if x == b { y } else { x }, self.constant(self.width(a), 0));
            let negated = self.subtract(zero, value);
            return self.select(bit, negated, value);
        }
        match self.width(a) {
            1 => self.bitwise(Xor, a, b),
            ..=128 => self.combine(&[(a, 1), (b, u128::MAX)]),
            width => self.plain(Sub, width, &[a, b]),
        }
    }

    pub(super) fn multiply(&mut self, a: Id, b: Id) -> Id {
        let (width, [a, b]) = (self.width(a), self.ordered(a, b));
        match self.value(b) {
            _ if width == 1 => self.bitwise(And, a, b),
            Some(factor) if factor.is_power_of_two() => self.shift_by(Shl, a, factor.trailing_zeros()),
            Some(factor) if width <= 128 => self.combine(&[(a, factor)]),
            _ => self.plain(Mul, width, &[a, b]),
        }
    }

    fn with_offset(&mut self, base: Id, offset: u128) -> Id {
        let width = self.width(base);
        if offset & mask(width) == 0 {
            return base;
        }
        let offset = self.constant(width, offset);
        self.plain(Add, width, &[base, offset])
    }

    pub(super) fn combine(&mut self, multiples: &[(Id, u128)]) -> Id {
        let sum = self.sum_of(multiples);
        self.total(sum)
    }

    pub(super) fn sum_of(&mut self, multiples: &[(Id, u128)]) -> Sum {
        let mut sum = Sum::new(self.width(multiples[0].0));
        multiples.iter().for_each(|&(id, factor)| self.collect(id, factor, &mut sum));
        sum
    }

    /// A summand that is added or subtracted just once, and what it is if the sum has this value.
    pub fn solve(&mut self, id: Id, value: Id) -> Option<(Id, Id)> {
        let ones = mask(self.width(id));
        self.applied(Add, id).filter(|_| self.width(id) <= 128)?;
        let sum = self.sum_of(&[(id, 1)]);
        let &(summand, factor) =
            sum.multiples.iter().rfind(|&&(own, factor)| own != id && (factor == 1 || factor == ones))?;
        Some((summand, self.combine(&[(summand, 1), (value, factor), (id, factor.wrapping_neg())])))
    }

    /// Whether a term is added, just once, in a sum.
    pub fn has_summand(&mut self, id: Id, is_wanted: impl Fn(Id) -> bool) -> bool {
        self.sum_of(&[(id, 1)]).multiples.iter().any(|&(summand, factor)| factor == 1 && is_wanted(summand))
    }

    fn collect(&mut self, id: Id, factor: u128, sum: &mut Sum) {
        match self.node(id) {
            Node::Constant(_) => sum.add_constant(self.sample(id), factor),
            Node::Apply(Add, [a, b, _]) if self.entry(id).summands <= MAX_SUMMANDS || self.value(b).is_some() => {
                self.collect(a, factor, sum);
                self.collect(b, factor, sum);
            }
            Node::Apply(Mul, [a, b, _]) if let Some(own) = self.value(b) => {
                self.collect(a, factor.wrapping_mul(own), sum);
            }
            Node::Apply(Not, [a, ..]) => {
                sum.add_constant(u128::MAX, factor);
                self.collect(a, factor.wrapping_neg(), sum);
            }
            Node::Apply(Concat, _) => self.collect_row(id, factor, sum),
            // Copies of a bit are the bit, negated.
            Node::Apply(SignExtend, [bit, ..]) => {
                let bit = self.zero_extend(bit, sum.width);
                sum.add_term(bit, factor.wrapping_neg());
            }
            _ => sum.add_term(id, factor),
        }
    }

    /// A row's constant bits are added apart, and zeros at its low end are a factor.
    fn collect_row(&mut self, id: Id, factor: u128, sum: &mut Sum) {
        let (mut pieces, mut at, mut has_ones) = (self.pieces(id), 0, false);
        for piece in &mut pieces {
            let width = self.width(*piece);
            if let Some(value @ 1..) = self.value(*piece) {
                sum.add_constant(value << at, factor);
                (*piece, has_ones) = (self.constant(width, 0), true);
            }
            at += width;
        }
        if self.value(pieces[0]).is_none() {
            return sum.add_term(if has_ones { self.join(&pieces) } else { id }, factor);
        }
        // The factor pushes out whatever is put on top, so what was most likely there goes back.
        let (shift, top) = (self.width(pieces.remove(0)), pieces[pieces.len() - 1]);
        let (top, wanted) = (pieces.pop().unwrap_or(top), self.width(top) + shift);
        let top = match self.node(top) {
            Node::Apply(Extract { low }, [whole, ..]) => self.extract(whole, low, wanted.min(self.width(whole) - low)),
            Node::Apply(SignExtend, [bit, ..]) => self.fill(bit, wanted),
            _ => top,
        };
        pieces.push(self.zero_extend(top, wanted));
        let rest = self.join(&pieces);
        if factor << shift & mask(sum.width) != 0 {
            self.collect(rest, factor << shift, sum);
        }
    }

    pub(super) fn narrow_sum(&mut self, id: Id, width: u32) -> Id {
        let (mut sum, mut pending) = (Sum::new(width), Some(id));
        while let Some(rest) = pending.take() {
            let summand = match self.applied(Add, rest) {
                Some([earlier, last, _]) if rest == id || self.entry(rest).summands < self.entry(id).summands => {
                    pending = Some(earlier);
                    last
                }
                _ => rest,
            };
            let narrow = self.low(summand, width);
            self.collect(narrow, 1, &mut sum);
        }
        self.total(sum)
    }

    /// The bits that may be set.
    fn possible_bits(&self, id: Id) -> u128 {
        let bits = |piece| self.value(piece).unwrap_or(mask(self.width(piece)));
        self.pieces(id).into_iter().rfold(0, |high, piece| high.unbounded_shl(self.width(piece)) | bits(piece))
    }

    pub(super) fn total(&mut self, mut sum: Sum) -> Id {
        let (width, ones) = (sum.width, mask(sum.width));
        let Some(shift) = sum.multiples.iter().map(|(_, factor)| factor.trailing_zeros()).min() else {
            return self.constant(width, sum.constant);
        };
        if shift > 0 {
            let low = self.constant(shift, sum.constant);
            for number in sum.multiples.iter_mut().map(|(_, factor)| factor).chain([&mut sum.constant]) {
                *number = (signed(*number, width) >> shift) as u128 & ones;
            }
            let high = self.total(sum);
            let high = self.low(high, width - shift);
            return self.join(&[low, high]);
        }
        match sum.multiples[..] {
            [(only, 1)] if sum.constant == 0 => return only,
            [(only, factor)] if factor == ones && sum.constant == ones => return self.plain(Not, width, &[only]),
            [(only, factor)] if factor == ones && sum.constant == 0 && self.leading_zeros(only) + 1 == width => {
                let bit = self.low(only, 1);
                return self.fill(bit, width);
            }
            _ => {}
        }
        let has_no_carries = sum.multiples.iter().try_fold(sum.constant, |taken, &(id, factor)| {
            let own = factor.is_power_of_two().then(|| self.possible_bits(id).wrapping_mul(factor) & ones)?;
            (own & taken == 0).then_some(own | taken)
        });
        if has_no_carries.is_some() {
            let constant = self.constant(width, sum.constant);
            return sum.multiples.into_iter().fold(constant, |row, (id, factor)| {
                let field = self.shift_by(Shl, id, factor.trailing_zeros());
                self.bitwise(Or, row, field)
            });
        }
        let mut chain = None;
        for (id, factor) in sum.multiples {
            let multiple = match factor {
                1 => id,
                _ => {
                    let factor = self.constant(width, factor);
                    self.plain(Mul, width, &[id, factor])
                }
            };
            // The order of the chain is that of the terms, not of their multiples.
            let link = |earlier| Node::Apply(Add, [earlier, multiple, Id::ABSENT]);
            chain = Some(chain.map_or(multiple, |earlier| self.intern(width, link(earlier))));
        }
        self.with_offset(chain.expect("the sum has a term"), sum.constant)
    }
}
