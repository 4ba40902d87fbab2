//! What must be proved of a rule, stated over any domain.
//!
//! With solver terms it is the query, with hashes the fingerprint, and with actual bits the replay of a
//! counterexample. Every unknown comes from [`Domain::choose`], in an order that depends only on the rule.

mod bus;
mod machine;
mod trees;
mod witness;

use downright_ir::Type;
use downright_ir::semantics::{Bits, Domain, Lanes, Scalar};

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
    let shown = |Shown { label, value }: Shown| Shown { label, value: value.seen_in(domain) };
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
    variables: Vec<Lanes<'d>>,
    quantities: Vec<Bits<'d>>,
    /// What each of the pattern's loads reads, as wide as the access.
    loaded: Vec<Lanes<'d>>,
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
                VariableKind::Constant => Scalar::defined_lanes(variable.ty, domain.arbitrary(variable.ty.bits())),
                VariableKind::Leaf(_) => [Scalar { poison: domain.truth(false), ..context.any(variable.ty)[0] }].into(),
                VariableKind::Value | VariableKind::Class(_) => context.any(variable.ty),
            };
            context.show_input(&variable.name, &value);
            context.variables.push(value);
        }
        context.bind_quantities();
        context.bind_loads();
        if let Some(guard) = &rule.guard {
            context.assume(context.evaluate(guard));
        }
        context
    }

    fn any(&self, ty: Type) -> Lanes<'d> {
        (0..ty.lanes().unwrap_or(1)).map(|_| Scalar::arbitrary(self.domain, ty.element())).collect()
    }

    fn bind_quantities(&mut self) {
        for quantity in &self.rule.quantities {
            let (bits, label) = match &quantity.origin {
                QuantityOrigin::Constant(id) => (bits_of(&self.variables[usize::from(*id)]), None),
                QuantityOrigin::Defined { name, expr, forgotten: false } => (self.evaluate(expr), Some(name.clone())),
                QuantityOrigin::Defined { name, .. } => (self.domain.arbitrary(quantity.width), Some(name.clone())),
                QuantityOrigin::KnownZeros(id) | QuantityOrigin::KnownOnes(id) => {
                    let (lanes, known) =
                        (self.variables[usize::from(*id)].clone(), self.domain.arbitrary(quantity.width));
                    let is_zeros = quantity.origin == QuantityOrigin::KnownZeros(*id);
                    for (value, known) in lanes.iter().zip(known.lanes(lanes[0].bits.width())) {
                        self.assume(value.poison | (known & if is_zeros { value.bits } else { !value.bits }).is(0));
                    }
                    (
                        known,
                        Some(format!("{}({})", if is_zeros { "zeros" } else { "ones" }, self.rule.variable(*id).name)),
                    )
                }
            };
            if let Some(label) = label {
                self.show_input(&label, &[integer(bits)]);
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

    fn show_input(&mut self, label: &str, lanes: &[Scalar<'d>]) {
        self.obligation.inputs.extend(shown(label, lanes));
    }

    fn show_output(&mut self, label: &str, lanes: &[Scalar<'d>]) {
        self.obligation.outputs.extend(shown(label, lanes));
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
        let value = &run.value;
        let hints: Vec<Bits> = [bits_of(value)].into_iter().chain(value[0].provenance).chain(choices).collect();
        let first = self.claim_of_some_run(source, &hints, |source| {
            let defined = Claim {
                failure: format!("the {after} side is undefined behaviour where the {before} is not"),
                holds: !run.undefined,
            };
            let refines = source.value.iter().zip(value).map(|(source, &lane)| Claim {
                failure: format!("the {after} side does not refine the {before}"),
                holds: source.is_refined_by(lane),
            });
            [defined].into_iter().chain(refines).collect()
        });
        self.show_output(before, &first.value);
        self.show_output(after, value);
    }
}

fn integer(bits: Bits) -> Scalar {
    Scalar::defined(Type::int(bits.width()), bits)
}

fn bits_of<'d>(lanes: &[Scalar<'d>]) -> Bits<'d> {
    Bits::from_lanes(lanes.iter().map(|lane| lane.bits))
}

fn shown<'d>(label: &str, lanes: &[Scalar<'d>]) -> impl Iterator<Item = Shown<'d>> {
    let label = move |lane| if lanes.len() == 1 { label.to_owned() } else { format!("{label}[{lane}]") };
    lanes.iter().enumerate().map(move |(lane, &value)| Shown { label: label(lane), value })
}
