//! Loads and stores of any type, which touch exactly the bytes of that type.

use downright_ir::{Access, Detail, Op, Type, Value};
use smallvec::SmallVec;

use super::parts::is_legal;
use super::{Legaliser, Values};

/// Where a part of an access lies.
#[derive(Clone, Copy)]
pub struct Place {
    base: Value,
    offset: u64,
    /// How the whole is accessed, at `base`.
    pub access: Access,
}

impl Place {
    pub fn new(base: Value, access: Access) -> Self {
        Self { base, offset: 0, access }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    fn detail(self) -> Detail {
        Detail::Access(Access { align: self.access.align.at_offset(self.offset), ..self.access })
    }
}

impl Legaliser<'_> {
    /// An alloca's count is an `i64`.
    pub(super) fn keeps_alloca(&mut self, alloca: Value) -> bool {
        let count = self.function.args(alloca)[0];
        if self.ty(count) == Type::I64 {
            return true;
        }
        let Some(count) = self.function.constant(count) else { return false };
        self.function.args_mut(alloca)[0] = self.function.add_constant(Type::I64, count);
        true
    }

    pub(super) fn load(&mut self, ty: Type, place: Place) -> Value {
        if is_legal(ty) && self.lowers_access(Op::Load, ty) {
            return self.list_load(ty, place);
        }
        if let Some(packed) = self.load_registers(ty, place) {
            return packed;
        }
        if ty.is_compound() || has_separate_lanes(ty, place) {
            return self.load_parts(ty, place);
        }
        let mut at = place;
        let load_chunk = |chunk: Type| {
            let value = self.load(chunk, at);
            at = at.plus((chunk.bits() / 8).into());
            value
        };
        let chunks: Values = chunk_types(ty).into_iter().map(load_chunk).collect();
        self.assemble(ty, &chunks)
    }

    pub(super) fn list_load(&mut self, ty: Type, place: Place) -> Value {
        let address = self.address(place);
        self.list(Op::Load, ty, &[address], place.detail())
    }

    pub(super) fn list_store(&mut self, value: Value, place: Place) {
        let address = self.address(place);
        self.list(Op::Store, Type::VOID, &[value, address], place.detail());
    }

    fn load_parts(&mut self, ty: Type, place: Place) -> Value {
        self.build(ty, |this, index, part| this.load(part, place.plus(this.part_offset(ty, index))))
    }

    pub(super) fn store(&mut self, value: Value, mut place: Place) {
        let ty = self.ty(value);
        if self.function[value].op == Op::Poison && !place.access.volatile {
            return;
        }
        if is_legal(ty) && self.lowers_access(Op::Store, ty) {
            return self.list_store(value, place);
        }
        if self.store_registers(value, place) {
            return;
        }
        if ty.is_compound() || has_separate_lanes(ty, place) && !self.is_constant(value) {
            for (index, part) in self.parts(value).into_iter().enumerate() {
                self.store(part, place.plus(self.part_offset(ty, index)));
            }
            return;
        }
        for chunk in self.cut(value, chunk_types(ty)) {
            self.store(chunk, place);
            place = place.plus((self.ty(chunk).bits() / 8).into());
        }
    }

    /// The bits of a scalar or vector as values of these types, with zeros after its end.
    pub(super) fn cut(&mut self, value: Value, types: impl IntoIterator<Item = Type>) -> Values {
        // One poison lane must not spoil the others that share its register.
        let value = if self.ty(value).is_vector() { self.apply(Op::Freeze, &[value]) } else { value };
        let mut bits = self.bit_string(&[value]);
        types.into_iter().map(|ty| self.read(&mut bits, ty)).collect()
    }

    fn part_offset(&self, ty: Type, index: usize) -> u64 {
        self.module.member_offset(ty, index as u64).unwrap_or(index as u64 * u64::from(ty.element().bits() / 8))
    }

    fn address(&mut self, place: Place) -> Value {
        if place.offset == 0 {
            return place.base;
        }
        let offset = self.constant(Type::I64, place.offset);
        self.step("offset", Type::PTR, &[place.base, offset])
    }
}

/// The widest integers that cover the bytes of a scalar or vector.
fn chunk_types(ty: Type) -> SmallVec<[Type; 4]> {
    let (mut chunks, mut left) = (SmallVec::new(), ty.bits().next_multiple_of(8));
    for chunk in [Type::I64, Type::I32, Type::I16, Type::I8] {
        chunks.extend(std::iter::repeat_n(chunk, (left / chunk.bits()) as usize));
        left %= chunk.bits();
    }
    chunks
}

fn has_whole_bytes(ty: Type) -> bool {
    ty.bits().is_multiple_of(8)
}

/// Whether the type is a vector whose lanes may be accessed one at a time.
fn has_separate_lanes(ty: Type, place: Place) -> bool {
    ty.is_vector() && has_whole_bytes(ty.element()) && !place.access.volatile
}
