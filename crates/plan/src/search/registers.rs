//! Register tiles: jammed rows, vector lanes, and elements held across a loop.
//!
//! Jamming `i` in `y[i] += a[i][j] * x[j]` preserves rounding: each `y[i]` still receives its
//! terms in ascending `j`, while several sums advance at once. Lanes do the same in one vector.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_scop::{
    Access, Affine, DependenceKind, Operation, Polyhedron, StatementId, Storage, Subscript, Type,
};

use super::align::axis_rows;
use super::{Attempt, Best, Search, accesses_to_memory, far_accesses, in_sequence, source_order};
use crate::part::{Edge, Part};
use crate::profile::{Motion, typed_accesses};
use crate::{Freedom, Held, Loop, LoopKind, Rows};

/// The most operations in one register tile, which bounds code growth and compile time.
const MOST_OPERATIONS: i64 = 420;
/// The ways of a first-level cache. Rows that lie a power of two apart all fall into one set, so a
/// tile that writes more of them evicts its own lines.
const MOST_WRITTEN_ROWS: i64 = 8;

/// The rows and vectors of a tile of accumulators.
#[derive(Clone, Copy)]
pub(crate) struct TileShape {
    pub rows: i64,
    pub vectors: i64,
}

/// The shape with the fewest loads for each update whose accumulators and operands all fit.
pub(crate) fn tile_shape(registers: i64, accumulators: i64, operands: i64) -> TileShape {
    let fits = |s: &TileShape| s.vectors * (s.rows * accumulators + operands) + 2 <= registers;
    let loads = |s: &TileShape| (s.rows + s.vectors) as f64 / (s.rows * s.vectors) as f64;
    let shapes = (1..=6).flat_map(|rows| [1, 2, 4].map(|vectors| TileShape { rows, vectors }));
    let best = shapes.filter(fits).min_by(|a, b| loads(a).total_cmp(&loads(b)));
    best.unwrap_or(TileShape { rows: 1, vectors: 1 })
}

/// Tries to jam each loop along which the heaviest statement shares an operand or, being
/// limited by a recurrence, has independent chains.
pub(crate) fn consider_jams(
    search: &Search,
    part: &Part<'_>,
    best: &mut Best<'_>,
) -> Result<(), Error> {
    let leader = part.heaviest();
    let (free, profile) = (&part.free[&leader], part.problem.profile(leader));
    if free.len() < 2 {
        return Ok(());
    }
    let stores = part.twins(leader).iter().map(|&id| part.statement(id).stores.len() as i64).sum();
    let mut counts = vec![4, tile_shape(part.problem.machine.registers, stores, 1).rows, 8];
    counts.retain(|&count| count > 1 && count * operations(part) <= MOST_OPERATIONS);
    counts.dedup();
    if counts.is_empty() && 2 * operations(part) <= MOST_OPERATIONS {
        counts.push(2);
    }
    for &depth in free {
        let is_shared = part.statement(leader).accesses().any(|access| {
            let moves = profile.moves(access);
            !moves.has(depth) && free.iter().any(|&other| moves.has(other))
        });
        // A loop further in gets its turn once the search has opened those around it.
        if !(depth == free[0] && (is_shared || free.len() == 2) || is_shared && free.len() == 2) {
            continue;
        }
        let Some(rows) = axis_rows(part, leader, depth)? else { continue };
        let streams = written_streams(part, leader, depth);
        let fits = |&&count: &&i64| {
            count as f64 <= profile.extents[depth] && count * streams <= MOST_WRITTEN_ROWS
        };
        for &count in counts.iter().filter(fits) {
            if let Some(inside) = part.enter(Loop::axis(rows.clone(), count, LoopKind::Jam))? {
                best.consider(search.order(&inside)?.map(|body| inside.close(part, body)));
            }
        }
    }
    Ok(())
}

