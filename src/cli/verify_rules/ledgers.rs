//! Compares a file's ledger with what was proved.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use downright_proofs::{Ledger, Library};
use downright_verify::gate::{Finding, Theorem, Verdict};

use crate::cli::{Failure, files};

pub struct Audit {
    pub rules: PathBuf,
    pub path: PathBuf,
    /// The proved instances that it lacks, or records as they once were.
    pub missing: Vec<String>,
    /// Its entries for instances that no longer exist.
    pub obsolete: Vec<String>,
    proved: Ledger,
}

impl Audit {
    pub fn new(library: &Library, file: usize, findings: &[Finding]) -> Self {
        let (rules, recorded) = (library.files[file].path.clone(), &library.files[file].ledger);
        let (mut proved, mut missing, mut obsolete) =
            (Ledger::default(), Vec::new(), BTreeSet::from_iter(recorded.names()));
        // A shard has findings for only some of the instances.
        for instance in library.instances.iter().filter(|instance| instance.file == file) {
            obsolete.remove(instance.rule.name.as_str());
        }
        for finding in findings {
            let Theorem::Rule(instance) = finding.theorem else { continue };
            if instance.file != file {
                continue;
            }
            let name = &instance.rule.name;
            if finding.verdict == Verdict::Proved {
                proved.record(name, finding.fingerprint);
                missing.extend((!recorded.vouches_for(name, finding.fingerprint)).then(|| name.clone()));
            }
        }
        let obsolete = obsolete.into_iter().map(String::from).collect();
        Self { path: Ledger::path_for(&rules), rules, missing, obsolete, proved }
    }

    pub fn is_stale(&self) -> bool {
        !self.missing.is_empty() || !self.obsolete.is_empty()
    }

    /// Leaves an unchanged file alone, so that nothing is rebuilt for it.
    pub fn update(self) -> Result<(), Failure> {
        let text = self.proved.to_string();
        if fs::read(&self.path).map_or(self.proved == Ledger::default(), |old| old == text.as_bytes()) {
            return Ok(());
        }
        files::write(&self.path, text.as_bytes())
    }
}
