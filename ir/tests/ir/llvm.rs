//! Runs LLVM's tools.

use std::io::{Seek, Write};
use std::process::Command;

fn run(tool: &str, args: &[&str], input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    let output = Command::new(tool).args(args).stdin(file).output().unwrap_or_else(|error| panic!("{tool}: {error}"));
    // Bad debug information gives only a warning.
    let (complaint, input) = (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(input));
    assert!(output.status.success() && complaint.is_empty(), "{tool}: {complaint}\n{input}");
    output.stdout
}

pub fn assemble(text: &str) -> Vec<u8> {
    run("llvm-as-22", &[], text.as_bytes())
}

/// The module as LLVM prints it after `passes`.
pub fn optimised(text: &str, passes: &str) -> String {
    String::from_utf8(run("opt-22", &["-S", "-passes", passes], &assemble(text))).unwrap()
}