/// The arrays in which a statement writes a row of its own for each value of the counter `depth`.
fn written_streams(part: &Part<'_>, id: StatementId, depth: usize) -> i64 {
    let profile = part.problem.profile(id);
    let is_stream = |access: &Access| {
        let moves = profile.moves(access);
        moves.has(depth) && part.free[&id].iter().all(|&inner| moves.has(inner))
    };
    let twins = part.twins(id).into_iter().flat_map(|twin| accesses_to_memory(part, twin));
    let written = twins.filter(|&(access, _, writes)| writes && is_stream(access));
    written.map(|(access, ..)| access.array).collect::<BTreeSet<_>>().len() as i64
}

/// Tries lanes along the outermost free loop, and along any that walks memory better.
pub(crate) fn consider_lanes(part: &Part<'_>, best: &mut Best<'_>) -> Result<(), Error> {
    let leader = part.heaviest();
    let free = &part.free[&leader];
    let fewest = free.iter().map(|&depth| far_accesses(part, leader, depth)).min();
    for &depth in free {
        if depth != free[0] && Some(far_accesses(part, leader, depth)) != fewest {
            continue;
        }
        let Some(rows) = axis_rows(part, leader, depth)? else { continue };
        // Each lane of a scattered read needs its own address, and there are few integer registers.
        let most_lanes = if scatters(part, leader, depth) { 8 } else { i64::MAX };
        let width = vector_width(part, &rows).min(most_lanes);
        for vectors in vector_counts(part, leader, depth, width) {
            let lanes = Loop::axis(rows.clone(), width * vectors, LoopKind::Lanes { width });
            if let Some(inside) = enter_lanes(part, lanes)? {
                best.consider(under_lanes(&inside)?.map(|body| inside.close(part, body)));
            }
        }
    }
    Ok(())
}

/// Whether some read is strided along `depth`, and repeated in the loops inside it.
fn scatters(part: &Part<'_>, id: StatementId, depth: usize) -> bool {
    let (scop, profile) = (part.problem.scop, part.problem.profile(id));
    accesses_to_memory(part, id).any(|(access, ty, writes)| {
        let moves_inside = |&other: &usize| other != depth && profile.moves(access).has(other);
        !writes
            && matches!(profile.motion(scop, access, ty, depth), Motion::Far | Motion::Stepped)
            && part.free[&id].iter().any(moves_inside)
    })
}

/// The source's order, except that the pieces of a loop such as `j < i` and `j > i` get a loop
/// each, in which only the iterations near the diagonal need masks.
fn under_lanes(part: &Part<'_>) -> Attempt {
    let runs = part.runs();
    if !part.allows_sequence(&runs) {
        return source_order(part);
    }
    in_sequence(part, &runs, |run| {
        let mut pieces: Vec<Vec<StatementId>> = Vec::new();
        for component in run.components(false) {
            match pieces.last_mut() {
                Some(last) if share_iterations(run, last, &component)? => last.extend(component),
                _ => pieces.push(component),
            }
        }
        pieces.iter_mut().for_each(|piece| piece.sort());
        in_sequence(run, &pieces, source_order)
    })
}

fn share_iterations(
    part: &Part<'_>,
    some: &[StatementId],
    others: &[StatementId],
) -> Result<bool, Error> {
    for (&one, &other) in some.iter().flat_map(|one| others.iter().map(move |other| (one, other))) {
        let (one, other) = (part.statement(one), part.statement(other));
        let both = Polyhedron::new(one.domain.iter().chain(&other.domain).cloned());
        if one.loops != other.loops || !part.problem.is_empty(both)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Goes inside a vector loop, if it is parallel and every store differs from lane to lane.
pub(crate) fn enter_lanes<'a>(part: &Part<'a>, lanes: Loop) -> Result<Option<Part<'a>>, Error> {
    if !stores_move(part, &lanes.rows) {
        return Ok(None);
    }
    let is_parallel =
        |inside: &Part<'_>| inside.lanes().is_some_and(|lanes| lanes.freedom == Freedom::Parallel);
    Ok(part.enter(lanes)?.filter(is_parallel))
}

