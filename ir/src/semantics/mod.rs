//! The meaning of each operation, written once over a [`Domain`] of values.

mod concrete;
mod domain;
mod float;
mod ieee;
pub mod known;
mod scalar;
#[cfg(test)]
mod tests;

pub use concrete::Concrete;
pub use domain::{Bits, Domain, FloatOp, Primitive, Rounding, Term};
pub use float::Float;
pub use scalar::{Outcome, Scalar, evaluate, fold};
