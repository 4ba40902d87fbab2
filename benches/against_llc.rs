//! Compiles modules with Downright and with LLVM, in turn and on one thread, and prints how they compare.

use std::error::Error;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use downright::{Level, Options};
use object::{Object, ObjectSection, SectionKind};
use wait4::Wait4;

const REPEATS: usize = 5;

type Fallible<T> = Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Arguments {
    /// Modules of LLVM's text IR
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/collatz.ll"))]
    modules: Vec<PathBuf>,
    #[arg(short = 'O', value_enum, default_value_t)]
    level: Level,
    /// Also link each module for the host, and time it with this argument
    #[arg(long, value_name = "ARGUMENT")]
    run: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Usage {
    cpu: Duration,
    peak_bytes: u64,
}

fn usage(command: &mut Command) -> Fallible<Usage> {
    let done = command.stdout(Stdio::null()).spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
    if !done.status.success() {
        return Err(format!("{command:?}: {}", done.status).into());
    }
    Ok(Usage { cpu: done.rusage.utime + done.rusage.stime, peak_bytes: done.rusage.maxrss })
}

/// The best run of each. They take turns, so that both meet the same noise.
fn best(mut commands: [Command; 2]) -> Fallible<[Usage; 2]> {
    let mut best = [Usage { cpu: Duration::MAX, peak_bytes: 0 }; 2];
    for _ in 0..REPEATS {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            *best = usage(command)?.min(*best);
        }
    }
    Ok(best)
}

fn code_bytes(path: &Path) -> Fallible<u64> {
    let bytes = fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    Ok(file.sections().filter(|section| section.kind() == SectionKind::Text).map(|section| section.size()).sum())
}

/// The best time of a compile through the library.
fn in_process(module: &Path, level: Level) -> Fallible<Duration> {
    let (text, mut options) = (fs::read(module)?, Options::default());
    (options.level, options.threads) = (level, NonZeroUsize::new(1));
    let once = |_| {
        let start = Instant::now();
        downright::compile(&text, &options).map(|_| start.elapsed())
    };
    Ok((0..REPEATS).map(once).try_fold(Duration::MAX, |best, time| time.map(|time| best.min(time)))?)
}

fn program(object: &Path, argument: &str) -> Fallible<Command> {
    let executable = object.with_extension("");
    usage(Command::new("g++").arg(object).arg("-o").arg(&executable))?;
    let mut command = Command::new(executable);
    command.arg(argument);
    Ok(command)
}

fn main() -> Fallible<()> {
    let Arguments { modules, level, run, .. } = Arguments::parse();
    let flag = format!("-O{}", level.to_possible_value().ok_or("the level has no name")?.get_name());
    let folder = tempfile::tempdir()?;
    let [ours, theirs] = ["ours.o", "theirs.o"].map(|name| folder.path().join(name));
    let mut rows = Vec::new();
    for module in &modules {
        let [mut downright, mut llc] = [env!("CARGO_BIN_EXE_downright"), "llc-22"].map(Command::new);
        downright.args(["compile", "-j1", &flag]).arg(module).arg("-o").arg(&ours);
        llc.args(["-filetype=obj", "-relocation-model=pic", &flag]).arg(module).arg("-o").arg(&theirs);
        let [fast, slow] = best([downright, llc])?;
        let run_time = match &run {
            Some(argument) => {
                let [our_run, their_run] = best([program(&ours, argument)?, program(&theirs, argument)?])?;
                format!("{:.2}", our_run.cpu.div_duration_f64(their_run.cpu))
            }
            None => String::new(),
        };
        rows.push((module, fast, slow, code_bytes(&ours)? as f64 / code_bytes(&theirs)? as f64, run_time));
    }

    // A child's peak memory starts from this process's, so nothing large is done here until the children have run.
    println!("| Module | llc | Command | Library | Speed-up | Memory | Code size | Run time |\n{}|", "|---".repeat(8));
    for (module, fast, slow, size, run_time) in rows {
        let [llc, command, library] =
            [slow.cpu, fast.cpu, in_process(module, level)?].map(|time| time.as_secs_f64() * 1e3);
        println!(
            "| {} | {llc:.1} ms | {command:.1} ms | {library:.1} ms | {:.1} | {:.2} | {size:.2} | {run_time} |",
            module.file_stem().unwrap_or_default().display(),
            llc / command,
            fast.peak_bytes as f64 / slow.peak_bytes as f64,
        );
    }
    Ok(())
}
