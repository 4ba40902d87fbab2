//! The gate catches the faults that other compilers shipped, and passes their repairs.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::User;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/gallery");

#[test]
fn each_fault_is_refuted_and_each_repair_proved() {
    let files = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let output = User::with("").command("--json").args(files).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let rows = report["rules"].as_array().unwrap().iter();
    let rows = BTreeMap::from_iter(rows.map(|row| (row["name"].as_str().unwrap(), row)));
    let mut failures = String::new();
    for (name, row) in &rows {
        if name.contains("wrong_") {
            assert_eq!(row["verdict"], "refuted", "{name}");
            assert!(rows.contains_key(&*name.replace("wrong_", "right_")), "{name} has no repair");
            failures += &format!("{name}: {}\n", row["counterexample"]["failure"].as_str().unwrap());
        } else {
            assert_eq!(row["verdict"], "proved", "{name}");
        }
    }
    insta::assert_snapshot!(failures);
}

#[test]
fn the_stack_pointer_cannot_be_taken_for_zero() {
    let gallery = fs::read_to_string(format!("{FOLDER}/aarch64.rules")).unwrap();
    let user = User::with(&gallery.replace("// lower malformed", "lower malformed"));
    assert!(user.run("my.rules", 2).starts_with("error: `sub.i64` takes"));
}
