//! The terms that one pair of functions is described in, and what their unknowns stand for.
//!
//! A load, a merged value or a property of an object is at first only an unknown, which both sides share if they ask
//! the same question. Most proofs need no more. The rest [unfold](Theory::unfold) unknowns as they go.

mod algebra;
mod climb;
mod compare;
mod facts;
mod memory;
mod objects;
mod solve;
mod undef;

use downright_ir::semantics::{Bits, Code, Domain, Halt, Lanes, Run, Scalar, Use};
use downright_ir::{Flags, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::algebra::{Algebra, Choices, id, ids};
pub use self::facts::Facts;
pub use self::memory::{Content, Memory};
pub use self::objects::{Kind, Objects, is_definitive};
pub use self::solve::{Effort, Oracle};
use super::{Both, Side};
use crate::terms::{Id, Node};

/// A function of which nothing is known but that equal arguments give equal results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opaque {
    /// Of a provenance, as are the next two.
    Start,
    Size,
    Permits(Use, Side),
    /// Of a provenance, and of the time since the latest call that may have freed something.
    Alive,
    /// Of an address.
    ProvenanceAt,
    /// Of an [arbitrary](Theory::arbitrary_memory) memory and an address: a byte, its poison and its provenance.
    Byte,
    /// Of an address, and perhaps a value: that an access there has had the attachment of this number.
    Attached(u32, Use),
    /// Of an address, a provenance and a length: that the source makes this access.
    Touched(Use),
    /// Of a slot's provenance and of the state outside: that it is allocated then.
    Allocated,
    /// Of nothing, as is the next.
    Filler,
    Dead,
    /// Of an operation's operands.
    Inexact(Op, Flags),
}

