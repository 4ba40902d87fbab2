//! The interpreter as the [`World`] of its instructions.

use super::{Actual, Byte, Interpreter, ObjectId, Owner, State};
use crate::semantics::{Bits, Domain, Extent, Halt, Lanes, Run, Scalar, Use, World, initial_byte};
use crate::{Address, Align, Attribute, Constant, EntityRef, Flags, GlobalKind, Module, Op, Symbol, Type, Value};

impl<'m, 'd> State<'m, 'd> {
    pub fn new(module: &'m Module, domain: &'d dyn Actual) -> Self {
        let (memory, symbols, displacements) = Default::default();
        Self { module, domain, memory, fuel: u64::MAX, line: 0, symbols, displacements }
    }

    /// The low 64 bits of a value that what happens next depends on.
    pub fn decide(&self, bits: Bits<'d>) -> Run<u64> {
        self.domain.number(bits.term).map(|number| number as u64).ok_or(Halt::Undecided)
    }

    pub fn pointer(&self, provenance: ObjectId, offset: u64) -> Scalar<'d> {
        let domain: &dyn Domain = self.domain;
        let address = domain.int(64, self.memory[provenance].start.wrapping_add(offset).into());
        let provenance = Some(domain.int(Scalar::PROVENANCE_BITS, provenance.index() as u128));
        Scalar { provenance, ..Scalar::defined(Type::PTR, address) }
    }

    pub fn provenance(&self, scalar: Scalar<'d>) -> Run<ObjectId> {
        scalar
            .provenance
            .map_or(Ok(ObjectId::NONE), |provenance| Ok(ObjectId::from_u32(self.decide(provenance)? as u32)))
    }

    /// A pointer's provenance, and its offset in the object.
    pub fn place(&self, pointer: Scalar<'d>) -> Run<(ObjectId, u64)> {
        let provenance = self.provenance(pointer)?;
        Ok((provenance, self.decide(pointer.bits)?.wrapping_sub(self.memory[provenance].start)))
    }

    /// Sets the bytes of a value, whether or not the program may.
    pub fn put(&mut self, object: ObjectId, offset: u64, value: Scalar<'d>) {
        for index in 0..value.bits.width() / 8 {
            let byte = self.byte(value.byte(index));
            self.memory[object].set_byte(offset + u64::from(index), byte);
        }
    }

    fn byte(&self, byte: Scalar<'d>) -> Byte {
        match (self.decide(byte.poison), self.decide(byte.bits), self.provenance(byte)) {
            (Ok(1), ..) => Byte::Poison,
            (Ok(_), Ok(value), Ok(provenance)) => Byte::Known(value as u8, provenance),
            _ => Byte::Open,
        }
    }

    pub(super) fn spend(&mut self, steps: u64) -> Run<()> {
        self.fuel = self.fuel.checked_sub(steps).ok_or(Halt::OutOfFuel)?;
        Ok(())
    }

    /// How much the object's address might differ in another compilation.
    fn displacement(&mut self, provenance: ObjectId) -> Bits<'d> {
        let (id, domain): (_, &dyn Domain) = (self.memory.object_of(provenance), self.domain);
        let object = &self.memory[id];
        if !object.owner.is_local() {
            return domain.int(64, 0);
        }
        *self.displacements.entry(id).or_insert_with(|| domain.arbitrary(64) * u128::from(object.align.bytes()))
    }
}

impl<'d> Interpreter<'_, 'd, '_> {
    /// The bytes that a read of this type sees, none of them [initial](Byte::Initial).
    pub fn bytes(&mut self, provenance: ObjectId, offset: u64, ty: Type) -> Run<Vec<Byte>> {
        let (object, module) = (self.state.memory.object_of(provenance), self.state.module);
        let offsets = offset..offset + u64::from(ty.bits() / 8);
        for at in offsets.clone() {
            if self.state.memory[object].byte(at) != Byte::Initial {
                continue;
            }
            if let Owner::Global(global) = self.state.memory[object].owner
                && let GlobalKind::Variable { initialiser: Some(value), .. } = &module.globals[global].kind
                && !self.supplied.contains(&object)
            {
                let byte = initial_byte(module, self, (module.globals[global].ty, value), at)?;
                let byte = byte.map_or(Byte::Open, |byte| self.state.byte(byte));
                self.state.memory[object].set_byte(at, byte);
            } else {
                self.host.supply(&mut self.state, object, offset, ty)?;
            }
        }
        Ok(offsets.map(|at| self.state.memory[object].byte(at)).collect())
    }

