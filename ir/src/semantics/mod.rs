//! The meaning of each operation, written once over a [`Domain`] of values.

mod builtin;
mod concrete;
mod data;
mod domain;
mod float;
mod ieee;
pub mod known;
mod lanes;
mod promises;
mod scalar;
mod step;
#[cfg(test)]
mod tests;
mod world;

pub use builtin::{Builtin, transfer};
pub use concrete::Concrete;
pub use data::{initial_byte, is_dereferenceable, load, reach, store};
pub use domain::{Bits, Domain, FloatOp, Primitive, Rounding, Term};
pub use float::Float;
pub use lanes::{Lanes, evaluate_lanes};
pub use promises::Promises;
pub use scalar::{Outcome, Scalar, evaluate, fold};
pub use step::{Code, compute};
pub use world::{Extent, Halt, Run, Use, World};
