//! Finds the locals that can be promoted, and cuts each into the slices that its accesses use.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use downright_ir::cfg::Cfg;
use downright_ir::intrinsic::{Open, Transfer};
use downright_ir::{Block, Detail, Function, Module, Op, Type, Value};
use smallvec::SmallVec;

/// A local with more parts is better off in memory.
const MAX_SLICES: usize = 64;
/// The longest `memcpy` or `memset` that is split.
const MAX_BULK_BYTES: u64 = 128;
/// The widest access that is made of several slices, or cut into them.
const MAX_CUT_BYTES: u64 = 8;
/// How far along a chain of copies the slices of one local shape those of the next.
const COPY_ROUNDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LocalId(u32);
entity_impl!(LocalId);

#[derive(Clone, Copy)]
pub struct Slice {
    pub offset: u64,
    pub size: u64,
    pub ty: Type,
}

pub struct Local {
    size: u64,
    pub promotable: bool,
    /// Disjoint, and in order.
    pub slices: SmallVec<[Slice; 1]>,
}

/// An address at a constant offset in a local.
#[derive(Clone, Copy)]
pub struct Place {
    pub local: LocalId,
    pub offset: u64,
}

/// A call that promotion sees through. Its first argument is the destination, and a copy's second is the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bulk {
    LifetimeStart,
    LifetimeEnd,
    Clear(u64),
    Copy(u64),
}

impl Bulk {
    pub fn of(module: &Module, function: &Function, call: Value) -> Option<Self> {
        let kind = match Open::of(module, function, call)? {
            Open::LifetimeStart => return Some(Self::LifetimeStart),
            Open::LifetimeEnd => return Some(Self::LifetimeEnd),
            Open::Transfer { kind, .. } => kind,
            _ => return None,
        };
        let &[_, _, second, length, volatile] = function.args(call) else { return None };
        let length = u64::try_from(function.constant(length)?).ok().filter(|&length| length <= MAX_BULK_BYTES)?;
        match (kind, function.constant(second), function.constant(volatile)?) {
            (Transfer::Copy | Transfer::Move, _, 0) => Some(Self::Copy(length)),
            (Transfer::Set, Some(0), 0) => Some(Self::Clear(length)),
            _ => None,
        }
    }
}

pub struct Locals {
    pub locals: PrimaryMap<LocalId, Local>,
    places: SecondaryMap<Value, (PackedOption<LocalId>, u32)>,
}

