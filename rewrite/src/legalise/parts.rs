//! Which types are legal, and the parts of those that are not.
//!
//! The parts of an array or struct are its members, and those of a vector its lanes; either may have parts in turn.
//! An integer lies in the low bits of its [`container`], with arbitrary bits above, and its parts are that
//! container's limbs. A `bfloat` lies in an `i16`.

use downright_ir::padding::{LIMB_BITS, container};
use downright_ir::passing::for_each_leaf;
use downright_ir::{Detail, Error, FloatFormat, Op, Type, TypeKind, Value};

use super::{Legaliser, Values};

pub const BFLOAT: Type = Type::float(FloatFormat::BFloat);

/// The first width whose container would be too wide to be a type.
const TOO_WIDE: u32 = Type::MAX_INT_BITS / LIMB_BITS * LIMB_BITS + 1;

/// Whether values of the type fit one register.
#[inline]
pub fn is_legal(ty: Type) -> bool {
    use Type as T;
    matches!(
        ty,
        T::PTR | T::I1 | T::I8 | T::I16 | T::I32 | T::I64 | T::HALF | T::FLOAT | T::DOUBLE | T::FP80 | T::FP128
    )
}

/// The type of each of an integer's limbs.
pub fn limb_type(ty: Type) -> Type {
    if ty.bits() > LIMB_BITS { Type::I64 } else { container(ty) }
}

impl Legaliser<'_> {
    /// Refuses an instruction whose result or operands cannot be split.
    pub(super) fn check_types(&self, inst: Value) -> Result<(), Error> {
        self.function.args(inst).iter().chain([&inst]).try_for_each(|&value| self.check_type(self.ty(value)))
    }

    pub(super) fn check_type(&self, ty: Type) -> Result<(), Error> {
        let mut refused = None;
        for_each_leaf(self.module, ty, &mut |leaf| match leaf.element().kind() {
            TypeKind::Float(FloatFormat::PpcDoubleDouble)
            | TypeKind::Pointer { address_space: 1.. }
            | TypeKind::Int(TOO_WIDE..)
            | TypeKind::Token
            | TypeKind::Label => refused = Some(leaf),
            _ => {}
        });
        let refuse = |ty| Err(Error::unsupported(self.function.origin.line, format_args!("a value of type `{ty}`")));
        refused.map_or(Ok(()), refuse)
    }

    pub(super) fn part_count(&self, ty: Type) -> usize {
        match (ty.lanes(), self.module.types.member_count(ty)) {
            (Some(lanes), _) => lanes as usize,
            (_, Some(members)) => members as usize,
            _ => ty.bits().div_ceil(LIMB_BITS) as usize,
        }
    }

    pub(super) fn part_type(&self, ty: Type, index: usize) -> Type {
        match self.module.types.member(ty, index as u64) {
            Some(member) => member,
            None if ty.is_vector() => ty.element(),
            None => limb_type(ty),
        }
    }

    /// The value of an illegal type that has these parts.
    pub(super) fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        // Rules know an `i128` as a `concat`.
        let op = if ty == Type::I128 { Op::Concat } else { Op::Aggregate };
        let value = self.function.add(op, ty, parts, Detail::None);
        self.mark_place(value);
        value
    }

    /// The value of an illegal type whose parts `make` gives, from their indices and types.
    pub(super) fn build(&mut self, ty: Type, mut make: impl FnMut(&mut Self, usize, Type) -> Value) -> Value {
        let count = self.part_count(ty);
        let part = |index| {
            let ty = self.part_type(ty, index);
            self.refuse_if_overgrown(ty).unwrap_or_else(|| make(self, index, ty))
        };
        let parts: Values = (0..count).map(part).collect();
        self.join(ty, &parts)
    }

    /// A part of a value of an illegal type. This lists no instruction, unless the value is a packed vector.
    pub(super) fn part(&mut self, value: Value, index: usize) -> Value {
        let node = self.function[value];
        let ty = self.part_type(node.ty, index);
        match node.op {
            _ if self.is_packed(value) => self.unpack_lane(value, index),
            Op::Const if let (true, Some(bits)) = (node.ty.is_vector(), self.function.constant(value)) => {
                self.function.add_constant(ty, bits >> (index as u32 * ty.bits()))
            }
            Op::Const => self.constant(ty, self.function.limbs(value)[index]),
            Op::Zero if ty.is_scalar() => self.constant(ty, 0),
            Op::Zero | Op::Undef | Op::Poison => self.function.add_leaf(node.op, ty, Detail::None),
            _ => self.function.args(value)[index],
        }
    }

    pub(super) fn parts(&mut self, value: Value) -> Values {
        (0..self.part_count(self.ty(value))).map(|index| self.part(value, index)).collect()
    }

    /// The legal values that make up a value of any type, in order.
    pub(super) fn legal_parts(&mut self, value: Value) -> Values {
        if is_legal(self.ty(value)) {
            return Values::from_slice(&[value]);
        }
        if self.can_pack(self.ty(value)) {
            return self.phi_registers(value);
        }
        self.parts(value).into_iter().flat_map(|part| self.legal_parts(part)).collect()
    }

    /// The integer of any width that has these limbs.
    pub(super) fn integer(&mut self, ty: Type, limbs: &[Value]) -> Value {
        if is_legal(ty) { limbs[0] } else { self.join(ty, limbs) }
    }

    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.add_constant(ty, bits.into())
    }

    /// A scalar with 0 for what is `undef` or `poison` in it, so that two uses agree and its neighbours in a register
    /// stay defined.
    pub(super) fn settle(&mut self, value: Value) -> Value {
        let node = self.function[value];
        if !is_legal(node.ty) {
            self.build(node.ty, |this, index, _| {
                let part = this.part(value, index);
                this.settle(part)
            })
        } else if matches!(node.op, Op::Undef | Op::Poison) {
            self.constant(node.ty, 0)
        } else {
            value
        }
    }
}
