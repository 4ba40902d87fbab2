//! Proves a claim from the facts of a path, with as few of them as it can.
//!
//! A query starts as the claim alone. Each model of it is held against the facts, and those that it breaks are added;
//! when it breaks none, the query takes in what its unknowns stand for. So queries stay small, and most recur.

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, RwLock};

use downright_ir::semantics::{Bits, Concrete, Domain, Primitive, Term};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::climb::climb;
use super::{Facts, Meaning, Theory, id};
use crate::solver::find_model;
use crate::symbolic::{Formula, Symbolic};
use crate::terms::{self, Id, Inquiry, Node, Prover, Terms};
use crate::{Answer, NoZ3, Z3};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// For a guess, which a proof can do without.
    Slight,
    Full,
}

struct Limits {
    rounds: u32,
    widenings: u32,
    nodes: usize,
    /// Z3's steps for one way to put a query.
    steps: u32,
}

impl Effort {
    fn limits(self) -> Limits {
        match self {
            Self::Slight => Limits { rounds: 12, widenings: 1, nodes: 600, steps: 300_000 },
            Self::Full => Limits { rounds: 60, widenings: 14, nodes: 2000, steps: 1_500_000 },
        }
    }
}

/// How many of the facts that a model breaks are added at once, and how many of those that only touch the query.
const BROKEN_AT_ONCE: usize = 3;
const TOUCHING_AT_ONCE: usize = 10;
/// Congruence is stated for no more unknowns than this.
const MAX_RELATED: usize = 100;
const RELATIONS_AT_ONCE: usize = 24;
/// How many terms there may be in all the queries that one claim puts to the oracle in vain.
const WORK: usize = 6000;
/// After so many queries that Z3 gave up on, a pair of functions gets no more.
const MAX_UNANSWERED: u32 = 2;

/// What one walk may spend, and how much more for each value of the source. A unit is about one term or fact looked at.
const FUEL: usize = 100_000_000;
const FUEL_PER_VALUE: usize = 2000;
/// What a term costs in a query. One that Z3 gives up on costs its steps too.
const ASKED_TERM: usize = 300;

/// Z3, and its answers so far for all functions. It is loaded when it is first needed.
#[derive(Default)]
pub struct Oracle {
    prover: Prover,
    answers: RwLock<FxHashMap<(Formula, u32), Answer>>,
    calls: AtomicUsize,
    failure: OnceLock<NoZ3>,
}

impl Oracle {
    pub fn solver_calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed) + self.prover.solver_calls()
    }

    /// Why Z3 could not be loaded, if it was needed.
    pub fn failure(&self) -> Option<NoZ3> {
        self.failure.get().cloned().or_else(|| self.prover.failure())
    }

    fn has_ruled_out(&self, key: &(Formula, u32)) -> bool {
        self.answers.read().expect("no holder of the lock panics").get(key) == Some(&Answer::Impossible)
    }

    pub fn decide(&self, formula: Formula, steps: u32) -> Answer {
        let key = (formula, steps);
        if let Some(known) = self.answers.read().expect("no holder of the lock panics").get(&key) {
            return known.clone();
        }
        let answer = match &key.0 {
            formula if formula.is_false() => Answer::Impossible,
            formula => find_model(formula).map_or_else(|| self.ask(formula, steps), Answer::Model),
        };
        self.answers.write().expect("no holder of the lock panics").insert(key, answer.clone());
        answer
    }

    fn ask(&self, formula: &Formula, steps: u32) -> Answer {
        self.calls.fetch_add(1, Ordering::Relaxed);
        match Z3::load().map_err(|failure| self.failure.set(failure)) {
            Ok(z3) => z3.satisfy_soon(formula, steps),
            Err(_) => Answer::Unknown,
        }
    }
}

pub struct Solver<'m> {
    oracle: &'m Oracle,
    inquiry: Inquiry<'m>,
    /// The unknowns of each fact.
    atoms: FxHashMap<Id, Rc<[Id]>>,
    /// The model at which the latest full effort stopped.
    doubt: FxHashMap<Id, u128>,
    unanswered: u32,
    work: usize,
    fuel: usize,
}

