//! `downright validate`.

mod json;
mod text;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use downright::ir::is_bitcode;
use downright::{Refusal, Report, Target, ValidateOptions, Verdict};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Failure, Status, compile, files};
use text::Text;

/// Prove that an object, or a transformed module, does what its source says
#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "SRC.ll")]
    source: PathBuf,
    /// What `compile --certify` or any optimiser made of it, or - for standard input [default: SRC.ll has @src and @tgt]
    #[arg(value_name = "OBJ.o|TGT.ll")]
    object: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Prove everything again. Every run does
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
    /// Save each counterexample to TGT.ll here, as NAME.src.ll and NAME.tgt.ll, which run
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

/// A file that has been read.
#[derive(Clone, Copy)]
pub struct Input<'i> {
    pub path: &'i Path,
    pub bytes: &'i [u8],
}

pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    if arguments.source == Path::new("-") && arguments.object.as_deref() == Some(Path::new("-")) {
        return Err(Failure::new("only one of the two files can be standard input"));
    }
    let mut options = ValidateOptions::default();
    options.target = arguments.target;
    options.threads = arguments.jobs;
    options.functions = arguments.functions.clone();
    options.keeps_programs = arguments.save.is_some();

    let source = Input { path: &arguments.source, bytes: &files::read(&arguments.source)? };
    let bytes = arguments.object.as_deref().map(files::read).transpose()?;
    let other = arguments.object.as_deref().zip(bytes.as_deref()).map(|(path, bytes)| Input { path, bytes });
    let report = check(source, other, options)?;
    if let Some(folder) = &arguments.save {
        save(&report, folder)?;
    }
    let shown = if arguments.json { format!("{:#}", json::of(&report)) } else { Text::new(&report, source).whole() };
    files::print(&shown)?;
    Ok(status(&report))
}

/// For `compile --validate`, whose standard output may be the object: says what is not proved on standard error.
pub fn after_compiling(source: Input, object: Input, compiled: &downright::Options) -> Result<Status, Failure> {
    let mut options = ValidateOptions::default();
    (options.target, options.threads) = (compiled.target, compiled.threads);
    Ok(tell(&check(source, Some(object), options)?, source))
}

/// For `cc --validate`, which says nothing unless something is not proved.
pub fn require(source: Input, object: Input) -> Result<(), Failure> {
    let report = check(source, Some(object), ValidateOptions::default())?;
    match status(&report) {
        Status::Done => Ok(()),
        status => Err(Failure::shown(Text::new(&report, source).brief(), status)),
    }
}

/// The same for `opt --validate`.
pub fn after_optimising(source: Input, optimised: &str, threads: Option<NonZeroUsize>) -> Result<Status, Failure> {
    let mut options = ValidateOptions::default();
    options.threads = threads;
    let optimised = Input { path: Path::new("<optimised>.ll"), bytes: optimised.as_bytes() };
    Ok(tell(&check(source, Some(optimised), options)?, source))
}

/// Says what is not proved, and the summary, on standard error.
pub fn tell(report: &Report, source: Input) -> Status {
    files::say(Text::new(report, source).brief());
    status(report)
}

impl Input<'_> {
    /// Anything else is taken for an object, and refused if it is none.
    fn is_ir(self) -> bool {
        let is_named = |extension: &str| self.path.extension().is_some_and(|own| own == extension);
        let may_be_text = || is_named("ll") || !is_named("o") && !self.bytes.contains(&0);
        is_bitcode(self.bytes) || !self.bytes.starts_with(b"\x7fELF") && may_be_text()
    }
}

fn save(report: &Report, folder: &Path) -> Result<(), Failure> {
    let programs = report.functions.iter().filter_map(|row| Some((&row.name, row.flaw.as_ref()?.programs.as_deref()?)));
    for (name, texts) in programs {
        std::fs::create_dir_all(folder).map_err(|error| Failure::cannot("make", folder, error))?;
        let name: String =
            name.chars().take(200).map(|own| if matches!(own, '/' | '\\') { '_' } else { own }).collect();
        for (side, text) in ["src", "tgt"].iter().zip(texts) {
            files::write(&folder.join(format!("{name}.{side}.ll")), text.as_bytes())?;
        }
    }
    Ok(())
}

fn check(source: Input, other: Option<Input>, mut options: ValidateOptions) -> Result<Report, Failure> {
    let style = ProgressStyle::with_template("proving {wide_bar} {percent}% {elapsed}").map_err(Failure::new)?;
    let bar = ProgressBar::no_length().with_style(style);
    if !bar.is_hidden() {
        let bar = bar.clone();
        options.progress = Some(Box::new(move |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }));
    }
    let report = match other {
        Some(object) if !object.is_ir() => downright::validate(source.bytes, object.bytes, &options),
        _ => downright::validate_ir(source.bytes, other.map(|other| other.bytes), &options),
    };
    let other = other.unwrap_or(source);
    bar.finish_and_clear();
    report.map_err(|refusal| match refusal {
        Refusal::Source(error) => Failure::in_ir(source.path, source.bytes, &error),
        Refusal::Target(error) => Failure::in_ir(other.path, other.bytes, &error),
        Refusal::NoSuchFunction(_) => Failure::new(format!("{}: {refusal}", files::name(source.path))),
        Refusal::NoZ3(_) | Refusal::NoThreads(_) => Failure::new(refusal),
        _ => Failure::new(format!("{}: {refusal}", files::name(other.path))),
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
