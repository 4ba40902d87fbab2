//! Compiles modules with Downright and with LLVM, in turn and on one thread, and prints how they compare.

mod emulated;
mod measure;
mod programs;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use downright::{Level, Options};
use object::{Object, ObjectSection, SectionKind};

use measure::{Fallible, REPEATS, Usage, best, output};
use programs::PROGRAMS;

#[derive(Parser)]
struct Arguments {
    /// Modules of LLVM's text IR [default: six real programs]
    modules: Vec<PathBuf>,
    #[arg(short = 'O', value_enum, default_value_t)]
    level: Level,
    /// The triple to make the programs for. They then run under QEMU, and instructions stand for time
    #[arg(long, conflicts_with = "modules")]
    target: Option<String>,
    /// Make the programs with no pass of LLVM, and compare with its whole pipeline
    #[arg(long)]
    raw: bool,
    /// Also link each of the given modules for the host, and time it with this argument
    #[arg(long, value_name = "ARGUMENT")]
    run: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Row {
    module: PathBuf,
    ours: Usage,
    theirs: Usage,
    /// Of compiling and proving together.
    validated: Usage,
    size: f64,
    run_time: Option<f64>,
}

impl Row {
    fn name(&self) -> String {
        self.module.file_stem().unwrap_or_default().display().to_string()
    }

    fn speed_up(&self) -> f64 {
        self.theirs.cpu.div_duration_f64(self.ours.cpu)
    }
}

impl Arguments {
    fn level_flag(&self) -> String {
        format!("-O{}", self.level.to_possible_value().expect("each level has a name").get_name())
    }

    fn real_programs(&self) -> Fallible<Vec<PathBuf>> {
        let mut flags = vec![self.level_flag()];
        flags.extend(self.target.iter().map(|target| format!("--target={target}")));
        flags.extend(self.raw.then(|| "-Xclang=-disable-llvm-passes".into()));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("against_llc").join(flags.concat());
        PROGRAMS.iter().map(|program| program.module(&flags, &folder)).collect()
    }

    fn compare(&self, module: PathBuf) -> Fallible<Row> {
        let folder = tempfile::tempdir()?;
        let objects = ["ours.o", "theirs.o", "validated.o"].map(|name| folder.path().join(name));
        let ours = env!("CARGO_BIN_EXE_downright");
        let theirs: &[&str] = match self.raw {
            true => &["clang-22", "-w", "-c", "-fPIC"],
            false => &["llc-22", "-filetype=obj", "-relocation-model=pic"],
        };
        let lines = [&[ours, "compile", "-j1"], theirs, &[ours, "compile", "-j1", "--validate"]];
        let [ours, theirs, validated] = best([0, 1, 2].map(|index| {
            let mut command = Command::new(lines[index][0]);
            command.args(&lines[index][1..]).arg(self.level_flag()).arg(&module).arg("-o").arg(&objects[index]);
            command
        }))?;
        let is_run = self.run.is_some() || self.modules.is_empty();
        let run_time = is_run.then(|| self.run_time(&objects[0], &objects[1])).transpose()?;
        let size = code_bytes(&objects[0])? as f64 / code_bytes(&objects[1])? as f64;
        Ok(Row { module, ours, theirs, validated, size, run_time })
    }

    fn run_time(&self, ours: &Path, theirs: &Path) -> Fallible<f64> {
        let link = |object: &Path| -> Fallible<Command> {
            let linker = self.target.as_ref().map_or("g++".into(), |triple| format!("{triple}-g++"));
            output(Command::new(linker).arg(object).arg("-o").arg(object.with_extension("")))?;
            let mut program = Command::new(object.with_extension(""));
            program.args(&self.run);
            Ok(program)
        };
        let (mut ours, mut theirs) = (link(ours)?, link(theirs)?);
        if let Some(triple) = &self.target {
            let [ours, theirs] = [&ours, &theirs].map(|program| emulated::run(triple, program));
            let (ours, theirs) = (ours?, theirs?);
            let ratio = ours.instructions as f64 / theirs.instructions as f64;
            return if ours.printed == theirs.printed {
                Ok(ratio)
            } else {
                Err("the two print different things".into())
            };
        }
        if output(&mut ours)? != output(&mut theirs)? {
            return Err(format!("{ours:?} and {theirs:?} print different things").into());
        }
        let [ours, theirs] = best([ours, theirs])?;
        Ok(ours.cpu.div_duration_f64(theirs.cpu))
    }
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

fn print_table(rows: &[Row], level: Level) -> Fallible<()> {
    println!("| Module | LLVM | Command | Library | Speed-up | With proof | Memory | Code size | Run time |");
    println!("{}|", "|---".repeat(9));
    for row in rows {
        let times = [row.theirs.cpu, row.ours.cpu, in_process(&row.module, level)?, row.validated.cpu];
        let [llvm, command, library, validated] = times.map(|time| format!("{:.1} ms", time.as_secs_f64() * 1e3));
        println!(
            "| {} | {llvm} | {command} | {library} | {:.1} | {validated} | {:.2} | {:.2} | {} |",
            row.name(),
            row.speed_up(),
            row.ours.peak_bytes as f64 / row.theirs.peak_bytes as f64,
            row.size,
            row.run_time.map_or(String::new(), |ratio| format!("{ratio:.2}")),
        );
    }
    Ok(())
}

fn print_chart(rows: &[Row]) {
    let names: Vec<String> = rows.iter().map(|row| format!("\"{}\"", row.name().replace('"', "#quot;"))).collect();
    let bars: Vec<String> = rows.iter().map(|row| format!("{:.1}", row.speed_up())).collect();
    let top = rows.iter().map(Row::speed_up).fold(0.0, f64::max).ceil();
    println!("\n```mermaid\nxychart-beta\n  x-axis [{}]", names.join(", "));
    println!("  y-axis \"Times as fast as LLVM\" 0 --> {top}\n  bar [{}]\n```", bars.join(", "));
}

fn main() -> Fallible<()> {
    let arguments = Arguments::parse();
    let modules = if arguments.modules.is_empty() { arguments.real_programs()? } else { arguments.modules.clone() };
    let rows = modules.into_iter().map(|module| arguments.compare(module)).collect::<Fallible<Vec<_>>>()?;
    // A child's peak memory starts from this process's, so nothing large is done here until the children have run.
    print_table(&rows, arguments.level)?;
    print_chart(&rows);
    Ok(())
}
