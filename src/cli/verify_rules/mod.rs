//! `downright verify-rules`.

mod junit;
mod ledgers;
mod queries;
mod report;
mod sources;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use downright_verify::gate::{self, Cache, Fact, Queries, Theorem};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Failure, Status, files};
use ledgers::Audit;
use queries::QueryFolder;
use report::Report;
use sources::Sources;

/// Prove rules with Z3, and check that their ledgers record just what is proved
#[derive(clap::Args)]
pub struct Arguments {
    /// The files to check, which see the built-in sets and classes [default: the built-in rules]
    #[arg(value_name = "FILE.rules")]
    files: Vec<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Prove everything again, whatever the cache says
    #[arg(long)]
    fresh: bool,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Rewrite the ledgers with what was proved
    #[arg(long)]
    update: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Also write each query to Z3 as an SMT-LIB script, in a new or empty folder. Implies --fresh
    #[arg(long, value_name = "FOLDER")]
    smt_lib: Option<PathBuf>,
    /// Prove only the Kth of N parts, counting from 1
    #[arg(long, value_name = "K/N", value_parser = shard, conflicts_with = "update")]
    shard: Option<(usize, usize)>,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, parts)| part.parse().ok().zip(parts.parse().ok()));
    numbers.filter(|(part, parts)| (1..=*parts).contains(part)).ok_or("a shard is K/N, with K from 1 to N")
}

pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let Sources { library, checked, embedded } = Sources::read(&arguments.files)?;
    let is_whole = arguments.files.is_empty();
    if arguments.update && is_whole && embedded {
        return Err(Failure::new("--update needs a rule file, or a checkout of Downright to run in"));
    }
    let folder = arguments.smt_lib.as_deref().map(QueryFolder::create).transpose()?;
    let facts = if is_whole { Fact::all() } else { Vec::new() };
    let instances = library.instances.iter().filter(|instance| checked.contains(&instance.file));
    // Neighbours are about as hard as each other, so dealing them out in turn balances the shards.
    let (part, parts) = arguments.shard.unwrap_or((1, 1));
    let theorems = instances.map(Theorem::Rule).chain(facts.iter().map(Theorem::Fact));
    let theorems: Vec<_> = theorems.skip(part - 1).step_by(parts).collect();

    let style = ProgressStyle::with_template("proving {wide_bar} {pos}/{len} {elapsed}").map_err(Failure::new)?;
    let bar = ProgressBar::new(theorems.len() as u64).with_style(style);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.map_or(0, NonZeroUsize::get));
    let cache = Cache::of_user(arguments.fresh || folder.is_some());
    let queries = if folder.is_some() { Queries::Keep } else { Queries::Drop };
    let prove = || gate::run(&theorems, &cache, queries, || bar.inc(1));
    let findings = threads.build().map_err(Failure::new)?.install(prove);
    bar.finish_and_clear();
    let findings = findings.map_err(Failure::new)?;

    let mut audits: Vec<_> = checked.iter().map(|&file| Audit::new(&library, file, &findings)).collect();
    if arguments.update {
        audits.drain(..).try_for_each(Audit::update)?;
    }
    audits.retain(Audit::is_stale);
    let report = Report { library: &library, findings: &findings, stale: &audits };
    if let Some(path) = &arguments.junit {
        files::write(path, junit::of(&report)?.as_bytes())?;
    }
    if let Some(folder) = folder {
        folder.write(&report)?;
    }
    let text = if arguments.json { format!("{:#}", report.json()) } else { report.text() };
    if let Some(slowest) = report.slowest().filter(|_| !arguments.json) {
        files::say(slowest);
    }
    files::print(&text)?;
    Ok(report.status())
}
