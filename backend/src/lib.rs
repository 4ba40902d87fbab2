//! Downright's instruction selection, register allocation and object files.

mod aarch64;
mod allocate;
mod asm;
mod compiled;
mod emit;
mod frame;
mod hardening;
mod hints;
pub mod jit;
mod linear;
mod liveness;
mod mir;
mod object;
mod order;
mod pipeline;
mod polish;
mod prepare;
mod select;
mod target;
mod timings;
mod traits;
mod x86_64;

use downright_isa::{Hardening, Signing};

pub use compiled::{Compiled, Covered, Exceptions, Referent, Unwind};
pub use emit::{Draft, Emitted};
pub use hardening::check_module;
pub use hints::Outline;
pub use object::{ObjectOptions, write_object};
pub use pipeline::{Listing, Options, compile, list};
pub use timings::{Stage, Stopwatch, Timings};
