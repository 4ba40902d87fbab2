//! How values cross a call: what legalisation needs to know of a calling convention.
//!
//! An aggregate travels as its scalars and vectors, in order, and each of those as one or more *pieces* that fit a
//! register. In a legalised function the parameters, the arguments of calls and the operands of `ret` are pieces,
//! while [`Signature`]s keep the types that the source gave. A call whose result is one piece has that piece's type.
//! Otherwise it is `void` and [`Op::Piece`](crate::Op::Piece)s follow it at once. The results of an `invoke` are
//! always `Piece`s, first in a normal successor that has no other predecessor and no phi. A `landingpad` is followed
//! by pieces 0 and 1.

use crate::{Attribute, AttributeSet, Module, Param, Signature, Type};

/// Calls `visit` on each scalar or vector in a value of type `ty`, in order.
pub fn for_each_leaf(module: &Module, ty: Type, visit: &mut impl FnMut(Type)) {
    match module.types.member_count(ty) {
        Some(count) => (0..count)
            .filter_map(|index| module.types.member(ty, index))
            .for_each(|member| for_each_leaf(module, member, visit)),
        None if ty == Type::VOID => {}
        None => visit(ty),
    }
}

/// How a scalar or vector becomes pieces: it is widened to `container`, whose bits are then cut, from the low end,
/// into `count` values of type `piece`.
///
/// An integer is widened as `zeroext` or `signext` says, and otherwise with arbitrary bits, except that an `i1` gets
/// zeros, as the AAPCS64 requires. A vector's lanes are widened with arbitrary bits, and arbitrary lanes follow them.
/// A full vector register is a piece of type `fp128`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carrier {
    pub container: Type,
    pub piece: Type,
    pub count: u32,
}

impl Carrier {
    /// A value that travels as it is.
    pub fn whole(ty: Type) -> Self {
        Self { container: ty, piece: ty, count: 1 }
    }
}

/// What a function's named parameters use up, which is where its variable arguments start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Used {
    pub general: u32,
    pub vector: u32,
    pub stack_bytes: u32,
}

/// The layout of `va_list`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaList {
    SystemV,
    Aapcs,
}

pub trait Passing: Sync {
    /// How a scalar or vector travels, or `None` if the target cannot pass it.
    fn carrier(&self, ty: Type, attributes: &AttributeSet) -> Option<Carrier>;

    /// Whether a result fits the result registers. If not, legalisation returns it through a hidden `sret` pointer.
    fn returns_in_registers(&self, module: &Module, signature: &Signature) -> bool;

    fn used_by(&self, module: &Module, signature: &Signature) -> Used;

    fn va_list(&self) -> VaList;
}

/// If the result does not fit registers, the signature that returns it through a hidden `sret` pointer instead. The
/// pointer is the first parameter. A legalised call has this signature, while a function's global keeps its own.
pub fn demoted(module: &Module, passing: &dyn Passing, signature: &Signature) -> Option<Signature> {
    let result = signature.result.ty;
    if result == Type::VOID || passing.returns_in_registers(module, signature) {
        return None;
    }
    let attributes = AttributeSet { flags: Attribute::SRET, pointee: Some(result), ..AttributeSet::default() };
    let hidden = Param { ty: Type::PTR, attrs: module.intern_attributes(&attributes) };
    Some(Signature {
        result: Type::VOID.into(),
        params: [hidden].iter().chain(&signature.params).copied().collect(),
        fixed: signature.fixed.map(|fixed| fixed + 1),
        ..*signature
    })
}
