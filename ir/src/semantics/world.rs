//! What an instruction needs besides its operands. The interpreter supplies actual memory, and the validator terms.

use super::{Bits, Domain, Lanes, Scalar};
use crate::{Flags, MemoryUse, Op, Symbol, Type, Value};

/// Why a run cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("undefined behaviour: {0}")]
    Undefined(&'static str),
    #[error("{0} is not modelled")]
    Unmodelled(String),
    #[error("what happens next depends on a value that the semantics leaves open")]
    Undecided,
    #[error("the run is too long")]
    OutOfFuel,
    #[error("the program exits with status {0}")]
    Exit(i32),
}

impl Halt {
    pub fn unmodelled(what: impl Into<String>) -> Self {
        Self::Unmodelled(what.into())
    }
}

pub type Run<T> = Result<T, Halt>;

/// The bytes that a pointer's provenance covers.
#[derive(Clone, Copy)]
pub struct Extent<'d> {
    pub start: Bits<'d>,
    pub size: Bits<'d>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    Read,
    Write,
}

impl Use {
    /// Whether a function with the effects `function` may do this through a parameter with the effects `parameter`,
    /// or else through a pointer that comes from no parameter.
    pub fn is_allowed(self, function: MemoryUse, parameter: Option<MemoryUse>) -> bool {
        let (argument, other) = match self {
            Self::Read => (MemoryUse::READS_ARGUMENTS, MemoryUse::READS_OTHER),
            Self::Write => (MemoryUse::WRITES_ARGUMENTS, MemoryUse::WRITES_OTHER),
        };
        parameter.map_or(function.contains(other), |parameter| (function & parameter).contains(argument))
    }
}

/// The state of one run. Memory is touched only after [`World::require`] has seen that it may be.
pub trait World<'d> {
    fn domain(&self) -> &'d dyn Domain;

    /// The value of bits that have only one.
    fn known(&self, bits: Bits<'d>) -> Option<u128>;

    /// The run has undefined behaviour unless `holds`.
    fn require(&mut self, holds: Bits<'d>, fault: &'static str) -> Run<()>;

    /// The run has undefined behaviour if these bits depend on what is picked for an `undef`.
    fn rely_on(&mut self, _: Bits<'d>) -> Run<()> {
        Ok(())
    }

    /// A parameter, or an instruction that has run.
    fn value(&mut self, value: Value) -> Lanes<'d>;

    fn address_of(&mut self, symbol: Symbol) -> Run<Scalar<'d>>;

    /// One use of `undef`.
    fn undef(&mut self, ty: Type) -> Scalar<'d>;

    /// What a store puts above a value whose width is no multiple of 8. The machine decides it, not the compiler.
    fn filler(&mut self, width: u32) -> Bits<'d>;

    /// The provenance of a pointer that is made from this integer.
    fn provenance_at(&mut self, address: Bits<'d>) -> Run<Bits<'d>>;

    fn extent(&mut self, pointer: Scalar<'d>) -> Run<Extent<'d>>;

    fn is_alive(&mut self, pointer: Scalar<'d>) -> Run<Bits<'d>>;

    /// Whether the object, and the attributes that the pointer came under, allow this use.
    fn permits(&mut self, pointer: Scalar<'d>, kind: Use) -> Run<Bits<'d>>;

    /// Starts or ends the life of a stack slot. It starts uninitialised.
    fn set_alive(&mut self, pointer: Scalar<'d>, is_alive: bool) -> Run<()>;

    /// A scalar of whole bytes, which is poison if any of them is. A pointer has the provenance of its first byte, or
    /// if that has none, that of [`World::provenance_at`].
    fn read(&mut self, pointer: Scalar<'d>, ty: Type) -> Run<Scalar<'d>>;

    /// `value` is of whole bytes.
    fn write(&mut self, pointer: Scalar<'d>, value: Scalar<'d>) -> Run<()>;

    /// With no `byte`, the bytes become uninitialised.
    fn fill(&mut self, pointer: Scalar<'d>, byte: Option<Scalar<'d>>, length: Bits<'d>) -> Run<()>;

    /// As if through a buffer. Each byte keeps its poison and provenance.
    fn copy(&mut self, to: Scalar<'d>, from: Scalar<'d>, length: Bits<'d>) -> Run<()>;

    /// Whether two pointers plainly reach different objects.
    fn are_apart(&self, _: Scalar<'d>, _: Scalar<'d>) -> bool {
        false
    }

    /// Sees each pointer that is about to be accessed, and may put an equal one in its place.
    fn locate(&mut self, pointer: Scalar<'d>, _: Use) -> Scalar<'d> {
        pointer
    }

    /// Sees the pointers whose addresses an operation is about to turn into an integer or compare.
    fn observe(&mut self, _: Op, _: &mut [Scalar<'d>]) {}

    /// Is told what the choices that follow are for.
    fn choosing_for(&self, _: Op, _: &[Scalar<'d>]) {}

    /// The result of an operation whose [flags](Flags::INEXACT) allow others than `exact`.
    fn approximate(&mut self, op: Op, flags: Flags, operands: &[Scalar<'d>], exact: Bits<'d>) -> Bits<'d>;
}
