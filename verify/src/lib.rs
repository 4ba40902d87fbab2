//! All that talks to Z3: the prover, and the gate that rules must pass.

pub mod assembly;
pub mod elf;
mod flaw;
pub mod gate;
mod library;
pub mod refine;
mod simulate;
mod solver;
pub mod symbolic;
pub mod terms;
pub mod validate;

pub use flaw::Flaw;
pub use library::{NoZ3, Z3};
pub use solver::Answer;
