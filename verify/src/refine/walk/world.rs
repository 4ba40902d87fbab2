//! One side of a state, as the [`World`] of its instructions. What the source requires is assumed, and what the target
//! requires is proved.

use downright_ir::semantics::{Bits, Domain, Extent, Halt, Lanes, Run, Scalar, Use, World, initial_byte};
use downright_ir::{Constant, Detail, EntityRef, Flags, Op, Symbol, Type, Value};

use super::state::{Debt, Half, State};
use super::{Manner, Walk};
use crate::refine::theory::{Content, Effort, Kind, Memory, Opaque, id, ids, unmodelled};
use crate::refine::{Both, Side};

/// How many of the source's accesses are remembered, and how many are tried for one of the target's.
const REMEMBERED_ACCESSES: usize = 64;
const TRIED_ACCESSES: usize = 4;
/// A larger constant is read byte by byte only at constant offsets.
const MAX_TABLE_BYTES: u128 = 1024;

pub struct View<'a, 'm, 'd> {
    pub walk: &'a mut Walk<'m, 'd>,
    pub state: &'a mut State<'d>,
    pub side: Side,
    /// What is running.
    pub inst: Value,
}

impl<'m, 'd> Walk<'m, 'd> {
    pub fn view<'a>(&'a mut self, state: &'a mut State<'d>, side: Side, inst: Value) -> View<'a, 'm, 'd> {
        self.theory.algebra.choose_on(side, &state.choices);
        View { walk: self, state, side, inst }
    }
}

fn has_undef(value: &Constant) -> bool {
    matches!(value, Constant::Undef) || matches!(value, Constant::Aggregate(members) if members.iter().any(has_undef))
}

