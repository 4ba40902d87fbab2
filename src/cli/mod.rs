//! The command line: one file for each subcommand, and what they share.

mod allocator;
mod cc;
mod compile;
mod completions;
mod failure;
mod files;
mod opt;
mod rules;
mod run;
#[cfg(feature = "verify")]
mod validate;
#[cfg(feature = "verify")]
mod verify_rules;

use std::process::ExitCode;

use clap::Parser;

pub use allocator::Allocator;
use failure::Failure;

/// A compiler back end for LLVM IR whose rewrite and lowering rules are proved.
#[derive(Parser)]
#[command(name = "downright", version, after_help = AFTER_HELP)]
enum Command {
    Compile(compile::Arguments),
    Opt(opt::Arguments),
    Run(run::Arguments),
    #[cfg(feature = "verify")]
    Validate(validate::Arguments),
    #[cfg(feature = "verify")]
    VerifyRules(verify_rules::Arguments),
    /// Stand in for the C compiler, with clang as the front end
    Cc(cc::Arguments),
    /// Stand in for the C++ compiler, with clang as the front end
    #[command(name = "c++")]
    Cxx(cc::Arguments),
    Completions(completions::Arguments),
}

const AFTER_HELP: &str = "\
Examples:
  downright compile program.ll -o program.o
  make CC='downright cc'

Exit codes:
  0  Done, and all that was asked for is proved
  1  Something is refuted
  2  Bad or unsupported input, or bad usage
  3  Nothing is refuted, but something is unknown";

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    Refuted = 1,
    BadInput = 2,
    Unknown = 3,
}

pub fn main() -> ExitCode {
    files::survive_file_size_limit();
    let outcome: Result<Status, Failure> = match Command::parse_from(cc::command_line()) {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        #[cfg(feature = "verify")]
        Command::Validate(arguments) => validate::run(&arguments),
        #[cfg(feature = "verify")]
        Command::VerifyRules(arguments) => verify_rules::run(&arguments),
        Command::Cc(arguments) => cc::run(cc::Driver::C, &arguments),
        Command::Cxx(arguments) => cc::run(cc::Driver::Cxx, &arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    let status = outcome.unwrap_or_else(|failure| {
        files::say(&failure);
        failure.status
    });
    ExitCode::from(status as u8)
}
