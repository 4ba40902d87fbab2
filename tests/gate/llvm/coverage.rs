//! Nothing that we give a meaning goes without a case.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use downright::Target;
use downright::ir::{self, EntityRef, Op, Value};

use super::case::{self, Meaning};
use super::tools::run;
use super::{AARCH64, FOLDED, RUN, X86_64, ours};

/// From the table in LLVM's library, which no tool prints.
fn intrinsics_of_llvm() -> Vec<String> {
    let libraries = String::from_utf8(run(Command::new("sh").args(["-c", "ldd $(command -v opt-22)"]), b"")).unwrap();
    let library = fs::read(libraries.split(' ').find(|word| word.contains("/libLLVM")).unwrap()).unwrap();
    let table = library.split(|&byte| byte == 0).skip_while(|string| *string != b"not_intrinsic").skip(1);
    table.take_while(|name| name.starts_with(b"llvm.")).map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}

/// No intrinsic has these types, so the question is whether the name itself is refused.
fn is_known(name: &str) -> bool {
    let text = format!("declare i3 @{name}(i3)\ndefine void @f() {{\n  call i3 @{name}(i3 0)\n  ret void\n}}");
    let Ok(mut module) = ir::read(text.as_bytes()) else { return true };
    let body = module.bodies.values_mut().find_map(Option::take).unwrap();
    Target::ALL.into_iter().any(|target| {
        let outcome = downright_isa::define(&module, &mut body.clone(), target);
        !outcome.is_err_and(|error| error.message.contains(&format!("the intrinsic `{name}`")))
    })
}

#[test]
fn each_operation_and_intrinsic_has_a_case() {
    let cases = Vec::from_iter([FOLDED, RUN, X86_64, AARCH64].into_iter().flat_map(case::read));
    let mut covered = BTreeSet::new();
    for function in ours::module(&cases).bodies.values().flatten() {
        let nodes = (0..function.value_count()).map(|index| function[Value::new(index)]);
        for node in nodes {
            covered.insert(node.op.name().to_owned());
            covered.extend(node.flags.iter_names().map(|(flag, _)| flag.to_lowercase()));
        }
    }
    for case in &cases {
        if let Meaning::Operation(op) = case.ours {
            covered.insert(op.name().to_owned());
        }
        covered.extend(case.theirs.split('@').skip(1).filter_map(|call| call.split('(').next()).map(String::from));
    }

    let intrinsics = intrinsics_of_llvm();
    assert!(intrinsics.iter().any(|name| name == "llvm.x86.pclmulqdq"), "the table of names was not found");
    let mut all = BTreeSet::from_iter(intrinsics.into_iter().filter(|name| is_known(name)));
    all.extend(Op::ALL.iter().map(|op| op.name().to_owned()));
    all.extend(ir::Flags::all().iter_names().map(|(flag, _)| flag.to_lowercase()));

    let listed = include_str!("cases/unchecked.txt").lines().filter(|line| !line.starts_with("//"));
    let listed = BTreeSet::from_iter(listed.flat_map(str::split_whitespace).map(String::from));
    let unchecked = &all - &covered;
    assert_eq!(&unchecked - &listed, BTreeSet::new(), "these need a case");
    assert_eq!(&listed - &unchecked, BTreeSet::new(), "these do not belong in unchecked.txt");
}