impl<'d> View<'_, '_, 'd> {
    fn half(&mut self) -> &mut Half<'d> {
        &mut self.state.halves[self.side]
    }

    /// The memory that holds what a pointer reaches.
    fn region(&mut self, pointer: Scalar<'d>) -> &mut Memory {
        let (object, half) = (self.walk.theory.object_of(pointer), &mut self.state.halves[self.side]);
        object.and_then(|object| half.slots.get_mut(object)?.memory.as_mut()).unwrap_or(&mut half.memory)
    }

    fn memory_for_reading(&mut self, pointer: Scalar<'d>) -> Run<Memory> {
        let object =
            self.walk.theory.object_of(pointer).filter(|&at| self.walk.theory.constant(self.side, at).is_some());
        let Some(object) = object else { return Ok(*self.region(pointer)) };
        if let Some(&known) = self.walk.constants.get(&(self.side, object)) {
            return Ok(known);
        }
        let Extent { start, size } = self.walk.theory.objects.list[object].extent;
        let table = self.known(size).filter(|size| (1..=MAX_TABLE_BYTES).contains(size));
        let memory = match table.map(|size| self.initial_bytes(object, 0..size as u64)).transpose()?.flatten() {
            Some(bytes) => self.walk.theory.patterned_memory(start, bytes.into()),
            None => self.unseen_constant(object),
        };
        self.walk.constants.insert((self.side, object), memory);
        Ok(memory)
    }

    /// Arbitrary bytes for a constant, which the sides share if they define it alike.
    fn unseen_constant(&mut self, object: usize) -> Memory {
        let theory = &mut self.walk.theory;
        let is_shared =
            matches!(theory.objects.list[object].kind, Kind::Global(ids) if self.walk.modules.are_alike(ids));
        let owner = if is_shared { Side::Source } else { self.side };
        let has_undef = theory.constant(self.side, object).and_then(|constant| constant.1).is_some_and(has_undef);
        let unseen = || if has_undef { theory.undef_memory() } else { theory.any_memory() };
        *self.walk.unseen_constants.entry((owner, object)).or_insert_with(unseen)
    }

    fn initial_bytes(&mut self, object: usize, offsets: std::ops::Range<u64>) -> Run<Option<Vec<Scalar<'d>>>> {
        let Some((ty, Some(value))) = self.walk.theory.constant(self.side, object) else { return Ok(None) };
        let (module, start) = (self.walk.theory.codes[self.side].module, self.walk.theory.pointer_to(object));
        let byte = |offset| match initial_byte(module, self, (ty, value), offset)? {
            Some(byte) => Ok(byte),
            None => {
                let unseen = self.unseen_constant(object);
                Ok(self.walk.theory.byte(unseen, start.plus(offset)))
            }
        };
        offsets.map(byte).collect::<Run<_>>().map(Some)
    }

    /// Uninitialised bytes. In a slot that only the source has, they are one element that it chooses, over and over.
    fn garbage(&mut self, pointer: Scalar<'d>) -> Memory {
        let theory = &mut self.walk.theory;
        let object = theory.object_of(pointer).filter(|&object| theory.objects.slot(Side::Target, object).is_none());
        let Some((object, slot)) = object.and_then(|object| Some((object, theory.objects.slot(Side::Source, object)?)))
        else {
            theory.algebra.choose_for(Op::Alloca, &[pointer]);
            let which = theory.domain().arbitrary(32);
            theory.mark_undef(which);
            return theory.arbitrary_memory(which);
        };
        let code = theory.codes.source;
        let Detail::Alloca { element, .. } = code.function[slot.made_by].detail else {
            unreachable!("this is no alloca")
        };
        let bytes =
            code.module.store_size(element).filter(|bytes| bytes.is_power_of_two() && *bytes <= 16).unwrap_or(1) as u32;
        let (start, chosen) = (theory.pointer_to(object).bits, self.undef(Type::int(8 * bytes)));
        self.walk.theory.patterned_memory(start, (0..bytes).map(|at| chosen.byte(at)).collect())
    }

    fn contents(&mut self, pointer: Scalar<'d>, ty: Type) -> Run<Scalar<'d>> {
        let theory = &self.walk.theory;
        if let Some(object) = theory.object_of(pointer)
            && let Some(offset @ ..=0xffff_ffff) = self.known(pointer.bits - theory.pointer_to(object).bits)
            && let Some(bytes) = self.initial_bytes(object, offset as u64..offset as u64 + u64::from(ty.bits() / 8))?
        {
            return Ok(self.walk.theory.joined(ty, &bytes));
        }
        let memory = self.memory_for_reading(pointer)?;
        Ok(self.walk.theory.read(memory, pointer, ty))
    }

    fn note_write(&mut self, at: Scalar<'d>, length: Bits<'d>, content: Content<'d>) -> Run<()> {
        self.walk.mirrored.has_stored |= self.side == Side::Target
            && match content {
                Content::Word(value) | Content::Fill(value) => self.walk.theory.may_be_undef(value),
                Content::Copy(from, start) => self.walk.theory.may_reach_undef(from, start),
            };
        self.require_noalias(at, length, Use::Write)
    }

    fn record(&mut self, at: Scalar<'d>, length: Bits<'d>, content: Content<'d>) {
        let before = *self.region(at);
        *self.region(at) = self.walk.theory.written(before, at, length, content);
    }

    /// Starts or ends the life of a slot, and with that what it holds.
    pub fn set_life(&mut self, object: usize, is_alive: bool) {
        let (pointer, size) = (self.walk.theory.pointer_to(object), self.walk.theory.objects.list[object].extent.size);
        self.half().slots[object].is_alive = self.domain().truth(is_alive);
        // Nothing reads a dead slot, so both sides may as well have the same there.
        let garbage = if is_alive { self.garbage(pointer) } else { self.walk.theory.dead_memory() };
        match &mut self.half().slots[object].memory {
            Some(memory) => *memory = garbage,
            None => self.record(pointer, size, Content::Copy(garbage, pointer)),
        }
    }

    /// The source's write that the target's is about to repeat, with its value. Taking it keeps the memories one.
    fn repeated_write(&mut self, pointer: Scalar<'d>, value: Scalar<'d>) -> Run<Option<(Memory, Scalar<'d>)>> {
        let (before, object) = (*self.region(pointer), self.walk.theory.object_of(pointer));
        let (theory, source) = (&mut self.walk.theory, &self.state.halves.source);
        let latest = object.and_then(|object| source.slots.get(object)?.memory).unwrap_or(source.memory);
        let (after, word) = match theory.next_write(latest, before, pointer) {
            Some((after, _, Content::Word(word))) => (after, word),
            Some((_, length, Content::Copy(from, start)))
                if value.ty.is_int()
                    && value.bits.width() > 8
                    && theory.algebra.value(length) == Some((value.bits.width() / 8).into())
                    && theory.is_plain_read(value)
                    && ids(theory.read(from, start, value.ty)) == ids(value) =>
            {
                return unmodelled("a `memcpy` made through an integer, which spreads poison and loses provenance,");
            }
            _ => return Ok(None),
        };
        // Bytes keep their provenance even where the pointer is null.
        let words =
            Both { source: word, target: value }.map(|word| Scalar { ty: Type::int(word.bits.width()), ..word });
        let is_exact = ids(word)[1] == ids(value)[1] || self.walk.manner == Manner::Eager;
        Ok((is_exact && theory.refines(&mut self.state.facts, &self.state.choices, words, Effort::Slight))
            .then_some((after, word)))
    }

    /// A pointer that the source has accessed, and that is equal to the target's.
    fn repeated_access(&mut self, pointer: Scalar<'d>) -> Scalar<'d> {
        let accesses = &mut self.state.accesses;
        let is_same = |known: &Scalar| (id(known.bits), ids(*known)[2]) == (id(pointer.bits), ids(pointer)[2]);
        if let Some(at) = accesses.iter().position(is_same) {
            accesses.remove(at);
            return pointer;
        }
        if self.walk.places.contains(&id(pointer.bits)) {
            return pointer;
        }
        let theory = &mut self.walk.theory;
        let is_plausible = |known: &Scalar<'d>| {
            ids(*known)[2] == ids(pointer)[2] && theory.algebra.value(known.bits - pointer.bits).is_none()
        };
        let candidates =
            Vec::from_iter((0..accesses.len()).filter(|&at| is_plausible(&accesses[at])).take(TRIED_ACCESSES));
        let is_equal =
            |&at: &usize| theory.prove(&self.state.facts, accesses[at].bits.equals(pointer.bits), Effort::Slight);
        let Some(at) = candidates.into_iter().find(is_equal) else { return pointer };
        let bits = accesses.remove(at).bits;
        self.state.assume(&self.walk.theory, bits.equals(pointer.bits));
        Scalar { bits, ..pointer }
    }
}

