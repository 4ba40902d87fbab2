//! Exact integer arithmetic over Z3's terms: polynomials, whose atoms stand for all that is no polynomial.

use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use z3::ast::{Bool, Int};

use super::polynomial::{Atom, Monomial, Polynomial, power_of_two};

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
    floors: FxHashMap<(Int, u32), Polynomial>,
    divisions: Vec<Division>,
    /// What defines the atoms. Whatever values the variables take, the other atoms have values that satisfy it.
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

    pub fn is_zero(&self, value: &Polynomial) -> Bool {
        if value.least > BigInt::ZERO || value.most < BigInt::ZERO {
            return Bool::from_bool(false);
        }
        self.term(value).eq(0)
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
        // The nearest multiple, so that a coefficient of all ones leaves -1.
        let nearest = |coefficient: &BigInt| -> BigInt { (coefficient + ((power_of_two(amount) - 1) >> 1)) >> amount };
        let whole = self.with_coefficients(value, nearest);
        let rest = self.with_coefficients(value, |coefficient| coefficient - (nearest(coefficient) << amount));
        let rest = rest.within(&value.least - (&whole.most << amount), &value.most - (&whole.least << amount));
        let (low, high) = (&rest.least >> amount, &rest.most >> amount);
        let rounded = if &high - &low <= 1.into() {
            let below = self.is_negative(&(&rest - &Polynomial::constant(&high << amount)));
            &Polynomial::constant(high) - &self.bit(below)
        } else {
            self.floor(&rest, amount)
        };
        (&whole + &rounded).within(least, most)
    }

    fn with_coefficients(&self, value: &Polynomial, change: impl Fn(&BigInt) -> BigInt) -> Polynomial {
        let changed = value.terms.iter().map(|(monomial, coefficient)| (monomial, change(coefficient)));
        let summand = |(monomial, coefficient): (&Monomial, BigInt)| {
            let factors = monomial.iter().map(|&atom| &self.atoms[atom as usize].polynomial);
            factors.fold(Polynomial::constant(coefficient), |product, factor| &product * factor)
        };
        changed.filter(|(_, coefficient)| *coefficient != BigInt::ZERO).map(summand).sum()
    }

    /// An atom for the quotient by `2^amount`, rounded down.
    fn floor(&mut self, dividend: &Polynomial, amount: u32) -> Polynomial {
        let key = (self.term(dividend), amount);
        if let Some(quotient) = self.floors.get(&key) {
            return quotient.clone();
        }
        let quotient = self.unknown(&dividend.least >> amount, &dividend.most >> amount);
        let remainder = self.term(&(dividend - &(&quotient << amount)));
        self.definitions.extend([remainder.ge(0), remainder.lt(numeral(&power_of_two(amount)))]);
        self.floors.insert(key, quotient.clone());
        quotient
    }

    /// Whether a value is a multiple of `2^width`.
    pub fn is_multiple(&mut self, value: &Polynomial, width: u32) -> Bool {
        if value.magnitude() < power_of_two(width) {
            return self.is_zero(value);
        }
        let remainder = self.wrap(value, width, BigInt::ZERO);
        if remainder.as_constant().is_some() {
            return self.is_zero(&remainder);
        }
        // Z3 reasons about divisibility only from equations, so the remainder gets an atom and one of those.
        let named = self.unknown(remainder.least.clone(), remainder.most.clone());
        self.definitions.push(self.term(&named).eq(self.term(&remainder)));
        self.is_zero(&named)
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
