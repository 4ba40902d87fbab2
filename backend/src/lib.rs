//! Downright's instruction selection, register allocation and object files.

mod compiled;
mod hardening;

pub use compiled::{Compiled, Covered, Exceptions, Referent, Unwind};
pub use hardening::{Hardening, Signing};
