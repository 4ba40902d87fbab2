//! Reports, messages and exit codes.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::user::{SAMPLE, User, certificate, section};

const VALIDATE: &str = "validate in.ll in.o";

/// Each row's name and verdict.
fn verdicts(report: &Value) -> Vec<String> {
    let rows = ["functions", "globals"].into_iter().flat_map(|kind| report[kind].as_array().unwrap());
    rows.map(|row| format!("{} {}", row["name"].as_str().unwrap(), row["verdict"].as_str().unwrap())).collect()
}

#[test]
fn unfit_objects_get_clear_messages() {
    let user = User::having_compiled(SAMPLE);
    user.run("compile in.ll -o plain.o", 0);
    user.run("compile in.ll -o arm.o --certify --target aarch64", 0);
    user.write("intel.ll", format!("target triple = \"x86_64-linux-gnu\"\n{SAMPLE}"));
    user.write("more.ll", format!("{SAMPLE}define void @added() {{\n  ret void\n}}"));
    user.write("renamed.ll", SAMPLE.replace("@next", "@succ"));
    user.write("broken.ll", SAMPLE.replace("add i32 %x, 1", "add i32 %z, 1"));
    let mut newer = user.read("in.o");
    let version = certificate(&newer).start + 8;
    newer[version] = 99;
    user.write("newer.o", newer);
    let commands = [
        "validate in.ll plain.o",
        "validate intel.ll arm.o",
        "validate more.ll in.o",
        "validate renamed.ll in.o",
        "validate broken.ll in.o",
        "validate in.ll newer.o",
        "validate in.ll absent.o",
        "validate in.ll in.o --function table",
        "validate - -",
        "compile in.ll -o - --validate --emit asm",
    ];
    let messages = commands.map(|command| format!("$ {command}\n{}", user.run(command, 2)));
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn globals_are_checked_in_spite_of_a_damaged_certificate() {
    let user = User::having_compiled(SAMPLE);
    let mut object = user.read("in.o");
    let magic = certificate(&object).start;
    object[magic] ^= 1;
    user.write("in.o", object);
    assert_eq!(verdicts(&user.json(VALIDATE, 3)), ["next unknown", "sum unknown", "table proved"]);
    assert_snapshot!(user.run(VALIDATE, 3));
}

#[test]
fn damaged_data_is_refuted() {
    let user = User::having_compiled(SAMPLE);
    let mut object = user.read("in.o");
    let table = section(&object, ".rodata").unwrap().start;
    object[table + 4] ^= 1;
    user.write("in.o", object);
    let report = user.json(VALIDATE, 1);
    assert_eq!((&report["verdict"], &report["summary"]["refuted"]), (&json!("refuted"), &json!(1)));
    assert_eq!(verdicts(&report)[2], "table refuted");
}

#[test]
fn names_are_spelled_as_in_the_source() {
    let user = User::having_compiled("@\"a\\1B[2J\\FF\\22\" = global i8 1\n@0 = global i8 2\n");
    assert_eq!(verdicts(&user.json(VALIDATE, 0)), ["a\\1B[2J\\FF\\22 proved", "0 proved"]);
    assert!(user.run(VALIDATE, 0).starts_with("proved   @a\\1B[2J\\FF\\22\n"));
}

#[test]
fn chosen_functions_alone_are_checked() {
    let user = User::having_compiled(SAMPLE);
    let mut options = downright::ValidateOptions::default();
    options.functions = vec!["sum".into()];
    let report = downright::validate(SAMPLE.as_bytes(), &user.read("in.o"), &options).unwrap();
    assert_eq!(Vec::from_iter(report.findings().map(|finding| &*finding.name)), ["sum"]);
}

#[test]
fn a_true_object_is_proved() {
    let user = User::with(SAMPLE);
    for flags in ["-O0 --target x86_64", "-O2 --target x86_64", "-O0 --target aarch64", "-O2 --target aarch64"] {
        let summary = user.run(&format!("compile in.ll -o in.o --validate {flags}"), 0);
        assert_eq!(summary, "2 functions and 1 global: 3 proved, 0 refuted, 0 unknown\n");
        let text = user.run(&format!("{VALIDATE} --fresh -j 3"), 0);
        assert_eq!(text, format!("proved   @next\nproved   @sum\nproved   @table\n\n{summary}"));
    }
    assert_eq!(verdicts(&user.json(&format!("{VALIDATE} --function sum"), 0)), ["sum proved"]);
}

#[test]
fn a_changed_body_is_pointed_out() {
    let user = User::having_compiled(SAMPLE);
    user.write("in.ll", SAMPLE.replace("add i32 %x, 1", "add i32 %x, 2"));
    assert_eq!(verdicts(&user.json(VALIDATE, 1)), ["next refuted", "sum proved", "table proved"]);
    assert!(user.run(VALIDATE, 1).contains("compiled from another version of this function"));
    // The digest decides nothing.
    user.write("in.ll", SAMPLE.replace("add i32 %x, 1", "sub i32 %x, -1"));
    user.run(VALIDATE, 0);
}