impl<'m> Solver<'m> {
    pub fn new(oracle: &'m Oracle, values: usize) -> Self {
        let inquiry = Inquiry::new(&oracle.prover, 0);
        let (atoms, doubt, fuel) = (FxHashMap::default(), FxHashMap::default(), FUEL + FUEL_PER_VALUE * values);
        Self { oracle, inquiry, atoms, doubt, unanswered: 0, work: 0, fuel }
    }

    fn spend(&mut self, units: usize) {
        self.fuel = self.fuel.saturating_sub(units);
    }

    fn atoms_of(&mut self, terms: &Terms, fact: Id) -> Rc<[Id]> {
        let atoms = || below(terms, &[fact]).into_iter().filter(|&id| terms.node(id) == Node::Atom).collect();
        self.atoms.entry(fact).or_insert_with(atoms).clone()
    }
}

/// The terms that some are made of, operands first.
fn below(terms: &Terms, roots: &[Id]) -> Vec<Id> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = Vec::from_iter(roots.iter().rev().map(|&root| (root, false)));
    while let Some((id, is_ready)) = pending.pop() {
        if is_ready {
            order.push(id);
        } else if seen.insert(id) {
            pending.push((id, true));
            pending.extend(terms.operands(id).map(|operand| (operand, false)));
        }
    }
    order
}

/// Builds terms, which come operands first, in another domain.
fn rebuild(terms: &Terms, order: &[Id], domain: &dyn Domain, mut atom: impl FnMut(Id) -> Term) -> FxHashMap<Id, Term> {
    let mut built = FxHashMap::<Id, Term>::with_capacity_and_hasher(order.len(), Default::default());
    for &id in order {
        let term = match terms.node(id) {
            Node::Atom => atom(id),
            Node::Constant(_) => domain.constant(terms.width(id), terms.value(id).unwrap_or_default()),
            Node::Apply(primitive, _) => {
                let operands: SmallVec<[Term; 3]> = terms.operands(id).map(|operand| built[&operand]).collect();
                domain.apply(primitive, terms.width(id), &operands)
            }
        };
        built.insert(id, term);
    }
    built
}

/// A way for a query to take in more.
#[derive(Clone, Copy)]
enum Widening {
    Names,
    Touching,
    Relations,
    Memory,
}

/// A value for each unknown of a query.
pub type Values = FxHashMap<Id, u128>;

/// Truth values that are all to hold.
#[derive(Default)]
struct Query {
    list: Vec<Id>,
    /// These, and the unknowns that have been unfolded.
    seen: FxHashSet<(Id, bool)>,
}

impl Query {
    fn add(&mut self, facts: impl IntoIterator<Item = Id>) -> bool {
        let before = self.list.len();
        self.list.extend(facts.into_iter().filter(|&fact| fact != Id::TRUE && self.seen.insert((fact, false))));
        self.list.len() > before
    }
}