impl<'d> World<'d> for View<'_, '_, 'd> {
    fn domain(&self) -> &'d dyn Domain {
        self.walk.theory.domain()
    }

    fn known(&self, bits: Bits<'d>) -> Option<u128> {
        self.walk.theory.algebra.value(bits)
    }

    fn require(&mut self, holds: Bits<'d>, fault: &'static str) -> Run<()> {
        let theory = &mut self.walk.theory;
        if self.side == Side::Source {
            self.state.assume(theory, holds);
            return if self.state.facts.is_absurd() { Err(Halt::Undefined(fault)) } else { Ok(()) };
        }
        if self.state.knows(theory, holds) || self.walk.is_stale {
            return Ok(());
        }
        if theory.prove(&self.state.facts, holds, Effort::Slight) {
            self.state.assume(theory, holds);
            return Ok(());
        }
        self.state.debts.push(Debt { premise: theory.domain().truth(true), claim: holds, fault, inst: self.inst });
        if self.known(holds) == Some(0) { Err(Halt::Undefined(fault)) } else { Ok(()) }
    }

    fn rely_on(&mut self, bits: Bits<'d>) -> Run<()> {
        self.walk.rely_on(self.state, self.side, bits)
    }

    fn value(&mut self, value: Value) -> Lanes<'d> {
        let lanes =
            self.state.halves[self.side].values[value.index()].as_ref().expect("a definition dominates its uses");
        lanes.iter().map(|&lane| self.state.tidied(&self.walk.theory, lane)).collect()
    }

    fn address_of(&mut self, symbol: Symbol) -> Run<Scalar<'d>> {
        let Symbol::Global(global) = symbol else { return unmodelled("the address of a block") };
        let object = self.walk.theory.global(self.side, global, self.walk.modules.shared(self.side, global))?;
        Ok(self.walk.theory.pointer_to(object))
    }

    fn undef(&mut self, ty: Type) -> Scalar<'d> {
        // `freeze` makes the same of it as of poison.
        if self.walk.theory.codes[self.side].function[self.inst].op == Op::Freeze {
            return Scalar::defined(ty, self.domain().int(ty.bits(), 0)).poisoned_if(self.domain().truth(true));
        }
        self.choosing_for(Op::Undef, &[]);
        let bits = self.domain().arbitrary(ty.bits());
        self.walk.theory.mark_undef(bits);
        Scalar {
            provenance: ty.is_pointer().then(|| self.walk.theory.provenance_at(bits)),
            ..Scalar::defined(ty, bits)
        }
    }

    fn filler(&mut self, width: u32) -> Bits<'d> {
        self.walk.theory.apply(Opaque::Filler, width, &[])
    }

    fn provenance_at(&mut self, address: Bits<'d>) -> Run<Bits<'d>> {
        Ok(self.walk.theory.provenance_at(address))
    }

    fn extent(&mut self, pointer: Scalar<'d>) -> Run<Extent<'d>> {
        if pointer.ty != Type::PTR {
            return unmodelled("an object in another address space");
        }
        Ok(self.walk.theory.extent(pointer))
    }

    fn is_alive(&mut self, pointer: Scalar<'d>) -> Run<Bits<'d>> {
        let (theory, slots) = (&mut self.walk.theory, &self.state.halves[self.side].slots);
        let is_unfreed = theory.is_unfreed(pointer, self.state.epoch);
        if let Some(object) = theory.object_of(pointer) {
            return Ok(slots.get(object).map_or(is_unfreed, |slot| is_unfreed & slot.is_alive));
        }
        let is_no_dead_slot = |(object, _): (usize, _)| {
            Some(slots[object].is_alive | pointer.provenance?.differs(theory.pointer_to(object).provenance?))
        };
        let reachable =
            theory.objects.slots().filter(|&(object, own)| own[self.side].is_some() && slots[object].memory.is_none());
        let is_alive = reachable.filter_map(is_no_dead_slot).fold(theory.domain().truth(true), |all, this| all & this);
        Ok(is_unfreed & is_alive)
    }

    fn permits(&mut self, pointer: Scalar<'d>, kind: Use) -> Run<Bits<'d>> {
        Ok(self.walk.theory.permits(self.side, pointer, kind) & self.call_permits(pointer, kind))
    }

    fn set_alive(&mut self, pointer: Scalar<'d>, is_alive: bool) -> Run<()> {
        let theory = &self.walk.theory;
        let object = theory
            .object_of(pointer)
            .filter(|&object| theory.objects.slot(self.side, object).is_some_and(|slot| slot.is_transient));
        let Some(object) = object else { return unmodelled("a lifetime marker on anything but an `alloca`") };
        self.set_life(object, is_alive);
        Ok(())
    }

    /// A read that may break `noalias` gives poison, so it does no harm unless its value is used.
    fn read(&mut self, pointer: Scalar<'d>, ty: Type) -> Run<Scalar<'d>> {
        let value = self.contents(pointer, ty)?;
        self.require_attachments(pointer, value, Use::Read)?;
        Ok(value.poisoned_if(!self.keeps_noalias(pointer, pointer.bits.like((ty.bits() / 8).into()), Use::Read)))
    }

    fn write(&mut self, pointer: Scalar<'d>, value: Scalar<'d>) -> Run<()> {
        let length = pointer.bits.like((value.bits.width() / 8).into());
        let repeated = (self.side == Side::Target).then(|| self.repeated_write(pointer, value)).transpose()?.flatten();
        let value = repeated.map_or(value, |(_, word)| word);
        self.require_attachments(pointer, value, Use::Write)?;
        self.note_write(pointer, length, Content::Word(value))?;
        match repeated {
            Some((after, _)) => *self.region(pointer) = after,
            None => self.record(pointer, length, Content::Word(value)),
        }
        Ok(())
    }

    fn fill(&mut self, pointer: Scalar<'d>, byte: Option<Scalar<'d>>, length: Bits<'d>) -> Run<()> {
        let content = byte.map_or_else(|| Content::Copy(self.garbage(pointer), pointer), Content::Fill);
        self.note_write(pointer, length, content)?;
        self.record(pointer, length, content);
        Ok(())
    }

    fn copy(&mut self, to: Scalar<'d>, from: Scalar<'d>, length: Bits<'d>) -> Run<()> {
        let content =
            Content::Copy(self.memory_for_reading(from)?, Scalar { poison: self.domain().truth(false), ..from });
        self.require_noalias(from, length, Use::Read)?;
        self.note_write(to, length, content)?;
        self.record(to, length, content);
        Ok(())
    }

    fn are_apart(&self, a: Scalar<'d>, b: Scalar<'d>) -> bool {
        self.walk.theory.are_apart(a, b)
    }

    fn locate(&mut self, pointer: Scalar<'d>, _: Use) -> Scalar<'d> {
        if self.side == Side::Target {
            return self.repeated_access(pointer);
        }
        let accesses = &mut self.state.accesses;
        accesses.drain(..accesses.len().saturating_sub(REMEMBERED_ACCESSES));
        accesses.push(pointer);
        self.walk.places.insert(id(pointer.bits));
        pointer
    }

    fn choosing_for(&self, op: Op, operands: &[Scalar<'d>]) {
        self.walk.theory.algebra.choose_for(op, operands);
    }

    /// The source may round exactly, or as the target does with the same flags.
    fn approximate(&mut self, op: Op, flags: Flags, operands: &[Scalar<'d>], exact: Bits<'d>) -> Bits<'d> {
        if !self.walk.is_inexact {
            return exact;
        }
        let mut operands = Vec::from_iter(operands.iter().map(|operand| operand.bits));
        if op.swapped() == Some(op) {
            operands.sort_by_key(|&operand| id(operand));
        }
        self.walk.theory.apply(Opaque::Inexact(op, flags & Flags::INEXACT), exact.width(), &operands)
    }
}
