//! Polynomials with integer coefficients.

use std::cmp::Ordering;

use std::ops::{Add, Mul, Neg, Sub};

use num_integer::Integer;
use smallvec::{SmallVec, smallvec};

use super::budget::fitting;

/// An unknown integer. [`crate::Algebra`] holds its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub(super) usize);

/// A product of symbols, newest first. Monomials are ordered by degree, as long division needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Monomial(SmallVec<[Symbol; 2]>);

/// A sum of monomials with nonzero coefficients, in ascending order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(Vec<(Monomial, i128)>);

impl Symbol {
    /// The symbol with this number, for a client that has no `Algebra`.
    pub fn new(index: usize) -> Self {
        Self(index)
    }

    /// Its number.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Monomial {
    pub(crate) fn new(factors: impl IntoIterator<Item = Symbol>) -> Self {
        let mut factors: SmallVec<_> = factors.into_iter().collect();
        factors.sort_by(|a: &Symbol, b| b.cmp(a));
        Self(factors)
    }

    /// The factors, each as often as it divides.
    pub fn factors(&self) -> &[Symbol] {
        &self.0
    }

    pub(crate) fn divided_by(&self, divisor: &Monomial) -> Option<Monomial> {
        let mut factors = self.0.clone();
        for factor in &divisor.0 {
            factors.remove(factors.iter().position(|found| found == factor)?);
        }
        Some(Self(factors))
    }
}

impl Ord for Monomial {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for Monomial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Poly {
    pub(crate) fn term(monomial: Monomial, coefficient: i128) -> Self {
        std::iter::once((monomial, coefficient)).collect()
    }

    /// The terms, from the constant upwards.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&Monomial, i128)> + ExactSizeIterator {
        self.0.iter().map(|(monomial, coefficient)| (monomial, *coefficient))
    }

