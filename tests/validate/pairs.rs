//! One module against another.

use insta::assert_snapshot;

use crate::user::User;

const ADDS: &str = "define i32 @f(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n";

#[test]
fn each_pair_gets_the_verdict_in_its_name() {
    insta::glob!("pairs/*.ll", |path| {
        let user = User::with(&std::fs::read_to_string(path).unwrap());
        for row in user.json("validate in.ll -j2", 1)["functions"].as_array().unwrap() {
            let (name, verdict) = (row["name"].as_str().unwrap(), row["verdict"].as_str().unwrap());
            assert!(name.starts_with(&format!("src.{verdict}.")), "{row:#}");
        }
        assert_snapshot!(user.run("validate in.ll -j1", 1));
    });
}

#[test]
fn two_modules_are_matched_by_name() {
    let module = |text: &str, number: u32, callee: &str| {
        format!(
            "@text = private constant [2 x i8] c\"{text}\"\n@number = global i32 {number}\n@same = global ptr @number\n\
             declare void @show(ptr)\ndefine void @shows() {{\n  call void @show(ptr @text)\n  ret void\n}}\n{callee}"
        )
    };
    let user = User::with(&module("ab", 1, &format!("{ADDS}define void @gone() {{\n  ret void\n}}")));
    user.write("out.ll", module("ac", 2, &ADDS.replace("add i32 %x, %x", "shl i32 %x, 1")));
    assert_snapshot!(user.run("validate in.ll out.ll", 1));
    user.run("validate in.ll out.ll --function f", 0);
}

#[test]
fn what_the_linker_would_see_must_not_change() {
    let source = format!("declare void @g()\n{ADDS}");
    let user = User::with(&source);
    for (target, reason) in [
        (source.replace("define", "define weak"), "has another linkage or visibility"),
        (source.replace("declare void @g()", "define internal void @g() { ret void }"), "only the target defines `@g`"),
        (format!("{source}@new = global i8 0"), "only the target defines `@new`"),
        (format!("module asm \"nop\"\n{source}"), "other `module asm`"),
    ] {
        user.write("out.ll", target);
        assert!(user.run("validate in.ll out.ll", 3).contains(reason), "{reason}");
    }
    user.write(
        "borrowed.ll",
        source.replace("declare void @g()", "define available_externally void @g() { ret void }"),
    );
    user.run("validate borrowed.ll in.ll", 0);
}

#[test]
fn a_function_of_the_library_is_refuted_within_its_contract() {
    let user = User::with("define i32 @putchar(i32 %c) {\n  ret i32 1\n}");
    user.write("promises.ll", "define i32 @putchar(i32 noundef %c) {\n  ret i32 1\n}");
    user.write("wrong.ll", "define i32 @putchar(i32 %c) {\n  ret i32 2\n}");
    user.run("validate in.ll promises.ll", 3);
    user.run("validate in.ll wrong.ll", 1);
}

#[test]
fn modules_with_nothing_to_compare_are_refused() {
    let user = User::with(ADDS);
    user.write("other.ll", ADDS.replace("@f", "@g"));
    user.write("lone.ll", ADDS.replace("@f", "@src"));
    user.write("broken.ll", ADDS.replace("%x, %x", "%x, %z"));
    let commands = ["validate in.ll other.ll", "validate lone.ll", "validate in.ll", "validate in.ll broken.ll"];
    assert_snapshot!(commands.map(|command| user.run(command, 2)).concat());
}

#[test]
fn a_saved_counterexample_runs() {
    let user = User::with(include_str!("pairs/memory.ll"));
    user.run("validate in.ll --save saved --function src.refuted.forwarded_past_call", 1);
    let output = ["src", "tgt"].map(|side| {
        user.run(&format!("compile saved/src.refuted.forwarded_past_call.{side}.ll -o {side}.o"), 0);
        user.run_program("cc", &format!("{side}.o -o {side}"), 0);
        user.run_program("env", &format!("./{side}"), 0)
    });
    assert!(output[1].contains("result 7\n") && output[0].contains("result ") && !output[0].contains("result 7\n"));
}
