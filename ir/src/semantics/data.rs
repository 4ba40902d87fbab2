//! Values of any type as lists of scalars, and how they lie in memory.

use super::{Bits, Halt, Lanes, Run, Scalar, Use, World, evaluate_lanes};
use crate::{Address, Align, Compound, Constant, Flags, Module, Op, Symbol, Type};

/// A value of more scalars than this is not modelled.
const MAX_SCALARS: u64 = 1 << 13;

impl<'d> Scalar<'d> {
    /// This pointer, some bytes on.
    pub fn plus(self, bytes: u64) -> Self {
        if bytes == 0 { self } else { Self { bits: self.bits + u128::from(bytes), ..self } }
    }

    /// One of the bytes of a value, with the value's poison and provenance.
    pub fn byte(self, index: u32) -> Self {
        Self { ty: Type::I8, bits: self.bits.extract(8 * index, 8), ..self }
    }
}

impl Module {
    /// How many scalars a value of the type has, at all depths.
    pub fn scalar_count(&self, ty: Type) -> Run<usize> {
        let count = match self.types.compound(ty) {
            None if ty == Type::VOID => 0,
            None if ty.bits() == 0 => return Err(Halt::unmodelled(format!("the type `{ty}`"))),
            None => ty.lanes().unwrap_or(1).into(),
            Some(_) if self.nested_members(ty) > MAX_SCALARS => u64::MAX,
            Some(&Compound::Array { length, element }) => length * self.scalar_count(element)? as u64,
            Some(_) => self.types.contained(ty).map(|field| self.scalar_count(field)).sum::<Run<usize>>()? as u64,
        };
        (count <= MAX_SCALARS).then_some(count as usize).ok_or_else(|| Halt::unmodelled("a very large aggregate"))
    }

    /// The scalars and vectors in a type, each with its offset in memory.
    pub fn leaves(&self, ty: Type) -> Run<Vec<(u64, Type)>> {
        self.scalar_count(ty)?;
        let (mut leaves, mut pending) = (Vec::new(), vec![(0, ty)]);
        while let Some((offset, ty)) = pending.pop() {
            let member = |index| Some((offset + self.member_offset(ty, index)?, self.types.member(ty, index)?));
            match self.types.member_count(ty) {
                Some(count) => pending.extend((0..count).rev().filter_map(member)),
                None => leaves.extend((ty != Type::VOID).then_some((offset, ty))),
            }
        }
        Ok(leaves)
    }

    /// The type of each scalar in a value.
    pub fn scalar_types(&self, ty: Type) -> Run<impl Iterator<Item = Type> + use<>> {
        let lanes = |(_, ty): (u64, Type)| std::iter::repeat_n(ty.element(), ty.lanes().unwrap_or(1) as usize);
        Ok(self.leaves(ty)?.into_iter().flat_map(lanes))
    }

    /// Which of an aggregate's scalars is the first of the member at the end of a path.
    pub(super) fn first_scalar(&self, mut ty: Type, path: &[u32]) -> Run<usize> {
        let mut first = 0;
        for &index in path {
            for before in (0..index).filter_map(|before| self.types.member(ty, before.into())) {
                first += self.scalar_count(before)?;
            }
            ty = self.types.member(ty, index.into()).expect("a checked path names members");
        }
        Ok(first)
    }

    pub(super) fn bytes_of(&self, ty: Type) -> Run<u64> {
        self.store_size(ty).ok_or_else(|| Halt::unmodelled("an access of no known size"))
    }
}

pub(super) fn is_aligned(address: Bits, align: Align) -> Bits {
    if align == Align::ONE { address.domain.truth(true) } else { address.low(align.bytes().ilog2()).is(0) }
}

/// Whether `length` bytes from the pointer lie in a live object that it may reach.
pub fn is_dereferenceable<'d>(world: &mut dyn World<'d>, pointer: Scalar<'d>, length: Bits<'d>) -> Run<Bits<'d>> {
    let extent = world.extent(pointer)?;
    let (offset, end) = (pointer.bits - extent.start, pointer.bits - extent.start + length);
    // No object takes half of all addresses, so the sum has not wrapped.
    Ok(offset.ule(extent.size) & end.ule(extent.size) & !length.sign() & world.is_alive(pointer)?)
}

