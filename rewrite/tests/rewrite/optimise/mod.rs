//! The optimiser on the `.ll` files here, on random programs and on very large ones.

mod generate;
mod run;

use std::path::Path;
use std::sync::LazyLock;

use downright_ir::{Function, Module, print};
use downright_proofs::{BUILT_IN_FOLDER, Library, RuleFile, RuleSet};

static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = RuleFile::read_folder(&Path::new(BUILT_IN_FOLDER).join("rewrite")).unwrap();
    RuleSet::proved(&Library::new(files).unwrap(), None)
});

fn optimised(text: &str, rules: &RuleSet) -> (Module, Vec<Function>) {
    let module = downright_ir::read(text.as_bytes()).unwrap();
    let mut functions: Vec<_> = module.bodies.values().flatten().map(|function| Function::clone(function)).collect();
    for function in &mut functions {
        downright_rewrite::optimise(&module, function, rules);
        downright_ir::check(&module, function).unwrap();
    }
    (module, functions)
}

#[test]
fn files_match_their_snapshots() {
    insta::glob!("*.ll", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        optimised(&text, &RuleSet::default());
        let (module, functions) = optimised(&text, &RULES);
        let printed: Vec<_> = functions.iter().map(|function| print::function(&module, function)).collect();
        insta::assert_snapshot!(printed.join("\n"));
    });
}

#[test]
fn random_programs_keep_their_meaning() {
    let programs = std::env::var("DOWNRIGHT_TEST_PROGRAMS").map_or(150, |count| count.parse().unwrap());
    let mut defined = 0;
    for seed in 0..programs {
        let text = generate::program(seed);
        let source = downright_ir::read(text.as_bytes()).unwrap();
        let (mut module, functions) = optimised(&text, &RULES);
        module.bodies[functions[0].id] = Some(Box::new(functions[0].clone()));
        for input in [0, 5, 10, 0xffff_ffff, 0x1234_5678 + u128::from(seed)] {
            let Some(expected) = run::trace(&source, input) else {
                continue;
            };
            let actual = run::trace(&module, input).unwrap_or_default();
            let refines = |(expected, actual): (&Option<u128>, _)| expected.is_none() || expected == actual;
            assert!(
                expected.len() == actual.len() && expected.iter().zip(&actual).all(refines),
                "on {input}: {expected:?} became {actual:?}\n{text}\n{}",
                print::function(&module, &functions[0])
            );
            defined += 1;
        }
    }
    assert!(defined > programs, "too few runs were free of undefined behaviour");
}

#[test]
fn long_chains_need_no_recursion() {
    let length = 10_000;
    let mut text = "define i32 @f(i1 %c) {\n%x = alloca i32\nstore i32 0, ptr %x\nbr label %b0\n".to_owned();
    for at in 0..length {
        text += &format!("b{at}:\n%old{at} = load i32, ptr %x\n%new{at} = add i32 %old{at}, 1\n");
        text += &format!("store i32 %new{at}, ptr %x\nbr i1 %c, label %b{}, label %b{length}\n", at + 1);
    }
    text += &format!("b{length}:\n%r = load i32, ptr %x\nret i32 %r\n}}\n");
    let (_, functions) = optimised(&text, &RULES);
    let function = &functions[0];
    let result = function.insts().find(|&inst| function[inst].op == downright_ir::Op::Phi).unwrap();
    assert_eq!(function.args(result).iter().map(|&count| function.constant(count).unwrap()).max(), Some(length));
}
