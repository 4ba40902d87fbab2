//! Types, compared by id.

mod queries;

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::interner::Interner;
use crate::layout::CompoundLayout;

/// A type. Scalars and vectors spell themselves out in the id, so hot code and rules need no table; arrays, structs
/// and function types are interned in [`Types`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type(u32);

// The id is `tag:3 lanes:13 payload:16`, or `tag:3 index:29` for a compound type. A scalar has 0 lanes.
const TAG_SHIFT: u32 = 29;
const LANES_SHIFT: u32 = 16;
const LANES_MASK: u32 = Type::MAX_LANES << LANES_SHIFT;
const SPECIAL: u32 = 0;
const INT: u32 = 1;
const FLOAT: u32 = 2;
const POINTER: u32 = 3;
const COMPOUND: u32 = 4;

/// A [`Type`], taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    Int(u32),
    Float(FloatFormat),
    Pointer {
        address_space: u32,
    },
    Vector {
        lanes: u32,
        element: Type,
    },
    /// See [`Types::compound`].
    Compound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
    PpcDoubleDouble,
}

impl FloatFormat {
    pub const ALL: [Self; 7] =
        [Self::Half, Self::BFloat, Self::Single, Self::Double, Self::X87, Self::Quad, Self::PpcDoubleDouble];

    /// LLVM's keyword, the width, and the width of the exponent.
    const fn row(self) -> (&'static str, u32, u32) {
        match self {
            Self::Half => ("half", 16, 5),
            Self::BFloat => ("bfloat", 16, 8),
            Self::Single => ("float", 32, 8),
            Self::Double => ("double", 64, 11),
            Self::X87 => ("x86_fp80", 80, 15),
            Self::Quad => ("fp128", 128, 15),
            Self::PpcDoubleDouble => ("ppc_fp128", 128, 11),
        }
    }

    pub const fn keyword(self) -> &'static str {
        self.row().0
    }

    pub const fn bits(self) -> u32 {
        self.row().1
    }

    pub const fn exponent_bits(self) -> u32 {
        self.row().2
    }

    /// The bits of precision, the leading one included. A pair of doubles has no fixed precision.
    pub const fn mantissa_bits(self) -> Option<u32> {
        match self {
            Self::PpcDoubleDouble => None,
            Self::X87 => Some(64),
            _ => Some(self.bits() - self.exponent_bits()),
        }
    }
}

impl Type {
    pub const MAX_INT_BITS: u32 = 0xffff;
    pub const MAX_LANES: u32 = 0x1fff;
    pub const MAX_ADDRESS_SPACE: u32 = 0xffff;

    pub const VOID: Self = Self::tagged(SPECIAL, 0);
    pub const LABEL: Self = Self::tagged(SPECIAL, 1);
    pub const METADATA: Self = Self::tagged(SPECIAL, 2);
    pub const TOKEN: Self = Self::tagged(SPECIAL, 3);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const HALF: Self = Self::float(FloatFormat::Half);
    pub const FLOAT: Self = Self::float(FloatFormat::Single);
    pub const DOUBLE: Self = Self::float(FloatFormat::Double);
    pub const FP80: Self = Self::float(FloatFormat::X87);
    pub const FP128: Self = Self::float(FloatFormat::Quad);
    pub const PTR: Self = Self::pointer(0);

    const fn tagged(tag: u32, rest: u32) -> Self {
        Self(tag << TAG_SHIFT | rest)
    }

    const fn tag(self) -> u32 {
        self.0 >> TAG_SHIFT
    }

    const fn payload(self) -> u32 {
        self.0 & 0xffff
    }

    pub const fn int(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= Self::MAX_INT_BITS);
        Self::tagged(INT, bits)
    }

    pub const fn float(format: FloatFormat) -> Self {
        Self::tagged(FLOAT, format as u32)
    }

    pub const fn pointer(address_space: u32) -> Self {
        assert!(address_space <= Self::MAX_ADDRESS_SPACE);
        Self::tagged(POINTER, address_space)
    }

    pub const fn vector(lanes: u32, element: Self) -> Self {
        assert!(lanes >= 1 && lanes <= Self::MAX_LANES && element.is_scalar());
        Self(element.0 | lanes << LANES_SHIFT)
    }

    pub const fn kind(self) -> TypeKind {
        match (self.tag(), self.lanes()) {
            (COMPOUND, _) => TypeKind::Compound,
            (_, Some(lanes)) => TypeKind::Vector { lanes, element: self.element() },
            (INT, _) => TypeKind::Int(self.payload()),
            (FLOAT, _) => TypeKind::Float(FloatFormat::ALL[self.payload() as usize]),
            (POINTER, _) => TypeKind::Pointer { address_space: self.payload() },
            _ => [TypeKind::Void, TypeKind::Label, TypeKind::Metadata, TypeKind::Token][self.payload() as usize],
        }
    }

    pub const fn is_int(self) -> bool {
        self.0 >> LANES_SHIFT == INT << (TAG_SHIFT - LANES_SHIFT)
    }

    pub const fn is_float(self) -> bool {
        self.0 >> LANES_SHIFT == FLOAT << (TAG_SHIFT - LANES_SHIFT)
    }

    pub const fn is_pointer(self) -> bool {
        self.0 >> LANES_SHIFT == POINTER << (TAG_SHIFT - LANES_SHIFT)
    }

    pub const fn is_scalar(self) -> bool {
        self.is_int() | self.is_float() | self.is_pointer()
    }

    pub const fn is_vector(self) -> bool {
        self.lanes().is_some()
    }

    pub const fn is_compound(self) -> bool {
        self.tag() == COMPOUND
    }

    pub const fn float_format(self) -> Option<FloatFormat> {
        if self.is_float() { Some(FloatFormat::ALL[self.payload() as usize]) } else { None }
    }

    pub const fn lanes(self) -> Option<u32> {
        if self.is_compound() || self.0 & LANES_MASK == 0 { None } else { Some((self.0 & LANES_MASK) >> LANES_SHIFT) }
    }

    /// A vector's element; any other type is its own.
    pub const fn element(self) -> Self {
        if self.is_compound() { self } else { Self(self.0 & !LANES_MASK) }
    }

    /// `element`, in as many lanes as this type has.
    pub const fn with_element(self, element: Self) -> Self {
        match self.lanes() {
            Some(lanes) => Self::vector(lanes, element),
            None => element,
        }
    }

    /// The width of a scalar or vector, and 0 for anything else. Both targets have 64-bit pointers.
    pub const fn bits(self) -> u32 {
        let element = match self.tag() {
            INT => self.payload(),
            FLOAT => FloatFormat::ALL[self.payload() as usize].bits(),
            POINTER => 64,
            _ => 0,
        };
        match self.lanes() {
            Some(lanes) => element * lanes,
            None => element,
        }
    }
}

