//! Finds the rule files for one run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use downright_proofs::{Ledger, Library, RuleFile};
use include_dir::{Dir, DirEntry, include_dir};

use crate::cli::Failure;

const FOLDER: &str = "proofs/rules";
static EMBEDDED: Dir = include_dir!("$DOWNRIGHT_RULES");

pub struct Sources {
    /// The built-in rules, and then any others that were named.
    pub library: Library,
    /// The files to prove.
    pub checked: BTreeSet<usize>,
    /// Whether the built-in rules are the binary's own, and not those of a checkout.
    pub embedded: bool,
}

impl Sources {
    pub fn read(named: &[PathBuf]) -> Result<Self, Failure> {
        let folder = checkout(named);
        let mut files = match &folder {
            Some(folder) => RuleFile::read_folder(folder).map_err(|error| Failure::cannot("read", folder, error))?,
            None => embedded(&EMBEDDED),
        };
        let mut checked = if named.is_empty() { (0..files.len()).collect() } else { BTreeSet::new() };
        let first_on_disk = if folder.is_some() { 0 } else { files.len() };
        for path in named {
            if path.extension().is_none_or(|extension| extension != "rules") {
                return Err(Failure::cannot("check", path, "the name of a rule file ends in .rules"));
            }
            let file = RuleFile::read(path).map_err(|error| Failure::cannot("read", path, error))?;
            let is_same = |&index: &usize| fs::canonicalize(&files[index].path).ok() == fs::canonicalize(path).ok();
            checked.insert((first_on_disk..files.len()).find(is_same).unwrap_or_else(|| {
                files.push(file);
                files.len() - 1
            }));
        }
        let library = Library::new(files.clone()).map_err(|diagnostics| Failure::in_rules(&files, &diagnostics))?;
        Ok(Self { library, checked, embedded: folder.is_none() })
    }
}

/// The rule folder of the checkout that holds a named file, or else the working folder.
fn checkout(named: &[PathBuf]) -> Option<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let starts = named.iter().filter_map(|path| fs::canonicalize(path).ok()).chain([here.clone()]);
    let is_root = |root: &&Path| root.join(FOLDER).is_dir() && root.join("proofs/Cargo.toml").is_file();
    let folder = starts.filter_map(|start| Some(start.ancestors().find(is_root)?.join(FOLDER))).next()?;
    Some(folder.strip_prefix(&here).ok().filter(|below| *below != "").unwrap_or(&folder).to_owned())
}

fn embedded(folder: &Dir) -> Vec<RuleFile> {
    let text = |path: &Path| EMBEDDED.get_file(path).and_then(|file| file.contents_utf8()).unwrap_or_default();
    let files = |entry: &DirEntry| match (entry, entry.path()) {
        (DirEntry::Dir(below), _) => embedded(below),
        (_, path) if path.extension().is_some_and(|extension| extension == "rules") => {
            let ledger = Ledger::parse(text(&Ledger::path_for(path)));
            vec![RuleFile { path: Path::new(FOLDER).join(path), text: text(path).to_owned(), ledger }]
        }
        _ => Vec::new(),
    };
    folder.entries().iter().flat_map(files).collect()
}
