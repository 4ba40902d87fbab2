//! Exact integer arithmetic over Z3's terms: polynomials, whose atoms stand for all that is no polynomial.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use z3::ast::{Bool, Int};

use super::polynomial::{Atom, Polynomial, power_of_two};

/// A product with more terms than this is not expanded.
const MOST_TERMS: usize = 256;

struct Meaning {
    term: Int,
    /// For an atom that is 1 or 0, when it is 1.
    condition: Option<Bool>,
    polynomial: Polynomial,
}

struct Division {
    dividend: Polynomial,
    divisor: Polynomial,
    quotient: Polynomial,
    remainder: Polynomial,
}

#[derive(Default)]
pub struct Arithmetic {
    atoms: Vec<Meaning>,
    named: FxHashMap<Int, Atom>,
    floors: FxHashMap<(Int, Int), Polynomial>,
    divisions: Vec<Division>,
    /// The values that something compares with 0.
    equations: Vec<Polynomial>,
    pub definitions: Vec<Bool>,
}

pub fn numeral(value: &BigInt) -> Int {
    match i64::try_from(value) {
        Ok(small) => Int::from_i64(small),
        Err(_) => value.to_string().parse().expect("Z3 reads decimal numbers"),
    }
}

impl Arithmetic {
    fn atom(&mut self, term: Int, condition: Option<Bool>, least: BigInt, most: BigInt) -> Polynomial {
        let atom = *self.named.entry(term.clone()).or_insert_with(|| {
            let atom = self.atoms.len() as Atom;
            self.atoms.push(Meaning { term, condition, polynomial: Polynomial::atom(atom, least, most) });
            atom
        });
        self.atoms[atom as usize].polynomial.clone()
    }

    /// A new unknown within these bounds.
    pub fn unknown(&mut self, least: impl Into<BigInt>, most: impl Into<BigInt>) -> Polynomial {
        let unknown = self.atom(Int::new_const(self.atoms.len() as u32), None, least.into(), most.into());
        self.state_bounds(&unknown);
        unknown
    }

    fn state_bounds(&mut self, value: &Polynomial) {
        let term = self.term(value);
        self.definitions.extend([term.ge(numeral(&value.least)), term.le(numeral(&value.most))]);
    }

    /// 1 if the condition holds, else 0.
    pub fn bit(&mut self, condition: Bool) -> Polynomial {
        match condition.as_bool() {
            Some(known) => Polynomial::constant(known),
            None => self.atom(condition.ite(&Int::from_i64(1), &Int::from_i64(0)), Some(condition), 0.into(), 1.into()),
        }
    }

    pub fn select(&mut self, condition: Bool, a: &Polynomial, b: &Polynomial) -> Polynomial {
        let (least, most) = ((&a.least).min(&b.least).clone(), (&a.most).max(&b.most).clone());
        match a - b {
            step if step.as_constant().is_some() => (b + &(&self.bit(condition) * &step)).within(least, most),
            _ => self.atom(condition.ite(&self.term(a), &self.term(b)), None, least, most),
        }
    }

    /// A product with a bit is a choice between the rest and 0, which keeps it linear.
    pub fn term(&self, value: &Polynomial) -> Int {
        let zero = Int::from_i64(0);
        let summand = |(monomial, coefficient): (&Vec<Atom>, &BigInt)| {
            let atoms = || monomial.iter().map(|&atom| &self.atoms[atom as usize]);
            let numbers = atoms().filter(|atom| atom.condition.is_none()).map(|atom| atom.term.clone());
            let product = numbers.reduce(|a, b| a * b).unwrap_or_else(|| Int::from_i64(1));
            let conditions = atoms().filter_map(|atom| atom.condition.as_ref());
            numeral(coefficient) * conditions.fold(product, |rest, condition| condition.ite(&rest, &zero))
        };
        value.terms.iter().map(summand).reduce(|a, b| a + b).unwrap_or_else(|| zero.clone())
    }

    pub fn is_negative(&self, value: &Polynomial) -> Bool {
        if value.least >= BigInt::ZERO || value.most < BigInt::ZERO {
            return Bool::from_bool(value.most < BigInt::ZERO);
        }
        let offset = value.offset();
        self.term(&(value - &Polynomial::constant(offset.clone()))).lt(numeral(&-offset))
    }

    pub fn is_zero(&mut self, value: &Polynomial) -> Bool {
        if value.least > BigInt::ZERO || value.most < BigInt::ZERO {
            return Bool::from_bool(false);
        }
        self.equations.push(value.clone());
        self.term(value).eq(0)
    }

    /// What defines the atoms: whatever values the variables take, the other atoms have values that satisfy it.
    pub fn definitions(&self) -> Vec<Bool> {
        // Z3 seldom thinks of multiplying an equation through by another factor, as cancelling an inverse needs.
        let is_number = |atom: &&Atom| self.atoms[**atom as usize].condition.is_none();
        let factors = |equation: &Polynomial| {
            let monomials =
                equation.terms.keys().map(|monomial| Vec::from_iter(monomial.iter().filter(is_number).copied()));
            BTreeSet::from_iter(monomials.filter(|numbers| numbers.len() > 1).flatten())
        };
        let nonlinear = Vec::from_iter(self.equations.iter().filter(|equation| !factors(equation).is_empty()));
        let all = BTreeSet::from_iter(nonlinear.iter().flat_map(|equation| factors(equation)));
        let mut definitions = self.definitions.clone();
        for equation in nonlinear {
            for &factor in all.difference(&factors(equation)) {
                let multiple = equation * &self.atoms[factor as usize].polynomial;
                definitions.push(self.term(equation).eq(0).implies(self.term(&multiple).eq(0)));
            }
        }
        definitions
    }

