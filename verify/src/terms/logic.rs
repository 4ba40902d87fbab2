//! Operations on each bit, and choices.

use downright_ir::semantics::Primitive::{self, *};
use smallvec::SmallVec;

use super::pieces::Pieces;
use super::{Id, Node, Terms};

/// A mask with more runs of ones than this stays a mask.
const MAX_RUNS: u32 = 8;
/// Rows that would fall into more fields than this are combined whole.
const MAX_FIELDS: usize = 20;

fn is_one_run(bits: u128) -> bool {
    (bits & !(bits << 1)).count_ones() == 1
}

impl Terms {
    pub fn not(&mut self, id: Id) -> Id {
        let width = self.width(id);
        match self.node(id) {
            Node::Apply(Not, [inner, ..]) => inner,
            Node::Apply(SignExtend, [bit, ..]) => {
                let bit = self.not(bit);
                self.fill(bit, width)
            }
            Node::Apply(Add, _) if width <= 128 => {
                let one = self.constant(width, 1);
                self.combine(&[(id, u128::MAX), (one, u128::MAX)])
            }
            _ => self.plain(Not, width, &[id]),
        }
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        self.bitwise(And, a, b)
    }

    /// The two conditions that must both hold for this one to.
    pub fn conjuncts(&self, condition: Id) -> Option<[Id; 2]> {
        self.applied(And, condition).map(|[a, b, _]| [a, b])
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        self.bitwise(Or, a, b)
    }

    pub(super) fn bitwise(&mut self, op: Primitive, a: Id, b: Id) -> Id {
        let (width, [a, b]) = (self.width(a), self.ordered(a, b));
        match self.value(b) {
            Some(0) => return if op == And { b } else { a },
            _ if width > 128 || self.value(a).is_some() => return self.plain(op, width, &[a, b]),
            // A vector is cut only into the lanes that are asked for.
            Some(value) if width == 128 && value != u128::MAX => return self.plain(op, width, &[a, b]),
            Some(value) => return self.masked(op, a, value),
            None if a == b => return if op == Xor { self.constant(width, 0) } else { a },
            None if self.applied(Not, b).is_some_and(|[inner, ..]| inner == a) => {
                return self.constant(width, if op == And { 0 } else { u128::MAX });
            }
            None => {}
        }
        let simpler = (width < 128).then(|| self.by_fields(op, a, b)).flatten().or_else(|| {
            [(a, b), (b, a)].into_iter().find_map(|(first, second)| self.logic_identity(op, first, second))
        });
        simpler.unwrap_or_else(|| self.plain(op, width, &[a, b]))
    }

    fn logic_identity(&mut self, op: Primitive, a: Id, b: Id) -> Option<Id> {
        let width = self.width(a);
        Some(match (op, self.node(a), self.node(b)) {
            (Or, ..) if width == 1 => {
                let (a, b) = (self.not(a), self.not(b));
                let neither = self.and(a, b);
                self.not(neither)
            }
            // Neither below nor equal is above.
            (And, Node::Apply(Not, [below, ..]), Node::Apply(Not, [equal, ..]))
                if let Node::Apply(order @ (Ult | Slt), [x, y, _]) = self.node(below)
                    && self.applied(Eq, equal).is_some()
                    && self.value(y).is_some()
                    && self.equals(x, y) == equal =>
            {
                self.less(order, y, x)
            }
            (Xor, Node::Apply(Not, [inner, ..]), _) => {
                let differs = self.bitwise(Xor, inner, b);
                self.not(differs)
            }
            (Xor, Node::Apply(Xor, [x, y, _]), _) if b == x || b == y => [x, y][usize::from(b == x)],
            (_, Node::Apply(SignExtend, [x, ..]), Node::Apply(SignExtend, [y, ..])) => {
                let bit = self.bitwise(op, x, y);
                self.fill(bit, width)
            }
            (And, Node::Apply(SignExtend, [bit, ..]), _) => {
                let zero = self.constant(width, 0);
                self.select(bit, b, zero)
            }
            (Or, Node::Apply(Select, [c, x, none]), Node::Apply(Select, [d, nothing, y]))
                if c == d && none == nothing && self.value(none) == Some(0) =>
            {
                self.select(c, x, y)
            }
            _ => return None,
        })
    }

