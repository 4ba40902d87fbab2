//! The frame: which of its bytes are the source's locals, and which the machine may use for its own ends.
//!
//! A source without undefined behaviour reaches no byte of the frame outside its locals, and neither does a callee.

use downright_ir::{Align, Attribute, Block, Detail, Function, Module, Op, Protector, Symbol, Value};
use downright_isa::{Location, Target};
use downright_proofs::certificate::Hint;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Entry;
use super::cells::{Cell, Spot};
use super::record::RECORD_BYTES;
use super::stack::Floor;
use super::state::{FrameUse, Object, Scalar};
use super::{Run, Step, fail};
use crate::Flaw;
use crate::terms::{Id, Terms};

const STACK_ALIGN: u64 = 16;
const RED_ZONE_BYTES: i64 = 128;
pub const NO_PROTECTOR: &str = "the code lacks the stack protector that the source asks for";

/// An object that only pointers made from one value can reach, until it escapes.
#[derive(Clone, Copy)]
pub struct Local {
    /// Unknown for what a `noalias` parameter points to, and for dynamic `alloca`s.
    pub extent: Option<(Id, u64)>,
    pub is_in_frame: bool,
}

pub struct Frame {
    pub locals: Vec<Local>,
    /// The local of each fixed `alloca`, and of each `byval` or `noalias` parameter.
    pub by_value: FxHashMap<Value, u32>,
    /// The `alloca` that each address of a promoted local stands for.
    pub promoted: FxHashMap<Id, Value>,
    pub saved_registers: Option<u32>,
    /// Stands for the address of the saved registers where the code saves none. The code cannot come by it.
    pub nowhere: Id,
    /// One local stands for all dynamic `alloca`s, since a later one may take the place of an earlier.
    pub dynamic: Option<u32>,
    pub canary: Option<i64>,
    pub protector: Option<Protector>,
    /// Whether the source asks for the stack protector's secret itself.
    pub source_reads_guard: bool,
    pub floor: Option<Floor>,
    pub record: Option<Spot>,
    /// The offsets from the frame's base that the source can reach, in order.
    shared: Vec<std::ops::Range<i64>>,
    /// The lowest offset of a local.
    lowest: i64,
    /// How far below the stack pointer bytes keep their values between calls.
    red_zone: i64,
    /// The words that change after a call that returns twice.
    pub rewritten: FxHashSet<i64>,
}

impl Frame {
    pub fn new(
        module: &Module,
        function: &Function,
        instructions: &[Value],
        hints: &[Hint],
        entry: &Entry,
        target: Target,
        terms: &mut Terms,
    ) -> Result<Self, Flaw> {
        let attributes = module.function_attributes(&module.globals[function.id]);
        let has_red_zone = target == Target::X86_64 && !attributes.has(Attribute::NOREDZONE);
        let mut frame = Self {
            locals: Vec::new(),
            by_value: FxHashMap::default(),
            promoted: FxHashMap::default(),
            saved_registers: None,
            nowhere: terms.atom(64),
            dynamic: None,
            canary: None,
            protector: Protector::of(module, function).map_err(|error| Flaw::unknown(error.to_string()))?,
            source_reads_guard: false,
            floor: None,
            record: None,
            shared: Vec::new(),
            lowest: 0,
            red_zone: if has_red_zone { RED_ZONE_BYTES } else { 0 },
            rewritten: FxHashSet::default(),
        };
        let mut offsets = FxHashMap::default();
        for hint in hints {
            match *hint {
                Hint::Local { instruction, offset } => {
                    offsets.extend(instructions.get(instruction as usize).map(|&alloca| (alloca, offset)));
                }
                Hint::SavedRegisters { offset } => {
                    let bytes = entry.saved_registers().map(|reg| u64::from(reg.bank().bits() / 8)).sum();
                    frame.saved_registers = Some(frame.place(entry, offset, bytes, Align::covering(16), terms)?);
                }
                Hint::Floor { offset, outgoing, align } => {
                    if offset > -16 || !outgoing.is_multiple_of(16) || !(4..32).contains(&align.trailing_zeros()) {
                        return Err(Flaw::unknown("the floor of the stack is misplaced"));
                    }
                    frame.floor = Some(Floor { offset: offset.into(), outgoing, low_zeros: align.trailing_zeros() });
                }
                Hint::FrameRecord { offset } => {
                    frame.record = Some(Spot { base: entry.base, offset: offset.into(), bytes: RECORD_BYTES });
                }
                Hint::Canary { offset } => frame.canary = Some(offset.into()),
                _ => {}
            }
        }
        for &inst in &function.blocks[Block::ENTRY].insts {
            let Some((bytes, align)) = fixed_alloca(module, function, inst) else { continue };
            let local = match offsets.get(&inst) {
                Some(&offset) => frame.place(entry, offset, bytes, align, terms)?,
                None => {
                    let address = terms.aligned_atom(64, align.bytes().trailing_zeros() as u8);
                    frame.promoted.insert(address, inst);
                    frame.add(Local { extent: Some((address, bytes)), is_in_frame: false })
                }
            };
            frame.by_value.insert(inst, local);
        }
        frame.dynamic = frame.floor.map(|_| frame.add(Local { extent: None, is_in_frame: true }));
        frame.source_reads_guard = instructions.iter().any(|&inst| reads_guard(module, function, inst));
        frame.add_canary(module, function, entry)?;
        frame.add_parameters(module, function, entry, terms);
        frame.shared.extend(frame.floor.map(|floor| i64::MIN..floor.end()));
        frame.shared.push(entry.placement.used.stack_bytes.into()..i64::MAX);
        frame.shared.sort_by_key(|range| range.start);
        if frame.shared.windows(2).any(|pair| pair[0].end > pair[1].start) {
            return Err(Flaw::unknown("two locals overlap in the frame"));
        }
        match frame.record {
            Some(record) if !frame.is_own(record) => Err(Flaw::unknown("the frame record overlaps a local")),
            _ => Ok(frame),
        }
    }

