//! Runs LLVM's tools and the programs that they build.

use std::io::{Seek, Write};
use std::process::Command;

/// The standard output of a command that must succeed.
pub fn run(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    let output = command.stdin(file).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Also declares the intrinsics, and completes their names.
pub fn opt(passes: &str, text: &str) -> String {
    String::from_utf8(run(Command::new("opt-22").args(["-S", "-passes", passes]), text.as_bytes())).unwrap()
}