/// Whether every store differs from point to point along `rows`.
pub(crate) fn stores_move(part: &Part<'_>, rows: &Rows) -> bool {
    part.statements().all(|id| {
        let moves = |access| part.problem.profile(id).moves(access);
        let subject = part.subject(id, &rows[&id]);
        subject.is_some_and(|depth| part.statement(id).writes().all(|w| moves(w).has(depth)))
    })
}

/// The lanes that the widest varying value allows in one register.
pub(crate) fn vector_width(part: &Part<'_>, rows: &Rows) -> i64 {
    let bytes = part.statements().filter_map(|id| {
        let depth = part.subject(id, &rows[&id])?;
        Some(part.problem.profile(id).lane_bytes(part.statement(id), depth))
    });
    let (machine, mut nodes) =
        (&part.problem.machine, part.statements().flat_map(|id| part.statement(id).values.iter()));
    let has_floats = nodes.any(|(_, node)| node.ty == Type::Float);
    let least = if has_floats { machine.least_float_lanes() } else { 1 };
    (machine.vector_bytes / bytes.max().unwrap_or(8)).max(least)
}

fn vector_counts(part: &Part<'_>, leader: StatementId, depth: usize, width: i64) -> Vec<i64> {
    let (scop, profile) = (part.problem.scop, part.problem.profile(leader));
    let rows = part.jam().map_or(1, |jam| jam.step);
    // A strided access takes several instructions for each lane.
    let strided: usize = part
        .statements()
        .map(|id| {
            let is_strided = |(access, ty, _): &(&Access, _, _)| {
                let motion = part.problem.profile(id).motion(scop, access, *ty, depth);
                depth < scop[id].depth() && !matches!(motion, Motion::Fixed | Motion::Contiguous)
            };
            typed_accesses(&scop[id]).filter(is_strided).count()
        })
        .sum();
    let size = rows * (operations(part) + strided as i64 * width);
    let counts: &[i64] = if part.free[&leader].len() == 1 { &[1, 2] } else { &[1, 2, 4, 8] };
    let fits = |count: &i64| {
        count * size <= MOST_OPERATIONS && (count * width) as f64 <= profile.extents[depth]
    };
    counts.iter().copied().filter(fits).collect()
}

pub(crate) fn operations(part: &Part<'_>) -> i64 {
    let is_work =
        |operation: &Operation| !matches!(operation, Operation::Constant(_) | Operation::Input(_));
    let nodes = part.statements().flat_map(|id| part.statement(id).values.iter());
    nodes.filter(|(_, node)| is_work(&node.operation)).count() as i64
}

