//! `downright verify-rules`, as a user runs it.

#![cfg(feature = "verify")]

mod firing;
mod gallery;
mod llvm;

use std::fs;
use std::process::Command;

use insta::assert_snapshot;
use serde_json::{Value, json};
use tempfile::TempDir;

const RIGHT: &str = "rewrite cancel<T: i8 | i32>  sub.T(add(x, y), y) => x\n";

/// A folder outside any checkout, with a cache of its own and the file `my.rules`.
struct User(TempDir);

impl User {
    fn with(rules: &str) -> Self {
        let user = Self(TempDir::new().unwrap());
        user.write("my.rules", rules);
        user
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_downright"));
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.0.path()).env("NO_COLOR", "1");
        command.arg("verify-rules").args(arguments.split(' '));
        command
    }

    /// Standard output, or standard error if that is all there is.
    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8(if output.stdout.is_empty() { output.stderr } else { output.stdout }).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        text
    }
}

#[test]
fn wrong_rules_are_shown_with_values() {
    let user = User::with(
        "// Each of these is wrong.\n\
         rewrite commute<T: i8 | i32>  sub.T(x, y) => sub(y, x)\n\
         rewrite promise  add.i8(x, y) => add.nsw(x, y)\n\
         rewrite round_trip  inttoptr.ptr(ptrtoint.i64(p: ptr)) => p\n\
         rewrite plus_zero  fadd.float(x, 0) => x\n\
         rewrite never  add.i8(x, #c) => x  if c <u 0\n",
    );
    assert_snapshot!(user.run("--update my.rules", 1));
    assert!(!user.0.path().join("my.ledger").exists());
}

#[test]
fn an_impossible_guard_fails() {
    User::with("rewrite never  add.i8(x, #c) => x  if c <u 0\n").run("--update my.rules", 2);
}

#[test]
fn what_cannot_be_decided_is_unknown() {
    // This is true, but `fmod` is known only by what it does with NaNs.
    let user = User::with("rewrite remainder  fcmp.ord.half(frem(0x3c00, fabs(x)), 0) => fcmp.ogt(fabs.half(x), 0)\n");
    assert_snapshot!(user.run("--update my.rules", 3));
}

#[test]
fn a_stale_ledger_fails_until_it_is_updated() {
    let user = User::with(RIGHT);
    assert_snapshot!(user.run("my.rules", 2));
    user.run("--update my.rules", 0);
    user.run("--fresh my.rules", 0);

    user.write("my.rules", "rewrite cancel<T: i8>  sub.T(add(y, x), y) => x\n");
    assert_snapshot!(user.run("my.rules", 2));
    user.run("--update my.rules", 0);
    assert_eq!(user.read("my.ledger").lines().filter(|line| line.starts_with("cancel")).count(), 1);

    user.write("my.rules", "rewrite cancel<T: i8>  sub.T(add(y, x), y) => y\n");
    user.run("--update my.rules", 1);
    assert!(!user.read("my.ledger").contains("cancel"));
}

#[test]
fn the_cache_saves_proofs_and_survives_damage() {
    let user = User::with(RIGHT);
    let is_cached = |arguments| user.run(arguments, 0).contains("(2 from the cache)");
    assert!(!is_cached("--update my.rules"));
    assert!(is_cached("my.rules"));
    assert!(!is_cached("--fresh -j 1 my.rules"));
    user.write("downright/proved", "not a cache, nor a whole number of entries");
    assert!(!is_cached("my.rules"));
    assert!(is_cached("my.rules"));
}

#[test]
fn json_has_a_row_for_each_instance() {
    let user = User::with(&format!("{RIGHT}rewrite wrong  add.i8(x, 1) => x\n"));
    let report: Value = serde_json::from_str(&user.run("--json my.rules", 1)).unwrap();
    assert_eq!(report["summary"], json!({"proved": 2, "refuted": 1, "vacuous": 0, "unknown": 0}));
    assert_eq!(report["stale_ledgers"][0]["missing"], json!(["cancel<i8>", "cancel<i32>"]));
    let row = &report["rules"][2];
    assert_eq!(
        json!([row["name"], row["file"], row["line"], row["verdict"]]),
        json!(["wrong", "my.rules", 2, "refuted"])
    );
    assert_eq!(row["counterexample"]["outputs"][0], json!({"label": "left", "value": "i8 1"}));
}

