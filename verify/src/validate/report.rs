//! What a validation found.

use serde::Serialize;

use crate::Flaw;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Proved,
    Unknown,
    Refuted,
}

impl Verdict {
    pub fn of(flaw: Option<&Flaw>) -> Self {
        match flaw {
            None => Self::Proved,
            Some(flaw) if flaw.is_refutation => Self::Refuted,
            Some(_) => Self::Unknown,
        }
    }
}

/// The outcome for one definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// As the IR spells it, escapes and all, with no `@` or quotes.
    pub name: String,
    /// Where the source defines it, or 0 if that is bitcode.
    pub line: u32,
    /// Nothing if it is proved.
    pub flaw: Option<Flaw>,
    /// Whether the proof failed and the certificate speaks of another body.
    pub source_differs: bool,
}

impl Finding {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.flaw.as_ref())
    }
}

/// The findings are in the order of the source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub functions: Vec<Finding>,
    /// Variables, aliases and ifuncs.
    pub globals: Vec<Finding>,
    /// What is wrong with the parts of an object that belong to no one definition.
    pub rest: Option<Flaw>,
    pub solver_calls: usize,
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.functions.iter().chain(&self.globals)
    }

    /// The worst of all.
    pub fn verdict(&self) -> Verdict {
        self.findings().map(Finding::verdict).fold(Verdict::of(self.rest.as_ref()), Verdict::max)
    }
}
