//! Extends one statement's loop to the statements around it.
//!
//! In a factorization, the update `a[i][j] -= a[i][k] * a[k][j]` and the division
//! `a[i][k] /= a[k][k]` share no column loop, but their subscripts show that the update's `j`
//! corresponds to the division's `k`.

use std::rc::Rc;

use heddle_isl::Error;
use heddle_scop::{Affine, Polyhedron, StatementId};

use crate::part::Part;
use crate::profile::usual_position;
use crate::{Loop, Rows};

/// Rows that run no dependence backwards, in which `leader`'s is its counter at `depth`.
pub(crate) fn forward_rows(
    part: &Part<'_>,
    leader: StatementId,
    depth: usize,
) -> Result<Option<Rows>, Error> {
    align(part, leader, depth, |rows, id| {
        for edge in &part.edges {
            let (source, sink) = (edge.dependence.source, edge.dependence.sink);
            let is_new = (source == id || sink == id)
                && rows.contains_key(&source)
                && rows.contains_key(&sink);
            if is_new && edge.admits(part.problem, -edge.distance(rows) - 1)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

/// Rows for a side of a register tile. Those of a cache tile around it are best, because the
/// two then have the same edges. Otherwise they start at zero, so that the first tile is whole.
pub(crate) fn axis_rows(
    part: &Part<'_>,
    leader: StatementId,
    depth: usize,
) -> Result<Option<Rows>, Error> {
    // A counter that steps over the user's own tiles would spread the points far apart.
    let is_stretched = |constraint: &Affine| {
        let mut others = constraint.counters().filter(|&other| other != depth);
        constraint.slope(depth).abs() > 2 && others.any(|other| part.free[&leader].contains(&other))
    };
    if part.statement(leader).domain.iter().any(is_stretched) {
        return Ok(None);
    }
    let is_along = |tile: &&Rc<Loop>| {
        let is_free = |counter: &usize| part.free[&leader].contains(counter);
        !tile.visits_points() && tile.rows[&leader].counters().filter(is_free).eq([depth])
    };
    match part.loops.iter().rfind(is_along) {
        Some(tile) => Ok(Some(part.statements().map(|id| (id, tile.rows[&id].clone())).collect())),
        None => {
            let bounds =
                Polyhedron::new(part.statement(leader).domain.iter().cloned()).bounds(depth);
            let first = match &bounds.lower[..] {
                [only] if only.divisor == 1 && only.numerator.is_invariant() => {
                    only.numerator.clone()
                }
                _ => Affine::constant(0),
            };
            let rows = forward_rows(part, leader, depth)?;
            Ok(rows
                .map(|rows| rows.into_iter().map(|(id, row)| (id, row - first.clone())).collect()))
        }
    }
}

/// Rows that follow `leader`'s counter at `depth` through memory, whatever the dependences are.
pub(crate) fn spatial_rows(
    part: &Part<'_>,
    leader: StatementId,
    depth: usize,
) -> Result<Option<Rows>, Error> {
    align(part, leader, depth, |_, _| Ok(true))
}

fn align(
    part: &Part<'_>,
    leader: StatementId,
    depth: usize,
    accepts: impl Fn(&Rows, StatementId) -> Result<bool, Error>,
) -> Result<Option<Rows>, Error> {
    let mut rows = Rows::from([(leader, Affine::counter(depth))]);
    if !accepts(&rows, leader)? {
        return Ok(None);
    }
    loop {
        let waiting = || part.statements().filter(|id| !rows.contains_key(id));
        let related =
            waiting().map(|id| (id, candidates(part, &rows, id))).find(|c| !c.1.is_empty());
        let Some((id, candidates)) = related else {
            return Ok(waiting().next().is_none().then_some(rows));
        };
        let mut found = false;
        for candidate in candidates {
            rows.insert(id, candidate);
            found = accepts(&rows, id)?;
            if found {
                break;
            }
        }
        if !found {
            return Ok(None);
        }
    }
}

/// Rows for `id` that an aligned statement suggests, the most likely first.
fn candidates(part: &Part<'_>, rows: &Rows, id: StatementId) -> Vec<Affine> {
    let statement = part.statement(id);
    let mut ranked: Vec<(u8, Affine)> = Vec::new();
    for (&aligned, row) in rows {
        if part.share_record(id, aligned) {
            return vec![row.clone()];
        }
        let Some(depth) = part.subject(aligned, row) else { continue };
        let other = part.statement(aligned);
        let reads = |s: &'_ heddle_scop::Statement| s.reads().count();
        for (own_index, own) in statement.accesses().enumerate() {
            for (their_index, theirs) in other.accesses().enumerate() {
                if own.array != theirs.array {
                    continue;
                }
                let rank = 2 * u8::from(own_index < reads(statement))
                    + u8::from(their_index < reads(other));
                for (mine, their) in own.subscripts.iter().zip(&theirs.subscripts) {
                    let (Some(mine), Some(their)) = (usual_position(mine), usual_position(their))
                    else {
                        continue;
                    };
                    let sign = their.slope(depth) * row.slope(depth);
                    let rest = row.clone() - their.clone() * sign;
                    if sign.abs() == 1 && rest.is_invariant() {
                        ranked.push((rank, mine.clone() * sign + rest));
                    }
                }
            }
        }
        if statement.shared_depth(other) > depth {
            ranked.push((1, row.clone()));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut distinct = Vec::new();
    for (_, row) in ranked {
        // One free counter with a unit factor keeps the change of variables invertible.
        let moving: Vec<usize> = row.counters().filter(|d| part.free[&id].contains(d)).collect();
        let is_simple = moving.len() <= 1 && moving.iter().all(|&d| row.slope(d).abs() == 1);
        if is_simple && !distinct.contains(&row) {
            distinct.push(row);
        }
    }
    distinct
}
