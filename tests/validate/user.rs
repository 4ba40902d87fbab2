//! A folder to run commands in.

use std::fs;
use std::ops::Range;
use std::process::Command;

use downright_proofs::certificate::SECTION;
use object::{Object, ObjectSection};
use serde_json::Value;
use tempfile::TempDir;

pub const SAMPLE: &str = include_str!("data/sample.ll");

pub struct User(TempDir);

impl User {
    /// The module is in `in.ll`.
    pub fn with(module: &str) -> Self {
        let user = Self(TempDir::new().unwrap());
        user.write("in.ll", module);
        user
    }

    /// And its certified object is in `in.o`.
    pub fn having_compiled(module: &str) -> Self {
        let user = Self::with(module);
        user.run("compile in.ll -o in.o --certify", 0);
        user
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Standard output, or standard error if that is all there is.
    #[track_caller]
    pub fn run_program(&self, program: &str, arguments: &str, code: i32) -> String {
        let mut command = Command::new(program);
        let output = command.current_dir(&self.0).env("NO_COLOR", "1").args(arguments.split(' ')).output().unwrap();
        let text = String::from_utf8(if output.stdout.is_empty() { output.stderr } else { output.stdout }).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        text
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, code: i32) -> String {
        self.run_program(env!("CARGO_BIN_EXE_downright"), arguments, code)
    }

    /// The report of a validation that refutes something, or leaves it unknown.
    #[track_caller]
    pub fn failing_json(&self, arguments: &str) -> Value {
        let mut command = Command::new(env!("CARGO_BIN_EXE_downright"));
        let output = command.current_dir(&self.0).args(arguments.split(' ')).arg("--json").output().unwrap();
        assert!(matches!(output.status.code(), Some(1 | 3)), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), code)).unwrap()
    }
}

/// Where a section's contents lie in an object.
pub fn section(object: &[u8], name: &str) -> Option<Range<usize>> {
    let (start, size) = object::File::parse(object).unwrap().section_by_name(name)?.file_range()?;
    Some(start as usize..(start + size) as usize)
}

pub fn certificate(object: &[u8]) -> Range<usize> {
    section(object, SECTION).expect("the object is certified")
}
