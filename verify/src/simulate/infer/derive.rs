//! Spells a value in terms of others. Code may compute after paths meet what the source computed before, and the
//! other way round.

use rustc_hash::FxHashMap;

use super::{Column, Guess};
use crate::terms::{Id, Node};

/// The most operations in such a term.
const MAX_STEPS: u32 = 12;
/// How many rows are tried as the pattern.
const MAX_PATTERNS: usize = 2;

impl Guess<'_, '_> {
    /// A term over the variables so far that has a column's value in each row.
    pub(super) fn derived(&mut self, column: &Column) -> Option<Id> {
        let is_computed = |&row: &usize| matches!(self.run.terms.node(column[row]), Node::Apply(..));
        let patterns: Vec<usize> = (0..column.len()).filter(is_computed).take(MAX_PATTERNS).collect();
        patterns.into_iter().find_map(|pattern| {
            let terms = &mut self.run.terms;
            let parts = self.atoms.iter().map(|(own, atom)| (own[pattern], *atom));
            let mut parts: FxHashMap<Id, Id> = parts.filter(|&(part, _)| terms.value(part).is_none()).collect();
            let oldest = parts.keys().copied().min()?;
            let general = terms.substitute_from(column[pattern], oldest, &mut parts, &mut { MAX_STEPS })?;
            let fits = |row: usize| {
                let mut values = self.atoms.iter().map(|(own, atom)| (*atom, own[row])).collect();
                terms.substitute_from(general, self.atoms[0].1, &mut values, &mut (4 * MAX_STEPS)) == Some(column[row])
            };
            (general != column[pattern] && (0..column.len()).all(fits)).then_some(general)
        })
    }
}
