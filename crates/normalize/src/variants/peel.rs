//! Splits the ends off the rows of a stencil, so that the rest needs no clamp or wrap.
//!
//! `b[x] = a[max(x - 1, 0)] + a[min(x + 1, n - 1)]` becomes three loops in a row, and the second has
//! `a[x - 1] + a[x + 1]`. No instance changes its place in the order.

use std::collections::BTreeMap;

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Affine, Interior, LoopId, Scop, Statement, Subscript};

use super::split::{Piece, split_loop};
use crate::analysis::Prover;
use crate::graph;
use crate::steps::conditions;

/// `scop` with the edges split off each loop along whose rows a subscript is clamped or wrapped;
/// `None` if there is no such loop.
pub fn peel(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let mut variant = scop.clone();
    // Inner loops go first, so that the ids of those still to split stay valid.
    for ((depth, id), (statement, limits)) in interiors(scop).into_iter().rev() {
        let mut tightest = Vec::new();
        for slope in [1, -1] {
            let side = limits.iter().filter(|limit| limit.slope(depth) == slope);
            tightest.extend(side.min_by_key(|limit| limit.offset()).cloned());
        }
        let edge = |index: usize| {
            let beyond = tightest[index].negated_constraint();
            // An edge of one iteration needs no loop.
            let is_single = statement.domain.contains(&-beyond.clone());
            let only = Affine::counter(depth) - beyond.clone() * beyond.slope(depth);
            let mut range = [&tightest[..index], std::slice::from_ref(&beyond)].concat();
            range.extend(is_single.then(|| -beyond));
            Piece { range, only: is_single.then_some(only) }
        };
        let body = scop.statements.iter().filter(|it| it.loops.get(depth) == Some(&id));
        let bounds = |it: &Statement| {
            it.domain.iter().filter(|c| c.counters().next_back() == Some(depth)).cloned().collect()
        };
        if body.map(bounds).any(|own: Vec<Affine>| own != bounds(statement)) {
            continue;
        }
        let (first, last): (Vec<_>, Vec<_>) =
            (0..tightest.len()).partition(|&index| tightest[index].slope(depth) > 0);
        let middle = Piece { range: tightest.clone(), only: None };
        let pieces = first.into_iter().map(edge).chain([middle]).chain(last.into_iter().map(edge));
        split_loop(prover, &mut variant, depth, id, &pieces.collect::<Vec<_>>())?;
    }
    if variant.statements == scop.statements {
        return Ok(None);
    }
    conditions::absorb(prover, &mut variant)?;
    for id in variant.statement_ids() {
        variant[id] = with_known_subscripts(prover, &variant, &variant[id])?;
    }
    Ok(Some(variant))
}

/// `scop` as the plain compiler sees it, which knows of no interior along its rows.
pub fn without_interiors(scop: &Scop) -> Scop {
    let opaque = |access: &Access| {
        let mut access = access.clone();
        if let Some(Subscript::Computed { interior, .. }) = access.subscripts.last_mut() {
            *interior = None;
        }
        access
    };
    let statements = scop.statements.iter().map(|it| graph::map_accesses(it, opaque));
    Scop { statements: statements.collect(), ..scop.clone() }
}

/// For each loop, the limits on its counter within which the last subscripts are plain, and a
/// statement that has such a subscript.
fn interiors(scop: &Scop) -> BTreeMap<(usize, LoopId), (&Statement, Vec<Affine>)> {
    let mut found: BTreeMap<_, (&Statement, Vec<Affine>)> = BTreeMap::new();
    for statement in &scop.statements {
        let last = statement.accesses().filter_map(|access| access.subscripts.last());
        for limit in last.filter_map(interior_of).flat_map(|interior| &interior.constraints) {
            let [depth] = limit.counters().collect::<Vec<_>>()[..] else { continue };
            let is_inside = |bound: &Affine| {
                (bound.clone() - limit.clone()).as_constant().is_some_and(|width| width > 0)
            };
            if limit.slope(depth).abs() == 1 && statement.domain.iter().any(is_inside) {
                let entry = found.entry((depth, statement.loops[depth]));
                entry.or_insert((statement, Vec::new())).1.push(limit.clone());
            }
        }
    }
    found
}

fn interior_of(subscript: &Subscript) -> Option<&Interior> {
    match subscript {
        Subscript::Computed { interior, .. } => interior.as_ref(),
        _ => None,
    }
}

/// A statement that lies in the interior gets its subscript, and one outside it loses the hint.
fn with_known_subscripts(
    prover: &Prover,
    scop: &Scop,
    statement: &Statement,
) -> Result<Statement, Error> {
    let region =
        heddle_scop::Polyhedron::new(statement.domain.iter().chain(&scop.context).cloned());
    let mut accesses: Vec<Access> = statement.accesses().cloned().collect();
    for subscript in accesses.iter_mut().flat_map(|access| &mut access.subscripts) {
        let Subscript::Computed { interior: known @ Some(_), .. } = subscript else { continue };
        let Interior { position, constraints } = known.clone().expect("it has an interior");
        if prover.implies_all(&region, &constraints)? {
            *subscript = Subscript::Affine(position);
        } else if prover.is_empty(&region.and(constraints))? {
            *known = None;
        }
    }
    Ok(graph::rewrite(scop, &statement.with_accesses(accesses), &[]))
}