    pub fn multiply(&mut self, a: &Polynomial, b: &Polynomial) -> Polynomial {
        if a.terms.len() * b.terms.len() > MOST_TERMS {
            let [a, b] =
                [a, b].map(|factor| self.atom(self.term(factor), None, factor.least.clone(), factor.most.clone()));
            return &a * &b;
        }
        let product = a * b;
        if a.as_constant().is_none() && b.as_constant().is_none() {
            self.state_bounds(&product);
        }
        product
    }

    /// The quotient by `2^amount`, rounded down. Whole multiples come out first, so that values that are congruent
    /// share the atom for the rest.
    pub fn shift_down(&mut self, value: &Polynomial, amount: u32) -> Polynomial {
        let (least, most) = (&value.least >> amount, &value.most >> amount);
        if least == most {
            return Polynomial::constant(least);
        }
        let (mut whole, mut rest) = (Polynomial::constant(0), Polynomial::constant(0));
        for (monomial, coefficient) in &value.terms {
            let factors = monomial.iter().map(|&atom| &self.atoms[atom as usize].polynomial);
            let product = factors.fold(Polynomial::constant(1), |product, factor| &product * factor);
            // The nearest multiple, so that a coefficient of all ones leaves -1.
            let multiple: BigInt = (coefficient + ((power_of_two(amount) - 1) >> 1)) >> amount;
            rest = &rest + &(&product * &Polynomial::constant(coefficient - (&multiple << amount)));
            whole = &whole + &(&product * &Polynomial::constant(multiple));
        }
        let rest = rest.within(&value.least - (&whole.most << amount), &value.most - (&whole.least << amount));
        let (low, high) = (&rest.least >> amount, &rest.most >> amount);
        let rounded = if &high - &low <= 1.into() {
            let below = self.is_negative(&(&rest - &Polynomial::constant(&high << amount)));
            &Polynomial::constant(high) - &self.bit(below)
        } else {
            self.floor(&rest, &Polynomial::constant(power_of_two(amount)), low, high)
        };
        (&whole + &rounded).within(least, most)
    }

    /// The quotient by a positive divisor, rounded down, which lies within the given bounds.
    pub fn floor(&mut self, dividend: &Polynomial, divisor: &Polynomial, least: BigInt, most: BigInt) -> Polynomial {
        let key = (self.term(dividend), self.term(divisor));
        if let Some(quotient) = self.floors.get(&key) {
            return quotient.clone();
        }
        let quotient = self.unknown(least, most);
        let remainder = self.term(&(dividend - &(&quotient * divisor)));
        self.definitions.extend([remainder.ge(0), remainder.lt(&key.1)]);
        self.floors.insert(key, quotient.clone());
        quotient
    }

    /// The value congruent to this one modulo `2^width` that lies from `least` up.
    pub fn wrap(&mut self, value: &Polynomial, width: u32, least: BigInt) -> Polynomial {
        let wraps = self.shift_down(&(value - &Polynomial::constant(least.clone())), width);
        (value - &(&wraps << width)).within(least.clone(), least + power_of_two(width) - 1)
    }

    /// The quotient, rounded towards zero, and the remainder. The quotient by 0 is 0.
    pub fn divide(&mut self, dividend: &Polynomial, divisor: &Polynomial) -> (Polynomial, Polynomial) {
        let same = |known: &&Division| known.dividend.terms == dividend.terms && known.divisor.terms == divisor.terms;
        if let Some(known) = self.divisions.iter().find(same) {
            return (known.quotient.clone(), known.remainder.clone());
        }
        let most = dividend.magnitude();
        let unsigned = dividend.least >= BigInt::ZERO && divisor.least >= BigInt::ZERO;
        let quotient = self.unknown(if unsigned { BigInt::ZERO } else { -&most }, most);
        let remainder = (dividend - &(&quotient * divisor))
            .within(dividend.least.clone().min(BigInt::ZERO), dividend.most.clone().max(BigInt::ZERO));

        let [a, b, q, r] = [dividend, divisor, &quotient, &remainder].map(|value| self.term(value));
        let size = |term: &Int| if unsigned { term.clone() } else { term.lt(0).ite(&-term, term) };
        self.definitions.extend([
            b.eq(0).ite(&q.eq(0), &size(&r).lt(size(&b))),
            if unsigned { r.ge(0) } else { a.lt(0).ite(&r.le(0), &r.ge(0)) },
            // These follow, but only by nonlinear reasoning. They show that a quotient fits.
            b.eq(1).implies(q.eq(&a)),
            b.eq(-1).implies(q.eq(-&a)),
            size(&b).ge(2).implies((size(&q) * 2).le(size(&a))),
        ]);
        for known in &self.divisions {
            let same_operands = a.eq(self.term(&known.dividend)) & b.eq(self.term(&known.divisor));
            let same_results = q.eq(self.term(&known.quotient)) & r.eq(self.term(&known.remainder));
            self.definitions.push(same_operands.implies(same_results));
        }
        let (dividend, divisor) = (dividend.clone(), divisor.clone());
        self.divisions.push(Division { dividend, divisor, quotient: quotient.clone(), remainder: remainder.clone() });
        (quotient, remainder)
    }
}
