//! What must be proved of a rule, stated over any domain.
//!
//! With solver terms it is the query, with hashes the fingerprint, and with actual bits the replay of a
//! counterexample. Every unknown comes from [`Domain::choose`], in an order that depends only on the rule.

mod machine;
mod trees;
mod witness;

use downright_ir::Type;
use downright_ir::semantics::{Bits, Domain, Scalar};

use crate::{Expr, Kind, QuantityOrigin, Replacement, Rule, VariableKind};
use trees::Run;
use witness::Steered;

/// The rule is right if, whatever is chosen, the premise implies every claim.
pub struct Obligation<'d> {
    /// The guard, and what known bits and operand classes promise. If it can never hold, the rule is pointless.
    pub premise: Bits<'d>,
    pub claims: Vec<Claim<'d>>,
    /// The rule's variables and constants, the registers that hold them, and what its loads read.
    pub inputs: Vec<Shown<'d>>,
    /// What the two sides give. Where the left has a choice, this is the likeliest.
    pub outputs: Vec<Shown<'d>>,
}

pub struct Claim<'d> {
    /// What is wrong if it does not hold, as a sentence without its full stop.
    pub failure: String,
    pub holds: Bits<'d>,
}

/// A value that a counterexample shows.
pub struct Shown<'d> {
    pub label: String,
    pub value: Scalar<'d>,
}

pub fn state<'d>(rule: &Rule, domain: &'d dyn Domain) -> Obligation<'d> {
    let steered = Steered::new(domain);
    let mut context = Context::new(rule, &steered);
    match &rule.replacement {
        Replacement::Machine(sequence) => machine::claim(&mut context, sequence),
        Replacement::Ir(replacement) => {
            let pattern = std::slice::from_ref(&rule.pattern);
            context.claim_refinement(pattern, replacement, ["left", "right"]);
            if rule.kind == (Kind::Rewrite { equivalence: true }) {
                let shown = context.obligation.outputs.len();
                context.claim_refinement(replacement, pattern, ["right", "left"]);
                context.obligation.outputs.truncate(shown);
            }
        }
    }

    let Obligation { premise, claims, inputs, outputs } = context.obligation;
    let own = |bits: Bits| Bits::new(domain, bits.term);
    let shown = |Shown { label, value }: Shown| {
        let Scalar { ty, bits, poison, provenance } = value;
        Shown { label, value: Scalar { ty, bits: own(bits), poison: own(poison), provenance: provenance.map(own) } }
    };
    Obligation {
        premise: own(premise),
        claims: claims.into_iter().map(|Claim { failure, holds }| Claim { failure, holds: own(holds) }).collect(),
        inputs: inputs.into_iter().map(shown).collect(),
        outputs: outputs.into_iter().map(shown).collect(),
    }
}

/// An obligation being stated.
struct Context<'r, 'd> {
    rule: &'r Rule,
    steered: &'d Steered<'d>,
    domain: &'d dyn Domain,
    variables: Vec<Scalar<'d>>,
    quantities: Vec<Bits<'d>>,
    /// What each of the pattern's loads reads, as wide as the access.
    loaded: Vec<Scalar<'d>>,
    obligation: Obligation<'d>,
}

impl<'r, 'd> Context<'r, 'd> {
    fn new(rule: &'r Rule, steered: &'d Steered<'d>) -> Self {
        let domain: &dyn Domain = steered;
        let obligation =
            Obligation { premise: domain.truth(true), claims: Vec::new(), inputs: Vec::new(), outputs: Vec::new() };
        let mut context = Self {
            rule,
            steered,
            domain,
            variables: Vec::new(),
            quantities: Vec::new(),
            loaded: Vec::new(),
            obligation,
        };
        for variable in &rule.variables {
            let value = match variable.kind {
                VariableKind::Constant => Scalar::defined(variable.ty, domain.arbitrary(variable.ty.bits())),
                VariableKind::Leaf(_) => Scalar { poison: domain.truth(false), ..context.any(variable.ty) },
                VariableKind::Value | VariableKind::Class(_) => context.any(variable.ty),
            };
            context.show_input(variable.name.clone(), value);
            context.variables.push(value);
        }
        context.bind_quantities();
        context.bind_loads();
        if let Some(guard) = &rule.guard {
            context.assume(context.evaluate(guard));
        }
        context
    }

