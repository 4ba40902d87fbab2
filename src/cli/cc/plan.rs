//! Asks clang's driver what it would run.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, ops};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};

use super::job::Job;
use crate::cli::{Failure, files};

/// The versions of clang whose IR is read, and whose flags `flags.rs` knows.
const VERSIONS: ops::RangeInclusive<u32> = 14..=22;

/// How the lines start that `-###` adds to the driver's messages, after the one with its version.
const BANNER: &[&str] = &[
    " (in-process)",
    "Build config: ",
    "Configuration file: ",
    "InstalledDir: ",
    "System configuration file directory: ",
    "Target: ",
    "Thread model: ",
    "User configuration file directory: ",
];

#[derive(Clone, Copy)]
pub enum Driver {
    C,
    Cxx,
}

/// Passes on the driver's own messages. Files between jobs are to lie in `scratch`. A question such as `--version`
/// has no jobs: the driver answers it at once.
pub fn jobs(driver: Driver, arguments: &[OsString], scratch: &Path, verbose: bool) -> Result<Vec<Job>, Failure> {
    let clang = clang();
    let mut command = Command::new(&clang);
    command.args(matches!(driver, Driver::Cxx).then_some("--driver-mode=g++")).arg("-###");
    // The driver would decide this from its own standard error, which is a pipe.
    command.args((AutoStream::choice(&io::stderr()) != ColorChoice::Never).then_some("-fcolor-diagnostics"));
    command.args(arguments).env("TMPDIR", scratch).stdin(Stdio::null());
    let output = command.output().map_err(|error| {
        Failure::cannot("run", &clang, format!("{error}\ninstall clang, or set DOWNRIGHT_CLANG to its path"))
    })?;

    files::write(Path::new("-"), &output.stdout)?;

    let mut is_silent = output.stdout.is_empty();
    let (mut jobs, mut failed, mut text) = (Vec::new(), !output.status.success(), &output.stderr[..]);
    while let Some(line) = text.split_inclusive(|&byte| byte == b'\n').next() {
        if let Some((job, rest)) = Job::parse(text) {
            jobs.push(job);
            text = rest;
            continue;
        }
        text = &text[line.len()..];
        let plain = strip_str(&String::from_utf8_lossy(line)).to_string();
        // Older drivers exit with 0 from `-###` after some errors.
        failed |= plain.split(": ").take(2).any(|part| matches!(part, "error" | "fatal error"));
        if verbose || !is_banner(&plain) {
            is_silent = false;
            // As for any message, there is nobody to tell if it cannot be shown.
            _ = io::stderr().write_all(line);
        }
    }
    if failed {
        return Err(Failure::new(format!("{} did not accept the command line", clang.display())));
    }
    // A dry run does not complain of this.
    if jobs.is_empty() && is_silent {
        return Err(Failure::new("no input files"));
    }
    Ok(jobs)
}

fn is_banner(line: &str) -> bool {
    line.contains("clang version ") || BANNER.iter().any(|start| line.starts_with(start))
}

fn clang() -> PathBuf {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let find =
        |version| folders.iter().map(|folder| folder.join(format!("clang-{version}"))).find(|path| path.is_file());
    let named = env::var_os("DOWNRIGHT_CLANG").map(PathBuf::from);
    named.or_else(|| VERSIONS.rev().find_map(find)).unwrap_or_else(|| "clang".into())
}
