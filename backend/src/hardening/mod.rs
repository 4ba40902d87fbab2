//! The protections that a module or function asks for. What is not implemented is refused, never dropped.

mod floats;
mod refused;

use downright_ir::{Error, GlobalId, Module};
use downright_isa::{Hardening, Target};

pub(crate) use self::floats::check_float_use;

/// What a function's own code must do. Refuses one that asks for a protection or an ABI that is not implemented.
pub(crate) fn of(module: &Module, function: GlobalId, target: Target) -> Result<Hardening, Error> {
    let global = &module.globals[function];
    refused::check_function(module, global, module.function_attributes(global))?;
    Hardening::of(module, function, target)
}

/// Refuses a module whose flags ask for a protection or an ABI that is not implemented.
pub fn check_module(module: &Module, target: Target) -> Result<(), Error> {
    refused::check_flags(module, target)
}

/// The bits of the GNU property that tells the loader which protections it may turn on.
pub(crate) fn protections(module: &Module, target: Target) -> u32 {
    // In the order of their bits. A shadow stack asks only that each return goes back to its call.
    let flags: &[&str] = match target {
        Target::X86_64 => &["cf-protection-branch", "cf-protection-return"],
        Target::AArch64 => &["branch-target-enforcement", "sign-return-address", "guarded-control-stack"],
    };
    (0..).zip(flags).map(|(bit, key)| u32::from(module.int_flag(key) != 0) << bit).sum()
}
