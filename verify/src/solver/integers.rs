//! Terms as integers, where multiplication and division are tractable.
//!
//! A term is any integer congruent to it modulo two to its width, and is reduced only where that matters. Floats,
//! shifts by an unknown and most bitwise operations on two unknowns are left open, so a model need not be real; but if
//! there is none, the bit-vectors have none.

use std::cell::RefCell;

use downright_ir::semantics::{Domain, Primitive, Term};
use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use z3::ast::{Bool, Int};

use super::arithmetic::{Arithmetic, numeral};
use super::polynomial::{Polynomial, power_of_two};
use super::query::Encoding;

#[derive(Clone)]
enum Encoded {
    Truth(Bool),
    Congruent(Polynomial),
}

pub struct Integers(RefCell<Translation>);

#[derive(Default)]
struct Translation {
    arithmetic: Arithmetic,
    terms: Vec<Encoded>,
    /// Whether variables range over signed values. It changes only which products are single monomials.
    signed: bool,
    conjunctions: FxHashMap<(Int, Int), Polynomial>,
}

impl Translation {
    fn add(&mut self, width: u32, encoded: Encoded) -> Term {
        self.terms.push(encoded);
        Term { width, raw: self.terms.len() as u128 - 1 }
    }

    fn truth(&mut self, term: Term) -> Bool {
        if let Encoded::Truth(truth) = &self.terms[term.raw as usize] {
            return truth.clone();
        }
        let bit = self.unsigned(term);
        !self.arithmetic.is_zero(&bit)
    }

    fn congruent(&mut self, term: Term) -> Polynomial {
        match self.terms[term.raw as usize].clone() {
            Encoded::Truth(truth) => self.arithmetic.bit(truth),
            Encoded::Congruent(value) => value,
        }
    }

    fn unsigned(&mut self, term: Term) -> Polynomial {
        self.reduced(term, false)
    }

    fn reduced(&mut self, term: Term, signed: bool) -> Polynomial {
        let value = self.congruent(term);
        self.arithmetic.wrap(&value, term.width, if signed { -power_of_two(term.width - 1) } else { BigInt::ZERO })
    }

    fn unknown(&mut self, width: u32) -> Polynomial {
        let least = if self.signed && width > 1 { -power_of_two(width - 1) } else { BigInt::ZERO };
        self.arithmetic.unknown(least.clone(), least + power_of_two(width) - 1)
    }

    /// The sum of the fields that a mask keeps.
    fn masked(&mut self, value: &Polynomial, mask: &BigInt, width: u32) -> Polynomial {
        let kept = |bit: u32| bit < width && mask.bit(bit.into());
        let mut sum = Polynomial::constant(0);
        for low in (0..width).filter(|&bit| kept(bit) && (bit == 0 || !kept(bit - 1))) {
            let length = (low..).take_while(|&bit| kept(bit)).count() as u32;
            let field = self.arithmetic.shift_down(value, low);
            sum = &sum + &(&self.arithmetic.wrap(&field, length, BigInt::ZERO) << low);
        }
        sum
    }

    fn and(&mut self, first: Term, second: Term) -> Polynomial {
        let width = first.width;
        for (value, mask) in [(first, second), (second, first)] {
            let (value, mask) = (self.congruent(value), self.congruent(mask));
            if let Some(mask) = mask.as_constant() {
                return self.masked(&value, &mask, width);
            }
            if mask.is_within(-1, 0) {
                return self.arithmetic.multiply(&value, &-&mask);
            }
            if mask.least >= BigInt::ZERO && mask.most.bits() <= value.trailing_zeros() {
                return Polynomial::constant(0);
            }
        }
        let (a, b) = (self.unsigned(first), self.unsigned(second));
        let key = (self.arithmetic.term(&a), self.arithmetic.term(&b));
        let both =
            self.conjunctions.entry(key.clone()).or_insert_with(|| self.arithmetic.unknown(0, a.most.min(b.most)));
        let ((a, b), term) = (key, self.arithmetic.term(both));
        self.arithmetic.definitions.extend([
            term.le(&a),
            term.le(&b),
            (a + b - term).lt(numeral(&power_of_two(width))),
        ]);
        both.clone()
    }

    fn shift(&mut self, primitive: Primitive, value: Term, amount: Term) -> Polynomial {
        let width = value.width;
        let Some(amount) = self.unsigned(amount).as_constant() else { return self.unknown(width) };
        let amount = u32::try_from(amount).map_or(width, |amount| amount.min(width));
        if primitive == Primitive::Shl {
            return &self.congruent(value) << amount;
        }
        let value = self.reduced(value, primitive == Primitive::AShr);
        self.arithmetic.shift_down(&value, amount)
    }

