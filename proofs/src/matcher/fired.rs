//! A record of which rules fire.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{RuleId, RuleSet};
use crate::Rule;

/// A mark for each rule, if a record is kept.
pub(super) type Fired = Option<Arc<[AtomicBool]>>;

impl RuleSet {
    /// The same rules, with a fresh record of which of them fire.
    pub fn recording(self) -> Self {
        Self { fired: Some(self.tables.rules.iter().map(|_| AtomicBool::new(false)).collect()), ..self }
    }

    /// To be called where a rule's right side is taken, and not just considered.
    #[inline]
    pub fn note_fired(&self, id: RuleId) {
        if let Some(fired) = &self.fired {
            fired[id.0 as usize].store(true, Ordering::Relaxed);
        }
    }

    /// Each rule, and whether it has fired since [`RuleSet::recording`].
    pub fn record(&self) -> impl Iterator<Item = (&Rule, bool)> {
        let marks = self.fired.iter().flat_map(|fired| fired.iter());
        self.tables.rules.iter().zip(marks).map(|(rule, mark)| (&**rule, mark.load(Ordering::Relaxed)))
    }
}
