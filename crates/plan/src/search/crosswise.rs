//! Lanes along a loop that jumps through memory, around a jam of the loop that follows it.
//!
//! The square tile is transposed in registers, so every load and store is a whole vector. This
//! vectorizes transposes, sums along rows, and recurrences along rows. Where a row also needs the
//! one above, as in `d[i][j] = f(d[i-1][j], d[i][j-1])`, each lane trails its neighbour.

use heddle_isl::Error;
use heddle_scop::{Access, StatementId, Subscript, Type};

use super::align::axis_rows;
use super::registers::{
    accumulators, holding_loop, operations, skewed, stores_move, vector_width, with_signals,
};
use super::{Attempt, Best, in_sequence, outermost_rows, source_order};
use crate::part::{Part, Problem};
use crate::profile::{Motion, typed_accesses};
use crate::{Loop, LoopKind, Rows};

/// The most operations in one tile, which bounds code growth and compile time.
const MOST_OPERATIONS: i64 = 700;
const MOST_SKEW: i64 = 3;
/// A larger square of bytes would not fit in the registers.
const MOST_SIDE: i64 = 16;

pub(crate) fn consider(part: &Part<'_>, best: &mut Best<'_>) -> Result<(), Error> {
    let leader = part.heaviest();
    let [outer, inner] = part.free[&leader][..] else { return Ok(()) };
    for (across, along) in [(outer, inner), (inner, outer)] {
        let mut accesses = typed_accesses(part.statement(leader));
        if !accesses.any(|(access, ty, _)| {
            is_transposed(part.problem, leader, (access, ty), [across, along])
        }) {
            continue;
        }
        let Some(rows) = axis_rows(part, leader, across)? else { continue };
        let width = vector_width(part, &rows).min(MOST_SIDE);
        if width < 4 || !stores_move(part, &rows) {
            continue;
        }
        for step in [width, 2 * width] {
            let lanes = Loop::axis(rows.clone(), step, LoopKind::Lanes { width });
            if let Some(inside) = part.enter(lanes)? {
                best.consider(order(&inside, width, step)?.map(|body| inside.close(part, body)));
            }
        }
    }
    Ok(())
}

/// Whether a square tile with lanes `across` and rows `along` moves `access` in whole vectors.
/// A written array needs unconditional accesses that differ only by constants.
pub(crate) fn is_transposed(
    problem: &Problem<'_>,
    id: StatementId,
    (access, ty): (&Access, Type),
    [across, along]: [usize; 2],
) -> bool {
    let statement = &problem.scop[id];
    let motion = |depth| problem.profile(id).motion(problem.scop, access, ty, depth);

    let is_written = statement.writes().any(|write| write.array == access.array);
    let reads = statement.reads().map(|(id, read)| (read, statement.values[id].when));
    let mut uses = reads.chain(statement.stores.iter().map(|store| (&store.access, store.when)));
    motion(along) == Motion::Contiguous
        && matches!(motion(across), Motion::Far | Motion::Near(_))
        && access.subscripts.iter().all(|subscript| matches!(subscript, Subscript::Affine(_)))
        && uses.all(|(other, when)| {
            let matters = other == access || is_written && other.array == access.array;
            !matters || when.is_none() && other.is_shift_of(access)
        })
}

/// The source's order, with each innermost loop jammed if it can be.
fn order(part: &Part<'_>, width: i64, lanes: i64) -> Attempt {
    let runs = part.runs();
    if !part.allows_sequence(&runs) {
        return Ok(None);
    }
    in_sequence(part, &runs, |run| {
        let Some(rows) = outermost_rows(run) else { return source_order(run) };
        if run.free.values().any(|free| free.len() > 1) {
            return holding_loop(run, rows, |inside| order(inside, width, lanes));
        }
        let is_small = lanes * operations(run) <= MOST_OPERATIONS;
        match if is_small { jammed(run, &rows, width)? } else { None } {
            Some(tree) => Ok(Some(tree)),
            None => source_order(run),
        }
    })
}

fn jammed(part: &Part<'_>, rows: &Rows, width: i64) -> Attempt {
    let lanes = &part.lanes().expect("the lanes are open").rows;
    for skew in 0..=MOST_SKEW {
        let rows = skewed(rows, lanes, skew);
        let jam = |outside: &Part<'_>| -> Attempt {
            let held = if skew == 0 { accumulators(outside)? } else { Vec::new() };
            let jam = Loop { held, ..Loop::axis(rows.clone(), width, LoopKind::Jam) };
            let Some(inside) = outside.enter(jam)? else { return Ok(None) };
            Ok(source_order(&inside)?.map(|body| inside.close(outside, body)))
        };
        if let Some(tree) = with_signals(part, &rows, jam)? {
            return Ok(Some(tree));
        }
    }
    Ok(None)
}
