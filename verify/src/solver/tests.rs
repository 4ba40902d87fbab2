//! The trusted translations, against concrete evaluation of random terms.

use downright_ir::FloatFormat;
use downright_ir::semantics::{Bits, Concrete, Domain, FloatOp, Primitive, Rounding};
use fastrand::Rng;
use quickcheck::{Gen, QuickCheck};
use z3::SatResult;

use super::opaque::lemma;
use super::plan;
use super::query::{Query, Theory};
use super::sample::edgy;
use crate::Z3;
use crate::symbolic::{Assigned, Formula, Model, Symbolic};

const WIDTHS: [u32; 9] = [1, 3, 8, 16, 32, 64, 65, 128, 130];
const FORMATS: [FloatFormat; 6] = {
    use FloatFormat::*;
    [Half, BFloat, Single, Double, X87, Quad]
};

/// Builds the same term from the same seed in any domain, and draws a value for each of its variables.
struct Generator<'d> {
    domain: &'d dyn Domain,
    random: Rng,
    variables: Vec<(Bits<'d>, u128)>,
    made: Vec<Bits<'d>>,
}

impl<'d> Generator<'d> {
    fn new(domain: &'d dyn Domain, seed: u64) -> Self {
        Self { domain, random: Rng::with_seed(seed), variables: Vec::new(), made: Vec::new() }
    }

    fn value(&mut self, width: u32) -> u128 {
        let (width, previous) = (width.min(128), self.variables.last().map_or(0, |variable| variable.1));
        edgy(&mut self.random, width, previous) & u128::MAX >> (128 - width)
    }

    fn variable(&mut self, width: u32, value: u128) -> Bits<'d> {
        self.variables.push_mut((self.domain.arbitrary(width.min(128)), value)).0.zext(width)
    }

    fn integer(&mut self, width: u32, depth: u32) -> Bits<'d> {
        use Primitive::*;
        let (value, other) = (self.value(width), self.random.choice(WIDTHS).unwrap());
        let (kind, part) = (self.random.u32(..if depth == 0 { 3 } else { 16 }), self.random.u32(..width));
        let binary =
            self.random.choice([And, Or, Xor, Add, Sub, Mul, UDiv, URem, SDiv, SRem, Shl, LShr, AShr]).unwrap();
        let test = self.random.choice([Eq, Ult, Slt]).unwrap();
        let (domain, earlier) = (self.domain, self.random.choice(&self.made).copied());
        let mut below = |width| self.integer(width, depth - 1);
        let term = match (kind, earlier) {
            (0, _) => domain.int(width, value),
            (1, Some(earlier)) => earlier.sext(width),
            (1 | 2, _) => self.variable(width, value),
            (3, _) => !below(width),
            (4, _) => below(other).zext(width),
            (5, _) => below(other).sext(width),
            (6, _) => below(width + other).extract(part.min(other), width),
            (7, _) if part > 0 => below(part).concat(below(width - part)),
            (8, _) => below(1).select(below(width), below(width)),
            (9, _) => Bits::new(domain, domain.apply(test, 1, &[below(other).term, below(other).term])).zext(width),
            (10, _) if part > 0 => {
                let whole = below(width + 1);
                whole.low(part).concat(whole.extract(part + other % 2, width - part))
            }
            _ => Bits::new(domain, domain.apply(binary, width, &[below(width).term, below(width).term])),
        };
        *self.made.push_mut(term)
    }

    fn float(&mut self, format: FloatFormat) -> Bits<'d> {
        let (fraction, exponent) = (format.mantissa_bits().unwrap() - 1, format.exponent_bits());
        let near_one = ((1 << (exponent - 1)) - 3 + self.random.u128(..70)) % (1 << exponent);
        let scale = if self.random.bool() { near_one } else { self.value(exponent) };
        let top = scale | u128::from(self.random.bool()) << exponent;
        let top = if format == FloatFormat::X87 { top << 1 | u128::from(scale != 0) } else { top };
        let value = top << fraction | self.value(fraction);
        self.variable(format.bits(), value)
    }

    fn float_operation(&mut self) -> (Primitive, Vec<Bits<'d>>, Bits<'d>) {
        use FloatOp::*;
        use Rounding::*;
        let [format, from] = [(); 2].map(|()| self.random.choice(FORMATS).unwrap());
        let round = RoundToIntegral(self.random.choice([NearestEven, NearestAway, Down, Up, TowardZero]).unwrap());
        let ops =
            [Add, Sub, Mul, Div, Rem, Sqrt, Fma, round, Convert(from), FromSigned, FromUnsigned, ToSigned, ToUnsigned];
        let (op, int) = (self.random.choice(ops).unwrap(), self.random.choice([1, 8, 32, 64, 128]).unwrap());
        let operands = match op {
            Convert(_) => vec![self.float(from)],
            FromSigned | FromUnsigned => vec![self.integer(int, 0)],
            Add | Sub | Mul | Div | Rem => vec![self.float(format), self.float(format)],
            Fma => vec![self.float(format), self.float(format), self.float(format)],
            _ => vec![self.float(format)],
        };
        let width = if matches!(op, ToSigned | ToUnsigned) { int } else { format.bits() };
        let (primitive, terms) = (Primitive::Float(op, format), Vec::from_iter(operands.iter().map(|bits| bits.term)));
        (primitive, operands, Bits::new(self.domain, self.domain.apply(primitive, width, &terms)))
    }

    fn model(&self) -> Model {
        (0..).zip(self.variables.iter().map(|variable| variable.1)).collect()
    }
}

