//! Proves terms equal where their normal forms are not.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::query::{Extent, Query, Reach};
use super::trials::Trials;
use super::{Id, Node, Terms};
use crate::solver::find_model;
use crate::{Answer, NoZ3, Z3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For a guess, which is often wrong and which a proof can do without.
    Guess,
    /// For what may follow from a path's facts.
    Slight,
    Full,
}

/// From the most general query to the most particular. Each is seldom more than a look in the cache.
const REACHES: [Reach; 5] = [
    Reach { shared: 0, own: 8, nodes: 100 },
    Reach { shared: 1, own: 12, nodes: 200 },
    Reach { shared: 2, own: 100, nodes: 800 },
    Reach { shared: 5, own: 200, nodes: 1500 },
    Reach { shared: 20, own: 400, nodes: 4000 },
];

/// How far below its top a premise must meet the claim to be worth stating.
const PREMISE_LEVELS: u32 = 18;

/// Z3's steps for one way to put a query, with the full effort and with less.
const BUDGET: u32 = 4_000_000;
const SLIGHT_BUDGET: u32 = 150_000;

/// A query with more nodes is large.
const SMALL_QUERY: u32 = 120;

/// What it costs to try values on one node of a query, as so many of Z3's steps.
const NODE_PRICE: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Holds,
    /// Trying values showed it to be false.
    Fails,
    /// Z3 was asked in vain.
    Resists,
    /// Z3 showed it to be false.
    Refuted,
}

/// The solver, and all its answers so far. Z3 is loaded when it is first needed.
#[derive(Default)]
pub struct Prover {
    /// By the budget too, since a verdict must not depend on which function asked first.
    answers: RwLock<FxHashMap<(Query, u32), Outcome>>,
    calls: AtomicUsize,
    failure: OnceLock<NoZ3>,
}

impl Prover {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn solver_calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }

    /// Why Z3 could not be loaded, if it was needed.
    pub fn failure(&self) -> Option<NoZ3> {
        self.failure.get().cloned()
    }

    fn solver(&self) -> Option<Z3> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        Z3::load().map_err(|failure| self.failure.set(failure)).ok()
    }

    fn outcome(&self, query: (Query, u32)) -> Outcome {
        if let Some(&known) = self.answers.read().expect("no holder of the lock panics").get(&query) {
            return known;
        }
        let formula = query.0.counterexample();
        let outcome = match formula.is_false() {
            true => Outcome::Holds,
            false if find_model(&formula).is_some() => Outcome::Fails,
            false => match self.solver().and_then(|z3| z3.is_impossible(&formula, query.1)) {
                Some(true) => Outcome::Holds,
                Some(false) => Outcome::Refuted,
                None => Outcome::Resists,
            },
        };
        self.answers.write().expect("no holder of the lock panics").insert(query, outcome);
        outcome
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// For a first try, since most proofs can do without the answers that take long. No guess is put as a heavy or a
    /// large query, and few queries may go unanswered.
    Hasty,
    Thorough,
    /// Where no proof is at stake. Each query is paid for, whatever its outcome.
    Thrifty,
}

/// One proof's use of the solver. Wrong code leads to many queries that fail, so only so many steps may go on those.
/// An answer costs the same whether or not it is known already, since another function may have asked first.
pub struct Inquiry<'p> {
    prover: &'p Prover,
    allowance: Cell<u64>,
    reserve: u64,
    manner: Manner,
    /// The hashes of the queries that have been paid for.
    charged: RefCell<FxHashSet<u64>>,
    trials: RefCell<Trials>,
}

impl<'p> Inquiry<'p> {
    /// `size` is that of the function, in instructions and bytes.
    pub fn new(prover: &'p Prover, size: usize) -> Self {
        Self::in_manner(prover, size, Manner::Thorough)
    }

    pub fn in_manner(prover: &'p Prover, size: usize, manner: Manner) -> Self {
        let reserve = match manner {
            Manner::Hasty => 3 * u64::from(SLIGHT_BUDGET) + 100 * size as u64,
            Manner::Thorough => 3 * u64::from(BUDGET) + 2000 * size as u64,
            Manner::Thrifty => 3 * u64::from(BUDGET),
        };
        Self {
            prover,
            allowance: Cell::new(2 * reserve),
            reserve,
            manner,
            charged: RefCell::default(),
            trials: RefCell::default(),
        }
    }

    /// From then on only what is plain is shown to be equal.
    pub fn is_spent(&self) -> bool {
        self.allowance.get() == 0
    }

    fn charge(&self, budget: u32) {
        self.allowance.update(|left| left.saturating_sub(budget.into()));
    }

