//! Comparisons, at the least width that decides them and with any constant on the right.

use downright_ir::semantics::Primitive::{self, *};
use smallvec::SmallVec;

use super::pieces::Pieces;
use super::{Id, Node, Terms, mask, signed};

impl Terms {
    pub fn equals(&mut self, a: Id, b: Id) -> Id {
        let width = self.width(a);
        match width {
            _ if a == b => return Id::TRUE,
            1 => {
                let differs = self.bitwise(Xor, a, b);
                return self.not(differs);
            }
            129.. => return self.plain(Eq, 1, &[a, b]),
            _ => {}
        }
        let mut difference = self.sum_of(&[(a, 1), (b, u128::MAX)]);
        match difference.multiples[..] {
            [] => return Self::truth(difference.constant == 0),
            [(_, factor), ..] if signed(factor, width) < 0 => difference.negate(),
            _ => {}
        }
        let (left, right) = match difference.multiples[..] {
            [(x, 1), (y, factor)] if factor == mask(width) && difference.constant == 0 => (x, y),
            _ => {
                let constant = self.constant(width, std::mem::take(&mut difference.constant).wrapping_neg());
                (self.total(difference), constant)
            }
        };
        self.equal_fields(left, right).unwrap_or_else(|| self.plain(Eq, 1, &[left, right]))
    }

    fn equal_fields(&mut self, a: Id, b: Id) -> Option<Id> {
        let (width, constant) = (self.width(a), self.value(b));
        match (self.node(a), constant) {
            (Node::Apply(Concat, _), _) if constant.is_some() || self.applied(Concat, b).is_some() => {
                self.equal_rows(a, b)
            }
            (Node::Apply(Xor, [x, y, _]), Some(0)) => Some(self.equals(x, y)),
            (Node::Apply(Or, [x, y, _]), Some(0)) if self.depth < 8 => {
                self.depth += 1;
                let (x, y) = (self.equals(x, b), self.equals(y, b));
                self.depth -= 1;
                Some(self.and(x, y))
            }
            (Node::Apply(Select, [condition, x, y]), Some(_)) if self.value(x).and(self.value(y)).is_some() => {
                Some(self.select(condition, Self::truth(x == b), Self::truth(y == b)))
            }
            (Node::Apply(SignExtend, [bit, ..]), Some(value)) => {
                Some(self.select(bit, Self::truth(value == mask(width)), Self::truth(value == 0)))
            }
            _ => None,
        }
    }

    /// Leaves out the fields that are the same in both rows, or that repeat the sign below them in both.
    fn equal_rows(&mut self, a: Id, b: Id) -> Option<Id> {
        let mut ends = SmallVec::<[u32; 8]>::new();
        for row in [a, b] {
            ends.extend(self.pieces(row).into_iter().scan(0, |end, piece| {
                *end += self.width(piece);
                Some(*end)
            }));
        }
        ends.sort_unstable();
        ends.dedup();
        let (mut left, mut right, mut low) = (Pieces::new(), Pieces::new(), 0);
        for &end in &ends {
            let (x, y) = (self.extract(a, low, end - low), self.extract(b, low, end - low));
            let signs = (low > 0).then(|| [a, b].map(|row| self.extract(row, low - 1, 1)));
            let repeats = |this: &mut Self, field, side: usize| {
                signs.is_some_and(|signs| this.filler(field).is_some() || this.value(signs[side]).is_some())
                    && signs.is_some_and(|signs| this.fill(signs[side], end - low) == field)
            };
            if x != y && self.value(x).and(self.value(y)).is_some() {
                return Some(Id::FALSE);
            }
            if x != y && !(repeats(self, x, 0) && repeats(self, y, 1)) {
                left.push(x);
                right.push(y);
            }
            low = end;
        }
        match left.len() {
            0 => Some(Id::TRUE),
            kept if kept == ends.len() => None,
            _ => {
                let (left, right) = (self.join(&left), self.join(&right));
                Some(self.equals(left, right))
            }
        }
    }

