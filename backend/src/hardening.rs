//! The protections that a module or function asks for.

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
