//! Where a type's bytes lie in memory.

use serde::{Deserialize, Serialize};

use crate::{Compound, Module, Type, TypeKind};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Align {
    log2: u8,
}

impl Align {
    pub const ONE: Self = Self { log2: 0 };

    pub const fn new(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() { Some(Self { log2: bytes.trailing_zeros() as u8 }) } else { None }
    }

    /// The least alignment of at least `bytes`.
    pub const fn covering(bytes: u64) -> Self {
        Self { log2: bytes.next_power_of_two().trailing_zeros() as u8 }
    }

    pub const fn bytes(self) -> u64 {
        1 << self.log2
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Self {
        Self { log2: self.log2.min(offset.trailing_zeros() as u8) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The distance between neighbours in an array, tail padding included.
    pub size: u64,
    pub align: Align,
}

/// The module's `target datalayout`.
#[derive(Clone, Debug, Default)]
pub struct DataLayout {
    pub text: Option<String>,
}

impl Module {
    /// The size and alignment of a type, or `None` if it is unsized or larger than the address space.
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        match (ty.kind(), self.types.compound(ty)) {
            (TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token, _) => None,
            (_, Some(&Compound::Array { length, element })) => {
                let element = self.layout(element)?;
                Some(Layout { size: element.size.checked_mul(length)?, align: element.align })
            }
            (_, Some(_)) => Some(self.lay_out_struct(ty, usize::MAX)?.0),
            (kind, None) => {
                let bytes = u64::from(ty.bits().div_ceil(8));
                let align = Align::covering(if matches!(kind, TypeKind::Int(_)) { bytes.min(16) } else { bytes });
                Some(Layout { size: bytes.next_multiple_of(align.bytes()), align })
            }
        }
    }

    /// How many bytes a store of the type may overwrite.
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        if ty.bits() > 0 { Some(ty.bits().div_ceil(8).into()) } else { Some(self.layout(ty)?.size) }
    }

    /// The offset of an array's or struct's member.
    pub fn member_offset(&self, ty: Type, index: u64) -> Option<u64> {
        match self.types.compound(ty)? {
            Compound::Array { element, .. } => self.layout(*element)?.size.checked_mul(index),
            _ => self.lay_out_struct(ty, index as usize)?.1,
        }
    }

    fn lay_out_struct(&self, ty: Type, wanted: usize) -> Option<(Layout, Option<u64>)> {
        let body = self.types.struct_body(ty)?;
        let (mut size, mut align, mut offset) = (0u64, Align::ONE, None);
        for (index, &field) in body.fields.iter().enumerate() {
            let field = self.layout(field)?;
            if !body.packed {
                size = size.checked_next_multiple_of(field.align.bytes())?;
                align = align.max(field.align);
            }
            if index == wanted {
                offset = Some(size);
            }
            size = size.checked_add(field.size)?;
        }
        Some((Layout { size: size.checked_next_multiple_of(align.bytes())?, align }, offset))
    }
}
