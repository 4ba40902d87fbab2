//! The folder that `--smt-lib` names.

use std::fs;
use std::path::Path;

use super::report::Report;
use crate::cli::Failure;

pub struct QueryFolder<'p>(&'p Path);

impl<'p> QueryFolder<'p> {
    /// It must be empty, or an earlier run's scripts would pass for this one's.
    pub fn create(path: &'p Path) -> Result<Self, Failure> {
        let entries = fs::create_dir_all(path).and_then(|()| fs::read_dir(path));
        match entries.map_err(|error| Failure::cannot("write", path, error))?.next() {
            Some(_) => Err(Failure::cannot("write", path, "the folder is not empty")),
            None => Ok(Self(path)),
        }
    }

    /// `12-3.smt2` is the third query for the twelfth theorem, which its first line names.
    pub fn write(self, report: &Report) -> Result<(), Failure> {
        for (theorem, finding) in (1..).zip(report.findings) {
            let title = report.title(finding.theorem).replace(char::is_control, " ");
            for (query, script) in (1..).zip(&finding.queries) {
                let path = self.0.join(format!("{theorem}-{query}.smt2"));
                fs::write(&path, format!("; {title}\n{script}"))
                    .map_err(|error| Failure::cannot("write", &path, error))?;
            }
        }
        Ok(())
    }
}