    /// Whether two terms are shown to be equal wherever the premises hold.
    pub fn equal(&self, terms: &Terms, a: Id, b: Id, premises: &[Id], effort: Effort) -> bool {
        let in_parts = || {
            let parts = terms.differences(a, b);
            let is_equal = |&[x, y]: &[Id; 2]| self.equal_as_wholes(terms, x, y, premises, effort);
            let is_likely = |&[x, y]: &[Id; 2]| self.may_be_equal(terms, x, y, premises);
            parts[..] != [[a, b]] && parts.iter().all(is_likely) && parts.iter().all(is_equal)
        };
        a == b
            || premises.contains(&Id::FALSE)
            || self.may_be_equal(terms, a, b, premises)
                && (terms.sample(a) == terms.sample(b) && in_parts()
                    || self.equal_as_wholes(terms, a, b, premises, effort))
    }

    /// Whether no values at hand tell two terms apart where the premises hold.
    pub fn may_be_equal(&self, terms: &Terms, a: Id, b: Id, premises: &[Id]) -> bool {
        (terms.sample(a) == terms.sample(b) || premises.iter().any(|&premise| terms.sample(premise) == 0))
            && !self.trials.borrow_mut().refute(terms, a, b, premises)
    }

    fn equal_as_wholes(&self, terms: &Terms, a: Id, b: Id, premises: &[Id], effort: Effort) -> bool {
        // Half of the allowance is kept for what the proof cannot do without.
        let floor = if effort == Effort::Full { 0 } else { self.reserve };
        let reaches = if effort == Effort::Full { &REACHES[..] } else { &REACHES[..3] };
        let budget = |reach: Reach| {
            let is_full =
                effort == Effort::Full && reach.shared >= REACHES[2].shared && self.manner == Manner::Thorough;
            if is_full { BUDGET } else { SLIGHT_BUDGET }
        };
        let may_be_identity = terms.sample(a) == terms.sample(b);
        reaches.iter().any(|&reach| {
            let (mut roots, budget) = (vec![a, b], budget(reach));
            let extent = Extent::new(terms, &roots, reach);
            roots.extend(premises.iter().filter(|&&premise| extent.is_touched_by(terms, premise, PREMISE_LEVELS)));
            let holds = |extent: Extent, roots: &[Id]| {
                self.allowance.get() > floor && {
                    let query = extent.into_query(terms, roots).0;
                    let is_put_off = self.manner == Manner::Hasty
                        && effort != Effort::Full
                        && (query.is_heavy() || query.size() > SMALL_QUERY);
                    !is_put_off && self.holds((query, budget))
                }
            };
            may_be_identity && holds(extent, &roots[..2])
                || roots.len() > 2 && holds(Extent::new(terms, &roots, reach), &roots)
        })
    }

    fn holds(&self, query: (Query, u32)) -> bool {
        let (hash, size) = (FxBuildHasher.hash_one(&query), query.0.size());
        // Z3 counts few steps for setting up a large circuit.
        let is_large = size > SMALL_QUERY && query.1 == SLIGHT_BUDGET;
        let budget = query.1 * if query.0.is_heavy() { 4 } else { 1 } * if is_large { 4 } else { 1 };
        let outcome = self.prover.outcome(query);
        let price = match outcome {
            Outcome::Fails if self.manner == Manner::Thrifty => NODE_PRICE * size,
            _ if self.manner == Manner::Thrifty => 4 * budget,
            Outcome::Resists => budget,
            Outcome::Refuted => budget / 8,
            _ => 0,
        };
        if price > 0 && self.charged.borrow_mut().insert(hash) {
            self.charge(price);
        }
        outcome == Outcome::Holds
    }

    /// Values of the atoms at which two terms differ and the premises hold.
    pub fn counterexample(&self, terms: &mut Terms, a: Id, b: Id, premises: &[Id]) -> Option<Vec<(Id, Id)>> {
        let roots = [&[a, b], premises].concat();
        let (query, unknowns) = Extent::new(terms, &roots, Reach::WHOLE).into_query(terms, &roots);
        if unknowns.iter().any(|&unknown| terms.node(unknown) != Node::Atom) {
            return None;
        }
        let formula = query.counterexample();
        let model = find_model(&formula).or_else(|| {
            self.charge(BUDGET);
            match self.prover.solver()?.satisfy_within(&formula, BUDGET) {
                Answer::Model(model) => Some(model),
                _ => None,
            }
        })?;
        let value = |(variable, atom): (u32, Id)| {
            let zeros = terms.entry(atom).low_zeros;
            (atom, terms.constant(terms.width(atom), model.get(&variable).map_or(0, |value| value >> zeros << zeros)))
        };
        Some((0..).zip(unknowns).map(value).collect())
    }
}
