//! The rule language's messages, the ledger and the matcher.

mod language;
mod matcher;

use downright_proofs::{Ledger, RuleFile};

fn file(text: &str) -> RuleFile {
    RuleFile { path: "test.rules".into(), text: text.to_owned(), ledger: Ledger::default() }
}