impl<'d> Theory<'_, 'd> {
    pub fn prove(&mut self, facts: &Facts, claim: Bits<'d>, effort: Effort) -> bool {
        let (mut pending, mut seen) = (vec![id(claim)], FxHashSet::default());
        while let Some(claim) = pending.pop() {
            if facts.is_absurd() || !seen.insert(claim) || facts.knows(&mut self.algebra.terms(), claim) {
                continue;
            }
            let parts = self.algebra.terms().applied(Primitive::And, claim);
            match parts {
                Some([a, b, _]) => pending.extend([b, a]),
                None if self.is_spent() => return false,
                None if self.is_identity(claim) || self.refute(facts, id(!self.algebra.bits(claim)), effort) => {}
                None => return false,
            }
        }
        true
    }

    pub fn spend(&mut self, units: usize) {
        self.solver.spend(units);
    }

    /// From then on only what is plain is proved.
    pub fn is_spent(&self) -> bool {
        self.solver.fuel == 0
    }

    /// Proves a claim where a premise holds.
    pub fn prove_given(&mut self, facts: &mut Facts, premise: Bits<'d>, claim: Bits<'d>, effort: Effort) -> bool {
        let mark = facts.mark();
        facts.assume(&mut self.algebra.terms(), id(premise));
        let is_proved = self.prove(facts, claim, effort);
        facts.rewind(mark);
        is_proved
    }

    /// The values that the latest failed proof could not rule out. They are a place to look for a counterexample.
    pub fn doubt(&self) -> &Values {
        &self.solver.doubt
    }

    /// Whether a large claim holds whatever its operands share, which is quick to see.
    fn is_identity(&self, claim: Id) -> bool {
        const LARGE: usize = 60;
        let terms = self.algebra.terms();
        let [a, b, _] = terms.applied(Primitive::Eq, claim).unwrap_or([claim, Id::TRUE, Id::TRUE]);
        terms.sample(claim) == 1
            && below(&terms, &[claim]).len() > LARGE
            && self.solver.inquiry.equal(&terms, a, b, &[], terms::Effort::Slight)
    }

    /// Whether the facts rule something out.
    fn refute(&mut self, facts: &Facts, doubt: Id, effort: Effort) -> bool {
        use Widening::*;
        let (limits, mut query, mut widenings) = (effort.limits(), Query::default(), 0);
        let mut values = Values::default();
        // A guess gets a fortieth.
        self.solver.work = if effort == Effort::Full { 0 } else { WORK - WORK / 40 };
        query.add([doubt]);
        for _ in 0..limits.rounds {
            values = match self.satisfy(&query.list, &values, &limits) {
                Ok(values) => values,
                Err(is_impossible) => return is_impossible,
            };
            let mut atoms = Vec::from_iter(values.keys().copied());
            atoms.sort_unstable();
            let mut known = Vec::from_iter(facts.simple(&self.algebra.terms()));
            known.extend(atoms.iter().filter_map(|&atom| self.axiom(atom)).map(id));
            self.spend(known.len());
            known.retain(|&fact| !query.seen.contains(&(fact, false)));
            let (broken, touching) = self.hold_against(&known, &values);
            if effort == Effort::Full {
                self.solver.doubt.clone_from(&values);
            }
            if query.add(broken) {
                continue;
            }
            // That two unknowns are one is no wider a view.
            let mut relations = if effort == Effort::Full { self.relations(&atoms, &values) } else { Vec::new() };
            relations.retain(|&fact| !query.seen.contains(&(fact, false)));
            let (broken, related) = self.hold_against(&relations, &values);
            if query.add(broken) {
                continue;
            }
            if widenings == limits.widenings {
                break;
            }
            // The cheaper ways come first, and each gets its turn.
            let mut ways = [Names, Touching, Relations, Names, Touching, Relations, Memory].into_iter().cycle();
            let is_wider = ways.by_ref().skip(widenings as usize).take(7).any(|way| match way {
                Names => self.unfold_into(&mut query, &atoms, false),
                Touching => query.add(touching.iter().copied().take(TOUCHING_AT_ONCE)),
                Relations => query.add(related.iter().copied().take(RELATIONS_AT_ONCE)),
                Memory => effort == Effort::Full && self.unfold_into(&mut query, &atoms, true),
            });
            // The facts may contradict each other in a matter that the claim does not speak of.
            if !is_wider && (effort == Effort::Slight || !query.add(known.into_iter().take(TOUCHING_AT_ONCE))) {
                break;
            }
            widenings += 1;
        }
        false
    }

    /// A model, or else whether there is shown to be none.
    fn satisfy(&mut self, truths: &[Id], near: &Values, limits: &Limits) -> Result<Values, bool> {
        let (terms, symbolic, mut atoms) = (self.algebra.terms(), Symbolic::new(), Vec::new());
        let (order, domain): (_, &dyn Domain) = (below(&terms, truths), &symbolic);
        self.solver.spend(ASKED_TERM * order.len().min(limits.nodes));
        if order.len() > limits.nodes || self.solver.fuel == 0 || self.solver.unanswered >= MAX_UNANSWERED {
            return Err(false);
        }
        let allowed = |atom| match self.meanings.get(&atom) {
            Some(&Meaning::Address(_, zeros)) => u128::MAX << zeros,
            _ => u128::MAX,
        };
        let built = rebuild(&terms, &order, domain, |atom| {
            atoms.push(atom);
            (domain.arbitrary(terms.width(atom)) & allowed(atom)).term
        });
        let all = truths.iter().fold(domain.truth(true), |all, truth| all & Bits::new(domain, built[truth]));
        let (formula, oracle) = ((symbolic.formula(all.term), limits.steps), self.solver.oracle);
        // No search finds a model that there is none of, so what other functions have asked changes no answer.
        if self.solver.work <= WORK && oracle.has_ruled_out(&formula) {
            return Err(true);
        }
        if let Some(values) = climb(&terms, &order, truths, near, allowed) {
            return Ok(values);
        }
        if self.solver.work > WORK {
            return Err(false);
        }
        let answer = oracle.decide(formula.0, limits.steps);
        self.solver.work += if answer == Answer::Impossible { 0 } else { order.len() };
        match answer {
            Answer::Model(model) => {
                let value = |(variable, atom)| (atom, model.get(&variable).copied().unwrap_or(0) & allowed(atom));
                Ok((0..).zip(atoms).map(value).collect())
            }
            Answer::Impossible => Err(true),
            Answer::Unknown => {
                self.solver.spend(limits.steps as usize);
                self.solver.unanswered += u32::from(limits.steps > Effort::Slight.limits().steps);
                Err(false)
            }
        }
    }

    /// Some facts that the values break, and some that speak of other unknowns as well, the fewest first.
    fn hold_against(&mut self, facts: &[Id], values: &Values) -> (Vec<Id>, Vec<Id>) {
        let (terms, concrete) = (self.algebra.terms(), Concrete::new());
        let (mut broken, mut touching) = (Vec::new(), Vec::new());
        for &fact in facts {
            let atoms = self.solver.atoms_of(&terms, fact);
            let others = atoms.iter().filter(|atom| !values.contains_key(atom)).count();
            let value = |atom| Term { width: terms.width(atom), raw: values[&atom] };
            if others > 0 {
                touching.extend((others < atoms.len()).then_some((others, fact)));
            } else if rebuild(&terms, &below(&terms, &[fact]), &concrete, value)[&fact].raw == 0 {
                broken.push(fact);
                if broken.len() == BROKEN_AT_ONCE {
                    break;
                }
            }
        }
        touching.sort_by_key(|&(others, _)| others);
        (broken, touching.into_iter().map(|(_, fact)| fact).collect())
    }

    fn unfold_into(&mut self, query: &mut Query, atoms: &[Id], thoroughly: bool) -> bool {
        let mut is_wider = false;
        for &atom in atoms {
            if !query.seen.contains(&(atom, true))
                && let Some(definition) = self.unfold(atom, thoroughly)
            {
                query.seen.insert((atom, true));
                is_wider |= query.add([id(definition)]);
            }
        }
        is_wider
    }

    /// How the unknowns bear on each other and on the objects, where the values may break that.
    fn relations(&mut self, atoms: &[Id], values: &Values) -> Vec<Id> {
        let related = |atom: &Id| self.meanings.get(atom).is_some_and(|meaning| !matches!(meaning, Meaning::Name(_)));
        let related = Vec::from_iter(atoms.iter().rev().copied().filter(related).take(MAX_RELATED));
        let pairs = related.iter().enumerate().flat_map(|(at, &a)| related[..at].iter().map(move |&b| (a, b)));
        let may_break = |(a, b): &(Id, Id)| values[a] != values[b] || matches!(self.meanings[a], Meaning::Address(..));
        let mut facts = Vec::from_iter(pairs.filter(may_break).filter_map(|(a, b)| self.congruence(a, b)));
        facts.extend(related.iter().flat_map(|&atom| self.instances(atom, atoms)));
        facts.into_iter().map(id).filter(|&fact| fact != Id::TRUE).collect()
    }
}
