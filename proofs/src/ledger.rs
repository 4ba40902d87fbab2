//! The record of which instances of one rule file are proved.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Fingerprint;

const HEADER: &str = "# Downright ledger, format 1. `downright verify-rules --update` writes it.";

/// After a header, each line is an instance's name and the first 64 bits of its fingerprint, in hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    entries: BTreeMap<String, u64>,
}

impl Ledger {
    pub fn path_for(rule_file: &Path) -> PathBuf {
        rule_file.with_extension("ledger")
    }

    /// A line that is no entry vouches for nothing, so damage can only keep rules from firing.
    pub fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let (name, hash) = line.trim().split_once(char::is_whitespace)?;
            Some((name.to_owned(), u64::from_str_radix(hash.trim(), 16).ok()?))
        };
        Self { entries: text.lines().filter_map(entry).collect() }
    }

    pub fn record(&mut self, name: &str, fingerprint: Fingerprint) {
        self.entries.insert(name.to_owned(), fingerprint.short());
    }

    pub fn forget(&mut self, name: &str) {
        self.entries.remove(name);
    }

    pub fn vouches_for(&self, name: &str, fingerprint: Fingerprint) -> bool {
        self.entries.get(name) == Some(&fingerprint.short())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{HEADER}")?;
        self.entries.iter().try_for_each(|(name, hash)| writeln!(out, "{name} {hash:016x}"))
    }
}
