//! The protections that a function asks for, as the compiler and the validator both read them.

use downright_ir::{AttributeSet, Error, GlobalId, Module};

use crate::Target;

const DEFAULT_PROBE_INTERVAL: u32 = 4096;
const STACK_ALIGN: u32 = 16;

/// What a function's own code must do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hardening {
    /// Mark each place that an indirect branch may reach, with `endbr64` or `bti`.
    pub mark_targets: bool,
    pub sign_return: Signing,
    /// Touch the stack at least once in this many bytes as it grows.
    pub probe_interval: Option<u32>,
}

/// When AArch64 signs the return address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signing {
    #[default]
    Never,
    WhenSaved,
    Always,
}

impl Hardening {
    pub fn of(module: &Module, function: GlobalId, target: Target) -> Result<Self, Error> {
        let global = &module.globals[function];
        let attributes = module.function_attributes(global);
        let (mark_targets, sign_return) = match target {
            Target::X86_64 => (module.int_flag("cf-protection-branch") != 0, Signing::Never),
            Target::AArch64 => (marks_branch_targets(module, attributes), signing(module, attributes, global.line)?),
        };
        Ok(Self { mark_targets, sign_return, probe_interval: probe_interval(module, attributes, global.line)? })
    }
}

/// On AArch64 a flag of 1 holds for each function that says nothing. A flag of 2 leaves it to their attributes.
fn is_default(module: &Module, key: &str) -> bool {
    module.int_flag(key) == 1
}

fn marks_branch_targets(module: &Module, attributes: &AttributeSet) -> bool {
    const KEY: &str = "branch-target-enforcement";
    attributes.string(KEY).map_or_else(|| is_default(module, KEY), |value| value != "false")
}

fn signing(module: &Module, attributes: &AttributeSet, line: u32) -> Result<Signing, Error> {
    match attributes.string("sign-return-address") {
        Some("none") => Ok(Signing::Never),
        Some("non-leaf") => Ok(Signing::WhenSaved),
        Some("all") => Ok(Signing::Always),
        Some(other) => Err(Error::unsupported_attribute(line, "sign-return-address", other)),
        None if !is_default(module, "sign-return-address") => Ok(Signing::Never),
        None if module.int_flag("sign-return-address-all") != 0 => Ok(Signing::Always),
        None => Ok(Signing::WhenSaved),
    }
}

/// A function that names a routine to probe with gets the same probes inline.
fn probe_interval(module: &Module, attributes: &AttributeSet, line: u32) -> Result<Option<u32>, Error> {
    const SIZE: &str = "stack-probe-size";
    if attributes.string("probe-stack").is_none() && module.flag("probe-stack").is_none() {
        return Ok(None);
    }
    let interval = match attributes.string(SIZE) {
        Some(size) => size.parse().map_err(|_| Error::unsupported_attribute(line, SIZE, size))?,
        None => u32::try_from(module.int_flag(SIZE)).ok().filter(|&size| size > 0).unwrap_or(DEFAULT_PROBE_INTERVAL),
    };
    Ok(Some((interval - interval % STACK_ALIGN).max(STACK_ALIGN)))
}