    /// The mask, what it keeps and what its opposite keeps, if a term puts those together.
    pub(super) fn blend(&self, id: Id) -> Option<[Id; 3]> {
        let [a, b, _] = self.applied(Or, id)?;
        let ([w, x, _], [y, z, _]) = (self.applied(And, a)?, self.applied(And, b)?);
        let (first, second) = ([[w, x], [x, w]], [[y, z], [z, y]]);
        let mut pairs = first.into_iter().flat_map(|a| second.into_iter().flat_map(move |b| [[a, b], [b, a]]));
        pairs.find_map(|[[mask, kept], [opposite, other]]| {
            (self.applied(Not, opposite)?[0] == mask).then_some([mask, kept, other])
        })
    }

    /// An operation with a constant that is not 0.
    fn masked(&mut self, op: Primitive, id: Id, constant: u128) -> Id {
        let width = self.width(id);
        if (constant & !(constant << 1)).count_ones() > MAX_RUNS {
            let constant = self.constant(width, constant);
            return self.plain(op, width, &[id, constant]);
        }
        let (mut fields, mut low) = (Pieces::new(), 0);
        while low < width {
            let is_set = constant >> low & 1 == 1;
            let run = (if is_set { !constant } else { constant } >> low).trailing_zeros().min(width - low);
            fields.push(match (op, is_set) {
                (And, false) => self.constant(run, 0),
                (Or, true) => self.constant(run, u128::MAX),
                (Xor, true) => {
                    let field = self.extract(id, low, run);
                    self.not(field)
                }
                _ => self.extract(id, low, run),
            });
            low += run;
        }
        self.join(&fields)
    }

    /// Where each constant piece of a row starts and ends, other than at the row's own ends.
    fn constant_bounds(&self, id: Id, bounds: &mut SmallVec<[u32; 8]>) {
        let mut at = 0;
        for piece in self.pieces(id) {
            let end = at + self.width(piece);
            if self.value(piece).is_some() {
                bounds.extend([at, end].into_iter().filter(|&bound| bound != 0 && bound != self.width(id)));
            }
            at = end;
        }
    }

    /// The operation on each field in which neither row changes between constant and not.
    fn by_fields(&mut self, op: Primitive, a: Id, b: Id) -> Option<Id> {
        let mut bounds = SmallVec::new();
        self.constant_bounds(a, &mut bounds);
        self.constant_bounds(b, &mut bounds);
        bounds.sort_unstable();
        bounds.dedup();
        if bounds.is_empty() || bounds.len() >= MAX_FIELDS {
            return None;
        }
        bounds.push(self.width(a));
        let mut low = 0;
        let field = |end: u32| {
            let low = std::mem::replace(&mut low, end);
            let (a, b) = (self.extract(a, low, end - low), self.extract(b, low, end - low));
            self.bitwise(op, a, b)
        };
        let fields: Pieces = bounds.into_iter().map(field).collect();
        Some(self.join(&fields))
    }

    /// The two terms that one chooses between, the older first.
    pub fn choices(&self, id: Id) -> Option<[Id; 2]> {
        self.applied(Select, id).map(|[_, a, b]| [a.min(b), a.max(b)])
    }

