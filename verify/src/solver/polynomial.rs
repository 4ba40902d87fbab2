//! Integer polynomials in expanded form, with bounds on their values.

use std::collections::BTreeMap;
use std::{iter, ops};

use num_bigint::BigInt;

/// An unknown integer, by number.
pub type Atom = u32;
/// A product of atoms, in order. The empty one is 1.
pub type Monomial = Vec<Atom>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Polynomial {
    /// No coefficient is 0.
    pub terms: BTreeMap<Monomial, BigInt>,
    /// Bounds that hold whatever the variables are. They are often tighter than the terms alone would give.
    pub least: BigInt,
    pub most: BigInt,
}

pub fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

impl Polynomial {
    pub fn constant(value: impl Into<BigInt>) -> Self {
        let value = value.into();
        Self::new([(Vec::new(), value.clone())], value.clone(), value)
    }

    pub fn atom(atom: Atom, least: BigInt, most: BigInt) -> Self {
        Self::new([(vec![atom], 1.into())], least, most)
    }

    fn new(parts: impl IntoIterator<Item = (Monomial, BigInt)>, least: BigInt, most: BigInt) -> Self {
        let mut terms = BTreeMap::<Monomial, BigInt>::new();
        parts.into_iter().for_each(|(monomial, coefficient)| *terms.entry(monomial).or_default() += coefficient);
        terms.retain(|_, coefficient| *coefficient != BigInt::ZERO);
        let sum = Self { terms, least, most };
        match sum.as_constant() {
            Some(value) => sum.within(value.clone(), value),
            None => sum,
        }
    }

    pub fn as_constant(&self) -> Option<BigInt> {
        self.terms.keys().all(Vec::is_empty).then(|| self.offset())
    }

    /// The constant term.
    pub fn offset(&self) -> BigInt {
        self.terms.get(&Vec::new()).cloned().unwrap_or_default()
    }

    /// The same, given that it always lies within these bounds too.
    pub fn within(self, least: impl Into<BigInt>, most: impl Into<BigInt>) -> Self {
        Self { least: self.least.max(least.into()), most: self.most.min(most.into()), ..self }
    }

    pub fn is_within(&self, least: impl Into<BigInt>, most: impl Into<BigInt>) -> bool {
        least.into() <= self.least && self.most <= most.into()
    }

    pub fn magnitude(&self) -> BigInt {
        self.most.clone().max(-&self.least)
    }

    /// The exponent of a power of two that always divides it.
    pub fn trailing_zeros(&self) -> u64 {
        self.terms.values().filter_map(BigInt::trailing_zeros).min().unwrap_or(u64::MAX)
    }
}

impl iter::Sum for Polynomial {
    fn sum<I: Iterator<Item = Self>>(summands: I) -> Self {
        let (mut parts, mut least, mut most) = (Vec::new(), BigInt::ZERO, BigInt::ZERO);
        for summand in summands {
            parts.extend(summand.terms);
            least += summand.least;
            most += summand.most;
        }
        Self::new(parts, least, most)
    }
}

impl ops::Add for &Polynomial {
    type Output = Polynomial;
    fn add(self, other: Self) -> Polynomial {
        [self, other].into_iter().cloned().sum()
    }
}

impl ops::Neg for &Polynomial {
    type Output = Polynomial;
    fn neg(self) -> Polynomial {
        self * &Polynomial::constant(-1)
    }
}

impl ops::Sub for &Polynomial {
    type Output = Polynomial;
    fn sub(self, other: Self) -> Polynomial {
        self + &-other
    }
}

impl ops::Shl<u32> for &Polynomial {
    type Output = Polynomial;
    fn shl(self, amount: u32) -> Polynomial {
        let parts = self.terms.iter().map(|(monomial, coefficient)| (monomial.clone(), coefficient << amount));
        Polynomial::new(parts, &self.least << amount, &self.most << amount)
    }
}

impl ops::Mul for &Polynomial {
    type Output = Polynomial;
    fn mul(self, other: Self) -> Polynomial {
        let parts = self.terms.iter().flat_map(|(ours, a)| {
            other.terms.iter().map(move |(theirs, b)| {
                let mut monomial = [ours.as_slice(), theirs].concat();
                monomial.sort_unstable();
                (monomial, a * b)
            })
        });
        let (a, b, c, d) = (&self.least, &self.most, &other.least, &other.most);
        let mut corners = [a * c, a * d, b * c, b * d];
        corners.sort();
        let [least, _, _, most] = corners;
        Polynomial::new(parts, least, most)
    }
}