/// Shows scalars and vectors as LLVM does. A compound type needs its table: see [`Types::display`].
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.kind() {
            TypeKind::Void => out.write_str("void"),
            TypeKind::Label => out.write_str("label"),
            TypeKind::Metadata => out.write_str("metadata"),
            TypeKind::Token => out.write_str("token"),
            TypeKind::Int(bits) => write!(out, "i{bits}"),
            TypeKind::Float(format) => out.write_str(format.keyword()),
            TypeKind::Pointer { address_space: 0 } => out.write_str("ptr"),
            TypeKind::Pointer { address_space } => write!(out, "ptr addrspace({address_space})"),
            TypeKind::Vector { lanes, element } => write!(out, "<{lanes} x {element}>"),
            TypeKind::Compound => out.write_str("an aggregate"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Array {
        length: u64,
        element: Type,
    },
    Struct(StructBody),
    /// A struct that its name identifies; [`Types::struct_body`] has its fields.
    Named {
        name: Box<[u8]>,
        slot: u32,
    },
    Function(FunctionType),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    pub fields: Box<[Type]>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

/// The compound types of a module.
#[derive(Debug, Default)]
pub struct Types {
    compounds: Interner<Compound, OnceLock<CompoundLayout>>,
    named: boxcar::Vec<Type>,
    bodies: boxcar::Vec<OnceLock<StructBody>>,
}

impl Types {
    pub fn intern(&self, compound: &Compound) -> Type {
        Type::tagged(COMPOUND, self.compounds.intern(compound))
    }

    pub fn array(&self, length: u64, element: Type) -> Type {
        self.intern(&Compound::Array { length, element })
    }

    pub fn structure(&self, fields: &[Type], packed: bool) -> Type {
        self.intern(&Compound::Struct(StructBody { fields: fields.into(), packed }))
    }

    pub fn function(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        self.intern(&Compound::Function(FunctionType { result, params: params.into(), variadic }))
    }

    /// A new named struct, opaque until [`Types::set_body`].
    pub fn opaque(&self, name: &[u8]) -> Type {
        let ty = self.intern(&Compound::Named { name: name.into(), slot: self.bodies.push(OnceLock::new()) as u32 });
        self.named.push(ty);
        ty
    }

    /// The named structs, in the order of their making.
    pub fn named(&self) -> impl Iterator<Item = Type> {
        self.named.iter().map(|(_, &ty)| ty)
    }

    /// Gives an opaque struct its body, or hands the body back if `named` is no opaque struct or would contain itself.
    pub fn set_body(&self, named: Type, body: StructBody) -> Result<(), StructBody> {
        if self.any_contains(&body.fields, named) { Err(body) } else { self.set_body_unchecked(named, body) }
    }

    /// For the reader, which looks for cycles once, when every struct has its body.
    pub(crate) fn set_body_unchecked(&self, named: Type, body: StructBody) -> Result<(), StructBody> {
        match self.compound(named) {
            Some(Compound::Named { slot, .. }) => self.bodies[*slot as usize].set(body),
            _ => Err(body),
        }
    }

    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        ty.is_compound().then(|| self.compounds.get(ty.0 & !(COMPOUND << TAG_SHIFT)))
    }

    pub(crate) fn layout_cache(&self, ty: Type) -> Option<&OnceLock<CompoundLayout>> {
        ty.is_compound().then(|| self.compounds.note(ty.0 & !(COMPOUND << TAG_SHIFT)))
    }

    pub fn struct_body(&self, ty: Type) -> Option<&StructBody> {
        match self.compound(ty)? {
            Compound::Struct(body) => Some(body),
            Compound::Named { slot, .. } => self.bodies[*slot as usize].get(),
            _ => None,
        }
    }

    pub fn function_type(&self, ty: Type) -> Option<&FunctionType> {
        match self.compound(ty)? {
            Compound::Function(function) => Some(function),
            _ => None,
        }
    }

    /// How many members an array or struct has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.compound(ty)? {
            Compound::Array { length, .. } => Some(*length),
            _ => Some(self.struct_body(ty)?.fields.len() as u64),
        }
    }

    /// The type of an array's or struct's member.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.compound(ty)? {
            Compound::Array { length, element } => (index < *length).then_some(*element),
            _ => self.struct_body(ty)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }
}
