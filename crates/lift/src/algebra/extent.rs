//! Invariant bounds on a polynomial over a domain.
//!
//! isl cannot bound `i * n + j`. It can bound `i` and `j`, and the guard multiplies.

use super::{Algebra, Definition, Poly, Symbol, constraints};
use num_integer::Integer;

/// Invariant bounds, both inclusive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extent {
    /// No value is less.
    pub least: Poly,
    /// No value is greater.
    pub most: Poly,
}

impl Extent {
    pub(crate) fn point(value: Poly) -> Self {
        Self { least: value.clone(), most: value }
    }

    fn plus(self, other: Extent) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }
}

impl Algebra<'_> {
    /// Bounds on `poly` over the points of `domain`, which must have some; none if it has no bound.
    pub(crate) fn extent(&mut self, domain: &[Poly], poly: &Poly) -> Option<Extent> {
        if let Some((symbol, test, yes, no)) = self.first_piecewise(poly) {
            let mut pieces = Vec::new();
            for (condition, arm) in [(test, yes), (self.not(test), no)] {
                for path in self.paths(condition)? {
                    let piece = [domain, &constraints(&path)].concat();
                    if !self.is_empty(&piece) {
                        pieces.push(self.extent(&piece, &poly.replace(symbol, &arm))?);
                    }
                }
            }
            return pieces.into_iter().reduce(|a, b| self.union(a, b));
        }
        if let Some(extent) =
            self.extent_of_square(domain, poly).or_else(|| self.extent_by_tests(domain, poly))
        {
            return Some(extent);
        }
        let mut total = Extent::point(self.invariant_part(poly));
        let mut rest = poly - &total.least;
        let factors = self.by_varying(&rest).into_iter().map(|(_, factor)| factor).collect();
        for stride in variable_strides(factors) {
            let (subscript, remainder) = self.divide_by_stride(&rest, &stride);
            let subscript = self.extent_without_strides(domain, &subscript)?;
            total = total.plus(self.product(subscript, Extent::point(stride)));
            rest = remainder;
        }
        Some(total.plus(self.extent_without_strides(domain, &rest)?))
    }

    /// Uses tests that isl cannot: `0 <= y * stride + i < h` bounds `(y * stride + i) * w`.
    fn extent_by_tests(&mut self, domain: &[Poly], poly: &Poly) -> Option<Extent> {
        let varying = |test: &Poly| test - self.invariant_part(test);
        let (part, factor, rest) =
            domain.iter().filter(|test| !self.is_linear(test)).find_map(|test| {
                let part = varying(test) * test.sign();
                let (factor, rest) =
                    poly.divide(Some(&part).filter(|part| !part.is_zero())?, |_| true);
                let shares = part
                    .terms()
                    .any(|(own, _)| rest.terms().any(|(other, _)| other.divided_by(own).is_some()));
                (!factor.is_zero() && !self.varies(&factor) && !shares)
                    .then_some((part, factor, rest))
            })?;
        let (tests, others): (Vec<Poly>, Vec<Poly>) =
            domain.iter().cloned().partition(|test| [&part, &-&part].contains(&&varying(test)));
        let mut range = self.extent(&others, &part)?;
        for test in tests {
            match self.invariant_part(&test) {
                room if &test - &room == part => range.least = self.max(range.least, -room),
                room => range.most = self.min(range.most, room),
            }
        }
        Some(self.product(range, Extent::point(factor)).plus(self.extent(&others, &rest)?))
    }

    /// Bounds on one varying symbol.
    fn factor_extent(&mut self, domain: &[Poly], symbol: Symbol) -> Option<Extent> {
        match self.definition(symbol).clone() {
            Definition::Quotient(dividend, divisor)
                if divisor.degree() > 0 || !self.is_linear(&dividend) =>
            {
                let Extent { least, most } = self.extent(domain, &dividend)?;
                Some(Extent {
                    least: self.quotient(&least, &divisor),
                    most: self.quotient(&most, &divisor),
                })
            }
            _ => self.range(domain, &symbol.into()),
        }
    }

    pub(crate) fn union(&mut self, a: Extent, b: Extent) -> Extent {
        Extent { least: self.lesser(a.least, b.least), most: -self.lesser(-a.most, -b.most) }
    }

    /// The minimum, or the operand that the facts show it to be.
    pub(crate) fn lesser(&mut self, a: Poly, b: Poly) -> Poly {
        let excess = &b - &a;
        if self.proves(&[], &excess) {
            a
        } else if self.proves(&[], &-excess) {
            b
        } else {
            self.min(a, b)
        }
    }

    /// Long division in which no varying symbol of the quotient keeps an invariant factor.
    pub(crate) fn divide_by_stride(&self, poly: &Poly, stride: &Poly) -> (Poly, Poly) {
        poly.divide(stride, |monomial| {
            let varying = monomial.factors().iter().filter(|&&s| self.symbol_varies(s)).count();
            varying == 0 || varying == monomial.factors().len()
        })
    }

    fn extent_without_strides(&mut self, domain: &[Poly], poly: &Poly) -> Option<Extent> {
        let is_plain = |symbol| match self.definition(symbol) {
            Definition::Quotient(dividend, divisor) => {
                divisor.degree() == 0 && self.is_linear(dividend)
            }
            _ => true,
        };
        let linear =
            poly.filter(|monomial, _| matches!(monomial.factors(), &[only] if is_plain(only)));
        let mut total = Extent::default();
        if !linear.is_zero() {
            let scale = linear.content() * linear.sign();
            let range = self.range(domain, &linear.scaled_down(scale))?;
            total = self.product(range, Extent::point(scale.into()));
        }
        for (monomial, coefficient) in (poly - linear).terms() {
            let mut term = Extent::point(coefficient.into());
            for &symbol in monomial.factors() {
                let factor = match self.symbol_varies(symbol) {
                    true => self.factor_extent(domain, symbol)?,
                    false => Extent::point(symbol.into()),
                };
                term = self.product(factor, term);
            }
            total = total.plus(term);
        }
        Some(total)
    }

    fn product(&mut self, a: Extent, b: Extent) -> Extent {
        let [first, second] = [&b.least, &b.most].map(|factor| {
            let (low, high) = (&a.least * factor, &a.most * factor);
            if self.proves(&[], factor) {
                Extent { least: low, most: high }
            } else if self.proves(&[], &-factor) {
                Extent { least: high, most: low }
            } else {
                Extent { least: self.min(low.clone(), high.clone()), most: self.max(low, high) }
            }
        });
        self.union(first, second)
    }
}

