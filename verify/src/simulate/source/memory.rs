//! The source's reads and writes. A promoted local is kept here. Any other memory is the machine's too, so each access
//! to it is listed for the machine to repeat.

use downright_ir::intrinsic::Transfer;
use downright_ir::{Access, Align, Attribute, Detail, Op, Ordering, Type, Update, Value};
use downright_isa::{Bank, Location, Target};
use smallvec::SmallVec;

use super::{Poison, Scalars};
use crate::simulate::cells::{Cell, Spot};
use crate::simulate::state::{Object, Scalar, Touch};
use crate::simulate::{Run, Step, Stop, fail};
use crate::terms::Effort;

/// While fewer than so many cells of memory are known, each is forgotten after so many writes.
const MAX_AGES: [(usize, u16); 2] = [(256, 1000), (1024, 80)];
/// The longest copy that is followed byte by byte.
const MAX_BULK_BYTES: u128 = 1 << 20;

/// Some bytes, by their offset from a pointer.
pub type Parts = SmallVec<[(i64, Scalar); 2]>;

/// A group of a type's scalars that starts and ends with a byte, with its offset and its size.
type Unit = (std::ops::Range<usize>, i64, u32);

/// Of an access to a promoted local.
fn require_plain(access: Access) -> Step {
    if access.is_plain() { Ok(()) } else { fail("a volatile or atomic local has been promoted") }
}

