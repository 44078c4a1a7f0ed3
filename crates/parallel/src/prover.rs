//! Proofs that polynomial constraints, each saying that its polynomial is not negative, have no
//! solution. A failure to answer is no proof.

use heddle_isl::Context;
use heddle_lift::{Poly, Symbol};
use heddle_scop::{Affine, Polyhedron};

use crate::instance::is_fixed;

/// How many dimensions with a run-time stride are taken apart.
const MOST_SPLITS: usize = 3;

/// Takes each product of symbols as one more unknown.
pub fn is_empty<'a>(isl: &Context, constraints: impl IntoIterator<Item = &'a Poly>) -> bool {
    let mut unknowns = Vec::new();
    let mut affine = |poly: &'a Poly| {
        poly.terms().try_fold(Affine::constant(0), |sum, (product, factor)| {
            let factor =
                i64::try_from(factor).ok().filter(|factor| factor.unsigned_abs() < 1 << 48)?;
            if product.factors().is_empty() {
                return Some(sum + factor);
            }
            let index =
                unknowns.iter().position(|&known| known == product).unwrap_or(unknowns.len());
            unknowns.extend((index == unknowns.len()).then_some(product));
            Some(sum + Affine::counter(index) * factor)
        })
    };
    Polyhedron::new(constraints.into_iter().filter_map(&mut affine)).is_empty(isl).unwrap_or(false)
}

pub fn proves(isl: &Context, facts: &[Poly], claim: &Poly) -> bool {
    match claim.as_constant() {
        Some(number) => number >= 0,
        None => is_empty(isl, facts.iter().chain([&(-claim - 1)])),
    }
}

/// Whether `goals` cannot all hold beside `facts`.
///
/// A goal `n * (i - i') + j - j' >= 0` is linear once the difference of rows is known to be -1, 0
/// or 1. For two rows or more, `n >= 0` bounds the product on one side.
pub fn refutes(isl: &Context, facts: &[Poly], goals: &[Poly]) -> bool {
    split(isl, facts, goals, MOST_SPLITS)
}

fn split(isl: &Context, facts: &[Poly], goals: &[Poly], splits: usize) -> bool {
    if is_empty(isl, facts.iter().chain(goals)) {
        return true;
    }
    let Some(goal) = goals.iter().find(|goal| splits > 0 && goal.degree() > 1) else {
        return false;
    };
    let products =
        goal.terms().map(|(product, _)| product.factors()).filter(|factors| factors.len() > 1);
    let mut strides: Vec<Symbol> = products.flatten().copied().filter(is_fixed).collect();
    strides.sort();
    strides.dedup();
    strides.into_iter().filter(|&stride| proves(isl, facts, &stride.into())).any(|stride| {
        let rows = goal.slope(stride).without_offset();
        let rows = rows.scaled_down(rows.content());
        [0, 1, -1, 2, -2]
            .into_iter()
            .all(|distance| split(isl, facts, &given(goals, stride, &rows, distance), splits - 1))
    })
}

/// What follows from `goals` if `rows` is `distance`, where 2 and -2 stand for all beyond them too.
fn given(goals: &[Poly], stride: Symbol, rows: &Poly, distance: i128) -> Vec<Poly> {
    let beyond = distance / 2;
    let weakened = goals.iter().filter_map(|goal| {
        let slope = goal.slope(stride).without_offset();
        let multiples = [slope.content(), -slope.content()];
        match multiples.into_iter().find(|&factor| rows * factor == slope) {
            Some(factor) if factor * beyond > 0 => None,
            Some(factor) => Some(goal - (rows - distance) * stride * factor),
            None => Some(goal.clone()),
        }
    });
    let ends = [(beyond >= 0).then(|| rows - distance), (beyond <= 0).then(|| -rows + distance)];
    weakened.chain(ends.into_iter().flatten()).collect()
}
