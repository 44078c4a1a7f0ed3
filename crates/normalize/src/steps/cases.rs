//! Splits a statement along affine branches, so that each part is free of them.
//!
//! In `if (c) t = a; else t = b; x = t` each part of the last statement sees one write, which can
//! then be forwarded. `if (i != j) x += y` becomes one statement on each side of the diagonal.
//! The parts are adjacent and disjoint, so every instance keeps its place.

use heddle_isl::Error;
use heddle_scop::{Affine, Polyhedron, Scop, Statement, StatementId, ValueId};

use super::conditions;
use super::domains::simplest;
use crate::analysis::{FIRST_UNKNOWN, Prover, Source};
use crate::{graph, truths};

const MOST_PARTS: usize = 3;
/// The planner's time grows faster than the number of statements.
const MOST_STATEMENTS: usize = 40;

/// Splits each such statement once, and returns whether there was one.
pub fn split(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    let mut changed = false;
    for id in scop.statement_ids().rev() {
        if scop.statements.len() >= MOST_STATEMENTS {
            break;
        }
        let mut regions = by_writers(prover, scop, id)?;
        if regions.is_empty() {
            regions = by_test(prover, scop, id)?;
        }
        if (2..=MOST_PARTS).contains(&regions.len()) {
            let mut parts = Vec::new();
            for region in regions {
                let domain = simplest(prover, &scop.context, region.constraints())?;
                parts.extend(domain.map(|domain| Statement { domain, ..scop[id].clone() }));
            }
            scop.statements.splice(id.0..=id.0, parts);
            changed = true;
        }
    }
    conditions::absorb(prover, scop)?;
    Ok(changed)
}

/// The regions in which a temporary comes from each of some branches of the same iteration.
fn by_writers(prover: &Prover, scop: &Scop, id: StatementId) -> Result<Vec<Polyhedron>, Error> {
    let reader = &scop[id];
    let is_branch = |source: &Source| {
        let counters = source.region.constraints().iter().flat_map(Affine::counters);
        counters.max() < Some(FIRST_UNKNOWN)
            && source.writer.as_ref().is_some_and(|writer| {
                writer.tied == reader.depth() && scop[writer.point.statement].loops == reader.loops
            })
    };
    for (_, access) in reader.reads().filter(|read| graph::is_scalar_temporary(scop, read.1)) {
        let sources = prover.sources(scop, id, access)?.unwrap_or_default();
        if sources.len() > 1 && sources.iter().all(is_branch) {
            return Ok(sources.into_iter().map(|source| source.region).collect());
        }
    }
    Ok(Vec::new())
}

/// The sides of the one boundary that decides what a statement touches. With several, as in a
/// padded filter, masks are better than many parts. That does not hold for the result of a window that
/// may be empty: its temporary becomes private only once no instance reads a stale value.
fn by_test(prover: &Prover, scop: &Scop, id: StatementId) -> Result<Vec<Polyhedron>, Error> {
    let (Statement { values, stores, .. }, region) = (&scop[id], scop.instances(id));
    let is_temporary = |arm: &ValueId| {
        graph::plain_read(values, *arm).is_some_and(|read| graph::is_scalar_temporary(scop, read))
    };
    let conditions = values.iter().filter_map(|(id, node)| {
        let selection = truths::selection(values, id);
        node.when.or(selection.filter(|(_, arms)| arms.iter().any(is_temporary)).map(|s| s.0))
    });
    let deciding =
        graph::needed(values, conditions.chain(stores.iter().filter_map(|s| s.when)), &[]);
    let mut tests = conditions::tests(prover, &region, values)?;
    tests.retain(|(test, _)| deciding.contains(test));
    let Some((_, first)) = tests.first() else { return Ok(Vec::new()) };
    let is_near = |other: &Affine| {
        let distances = [1, -1].map(|sign| (other.clone() + first[0].clone() * sign).as_constant());
        distances.iter().flatten().any(|distance| distance.abs() <= 1)
    };
    let is_result = values.iter().all(|(_, node)| node.when.is_none())
        && stores
            .iter()
            .all(|it| it.when.is_none() && !graph::is_scalar_temporary(scop, &it.access));
    if !is_result && !tests.iter().flat_map(|(_, constraints)| constraints).all(is_near) {
        return Ok(Vec::new());
    }
    let (inside, mut regions) = prover.divide(&region, first)?;
    regions.extend(inside);
    Ok(regions)
}