/// A loop with these rows. Under jammed rows that feed each other it is skewed, so that in
/// `a[i][j] = f(a[i-1][j], a[i][j-1])` each row trails the one above and their chains overlap.
pub(crate) fn chained_loop(
    part: &Part<'_>,
    rows: Rows,
    order: impl Fn(&Part<'_>) -> Attempt,
) -> Attempt {
    const MOST_SKEW: i64 = 4;

    let is_innermost = part.free.values().all(|free| free.len() == 1);
    let Some(jam) = part.jam().filter(|jam| is_innermost && jam.freedom != Freedom::Parallel)
    else {
        return holding_loop(part, rows, order);
    };
    for skew in 0..=MOST_SKEW {
        if !trails(part, &skewed(&rows, &jam.rows, skew), &jam.rows)? {
            continue;
        }
        if skew == 0 {
            return holding_loop(part, rows, order);
        }
        // One more step gives a stored value the time to reach the next row.
        let rows = skewed(&rows, &jam.rows, skew + 1);
        return with_signals(part, &rows, |inside| holding_loop(inside, rows.clone(), &order));
    }
    Ok(None)
}

pub(crate) fn skewed(rows: &Rows, by: &Rows, skew: i64) -> Rows {
    rows.iter().map(|(id, row)| (*id, row.clone() + by[id].clone() * skew)).collect()
}

/// Tiles `rows` first if that lets threads take the register tiles above as a pipeline.
pub(crate) fn with_signals(
    part: &Part<'_>,
    rows: &Rows,
    order: impl Fn(&Part<'_>) -> Attempt,
) -> Attempt {
    const POINTS_BETWEEN_SIGNALS: i64 = 256;
    if !(part.may_fork() && part.loops.last().is_some_and(|last| last.is_axis())) {
        return order(part);
    }
    let step = if part.problem.settings.force { 32 } else { POINTS_BETWEEN_SIGNALS };
    let Some(inside) = part.enter(Loop::new(rows.clone(), step))? else { return Ok(None) };
    Ok(order(&inside)?.map(|body| inside.close(part, body)))
}

/// Whether no dependence runs backwards along `rows`, and no jammed row needs what another
/// computes elsewhere in the same iteration.
fn trails(part: &Part<'_>, rows: &Rows, jam: &Rows) -> Result<bool, Error> {
    for edge in &part.edges {
        let distance = edge.distance(rows);
        let dependence = edge.dependence;
        let is_handed_down = dependence.kind == DependenceKind::Flow
            && dependence.source_access != dependence.sink_access;
        let at_once = edge.pairs.and([edge.distance(jam) - 1, -distance.clone()]);
        if edge.admits(part.problem, -distance - 1)?
            || is_handed_down && !part.problem.is_empty(at_once)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A loop with these rows that keeps its accumulators in registers.
pub(crate) fn holding_loop(
    part: &Part<'_>,
    rows: Rows,
    order: impl Fn(&Part<'_>) -> Attempt,
) -> Attempt {
    let held = accumulators(part)?;
    let Some(inside) = part.enter(Loop { held, ..Loop::new(rows, 1) })? else { return Ok(None) };
    Ok(order(&inside)?.map(|body| inside.close(part, body)))
}

/// The elements that the whole part updates again and again, and that nothing else needs.
pub(crate) fn accumulators(part: &Part<'_>) -> Result<Vec<Held>, Error> {
    let mut found: Vec<Held> = Vec::new();
    for id in part.statements() {
        let (statement, profile) = (part.statement(id), part.problem.profile(id));
        // Only with unit factors is the set of elements that the loop touches known exactly.
        let is_unit = |c: &Affine| part.free[&id].iter().all(|&depth| c.slope(depth).abs() <= 1);
        let is_exact = statement.domain.iter().all(is_unit);
        for access in statement.writes() {
            let is_fixed = part.free[&id].iter().all(|&depth| !profile.moves(access).has(depth))
                && access.subscripts.iter().all(|s| matches!(s, Subscript::Affine(_)));
            let has_room = part.problem.scop[access.array].storage != Storage::Effect;
            let mut known = part.loops.iter().flat_map(|outer| &outer.held).chain(&found);
            if !(is_exact && is_fixed && has_room)
                || known.any(|held| held.access == *access && held.statements.contains(&id))
            {
                continue;
            }
            let held = Held { statements: part.twins(id), access: access.clone() };
            if is_undisturbed(part, &held)? {
                found.push(held);
            }
        }
    }
    Ok(found)
}

fn is_undisturbed(part: &Part<'_>, held: &Held) -> Result<bool, Error> {
    let is_held =
        |id: StatementId, access: &Access| *access == held.access && held.statements.contains(&id);
    for id in part.statements() {
        let mut stores =
            part.statement(id).stores.iter().filter(|s| s.access.may_share_field(&held.access));
        if !stores.all(|store| is_held(id, &store.access) && store.when.is_none()) {
            return Ok(false);
        }
    }
    for edge in &part.edges {
        let Edge { dependence, .. } = edge;
        if !is_held(dependence.source, &dependence.source_access) {
            continue;
        }
        if !is_held(dependence.sink, &dependence.sink_access) {
            return Ok(false);
        }
        // Two jammed rows that reach one element would each hold a copy of it.
        if let Some(jam) = part.jam() {
            let moves = part.problem.profile(dependence.source).moves(&held.access);
            let row: &Affine = &jam.rows[&dependence.source];
            if row.counters().any(|depth| moves.has(depth))
                && edge.admits(part.problem, edge.distance(&jam.rows) - 1)?
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
