//! The gate: proves rules, and the facts that they lean on.

mod cache;
mod facts;
mod padded;
mod verdict;

use std::time::{Duration, Instant};

use downright_ir::semantics::Domain;
use downright_proofs::obligation::{self, Obligation};
use downright_proofs::{Fingerprint, Instance, Ledger, Library};
use rayon::prelude::*;

use crate::solver::transcribing;
use crate::{NoZ3, Z3};
pub use cache::Cache;
pub use facts::Fact;
pub use verdict::{Counterexample, Reading, Verdict};

/// Something to prove.
#[derive(Clone, Copy)]
pub enum Theorem<'t> {
    Rule(&'t Instance),
    Fact(&'t Fact),
}

pub struct Finding<'t> {
    pub theorem: Theorem<'t>,
    pub fingerprint: Fingerprint,
    pub verdict: Verdict,
    /// How long the prover took, or `None` if the cache knew.
    pub time: Option<Duration>,
    /// What Z3 was asked, as SMT-LIB scripts, if [`Queries::Keep`] was given.
    pub queries: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queries {
    Keep,
    Drop,
}

impl Theorem<'_> {
    pub fn name(self) -> String {
        match self {
            Self::Rule(instance) => instance.rule.name.clone(),
            Self::Fact(fact) => fact.to_string(),
        }
    }

    fn state<'d>(self, domain: &'d dyn Domain) -> Obligation<'d> {
        match self {
            Self::Rule(instance) => obligation::state(&instance.rule, domain),
            Self::Fact(fact) => fact.state(domain),
        }
    }

    fn fingerprint(self) -> Fingerprint {
        match self {
            Self::Rule(instance) => Fingerprint::of(instance),
            Self::Fact(fact) => Fingerprint::of_statement(&fact.to_string(), |domain| fact.state(domain)),
        }
    }

    pub fn prove(self, z3: Z3) -> Verdict {
        let premise = match self {
            // Whether a rule can fire depends on the values that it really computes for `any`. They also make the
            // best counterexamples, and ones that a solver would be slow to find.
            Self::Rule(Instance { rule, .. }) => {
                let actual = rule.as_it_fires();
                let is_forgetful = actual.quantities.iter().zip(&rule.quantities).any(|(a, b)| a.origin != b.origin);
                let sampled =
                    if is_forgetful { verdict::sample(|domain| obligation::state(&actual, domain)) } else { Ok(()) };
                sampled.and_then(|()| verdict::check_premise(z3, |domain| obligation::state(&actual, domain)))
            }
            Self::Fact(fact) => verdict::check_premise(z3, |domain| fact.state(domain)),
        };
        premise.and_then(|()| verdict::check_claims(z3, |domain| self.state(domain))).err().unwrap_or(Verdict::Proved)
    }
}

/// Proves, in parallel, each theorem that the cache does not know, and calls `progress` after each. Ledgers play no
/// part: they record proofs, and are never evidence of one.
pub fn run<'t>(
    theorems: &[Theorem<'t>],
    cache: &Cache,
    queries: Queries,
    progress: impl Fn() + Sync,
) -> Result<Vec<Finding<'t>>, NoZ3> {
    let settle = |&theorem: &Theorem<'t>| {
        let fingerprint = theorem.fingerprint();
        let mut finding = Finding { theorem, fingerprint, verdict: Verdict::Proved, time: None, queries: Vec::new() };
        if !cache.knows(fingerprint) {
            let (z3, start) = (Z3::load()?, Instant::now());
            (finding.verdict, finding.queries) = match queries {
                Queries::Keep => transcribing(|| theorem.prove(z3)),
                Queries::Drop => (theorem.prove(z3), Vec::new()),
            };
            finding.time = Some(start.elapsed());
            cache.record(fingerprint, finding.verdict == Verdict::Proved);
        }
        progress();
        Ok(finding)
    };
    let findings = theorems.par_iter().with_max_len(1).map(settle).collect();
    cache.save();
    findings
}

/// Proves each instance, and makes the library's ledgers record just those that are proved.
pub fn fill_ledgers(library: &mut Library, cache: &Cache) -> Result<Vec<Verdict>, NoZ3> {
    let Library { files, instances } = library;
    files.iter_mut().for_each(|file| file.ledger = Ledger::default());
    let findings = run(&Vec::from_iter(instances.iter().map(Theorem::Rule)), cache, Queries::Drop, || ())?;
    for (instance, finding) in instances.iter().zip(&findings).filter(|(_, it)| it.verdict == Verdict::Proved) {
        files[instance.file].ledger.record(&instance.rule.name, finding.fingerprint);
    }
    Ok(findings.into_iter().map(|finding| finding.verdict).collect())
}
