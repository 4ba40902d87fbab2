//! Terms as rows of bit-fields. Extensions, constant shifts and masks only rearrange the row.

use downright_ir::semantics::Primitive::{self, *};
use smallvec::SmallVec;

use super::{Id, Node, Terms, mask};

/// From the low end.
pub type Pieces = SmallVec<[Id; 6]>;

/// Narrowing goes no deeper into a term than this.
const MAX_DEPTH: u32 = 200;

impl Terms {
    pub fn pieces(&self, mut id: Id) -> Pieces {
        let mut pieces = Pieces::new();
        while let Some([low, high, _]) = self.applied(Concat, id) {
            pieces.push(low);
            id = high;
        }
        pieces.push(id);
        pieces
    }

    /// The terms side by side, from the low end.
    pub fn join(&mut self, parts: &[Id]) -> Id {
        if let [only] = *parts {
            return only;
        }
        let mut row = Pieces::new();
        for &part in parts {
            for mut piece in self.pieces(part) {
                while let Some(both) = row.last().and_then(|&below| self.merged(below, piece)) {
                    row.pop();
                    piece = both;
                }
                row.push(piece);
            }
        }
        let top = row.pop().expect("a term has a bit");
        row.into_iter().rfold(top, |high, low| {
            self.intern(self.width(low) + self.width(high), Node::Apply(Concat, [low, high, Id::ABSENT]))
        })
    }

    /// Two neighbours as one piece.
    fn merged(&mut self, below: Id, above: Id) -> Option<Id> {
        let (under, width) = (self.width(below), self.width(below) + self.width(above));
        let both = match self.node(above) {
            Node::Constant(_) => match (self.value(below)?, self.value(above)?) {
                (low, 0) => self.constant(width, low),
                (low, high) if under <= high.leading_zeros() => self.constant(width, low | high << under),
                _ => return None,
            },
            _ if let Some(both) = self.merged_bits(below, above) => both,
            Node::Apply(Extract { low }, [whole, ..]) if under <= low => {
                // Comparing samples first spares making terms that nothing needs.
                let is_ruled_out =
                    self.width(whole) <= 128 && self.sample(whole) >> (low - under) & mask(under) != self.sample(below);
                (!is_ruled_out && self.extract(whole, low - under, under) == below).then_some(())?;
                self.extract(whole, low - under, width)
            }
            Node::Apply(Not, [inner, ..]) if let Some([lower, ..]) = self.applied(Not, below) => {
                let both = self.merged(lower, inner)?;
                self.not(both)
            }
            _ => return None,
        };
        self.applied(Concat, both).is_none().then_some(both)
    }

    /// Two runs of copies of one bit, as one run.
    fn merged_bits(&mut self, below: Id, above: Id) -> Option<Id> {
        let bit = self.filler(above).filter(|&bit| self.filler(below) == Some(bit))?;
        Some(self.fill(bit, self.width(below) + self.width(above)))
    }

    /// The bit of which the term is copies.
    pub fn filler(&self, id: Id) -> Option<Id> {
        if self.width(id) == 1 { Some(id) } else { Some(self.applied(SignExtend, id)?[0]) }
    }

    /// Copies of one bit.
    pub(super) fn fill(&mut self, bit: Id, width: u32) -> Id {
        match bit {
            _ if width == 1 => bit,
            Id::FALSE => self.constant(width, 0),
            _ => self.plain(SignExtend, width, &[bit]),
        }
    }

    pub fn low(&mut self, id: Id, width: u32) -> Id {
        self.extract(id, 0, width)
    }

    pub fn sign(&mut self, id: Id) -> Id {
        self.extract(id, self.width(id) - 1, 1)
    }

    pub fn extract(&mut self, id: Id, low: u32, width: u32) -> Id {
        let (entry, top) = (*self.entry(id), low + width);
        debug_assert!(width > 0 && top <= entry.width);
        if width == entry.width {
            return id;
        }
        if top <= entry.low_zeros.into() {
            return self.constant(width, 0);
        }
        let (primitive, [a, b, _]) = match entry.node {
            Node::Constant(_) => {
                return self.constant(width, self.value(id).and_then(|value| value.checked_shr(low)).unwrap_or(0));
            }
            Node::Atom => return self.plain(Extract { low }, width, &[id]),
            Node::Apply(primitive, operands) => (primitive, operands),
        };
        match primitive {
            Extract { low: below } => self.extract(a, below + low, width),
            SignExtend => self.fill(a, width),
            Not => {
                let inner = self.extract(a, low, width);
                self.not(inner)
            }
            Concat => self.extract_pieces(id, low, width),
            Add if top <= self.entry(a).low_zeros.into() => self.extract(b, low, width),
            // Lanes and truth values.
            And | Or | Xor | Select if (entry.width >= 128 || top == 1) && self.depth < MAX_DEPTH => {
                self.depth += 1;
                let part = self.part_of_logic(id, low, width);
                self.depth -= 1;
                part
            }
            _ => match self.narrow(id, top.next_power_of_two().max(8)) {
                Some(narrow) => self.extract(narrow, low, width),
                // The bits of a constant above those that are taken make no difference.
                None if let (base, offset) = self.split_offset(id)
                    && offset > mask(top) =>
                {
                    let offset = self.constant(entry.width, offset & mask(top));
                    let sum = self.plain(Add, entry.width, &[base, offset]);
                    let sum = if self.value(offset) == Some(0) { base } else { sum };
                    self.extract(sum, low, width)
                }
                None => self.plain(Extract { low }, width, &[id]),
            },
        }
    }