    /// `order` is `Ult` or `Slt`.
    pub fn less(&mut self, order: Primitive, a: Id, b: Id) -> Id {
        let width = self.width(a);
        if width > 128 || self.value(a).and(self.value(b)).is_some() {
            return self.plain(order, 1, &[a, b]);
        }
        // As where a mask is narrowed with saturation.
        if let (Some([bit, ..]), Some(_)) = (self.applied(SignExtend, a), self.value(b)) {
            let [set, clear] = [u128::MAX, 0].map(|value| {
                let value = self.constant(width, value);
                self.less(order, value, b)
            });
            return self.select(bit, set, clear);
        }
        let least = if order == Slt { 1 << (width - 1) } else { 0 };
        // SSE compares unsigned lanes as signed ones with their top bits flipped.
        let tops = [a, b].map(|id| self.top_piece(id));
        let is_flipped = |&top: &Id| width > 1 && self.width(top) == 1 && self.applied(Not, top).is_some();
        if order == Slt
            && tops.iter().any(is_flipped)
            && tops.iter().all(|top| is_flipped(top) || self.value(*top).is_some())
        {
            let sign = self.constant(width, least);
            let (a, b) = (self.bitwise(Xor, a, sign), self.bitwise(Xor, b, sign));
            return self.less(Ult, a, b);
        }
        let greatest = mask(width) ^ least;
        match (self.value(a), self.value(b)) {
            _ if a == b => return Id::FALSE,
            (Some(value), _) if value == greatest => return Id::FALSE,
            (_, Some(value)) if value == least => return Id::FALSE,
            (Some(value), _) => {
                let next = self.constant(width, value.wrapping_add(1));
                let at_most = self.less(order, b, next);
                return self.not(at_most);
            }
            (_, Some(value)) if value == greatest => {
                let equal = self.equals(a, b);
                return self.not(equal);
            }
            (_, Some(value)) if value == least + 1 => {
                let least = self.constant(width, least);
                return self.equals(a, least);
            }
            (_, Some(value)) if value == least ^ 1 << (width - 1) => {
                let sign = self.sign(a);
                return if order == Slt { sign } else { self.not(sign) };
            }
            _ => {}
        }
        // A sum is below what was added to just where it carries.
        let ((base, more), (other, less)) = (self.split_offset(a), self.split_offset(b));
        if order == Ult && base == other {
            let room = self.constant(width, less.wrapping_sub(more));
            let fits = self.less(Ult, b, room);
            return self.not(fits);
        }
        let constant_bits = |id| Some(self.top_piece(id)).filter(|&top| self.value(top).is_some());
        if let Some(count) = constant_bits(a).zip(constant_bits(b)).map(|(x, y)| self.width(x).min(self.width(y))) {
            let (x, y) = (self.extract(a, width - count, count), self.extract(b, width - count, count));
            if x != y {
                return self.plain(order, 1, &[x, y]);
            }
            let (a, b) = (self.low(a, width - count), self.low(b, width - count));
            return self.less(Ult, a, b);
        }
        match self.repeated_signs(a).min(self.repeated_signs(b)) {
            0 => self.plain(order, 1, &[a, b]),
            count => {
                let (a, b) = (self.low(a, width - count), self.low(b, width - count));
                self.less(order, a, b)
            }
        }
    }

    /// How many of the top bits plainly repeat the bit below them.
    fn repeated_signs(&mut self, id: Id) -> u32 {
        let (width, top) = (self.width(id), self.top_piece(id));
        match (self.value(id), self.applied(SignExtend, top)) {
            (Some(value), _) => {
                let value = signed(value, width);
                (value ^ value >> 127).leading_zeros() - (128 - width) - 1
            }
            (_, Some([bit, ..])) => {
                let count = self.width(top);
                count - u32::from(count == width || self.extract(id, width - count - 1, 1) != bit)
            }
            _ => 0,
        }
    }
}
