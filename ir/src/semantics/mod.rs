//! The meaning of each operation, written once over a [`Domain`] of values.

mod concrete;
mod domain;
mod float;
mod ieee;
pub mod known;
mod lanes;
mod scalar;
#[cfg(test)]
mod tests;

pub use concrete::Concrete;
pub use domain::{Bits, Domain, FloatOp, Primitive, Rounding, Term};
pub use float::Float;
pub use lanes::{Lanes, evaluate_lanes};
pub use scalar::{Outcome, Scalar, evaluate, fold};