    fn extract_pieces(&mut self, mut rest: Id, mut low: u32, mut width: u32) -> Id {
        let mut parts = Pieces::new();
        while width > 0 {
            let [piece, next, _] = self.applied(Concat, rest).unwrap_or([rest; 3]);
            let own = self.width(piece);
            if low < own {
                let taken = width.min(own - low);
                parts.push(self.extract(piece, low, taken));
                width -= taken;
            }
            (low, rest) = (low.saturating_sub(own), next);
        }
        self.join(&parts)
    }

    /// Some bits of an operation that works on each bit alone.
    fn part_of_logic(&mut self, id: Id, low: u32, width: u32) -> Id {
        if let Some(&known) = self.parts.get(&(id, low, width)) {
            return known;
        }
        let Node::Apply(primitive, [a, b, c]) = self.node(id) else { unreachable!("logic is an application") };
        let blend = self.blend(id).and_then(|[mask, b, c]| {
            let mask = self.extract(mask, low, width);
            Some([self.filler(mask)?, b, c])
        });
        let part = if let Some([a, b, c]) = blend.or((primitive == Select).then_some([a, b, c])) {
            let [b, c] = [b, c].map(|arm| self.extract(arm, low, width));
            self.select(a, b, c)
        } else {
            let [b, a] = [b, a].map(|operand| self.extract(operand, low, width));
            self.bitwise(primitive, a, b)
        };
        self.parts.insert((id, low, width), part);
        part
    }

    /// The same operation at a smaller width, if the low bits of its result depend only on those of its operands.
    fn narrow(&mut self, id: Id, width: u32) -> Option<Id> {
        let Node::Apply(primitive, [a, b, _]) = self.node(id) else { return None };
        let can_narrow = match primitive {
            Add | Mul | And | Or | Xor | Select => true,
            Shl => self.leading_zeros(b) + width >= self.width(b),
            _ => false,
        };
        if !can_narrow || width >= self.width(id) || self.depth >= MAX_DEPTH {
            return None;
        }
        if let Some(&known) = self.parts.get(&(id, 0, width)) {
            return Some(known);
        }
        self.depth += 1;
        let narrow = match primitive {
            Add if self.width(id) <= 128 => self.narrow_sum(id, width),
            Add | Mul | Shl => {
                let operands = [self.low(a, width), self.low(b, width)];
                self.apply(primitive, width, &operands)
            }
            _ => self.part_of_logic(id, 0, width),
        };
        self.depth -= 1;
        self.parts.insert((id, 0, width), narrow);
        Some(narrow)
    }

    /// Zero-extends or truncates.
    pub fn zero_extend(&mut self, id: Id, width: u32) -> Id {
        match width.saturating_sub(self.width(id)) {
            0 => self.low(id, width),
            more => {
                let zeros = self.constant(more, 0);
                self.join(&[id, zeros])
            }
        }
    }

    /// Sign-extends or truncates.
    pub fn sign_extend(&mut self, id: Id, width: u32) -> Id {
        match width.saturating_sub(self.width(id)) {
            0 => self.low(id, width),
            more => {
                let sign = self.sign(id);
                let signs = self.fill(sign, more);
                self.join(&[id, signs])
            }
        }
    }

    pub(super) fn top_piece(&self, mut id: Id) -> Id {
        while let Some([_, high, _]) = self.applied(Concat, id) {
            id = high;
        }
        id
    }

    /// How many of the top bits are plainly 0.
    pub fn leading_zeros(&self, id: Id) -> u32 {
        let top = self.top_piece(id);
        self.value(top).map_or(0, |value| self.width(top) - (128 - value.leading_zeros()))
    }

    /// As [`Terms::leading_zeros`], with a look into sums, products and choices.
    pub fn high_zeros(&self, id: Id) -> u32 {
        match self.width(id) {
            width @ ..=128 => width - (128 - self.greatest(id, 4).leading_zeros()),
            _ => self.leading_zeros(id),
        }
    }

    /// No less than any value of a term of at most 128 bits.
    fn greatest(&self, id: Id, levels: u8) -> u128 {
        let all = mask(self.width(id));
        let (Node::Apply(primitive, [a, b, c]), 1..) = (self.node(id), levels) else {
            return self.value(id).unwrap_or(all);
        };
        let of = |operand| self.greatest(operand, levels - 1);
        let bound = match primitive {
            Concat => Some(self.greatest(b, levels) << self.width(a) | of(a)),
            Add => of(a).checked_add(of(b)),
            Mul => of(a).checked_mul(of(b)),
            And => Some(of(a).min(of(b))),
            Select => Some(of(b).max(of(c))),
            LShr => Some(of(a)),
            _ => None,
        };
        bound.filter(|&bound| bound <= all).unwrap_or(all)
    }

    pub(super) fn shift(&mut self, primitive: Primitive, id: Id, amount: Id) -> Id {
        let width = self.width(id);
        let Some(amount) = self.value(amount) else {
            return if self.value(id) == Some(0) { id } else { self.plain(primitive, width, &[id, amount]) };
        };
        self.shift_by(primitive, id, amount.min(width.into()) as u32)
    }

    pub(super) fn shift_by(&mut self, primitive: Primitive, id: Id, amount: u32) -> Id {
        let width = self.width(id);
        match primitive {
            _ if amount == 0 => id,
            AShr => {
                let amount = amount.min(width - 1);
                let kept = self.extract(id, amount, width - amount);
                self.sign_extend(kept, width)
            }
            _ if amount == width => self.constant(width, 0),
            LShr => {
                let kept = self.extract(id, amount, width - amount);
                self.zero_extend(kept, width)
            }
            _ => {
                let parts = [self.constant(amount, 0), self.low(id, width - amount)];
                self.join(&parts)
            }
        }
    }
}