/// Strides of which all of `factors` are whole combinations, apart from constants; longest first.
///
/// For `a[i * n + j]` and `a[i * n + i]` the factors are `n`, `1` and `n + 1`, and the
/// stride is `n`.
pub(crate) fn variable_strides(mut factors: Vec<Poly>) -> Vec<Poly> {
    let all = factors.clone();
    factors.sort_by_key(|factor| {
        let uses = all.iter().filter(|other| *other == factor).count();
        (factor.terms().len(), std::cmp::Reverse(uses), factor.offset().abs())
    });
    let mut strides: Vec<Poly> = Vec::new();
    for mut factor in factors {
        while let Some((lead, coefficient)) = factor.leading().filter(|_| factor.degree() > 0) {
            let same_lead = |stride: &&mut Poly| stride.leading().is_some_and(|(m, _)| m == lead);
            let Some(stride) = strides.iter_mut().find(same_lead) else {
                strides.push(&factor * factor.sign());
                break;
            };
            let scale = stride.leading().map_or(1, |(_, scale)| scale);
            let common = scale.gcd(&coefficient);
            if stride.content() % (scale / common) != 0 {
                break;
            }
            *stride = stride.scaled_down(scale / common);
            factor = &factor - &*stride * (coefficient / common);
        }
    }
    strides.sort_by(|a, b| b.leading().cmp(&a.leading()));
    strides
}
