//! Downright in real builds, as a user runs it.

mod command;
mod compiler;
mod limits;
#[cfg(feature = "verify")]
mod manual;
mod mishaps;
mod names;
mod shell;
mod systems;
