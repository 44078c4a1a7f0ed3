//! Splits a statement that reads a temporary which affine branches just before it have set.
//!
//! In `if (c) t = a; else t = b; x = t` each part of the last statement sees one write, which can
//! then be forwarded. The parts are adjacent and disjoint, so every instance keeps its place.

use heddle_isl::Error;
use heddle_scop::{Polyhedron, Scop, Statement, StatementId};

use super::domains::simplest;
use crate::analysis::{FIRST_UNKNOWN, Prover, Source};
use crate::graph;

const MOST_PARTS: usize = 3;

/// Splits the first such statement, and returns whether there was one.
pub fn split(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    for id in scop.statement_ids() {
        let Some(regions) = regions(prover, scop, id)? else { continue };
        let mut parts = Vec::new();
        for region in regions {
            let domain = simplest(prover, &scop.context, region.constraints())?;
            parts.extend(domain.map(|domain| Statement { domain, ..scop[id].clone() }));
        }
        scop.statements.splice(id.0..=id.0, parts);
        return Ok(true);
    }
    Ok(false)
}

fn regions(
    prover: &Prover,
    scop: &Scop,
    id: StatementId,
) -> Result<Option<Vec<Polyhedron>>, Error> {
    let reader = &scop[id];
    let is_branch = |source: &Source| {
        let counters = source.region.constraints().iter().flat_map(|c| c.counters());
        counters.max() < Some(FIRST_UNKNOWN)
            && source.writer.as_ref().is_some_and(|writer| {
                writer.tied == reader.depth() && scop[writer.point.statement].loops == reader.loops
            })
    };
    for (_, access) in reader.reads().filter(|read| graph::is_scalar_temporary(scop, read.1)) {
        let sources = prover.sources(scop, id, access)?.unwrap_or_default();
        if (2..=MOST_PARTS).contains(&sources.len()) && sources.iter().all(is_branch) {
            return Ok(Some(sources.into_iter().map(|source| source.region).collect()));
        }
    }
    Ok(None)
}
