//! `downright opt`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use downright::ir::is_bitcode;
use downright::{Change, Form, OptimiseOptions};

use super::rules::RuleFiles;
#[cfg(feature = "verify")]
use super::validate::{self, Input};
use super::{Failure, Status, files};

/// Optimise LLVM IR, and write IR
#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR, as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short, long, value_name = "OUT.ll")]
    output: PathBuf,
    #[command(flatten)]
    rules: RuleFiles,
    /// What to write
    #[arg(long, value_name = "KIND", value_enum, default_value_t)]
    emit: Form,
    /// Name the rules that changed each value, on standard error
    #[arg(long)]
    explain: bool,
    /// Write the output only if each function is proved to refine its source. Nothing is inlined
    #[cfg(feature = "verify")]
    #[arg(long)]
    validate: bool,
    /// Inline nothing
    #[arg(long)]
    no_inlining: bool,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let mut options = OptimiseOptions::default();
    options.rules = arguments.rules.load()?;
    options.form = arguments.emit;
    options.explain = arguments.explain;
    options.no_inlining = arguments.no_inlining;
    options.threads = arguments.jobs;

    #[cfg(feature = "verify")]
    if arguments.validate {
        if arguments.emit != Form::Ir {
            return Err(Failure::new("only IR can be validated, so --emit must be ir"));
        }
        options.no_inlining = true;
    }
    let text = files::read(&arguments.input)?;
    let optimised =
        downright::optimise(&text, &options).map_err(|error| Failure::in_ir(&arguments.input, &text, &error))?;
    for Change { function, line, value, rules } in optimised.changes.iter().filter(|_| arguments.explain) {
        let line = if is_bitcode(&text) { String::new() } else { format!(":{line}") };
        let value = value.as_ref().map(|name| format!("%{name} ")).unwrap_or_default();
        files::say(format!("{}{line}: {value}in @{function}: {}", files::name(&arguments.input), rules.join(", ")));
    }
    #[cfg(feature = "verify")]
    if arguments.validate {
        let source = Input { path: &arguments.input, bytes: &text };
        let status = validate::after_optimising(source, &optimised.text, arguments.jobs)?;
        if status != Status::Done {
            return Ok(status);
        }
    }
    files::write(&arguments.output, optimised.text.as_bytes())?;
    Ok(Status::Done)
}