/// Requires all that an access needs, and gives the pointer to make it through. One of no bytes needs nothing.
pub fn reach<'d>(
    world: &mut dyn World<'d>,
    pointer: Scalar<'d>,
    length: Bits<'d>,
    align: Align,
    kind: Use,
) -> Run<Scalar<'d>> {
    if pointer.ty != Type::PTR {
        return Err(Halt::unmodelled("an access in another address space"));
    }
    let is_empty = length.is(0);
    world.require(is_empty | !pointer.poison, "an access through a poison pointer")?;
    let pointer = world.locate(pointer, kind);
    world.rely_on(is_empty.select(pointer.bits.like(0), pointer.bits))?;
    let is_inside = is_dereferenceable(world, pointer, length)?;
    world.require(is_empty | is_inside, "an access outside any live object that the pointer may reach")?;
    world.require(is_empty | is_aligned(pointer.bits, align), "a misaligned access")?;
    let is_permitted = world.permits(pointer, kind)?;
    let fault = match kind {
        Use::Read => "a read that an attribute forbids",
        Use::Write => "a write to memory that is constant, or that an attribute protects",
    };
    world.require(is_empty | is_permitted, fault)?;
    Ok(pointer)
}

fn bitcast<'d>(lanes: Lanes<'d>, ty: Type) -> Lanes<'d> {
    evaluate_lanes(Op::Bitcast, Flags::empty(), ty, &[lanes], |_, _| {}).0
}

fn has_whole_bytes(ty: Type) -> bool {
    ty.element().bits().is_multiple_of(8)
}

/// The integer that a type whose lanes are not whole bytes is stored as.
fn packed(ty: Type) -> Run<Type> {
    let fits = ty.bits().next_multiple_of(8) <= Type::MAX_INT_BITS;
    fits.then(|| Type::int(ty.bits())).ok_or_else(|| Halt::unmodelled(format!("`{ty}` in memory")))
}

pub fn load<'d>(
    module: &Module,
    world: &mut dyn World<'d>,
    pointer: Scalar<'d>,
    ty: Type,
    align: Align,
) -> Run<Lanes<'d>> {
    let domain = world.domain();
    let pointer = reach(world, pointer, domain.int(64, module.bytes_of(ty)?.into()), align, Use::Read)?;
    let mut lanes = Lanes::new();
    for (offset, ty) in module.leaves(ty)? {
        if has_whole_bytes(ty) {
            for lane in 0..ty.lanes().unwrap_or(1) {
                lanes.push(world.read(pointer.plus(offset + u64::from(lane * ty.element().bits() / 8)), ty.element())?);
            }
            continue;
        }
        let (packed, width) = (packed(ty)?, ty.bits());
        let mut whole = world.read(pointer.plus(offset), Type::int(width.next_multiple_of(8)))?;
        if let spare @ 1.. = whole.bits.width() - width {
            // The result is defined only after a store of the same type.
            let was_stored_so = whole.bits.extract(width, spare).equals(world.filler(spare));
            world.choosing_for(Op::Load, &[whole]);
            whole.bits = was_stored_so.select(whole.bits.low(width), domain.arbitrary(width));
        }
        lanes.extend(bitcast([Scalar { ty: packed, ..whole }].into(), ty));
    }
    Ok(lanes)
}

/// The padding of an aggregate becomes uninitialised.
pub fn store<'d>(
    module: &Module,
    world: &mut dyn World<'d>,
    pointer: Scalar<'d>,
    (ty, mut lanes): (Type, &[Scalar<'d>]),
    align: Align,
) -> Run<()> {
    let (domain, size) = (world.domain(), module.bytes_of(ty)?);
    let pointer = reach(world, pointer, domain.int(64, size.into()), align, Use::Write)?;
    let mut written = 0;
    for (offset, ty) in module.leaves(ty)?.into_iter().chain([(size, Type::VOID)]) {
        if offset > written {
            world.fill(pointer.plus(written), None, domain.int(64, (offset - written).into()))?;
        }
        written = offset;
        if ty != Type::VOID {
            let own = lanes.split_off(..ty.lanes().unwrap_or(1) as usize).expect("a value has its type's scalars");
            for word in words(world, ty, own.into())? {
                world.write(pointer.plus(written), word)?;
                written += u64::from(word.bits.width() / 8);
            }
        }
    }
    Ok(())
}

/// A scalar or vector as scalars of whole bytes.
fn words<'d>(world: &mut dyn World<'d>, ty: Type, lanes: Lanes<'d>) -> Run<Lanes<'d>> {
    if has_whole_bytes(ty) {
        return Ok(lanes);
    }
    let mut whole = bitcast(lanes, packed(ty)?)[0];
    if let spare @ 1.. = ty.bits().next_multiple_of(8) - ty.bits() {
        whole.bits = whole.bits.concat(world.filler(spare));
    }
    Ok([Scalar { ty: Type::int(whole.bits.width()), ..whole }].into())
}

/// A value whose every scalar is 0, or else poison.
pub(super) fn uniform<'d>(module: &Module, world: &dyn World<'d>, ty: Type, is_poison: bool) -> Run<Lanes<'d>> {
    let domain = world.domain();
    let scalar = |ty: Type| Scalar { poison: domain.truth(is_poison), ..Scalar::defined(ty, domain.int(ty.bits(), 0)) };
    Ok(module.scalar_types(ty)?.map(scalar).collect())
}