    fn divide(&mut self, primitive: Primitive, dividend: Term, divisor: Term) -> Polynomial {
        let signed = matches!(primitive, Primitive::SDiv | Primitive::SRem);
        let (dividend, divisor) = (self.reduced(dividend, signed), self.reduced(divisor, signed));
        let (quotient, remainder) = self.arithmetic.divide(&dividend, &divisor);
        if matches!(primitive, Primitive::URem | Primitive::SRem) {
            return remainder;
        }
        // Division by zero gives 1 for a negative dividend, and otherwise -1.
        let by_zero = self.arithmetic.bit(self.arithmetic.is_zero(&divisor));
        let negative = self.arithmetic.bit(self.arithmetic.is_negative(&dividend));
        &quotient + &(&by_zero * &(&(&negative << 1) - &Polynomial::constant(1)))
    }

    fn logic(&mut self, primitive: Primitive, width: u32, operands: &[Term]) -> Option<Bool> {
        use Primitive::*;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        Some(match primitive {
            _ if width != 1 => return None,
            Not => !self.truth(a),
            And => self.truth(a) & self.truth(b),
            Or => self.truth(a) | self.truth(b),
            Xor => self.truth(a) ^ self.truth(b),
            Select => self.truth(a).ite(&self.truth(operands[1]), &self.truth(b)),
            Eq if a.width == 1 => self.truth(a).iff(self.truth(b)),
            Eq => {
                let difference = &self.congruent(a) - &self.congruent(b);
                self.arithmetic.is_multiple(&difference, a.width)
            }
            Ult | Slt => {
                let difference = &self.reduced(a, primitive == Slt) - &self.reduced(b, primitive == Slt);
                self.arithmetic.is_negative(&difference)
            }
            _ => return None,
        })
    }

    fn number(&mut self, primitive: Primitive, width: u32, operands: &[Term]) -> Polynomial {
        use Primitive::*;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match primitive {
            Not => &Polynomial::constant(-1) - &self.congruent(a),
            And => self.and(a, b),
            Or => &(&self.congruent(a) + &self.congruent(b)) - &self.and(a, b),
            Xor => &(&self.congruent(a) + &self.congruent(b)) - &(&self.and(a, b) << 1),
            Add => &self.congruent(a) + &self.congruent(b),
            Sub => &self.congruent(a) - &self.congruent(b),
            Mul => {
                let (a, b) = (self.congruent(a), self.congruent(b));
                self.arithmetic.multiply(&a, &b)
            }
            UDiv | URem | SDiv | SRem => self.divide(primitive, a, b),
            Shl | LShr | AShr => self.shift(primitive, a, b),
            Select => {
                let (condition, if_true, if_false) = (self.truth(a), self.congruent(operands[1]), self.congruent(b));
                self.arithmetic.select(condition, &if_true, &if_false)
            }
            Extract { low } => {
                let whole = self.congruent(a);
                self.arithmetic.shift_down(&whole, low)
            }
            Concat => &self.unsigned(a) + &(&self.congruent(b) << a.width),
            ZeroExtend | SignExtend => self.reduced(a, primitive == SignExtend),
            Float(..) => self.unknown(width),
            Eq | Ult | Slt => unreachable!("a comparison gives a truth value"),
        }
    }
}

impl Integers {
    pub fn new(signed: bool) -> Self {
        Self(RefCell::new(Translation { signed, ..Translation::default() }))
    }
}

impl Domain for Integers {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.0.borrow_mut().add(width, Encoded::Congruent(Polynomial::constant(value)))
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let mut translation = self.0.borrow_mut();
        let encoded = match translation.logic(primitive, width, operands) {
            Some(truth) => Encoded::Truth(truth),
            None => Encoded::Congruent(translation.number(primitive, width, operands)),
        };
        translation.add(width, encoded)
    }

    fn choose(&self, width: u32) -> Term {
        let mut translation = self.0.borrow_mut();
        let unknown = translation.unknown(width);
        translation.add(width, Encoded::Congruent(unknown))
    }
}

impl Encoding for Integers {
    fn truth(&self, term: Term) -> Bool {
        self.0.borrow_mut().truth(term)
    }

    fn definitions(&self) -> Vec<Bool> {
        self.0.borrow().arithmetic.definitions.clone()
    }

    fn value(&self, model: &z3::Model, term: Term) -> Option<u128> {
        let mut translation = self.0.borrow_mut();
        let value = translation.unsigned(term);
        model.eval(&translation.arithmetic.term(&value), true)?.as_u128()
    }
}
