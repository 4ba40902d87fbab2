//! A folder to run scripts in, with `downright` on the path.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

const DOWNRIGHT: &str = env!("CARGO_BIN_EXE_downright");

/// Where the build has Z3, the objects are proved as well.
pub const VALIDATE: &str = if cfg!(feature = "verify") { "--validate" } else { "" };

pub struct Shell(TempDir, TempDir);

impl Shell {
    /// `$PROJECTS` is the folder of sample projects. The cache is a folder of its own.
    pub fn new() -> Self {
        Self(TempDir::new().unwrap(), TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, contents: &str) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Standard output and standard error, together.
    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> String {
        let path = format!("{}:{}", Path::new(DOWNRIGHT).parent().unwrap().display(), env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-ec", &format!("exec 2>&1\n{script}")]).current_dir(&self.0).env("PATH", path);
        command.env("XDG_CACHE_HOME", self.0.path().join(".cache"));
        command.env("PROJECTS", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/builds/projects"));
        command.env("XDG_CACHE_HOME", self.1.path());
        for inherited in ["CARGO_TARGET_DIR", "CLICOLOR_FORCE", "DOWNRIGHT_CLANG", "MAKEFLAGS", "NO_COLOR"] {
            command.env_remove(inherited);
        }
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(code), "{script}\n{text}");
        text
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.exits(0, script)
    }

    /// LLVM's code generator gives each object a table of significant addresses, and Downright gives none.
    #[track_caller]
    pub fn assert_ours(&self, object: &str) {
        assert!(!self.run(&format!("readelf -SW {object}")).contains(".llvm_addrsig"), "LLVM made {object}");
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
