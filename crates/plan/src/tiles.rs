//! Cache tiles for sweeps: in space where accesses cross, and in time where a sweep repeats.

use std::collections::{BTreeMap, BTreeSet};

use heddle_isl::{Error, Extreme};
use heddle_scop::{Affine, StatementId, Subscript};

use crate::align::{forward_rows, spatial_rows};

use crate::part::Part;
use crate::profile::typed_accesses;
use crate::search::{Attempt, Search, far_accesses, outermost_rows};
use crate::{Loop, Rows};

/// Strips of the outer loop, within which statements that share a temporary may part company
/// while it stays small.
pub(crate) fn in_strips(search: &Search, part: &Part<'_>) -> Attempt {
    const ROWS: i64 = 16;
    let is_deep = part.free[&part.heaviest()].len() >= 2;
    let shares_temporaries = part.components(true) != part.components(false);
    let rows = outermost_rows(part).filter(|_| is_deep && shares_temporaries);
    let Some(rows) = rows else { return Ok(None) };
    let Some(inside) = part.enter(Loop::new(rows, ROWS))? else { return Ok(None) };
    Ok(search.order(&inside)?.map(|body| inside.close(part, body)))
}

/// Square tiles, where some access jumps through memory whichever loop is innermost.
pub(crate) fn in_space(search: &Search, part: &Part<'_>) -> Attempt {
    let leader = part.heaviest();
    let [outer, inner] = part.free[&leader][..] else { return Ok(None) };
    if far_accesses(part, leader, outer) == 0 || far_accesses(part, leader, inner) == 0 {
        return Ok(None);
    }
    let bytes = part.problem.profile(leader).lane_bytes(part.statement(leader), inner);
    let side = if part.problem.settings.force { 24 } else { 256 / bytes.max(4) };
    let sides = (forward_rows(part, leader, outer)?, forward_rows(part, leader, inner)?);
    let (Some(outer), Some(inner)) = sides else { return Ok(None) };
    tiled(search, part, vec![Loop::new(outer, side), Loop::new(inner, side)])
}

/// Tiles that take a piece of the grid through many time steps while it is in the cache.
///
/// Each step's piece lies a little further back than the last one's, so that all that it needs
/// is already computed: `u[t][i] = f(u[t-1][i+1])` is tiled along `i + t`.
pub(crate) fn in_time(search: &Search, part: &Part<'_>) -> Attempt {
    let leader = part.heaviest();
    let [time, ref space @ ..] = part.free[&leader][..] else { return Ok(None) };
    let profile = part.problem.profile(leader);
    let repeats = part
        .statement(leader)
        .writes()
        .flat_map(|write| &write.subscripts)
        .all(|s| matches!(s, Subscript::Modulo(..)) || !profile.selects(s).has(time));
    let sweeps = part
        .statement(leader)
        .writes()
        .all(|write| space.iter().all(|&depth| profile.moves(write).has(depth)));
    if !(1..=3).contains(&space.len()) || part.runs().len() > 1 || !repeats || !sweeps {
        return Ok(None);
    }
    let steps = part.same_rows(&Affine::counter(time));
    let (duration, sides) = time_tile_sizes(part, space.len());
    let mut loops = vec![Loop::new(steps.clone(), duration)];
    for (&depth, side) in space.iter().zip(sides) {
        let Some(rows) = spatial_rows(part, leader, depth)? else { break };
        let Some(rows) = skewed(part, &rows, time)? else { break };
        loops.push(Loop::new(rows, side));
    }
    if loops.len() == 1 {
        return Ok(None);
    }
    loops.push(Loop::new(steps, 1));
    tiled(search, part, loops)
}

fn tiled(search: &Search, part: &Part<'_>, mut loops: Vec<Loop>) -> Attempt {
    let Some(first) = part.enter(loops.remove(0))? else { return Ok(None) };
    let Some(inside) = first.pipelined().enter_all(loops)? else { return Ok(None) };
    Ok(search.order(&inside)?.map(|body| inside.close(part, body)))
}

