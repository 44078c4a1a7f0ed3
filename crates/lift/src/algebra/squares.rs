//! Polynomials that are quadratic in one counter, as the offsets in a packed triangle are.

use super::{Algebra, Definition, Extent, Poly, Symbol};

impl Algebra<'_> {
    /// The sum of `0..count`.
    pub(crate) fn triangular(&mut self, count: &Poly) -> Poly {
        self.quotient(&(count * count - count), &2.into())
    }

    /// The counter that `poly` is quadratic in, if it is affine in all else that varies.
    pub(crate) fn squared_counter(&mut self, poly: &Poly) -> Option<Symbol> {
        let is_halved = |it: Symbol| matches!(self.definition(it), Definition::Quotient(..));
        let curved = poly.filter(|monomial, _| {
            let varying = monomial.factors().iter().filter(|&&it| self.symbol_varies(it));
            varying.clone().count() > 1 || varying.copied().any(is_halved)
        });
        let mut leaves = self.leaves(&curved);
        leaves.retain(|&leaf| self.symbol_varies(leaf));
        let counter = leaves.pop_first().filter(|&it| leaves.is_empty() && self.is_counter(it))?;
        let rise = self.rise(poly, counter);
        let growth = self.rise(&rise, counter);
        (!self.varies(&growth)
            && !growth.is_zero()
            && !self.varies(&rise.replace(counter, &0.into())))
        .then_some(counter)
    }

    /// Bounds on such a polynomial. Bounding its terms apart would be loose by half the square.
    pub(super) fn extent_of_square(&mut self, domain: &[Poly], poly: &Poly) -> Option<Extent> {
        let row = self.squared_counter(poly)?;
        let rows = self.range(domain, &row.into())?;
        let least = -self.greatest(domain, -poly, row, &rows)?;
        Some(Extent { least, most: self.greatest(domain, poly.clone(), row, &rows)? })
    }

    fn greatest(
        &mut self,
        domain: &[Poly],
        mut poly: Poly,
        row: Symbol,
        rows: &Extent,
    ) -> Option<Poly> {
        let mut gone = vec![row];
        while let Some(other) = poly.symbols().filter(|&it| it != row && self.is_counter(it)).max()
        {
            let slope = poly.slope(other).as_constant()?.signum();
            // A bound in the row's counter is the triangle's own, and so the tightest.
            let bounds = domain.iter().filter(|bound| {
                bound.slope(other) == (-slope).into()
                    && self.is_affine(bound)
                    && gone[1..].iter().all(|&it| bound.slope(it).is_zero())
            });
            let bound = bounds.min_by_key(|bound| bound.slope(row).is_zero())?;
            poly = poly.replace(other, &(bound * slope + other));
            gone.push(other);
        }
        let rise = self.rise(&poly, row);
        if !self.is_affine(&rise) {
            return None;
        }
        let between = [Poly::from(row) - &rows.least, &rows.most - 1 - row];
        let [first, last] = [&rows.least, &rows.most].map(|end| self.substitute(&poly, row, end));
        if self.proves(&between, &rise) {
            return Some(last);
        }
        if self.proves(&between, &-&rise) {
            return Some(first);
        }
        if self.proves(&[], &rise.slope(row)) {
            return Some(self.max(first, last));
        }
        // It is concave, so it lies below its tangent at the last row.
        let at_last = rise.replace(row, &(&rows.most - 1));
        let excess = self.max(-at_last, 0.into()) * (&rows.most - &rows.least);
        self.proves(&[], &-rise.slope(row)).then(|| last + excess)
    }

    /// What `poly` gains as `counter` rises by one.
    fn rise(&mut self, poly: &Poly, counter: Symbol) -> Poly {
        self.substitute(poly, counter, &(Poly::from(counter) + 1)) - poly
    }
}
