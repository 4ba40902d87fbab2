//! `downright validate`.

mod json;
mod text;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use downright::{Refusal, Report, Target, ValidateOptions, Verdict};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Failure, Status, compile, files};
use text::Text;

/// Prove that an object does what its source says
#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "SRC.ll")]
    source: PathBuf,
    /// What `compile --certify` made of it, or - for standard input
    #[arg(value_name = "OBJ.o")]
    object: PathBuf,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Prove everything again. Objects always are
    #[arg(long)]
    fresh: bool,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Check only this function. May be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// What the object must be for [default: the module's target]
    #[arg(long, value_name = "T", value_parser = compile::target)]
    target: Option<Target>,
}

/// A file that has been read.
#[derive(Clone, Copy)]
pub struct Input<'i> {
    pub path: &'i Path,
    pub bytes: &'i [u8],
}

pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    if arguments.source == Path::new("-") && arguments.object == Path::new("-") {
        return Err(Failure::new("only one of the two files can be standard input"));
    }
    let mut options = ValidateOptions::default();
    options.target = arguments.target;
    options.threads = arguments.jobs;
    options.functions = arguments.functions.clone();

    let source = Input { path: &arguments.source, bytes: &files::read(&arguments.source)? };
    let object = Input { path: &arguments.object, bytes: &files::read(&arguments.object)? };
    let report = check(source, object, options)?;
    let shown = if arguments.json { format!("{:#}", json::of(&report)) } else { Text::new(&report, source).whole() };
    match writeln!(anstream::stdout(), "{shown}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(error)),
        _ => Ok(status(&report)),
    }
}

/// For `compile --validate`, whose standard output may be the object: says what is not proved on standard error.
pub fn after_compiling(source: Input, object: Input, compiled: &downright::Options) -> Result<Status, Failure> {
    let mut options = ValidateOptions::default();
    (options.target, options.threads) = (compiled.target, compiled.threads);
    Ok(tell(&check(source, object, options)?, source))
}

/// For `cc --validate`, which says nothing unless something is not proved.
pub fn require(source: Input, object: Input) -> Result<(), Failure> {
    let report = check(source, object, ValidateOptions::default())?;
    match status(&report) {
        Status::Done => Ok(()),
        status => Err(Failure::shown(Text::new(&report, source).brief(), status)),
    }
}

/// Says what is not proved, and the summary, on standard error.
pub fn tell(report: &Report, source: Input) -> Status {
    anstream::eprintln!("{}", Text::new(report, source).brief());
    status(report)
}

fn check(source: Input, object: Input, mut options: ValidateOptions) -> Result<Report, Failure> {
    let style = ProgressStyle::with_template("proving {wide_bar} {percent}% {elapsed}").map_err(Failure::new)?;
    let bar = ProgressBar::no_length().with_style(style);
    if !bar.is_hidden() {
        let bar = bar.clone();
        options.progress = Some(Box::new(move |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }));
    }
    let report = downright::validate(source.bytes, object.bytes, &options);
    bar.finish_and_clear();
    report.map_err(|refusal| match refusal {
        Refusal::Source(error) => Failure::in_ir(source.path, source.bytes, &error),
        Refusal::NoSuchFunction(_) => Failure::new(format!("{}: {refusal}", files::name(source.path))),
        Refusal::NoZ3(_) | Refusal::NoThreads(_) => Failure::new(refusal),
        _ => Failure::new(format!("{}: {refusal}", files::name(object.path))),
    })
}

fn status(report: &Report) -> Status {
    match report.verdict() {
        Verdict::Proved => Status::Done,
        Verdict::Refuted => Status::Refuted,
        Verdict::Unknown => Status::Unknown,
    }
}

/// How many definitions have a verdict.
fn count(report: &Report, verdict: Verdict) -> usize {
    report.findings().filter(|finding| finding.verdict() == verdict).count()
}
