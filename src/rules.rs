//! The built-in rules, as the build script compiled them.

use std::sync::LazyLock;

use downright_proofs::RuleSet;

use crate::Target;

pub(crate) fn built_in(target: Target) -> &'static RuleSet {
    macro_rules! embedded {
        ($name:literal) => {{
            static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
                RuleSet::from_embedded(include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".matcher")))
            });
            &RULES
        }};
    }
    match target {
        Target::X86_64 => embedded!("x86_64"),
        Target::AArch64 => embedded!("aarch64"),
    }
}