    fn new_symbol(&mut self, symbol: Symbol) -> Run<ObjectId> {
        let module = self.state.module;
        let (owner, global) = match symbol {
            Symbol::Global(id) => (Owner::Global(id), Some(&module.globals[id])),
            Symbol::Block(id, block) => (Owner::Block(id, block), None),
            Symbol::Runtime(name) => return Err(Halt::unmodelled(format!("`@{}`", module.name(name)))),
        };
        let size = global.and_then(|global| module.layout(global.ty)).map_or(0, |layout| layout.size);
        let align =
            global.and_then(|global| global.align.or_else(|| module.preferred_align(global.ty))).unwrap_or(Align::ONE);
        let object = match global.and_then(|global| self.host.place(global)) {
            Some((address, is_supplied)) => {
                let object = self.state.memory.place(owner, address, size, Byte::Initial);
                self.supplied.extend(is_supplied.then_some(object));
                object
            }
            None => self
                .state
                .memory
                .allocate(owner, size, align, Byte::Initial)
                .ok_or_else(|| Halt::unmodelled("so large a variable"))?,
        };
        let is_variable =
            global.is_some_and(|global| matches!(global.kind, GlobalKind::Variable { constant: false, .. }));
        self.state.memory[object].is_constant = !is_variable;
        Ok(object)
    }
}

