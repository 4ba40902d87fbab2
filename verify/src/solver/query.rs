//! One formula, put to Z3 in one theory.

use downright_ir::semantics::{Bits, Domain, Primitive, Term};
use z3::ast::Bool;
use z3::{Params, SatResult, Solver, Tactic};

use super::bit_vectors::BitVectors;
use super::integers::Integers;
use super::opaque::Opaque;
use super::plan::{has_floats, is_nonlinear};
use super::{Answer, transcript};
use crate::symbolic::{Formula, Model, Node, Variable};

/// A domain of Z3's terms.
pub trait Encoding: Domain {
    fn truth(&self, term: Term) -> Bool;
    /// What must be asserted for the terms so far to mean what they should.
    fn definitions(&self) -> Vec<Bool>;
    fn value(&self, model: &z3::Model, variable: Term) -> Option<u128>;

    /// The same without Z3's extensions to SMT-LIB.
    fn in_standard_terms(&self, assertions: Vec<Bool>) -> Vec<Bool> {
        assertions
    }
}

/// Each theory admits all of a formula's models, and may admit more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theory {
    /// Bit-vectors and floats.
    Exact,
    /// Bit-vectors, with float and nonlinear arithmetic uninterpreted.
    Opaque,
    Integers,
    /// Integers, with each variable as the sum of its bits. That makes arithmetic within bit-fields linear.
    Digits,
}

pub struct Query<'f> {
    formula: &'f Formula,
    logic: Logic,
    encoding: Box<dyn Encoding>,
    variables: Vec<(Variable, Term)>,
    solver: Solver,
}

impl<'f> Query<'f> {
    pub fn new(formula: &'f Formula, theory: Theory) -> Self {
        let encoding: Box<dyn Encoding> = match theory {
            Theory::Exact | Theory::Opaque => Box::<BitVectors>::default(),
            Theory::Integers | Theory::Digits => Box::new(Integers::new(
                formula.applications().any(|(primitive, _)| matches!(primitive, Primitive::SDiv | Primitive::SRem)),
            )),
        };
        let (mut variables, mut opaque) = (Vec::new(), Opaque::new(&*encoding));
        let truth = formula.replay(&*encoding, |node, width, operands| match *node {
            Node::Variable(variable) => {
                let step = if theory == Theory::Digits { 1 } else { width };
                let parts = (0..width / step).map(|_| Bits::new(&*encoding, encoding.choose(step)));
                Some(variables.push_mut((variable, parts.reduce(Bits::concat)?.term)).1)
            }
            Node::Apply(primitive, ref ours) if theory == Theory::Opaque => {
                let is_hard = matches!(primitive, Primitive::Float(..)) || is_nonlinear(formula, primitive, ours);
                is_hard.then(|| opaque.apply(primitive, width, operands))
            }
            _ => None,
        });
        let logic = Logic::of(theory, formula);
        let solver = logic.solver();
        solver.assert(encoding.truth((truth & opaque.facts).term));
        encoding.definitions().iter().for_each(|definition| solver.assert(definition));
        Self { formula, logic, encoding, variables, solver }
    }

    pub fn solve(&self, budget: u32) -> Answer {
        match self.check(budget) {
            SatResult::Unsat => Answer::Impossible,
            SatResult::Sat => {
                self.model().filter(|model| self.formula.holds(model)).map_or(Answer::Unknown, Answer::Model)
            }
            SatResult::Unknown => Answer::Unknown,
        }
    }

    pub fn check(&self, budget: u32) -> SatResult {
        let mut params = Params::new();
        params.set_u32("rlimit", budget);
        // Z3's own handler would turn an interrupt into one unknown answer.
        params.set_bool("ctrl_c", false);
        self.solver.set_params(&params);
        let assertions = || self.encoding.in_standard_terms(self.solver.get_assertions());
        transcript::record(self.logic.name, assertions, || self.solver.check())
    }

    fn model(&self) -> Option<Model> {
        let model = self.solver.get_model()?;
        self.variables.iter().map(|&(variable, term)| Some((variable, self.encoding.value(&model, term)?))).collect()
    }

    /// Rules out one value of a variable.
    pub fn exclude(&self, variable: Variable, value: u128) {
        for &(_, term) in self.variables.iter().filter(|known| known.0 == variable) {
            let equal = self.encoding.apply(Primitive::Eq, 1, &[term, self.encoding.constant(term.width, value)]);
            self.solver.assert(!self.encoding.truth(equal));
        }
    }
}

struct Logic {
    /// In SMT-LIB.
    name: &'static str,
    /// Only the steps that it needs: Z3's default solver takes milliseconds just to set up.
    tactics: &'static [&'static str],
}

impl Logic {
    fn of(theory: Theory, formula: &Formula) -> Self {
        let (name, tactics): (_, &[_]) = match theory {
            Theory::Integers | Theory::Digits => ("QF_NIA", &["simplify", "propagate-values", "smt"]),
            Theory::Exact if has_floats(formula) => ("QF_BVFP", &["qffpbv"]),
            Theory::Exact | Theory::Opaque => {
                ("QF_BV", &["simplify", "propagate-values", "solve-eqs", "simplify", "bit-blast", "sat"])
            }
        };
        Self { name, tactics }
    }

    fn solver(&self) -> Solver {
        let tactics = self.tactics.iter().map(|tactic| Tactic::new(tactic));
        tactics.reduce(|a, b| a.and_then(&b)).expect("a logic has tactics").solver()
    }
}
