//! The library, and the commands that are thin layers over it. These tests also run without the `verify` feature.

mod agreement;
mod interpret;
mod jit;
mod opt;
mod rules;
#[path = "../validate/user.rs"]
#[expect(dead_code, reason = "the tests of validation use the rest")]
mod user;
