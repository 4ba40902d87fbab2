//! Which terms may stand for `undef`, and so for other bits at each use.

use downright_ir::Type;
use downright_ir::semantics::{Bits, Scalar};
use rustc_hash::FxHashMap;

use super::memory::History;
use super::{Content, Kind, Meaning, Memory, Opaque, Theory, id, ids};
use crate::terms::{Id, Node};

/// Something that may come of an `undef`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Term(Id),
    /// The bytes that a provenance reaches.
    Bytes(Memory, Id),
}

/// The answers so far. An unknown is marked when it is made, so none goes out of date.
#[derive(Default)]
pub(super) struct Undefs(FxHashMap<Holder, bool>);

impl<'d> Theory<'_, 'd> {
    /// `bits` are new unknowns.
    pub fn mark_undef(&mut self, bits: Bits<'d>) {
        let (terms, mut pending) = (self.algebra.terms(), vec![id(bits)]);
        while let Some(term) = pending.pop() {
            self.undefs.0.extend((terms.node(term) == Node::Atom).then_some((Holder::Term(term), true)));
            pending.extend(terms.operands(term));
        }
    }

    /// `scalar` is made of new unknowns.
    pub fn mark_undef_scalar(&mut self, scalar: Scalar<'d>) {
        scalar.provenance.into_iter().chain([scalar.bits, scalar.poison]).for_each(|part| self.mark_undef(part));
    }

    /// Any bytes, which may be `undef`.
    pub fn undef_memory(&mut self) -> Memory {
        let which = self.algebra.unknown(32);
        self.mark_undef(which);
        self.arbitrary_memory(which)
    }

    /// Notes that a name stands for one of two terms, by a condition that is the same whatever is picked.
    pub(super) fn inherit_undef(&mut self, name: Bits<'d>, arms: [Bits<'d>; 2]) {
        if matches!(self.meanings.get(&id(name)), Some(Meaning::Name(_))) && !self.undefs.0.is_empty() {
            let may_be = arms.into_iter().any(|arm| self.are_undef(arm));
            self.undefs.0.insert(Holder::Term(id(name)), may_be);
        }
    }

    pub fn are_undef(&mut self, bits: Bits<'d>) -> bool {
        self.holds_undef(Holder::Term(id(bits)))
    }

    pub fn may_be_undef(&mut self, scalar: Scalar<'d>) -> bool {
        ids(scalar).into_iter().any(|part| self.holds_undef(Holder::Term(part)))
    }

    /// Whether a read through the pointer may give `undef`, at any offset.
    pub fn may_reach_undef(&mut self, memory: Memory, pointer: Scalar<'d>) -> bool {
        self.holds_undef(Holder::Bytes(memory, ids(pointer)[2]))
    }

    fn holds_undef(&mut self, holder: Holder) -> bool {
        if self.undefs.0.is_empty() {
            return false;
        }
        let mut pending = vec![holder];
        while let Some(&next) = pending.last() {
            let parts = if self.undefs.0.contains_key(&next) { Vec::new() } else { self.parts(next) };
            let holds = parts.iter().any(|part| self.undefs.0.get(part) == Some(&true));
            match parts.into_iter().find(|part| !holds && !self.undefs.0.contains_key(part)) {
                Some(part) => pending.push(part),
                None => _ = self.undefs.0.entry(pending.remove(pending.len() - 1)).or_insert(holds),
            }
        }
        self.undefs.0[&holder]
    }

    /// What something gets its bits from. An address is not among that, since it must be the same for every pick.
    fn parts(&self, holder: Holder) -> Vec<Holder> {
        let scalar = |scalar: Scalar| ids(scalar).map(Holder::Term);
        match holder {
            Holder::Term(term) => match self.meanings.get(&term) {
                Some(&Meaning::Name(of)) => vec![Holder::Term(id(of))],
                Some(Meaning::Applied(Opaque::Byte, arguments)) => vec![Holder::Term(arguments[0])],
                Some(Meaning::Applied(_, arguments)) => arguments.iter().copied().map(Holder::Term).collect(),
                Some(&(Meaning::Read(memory, pointer, _) | Meaning::Byte(memory, pointer))) => {
                    vec![Holder::Bytes(memory, ids(pointer)[2])]
                }
                _ => self.algebra.terms().operands(term).map(Holder::Term).collect(),
            },
            Holder::Bytes(memory, provenance) => match self.memories.history(memory) {
                History::Arbitrary(which) => vec![Holder::Term(id(which))],
                History::Pattern(_, bytes) => bytes.iter().copied().flat_map(scalar).collect(),
                History::Merged { yes, no, .. } => [yes, no].map(|arm| Holder::Bytes(arm, provenance)).into(),
                History::Written { before, at, content, .. } => {
                    let written = match content {
                        _ if !self.may_see(provenance, at) => Vec::new(),
                        Content::Word(value) | Content::Fill(value) => scalar(value).into(),
                        Content::Copy(from, start) => vec![Holder::Bytes(from, ids(start)[2])],
                    };
                    [written, vec![Holder::Bytes(before, provenance)]].concat()
                }
            },
        }
    }

    /// Whether a provenance may reach what was written through a pointer, other than by way of a callee.
    fn may_see(&self, provenance: Id, written: Scalar<'d>) -> bool {
        let is_only_lent = self.object_of(written).is_some_and(|object| match self.objects.list[object].kind {
            Kind::Slot(slots) => slots.all(|slot| slot.is_none_or(|slot| slot.is_only_lent)),
            _ => false,
        });
        let pointer = Scalar { ty: Type::PTR, provenance: Some(self.algebra.bits(provenance)), ..written };
        provenance == ids(written)[2] || !is_only_lent && !self.are_apart(pointer, written)
    }
}
