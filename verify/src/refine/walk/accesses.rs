//! What an access promises besides its bounds and alignment. The meaning of `noalias` and of metadata is not modelled,
//! so each is an unknown truth that the source's accesses establish and the target's need.

use downright_ir::semantics::{Bits, Builtin, Run, Scalar, Use, World};
use downright_ir::{Attribute, Op, Tail, intrinsic};

use super::world::View;
use crate::refine::Side;
use crate::refine::claims::{self, Claims, Place};
use crate::refine::theory::{Effort, Kind, Opaque, id, ids};

/// How many of the source's latest accesses may cover one of the target's piece by piece, and how long that may be.
const COVERING: usize = 64;
const MAX_COVERED_BYTES: u128 = 64;

/// Bytes that the source reads or writes if a truth holds.
#[derive(Clone, Copy)]
pub struct Touch<'d> {
    pointer: Scalar<'d>,
    length: Bits<'d>,
    kind: Use,
    happens: Bits<'d>,
}

impl<'d> View<'_, '_, 'd> {
    /// Where an access keeps the promise of each `noalias` parameter. That promise is only about the bytes that are
    /// touched, so the source must touch them too, and through the same object.
    pub(super) fn keeps_noalias(&mut self, pointer: Scalar<'d>, length: Bits<'d>, kind: Use) -> Bits<'d> {
        let (always, theory) = (self.domain().truth(true), &mut self.walk.theory);
        let code = theory.codes.target;
        let is_noalias = |param: &downright_ir::Param| code.module.attributes(param.attrs).has(Attribute::NOALIAS);
        let is_apart = |object: usize| {
            matches!(theory.objects.list[object].kind, Kind::Slot(_)) || theory.constant(self.side, object).is_some()
        };
        if !code.signature().params.iter().any(is_noalias) || theory.object_of(pointer).is_some_and(is_apart) {
            return always;
        }
        let place = [pointer.bits, pointer.provenance.expect("a pointer has provenance"), length];
        let happens = theory.apply(Opaque::Touched(kind), 1, &place);
        if self.side == Side::Source {
            self.state.assume(theory, happens);
            self.walk.touches.push(Touch { pointer, length, kind, happens });
            return always;
        }
        if self.state.knows(theory, happens) {
            return always;
        }
        let size = theory.algebra.value(length).filter(|&size| size <= MAX_COVERED_BYTES);
        let touches = self.walk.touches.iter().rev().take(COVERING);
        let touches =
            touches.filter(|old| ids(old.pointer)[2] == ids(pointer)[2] && [kind, Use::Write].contains(&old.kind));
        let is_touched = |offset: u128| {
            let holds =
                |old: &&Touch<'d>| theory.algebra.value((pointer.bits + offset - old.pointer.bits).ult(old.length));
            touches.clone().filter(|old| holds(old) == Some(1)).fold(!always, |any, old| any | old.happens)
        };
        let covered = size.map_or(!always, |size| (0..size).map(is_touched).fold(always, |all, this| all & this));
        let holds = happens | covered | length.is(0);
        if theory.prove(&self.state.facts, holds, Effort::Slight) { always } else { holds }
    }

    pub(super) fn require_noalias(&mut self, pointer: Scalar<'d>, length: Bits<'d>, kind: Use) -> Run<()> {
        let holds = self.keeps_noalias(pointer, length, kind);
        self.require(holds, "an access that the source does not make may break `noalias`")
    }

    /// Holds a load or store to its attachments. Where the source has given one address several, the value tells which
    /// access this is.
    pub(super) fn require_attachments(&mut self, pointer: Scalar<'d>, value: Scalar<'d>, kind: Use) -> Run<()> {
        let (code, place) = (self.walk.theory.codes[self.side], (id(pointer.bits), kind));
        if code.function[self.inst].op == Op::Call {
            return Ok(());
        }
        let texts = Vec::from_iter(claims::attachments(code, self.inst));
        let by_address = self.claimed(texts.iter().cloned(), kind, &[pointer.bits]);
        let by_value = self.claimed(texts.iter().cloned(), kind, &[pointer.bits, value.bits]);
        let holds = match self.side {
            Side::Source => {
                let only = self.walk.only_attachments.entry(place).or_insert_with(|| Some(texts.clone()));
                only.take_if(|only| *only != texts);
                by_address & by_value
            }
            Side::Target if self.walk.only_attachments.get(&place) == Some(&None) => by_value,
            Side::Target => by_address,
        };
        self.require(holds, "its metadata is not the source's")
    }

    /// Where the attributes and metadata of a `memcpy` or the like allow one of its accesses.
    pub(super) fn call_permits(&mut self, pointer: Scalar<'d>, kind: Use) -> Bits<'d> {
        let (code, theory) = (self.walk.theory.codes[self.side], &self.walk.theory);
        let builtin = (code.function[self.inst].op == Op::Call).then(|| Builtin::of(code, self.inst)).flatten();
        let Some(Builtin::Transfer(transfer)) = builtin else { return theory.domain().truth(true) };
        let (claims, index) = (Claims::of_call(code, self.inst), usize::from(kind == Use::Read));
        let object = theory.object_of(pointer).map(|object| theory.objects.list[object].kind);
        let is_tail = matches!(code.function.call_site(self.inst).tail, Tail::May | Tail::Must);
        if !kind.is_allowed(claims.effects(), Some(claims.memory[1 + index]))
            || is_tail && matches!(object, Some(Kind::Slot(_)))
        {
            return theory.domain().truth(false);
        }
        let is_noalias = transfer == intrinsic::Transfer::Move && claims.has(Place::Parameter(index), "noalias");
        let words = [(is_tail && object.is_none() && self.walk.lends_stack(), "tail"), (is_noalias, "noalias")];
        let words = words.into_iter().filter(|word| word.0).map(|word| word.1.to_owned());
        self.claimed(claims::attachments(code, self.inst).chain(words), kind, &[pointer.bits])
    }

    fn claimed(&mut self, texts: impl Iterator<Item = String>, kind: Use, about: &[Bits<'d>]) -> Bits<'d> {
        texts.fold(self.domain().truth(true), |all, text| {
            let (count, key) = (self.walk.attachments.len() as u32, (text, about.len()));
            let number = *self.walk.attachments.entry(key).or_insert(count);
            all & self.walk.theory.apply(Opaque::Attached(number, kind), 1, about)
        })
    }
}
