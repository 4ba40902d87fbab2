//! `downright cc` and `downright c++`.
//!
//! Clang's driver reads the command line and says which programs it would run. Those are run here, except that a job
//! that would generate code stops at the IR, which Downright compiles. So names of outputs, dependency files, response
//! files and the order of libraries are all as clang has them.

mod flags;
mod job;
mod plan;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::{Failure, Status, files};
use flags::Generation;
pub use plan::Driver;

#[derive(clap::Args)]
#[command(after_help = "Clang is $DOWNRIGHT_CLANG, or else the newest of clang-22 to clang-14, or else clang.\n\
    A link to this program named downright-cc or downright-c++ runs that command.")]
pub struct Arguments {
    /// Fail unless each object is proved to do what its IR says. May stand anywhere
    #[cfg(feature = "verify")]
    #[arg(long, overrides_with = "validate")]
    validate: bool,
    /// As for clang. A flag that Downright cannot honour is refused
    #[arg(value_name = "CLANG-ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    for_clang: Vec<OsString>,
}

/// The process's arguments, with the subcommand that its name stands for, since some builds take no compiler of two
/// words.
pub fn command_line() -> Vec<OsString> {
    let mut words = Vec::from_iter(env::args_os());
    let name = words.first().and_then(|path| Path::new(path).file_name()?.to_str());
    if let Some(command @ ("cc" | "c++")) = name.and_then(|name| name.strip_prefix("downright-")) {
        words.insert(1, command.into());
    } else if words.get(1).is_some_and(|word| word == "-E") {
        // The crate `cc` asks what kind of compiler it has in this way, with only the first word of `$CC`.
        words.insert(1, "cc".into());
    }
    words
}

pub fn run(driver: Driver, arguments: &Arguments) -> Result<Status, Failure> {
    let given = |flag: &str| arguments.for_clang.iter().any(|word| word == flag);
    #[cfg(feature = "verify")]
    let validate = arguments.validate || given("--validate");
    #[cfg(not(feature = "verify"))]
    let validate = given("--validate");
    if validate && !cfg!(feature = "verify") {
        return Err(Failure::new("--validate needs a build of Downright that has Z3"));
    }
    let for_clang = Vec::from_iter(arguments.for_clang.iter().filter(|word| *word != "--validate").cloned());
    flags::check_command_line(&for_clang)?;

    let scratch = tempfile::tempdir().map_err(|error| Failure::cannot("write in", &env::temp_dir(), error))?;
    let (dry, verbose) = (given("-###"), given("-v") || given("--verbose"));
    let jobs = plan::jobs(driver, &for_clang, scratch.path(), dry || verbose)?;
    if given("--version") && jobs.is_empty() {
        files::write(Path::new("-"), concat!("Back end: downright ", env!("CARGO_PKG_VERSION"), "\n").as_bytes())?;
    }

    let ir = scratch.path().join("module.ll");
    // Every job is checked before any is run.
    let steps = jobs.into_iter().map(|job| flags::adapt(job, &ir)).collect::<Result<Vec<_>, _>>()?;
    for (job, generation) in steps {
        if dry || verbose {
            files::say(&job);
        }
        if dry {
            continue;
        }
        job.run(flags::output(&job), scratch.path())?;
        if let Some(generation) = generation {
            generate(&files::read(&ir)?, generation, validate)?;
        }
    }
    Ok(Status::Done)
}

/// Silent when all is well: builds take a probe that prints anything to have failed.
fn generate(
    text: &[u8],
    Generation { source, object, mut options }: Generation,
    validate: bool,
) -> Result<(), Failure> {
    let name = format!("<IR of {}>", files::name(&source));
    let path = Path::new(&name);
    options.certify = validate;
    let bytes = downright::compile(text, &options).map_err(|error| Failure::in_ir(path, text, &error))?;
    #[cfg(feature = "verify")]
    if validate {
        use super::validate::{Input, require};
        require(Input { path, bytes: text }, Input { path: &object, bytes: &bytes })?;
    }
    files::write(&object, &bytes)
}