    pub fn select(&mut self, condition: Id, if_true: Id, if_false: Id) -> Id {
        let width = self.width(if_true);
        if let Some([opposite, ..]) = self.applied(Not, condition) {
            return self.select(opposite, if_false, if_true);
        }
        let arm =
            |id, index: usize| self.applied(Select, id).filter(|own| own[0] == condition).map_or(id, |own| own[index]);
        let (if_true, if_false) = (arm(if_true, 1), arm(if_false, 2));
        match (condition, self.value(if_true), self.value(if_false)) {
            (Id::TRUE, ..) => if_true,
            (Id::FALSE, ..) => if_false,
            _ if if_true == if_false => if_true,
            _ if self.is_equality_of(condition, if_true, if_false) => if_false,
            // One run of ones, or none.
            (_, Some(a), Some(b)) if width <= 128 && a.min(b) == 0 && is_one_run(a | b) => {
                let is_set = if a == 0 { self.not(condition) } else { condition };
                let copies = self.fill(is_set, width);
                self.masked(And, copies, a | b)
            }
            _ if let Some(sum) = self.increment(condition, if_true, if_false) => sum,
            _ if width == 1 => {
                let opposite = self.not(condition);
                match (if_true, if_false) {
                    (Id::TRUE, _) => self.or(condition, if_false),
                    (Id::FALSE, _) => self.and(opposite, if_false),
                    (_, Id::TRUE) => self.or(opposite, if_true),
                    (_, Id::FALSE) => self.and(condition, if_true),
                    _ => self.plain(Select, 1, &[condition, if_true, if_false]),
                }
            }
            _ => self
                .extreme(condition, if_true, if_false)
                .unwrap_or_else(|| self.plain(Select, width, &[condition, if_true, if_false])),
        }
    }

    /// A choice between a term and the next number, as a sum.
    fn increment(&mut self, condition: Id, if_true: Id, if_false: Id) -> Option<Id> {
        let (width, (base, a), (other, b)) =
            (self.width(if_true), self.split_offset(if_true), self.split_offset(if_false));
        let follows = |a: u128, b: u128| a.wrapping_sub(b) & super::mask(width) == 1;
        let (less, carry) = match () {
            _ if base != other || width > 128 => return None,
            _ if follows(a, b) => (if_false, condition),
            _ if follows(b, a) => (if_true, self.not(condition)),
            _ => return None,
        };
        let carry = self.zero_extend(carry, width);
        Some(self.add(less, carry))
    }

    /// Whether a condition plainly says that two terms are equal.
    fn is_equality_of(&mut self, condition: Id, a: Id, b: Id) -> bool {
        let Some([x, y, _]) = self.applied(Eq, condition) else { return false };
        let [other, constant] = self.ordered(a, b);
        let is_to_constant = self.value(y).and(self.value(constant)).is_some() && self.value(other).is_none();
        [[x, y], [y, x]].contains(&[a, b]) || is_to_constant && self.equals(other, constant) == condition
    }

    /// A minimum or maximum, whichever arm it takes where the two are equal.
    fn extreme(&mut self, condition: Id, if_true: Id, if_false: Id) -> Option<Id> {
        let (width, [a, b]) = (self.width(if_true), self.ordered(if_true, if_false));
        let Node::Apply(Ult | Slt, [compared, ..]) = self.node(condition) else { return None };
        if width > 128 || self.width(compared) > width || self.value(a).is_some() {
            return None;
        }
        [Ult, Slt].into_iter().find_map(|order| {
            // The usual test is `a < b`. The other one is `b < a`, or with a constant its opposite.
            let other = self.less(order, b, a);
            let is_at_most = self.applied(Not, other).is_some_and(|[inner, ..]| inner == condition);
            (is_at_most || other == condition).then_some(())?;
            let usual = self.less(order, a, b);
            let [below, above] = if is_at_most { [if_true, if_false] } else { [if_false, if_true] };
            Some(match self.node(usual) {
                Node::Apply(Ult | Slt, _) => self.plain(Select, width, &[usual, below, above]),
                Node::Apply(Not, [opposite, ..]) if matches!(self.node(opposite), Node::Apply(Ult | Slt, _)) => {
                    self.plain(Select, width, &[opposite, above, below])
                }
                _ => self.select(usual, below, above),
            })
        })
    }
}