    /// Checks that there is a canary if the fixed locals call for one, and that it lies above them all.
    fn add_canary(&mut self, module: &Module, function: &Function, entry: &Entry) -> Result<(), Flaw> {
        let Some(offset) = self.canary else {
            let Some(protector) = self.protector else { return Ok(()) };
            let mut seen = FxHashSet::default();
            let is_guarded = |(&alloca, &local): (&Value, &u32)| match function[alloca].detail {
                Detail::Alloca { element, .. } if self.locals[local as usize].is_in_frame => {
                    protector.guards(module, element, function.constant(function.args(alloca)[0]), &mut seen)
                }
                _ => false,
            };
            let is_wanted = protector.is_required || self.by_value.iter().any(is_guarded);
            return if is_wanted { Err(Flaw::unknown(NO_PROTECTOR)) } else { Ok(()) };
        };
        if self.shared.iter().any(|local| local.end > offset) || offset + 8 > entry.stack_offset {
            return Err(Flaw::unknown("the canary does not lie between the locals and the return address"));
        }
        self.shared.push(offset..offset + 8);
        Ok(())
    }

    /// Whether bytes at the frame's base are the machine's own.
    #[inline]
    fn is_own(&self, spot: Spot) -> bool {
        let next = self.shared.partition_point(|range| range.end <= spot.offset);
        self.shared.get(next).is_some_and(|range| range.start >= spot.end())
    }

    pub fn starts_local(&self, address: Id) -> bool {
        self.locals.iter().any(|local| local.extent.is_some_and(|extent| extent.0 == address))
    }

    fn add(&mut self, local: Local) -> u32 {
        self.locals.push(local);
        self.locals.len() as u32 - 1
    }

    /// Adds a local that lies at an offset, or at the next address that has its alignment.
    fn place(&mut self, entry: &Entry, offset: i32, bytes: u64, align: Align, terms: &mut Terms) -> Result<u32, Flaw> {
        let (offset, mut address) = (i64::from(offset), terms.offset(entry.base, offset.into()));
        let granted = 1 << offset.trailing_zeros().min(entry.low_zeros);
        let slack = align.bytes().saturating_sub(granted);
        if slack > 0 {
            address = align_up(terms, address, align);
        }
        // Distinct objects have distinct addresses.
        let end = offset.saturating_add_unsigned(bytes.saturating_add(slack).max(1));
        if end > entry.stack_offset {
            return Err(Flaw::unknown("a local lies outside the frame"));
        }
        self.shared.push(offset..end);
        self.lowest = self.lowest.min(offset);
        Ok(self.add(Local { extent: Some((address, bytes)), is_in_frame: true }))
    }