impl Locals {
    /// `None` if no local can be promoted.
    pub fn find(module: &Module, function: &Function, cfg: &Cfg) -> Option<Self> {
        let mut this = Self { locals: PrimaryMap::new(), places: SecondaryMap::new() };
        for &inst in &function.blocks.get(Block::ENTRY)?.insts {
            if let Some(size) = static_size(module, function, inst) {
                let local = this.locals.push(Local { size: size.into(), promotable: true, slices: SmallVec::new() });
                this.places[inst] = (local.into(), 0);
            }
        }
        if this.locals.is_empty() {
            return None;
        }
        let (mut bulks, mut phis) = (Vec::new(), Vec::new());
        for &inst in cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].insts) {
            if function[inst].op == Op::Phi {
                phis.push(inst);
            } else if function.args(inst).iter().any(|&arg| this.place(arg).is_some()) {
                this.note_use(module, function, inst, &mut bulks);
            }
        }
        // A phi may come before the address that it uses.
        phis.iter().flat_map(|&phi| function.args(phi)).for_each(|&arg| this.give_up(arg));
        this.fit_bulks(function, &bulks);
        this.locals.values().any(|local| local.promotable).then_some(this)
    }

    /// Where a pointer points, if that is in a local that can still be promoted.
    pub fn place(&self, pointer: Value) -> Option<Place> {
        let (local, offset) = self.places[pointer];
        local
            .expand()
            .filter(|&local| self.locals[local].promotable)
            .map(|local| Place { local, offset: offset.into() })
    }

    /// The slices that start in `length` bytes from `place`, by index.
    pub fn within(&self, place: Place, length: u64) -> std::ops::Range<usize> {
        let before = |offset| self.locals[place.local].slices.partition_point(|slice| slice.offset < offset);
        before(place.offset)..before(place.offset + length)
    }

    fn give_up(&mut self, pointer: Value) {
        if let Some(place) = self.place(pointer) {
            self.locals[place.local].promotable = false;
        }
    }

    fn note_use(&mut self, module: &Module, function: &Function, inst: Value, bulks: &mut Vec<(Value, Bulk)>) {
        let (node, args) = (&function[inst], function.args(inst));
        let is_plain = matches!(node.detail, Detail::Access(access) if access.is_plain());
        match (node.op, args) {
            (Op::Load, &[pointer]) if is_plain => self.access(module, pointer, node.ty),
            (Op::Store, &[value, pointer]) if is_plain => {
                self.give_up(value);
                self.access(module, pointer, function[value].ty);
            }
            (Op::PtrAdd, &[base, offset]) if node.ty.is_pointer() => {
                let (local, start) = self.places[base];
                match function
                    .constant(offset)
                    .and_then(|offset| u32::try_from(i128::from(offset as i64) + i128::from(start)).ok())
                {
                    Some(offset) => self.places[inst] = (local, offset),
                    None => self.give_up(base),
                }
            }
            (Op::Call, _) if let Some(bulk) = Bulk::of(module, function, inst) => bulks.push((inst, bulk)),
            _ => args.iter().for_each(|&arg| self.give_up(arg)),
        }
    }

    fn access(&mut self, module: &Module, pointer: Value, ty: Type) {
        let Some(Place { local, offset }) = self.place(pointer) else { return };
        match module.store_size(ty) {
            Some(size @ 1..) => self.locals[local].insert(Slice { offset, size, ty }),
            _ => self.give_up(pointer),
        }
    }

    /// Cuts the two sides of each copy alike, and gives up on a local whose slices do not fit a copy or a clearing.
    fn fit_bulks(&mut self, function: &Function, bulks: &[(Value, Bulk)]) {
        for round in 0..=COPY_ROUNDS {
            for &(call, bulk) in bulks {
                let (Bulk::Copy(length), &[_, to, from, ..]) = (bulk, function.args(call)) else { continue };
                self.share(to, from, length);
                self.share(from, to, length);
                if round == COPY_ROUNDS {
                    self.fill(to, length);
                    self.share(to, from, length);
                    self.fill(from, length);
                }
            }
        }
        for &(call, bulk) in bulks {
            let (pointers, length) = match bulk {
                Bulk::LifetimeStart | Bulk::LifetimeEnd => continue,
                Bulk::Clear(length) => (&function.args(call)[1..2], length),
                Bulk::Copy(length) => (&function.args(call)[1..3], length),
            };
            for &pointer in pointers {
                let Some(Place { local, offset }) = self.place(pointer) else { continue };
                let local = &mut self.locals[local];
                [offset, offset + length].into_iter().for_each(|bound| local.cut(bound));
                let fits = |slice: &Slice| {
                    let (start, end) = (slice.offset, slice.offset + slice.size);
                    let has_no_padding = u64::from(slice.ty.bits()) == 8 * slice.size;
                    end <= offset
                        || offset + length <= start
                        || offset <= start && end <= offset + length && has_no_padding
                };
                local.promotable &= local.slices.iter().all(fits);
            }
        }
    }

    /// Gives the bytes at `to` the slices of those at `from`.
    fn share(&mut self, from: Value, to: Value, length: u64) {
        let (Some(from), Some(to)) = (self.place(from), self.place(to)) else { return };
        let slices = self.locals[from.local].slices[self.within(from, length)].to_vec();
        for slice in slices.into_iter().filter(|slice| slice.end() <= from.offset + length) {
            self.locals[to.local].insert(Slice { offset: slice.offset - from.offset + to.offset, ..slice });
        }
    }

    /// Gives slices to the bytes that only copies touch.
    fn fill(&mut self, pointer: Value, length: u64) {
        if let Some(Place { local, offset }) = self.place(pointer) {
            self.locals[local].fill(offset, offset + length);
        }
    }
}

