//! How values cross a call: what legalisation needs to know of a calling convention.
//!
//! An aggregate travels as its scalars and vectors, in order, and each of those as one or more *pieces* that fit a
//! register. In a legalised function the parameters, the arguments of calls and the operands of `ret` are pieces,
//! while [`Signature`]s keep the types that the source gave. A call whose result is one piece has that piece's type.
//! Otherwise it is `void` and [`Op::Piece`](crate::Op::Piece)s follow it at once. The results of an `invoke` are
//! always `Piece`s, first in a normal successor that has no other predecessor and no phi. A `landingpad` is followed
//! by pieces 0 and 1.

use std::borrow::Cow;

use crate::{Attribute, AttributeSet, Function, Module, Param, Signature, Type, Value};

/// The attributes that change how an argument or result travels.
const PLACING: Attribute = Attribute::ZEROEXT
    .union(Attribute::SIGNEXT)
    .union(Attribute::INREG)
    .union(Attribute::SRET)
    .union(Attribute::BYVAL)
    .union(Attribute::NEST);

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

impl Function {
    /// How a call passes its values. One that names a function, with that function's type, also has the attributes
    /// of its declaration.
    pub fn call_signature(&self, module: &Module, call: Value) -> Cow<'_, Signature> {
        let own = &self.call_site(call).signature;
        let mut signature = Cow::Borrowed(own);
        let has_own_type = |declared: &&Signature| {
            own.result.ty == declared.result.ty
                && own.fixed == declared.fixed
                && (own.fixed.is_some() || own.params.len() == declared.params.len())
                && own.params.iter().zip(&declared.params).all(|(own, declared)| own.ty == declared.ty)
        };
        let declared = self.callee(call).and_then(|callee| module.globals[callee].signature());
        let Some(declared) = declared.filter(has_own_type) else { return signature };
        let pairs = [(&own.result, &declared.result)].into_iter().chain(own.params.iter().zip(&declared.params));
        for (index, (own, declared)) in pairs.enumerate().filter(|(_, (own, declared))| own.attrs != declared.attrs) {
            let (own, declared) = (module.attributes(own.attrs), module.attributes(declared.attrs));
            let missing = declared.flags.intersection(PLACING).difference(own.flags);
            if !missing.is_empty() {
                let (pointee, align) = (own.pointee.or(declared.pointee), own.align.or(declared.align));
                let joined = AttributeSet { flags: own.flags | missing, pointee, align, ..own.clone() };
                let Signature { result, params, .. } = signature.to_mut();
                index.checked_sub(1).map_or(result, |at| &mut params[at]).attrs = module.intern_attributes(&joined);
            }
        }
        signature
    }
}