#[derive(Clone)]
enum Meaning<'d> {
    /// It equals this.
    Name(Bits<'d>),
    Applied(Opaque, SmallVec<[Id; 3]>),
    /// It is one of the parts of the last scalar, which is what a read gives.
    Read(Memory, Scalar<'d>, Scalar<'d>),
    /// It is this byte, packed as [`Opaque::Byte`] is.
    Byte(Memory, Scalar<'d>),
    /// The address of the object of this number, so many of whose low bits are 0.
    Address(usize, u8),
}

pub struct Theory<'m, 'd> {
    pub algebra: &'d Algebra,
    pub codes: Both<Code<'m>>,
    pub objects: Objects<'d>,
    /// Whether only poison will do for poison, and the source's choices may not be made to suit. Otherwise the target
    /// could give away there an address that it promises not to capture.
    pub is_exact: bool,
    undefs: undef::Undefs,
    meanings: FxHashMap<Id, Meaning<'d>>,
    names: FxHashMap<Id, Bits<'d>>,
    applications: FxHashMap<(Opaque, u32, SmallVec<[Id; 3]>), Bits<'d>>,
    memories: memory::Memories<'d>,
    solver: solve::Solver<'m>,
}

impl<'m, 'd> Theory<'m, 'd> {
    pub fn new(algebra: &'d Algebra, codes: Both<Code<'m>>, oracle: &'m Oracle) -> Self {
        Self {
            algebra,
            codes,
            objects: Objects::default(),
            is_exact: false,
            undefs: Default::default(),
            meanings: FxHashMap::default(),
            names: FxHashMap::default(),
            applications: FxHashMap::default(),
            memories: Default::default(),
            solver: solve::Solver::new(oracle, codes.source.function.value_count()),
        }
    }

    pub fn domain(&self) -> &'d dyn Domain {
        self.algebra
    }

    pub fn any_scalar(&self, ty: Type) -> Scalar<'d> {
        let provenance = ty.is_pointer().then(|| self.algebra.unknown(Scalar::PROVENANCE_BITS));
        Scalar { ty, bits: self.algebra.unknown(ty.bits()), poison: self.algebra.unknown(1), provenance }
    }

    pub fn any_value(&self, side: Side, ty: Type) -> Run<Lanes<'d>> {
        Ok(self.codes[side].module.scalar_types(ty)?.map(|ty| self.any_scalar(ty)).collect())
    }

    /// An unknown that stands for a term, so that queries can leave out what it is.
    pub fn named(&mut self, term: Bits<'d>) -> Bits<'d> {
        if term.width() > 128 || !matches!(self.algebra.terms().node(id(term)), Node::Apply(..)) {
            return term;
        }
        *self.names.entry(id(term)).or_insert_with(|| {
            let name = self.algebra.unknown(term.width());
            self.meanings.insert(id(name), Meaning::Name(term));
            name
        })
    }

    /// `condition` is a branch's, or else decides no more than `no` depends on.
    pub fn either(&mut self, condition: Bits<'d>, yes: Bits<'d>, no: Bits<'d>) -> Bits<'d> {
        if id(yes) == id(no) {
            return yes;
        }
        let first_new = self.algebra.terms().next_id();
        let name = self.named(condition.select(yes, no));
        if id(name) >= first_new {
            self.inherit_undef(name, [yes, no]);
        }
        name
    }

    pub fn either_scalar(&mut self, condition: Bits<'d>, yes: Scalar<'d>, no: Scalar<'d>) -> Scalar<'d> {
        let provenance = yes.provenance.zip(no.provenance).map(|(yes, no)| self.either(condition, yes, no));
        let (bits, poison) = (self.either(condition, yes.bits, no.bits), self.either(condition, yes.poison, no.poison));
        Scalar { ty: yes.ty, bits, poison, provenance }
    }

    /// `width` is at most 128.
    pub fn apply(&mut self, function: Opaque, width: u32, arguments: &[Bits<'d>]) -> Bits<'d> {
        let key = (function, width, arguments.iter().copied().map(id).collect());
        *self.applications.entry(key).or_insert_with_key(|(.., arguments)| {
            let result = self.algebra.unknown(width);
            self.meanings.insert(id(result), Meaning::Applied(function, arguments.clone()));
            result
        })
    }

    /// The provenance of a pointer that is made from an integer: that of some object, which its address decides.
    pub fn provenance_at(&mut self, address: Bits<'d>) -> Bits<'d> {
        let found = self.apply(Opaque::ProvenanceAt, Scalar::PROVENANCE_BITS, &[address]);
        self.either(address.is(0), found.like(0), found)
    }

    /// Whether the target's scalar, which is not poison, may stand for the source's. Null, and an integer's bytes, have
    /// no provenance to lose.
    pub fn is_same(source: Scalar<'d>, target: Scalar<'d>) -> Bits<'d> {
        let same = source.bits.equals(target.bits);
        let Some(mine) = source.provenance else { return same };
        let is_null = if source.ty.is_pointer() { source.bits.is(0) } else { mine.is(0) };
        same & (mine.equals(target.provenance.unwrap_or(mine.like(0))) | is_null)
    }

    /// A fact that says what an unknown is. Those about memory are large, so they are given only `thoroughly`.
    fn unfold(&mut self, atom: Id, thoroughly: bool) -> Option<Bits<'d>> {
        let own = self.algebra.bits(atom);
        match self.meanings.get(&atom)?.clone() {
            Meaning::Name(term) => Some(own.equals(term)),
            Meaning::Read(memory, pointer, value) if thoroughly => {
                let bytes = self.assemble(memory, pointer, value.ty);
                let at = ids(value).iter().position(|&part| part == atom)?;
                Some(own.equals(self.algebra.bits(ids(bytes)[at])))
            }
            Meaning::Byte(memory, pointer) if thoroughly => Some(own.equals(memory::pack(self.byte(memory, pointer)))),
            _ => None,
        }
    }

    /// That two unknowns are equal if they answer the same question.
    fn congruence(&self, a: Id, b: Id) -> Option<Bits<'d>> {
        let (first, second) = (self.algebra.bits(a), self.algebra.bits(b));
        let equal = |(&x, &y): (&Id, &Id)| {
            let (x, y) = (self.algebra.bits(x), self.algebra.bits(y));
            if x.width() == y.width() { x.equals(y) } else { x.domain.truth(false) }
        };
        let premise = match (self.meanings.get(&a)?, self.meanings.get(&b)?) {
            _ if first.width() != second.width() => return None,
            (Meaning::Applied(Opaque::Byte, xs), Meaning::Applied(Opaque::Byte, ys)) if xs[0] != ys[0] => return None,
            (Meaning::Applied(f, xs), Meaning::Applied(g, ys)) if f == g => {
                xs.iter().zip(ys).map(equal).reduce(|x, y| x & y)?
            }
            (Meaning::Read(m, p, v), Meaning::Read(n, q, w)) if m == n && v.ty == w.ty => {
                p.bits.equals(q.bits) & p.provenance?.equals(q.provenance?)
            }
            (&Meaning::Address(x, _), &Meaning::Address(y, _)) => return self.objects.disjointness(x, y),
            _ => return None,
        };
        Some(premise.implies(first.equals(second)))
    }

    /// Those of the `wanted` unknowns that a term may depend on.
    pub fn dependencies(&self, term: Bits<'d>, wanted: &[Id]) -> Vec<Id> {
        let Some(&oldest) = wanted.iter().min() else { return Vec::new() };
        let (mut pending, mut memories, mut seen) = (vec![id(term)], Vec::new(), FxHashSet::default());
        let mut seen_memories = FxHashSet::default();
        loop {
            if let Some(memory) = memories.pop() {
                if seen_memories.insert(memory) {
                    self.memories.parts(memory, oldest, &mut pending, &mut memories);
                }
                continue;
            }
            let Some(next) = pending.pop() else { break };
            if next < oldest || !seen.insert(next) {
                continue;
            }
            match self.meanings.get(&next) {
                Some(&Meaning::Name(term)) => pending.push(id(term)),
                Some(Meaning::Applied(_, arguments)) => pending.extend(arguments),
                Some(&(Meaning::Read(memory, pointer, _) | Meaning::Byte(memory, pointer))) => {
                    pending.extend(ids(pointer));
                    memories.push(memory);
                }
                _ => pending.extend(self.algebra.terms().operands(next)),
            }
        }
        wanted.iter().copied().filter(|atom| seen.contains(atom)).collect()
    }

    /// A term with an unknown replaced, if that can be done wherever the term depends on it.
    fn instantiate(&self, term: Bits<'d>, atom: Id, value: Bits<'d>) -> Option<Bits<'d>> {
        const STEPS: u32 = 3000;
        let names = self.meanings.iter().filter(|&(&name, _)| name > atom);
        let names = names
            .filter_map(|(&name, meaning)| if let &Meaning::Name(of) = meaning { Some((name, id(of))) } else { None });
        let mut names = Vec::from_iter(names);
        let needed = self.dependencies(term, &Vec::from_iter(names.iter().map(|name| name.0)));
        names.retain(|(name, _)| needed.contains(name));
        names.sort_unstable();
        let (mut replaced, mut budget) = (FxHashMap::from_iter([(atom, id(value))]), STEPS);
        for (name, of) in names {
            let new = self.algebra.terms().substitute(of, &mut replaced, &mut budget)?;
            replaced.insert(name, if new == of { name } else { new });
        }
        let new = self.algebra.terms().substitute(id(term), &mut replaced, &mut budget)?;
        let new = self.algebra.bits(new);
        self.dependencies(new, &[atom]).is_empty().then_some(new)
    }
}

pub fn unmodelled<T>(what: impl Into<String>) -> Run<T> {
    Err(Halt::unmodelled(what))
}
