//! The objects that a pair of functions can name, and what is known of any other.
//!
//! A provenance is a number. 0 is null's, and the next are those of [`Objects::list`]. That of a pointer from memory or
//! from a call is unknown, and so may be any of these or none.

use downright_ir::semantics::{Bits, Extent, Run, Scalar, Use};
use downright_ir::{Align, Attribute, Constant, GlobalId, GlobalKind, Linkage, MemoryUse, Type, UnnamedAddr, Value};
use rustc_hash::FxHashMap;

use super::{Meaning, Opaque, Theory, id, unmodelled};
use crate::refine::outline::Slot;
use crate::refine::{Both, Side};
use crate::terms::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Whatever one pointer parameter reaches. It may be the same object as another's, or a global.
    Parameter(usize),
    Global(Both<Option<GlobalId>>),
    Slot(Both<Option<Slot>>),
}

#[derive(Clone, Copy)]
pub struct Object<'d> {
    pub kind: Kind,
    pub extent: Extent<'d>,
    /// Whether no write through another named object reaches its bytes.
    is_distinct: bool,
    /// Whether it has an address of its own for the whole call.
    is_exclusive: bool,
    /// Whether it may be absent, and its address null.
    is_optional: bool,
}

#[derive(Default)]
pub struct Objects<'d> {
    pub list: Vec<Object<'d>>,
    globals: FxHashMap<Both<Option<GlobalId>>, usize>,
    slots: Both<FxHashMap<Value, usize>>,
}

impl<'d> Objects<'d> {
    pub fn of_slot(&self, side: Side, made_by: Value) -> Option<usize> {
        self.slots[side].get(&made_by).copied()
    }

    pub fn slot(&self, side: Side, object: usize) -> Option<Slot> {
        if let Kind::Slot(slots) = self.list[object].kind { slots[side] } else { None }
    }

    /// The slots, each with its number.
    pub fn slots(&self) -> impl Iterator<Item = (usize, Both<Option<Slot>>)> {
        let slot =
            |(at, object): (usize, &Object)| if let Kind::Slot(slots) = object.kind { Some((at, slots)) } else { None };
        self.list.iter().enumerate().filter_map(slot)
    }

    pub fn disjointness(&self, a: usize, b: usize) -> Option<Bits<'d>> {
        let (a, b) = (self.list[a], self.list[b]);
        let is_slot = |object: Object| matches!(object.kind, Kind::Slot(_));
        let is_sure = a.is_exclusive && b.is_exclusive || is_slot(a) != is_slot(b) && !a.is_optional && !b.is_optional;
        let (a, b) = (a.extent, b.extent);
        is_sure.then(|| a.size.is(0) | b.size.is(0) | a.size.ule(b.start - a.start) & b.size.ule(a.start - b.start))
    }
}

/// Whether the linker keeps this very definition, or one that means the same.
pub fn is_definitive(linkage: Linkage) -> bool {
    use Linkage::*;
    matches!(linkage, External | Private | Internal | LinkOnceOdr | WeakOdr | AvailableExternally)
}

