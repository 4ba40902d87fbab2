mod refines;
mod run;

use std::path::Path;
use std::sync::LazyLock;

use downright_ir::{Error, Function, Module, Op, Type, check_legalised, print};
use downright_isa::Target;
use downright_proofs::{BUILT_IN_FOLDER, Library, RuleFile, RuleSet};
use downright_rewrite::legalise;

fn rules(target: Target) -> &'static RuleSet {
    static RULES: LazyLock<[RuleSet; 2]> = LazyLock::new(|| {
        let library = Library::new(RuleFile::read_folder(Path::new(BUILT_IN_FOLDER)).unwrap()).unwrap();
        Target::ALL.map(|target| RuleSet::proved(&library, Some(target)))
    });
    &RULES[target as usize]
}

/// Legalises, and checks that the result is well formed, fits registers, and is left alone by a second run.
fn legalise_checked(module: &Module, function: &mut Function, target: Target) -> Result<(), Error> {
    legalise(module, function, rules(target), target.isa())?;
    check_legalised(module, function)?;
    let fits = |ty: Type| match ty.lanes() {
        Some(lanes) => lanes.is_power_of_two() && ty.bits() <= 128,
        None => ty == Type::VOID || ty.is_float() || ty.is_scalar() && [1, 8, 16, 32, 64].contains(&ty.bits()),
    };
    for value in function.insts().flat_map(|inst| function.args(inst).iter().copied().chain([inst])) {
        assert!(fits(function[value].ty) && function[value].op != Op::Concat, "{}", print::function(module, function));
    }
    let before = (function.value_count(), function.insts().count());
    legalise(module, function, rules(target), target.isa())?;
    assert_eq!((function.value_count(), function.insts().count()), before);
    Ok(())
}

/// Each function of a case, legalised for the target of its triple, or why it was refused.
#[test]
fn cases() {
    insta::glob!("cases/*.ll", |path| {
        let module = downright_ir::read(&std::fs::read(path).unwrap()).unwrap();
        let target = Target::from_name(module.triple.as_ref().unwrap().split('-').next().unwrap()).unwrap();
        let show = |body: &Function| {
            let mut function = body.clone();
            let outcome = legalise_checked(&module, &mut function, target);
            outcome.map_or_else(|error| format!("; {error}\n"), |()| print::function(&module, &function))
        };
        let listings: Vec<_> = module.bodies.values().flatten().map(|body| show(body)).collect();
        insta::assert_snapshot!(listings.join("\n"));
    });
}
