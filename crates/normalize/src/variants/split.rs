//! Splits a loop where one iteration blocks the rest.
//!
//! In `p[i][j] = min(p[i][j], p[i][k] + p[k][j])` only `j = k` writes what the other `j` read.
//! The loop becomes three in a row: before, at and after that iteration. No instance changes its
//! place in the order, so this is always legal; the dependences only tell where it helps.

use std::collections::BTreeMap;

use heddle_isl::{Context, Error};
use heddle_scop::{Affine, Dependence, LoopId, Scop, Statement, Subscript};

use crate::analysis::Prover;
use crate::graph;
use crate::steps::domains::simplest;

/// A split triples its statements, and the planner's time grows faster than their number.
const MOST_STATEMENTS: usize = 30;

/// `scop` with each loop split whose dependences all begin or end in one iteration; `None` if
/// there is no such loop.
pub fn split(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    split_from(isl, scop, 0)
}

/// As [`split`], but only for loops that are at least `least_depth` deep.
pub fn split_from(isl: &Context, scop: &Scop, least_depth: usize) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let mut carried: BTreeMap<(usize, LoopId), Vec<Dependence>> = BTreeMap::new();
    for dependence in scop.dependences(isl)? {
        if let Some(depth) = dependence.carrier.filter(|&depth| depth >= least_depth) {
            carried
                .entry((depth, scop[dependence.source].loops[depth]))
                .or_default()
                .push(dependence);
        }
    }
    let mut variant = scop.clone();
    // Inner loops go first, so that the ids of those still to split stay valid.
    for (&(depth, id), dependences) in carried.iter().rev() {
        if let Some(pivot) = pivot(prover, depth, dependences)? {
            let past = Affine::counter(depth) - pivot.clone();
            let pieces = [
                Piece { range: vec![-past.clone() - 1], only: None },
                Piece { range: vec![-past.clone(), past.clone()], only: Some(pivot) },
                Piece { range: vec![past - 1], only: None },
            ];
            split_loop(prover, &mut variant, depth, id, &pieces)?;
        }
    }
    Ok((variant.statements.len() > scop.statements.len()).then_some(variant))
}

/// The value of the counter at one end of every dependence, in terms of outer counters.
fn pivot(
    prover: &Prover,
    depth: usize,
    dependences: &[Dependence],
) -> Result<Option<Affine>, Error> {
    let counter = Affine::counter(depth);
    let first = &dependences[0];
    let pairs = first.source_access.subscripts.iter().zip(&first.sink_access.subscripts);
    let candidates = pairs.flat_map(|(a, b)| [(a, b), (b, a)]).filter_map(|pair| {
        let (Subscript::Affine(moving), Subscript::Affine(fixed)) = pair else { return None };
        let slope = moving.slope(depth);
        let pivot = counter.clone() + (fixed.clone() - moving.clone()) * slope;
        (slope.abs() == 1 && pivot.counters().all(|d| d < depth)).then_some(pivot)
    });
    'candidates: for pivot in candidates {
        for dependence in dependences {
            let ends = [counter.clone(), dependence.at_sink(&counter)];
            if !prover.agree(&dependence.pairs, &ends[0], &pivot)?
                && !prover.agree(&dependence.pairs, &ends[1], &pivot)?
            {
                continue 'candidates;
            }
        }
        return Ok(Some(pivot));
    }
    Ok(None)
}

/// Consecutive iterations of a loop.
pub(super) struct Piece {
    pub range: Vec<Affine>,
    /// The counter's value, if `range` leaves it only one.
    pub only: Option<Affine>,
}

/// Gives each of `parts`, which must make up the loop in its order, a loop of its own.
pub(super) fn split_loop(
    prover: &Prover,
    scop: &mut Scop,
    depth: usize,
    id: LoopId,
    parts: &[Piece],
) -> Result<(), Error> {
    let is_inside = |statement: &Statement| statement.loops.get(depth) == Some(&id);
    let Some(start) = scop.statements.iter().position(is_inside) else { return Ok(()) };
    let body: Vec<Statement> = scop.statements.iter().filter(|s| is_inside(s)).cloned().collect();
    if scop.statements.len() + 2 * body.len() > MOST_STATEMENTS {
        return Ok(());
    }
    // The subscripts of a temporary that it writes must stay plain counters, and so need their loop.
    let mut temporaries =
        body.iter().flat_map(Statement::writes).filter(|a| scop[a.array].is_temporary());
    let keeps_loop = temporaries.any(|access| graph::counters_in(access).any(|d| d >= depth));
    let mut pieces = Vec::new();
    for Piece { range, only } in parts {
        let mut new_loops = BTreeMap::new();
        for statement in &body {
            let mut piece = statement.clone();
            piece.domain.extend(range.iter().cloned());
            for old in &mut piece.loops[depth..] {
                *old = *new_loops.entry(*old).or_insert_with(|| {
                    scop.loops.push(scop[*old].clone());
                    LoopId(scop.loops.len() - 1)
                });
            }
            if let Some(pivot) = only.as_ref().filter(|_| !keeps_loop) {
                let replace = |d: usize| {
                    if d == depth {
                        pivot.clone()
                    } else {
                        Affine::counter(d - usize::from(d > depth))
                    }
                };
                piece = graph::rewrite(scop, &piece.map_affine(&|f| f.map_counters(replace)), &[]);
                piece.loops.remove(depth);
            }
            let domain = simplest(prover, &scop.context, &piece.domain)?;
            pieces.extend(domain.map(|domain| Statement { domain, ..piece }));
        }
    }
    scop.statements.splice(start..start + body.len(), pieces);
    Ok(())
}
