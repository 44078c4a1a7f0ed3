//! Invariant tests which show that something holds at every instance of a place.

use crate::algebra::{Condition, Poly, constraints};
use crate::model::Modeler;
use crate::walk::Place;
use crate::{Obstacle, Rejection};

/// Conditions under all of which `failure` holds at no instance of `place`.
///
/// Each convex part of the failure must be empty. It is if its shadow on the parameters is, or if
/// one constraint that isl cannot see, such as `i * n + j >= len`, fails over all the rest.
pub(super) fn never(
    modeler: &mut Modeler,
    failure: Condition,
    place: &Place,
) -> Result<Vec<Condition>, Rejection> {
    let Modeler { trace, algebra, .. } = modeler;
    let paths = algebra.paths(failure).ok_or(Obstacle::BudgetSpent)?;
    let mut tests = Vec::new();
    for path in paths.iter().map(constraints) {
        if algebra.is_empty(&path) {
            continue;
        }
        if !path.iter().any(|poly| algebra.varies(poly))
            && !path.is_empty()
            && algebra.condition_varies(place.condition)
        {
            tests.push(any_fails(algebra, &path));
            continue;
        }
        for piece in trace.pieces(algebra, place) {
            let all = [&piece[..], &path].concat();
            if algebra.is_empty(&all) {
                continue;
            }
            let (linear, others): (Vec<Poly>, Vec<Poly>) =
                all.into_iter().partition(|poly| algebra.is_linear(poly));
            let mut excluded = algebra.shadow(&linear).ok_or(Obstacle::BudgetSpent)?;
            for poly in others.iter().filter(|poly| path.contains(poly)) {
                excluded.extend(
                    algebra.extent(&[&linear[..], &piece].concat(), poly).map(|extent| extent.most),
                );
            }
            if !excluded.iter().any(|poly| algebra.proves(&[], &poly.negated_constraint())) {
                excluded.retain(|poly| !algebra.proves(&[], poly));
                tests.push(any_fails(algebra, &excluded));
            }
        }
    }
    Ok(tests)
}

fn any_fails(algebra: &mut crate::Algebra, constraints: &[Poly]) -> Condition {
    constraints.iter().fold(Condition::FALSE, |any, constraint| {
        let fails = algebra.at_least_zero(&constraint.negated_constraint());
        algebra.or(any, fails)
    })
}
