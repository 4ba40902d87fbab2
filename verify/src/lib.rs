//! All that talks to Z3: the prover, and the gate that rules must pass.

mod library;

pub use library::{NoZ3, Z3};
