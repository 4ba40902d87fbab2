//! The initialisers of globals. Constants inside functions are [`Node`](crate::Node)s.

use crate::{Block, Flags, GlobalId, Op, Type};

/// An address that the linker supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Global(GlobalId),
    /// `blockaddress`.
    Block(GlobalId, Block),
}

/// A constant whose type its owner knows.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// `zeroinitializer` or `null`.
    Zero,
    Undef,
    Poison,
    /// An integer or float, in 64-bit limbs from the low end.
    Bits(smallvec::SmallVec<[u64; 2]>),
    /// An array of integers or floats, as it lies in memory.
    Data(Vec<u8>),
    /// The members of an array or struct, or the lanes of a vector.
    Aggregate(Vec<Constant>),
    Address(Address),
    /// A constant expression. `getelementptr` is a [`Op::PtrAdd`] here too.
    Expression {
        op: Op,
        flags: Flags,
        operands: Vec<(Type, Constant)>,
    },
}

impl Constant {
    /// The members of a [`Constant::Data`] whose elements take `width` bytes each.
    pub fn numbers(data: &[u8], width: usize) -> impl Iterator<Item = Self> + Clone {
        let limb = |bytes: &[u8]| bytes.iter().rev().fold(0, |limb, &byte| limb << 8 | u64::from(byte));
        data.chunks(width).map(move |number| Self::Bits(number.chunks(8).map(limb).collect()))
    }
}
