//! Subscripts that are clamped or wrapped at the edges of a grid.

use heddle_scop::Interior;

use super::Modeler;
use crate::algebra::{Condition, Definition, Poly, Symbol, constraints};

impl Modeler<'_, '_> {
    /// `offset` with each choice moved into the dimension of the counter that it tests. So
    /// `y == 0 ? at : at - n`, where `at` is `y * n + x`, selects the row `y - (y == 0 ? 0 : 1)`.
    pub(super) fn with_edges_in_dimensions(&mut self, offset: &Poly) -> Poly {
        let (mut plain, mut choices) = (offset.clone(), Vec::new());
        while let Some((symbol, test, yes, no)) = self.algebra.first_piecewise(&plain) {
            let scale = plain.slope(symbol);
            if self.algebra.varies(&scale) {
                return offset.clone();
            }
            // The other arm may be a fixed row, which tells nothing of the stride.
            let moving = |arm: &Poly| self.algebra.by_varying(&arm.without_offset()).len();
            let (test, other, kept) = match moving(&yes) > moving(&no) {
                true => (self.algebra.not(test), no, yes),
                false => (test, yes, no),
            };
            choices.push((test, (other - &kept) * scale));
            plain = plain.replace(symbol, &kept);
        }
        let mut moved = plain.clone();
        for (test, jump) in choices {
            let Some((stride, steps)) = self.in_steps(&plain, test, &jump) else {
                return offset.clone();
            };
            moved = moved + stride * self.algebra.choice(test, steps, 0.into());
        }
        if self.are_in_dimensions(offset) { offset.clone() } else { moved }
    }

    /// The stride in `plain` of the one counter that `test` has, and `jump` as a multiple of it.
    fn in_steps(&self, plain: &Poly, test: Condition, jump: &Poly) -> Option<(Poly, Poly)> {
        let counter = self.only_counter(&self.algebra.polys_of(test))?;
        let stride = plain.slope(counter);
        // In a copy of the body for `z == 0`, only the jump is left of that dimension.
        if stride.is_zero() {
            return (!self.algebra.varies(jump)).then(|| (jump.clone(), 1.into()));
        }
        if self.algebra.varies(&stride) {
            return None;
        }
        let steps = jump.divide_exactly(&stride)?;
        let is_own = !self.algebra.varies(&steps.replace(counter, &0.into()));
        (is_own && self.algebra.is_affine(&steps)).then_some((stride, steps))
    }

    /// Whether each choice in `offset` already is a whole subscript, as in `max(y - 1, 0) * n`.
    fn are_in_dimensions(&self, offset: &Poly) -> bool {
        offset.symbols().all(|symbol| match self.algebra.definition(symbol) {
            Definition::Min(a, b) | Definition::Choice(_, a, b)
                if self.algebra.symbol_varies(symbol) =>
            {
                let arms = [a.clone(), b.clone()];
                self.only_counter(&arms).is_some_and(|counter| {
                    arms.iter().all(|arm| matches!(arm.slope(counter).as_constant(), Some(-1..=1)))
                })
            }
            _ => true,
        })
    }

    fn only_counter(&self, polys: &[Poly]) -> Option<Symbol> {
        let leaves = polys.iter().flat_map(|poly| self.algebra.leaves(poly));
        let mut varying = leaves.filter(|&leaf| self.algebra.symbol_varies(leaf));
        let first = varying.next().filter(|&first| self.algebra.is_counter(first))?;
        varying.all(|other| other == first).then_some(first)
    }

    /// What a clamped or periodic `position` is away from the edges.
    pub(super) fn interior(&mut self, position: &Poly, loops: &[Symbol]) -> Option<Interior> {
        let (bounds, mut constraints) = (self.trace.bounds(loops), Vec::new());
        let position = self.away_from_edges(position, &bounds, &mut constraints)?;
        if !constraints.iter().chain([&position]).all(|poly| self.is_index(poly)) {
            return None;
        }
        let constraints = constraints.iter().map(|poly| self.affine(poly, loops)).collect();
        Some(Interior { position: self.affine(&position, loops), constraints })
    }

    fn away_from_edges(
        &mut self,
        poly: &Poly,
        bounds: &[Poly],
        region: &mut Vec<Poly>,
    ) -> Option<Poly> {
        let mut plain = poly.clone();
        for symbol in poly.symbols() {
            if !self.algebra.symbol_varies(symbol) || self.algebra.is_counter(symbol) {
                continue;
            }
            let (arm, tests) = match self.algebra.definition(symbol).clone() {
                Definition::Min(a, b) if self.rank_of(&a) <= self.rank_of(&b) => {
                    (a.clone(), vec![b - a])
                }
                Definition::Min(a, b) => (b.clone(), vec![a - b]),
                Definition::Remainder(x, by) => (x.clone(), vec![by - &x - 1, x]),
                Definition::Choice(test, yes, no) => self.usual_arm(test, [yes, no], bounds)?,
                _ => return None,
            };
            for test in tests {
                let test = self.away_from_edges(&test, bounds, region)?;
                region.push(test);
            }
            plain = plain.replace(symbol, &self.away_from_edges(&arm, bounds, region)?);
        }
        Some(plain)
    }

    /// The arm of a choice that most iterations take, and the tests under which they do.
    fn usual_arm(
        &mut self,
        test: Condition,
        arms: [Poly; 2],
        bounds: &[Poly],
    ) -> Option<(Poly, Vec<Poly>)> {
        let test = self.algebra.simplify(test, bounds);
        let mut ways = Vec::new();
        for (side, arm) in [test, self.algebra.not(test)].into_iter().zip(arms) {
            let paths = self.algebra.paths(side)?;
            let convex = paths.iter().map(constraints).zip(&paths);
            let convex = convex.filter(|(tests, path)| tests.len() == path.len());
            ways.extend(convex.map(|(tests, _)| (arm.clone(), tests)));
        }
        // A test that faces a bound at a constant distance leaves only a few iterations.
        let is_thin = |tests: &[Poly]| {
            tests.iter().any(|test| {
                self.algebra.varies(test)
                    && bounds.iter().chain(tests).any(|bound| is_near(&(test + bound)))
            })
        };
        ways.into_iter().min_by_key(|(arm, tests)| (is_thin(tests), self.rank_of(arm)))
    }

    /// An arm that follows a counter, with few other terms, comes first.
    fn rank_of(&self, arm: &Poly) -> (bool, usize, i128) {
        (!self.algebra.varies(arm), arm.without_offset().terms().len(), arm.offset().abs())
    }
}

fn is_near(distance: &Poly) -> bool {
    /// No stencil reaches further.
    const WIDEST_EDGE: i128 = 8;
    distance.as_constant().is_some_and(|distance| distance < WIDEST_EDGE)
}