    fn add_parameters(&mut self, module: &Module, function: &Function, entry: &Entry, terms: &mut Terms) {
        for (index, (&value, route)) in function.params.iter().zip(&entry.routes).enumerate() {
            let attributes = module.attributes(entry.declared.params[index].attrs);
            let extent = match route.first().map(|field| entry.placement.arguments[field.piece].location) {
                Some(Location::Copied { offset, size }) => {
                    self.shared.push(offset.into()..i64::from(offset) + i64::from(size));
                    Some((terms.offset(entry.base, offset.into()), size.into()))
                }
                _ if attributes.has(Attribute::NOALIAS) && function[value].ty.is_pointer() => None,
                _ => continue,
            };
            let local = self.add(Local { extent, is_in_frame: false });
            self.by_value.insert(value, local);
        }
    }

    pub fn pointer_to(&self, local: u32) -> Option<Scalar> {
        Some(Scalar { object: Object::Local(local), ..self.locals[local as usize].extent?.0.into() })
    }
}

/// The next address that has an alignment.
pub fn align_up(terms: &mut Terms, address: Id, align: Align) -> Id {
    let (zero, mask) = (terms.constant(64, 0), terms.constant(64, (align.bytes() - 1).into()));
    let negated = terms.subtract(zero, address);
    let gap = terms.and(negated, mask);
    terms.add(address, gap)
}

fn reads_guard(module: &Module, function: &Function, inst: Value) -> bool {
    function[inst].op == Op::Call
        && matches!(function[function.args(inst)[0]].detail,
            Detail::Symbol(Symbol::Global(id)) if *module.globals[id].name == *b"llvm.stackguard")
}

/// The size and alignment of an `alloca` of the entry block whose count is a constant.
pub fn fixed_alloca(module: &Module, function: &Function, inst: Value) -> Option<(u64, Align)> {
    let (Op::Alloca, Detail::Alloca { element, align }) = (function[inst].op, function[inst].detail) else {
        return None;
    };
    let count = u64::try_from(function.constant(function.args(inst)[0])?).ok()?;
    Some((module.layout(element)?.size.checked_mul(count).filter(|&bytes| bytes < 1 << 31)?, align))
}

