//! Drops statements that never run and constraints that say nothing. The instances stay the same.

use heddle_isl::Error;
use heddle_scop::{Affine, Polyhedron, Scop};

use crate::analysis::{Prover, tightened};

pub fn simplify(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    let mut known: Vec<(Vec<Affine>, Option<Vec<Affine>>)> = Vec::new();
    for mut statement in std::mem::take(&mut scop.statements) {
        let simple = match known.iter().find(|(domain, _)| *domain == statement.domain) {
            Some((_, simple)) => simple.clone(),
            None => simplest(prover, &scop.context, &statement.domain)?,
        };
        known.push((std::mem::take(&mut statement.domain), simple.clone()));
        scop.statements.extend(simple.map(|domain| heddle_scop::Statement { domain, ..statement }));
    }
    Ok(())
}

/// Few constraints with the points of `domain`, outermost first; `None` if it has no point.
/// Each counter keeps a bound of its own on each side, even if inner loops imply it.
pub fn simplest(
    prover: &Prover,
    context: &[Affine],
    domain: &[Affine],
) -> Result<Option<Vec<Affine>>, Error> {
    let context = Polyhedron::new(context.iter().cloned());
    let mut kept = Polyhedron::new(domain.iter().map(tightened)).constraints().to_vec();
    if prover.is_empty(&context.and(kept.clone()))? {
        return Ok(None);
    }
    // The test that guards an inner loop is tighter than the outer loop's bound, and goes first.
    kept.sort_by_key(|constraint| (side(constraint), constraint.offset(), constraint.clone()));
    let mut index = 0;
    while index < kept.len() {
        let constraint = kept.remove(index);
        let is_only_bound = side(&constraint).is_some()
            && kept.iter().all(|other| side(other) != side(&constraint));
        if is_only_bound || !prover.implies(&context.and(kept.clone()), &constraint)? {
            kept.insert(index, constraint);
            index += 1;
        }
    }
    sort(&mut kept);
    Ok(Some(kept))
}

/// Puts constraints in their one order.
pub fn sort(domain: &mut [Affine]) {
    domain.sort_by_key(|constraint| (side(constraint), constraint.clone()));
}

/// The innermost counter of a constraint, and whether it bounds that from above.
pub fn side(constraint: &Affine) -> Option<(usize, bool)> {
    constraint.counters().next_back().map(|depth| (depth, constraint.slope(depth) < 0))
}
