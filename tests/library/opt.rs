//! `downright opt`, and the other ways to watch or steer the optimiser.

use downright::ir::Op;
use downright::{CostModel, Emit, Options};
use insta::assert_snapshot;

use crate::user::User;

const SMALL: &str = "define i32 @f(i32 noundef %x, i1 %c) {
entry:
  %eight = add i32 3, 5
  %scaled = mul i32 %x, %eight
  br i1 %c, label %\"a \\22b\", label %other
\"a \\22b\":
  ret i32 %scaled
other:
  unreachable
}";

#[test]
fn nothing_is_done_that_is_right_only_for_machine_code() {
    let user = User::with(include_str!("data/promises.ll"));
    user.run("opt in.ll -o out.ll", 0);
    user.run_program("opt-22", "-passes=verify -disable-output out.ll", 0);
    assert_snapshot!(String::from_utf8(user.read("out.ll")).unwrap());
}

#[test]
fn llvm_compiles_what_is_made_of_a_front_ends_output() {
    let user = User::with("");
    user.write("thrower.cpp", include_str!("data/thrower.cpp"));
    for clang in ["clang++-22", "clang++-14"] {
        user.run_program(clang, "-g -O2 -Xclang -disable-llvm-passes -S -emit-llvm thrower.cpp -o in.ll", 0);
        user.run("opt in.ll -o out.ll", 0);
        assert_eq!(user.run_program("opt-22", "-passes=verify -disable-output out.ll", 0), "");
        user.run_program("clang++-22", "-w out.ll -o program", 0);
        let output = user.run_program("env", "./program 2 -x", 3);
        assert_eq!(output, "made\nunwound\ncaught -x 7.389\nat exit\ndestroyed\n");
    }
}

#[test]
fn inlined_functions_go_unless_inlining_is_off() {
    let user = User::with("define internal i8 @one() { ret i8 1 }\ndefine i8 @f() { %x = call i8 @one() ret i8 %x }");
    assert_eq!(user.run("opt in.ll -o -", 0), "define i8 @f() {\n  ret i8 1\n}\n");
    assert!(user.run("opt in.ll -o - --no-inlining", 0).contains("call i8 @one()"));
}

#[test]
fn a_store_goes_though_another_may_lie_over_it_meanwhile() {
    let body = "  store i8 2, ptr %q, align 1\n  store i8 3, ptr %p, align 1\n  ret void\n}\n";
    let user = User::with(&format!("define void @f(ptr %p, ptr %q) {{\n  store i8 1, ptr %p\n{body}"));
    assert_eq!(user.run("opt in.ll -o -", 0), format!("define void @f(ptr %p, ptr %q) {{\n{body}"));
}

#[test]
fn changes_are_explained_and_graphs_drawn() {
    let user = User::with(SMALL);
    let shown = ["out.ll --explain", "- --emit dot", "- --emit egraph"]
        .map(|rest| user.run(&format!("opt in.ll -o {rest}"), 0));
    assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_cost_model_steers_a_compilation() {
    let mut options = Options::default();
    options.emit = Emit::Ir;
    let shifts = |options: &Options| {
        String::from_utf8(downright::compile(SMALL.as_bytes(), options).unwrap()).unwrap().contains("shl")
    };
    assert!(shifts(&options));
    options.costs = Some(CostModel::new(|op, _| (op == Op::Mul).then_some(0)));
    assert!(!shifts(&options));
}

#[test]
fn timings_have_a_row_for_each_stage() {
    let table = User::with(SMALL).run("compile in.ll -o in.o --timings", 0);
    let rows = Vec::from_iter(table.lines().filter_map(|row| row.split(' ').next()));
    assert_eq!(rows.join(" "), "read inline expand legalise optimise select allocate emit write stages elapsed");
}

#[cfg(feature = "verify")]
#[test]
fn the_output_is_proved_to_refine_the_input() {
    let user = User::with(include_str!("data/promises.ll"));
    assert!(user.run("opt in.ll -o out.ll --validate", 0).contains("7 proved"));
    user.run("opt in.ll -o out.ll --validate --emit dot", 2);
}