    fn any(&self, ty: Type) -> Scalar<'d> {
        let provenance = ty.is_pointer().then(|| self.domain.arbitrary(Scalar::PROVENANCE_BITS));
        Scalar { ty, bits: self.domain.arbitrary(ty.bits()), poison: self.domain.arbitrary(1), provenance }
    }

    fn bind_quantities(&mut self) {
        for quantity in &self.rule.quantities {
            let (bits, label) = match &quantity.origin {
                QuantityOrigin::Constant(id) => (self.variables[usize::from(*id)].bits, None),
                QuantityOrigin::Defined { name, expr, forgotten: false } => (self.evaluate(expr), Some(name.clone())),
                QuantityOrigin::Defined { name, .. } => (self.domain.arbitrary(quantity.width), Some(name.clone())),
                QuantityOrigin::KnownZeros(id) | QuantityOrigin::KnownOnes(id) => {
                    let (value, known) = (self.variables[usize::from(*id)], self.domain.arbitrary(quantity.width));
                    let is_zeros = quantity.origin == QuantityOrigin::KnownZeros(*id);
                    self.assume(value.poison | (known & if is_zeros { value.bits } else { !value.bits }).is(0));
                    (
                        known,
                        Some(format!("{}({})", if is_zeros { "zeros" } else { "ones" }, self.rule.variable(*id).name)),
                    )
                }
            };
            if let Some(label) = label {
                self.show_input(label, integer(bits));
            }
            self.quantities.push(bits);
        }
    }

    fn evaluate(&self, expr: &Expr) -> Bits<'d> {
        expr.evaluate(self.domain, &|index, _| self.quantities[usize::from(index)])
    }

    fn assume(&mut self, fact: Bits<'d>) {
        self.obligation.premise = self.obligation.premise & fact;
    }

    fn claim(&mut self, failure: impl Into<String>, holds: Bits<'d>) {
        self.obligation.claims.push(Claim { failure: failure.into(), holds });
    }

    fn show_input(&mut self, label: String, value: Scalar<'d>) {
        self.obligation.inputs.push(Shown { label, value });
    }

    fn show_output(&mut self, label: &str, value: Scalar<'d>) {
        self.obligation.outputs.push(Shown { label: label.to_owned(), value });
    }

    /// Claims that some run of `source` is undefined or meets all of `demands`. Its choices are drawn from `hints`.
    /// Gives the first such run tried.
    fn claim_of_some_run(
        &mut self,
        source: &[crate::Tree],
        hints: &[Bits<'d>],
        demands: impl Fn(&Run<'d>) -> Vec<Claim<'d>>,
    ) -> Run<'d> {
        let mut runs = self.steered.witnesses(hints, || self.run(source));
        if let [run] = &runs[..] {
            demands(run).into_iter().for_each(|Claim { failure, holds }| self.claim(failure, run.undefined | holds));
        } else {
            // One run must meet every demand, so they cannot be claimed one by one.
            let meets = |run: &Run<'d>| {
                run.undefined | demands(run).iter().fold(self.domain.truth(true), |all, claim| all & claim.holds)
            };
            let some = runs.iter().map(meets).fold(self.domain.truth(false), |any, met| any | met);
            self.claim("the two sides differ for each of the likely choices of the source", some);
        }
        runs.swap_remove(0)
    }

    fn claim_refinement(&mut self, source: &[crate::Tree], target: &[crate::Tree], [before, after]: [&str; 2]) {
        let (run, choices) = self.steered.recording(|| self.run(target));
        let value = run.value.expect("a rule that makes IR has a value");
        let hints: Vec<Bits> = [value.bits].into_iter().chain(value.provenance).chain(choices).collect();
        let first = self.claim_of_some_run(source, &hints, |source| {
            let source = source.value.expect("a rule that makes IR has a value");
            vec![
                Claim {
                    failure: format!("the {after} side is undefined behaviour where the {before} is not"),
                    holds: !run.undefined,
                },
                Claim {
                    failure: format!("the {after} side does not refine the {before}"),
                    holds: source.is_refined_by(value),
                },
            ]
        });
        first.value.into_iter().for_each(|source| self.show_output(before, source));
        self.show_output(after, value);
    }
}

fn integer(bits: Bits) -> Scalar {
    Scalar::defined(Type::int(bits.width()), bits)
}