/// The time steps in a tile, and its sides from the outermost to the long innermost one.
fn time_tile_sizes(part: &Part<'_>, dimensions: usize) -> (i64, Vec<i64>) {
    const ROW: i64 = 1024;
    /// Rows of three-dimensional grids are about this long, and stay whole.
    const SHORT_ROW: i64 = 192;
    if part.problem.settings.force {
        return (3, [5, 7, 40][3 - dimensions..].to_vec());
    }
    let mut arrays = BTreeSet::new();
    for id in part.statements().filter(|id| part.free[id].len() > dimensions) {
        for (access, ty, _) in typed_accesses(part.statement(id)) {
            // Each of two swapped buffers, and each field of a structure, takes its own room.
            let copies = access.subscripts.iter().map(|subscript| match subscript {
                Subscript::Modulo(_, modulus) => *modulus,
                _ => 1,
            });
            arrays.insert((access.array, ty.bytes() * copies.product::<i64>()));
        }
    }
    let point_bytes = arrays.iter().map(|(_, bytes)| bytes).sum::<i64>().max(1);
    let target = part.problem.target;
    let points = target.l2_bytes() / 2 / point_bytes;
    // Sides are multiples of four, so that jammed rows fill them.
    let side = |points: i64| (points / 4).max(1) * 4;
    // Threads take turns on the tiles of time, so they need more of them.
    let steps = if part.problem.settings.parallel { 16 } else { 32 };
    match dimensions {
        1 => (128, vec![(target.l1_bytes() * 3 / 4 / point_bytes / 64).max(4) * 64]),
        2 => (steps, vec![side(points / ROW), ROW]),
        _ => (8, vec![side((points / SHORT_ROW).isqrt() + 2); 2]),
    }
}

/// `rows` plus the least multiple of the time step, and a shift for each statement, that make
/// every dependence run forwards.
fn skewed(part: &Part<'_>, rows: &Rows, time: usize) -> Result<Option<Rows>, Error> {
    const MOST_SKEW: i64 = 8;
    // (source, sink, crosses a time step) -> the furthest that a dependence reaches back.
    let mut reach: BTreeMap<(StatementId, StatementId, bool), i64> = BTreeMap::new();
    for edge in &part.edges {
        let dependence = edge.dependence;
        let back = match edge.pairs.minimum(part.problem.isl, &edge.distance(rows))? {
            Extreme::Empty => continue,
            Extreme::Value(least) if least >= -MOST_SKEW => -least,
            _ => return Ok(None),
        };
        let mut note = |key, back: i64| {
            let known = reach.entry(key).or_insert(back);
            *known = back.max(*known);
        };
        note((dependence.source, dependence.sink, dependence.carrier == Some(time)), back);
        // A temporary folds into registers only if its statements are shifted alike.
        if back == 0 && part.problem.scop[dependence.sink_access.array].is_temporary() {
            note((dependence.sink, dependence.source, false), 0);
        }
    }
    Ok((0..=MOST_SKEW).find_map(|skew| {
        let shifts = least_shifts(part, &reach, skew)?;
        let row = |id| rows[&id].clone() + Affine::counter(time) * skew + shifts[&id];
        Some(part.statements().map(|id| (id, row(id))).collect())
    }))
}

/// Longest paths by Bellman and Ford; `None` if a cycle needs more skew.
fn least_shifts(
    part: &Part<'_>,
    reach: &BTreeMap<(StatementId, StatementId, bool), i64>,
    skew: i64,
) -> Option<BTreeMap<StatementId, i64>> {
    let mut shifts: BTreeMap<StatementId, i64> = part.statements().map(|id| (id, 0)).collect();
    for _ in 0..=shifts.len() {
        let mut settled = true;
        for (&(source, sink, crosses), back) in reach {
            let needed = shifts[&source] + back - if crosses { skew } else { 0 };
            if shifts[&sink] < needed {
                shifts.insert(sink, needed);
                settled = false;
            }
        }
        if settled {
            return Some(shifts);
        }
    }
    None
}