impl<'m, 'd> Theory<'m, 'd> {
    /// No object takes half of all addresses.
    fn any_size(&self) -> Bits<'d> {
        self.algebra.unknown(63).zext(64)
    }

    fn add_object(&mut self, kind: Kind, align: Align, size: Bits<'d>) -> usize {
        let (number, zeros) = (self.objects.list.len(), align.bytes().ilog2() as u8);
        let start = self.algebra.terms().aligned_atom(64, zeros);
        self.meanings.insert(start, Meaning::Address(number, zeros));
        let extent = Extent { start: self.algebra.bits(start), size };
        self.objects.list.push(Object { kind, extent, is_distinct: true, is_exclusive: true, is_optional: false });
        number
    }

    pub fn pointer_to(&self, object: usize) -> Scalar<'d> {
        let provenance = Some(self.domain().int(Scalar::PROVENANCE_BITS, object as u128 + 1));
        Scalar { provenance, ..Scalar::defined(Type::PTR, self.objects.list[object].extent.start) }
    }

    /// The object of a pointer's provenance, if that is plain to see.
    pub fn object_of(&self, pointer: Scalar<'d>) -> Option<usize> {
        let number = usize::try_from(self.algebra.value(pointer.provenance?)?).ok()?;
        number.checked_sub(1).filter(|&number| number < self.objects.list.len())
    }

    /// Any argument for a pointer parameter.
    pub fn add_parameter(&mut self, index: usize, ty: Type) -> Scalar<'d> {
        let has = |attribute| {
            self.codes.all(|code| code.module.attributes(code.signature().params[index].attrs).has(attribute))
        };
        let is_distinct = has(Attribute::NOALIAS) || has(Attribute::BYVAL);
        let number = self.add_object(Kind::Parameter(index), Align::ONE, self.any_size());
        let object = &mut self.objects.list[number];
        (object.is_distinct, object.is_exclusive, object.is_optional) = (is_distinct, false, true);
        Scalar { provenance: self.pointer_to(number).provenance, ..self.any_scalar(ty) }
    }

    /// The target's alignment is at least the source's.
    pub fn add_slot(&mut self, slots: Both<Option<Slot>>) {
        let slot = slots.target.or(slots.source).expect("a slot belongs to some side");
        let size = slot.size.map_or_else(|| self.any_size(), |size| self.domain().int(64, size.into()));
        let number = self.add_object(Kind::Slot(slots), slot.align, size);
        self.objects.list[number].is_exclusive = slots.all(|slot| slot.is_none_or(|slot| !slot.is_transient));
        for side in Side::BOTH {
            self.objects.slots[side].extend(slots[side].map(|slot| (slot.made_by, number)));
        }
    }

    /// The object of a global, which the two modules share by name.
    pub fn global(&mut self, side: Side, own: GlobalId, twin: Option<GlobalId>) -> Run<usize> {
        let global = &self.codes[side].module.globals[own];
        let ids = Both::new(|which| if which == side { Some(own) } else { twin });
        if let Some(&known) = self.objects.globals.get(&ids) {
            return Ok(known);
        }
        let shapes = Both::new(|side| ids[side].map(|id| self.shape(side, id)));
        if shapes
            .source
            .zip(shapes.target)
            .is_some_and(|(a, b)| (a.size, a.is_exact, a.is_optional) != (b.size, b.is_exact, b.is_optional))
        {
            return unmodelled(format!(
                "a change to the size or linkage of `@{}`",
                downright_ir::print::escaped(&global.name)
            ));
        }
        // Where a variable is defined, the source could have aligned it as the target does.
        let shape =
            shapes.target.filter(|shape| shape.is_exact).or(shapes.source).or(shapes.target).expect("one side has it");
        let least = self.domain().int(64, shape.size.into());
        let size = match (shape.is_optional, shape.is_exact) {
            (true, _) => self.any_size(),
            (_, true) => least,
            _ => least + self.algebra.unknown(62).zext(64),
        };
        let number = self.add_object(Kind::Global(ids), shape.align, size);
        let object = &mut self.objects.list[number];
        (object.is_distinct, object.is_optional) = (shape.is_distinct, shape.is_optional);
        object.is_exclusive = shapes.all(|shape| shape.is_some_and(|shape| shape.is_exclusive));
        self.objects.globals.insert(ids, number);
        Ok(number)
    }

    fn shape(&self, side: Side, id: GlobalId) -> Shape {
        let module = self.codes[side].module;
        let global = &module.globals[id];
        let (layout, is_optional) = (module.layout(global.ty), global.linkage == Linkage::ExternWeak);
        let (is_variable, is_exact) = match &global.kind {
            GlobalKind::Variable { initialiser, .. } => (true, initialiser.is_some() && is_definitive(global.linkage)),
            _ => (false, false),
        };
        let natural = layout.filter(|_| is_variable).map_or(Align::ONE, |layout| layout.align);
        Shape {
            size: layout.filter(|_| is_variable).map_or(0, |layout| layout.size),
            align: global.align.unwrap_or(natural),
            is_exact,
            is_optional,
            is_distinct: is_variable,
            is_exclusive: is_variable && !is_optional && global.unnamed_addr == UnnamedAddr::No,
        }
    }

    /// For a constant variable, its type and any initialiser that is sure to be its contents.
    pub fn constant(&self, side: Side, object: usize) -> Option<(Type, Option<&'m Constant>)> {
        let Kind::Global(ids) = self.objects.list[object].kind else { return None };
        let global = &self.codes[side].module.globals[ids[side]?];
        let GlobalKind::Variable { initialiser, constant: true } = &global.kind else { return None };
        Some((global.ty, initialiser.as_ref().filter(|_| is_definitive(global.linkage))))
    }

    fn is_null_valid(&self) -> bool {
        self.codes.source.attributes().has(Attribute::NULL_POINTER_IS_VALID)
    }

    pub fn extent(&mut self, pointer: Scalar<'d>) -> Extent<'d> {
        let provenance = pointer.provenance.expect("a pointer has provenance");
        match self.object_of(pointer) {
            Some(object) => self.objects.list[object].extent,
            None if self.algebra.value(provenance) == Some(0) && !self.is_null_valid() && pointer.ty == Type::PTR => {
                Extent { start: pointer.bits.like(0), size: pointer.bits.like(0) }
            }
            None => {
                let start = self.apply(Opaque::Start, 64, &[provenance]);
                Extent { start, size: self.apply(Opaque::Size, 63, &[provenance]).zext(64) }
            }
        }
    }

    /// Whether accesses through two pointers, one of them a write, plainly touch no byte in common.
    pub fn are_apart(&self, a: Scalar<'d>, b: Scalar<'d>) -> bool {
        let object = |pointer| self.object_of(pointer).map(|number| (number, self.objects.list[number]));
        let is_fresh = |object: Object| object.is_distinct && !matches!(object.kind, Kind::Global(_));
        match (object(a), object(b)) {
            (Some((x, a)), Some((y, b))) => x != y && (a.is_distinct && b.is_distinct || is_fresh(a) || is_fresh(b)),
            (Some((_, object)), None) => matches!(object.kind, Kind::Slot(_)) && self.is_from_before(b),
            (None, Some((_, object))) => matches!(object.kind, Kind::Slot(_)) && self.is_from_before(a),
            (None, None) => false,
        }
    }

    fn permits_object(&self, side: Side, object: usize, kind: Use) -> bool {
        let code = self.codes[side];
        let function = code.attributes().memory;
        match self.objects.list[object].kind {
            Kind::Global(_) if self.constant(side, object).is_some() => kind == Use::Read,
            Kind::Global(_) => kind.is_allowed(function, None),
            Kind::Slot(_) | Kind::Parameter(_) => true,
        }
    }

    /// What a side's attributes allow: through no parameter, then through each.
    fn rights(&self, side: Side, kind: Use) -> impl Iterator<Item = bool> {
        let code = self.codes[side];
        let through = |param: &downright_ir::Param| Some(code.module.attributes(param.attrs).memory);
        let ways =
            [None::<MemoryUse>].into_iter().chain(code.signature().params.iter().map(through).collect::<Vec<_>>());
        ways.map(move |way| kind.is_allowed(code.attributes().memory, way))
    }

    pub fn permits(&mut self, side: Side, pointer: Scalar<'d>, kind: Use) -> Bits<'d> {
        let (domain, provenance) = (self.domain(), pointer.provenance.expect("a pointer has provenance"));
        let is_stricter = self.rights(Side::Source, kind).zip(self.rights(side, kind)).any(|(was, is)| was && !is);
        let object = self.object_of(pointer);
        let parameter = object
            .and_then(|at| if let Kind::Parameter(index) = self.objects.list[at].kind { Some(index) } else { None });
        match (object, parameter) {
            (Some(object), None) => domain.truth(self.permits_object(side, object, kind)),
            (_, Some(index)) if self.rights(side, kind).nth(1 + index) == Some(false) => domain.truth(false),
            _ if kind == Use::Read && (parameter.is_some() || self.rights(side, kind).all(|is| is)) => {
                domain.truth(true)
            }
            // What a parameter reaches may be constant, and only a write of the source's shows that it is not.
            (_, Some(_)) => self.apply(Opaque::Permits(kind, Side::Source), 1, &[provenance]),
            _ => self.apply(Opaque::Permits(kind, if is_stricter { side } else { Side::Source }), 1, &[provenance]),
        }
    }

    /// What holds of the object whose address or size an unknown is: it does not wrap, nor start at null.
    pub(super) fn axiom(&mut self, atom: Id) -> Option<Bits<'d>> {
        let (Extent { start, size }, is_optional) = match self.meanings.get(&atom)? {
            &Meaning::Address(object, _) => (self.objects.list[object].extent, self.objects.list[object].is_optional),
            Meaning::Applied(Opaque::Start, of) => {
                let provenance = Some(self.algebra.bits(of[0]));
                (self.extent(Scalar { provenance, ..self.pointer_like(atom) }), true)
            }
            _ => return None,
        };
        let is_placed =
            !start.is(0) | self.domain().truth(is_optional) & size.is(0) | self.domain().truth(self.is_null_valid());
        Some(is_placed & size.ule(!start))
    }

    fn pointer_like(&self, address: Id) -> Scalar<'d> {
        Scalar::defined(Type::PTR, self.algebra.bits(address))
    }

    /// What a property of an unknown provenance is, should that be a named object's. Among many objects, only those
    /// whose addresses are among the `present` unknowns count.
    pub(super) fn instances(&mut self, atom: Id, present: &[Id]) -> Vec<Bits<'d>> {
        const FEW: usize = 8;
        let Some(Meaning::Applied(function, arguments)) = self.meanings.get(&atom).cloned() else { return Vec::new() };
        let Some(provenance) = arguments.first().map(|&first| self.algebra.bits(first)) else { return Vec::new() };
        if self.algebra.value(provenance).is_some() {
            return Vec::new();
        }
        let (own, count) = (self.algebra.bits(atom), self.objects.list.len());
        let is_wanted = |&at: &usize| count <= FEW || present.contains(&id(self.objects.list[at].extent.start));
        let mut pointers = Vec::from_iter((0..count).filter(is_wanted).map(|object| self.pointer_to(object)));
        pointers.push(Scalar::defined(Type::PTR, self.domain().int(64, 0)));
        let instance = |pointer: Scalar<'d>| {
            let value = match function {
                Opaque::Start => self.extent(pointer).start,
                Opaque::Size => self.extent(pointer).size.low(63),
                Opaque::Permits(kind, side) => self.permits(side, pointer, kind),
                Opaque::Alive => self.is_unfreed(pointer, self.algebra.bits(arguments[1])),
                _ => return None,
            };
            Some(provenance.equals(pointer.provenance?).implies(own.equals(value)))
        };
        pointers.into_iter().filter_map(instance).collect()
    }

    /// Whether no call before `epoch` has ended the life of a pointer's object.
    pub fn is_unfreed(&mut self, pointer: Scalar<'d>, epoch: Bits<'d>) -> Bits<'d> {
        match self.object_of(pointer).map(|object| self.objects.list[object].kind) {
            Some(Kind::Global(_)) => self.domain().truth(true),
            Some(Kind::Slot(slots)) if slots.all(|slot| slot.is_none_or(|slot| !slot.is_dynamic)) => {
                self.domain().truth(true)
            }
            _ => self.apply(Opaque::Alive, 1, &[pointer.provenance.expect("a pointer has provenance"), epoch]),
        }
    }
}

#[derive(Clone, Copy)]
struct Shape {
    size: u64,
    align: Align,
    /// Otherwise the size is only the least that it may be.
    is_exact: bool,
    is_optional: bool,
    is_distinct: bool,
    is_exclusive: bool,
}