#[test]
fn named_files_see_the_built_in_sets() {
    let user = User::with("rewrite mine<T: divided>  udiv.T(x, x) => 1\n");
    assert!(user.run("--update my.rules", 0).starts_with("4 rule instances: 4 proved"));
}

#[test]
fn a_built_in_file_can_be_named() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/proofs/rules/rewrite/select.rules");
    assert!(User::with("").command("--fresh").arg(file).output().unwrap().status.success());
}

#[test]
fn bad_input_is_explained() {
    let user = User::with("rewrite broken  add.i8(x, y) => z\n");
    assert_snapshot!(
        ["my.rules", "absent.rules", "my.ledger", "--update"].map(|arguments| user.run(arguments, 2)).concat()
    );
}

#[test]
fn a_missing_z3_is_explained() {
    let output = User::with(RIGHT).command("my.rules").env("DOWNRIGHT_Z3", "./absent.so").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("error: cannot load Z3 from ./absent.so"));
}

#[test]
fn shards_share_out_the_instances_and_audit_their_own() {
    let user = User::with("rewrite cancel<T: i8 | i16 | i32>  sub.T(add(x, y), y) => x\n");
    user.run("--shard 2/2 my.rules", 2);
    user.run("--update my.rules", 0);
    let names = |shard: &str| {
        let report: Value = serde_json::from_str(&user.run(&format!("--json --shard {shard} my.rules"), 0)).unwrap();
        Value::from_iter(report["rules"].as_array().unwrap().iter().map(|row| row["name"].clone()))
    };
    assert_eq!(
        ["1/2", "2/2", "4/4"].map(names),
        [json!(["cancel<i8>", "cancel<i32>"]), json!(["cancel<i16>"]), json!([])]
    );
    for bad in ["0/2", "3/2", "1", "1/0", "1/2 --update"] {
        user.run(&format!("--shard {bad} my.rules"), 2);
    }
}

#[test]
fn junit_has_a_case_for_each_instance() {
    let user = User::with(&format!("{RIGHT}rewrite wrong  add.i8(x, 1) => x\n"));
    user.run("--junit out.xml my.rules", 1);
    let report = quick_junit::Report::deserialize_from_str(&user.read("out.xml")).unwrap();
    let suites = Vec::from_iter(report.test_suites.iter().map(|it| (it.name.as_str(), it.tests, it.failures)));
    assert_eq!(suites, [("my.rules", 3, 1), ("ledgers", 1, 1)]);
    assert!(user.read("out.xml").contains("evaluation gives"));
}

#[test]
fn queries_are_written_as_scripts_with_their_answers() {
    let user = User::with(
        "rewrite sum  sub.i32(add(x, y), y) => x\n\
         rewrite rest  urem.i64(x, y) => sub(x, mul(udiv(x, y), y))\n\
         rewrite twice  fmul.half(x, 0x4000) => fadd(x, x)\n",
    );
    user.run("--update my.rules", 0);
    user.run("--smt-lib queries my.rules", 0);
    let scripts = fs::read_dir(user.0.path().join("queries")).unwrap();
    let scripts = Vec::from_iter(scripts.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()));
    for (title, logic) in
        [("sum  my.rules:1", "QF_BV"), ("rest  my.rules:2", "QF_NIA"), ("twice  my.rules:3", "QF_BVFP")]
    {
        let start = format!("; {title}\n(set-logic {logic})\n(set-info :status unsat)\n(declare-fun ");
        assert!(scripts.iter().any(|script| script.starts_with(&start)), "{title}: {scripts:#?}");
    }
    assert!(scripts.iter().all(|script| script.ends_with("(check-sat)\n") && !script.contains("to_ieee_bv")));
    assert!(scripts.iter().all(|script| script.contains("(assert")));
    assert!(user.run("--smt-lib queries my.rules", 2).contains("the folder is not empty"));
}