impl Run<'_> {
    /// Whether the bytes are the machine's own.
    pub(super) fn is_slot(&self, spot: Spot) -> bool {
        spot.base == self.entry.base && self.frame.is_own(spot) || self.is_outgoing(spot)
    }

    #[inline]
    fn is_outgoing(&self, spot: Spot) -> bool {
        self.frame.floor.is_some() && self.outgoing_area().is_some_and(|area| area.overlap(spot) == Some(spot))
    }

    /// Bytes of the frame. Those at the floor move with the stack pointer.
    pub(super) fn frame_spot(&self, offset: i64, bytes: u32) -> Spot {
        match self.frame.floor.filter(|floor| offset < floor.end()).zip(self.outgoing_area()) {
            Some((floor, area)) => Spot { offset: area.offset + offset - floor.offset, bytes, ..area },
            None => Spot { base: self.entry.base, offset, bytes },
        }
    }

    /// Follows a change of the stack pointer. A signal may overwrite whatever lies below it.
    pub(super) fn stack_moved(&mut self, from: i64) -> Step {
        let Some(offset) = self.exact_stack_offset() else { return fail("the stack pointer is at no known place") };
        if self.frame.floor.is_some_and(|floor| from == floor.offset) {
            self.forget_outgoing_area();
            // That frees each dynamic `alloca`.
            if self.state.lasting.frame_use == FrameUse::InUse {
                self.state.lasting.frame_use = FrameUse::Released;
            }
        }
        if offset > self.entry.stack_offset || self.target == Target::AArch64 && offset % STACK_ALIGN as i64 != 0 {
            return fail("the stack pointer is misaligned or above the frame");
        }
        if offset > from {
            self.lose_below(offset - self.frame.red_zone);
        }
        Ok(())
    }

    pub(super) fn lose_below(&mut self, offset: i64) {
        let (lasting, base) = (&mut self.state.lasting, self.entry.base);
        let is_kept = |cell: &Cell| cell.spot.offset >= offset || cell.spot.base != base;
        // A second return would look for them.
        if lasting.may_return_again && !lasting.slots.all().iter().all(is_kept) {
            lasting.frame_use = FrameUse::Released;
        }
        lasting.slots.retain(is_kept);
        lasting.protection.has_canary &= self.frame.canary.is_some_and(|canary| canary >= offset);
        if lasting.frame_use == FrameUse::InUse && offset > self.frame.lowest {
            lasting.frame_use = FrameUse::Released;
        }
    }

    /// Checks that the source's locals, if it has used any, lie safely on the stack. A callee needs `below` bytes
    /// under them, which for an access is the red zone, as a negative number.
    fn require_locals_above(&self, below: i64) -> Step {
        match self.state.lasting.frame_use {
            FrameUse::Untouched => Ok(()),
            FrameUse::InUse if self.stack_offset()? + below <= self.frame.lowest => Ok(()),
            _ => fail("the source's locals lie below the stack pointer"),
        }
    }

    pub(super) fn require_locals_for_access(&self, object: Object) -> Step {
        match object {
            Object::Argument | Object::Variable(_) => Ok(()),
            Object::Local(local) if self.frame.saved_registers == Some(local) => {
                self.require_locals_above(-self.red_zone())
            }
            _ if self.state.lasting.frame_use == FrameUse::Untouched => Ok(()),
            _ => self.require_canary_set().and_then(|()| self.require_locals_above(-self.red_zone())),
        }
    }

    pub(super) fn require_locals_for_call(&self, argument_bytes: u32) -> Step {
        if self.state.lasting.frame_use != FrameUse::Untouched {
            self.require_canary_set()?;
        }
        self.require_locals_above(argument_bytes.into())
    }

    /// How far below the stack pointer the code may reach, without leaping a guard.
    fn red_zone(&self) -> i64 {
        let unprobed = i64::from(self.state.lasting.protection.unprobed);
        self.hardening
            .probe_interval
            .map_or(i64::MAX, |interval| i64::from(interval) - unprobed)
            .min(self.frame.red_zone)
    }

    /// Notes that the source reaches an object, or lets something else reach it.
    pub(super) fn use_object(&mut self, object: Object) {
        if matches!(object, Object::Local(local) if self.frame.locals[local as usize].is_in_frame) {
            self.state.lasting.frame_use = self.state.lasting.frame_use.max(FrameUse::InUse);
        }
    }

    pub(super) fn escape(&mut self, object: Object) {
        if let Object::Local(local) = object {
            self.state.lasting.escaped.insert(local);
            self.use_object(object);
        }
    }

    pub(super) fn require_on_stack(&self, spot: Spot) -> Step {
        match self.is_outgoing(spot) || spot.offset >= self.stack_offset()? - self.red_zone() {
            true => Ok(()),
            false => fail("the code touches bytes below the stack pointer"),
        }
    }

    pub(super) fn read_slot(&mut self, spot: Spot) -> Step<Id> {
        self.require_on_stack(spot)?;
        if let Some(bits) = self.state.lasting.slots.bits(&mut self.terms, spot) {
            return Ok(bits);
        }
        let segments = self.state.lasting.slots.segments(&mut self.terms, spot).into_iter();
        let bits =
            |(part, value): (Spot, Option<Scalar>)| value.map_or_else(|| self.terms.atom(8 * part.bytes), |it| it.bits);
        let parts: Vec<Id> = segments.map(bits).collect();
        Ok(self.terms.join(&parts))
    }

    pub(super) fn write_slot(&mut self, spot: Spot, bits: Id) -> Step {
        self.require_on_stack(spot)?;
        self.harden_slot(spot, bits)?;
        if self.state.lasting.may_return_again && self.state.lasting.slots.bits(&mut self.terms, spot) != Some(bits) {
            self.note_rewritten(spot);
        }
        self.state.lasting.slots.write(&mut self.terms, Cell::new(spot, bits.into()));
        Ok(())
    }

    /// Lets a callee write to some of the machine's own bytes.
    pub(super) fn yield_slots(&mut self, spot: Spot) {
        if self.state.lasting.may_return_again {
            self.note_rewritten(spot);
        }
        self.state.lasting.slots.forget(&mut self.terms, spot);
    }

    fn note_rewritten(&mut self, spot: Spot) {
        self.frame.rewritten.extend(words(spot));
    }

    /// Leaves of the frame what a second return is sure to find there.
    pub(super) fn keep_slots_for_second_return(&mut self) {
        self.forget_outgoing_area();
        let lasting = &mut self.state.lasting;
        lasting.slots.retain(|cell| words(cell.spot).all(|word| !self.frame.rewritten.contains(&word)));
        lasting.may_return_again = true;
        // A local that escapes only later has done so by then.
        (0..self.frame.locals.len() as u32).for_each(|local| self.escape(Object::Local(local)));
    }
}

fn words(spot: Spot) -> std::ops::RangeInclusive<i64> {
    spot.offset.div_euclid(8)..=(spot.end() - 1).div_euclid(8)
}
