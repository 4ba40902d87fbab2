//! `downright compile`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use downright::{Emit, Level, Options, Stage, Target, Timings};

use super::rules::RuleFiles;
#[cfg(feature = "verify")]
use super::validate::{self, Input};
use super::{Failure, Status, files};

/// Compile LLVM IR to an object
#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short, long, value_name = "OUT.o")]
    output: PathBuf,
    /// How hard to try
    #[arg(short = 'O', value_enum, default_value_t, overrides_with = "level")]
    level: Level,
    /// x86_64, aarch64, or a triple for either [default: the module's]
    #[arg(long, value_name = "T", value_parser = target)]
    target: Option<Target>,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What to write
    #[arg(long, value_name = "KIND", value_enum, default_value_t)]
    emit: Emit,
    /// Add the certificate that `validate` needs, in a section that linkers drop
    #[arg(long)]
    certify: bool,
    /// Certify and validate the object, and write it only if all is proved
    #[cfg(feature = "verify")]
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    rules: RuleFiles,
    /// Put each function in a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Put each variable in a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Optimise without the rewrite rules
    #[arg(long)]
    no_rewrites: bool,
    /// Show how long each stage took, on standard error
    #[arg(long)]
    timings: bool,
}

pub fn target(triple: &str) -> Result<Target, &'static str> {
    downright::target_of(triple).ok_or("the targets are x86_64 and aarch64, on Linux")
}

pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let mut options = Options::default();
    options.target = arguments.target;
    options.level = arguments.level;
    options.emit = arguments.emit;
    options.threads = arguments.jobs;
    options.function_sections = arguments.function_sections;
    options.data_sections = arguments.data_sections;
    options.no_rewrites = arguments.no_rewrites;
    options.certify = arguments.certify;
    #[cfg(feature = "verify")]
    {
        options.certify |= arguments.validate;
    }
    if options.certify && options.emit != Emit::Obj {
        return Err(Failure::new("only an object can be certified or validated, so --emit must be obj"));
    }

    options.rules = arguments.rules.load()?;
    options.timings = arguments.timings.then(Default::default);
    let text = files::read(&arguments.input)?;
    let start = Instant::now();
    let output =
        downright::compile(&text, &options).map_err(|error| Failure::in_ir(&arguments.input, &text, &error))?;
    if let Some(timings) = &options.timings {
        files::say(table(timings, start.elapsed()));
    }
    #[cfg(feature = "verify")]
    if arguments.validate {
        let source = Input { path: &arguments.input, bytes: &text };
        let status = validate::after_compiling(source, Input { path: &arguments.output, bytes: &output }, &options)?;
        if status != Status::Done {
            return Ok(status);
        }
    }
    files::write(&arguments.output, &output)?;
    Ok(Status::Done)
}

/// Stages are summed over threads, so together they may take longer than the whole.
fn table(timings: &Timings, elapsed: Duration) -> String {
    let total: Duration = Stage::ALL.map(|stage| timings.of(stage)).iter().sum();
    let row = |name: &str, time: Duration| format!("{name:10}{:9.2} ms", time.as_secs_f64() * 1e3);
    let stage = |stage| {
        let (name, time) = (format!("{stage:?}").to_lowercase(), timings.of(stage));
        format!("{} {:4.0}%\n", row(&name, time), 100.0 * time.div_duration_f64(total))
    };
    format!("{}{}\n{}", Stage::ALL.map(stage).concat(), row("stages", total), row("elapsed", elapsed))
}
