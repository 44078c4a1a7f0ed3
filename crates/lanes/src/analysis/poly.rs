//! Polynomials with integer coefficients. Arithmetic wraps, as that of addresses does.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use smallvec::{SmallVec, smallvec};

use super::LevelId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A value that no iteration changes, by its number in `Forms`. Integers count as signed.
    Invariant(u32),
    /// Any other value.
    Opaque(u32),
    /// The iterations that a level has completed.
    Counter(LevelId),
    /// The highest value of a counter, which the guard computes.
    Last(LevelId),
}

pub type Monomial = SmallVec<[Atom; 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(BTreeMap<Monomial, i64>);

impl Atom {
    pub const LANE: Self = Self::Counter(LevelId::LANES);

    pub fn is_invariant(self) -> bool {
        matches!(self, Self::Invariant(_) | Self::Last(_))
    }
}

impl Poly {
    pub fn constant(number: i64) -> Self {
        [(Monomial::new(), number)].into_iter().collect()
    }

    pub fn atom(atom: Atom) -> Self {
        [(smallvec![atom], 1)].into_iter().collect()
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i64)> {
        self.0.iter().map(|(monomial, &factor)| (monomial, factor))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.0.keys().flatten().copied()
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_invariant(&self) -> bool {
        self.atoms().all(Atom::is_invariant)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.atoms().next().is_none().then(|| self.constant_term())
    }

    pub fn as_atom(&self) -> Option<Atom> {
        self.atoms().next().filter(|&atom| *self == Self::atom(atom))
    }

    pub fn constant_term(&self) -> i64 {
        self.0.get(&Monomial::new()).copied().unwrap_or(0)
    }

    /// The terms with an atom that passes `test`, and the others.
    pub fn split(&self, test: impl Fn(Atom) -> bool) -> (Self, Self) {
        let (with, without) = self
            .0
            .clone()
            .into_iter()
            .partition(|(monomial, _)| monomial.iter().any(|&it| test(it)));
        (Self(with), Self(without))
    }

    /// The factor of `atom` and the rest, if this is linear in it.
    pub fn linear_in(&self, atom: Atom) -> Option<(Self, Self)> {
        let (with, without) = self.split(|it| it == atom);
        let divided = with.0.into_iter().map(|(mut monomial, factor)| {
            let degree = monomial.len();
            monomial.retain(|it| *it != atom);
            (monomial.len() + 1 == degree).then_some((monomial, factor))
        });
        Some((divided.collect::<Option<Self>>()?, without))
    }

    /// The greatest number that divides all coefficients; zero for zero.
    pub fn content(&self) -> i64 {
        let gcd = |mut a: u64, mut b: u64| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        };
        self.0.values().fold(0, |so_far, factor| gcd(so_far, factor.unsigned_abs())) as i64
    }

    pub fn map_factors(&self, change: impl Fn(i64) -> i64) -> Self {
        self.terms().map(|(monomial, factor)| (monomial.clone(), change(factor))).collect()
    }

    /// The quotient, if it is exact.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let terms = self.terms().map(|(monomial, factor)| (monomial.clone(), factor / divisor));
        (divisor > 0 && self.content() % divisor == 0).then(|| terms.collect())
    }

    /// Whether it is small enough that a product of two such cannot wrap a coefficient unseen.
    pub fn is_modest(&self) -> bool {
        self.0.len() <= 24
            && self.terms().all(|(it, factor)| it.len() <= 4 && factor.unsigned_abs() < 1 << 48)
    }

    pub fn largest_factor(&self) -> u64 {
        self.0.values().map(|factor| factor.unsigned_abs()).max().unwrap_or(0)
    }
}

impl FromIterator<(Monomial, i64)> for Poly {
    fn from_iter<Terms: IntoIterator<Item = (Monomial, i64)>>(terms: Terms) -> Self {
        let mut sums: BTreeMap<Monomial, i64> = BTreeMap::new();
        for (monomial, factor) in terms {
            let sum = sums.entry(monomial).or_default();
            *sum = sum.wrapping_add(factor);
        }
        sums.retain(|_, factor| *factor != 0);
        Self(sums)
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        self.terms().chain(other.terms()).map(|(it, factor)| (it.clone(), factor)).collect()
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;

    fn add(self, number: i64) -> Poly {
        self + &Poly::constant(number)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Poly {
    type Output = Poly;

    fn mul(self, number: i64) -> Poly {
        self.terms().map(|(it, factor)| (it.clone(), factor.wrapping_mul(number))).collect()
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let products = self.terms().flat_map(|(left, a)| {
            other.terms().map(move |(right, b)| {
                let mut monomial: Monomial = left.iter().chain(right).copied().collect();
                monomial.sort();
                (monomial, a.wrapping_mul(b))
            })
        });
        products.collect()
    }
}
