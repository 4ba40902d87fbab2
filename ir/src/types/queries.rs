//! The usual questions about a type. [`Module::layout`](crate::Module::layout) answers those about its size.

use std::fmt;

use rustc_hash::FxHashSet;

use crate::spelling::{Identifier, separated};
use crate::{Compound, StructBody, Type, Types};

impl Type {
    /// The bits of precision of a float, or of a vector's floats.
    pub const fn mantissa_bits(self) -> Option<u32> {
        match self.element().float_format() {
            Some(format) => format.mantissa_bits(),
            None => None,
        }
    }

    /// Whether `bitcast` turns this type into `to`, which keeps every bit.
    pub fn can_bitcast_to(self, to: Self) -> bool {
        if self.element().is_pointer() || to.element().is_pointer() {
            self.element() == to.element() && self.bits() == to.bits()
        } else {
            self.bits() > 0 && self.bits() == to.bits()
        }
    }

    /// The type that C gives a value of this type when it is a variable argument.
    pub fn vararg_promotion(self) -> Self {
        match self {
            Self::FLOAT => Self::DOUBLE,
            _ if self.is_int() && self.bits() < 32 => Self::I32,
            _ => self,
        }
    }
}

impl Types {
    /// Whether the type is an array or a struct.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        ty.is_compound() && self.function_type(ty).is_none()
    }

    /// Whether the type is a named struct with no body yet.
    pub fn is_opaque(&self, ty: Type) -> bool {
        matches!(self.compound(ty), Some(Compound::Named { .. })) && self.struct_body(ty).is_none()
    }

    /// Whether there are values of the type: all but `void`, functions and opaque structs.
    pub fn is_first_class(&self, ty: Type) -> bool {
        ty != Type::VOID && self.function_type(ty).is_none() && !self.is_opaque(ty)
    }

    /// The types that this one is made of: an element, a struct's fields, or a function's result and parameters.
    pub fn contained(&self, ty: Type) -> impl Iterator<Item = Type> {
        let (first, rest): (_, &[Type]) = match self.compound(ty) {
            None => (ty.is_vector().then(|| ty.element()), &[]),
            Some(Compound::Array { element, .. }) => (Some(*element), &[]),
            Some(Compound::Function(function)) => (Some(function.result), &function.params),
            Some(_) => (None, self.struct_body(ty).map_or(&[], |body| &body.fields)),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// The type at the end of an `extractvalue` or `insertvalue` path.
    pub fn nested_member(&self, ty: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(ty, |ty, &index| self.member(ty, index.into()))
    }

    pub(super) fn any_contains(&self, roots: &[Type], wanted: Type) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = roots.to_vec();
        while let Some(ty) = pending.pop() {
            if seen.insert(ty) {
                pending.extend(self.contained(ty));
            }
        }
        seen.contains(&wanted)
    }

    /// Shows any type as LLVM does.
    pub fn display(&self, ty: Type) -> impl fmt::Display {
        fmt::from_fn(move |out| self.write(out, ty))
    }

    pub(crate) fn display_body(&self, body: &StructBody) -> impl fmt::Display {
        let (open, close) = if body.packed { ("<{", "}>") } else { ("{", "}") };
        let pad = if body.fields.is_empty() { "" } else { " " };
        fmt::from_fn(move |out| write!(out, "{open}{pad}{}{pad}{close}", self.display_list(&body.fields)))
    }

    pub(crate) fn display_list(&self, types: &[Type]) -> impl fmt::Display {
        separated(types, |out, &ty| self.write(out, ty))
    }

    fn write(&self, out: &mut fmt::Formatter, ty: Type) -> fmt::Result {
        match self.compound(ty) {
            None => write!(out, "{ty}"),
            Some(Compound::Array { length, element }) => write!(out, "[{length} x {}]", self.display(*element)),
            Some(Compound::Struct(body)) => write!(out, "{}", self.display_body(body)),
            Some(Compound::Named { name, .. }) => write!(out, "%{}", Identifier::name_or_number(name)),
            Some(Compound::Function(function)) => {
                let rest = crate::spelling::ellipsis(function.variadic, function.params.len());
                write!(out, "{} ({}{rest})", self.display(function.result), self.display_list(&function.params))
            }
        }
    }
}
