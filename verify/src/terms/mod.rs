//! Bit-vector terms in a normal form, so that most of what a compiler changes leaves a term's id as it was.
//!
//! Every identity here is trusted, and holds for all values. The form need not be unique: where two equal terms
//! differ, the [`Prover`] is asked.

mod arithmetic;
mod compare;
mod congruence;
mod logic;
mod pieces;
mod prover;
mod query;
mod tape;
#[cfg(test)]
mod tests;
mod trials;

use std::cell::RefCell;
use std::collections::hash_map;

use downright_ir::semantics::{Concrete, Domain, Primitive, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use prover::{Effort, Inquiry, Manner, Prover};
pub use tape::Tape;

use crate::symbolic::commutes;

/// A term. Its operands have lower ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

impl Id {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
    /// Fills the places of operands that an application does not have.
    const ABSENT: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The low and high half of the value. Any further bits are 0.
    Constant([u64; 2]),
    /// An unknown.
    Atom,
    /// No `Sub` or `ZeroExtend` is left. A `SignExtend` is of one bit, and a `Concat` nests only on its high side.
    Apply(Primitive, [Id; 3]),
}

#[derive(Clone, Copy)]
struct Entry {
    node: Node,
    width: u32,
    /// How many of the low bits are known to be 0.
    low_zeros: u8,
    /// How many summands a sum has, besides any constant.
    summands: u8,
    /// A bit for each atom within. Atoms take the bits in turn.
    support: u64,
    /// The value at one arbitrary choice of the atoms, as [`Concrete`] keeps it. Equal terms have equal samples.
    sample: u128,
}

pub struct Terms {
    entries: Vec<Entry>,
    ids: FxHashMap<(u32, Node), Id>,
    /// The parts of operations that have been worked out, by their lowest bit and their width.
    parts: FxHashMap<(Id, u32, u32), Id>,
    /// The latest choice that was made under each condition, at each width.
    choices: FxHashMap<(Id, u32), Id>,
    atoms: u32,
    /// How deep narrowing has gone into a term.
    depth: u32,
    concrete: Concrete<'static>,
    random: fastrand::Rng,
}

/// The low `width` bits, or all that a constant can have.
pub fn mask(width: u32) -> u128 {
    u128::MAX.checked_shr(128 - width.min(128)).unwrap_or(0)
}

fn signed(value: u128, width: u32) -> i128 {
    (value << (128 - width)) as i128 >> (128 - width)
}

impl Default for Terms {
    fn default() -> Self {
        Self::with_sample(0)
    }
}

impl Terms {
    /// Each number gives another choice of the atoms.
    pub fn with_sample(number: u64) -> Self {
        let mut terms = Self {
            entries: Vec::new(),
            ids: FxHashMap::default(),
            parts: FxHashMap::default(),
            choices: FxHashMap::default(),
            atoms: 0,
            depth: 0,
            concrete: Concrete::new(),
            random: fastrand::Rng::with_seed(number),
        };
        assert_eq!([0, 1].map(|bit| terms.constant(1, bit)), [Id::FALSE, Id::TRUE]);
        terms
    }

    #[inline]
    fn entry(&self, id: Id) -> &Entry {
        &self.entries[id.0 as usize]
    }

    #[inline]
    pub fn node(&self, id: Id) -> Node {
        self.entry(id).node
    }

    #[inline]
    pub fn width(&self, id: Id) -> u32 {
        self.entry(id).width
    }

    /// The id that the next new term will have.
    pub fn next_id(&self) -> Id {
        Id(self.entries.len() as u32)
    }

    /// A term's value at one arbitrary choice of all the atoms, if it has at most 128 bits.
    #[inline]
    pub fn sample(&self, id: Id) -> u128 {
        let entry = self.entry(id);
        if entry.width <= 128 { entry.sample } else { 0 }
    }

    /// A summary of the atoms that a term is made of.
    #[inline]
    pub fn support(&self, id: Id) -> u64 {
        self.entry(id).support
    }

    #[inline]
    pub fn value(&self, id: Id) -> Option<u128> {
        match self.node(id) {
            Node::Constant([low, high]) => Some(u128::from(high) << 64 | u128::from(low)),
            _ => None,
        }
    }

    /// The operands, if the term is an application of this primitive.
    #[inline]
    pub fn applied(&self, primitive: Primitive, id: Id) -> Option<[Id; 3]> {
        match self.node(id) {
            Node::Apply(own, operands) if own == primitive => Some(operands),
            _ => None,
        }
    }

    pub fn operands(&self, id: Id) -> impl Iterator<Item = Id> + use<> {
        let operands = if let Node::Apply(_, operands) = self.node(id) { operands } else { [Id::ABSENT; 3] };
        operands.into_iter().take_while(|&operand| operand != Id::ABSENT)
    }

    /// The low `width` bits of `value`.
    pub fn constant(&mut self, width: u32, value: u128) -> Id {
        let value = value & mask(width);
        self.intern(width, Node::Constant([value as u64, (value >> 64) as u64]))
    }

    pub fn truth(holds: bool) -> Id {
        if holds { Id::TRUE } else { Id::FALSE }
    }

    /// A new unknown.
    pub fn atom(&mut self, width: u32) -> Id {
        if width > 128 {
            let pieces: Vec<Id> = (0..width).step_by(128).map(|low| self.atom((width - low).min(128))).collect();
            return self.join(&pieces);
        }
        self.aligned_atom(width, 0)
    }

    /// A new unknown of at most 128 bits, so many of whose low bits are 0.
    pub fn aligned_atom(&mut self, width: u32, low_zeros: u8) -> Id {
        // Read as floats of either size, the sample's words are near 1, so arithmetic on them seldom overflows.
        const WORDS: u128 = u128::MAX / u32::MAX as u128;
        let sample = (self.random.u128(..) & (0x00ff_ffff * WORDS) | (0x3f00_0000 * WORDS)) >> low_zeros << low_zeros;
        let (support, sample) = (1 << (self.atoms % 64), sample & mask(width));
        self.atoms += 1;
        self.entries.push(Entry { node: Node::Atom, width, low_zeros, summands: 1, support, sample });
        Id(self.entries.len() as u32 - 1)
    }

    fn intern(&mut self, width: u32, node: Node) -> Id {
        let id = self.next_id();
        match self.ids.entry((width, node)) {
            hash_map::Entry::Occupied(known) => return *known.get(),
            hash_map::Entry::Vacant(new) => new.insert(id),
        };
        let (sample, low_zeros, summands) = match node {
            Node::Apply(primitive, [a, b, _]) => {
                let zeros = |id| u32::from(self.entry(id).low_zeros);
                let (low_zeros, summands) = match primitive {
                    Primitive::Add if self.value(b).is_some() => (zeros(a).min(zeros(b)), self.entry(a).summands),
                    Primitive::Add => (zeros(a).min(zeros(b)), self.entry(a).summands.saturating_add(1)),
                    Primitive::Mul => (zeros(a) + zeros(b), 1),
                    Primitive::Extract { low } => (zeros(a).saturating_sub(low), 1),
                    Primitive::Concat => (zeros(a), 1),
                    _ => (0, 1),
                };
                (self.evaluate(width, node), low_zeros, summands)
            }
            Node::Constant([low, high]) => {
                let value = u128::from(high) << 64 | u128::from(low);
                (self.concrete.constant(width, value).raw, value.trailing_zeros(), 1)
            }
            Node::Atom => unreachable!("no two atoms are the same"),
        };
        let operands = if let Node::Apply(_, operands) = node { operands } else { [Id::ABSENT; 3] };
        let support = operands.into_iter().filter(|&it| it != Id::ABSENT).fold(0, |all, it| all | self.support(it));
        self.entries.push(Entry {
            node,
            width,
            low_zeros: low_zeros.min(width).min(128) as u8,
            summands,
            support,
            sample,
        });
        id
    }

    /// The sample of an application.
    fn evaluate(&self, width: u32, node: Node) -> u128 {
        let Node::Apply(primitive, operands) = node else { unreachable!("only an application has operands") };
        let count = operands.iter().take_while(|&&operand| operand != Id::ABSENT).count();
        let samples = [0, 1, 2].map(|index| self.entry(operands[index.min(count - 1)]));
        self.concrete.apply(primitive, width, &samples.map(|of| Term { width: of.width, raw: of.sample })[..count]).raw
    }

    /// An application just as it is, but for the order of operands that commute.
    fn plain(&mut self, primitive: Primitive, width: u32, operands: &[Id]) -> Id {
        let mut all = [Id::ABSENT; 3];
        all[..operands.len()].copy_from_slice(operands);
        if commutes(primitive) {
            [all[0], all[1]] = self.ordered(all[0], all[1]);
        }
        let node = Node::Apply(primitive, all);
        if width <= 128 && operands.iter().all(|&operand| self.value(operand).is_some()) {
            return self.constant(width, self.evaluate(width, node));
        }
        self.intern(width, node)
    }

    /// Any constant last, and otherwise the older first.
    fn ordered(&self, a: Id, b: Id) -> [Id; 2] {
        if (self.value(a).is_some(), a) <= (self.value(b).is_some(), b) { [a, b] } else { [b, a] }
    }

    /// The normal form of an application.
    pub fn apply(&mut self, primitive: Primitive, width: u32, operands: &[Id]) -> Id {
        use Primitive::*;
        use downright_ir::semantics::FloatOp;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match primitive {
            Extract { low } => self.extract(a, low, width),
            Concat => self.join(operands),
            ZeroExtend => self.zero_extend(a, width),
            SignExtend => self.sign_extend(a, width),
            Shl | LShr | AShr => self.shift(primitive, a, b),
            Select => self.select(a, operands[1], b),
            Not => self.not(a),
            And | Or | Xor => self.bitwise(primitive, a, b),
            Add => self.add(a, b),
            Sub => self.subtract(a, b),
            Mul => self.multiply(a, b),
            Eq => self.equals(a, b),
            Ult | Slt => self.less(primitive, a, b),
            // Lanes and scalars are converted from integers of different widths.
            Float(op @ (FloatOp::FromSigned | FloatOp::FromUnsigned), format) if self.width(a) < 64 => {
                let wide = if op == FloatOp::FromSigned { self.sign_extend(a, 64) } else { self.zero_extend(a, 64) };
                self.plain(Float(FloatOp::FromSigned, format), width, &[wide])
            }
            UDiv | URem | SDiv | SRem | Float(..) => self.plain(primitive, width, operands),
        }
    }

    /// The term with some of its parts replaced, if that takes no more than `budget` steps.
    pub fn substitute(&mut self, id: Id, replaced: &mut FxHashMap<Id, Id>, budget: &mut u32) -> Option<Id> {
        self.substitute_from(id, Id::FALSE, replaced, budget)
    }

    /// As [`Terms::substitute`], where no part to be replaced is older than `oldest`.
    pub fn substitute_from(
        &mut self,
        id: Id,
        oldest: Id,
        replaced: &mut FxHashMap<Id, Id>,
        budget: &mut u32,
    ) -> Option<Id> {
        if let Some(&new) = replaced.get(&id) {
            return Some(new);
        }
        let (Node::Apply(primitive, _), true) = (self.node(id), id > oldest) else { return Some(id) };
        *budget = budget.checked_sub(1)?;
        let operands = self.operands(id).map(|operand| self.substitute_from(operand, oldest, replaced, budget));
        let operands: SmallVec<[Id; 3]> = operands.collect::<Option<_>>()?;
        let new = self.apply(primitive, self.width(id), &operands);
        replaced.insert(id, new);
        Some(new)
    }
}

/// Terms as a [`Domain`], in which each choice is a new atom.
#[derive(Default)]
pub struct Normalised(pub RefCell<Terms>);

impl Normalised {
    pub fn id(term: Term) -> Id {
        Id(term.raw as u32)
    }

    pub fn term(&self, id: Id) -> Term {
        Term { width: self.0.borrow().width(id), raw: id.0.into() }
    }
}

impl Domain for Normalised {
    fn constant(&self, width: u32, value: u128) -> Term {
        Term { width, raw: self.0.borrow_mut().constant(width, value).0.into() }
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let operands: SmallVec<[Id; 3]> = operands.iter().copied().map(Self::id).collect();
        Term { width, raw: self.0.borrow_mut().apply(primitive, width, &operands).0.into() }
    }

    fn choose(&self, width: u32) -> Term {
        Term { width, raw: self.0.borrow_mut().atom(width).0.into() }
    }
}
