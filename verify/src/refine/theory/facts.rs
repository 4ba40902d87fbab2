//! What is known on one path: which way it went, and that the source has no undefined behaviour there.

use downright_ir::semantics::Primitive::{And, Not};
use rustc_hash::FxHashSet;

use crate::terms::{Id, Terms};

/// How deep into a claim [`Facts::knows`] looks.
const DEPTH: u32 = 6;

#[derive(Clone, Default)]
pub struct Facts {
    /// In the order learnt. A conjunction is listed before its parts.
    list: Vec<Id>,
    set: FxHashSet<Id>,
}

impl Facts {
    pub fn assume(&mut self, terms: &mut Terms, fact: Id) {
        let mut pending = vec![fact];
        while let Some(fact) = pending.pop() {
            if fact == Id::TRUE || !self.set.insert(fact) {
                continue;
            }
            self.list.push(fact);
            if self.set.contains(&terms.not(fact)) {
                pending.push(Id::FALSE);
            } else if let Some([a, b, _]) = terms.applied(And, fact) {
                pending.extend([b, a]);
            } else if let Some([a, b]) = excluded_pair(terms, fact) {
                let other = [(a, b), (b, a)].into_iter().find(|(known, _)| self.set.contains(known));
                pending.extend(other.map(|(_, other)| terms.not(other)));
            }
        }
    }

    pub fn is_absurd(&self) -> bool {
        self.set.contains(&Id::FALSE)
    }

    /// Whether a claim follows by its shape alone.
    pub fn knows(&self, terms: &mut Terms, claim: Id) -> bool {
        self.knows_within(terms, claim, DEPTH)
    }

    fn knows_within(&self, terms: &mut Terms, claim: Id, depth: u32) -> bool {
        if claim == Id::TRUE || self.set.contains(&claim) {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        if let Some([a, b, _]) = terms.applied(And, claim) {
            return self.knows_within(terms, b, depth) && self.knows_within(terms, a, depth);
        }
        excluded_pair(terms, claim).into_iter().flatten().any(|part| {
            let opposite = terms.not(part);
            self.knows_within(terms, opposite, depth)
        })
    }

    /// The facts that are no conjunctions, the newest first.
    pub fn simple<'a>(&'a self, terms: &'a Terms) -> impl Iterator<Item = Id> {
        self.list.iter().rev().copied().filter(|&fact| terms.applied(And, fact).is_none())
    }

    pub fn mark(&self) -> usize {
        self.list.len()
    }

    /// Forgets all since a [`Facts::mark`].
    pub fn rewind(&mut self, mark: usize) {
        self.list.drain(mark..).for_each(|fact| _ = self.set.remove(&fact));
    }

    /// What is known where this path, on which `condition` holds, meets one on which it does not.
    pub fn meet(&mut self, terms: &mut Terms, condition: Id, other: &Self) {
        /// Of what only one path knows, only this much is kept.
        const KEPT: usize = 150;
        let shared = self.list.iter().zip(&other.list).take_while(|(a, b)| a == b).count();
        let (common, mine): (Vec<_>, Vec<_>) = self.list[shared..].iter().partition(|fact| other.set.contains(fact));
        let theirs = Vec::from_iter(other.list[shared..].iter().copied().filter(|fact| !self.set.contains(fact)));
        self.rewind(shared);
        common.into_iter().for_each(|fact| self.assume(terms, fact));
        for (mut own, elsewhere) in [(mine, terms.not(condition)), (theirs, condition)] {
            own.retain(|&fact| terms.applied(And, fact).is_none());
            for &fact in &own[own.len().saturating_sub(KEPT)..] {
                let guarded = terms.or(elsewhere, fact);
                self.assume(terms, guarded);
            }
        }
    }
}

/// For a claim that two things do not both hold, those two.
fn excluded_pair(terms: &Terms, claim: Id) -> Option<[Id; 2]> {
    let [a, b, _] = terms.applied(And, terms.applied(Not, claim)?[0])?;
    Some([a, b])
}
