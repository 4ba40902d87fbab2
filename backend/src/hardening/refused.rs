//! The attributes, target features and module flags that harden code or change its ABI, and are not implemented.

use downright_ir::{AttributeSet, Error, Global, GlobalKind, Module, ModuleFlagValue};
use downright_isa::Target;

const KEYWORDS: &[&str] = &[
    "fn_ret_thunk_extern",
    "hybrid_patchable",
    "safestack",
    "sanitize_memtag",
    "shadowcallstack",
    "speculative_load_hardening",
];

/// Each puts data before a function, or lists its instructions in a section.
const ATTACHMENTS: &[&str] = &["func_sanitize", "kcfi_type", "pcsections"];

/// The starts of the names of features that cannot be turned on.
const FEATURES: &[&str] = &[
    "call-saved-x",
    "execute-only",
    "fix-cortex-a53-835769",
    "harden-sls-",
    "ilp32",
    "lvi-",
    "reserve-",
    "retpoline",
    "seses",
    "strict-align",
    "tagged-globals",
    "tpidr",
];

fn is_refused_string(key: &str, value: &str) -> bool {
    match key {
        "aarch64-jump-table-hardening" | "branch-protection-pauth-lr" | "fentry-call" => value != "false",
        "function-instrument" => value != "xray-never",
        "patchable-function-entry" | "patchable-function-prefix" => value != "0",
        "sign-return-address-key" => value != "a_key",
        "zero-call-used-regs" => value != "skip",
        "indirect-tls-seg-refs"
        | "interrupt"
        | "mnop-mcount"
        | "mrecord-mcount"
        | "no_callee_saved_registers"
        | "no_caller_saved_registers"
        | "patchable-function"
        | "split-stack"
        | "xray-instruction-threshold" => true,
        // The first family is the state of the Scalable Matrix Extension.
        _ => ["aarch64_", "instrument-function-", "ptrauth-"].iter().any(|family| key.starts_with(family)),
    }
}

fn is_refused_flag(key: &str, value: &ModuleFlagValue, target: Target) -> bool {
    const SMALL_CODE_MODEL: i64 = 1;
    let is = |text: &str| matches!(value, ModuleFlagValue::String(value) if **value == *text);
    let is_number = |number| *value == ModuleFlagValue::Int(number);
    let on_x86 = target == Target::X86_64;
    match key {
        "Code Model" => !is_number(SMALL_CODE_MODEL),
        "override-stack-alignment" => !is_number(0) && !is_number(16),
        "stack-protector-guard" => !is(if on_x86 { "tls" } else { "global" }),
        "stack-protector-guard-offset" => !(on_x86 && is_number(40)),
        "stack-protector-guard-reg" => !(on_x86 && is("fs")),
        "stack-protector-guard-symbol" => true,
        "target-abi" => !is("") && !is("aapcs"),
        "aarch64-elf-pauthabi-platform"
        | "aarch64-elf-pauthabi-version"
        | "branch-protection-pauth-lr"
        | "function_return_thunk_extern"
        | "indirect_branch_cs_prefix"
        | "kcfi"
        | "ptrauth-elf-got"
        | "ptrauth-sign-personality"
        | "sign-return-address-with-bkey" => !is_number(0),
        // What one target's flags ask for, the other's code would lack.
        "cf-protection-branch" | "cf-protection-return" => !on_x86 && !is_number(0),
        "branch-target-enforcement" | "guarded-control-stack" | "sign-return-address" => on_x86 && !is_number(0),
        _ => false,
    }
}

/// Each feature's name with its sign. Of two mentions of a feature only the later is there.
pub fn features(attributes: &AttributeSet, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let all = attributes.string("target-features").unwrap_or_default().split(',');
    let last_mention = {
        let all = all.clone();
        move |name| all.clone().rfind(|feature| feature.get(1..) == Some(name))
    };
    all.filter_map(|feature| feature.get(1..)).filter(move |name| wanted(name)).filter_map(last_mention)
}

pub fn check_function(module: &Module, function: &Global, attributes: &AttributeSet) -> Result<(), Error> {
    let refuse = |kind: &str, name: &str| Err(Error::unsupported(function.line, format_args!("the {kind} `{name}`")));
    if let Some(keyword) = attributes.others.iter().find(|keyword| KEYWORDS.contains(&&***keyword)) {
        return refuse("attribute", keyword);
    }
    if let Some((key, value)) = attributes.strings.iter().find(|(key, value)| is_refused_string(key, value)) {
        return Err(Error::unsupported_attribute(function.line, key, value));
    }
    // These personalities read other tables than DWARF's.
    if let GlobalKind::Function { personality: Some(routine), .. } = function.kind
        && let name = &module.globals[routine].name
        && (name.ends_with(b"_sj0") || name.ends_with(b"_seh0"))
    {
        return refuse("personality", &String::from_utf8_lossy(name));
    }
    let is_refused = |name: &str| FEATURES.iter().any(|family| name.starts_with(family));
    if let Some(feature) = features(attributes, is_refused).find(|feature| feature.starts_with('+')) {
        return refuse("target feature", feature);
    }
    match function.metadata.iter().map(|&(kind, _)| module.name(kind)).find(|kind| ATTACHMENTS.contains(kind)) {
        Some(kind) => refuse("metadata", kind),
        None => Ok(()),
    }
}

pub fn check_flags(module: &Module, target: Target) -> Result<(), Error> {
    let Some(flag) = module.flags.iter().find(|flag| is_refused_flag(&flag.key, &flag.value, target)) else {
        return Ok(());
    };
    let value = match &flag.value {
        ModuleFlagValue::Int(number) => number.to_string(),
        ModuleFlagValue::String(text) => format!("\"{text}\""),
    };
    Err(Error::unsupported(flag.line, format_args!("on {}, the module flag `{}` = {value}", target.name(), flag.key)))
}
