//! What to compile for, and how.

use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::{CostModel, Rules, Target, Timings};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// By default the module's own target, or the host if it names none.
    pub target: Option<Target>,
    pub level: Level,
    pub emit: Emit,
    pub rules: Rules,
    /// For the optimiser.
    pub costs: Option<CostModel>,
    /// Is added to as the compiler works.
    pub timings: Option<Arc<Timings>>,
    /// By default one for each processor. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// Puts each function in a section of its own.
    pub function_sections: bool,
    /// Puts each variable in a section of its own.
    pub data_sections: bool,
    /// Optimises without the rewrite rules, which shows what they are worth, or whether one is behind a change.
    pub no_rewrites: bool,
    /// Adds to the object the certificate that validation needs. The code and data stay the same.
    pub certify: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Level {
    /// Compile quickly
    #[value(name = "0")]
    O0,
    /// Optimise
    #[default]
    #[value(name = "2")]
    O2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// An ELF object
    #[default]
    Obj,
    /// The IR that instructions are selected from
    Ir,
    /// Each function after register allocation, as one list
    Linear,
    /// The instructions, each with the rule behind it
    Asm,
    /// Each rule instance, and whether it fired
    Rules,
}