type Build = for<'d> fn(&mut Generator<'d>) -> Bits<'d>;

fn integer_term<'d>(generator: &mut Generator<'d>) -> Bits<'d> {
    let width = generator.random.choice(WIDTHS).unwrap();
    generator.integer(width, 3).zext(width.min(128))
}

fn float_term<'d>(generator: &mut Generator<'d>) -> Bits<'d> {
    generator.float_operation().2
}

/// Values for a term's variables, and the formulas that at these values it has, and has not, its concrete value.
fn statements(seed: u64, build: Build) -> (Model, Formula, Formula) {
    let symbolic = Symbolic::new();
    let mut generator = Generator::new(&symbolic, seed);
    let (term, model) = (build(&mut generator), generator.model());
    let right = term.is(Concrete::value(build(&mut Generator::new(&Assigned::new(&model), seed))));
    let at_values = |truth| generator.variables.iter().fold(truth, |all, &(bits, value)| all & bits.is(value));
    (model, symbolic.formula(at_values(right).term), symbolic.formula(at_values(!right).term))
}

fn check(tests: u64, property: fn(u64) -> bool) {
    Z3::load().unwrap();
    QuickCheck::new().rng(Gen::from_size_and_seed(100, 1)).tests(tests).max_tests(tests).quickcheck(property);
}

fn answer(formula: &Formula, theory: Theory) -> SatResult {
    Query::new(formula, theory).check(5_000_000)
}

fn is_exact(seed: u64, build: Build) -> bool {
    let (_, right, wrong) = statements(seed, build);
    let is_open = right.applications().any(|(primitive, _)| matches!(primitive, Primitive::Float(FloatOp::Rem, _)));
    answer(&right, Theory::Exact) == SatResult::Sat && (is_open || answer(&wrong, Theory::Exact) == SatResult::Unsat)
}

#[test]
fn normalising_keeps_values() {
    check(10_000, |seed| {
        let (model, right, _) = statements(seed, integer_term);
        right.holds(&model)
    });
}

#[test]
fn bit_vectors_are_exact() {
    check(500, |seed| is_exact(seed, integer_term));
}

#[test]
fn floats_are_exact() {
    check(500, |seed| is_exact(seed, float_term));
}

#[test]
fn integers_admit_every_model() {
    check(1000, |seed| answer(&statements(seed, integer_term).1, Theory::Integers) != SatResult::Unsat);
}

#[test]
fn integers_are_exact_for_arithmetic() {
    check(500, |seed| {
        let (_, _, wrong) = statements(seed, integer_term);
        let mut applications = wrong.applications();
        let is_open = applications.any(|(primitive, operands)| plan::is_bitwise(&wrong, primitive, operands))
            || plan::amounts(&wrong).next().is_some();
        is_open || answer(&wrong, Theory::Integers) != SatResult::Sat
    });
}

#[test]
fn uninterpreted_functions_admit_every_model() {
    check(300, |seed| answer(&statements(seed, integer_term).1, Theory::Opaque) == SatResult::Sat);
}

#[test]
fn float_lemmas_hold_and_float_operands_commute() {
    check(20_000, |seed| {
        let symbolic = Symbolic::new();
        let mut generator = Generator::new(&symbolic, seed);
        generator.float_operation();
        let model = generator.model();
        let concrete = Assigned::new(&model);
        let (primitive, operands, result) = Generator::new(&concrete, seed).float_operation();
        let mut swapped: Vec<_> = operands.iter().map(|operand| operand.term).collect();
        if crate::symbolic::commutes(primitive) {
            swapped.swap(0, 1);
        }
        Concrete::holds(lemma(primitive, &operands, result))
            && concrete.apply(primitive, result.width(), &swapped) == result.term
    });
}
