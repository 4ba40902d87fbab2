//! Downright in real builds, as a user runs it.

mod command;
mod compiler;
mod shell;
mod systems;
