//! `compile --certify` and `downright validate`, as a user runs them.

#![cfg(feature = "verify")]

mod assembly;
mod bitcode;
mod certificate;
mod command_line;
mod faults;
mod frames;
mod globals;
mod inlining;
mod pairs;
mod random_pairs;
mod user;
