//! Proves that a function's code does what its source says.
#![allow(dead_code)]

use downright_ir::{Function, Module};
use downright_proofs::RuleSet;
use downright_proofs::certificate::Hint;

use crate::elf::Image;
use crate::{Flaw, NoZ3};

pub struct Context<'c> {
    pub module: &'c Module,
    pub image: &'c Image<'c>,
    pub rules: &'c RuleSet,
    pub prover: &'c Prover,
}

pub struct Prover;

impl Prover {
    pub fn new() -> Self {
        Self
    }

    pub fn solver_calls(&self) -> usize {
        0
    }

    pub fn failure(&self) -> Option<NoZ3> {
        None
    }
}

pub fn check(_: &Context, _: &Function, _: &[Hint]) -> Result<(), Flaw> {
    Err(Flaw::unknown("code cannot be checked yet"))
}