impl<'d> World<'d> for Interpreter<'_, 'd, '_> {
    fn domain(&self) -> &'d dyn Domain {
        self.state.domain
    }

    fn known(&self, bits: Bits<'d>) -> Option<u128> {
        self.state.domain.number(bits.term)
    }

    fn require(&mut self, holds: Bits<'d>, fault: &'static str) -> Run<()> {
        if self.state.decide(holds)? == 1 { Ok(()) } else { Err(Halt::Undefined(fault)) }
    }

    fn value(&mut self, value: Value) -> Lanes<'d> {
        self.frame().values[value.index()].clone()
    }

    fn address_of(&mut self, symbol: Symbol) -> Run<Scalar<'d>> {
        let globals = &self.state.module.globals;
        let symbol = match symbol {
            Symbol::Global(id) => match globals[id].kind {
                GlobalKind::Function { .. } | GlobalKind::Variable { .. } => symbol,
                GlobalKind::Alias(Constant::Address(Address::Global(to)))
                    if !matches!(globals[to].kind, GlobalKind::Alias(_) | GlobalKind::IFunc { .. }) =>
                {
                    Symbol::Global(to)
                }
                _ => return Err(Halt::unmodelled("an ifunc, or an alias of anything but a function or variable")),
            },
            _ => symbol,
        };
        let object = match self.state.symbols.get(&symbol) {
            Some(&object) => object,
            None => self.new_symbol(symbol)?,
        };
        self.state.symbols.insert(symbol, object);
        Ok(self.state.pointer(object, 0))
    }

    fn undef(&mut self, ty: Type) -> Scalar<'d> {
        let poison = Bits::new(self.domain(), self.state.domain.is_undef_poison());
        Scalar::defined(ty, self.domain().arbitrary(ty.bits())).poisoned_if(poison)
    }

    fn filler(&mut self, width: u32) -> Bits<'d> {
        self.domain().int(width, 0)
    }

    fn provenance_at(&mut self, address: Bits<'d>) -> Run<Bits<'d>> {
        Ok(match self.state.decide(address) {
            Ok(address) => {
                self.domain().int(Scalar::PROVENANCE_BITS, self.state.memory.object_at(address).index() as u128)
            }
            Err(_) => self.domain().arbitrary(Scalar::PROVENANCE_BITS),
        })
    }

    fn extent(&mut self, pointer: Scalar<'d>) -> Run<Extent<'d>> {
        let object = &self.state.memory[self.state.provenance(pointer)?];
        Ok(Extent {
            start: self.domain().int(64, object.start.into()),
            size: self.domain().int(64, object.size.into()),
        })
    }

    fn is_alive(&mut self, pointer: Scalar<'d>) -> Run<Bits<'d>> {
        let provenance = self.state.provenance(pointer)?;
        let allows_null =
            self.frames.last().is_some_and(|frame| frame.code.attributes().has(Attribute::NULL_POINTER_IS_VALID));
        if allows_null && self.state.memory.object_of(provenance) == ObjectId::NONE {
            return Err(Halt::unmodelled("what lies at the null pointer"));
        }
        Ok(self.domain().truth(self.state.memory[provenance].is_alive))
    }

    /// Only the attributes of the function that the run started in are held against accesses.
    fn permits(&mut self, pointer: Scalar<'d>, kind: Use) -> Run<Bits<'d>> {
        let (provenance, code) = (self.state.provenance(pointer)?, self.frames[0].code);
        let (object, function) = (&self.state.memory[provenance], code.attributes().memory);
        let param = self.state.memory.view(provenance).and_then(|view| code.signature().params.get(view.parameter));
        Ok(self.domain().truth(match param {
            _ if object.is_constant => kind == Use::Read,
            Some(param) => kind.is_allowed(function, Some(code.module.attributes(param.attrs).memory)),
            None => object.owner.is_local() || kind.is_allowed(function, None),
        }))
    }

    fn set_alive(&mut self, pointer: Scalar<'d>, is_alive: bool) -> Run<()> {
        let provenance = self.state.provenance(pointer)?;
        let object = &mut self.state.memory[provenance];
        if object.owner == Owner::Stack {
            object.clear(Byte::Open);
            object.is_alive = is_alive;
        }
        Ok(())
    }

    fn read(&mut self, pointer: Scalar<'d>, ty: Type) -> Run<Scalar<'d>> {
        let ((provenance, offset), domain) = (self.state.place(pointer)?, self.domain());
        let bytes = self.bytes(provenance, offset, ty)?;
        let mut poison = domain.truth(bytes.contains(&Byte::Poison));
        let parts = bytes.iter().map(|&byte| match byte {
            Byte::Known(value, of) if ty.is_pointer() || of == ObjectId::NONE => domain.int(8, value.into()),
            // Part of an address that the compiler has a say in.
            Byte::Known(value, of) if self.state.memory[of].owner.is_local() => domain.arbitrary(8) ^ u128::from(value),
            Byte::Known(value, _) => domain.int(8, value.into()),
            Byte::Poison => domain.int(8, 0),
            Byte::Open | Byte::Initial => {
                let byte = self.undef(Type::I8);
                poison = poison | byte.poison;
                byte.bits
            }
        });
        let bits = Bits::from_lanes(parts);
        let provenance = match bytes[0] {
            _ if !ty.is_pointer() => None,
            Byte::Known(_, of) if of != ObjectId::NONE => self.state.pointer(of, 0).provenance,
            _ => Some(self.provenance_at(bits)?),
        };
        Ok(Scalar { ty, bits, poison, provenance })
    }

    fn write(&mut self, pointer: Scalar<'d>, value: Scalar<'d>) -> Run<()> {
        let (provenance, offset) = self.state.place(pointer)?;
        self.state.put(provenance, offset, value);
        Ok(())
    }

    fn fill(&mut self, pointer: Scalar<'d>, byte: Option<Scalar<'d>>, length: Bits<'d>) -> Run<()> {
        let ((provenance, offset), length) = (self.state.place(pointer)?, self.state.decide(length)?);
        self.state.spend(length)?;
        let byte = byte.map_or(Byte::Open, |byte| self.state.byte(byte));
        (offset..offset + length).for_each(|at| self.state.memory[provenance].set_byte(at, byte));
        Ok(())
    }

    fn copy(&mut self, to: Scalar<'d>, from: Scalar<'d>, length: Bits<'d>) -> Run<()> {
        let ((to, start), (from, offset)) = (self.state.place(to)?, self.state.place(from)?);
        let length = self.state.decide(length)?;
        self.state.spend(length)?;
        let bytes =
            (offset..offset + length).map(|at| Ok(self.bytes(from, at, Type::I8)?[0])).collect::<Run<Vec<_>>>()?;
        (start..).zip(bytes).for_each(|(at, byte)| self.state.memory[to].set_byte(at, byte));
        Ok(())
    }

    fn observe(&mut self, op: Op, pointers: &mut [Scalar<'d>]) {
        let Ok(places) = pointers.iter().map(|&pointer| self.state.place(pointer)).collect::<Run<Vec<_>>>() else {
            return;
        };
        let memory = &self.state.memory;
        // Such a pointer equals no other such pointer but itself, wherever the objects lie.
        let is_firm = |&(provenance, offset): &(ObjectId, u64)| match memory.object_of(provenance) {
            ObjectId::NONE => offset == 0,
            object => offset < memory[object].size && memory[object].is_alive,
        };
        let is_settled = match places[..] {
            [(a, x), (b, y)] if memory.object_of(a) == memory.object_of(b) => x.max(y) <= memory[a].size,
            _ => matches!(op, Op::Eq | Op::Ne) && places.iter().all(is_firm),
        };
        for (pointer, (provenance, _)) in pointers.iter_mut().zip(places).filter(|_| !is_settled) {
            pointer.bits = pointer.bits + self.state.displacement(provenance);
        }
    }

    fn approximate(&mut self, _: Op, _: Flags, _: &[Scalar<'d>], exact: Bits<'d>) -> Bits<'d> {
        exact ^ self.domain().arbitrary(exact.width())
    }
}
