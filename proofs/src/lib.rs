//! Downright's rule language, rules, ledger and matcher.
//!
//! A [`Library`] reads rule files into [`Instance`]s. [`obligation::state`] says what must be proved of one, a
//! [`Ledger`] records that it was, and a [`RuleSet`] matches only what a ledger vouches for.

pub mod certificate;
mod expression;
mod fingerprint;
mod language;
mod ledger;
mod library;
mod matcher;
pub mod obligation;
mod rule;
mod sequence;

pub use downright_isa::{Features, Target};
pub use expression::Expr;
pub use fingerprint::Fingerprint;
pub use language::Diagnostic;
pub use ledger::Ledger;
pub use library::{BUILT_IN_FOLDER, Instance, Library, RuleFile};
pub use matcher::{Binding, Builder, Leaf, Match, OpSet, RuleId, RuleSet, Subject, Table, View};
pub use rule::*;
pub use sequence::{AddressTemplate, Argument, InstTemplate, Sequence, Source};