impl Run<'_> {
    /// The bytes at an offset from a pointer. To touch any outside a local is undefined.
    fn spot(&mut self, pointer: Scalar, offset: i64, bytes: u32) -> Step<Spot> {
        let spot = Spot::at(&mut self.terms, pointer.bits, bytes);
        let spot = Spot { offset: spot.offset + offset, ..spot };
        if pointer.poison == Poison::ALWAYS {
            return Err(Stop::Excused);
        }
        self.note_not_poison(pointer)?;
        let Object::Local(local) = pointer.object else { return Ok(spot) };
        let Some((start, size)) = self.frame.locals[local as usize].extent else { return Ok(spot) };
        let start = Spot::at(&mut self.terms, start, 0);
        if start.base == spot.base && (spot.offset < start.offset || spot.end() > start.offset + size as i64) {
            return Err(Stop::Excused);
        }
        if start.base != spot.base && self.frame.promoted.contains_key(&start.base) {
            return fail("the source reaches a promoted local at an offset that varies");
        }
        self.use_object(pointer.object);
        Ok(spot)
    }

    fn is_promoted(&self, spot: Spot) -> bool {
        !self.frame.promoted.is_empty() && self.frame.promoted.contains_key(&spot.base)
    }

    pub(super) fn points_to_promoted(&mut self, pointer: Scalar) -> bool {
        let spot = Spot::at(&mut self.terms, pointer.bits, 0);
        self.is_promoted(spot)
    }

    /// Starts the reads of an instruction, or its writes.
    fn tick(&mut self, is_write: bool) {
        self.source.time = ((self.source.time + 2) & !1) + u32::from(is_write);
    }

    fn touch(&self, spot: Spot, value: Scalar, pointer: Scalar, offset: i64, access: Access) -> Touch {
        let order = Some(access).filter(|access| !access.is_plain());
        let (align, time) = (access.align.at_offset(offset as u64), self.source.time);
        Touch { spot, value, pointer, align, order, time, is_copied: false, done: 0 }
    }

    fn remember(&mut self, spot: Spot, value: Scalar, pointer: Scalar) {
        let cell = Cell { object: pointer.object, origin: Some(self.next_instruction()), ..Cell::new(spot, value) };
        self.state.lasting.known.write(&mut self.terms, cell);
    }

    /// In a search, notes an access. To read afresh what was touched before loses track of what it holds.
    fn note_touched(&mut self, spot: Spot, is_fresh: bool) {
        if self.paths.search.is_some() {
            self.state.is_exact &= !is_fresh || self.state.touched.iter().all(|other| other.overlap(spot).is_none());
            self.state.touched.push(spot);
        }
    }

    fn read(&mut self, pointer: Scalar, offset: i64, bytes: u32, access: Access) -> Step<Parts> {
        let spot = self.spot(pointer, offset, bytes)?;
        let spot = self.known_as(spot, pointer).unwrap_or(spot);
        let position = |part: Spot| offset + part.offset - spot.offset;
        if self.is_promoted(spot) {
            require_plain(access)?;
            // Only once the machine has made a write is it known not to be to this local.
            let may_reach = |write: &Touch| self.state.lasting.escaped.may_alias(write.pointer.object, pointer.object);
            if self.state.writes.iter().any(|write| write.is_owed() && may_reach(write)) {
                return fail("the source may write to a promoted local through another pointer");
            }
            let segments = self.state.lasting.promoted.segments(&mut self.terms, spot);
            self.state.is_exact &= segments.iter().all(|segment| segment.1.is_some());
            let part = |(part, value): (Spot, Option<Scalar>)| {
                (position(part), value.unwrap_or_else(|| self.terms.constant(8 * part.bytes, 0).into()))
            };
            return Ok(segments.into_iter().map(part).collect());
        }
        let mut parts = Parts::new();
        for (part, known) in self.state.lasting.known.segments(&mut self.terms, spot) {
            let value = known.or_else(|| self.read_only(part).filter(|_| access.is_plain()).map(Scalar::from));
            self.note_touched(part, value.is_none());
            self.state.is_exact &= value.is_some()
                || !matches!(pointer.object, Object::Local(_) | Object::Variable(_))
                || self.may_hold_anything(pointer.object);
            let value = value.unwrap_or_else(|| self.terms.atom(8 * part.bytes).into());
            match known {
                Some(_) => self.state.lasting.known.refresh(part),
                None if access.is_plain() => self.remember(part, value, pointer),
                None => {}
            }
            self.state.reads.push(self.touch(part, value, pointer, position(part), access));
            parts.push((position(part), value));
        }
        Ok(parts)
    }

    /// The same bytes under the term by which they are known, where their address took the machine's term only once.
    fn known_as(&mut self, spot: Spot, pointer: Scalar) -> Option<Spot> {
        let known = &self.state.lasting.known;
        if pointer.poison == Poison::NEVER || self.is_promoted(spot) || !known.overlapping(spot).is_empty() {
            return None;
        }
        let is_alike =
            |cell: &&Cell| cell.object == pointer.object && cell.spot.sample(&self.terms) == spot.sample(&self.terms);
        let other = Spot { bytes: spot.bytes, ..known.all().iter().find(is_alike)?.spot };
        let (own, address) = (spot.address(&mut self.terms), other.address(&mut self.terms));
        self.is_refined(Scalar { bits: own, ..pointer }, address, Effort::Guess).then_some(other)
    }

    /// Whether a caller or callee could have put any bits in an object. A local may be uninitialised instead.
    fn may_hold_anything(&self, object: Object) -> bool {
        match object {
            Object::Local(local) => {
                !self.frame.locals[local as usize].is_in_frame || self.state.lasting.escaped.contains(local)
            }
            Object::Variable(id) => {
                matches!(self.module.globals[id].kind, downright_ir::GlobalKind::Variable { constant: false, .. })
            }
            _ => true,
        }
    }

    /// Reads bytes that are only to be copied.
    pub(in crate::simulate) fn read_bulk(
        &mut self,
        pointer: Scalar,
        bytes: u32,
        access: Access,
        is_copied: bool,
    ) -> Step<Parts> {
        self.tick(false);
        let first = self.state.reads.len();
        let parts = if bytes == 0 { Parts::new() } else { self.read(pointer, 0, bytes, access)? };
        self.state.reads[first..].iter_mut().for_each(|read| read.is_copied = is_copied);
        Ok(parts)
    }

    /// Forgets what a write through a pointer may change. With `base`, the caller sees to the bytes at that base.
    pub(in crate::simulate) fn forget_through(&mut self, pointer: Scalar, base: Option<crate::terms::Id>) {
        let lasting = &mut self.state.lasting;
        let oldest = MAX_AGES.iter().find(|limit| lasting.known.all().len() < limit.0).map_or(1, |limit| limit.1);
        // The machine must not be given what a read saw, once the source would read something else.
        for cell in lasting.known.all().iter().filter(|cell| cell.age >= oldest) {
            self.state.reads.retain(|read| read.spot.overlap(cell.spot).is_none());
        }
        let keeps =
            |cell: &Cell| Some(cell.spot.base) == base || !lasting.escaped.may_alias(cell.object, pointer.object);
        lasting.known.age(oldest, keeps);
    }

    /// Makes all the writes of one instruction.
    fn write(&mut self, pointer: Scalar, parts: &[(i64, Scalar)], access: Access, is_bulk: bool) -> Step {
        let mut is_first = true;
        for &(offset, value) in parts {
            let spot = self.spot(pointer, offset, self.terms.width(value.bits) / 8)?;
            if self.is_promoted(spot) {
                require_plain(access)?;
                // It may have been read through a pointer that is not plainly to it.
                if !matches!(pointer.object, Object::Local(local) if !self.state.lasting.escaped.contains(local)) {
                    self.forget_through(pointer, None);
                }
                self.state.lasting.promoted.write(&mut self.terms, Cell { is_bulk, ..Cell::new(spot, value) });
                continue;
            }
            self.escape(value.object);
            self.take_address(value.object)?;
            if std::mem::take(&mut is_first) {
                // A copy's writes follow its reads at once.
                if is_bulk {
                    self.source.time |= 1
                } else {
                    self.tick(true)
                }
                self.forget_through(pointer, Some(spot.base));
            }
            for chunk in spot.chunks() {
                let value = Scalar { bits: spot.cut(&mut self.terms, value.bits, chunk), ..value };
                match access.is_plain() && value.poison != Poison::ALWAYS {
                    true => self.remember(chunk, value, pointer),
                    false => self.state.lasting.known.forget(&mut self.terms, chunk),
                }
                self.note_touched(chunk, false);
                self.state.writes.push(self.touch(chunk, value, pointer, offset + chunk.offset - spot.offset, access));
            }
        }
        Ok(())
    }

    fn units(&self, ty: Type) -> Step<SmallVec<[Unit; 1]>> {
        let (types, mut units, mut start) = (self.scalar_types(ty)?, SmallVec::new(), 0);
        for (index, &(scalar, at)) in types.iter().enumerate() {
            let end = at + u64::from(scalar.bits());
            if end % 8 == 0 || types.get(index + 1).is_none_or(|next| next.1 != end) {
                units.push((start..index + 1, (types[start].1 / 8) as i64, (end - types[start].1).div_ceil(8) as u32));
                start = index + 1;
            }
        }
        Ok(units)
    }

    fn load_value(&mut self, pointer: Scalar, ty: Type, access: Access) -> Step<Scalars> {
        let (types, mut scalars) = (self.scalar_types(ty)?, Scalars::new());
        self.tick(false);
        for (members, offset, bytes) in self.units(ty)? {
            let parts: Scalars = self.read(pointer, offset, bytes, access)?.into_iter().map(|part| part.1).collect();
            let whole = self.concatenate(&parts);
            for &(ty, at) in &types[members] {
                let bits = self.terms.extract(whole.bits, (at - 8 * offset as u64) as u32, ty.bits());
                scalars.push(Scalar { bits, ..whole });
            }
        }
        Ok(scalars)
    }

    pub(super) fn store_value(&mut self, pointer: Scalar, value: Value, access: Access) -> Step {
        let (scalars, mut parts) = (self.operand(value)?, Parts::new());
        for (members, offset, bytes) in self.units(self.function[value].ty)? {
            let whole = self.concatenate(&scalars[members]);
            parts.push((offset, Scalar { bits: self.terms.zero_extend(whole.bits, 8 * bytes), ..whole }));
        }
        self.write(pointer, &parts, access, false)
    }

    /// Readies memory for a volatile or atomic access, unless the machine has earlier writes to make first.
    pub(in crate::simulate) fn order(&mut self, pointer: Option<Scalar>) -> bool {
        let is_ready = self.ready_for(pointer.as_slice());
        if is_ready {
            self.forget_through(crate::terms::Id::FALSE.into(), None);
        }
        is_ready
    }

    /// As [`Run::order`], for a volatile copy. It changes no memory of the module's but its own.
    fn order_copy(&mut self, pointers: &[Scalar]) -> bool {
        let is_ready = self.ready_for(pointers);
        pointers.iter().filter(|_| is_ready).for_each(|&pointer| self.forget_through(pointer, None));
        is_ready
    }

    fn ready_for(&mut self, pointers: &[Scalar]) -> bool {
        if self.state.writes.iter().any(Touch::is_owed) {
            return false;
        }
        // Where there is an access, the machine may have loads to make before it.
        self.state.reads.retain(|read| !pointers.is_empty() && read.order.is_none());
        self.state.writes.clear();
        self.state.stored.clear();
        self.state.touched.clear();
        pointers.iter().for_each(|pointer| self.escape(pointer.object));
        true
    }

    /// Runs an instruction that has an [`Access`], unless the source must wait for the machine.
    pub(super) fn access(&mut self, inst: Value) -> Step<bool> {
        let (node, args) = (&self.function[inst], self.function.args(inst));
        let Detail::Access(mut access) = node.detail else { return fail("an access is malformed") };
        if node.op == Op::Fence {
            // Total store order gives the weaker fences for nothing.
            let is_free = access.single_thread || self.target == Target::X86_64 && access.ordering < Ordering::SeqCst;
            return Ok(is_free && self.order(None));
        }
        let pointer = self.scalar(args[usize::from(node.op == Op::Store)])?;
        if !access.is_plain() && !self.order(Some(pointer)) {
            return Ok(false);
        }
        if node.op == Op::Store {
            return self.store_value(pointer, args[0], access).map(|()| true);
        }
        access.update = access.update.or((node.op == Op::CompareSwap).then_some(Update::Xchg));
        let loaded = self.load_value(pointer, node.ty, access)?;
        self.source.values.set(inst, &loaded);
        let Some(update) = access.update.filter(|_| node.op != Op::Load) else { return Ok(true) };
        let (old, operand) = (loaded[0], self.scalar(args[args.len() - 1])?);
        let bits = match (node.op, update.op()) {
            (Op::CompareSwap, _) => {
                let expected = self.scalar(args[1])?;
                let is_expected = self.terms.equals(old.bits, expected.bits);
                self.terms.select(is_expected, operand.bits, old.bits)
            }
            (_, Some(op)) => self.plain_meaning(op, node.ty, &[(node.ty, old.bits), (node.ty, operand.bits)]),
            _ if update == Update::Xchg => operand.bits,
            _ => return fail("this `atomicrmw` is not modelled"),
        };
        self.escape(operand.object);
        self.write(pointer, &[(0, bits.into())], access, false).map(|()| true)
    }

    /// Runs a `memcpy`, `memmove` or `memset` of a known size, unless the source must wait for the machine.
    pub(super) fn transfer(&mut self, call: Value, kind: Transfer, size: u128) -> Step<bool> {
        let (function, args) = (self.function, self.function.args(call));
        let (to, from, volatile) =
            (self.scalar(args[1])?, self.scalar(args[2])?, function.constant(args[4]) != Some(0));
        let params = &function.call_site(call).signature.params;
        let [to_access, from_access] = [0, 1].map(|side| Access {
            volatile,
            ..Access::plain(self.module.attributes(params[side].attrs).align.unwrap_or(Align::ONE))
        });
        let pointers = &[to, from][..if kind == Transfer::Set { 1 } else { 2 }];
        if size > MAX_BULK_BYTES || volatile && !self.order_copy(pointers) {
            return Ok(false);
        }
        let parts = if kind == Transfer::Set {
            self.tick(false);
            let chunk = |chunk: Spot| {
                (chunk.offset, Scalar { bits: self.terms.join(&vec![from.bits; chunk.bytes as usize]), ..from })
            };
            Spot { base: from.bits, offset: 0, bytes: size as u32 }.chunks().map(chunk).collect()
        } else {
            self.read_bulk(from, size as u32, from_access, kind == Transfer::Copy)?
        };
        self.write(to, &parts, to_access, true).map(|()| true)
    }

    /// The base of what an instruction reads, if it is a volatile copy.
    pub(in crate::simulate) fn volatile_copy_base(&mut self, inst: Value) -> Step<Option<crate::terms::Id>> {
        let Some(from) = super::volatile_copy_source(self.module, self.function, inst) else { return Ok(None) };
        let from = self.scalar(from)?;
        Ok(Some(Spot::at(&mut self.terms, from.bits, 0).base))
    }

    /// Does the part of a call or `ret` that touches memory, if the machine is doing so and it is yet to be done.
    pub(super) fn begin(&mut self, inst: Value, demand: super::Demand) -> Step<bool> {
        let args = self.function.args(inst);
        if demand != super::Demand::Access && self.function[inst].op != Op::Ret
            || demand == super::Demand::Nothing
            || self.state.has_begun
        {
            return Ok(false);
        }
        if self.function[inst].op == Op::Ret {
            let Some(pointer) = self.hidden_result() else { return Ok(false) };
            let align = self.module.layout(self.function[args[0]].ty).map_or(Align::ONE, |layout| layout.align);
            self.store_value(pointer, args[0], Access::plain(align))?;
        } else {
            let crossing = self.crossing(inst)?;
            let mut forwarded = Vec::new();
            for (index, (&argument, route)) in args[1..].iter().zip(&crossing.routes).enumerate() {
                if let Some(Location::Copied { size, .. }) =
                    route.first().map(|it| crossing.placement.arguments[it.piece].location)
                {
                    let pointer = self.scalar(argument)?;
                    let parts = self.read_bulk(pointer, size, Access::default(), false)?;
                    parts.iter().for_each(|(_, copied)| self.escape(copied.object));
                    forwarded.extend(self.replaced_parameter(inst, index)?.map(|parameter| (parameter, parts)));
                }
            }
            for (parameter, parts) in forwarded {
                self.tick(false);
                self.write(parameter, &parts, Access::default(), true)?;
            }
        }
        self.state.has_begun = true;
        Ok(true)
    }

    /// Writes the argument registers of a variadic function to where `va_start` points.
    pub(in crate::simulate) fn save_argument_registers(&mut self) -> Step {
        let Some(area) = self.frame.saved_registers.and_then(|local| self.frame.pointer_to(local)) else {
            return Ok(());
        };
        let attributes = self.module.function_attributes(&self.module.globals[self.function.id]);
        let (mut parts, mut offset) = (Parts::new(), 0);
        for reg in self.entry.saved_registers() {
            let is_named = self.entry.placement.arguments.iter().any(|piece| piece.location == Location::Reg(reg));
            let is_unread = is_named || reg.bank() == Bank::Vector && attributes.has(Attribute::NOIMPLICITFLOAT);
            let poison = if is_unread { Poison::ALWAYS } else { Poison::NEVER };
            parts.push((offset, Scalar { poison, ..self.register(reg).into() }));
            offset += i64::from(reg.bank().bits() / 8);
        }
        self.write(area, &parts, Access::plain(Align::covering(16)), false)
    }
}