pub(super) fn from_limbs<'d>(world: &dyn World<'d>, ty: Type, limbs: &[u64]) -> Lanes<'d> {
    let limb = |low: u32| {
        world.domain().int((ty.bits() - low).min(64), limbs.get(low as usize / 64).map_or(0, |&limb| limb.into()))
    };
    Scalar::defined_lanes(ty, Bits::from_lanes((0..ty.bits()).step_by(64).map(limb)))
}

/// A constant of a scalar or vector type.
fn constant<'d>(module: &Module, world: &mut dyn World<'d>, ty: Type, value: &Constant) -> Run<Lanes<'d>> {
    Ok(match value {
        Constant::Zero | Constant::Poison => uniform(module, world, ty, *value == Constant::Poison)?,
        Constant::Undef => module.scalar_types(ty)?.map(|ty| world.undef(ty)).collect(),
        Constant::Bits(limbs) => from_limbs(world, ty, limbs),
        Constant::Data(_) => return Err(Halt::unmodelled("a vector that is written as bytes")),
        Constant::Aggregate(lanes) => {
            lanes.iter().map(|lane| Ok(constant(module, world, ty.element(), lane)?[0])).collect::<Run<_>>()?
        }
        &Constant::Address(Address::Global(global)) => [world.address_of(Symbol::Global(global))?].into(),
        &Constant::Address(Address::Block(global, block)) => [world.address_of(Symbol::Block(global, block))?].into(),
        Constant::Expression { op, flags, operands } => {
            let operands = operands.iter().map(|(ty, operand)| constant(module, world, *ty, operand));
            let mut operands = operands.collect::<Run<Vec<_>>>()?;
            super::compute(world, *op, *flags, ty, &mut operands)?
        }
    })
}

/// The byte at an offset in an initialiser, or nothing if it is `undef` or padding.
pub fn initial_byte<'d>(
    module: &Module,
    world: &mut dyn World<'d>,
    (mut ty, mut value): (Type, &Constant),
    mut offset: u64,
) -> Run<Option<Scalar<'d>>> {
    let byte = |value: u8| Scalar::defined(Type::I8, world.domain().int(8, value.into()));
    loop {
        let members = match value {
            Constant::Zero => return Ok(Some(byte(0))),
            Constant::Undef => return Ok(None),
            Constant::Poison => return Ok(Some(byte(0).poisoned_if(world.domain().truth(true)))),
            Constant::Data(bytes) => return Ok(bytes.get(offset as usize).copied().map(byte)),
            Constant::Aggregate(members) if ty.is_compound() => members,
            _ => break,
        };
        // Members lie in order, so this is the last that starts no later.
        let start = |index: usize| module.member_offset(ty, index as u64).unwrap_or(u64::MAX);
        let index =
            members.partition_point(|member| members.element_offset(member).is_some_and(|at| start(at) <= offset));
        let Some(index) = index.checked_sub(1) else { return Ok(None) };
        offset -= start(index);
        (ty, value) = (module.types.member(ty, index as u64).unwrap_or(Type::VOID), &members[index]);
        if offset >= module.bytes_of(ty)? {
            return Ok(None);
        }
    }
    let lanes = constant(module, world, ty, value)?;
    let words = words(world, ty, lanes)?;
    let size = u64::from(words[0].bits.width() / 8);
    Ok(words.get((offset / size) as usize).map(|word| word.byte((offset % size) as u32)))
}