    /// Every symbol, as often as it occurs.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> + '_ {
        self.terms().flat_map(|(monomial, _)| monomial.0.iter().copied())
    }

    /// The value, if no symbol takes part.
    pub fn as_constant(&self) -> Option<i128> {
        (self.degree() == 0).then(|| self.offset())
    }

    /// The symbol, if it is all there is.
    pub fn as_symbol(&self) -> Option<Symbol> {
        match &self.0[..] {
            [(monomial, 1)] if monomial.0.len() == 1 => Some(monomial.0[0]),
            _ => None,
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The constant term.
    pub fn offset(&self) -> i128 {
        self.0.first().filter(|(monomial, _)| monomial.0.is_empty()).map_or(0, |term| term.1)
    }

    pub(crate) fn leading(&self) -> Option<(&Monomial, i128)> {
        self.terms().next_back()
    }

    /// The sign of the leading coefficient.
    pub(crate) fn sign(&self) -> i128 {
        self.leading().map_or(0, |(_, coefficient)| coefficient.signum())
    }

    /// The most symbols in one term.
    pub fn degree(&self) -> usize {
        self.leading().map_or(0, |(monomial, _)| monomial.0.len())
    }

    /// The greatest absolute coefficient.
    pub fn magnitude(&self) -> i128 {
        self.terms().map(|(_, coefficient)| coefficient.abs()).max().unwrap_or(0)
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        self.terms().fold(0, |divisor, (_, coefficient)| divisor.gcd(&coefficient))
    }

    /// Every coefficient divided by `divisor`, rounded down.
    pub fn scaled_down(&self, divisor: i128) -> Poly {
        self.terms().map(|(m, k)| (m.clone(), Integer::div_floor(&k, &divisor))).collect()
    }

    pub(crate) fn filter(&self, keep: impl Fn(&Monomial, i128) -> bool) -> Poly {
        self.terms().filter(|&(m, k)| keep(m, k)).map(|(m, k)| (m.clone(), k)).collect()
    }

    /// All but the constant term.
    pub fn without_offset(&self) -> Poly {
        self.filter(|monomial, _| !monomial.0.is_empty())
    }

    /// The factor of `symbol`, which still holds `symbol` where that is squared.
    pub fn slope(&self, symbol: Symbol) -> Poly {
        let divisor = Monomial(smallvec![symbol]);
        self.terms().filter_map(|(m, k)| Some((m.divided_by(&divisor)?, k))).collect()
    }

    /// Replaces every symbol at once.
    pub fn map(&self, mut replacement: impl FnMut(Symbol) -> Poly) -> Poly {
        self.terms().fold(Poly::default(), |sum, (monomial, coefficient)| {
            let factors = monomial.0.iter();
            sum + factors.fold(Poly::from(coefficient), |product, &s| product * replacement(s))
        })
    }

    /// Replaces `symbol` where it stands itself, and not inside the definitions of others.
    pub(crate) fn replace(&self, symbol: Symbol, by: &Poly) -> Poly {
        self.map(|found| if found == symbol { by.clone() } else { found.into() })
    }

    /// Long division, which takes only the terms of the quotient that `accept` likes.
    pub(crate) fn divide(&self, by: &Poly, accept: impl Fn(&Monomial) -> bool) -> (Poly, Poly) {
        let (lead, scale) = by.leading().expect("a divisor is not zero");
        let (mut quotient, mut remainder) = (Poly::default(), self.clone());
        loop {
            let next = remainder.terms().rev().find_map(|(monomial, coefficient)| {
                let factor = monomial.divided_by(lead).filter(&accept)?;
                (coefficient % scale == 0).then(|| Poly::term(factor, coefficient / scale))
            });
            let Some(next) = next else { return (quotient, remainder) };
            remainder = remainder - &next * by;
            quotient = quotient + next;
        }
    }

    pub(crate) fn divide_exactly(&self, by: &Poly) -> Option<Poly> {
        let (quotient, remainder) = self.divide(by, |_| true);
        remainder.is_zero().then_some(quotient)
    }

    /// As a constraint `self >= 0`: the one that holds exactly where it fails.
    pub(crate) fn negated_constraint(&self) -> Poly {
        -self - 1
    }
}

impl FromIterator<(Monomial, i128)> for Poly {
    fn from_iter<Terms: IntoIterator<Item = (Monomial, i128)>>(terms: Terms) -> Self {
        let mut sum: Vec<(Monomial, i128)> = terms.into_iter().collect();
        sum.sort_by(|a, b| a.0.cmp(&b.0));
        sum.dedup_by(|later, earlier| {
            let are_alike = later.0 == earlier.0;
            earlier.1 = fitting(earlier.1.checked_add(if are_alike { later.1 } else { 0 }));
            are_alike
        });
        sum.retain(|(_, coefficient)| *coefficient != 0);
        Self(sum)
    }
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Self {
        Self::term(Monomial::default(), constant)
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Self {
        Self::term(Monomial(smallvec![symbol]), 1)
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

macro_rules! arithmetic {
    ($($left:ty),*) => {$(
        impl<Right: Into<Poly>> Add<Right> for $left {
            type Output = Poly;
            fn add(self, right: Right) -> Poly {
                Poly::from(self).0.into_iter().chain(right.into().0).collect()
            }
        }

        impl<Right: Into<Poly>> Sub<Right> for $left {
            type Output = Poly;
            fn sub(self, right: Right) -> Poly {
                self.add(right.into().neg())
            }
        }

        impl<Right: Into<Poly>> Mul<Right> for $left {
            type Output = Poly;
            fn mul(self, right: Right) -> Poly {
                product(&self, &right.into())
            }
        }

        impl Neg for $left {
            type Output = Poly;
            fn neg(self) -> Poly {
                self.terms().map(|(m, k)| (m.clone(), -k)).collect()
            }
        }
    )*};
}
arithmetic!(Poly, &Poly);

fn product(left: &Poly, right: &Poly) -> Poly {
    let pairs = left.terms().flat_map(|a| right.terms().map(move |b| (a, b)));
    let term = |((a, j), (b, k)): ((&Monomial, i128), (&Monomial, i128))| {
        (Monomial::new(a.0.iter().chain(&b.0).copied()), fitting(j.checked_mul(k)))
    };
    pairs.map(term).collect()
}
