//! Rule files, read together.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Diagnostic, Fingerprint, Ledger, Rule, language};

/// Where the built-in rules lie while this crate's source is at hand, as it is for build scripts and tests.
pub const BUILT_IN_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/rules");

/// A rule file with its ledger.
#[derive(Clone, Debug)]
pub struct RuleFile {
    pub path: PathBuf,
    pub text: String,
    pub ledger: Ledger,
}

impl RuleFile {
    /// With an empty ledger. `path` is only for messages.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Self {
        Self { path: path.into(), text: text.to_owned(), ledger: Ledger::default() }
    }

    /// Reads `NAME.rules`, and `NAME.ledger` if there is one.
    pub fn read(path: &Path) -> io::Result<Self> {
        let ledger = match fs::read(Ledger::path_for(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ledger::default(),
            bytes => Ledger::parse(&String::from_utf8_lossy(&bytes?)),
        };
        Ok(Self { path: path.to_owned(), text: fs::read_to_string(path)?, ledger })
    }

    /// Reads every rule file in or below a folder, in the order of their paths.
    pub fn read_folder(folder: &Path) -> io::Result<Vec<Self>> {
        let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        let mut files = Vec::new();
        for path in paths {
            if path.is_dir() {
                files.extend(Self::read_folder(&path)?);
            } else if path.extension().is_some_and(|extension| extension == "rules") {
                files.push(Self::read(&path)?);
            }
        }
        Ok(files)
    }
}

/// A rule at one choice of its parameters, and where it was written.
#[derive(Clone, Debug)]
pub struct Instance {
    pub rule: Rule,
    /// An index into [`Library::files`].
    pub file: usize,
    /// The bytes of the declaration.
    pub span: Range<usize>,
    /// The declaration's words with the arguments in place, free of layout and comments.
    pub text: String,
}

/// Well-typed rules, proved or not.
#[derive(Debug)]
pub struct Library {
    pub files: Vec<RuleFile>,
    pub instances: Vec<Instance>,
}

impl Library {
    /// Reads files that see each other's sets and classes. Each faulty declaration gives one diagnostic.
    pub fn new(files: Vec<RuleFile>) -> Result<Self, Vec<Diagnostic>> {
        Ok(Self { instances: language::read(&files, None)?, files })
    }

    /// Reads a user's files, which also see the sets and classes in `vocabulary`.
    pub(crate) fn beside(vocabulary: &str, files: Vec<RuleFile>) -> Result<Self, Vec<Diagnostic>> {
        Ok(Self { instances: language::read(&files, Some(vocabulary))?, files })
    }

    /// The declarations of its sets and classes, as one file that gives each class the same id.
    pub(crate) fn vocabulary(&self) -> String {
        language::vocabulary(&self.files)
    }

    /// The line of an instance's declaration, from 1.
    pub fn line(&self, instance: &Instance) -> usize {
        language::line_at(&self.files[instance.file].text, instance.span.start)
    }

    /// Whether the ledger records a proof of the instance as it now stands.
    pub fn is_proved(&self, instance: &Instance) -> bool {
        self.files[instance.file].ledger.vouches_for(&instance.rule.name, Fingerprint::of(instance))
    }
}
