//! What is inlined and left out, and that the validator takes nothing of it on trust.

use downright::{Level, Target, ValidateOptions, Verdict};
use downright_proofs::certificate::Hint;
use object::{Object, ObjectSymbol};

use crate::certificate::{compile, configurations, hints};

const MODULE: &str = include_str!("data/inlining.ll");

fn unproved(module: &str, object: &[u8]) -> Vec<String> {
    let report = downright::validate(module.as_bytes(), object, &ValidateOptions::default()).unwrap();
    report.findings().filter(|finding| finding.verdict() != Verdict::Proved).map(|it| it.name.clone()).collect()
}

#[test]
fn only_what_may_be_is_inlined_or_left_out() {
    let callees = || MODULE.split("@calls_").skip(1).map(|rest| rest.split('(').next().unwrap());
    for (target, level) in configurations() {
        let object = compile(MODULE, target, level, true);
        let inlines = |name: &&str| {
            hints(&object, &format!("calls_{name}")).iter().any(|hint| matches!(hint, Hint::Inlined { .. }))
        };
        let file = object::File::parse(&*object).unwrap();
        let is_gone = |name: &&str| file.symbols().all(|symbol| symbol.name() != Ok(name));
        let (inlined, gone): (&[_], &[_]) = match level {
            Level::O0 => (&["forced", "asks"], &["forced", "asks"]),
            Level::O2 => (&["plain", "forced", "paired", "asks", "applied"], &["plain", "forced", "asks", "applied"]),
        };
        assert_eq!(Vec::from_iter(callees().filter(inlines)), inlined);
        assert_eq!(Vec::from_iter(callees().filter(is_gone)), gone);
        assert_eq!(unproved(MODULE, &object), [""; 0]);
    }
}

#[test]
fn questions_are_answered_after_inlining() {
    let answers = hints(&compile(MODULE, Target::X86_64, Level::O2, true), "calls_asks");
    let value = |hint| if let Hint::Answer { value, .. } = hint { Some(value) } else { None };
    assert_eq!(Vec::from_iter(answers.into_iter().filter_map(value)), [20, 1]);
}

#[test]
fn an_object_is_not_proved_against_a_source_that_forbids_what_it_did() {
    let object = compile(MODULE, Target::X86_64, Level::O2, true);
    for (old, new, blamed) in [
        ("add i32 %y, 7", "add i32 %y, 8", &["calls_plain"][..]),
        ("internal i32 @plain(i32 %x)", "linkonce i32 @plain(i32 %x)", &["calls_plain"]),
        ("@plain(i32 %x) {", "@plain(i32 %x) noinline {", &["calls_plain"]),
        ("@plain(i32 %x) {", "@plain(i32 %x) sspreq {", &["calls_plain"]),
        ("@plain(i32 %x) {", "@plain(i32 %x) \"target-features\"=\"+avx\" {", &["calls_plain"]),
        ("call i32 @plain(", "call i32 @weak(", &["calls_plain"]),
        ("ptr @applied,", "ptr @plain,", &["calls_applied"]),
        ("internal i32 @plain(i32 %x)", "internal i32 @plain(i32 %x) comdat($pair)", &["plain"]),
        ("@sink = global i32 0", "@sink = global i32 ptrtoint (ptr @plain to i32)", &["sink"]),
    ] {
        assert!(MODULE.contains(old));
        assert_eq!(unproved(&MODULE.replacen(old, new, 1), &object), blamed, "{new}");
    }
    let exported = MODULE.replace("internal i32 @plain", "dso_local i32 @plain");
    assert!(downright::validate(exported.as_bytes(), &object, &ValidateOptions::default()).is_err());
}

/// Each level doubles the source that inlining takes in, and adds no code.
#[test]
fn inlining_is_bounded() {
    let level = |n: u32| {
        let call = format!("call void @f{}()", n + 1);
        format!("define internal void @f{n}() {{\n{call}\n{call}\nret void\n}}\n")
    };
    let module =
        (0..64).map(level).collect::<String>() + "define internal void @f64() {\nret void\n}\n@top = global ptr @f0";
    assert_eq!(unproved(&module, &compile(&module, Target::X86_64, Level::O2, true)), [""; 0]);
}

/// Were the branch on poison taken for a run of the source, the code would seem to differ from it.
#[test]
fn no_counterexample_branches_on_poison() {
    let module = |last: u32| {
        format!(
            "define i32 @f(i32 %x) {{
               %next = add nsw i32 %x, 1
               %wraps = icmp slt i32 %next, %x
               br i1 %wraps, label %never, label %always
             never:
               ret i32 {last}
             always:
               ret i32 0
             }}"
        )
    };
    let object = compile(&module(1), Target::X86_64, Level::O0, true);
    let report = downright::validate(module(2).as_bytes(), &object, &ValidateOptions::default()).unwrap();
    assert_ne!(report.verdict(), Verdict::Refuted);
}

#[test]
fn what_llvm_has_optimised_is_left_alone() {
    let inlines = |mark: &str| {
        let module = format!(
            "define dso_local i32 @callee(i32 %x) {mark} {{\nret i32 %x\n}}
             define i32 @caller(i32 %x) {{\n%y = call i32 @callee(i32 %x)\nret i32 %y\n}}"
        );
        let object = compile(&module, Target::X86_64, Level::O2, true);
        hints(&object, "caller").iter().any(|hint| matches!(hint, Hint::Inlined { .. }))
    };
    assert!(inlines("") && !inlines("local_unnamed_addr"));
}