impl Local {
    /// The slices that have some of the bytes from `start` to `end`, by index.
    pub fn overlapping(&self, start: u64, end: u64) -> std::ops::Range<usize> {
        self.slices.partition_point(|slice| slice.end() <= start)
            ..self.slices.partition_point(|slice| slice.offset < end)
    }

    /// Makes the slices suit an access. Where it overlaps others, all are cut into integers.
    fn insert(&mut self, new: Slice) {
        let found = self.overlapping(new.offset, new.end());
        match &mut self.slices[found.clone()] {
            _ if new.end() > self.size => self.promotable = false,
            [] => self.slices.insert(found.start, new),
            [old] if (old.offset, old.size) == (new.offset, new.size) && can_reinterpret(old.ty, new.ty) => {
                // An integer survives a stay in a pointer, but a pointer in an integer would lose its provenance.
                old.ty = if new.ty.is_pointer() { new.ty } else { old.ty };
            }
            old if old.iter().chain([&new]).all(Slice::can_be_cut) => {
                self.cut(new.offset);
                self.cut(new.end());
                self.fill(new.offset, new.end());
            }
            _ => self.promotable = false,
        }
        self.promotable &= self.slices.len() <= MAX_SLICES;
    }

    /// Makes no slice span an offset, if the one that does can be cut.
    fn cut(&mut self, at: u64) {
        let index = self.slices.partition_point(|slice| slice.end() <= at);
        if self.slices.get(index).is_some_and(|slice| slice.offset < at && slice.can_be_cut()) {
            let old = self.slices.remove(index);
            self.fill(old.offset, at);
            self.fill(at, old.end());
        }
    }

    /// Covers with integers the bytes that have no slice. Like LLVM, this lets one poison byte stand for a whole
    /// integer, which is harmless while the integer is only moved.
    fn fill(&mut self, mut offset: u64, end: u64) {
        self.promotable &= end <= self.size;
        while offset < end && self.promotable {
            let index = self.slices.partition_point(|slice| slice.end() <= offset);
            offset = match self.slices.get(index) {
                Some(slice) if slice.offset <= offset => slice.end(),
                next => {
                    let gap = next.map_or(end, |slice| slice.offset.min(end)) - offset;
                    let size = 1 << gap.ilog2().min(offset.trailing_zeros()).min(3);
                    self.slices.insert(index, Slice { offset, size, ty: Type::int(8 * size as u32) });
                    self.promotable &= self.slices.len() <= MAX_SLICES;
                    offset + size
                }
            };
        }
    }
}

impl Slice {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }

    /// A pointer stays whole, since putting it together again would cost more than memory does.
    fn can_be_cut(&self) -> bool {
        !self.ty.is_pointer() && self.size <= MAX_CUT_BYTES && can_reinterpret(self.ty, Type::int(8 * self.size as u32))
    }
}

/// Whether casts can give what a load of one type reads after a store of the other.
fn can_reinterpret(a: Type, b: Type) -> bool {
    let is_whole_bytes =
        |ty: Type| ty == Type::PTR || !ty.element().is_pointer() && ty.element().bits().is_multiple_of(8);
    a == b || a.bits() == b.bits() && a.bits() > 0 && is_whole_bytes(a) && is_whole_bytes(b)
}

fn static_size(module: &Module, function: &Function, inst: Value) -> Option<u32> {
    let Detail::Alloca { element, .. } = function[inst].detail else { return None };
    let count = function.constant(function.args(inst)[0])?;
    u32::try_from(count.checked_mul(module.layout(element)?.size.into())?).ok()
}
