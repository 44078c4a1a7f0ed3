//! Cache tiles along a band, with sizes from the footprints of its statements.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_machine::{LINE_BYTES, PAGE_BYTES};
use heddle_scop::Subscript;

use super::band::Band;
use super::{Attempt, Best, Search, far_accesses, outermost_rows};
use crate::Loop;
use crate::part::Part;
use crate::profile::typed_accesses;

/// The rows of a strip: as many as a vector has lanes, and as many as repay packing an operand
/// that all rows share. Every height of a register tile divides the second.
const STRIPS: [i64; 2] = [16, 480];

/// The points of a row in a tile of time.
const LEAST_ROW: i64 = 1024;

/// Tries the tiles that could save something: room for temporaries, passes over a grid, or lines
/// that an access crosses.
pub(super) fn consider_all(
    search: &Search,
    part: &Part<'_>,
    best: &mut Best<'_>,
) -> Result<(), Error> {
    let leader = part.heaviest();
    let free = &part.free[&leader];
    if free.len() < 2 {
        return Ok(());
    }
    // Within a strip, statements that share a temporary may part company while it stays small.
    if part.components(true) != part.components(false)
        && let Some(rows) = outermost_rows(part)
    {
        let heights = if part.problem.settings.force { [16, 48] } else { STRIPS };
        for height in heights.into_iter().take(free.len() - 1) {
            if let Some(inside) = part.enter(Loop::new(rows.clone(), height))? {
                best.consider(search.order(&inside)?.map(|body| inside.close(part, body)));
            }
        }
    }
    let Band { directions, starts_with_time } = Band::of(part)?;
    let crosses = free.len() == 2 && free.iter().all(|&it| far_accesses(part, leader, it) > 0);
    let sides = match directions.len() {
        2.. if starts_with_time && free.len() <= 4 => time_tile(part),
        2 if crosses => vec![square_side(part); 2],
        _ => return Ok(()),
    };
    let tiles = directions.iter().zip(sides).map(|((_, rows), side)| Loop::new(rows.clone(), side));
    let steps = starts_with_time.then(|| Loop::new(directions[0].1.clone(), 1));
    let tree = tiled(search, part, tiles.chain(steps).collect())?;
    if starts_with_time {
        best.consider(tree)
    } else {
        best.prefer(tree)
    }
    Ok(())
}

/// The height of the strip that the part lies directly in, if that is its only tile and is tall.
pub(super) fn strip(part: &Part<'_>) -> Option<i64> {
    let (last, others) = part.loops.split_last()?;
    (!last.is_axis() && last.step > STRIPS[0] && others.iter().all(|it| it.step == 1))
        .then_some(last.step)
}

fn tiled(search: &Search, part: &Part<'_>, mut loops: Vec<Loop>) -> Attempt {
    let Some(first) = part.enter(loops.remove(0))? else { return Ok(None) };
    let Some(inside) = first.pipelined().enter_all(loops)? else { return Ok(None) };
    Ok(search.order(&inside)?.map(|body| inside.close(part, body)))
}

/// The side of a square that fits in the first cache, in whole lines.
fn square_side(part: &Part<'_>) -> i64 {
    if part.problem.settings.force {
        return 24;
    }
    let [point_bytes, element_bytes] = bytes_of_a_point(part, 2);
    let side = (part.problem.machine.l1_bytes() / point_bytes).isqrt();
    (1 << side.max(1).ilog2()).max(LINE_BYTES / element_bytes)
}

/// The time steps in a tile, then its sides. It takes a piece of the grid through all those steps
/// while that is in the cache, each step's piece a little further back than the last one's.
fn time_tile(part: &Part<'_>) -> Vec<i64> {
    let (leader, machine) = (part.heaviest(), part.problem.machine);
    let space = &part.free[&leader][1..];
    if part.problem.settings.force {
        return [&[3], &[5, 7, 40][3 - space.len()..]].concat();
    }
    let [point_bytes, element_bytes] = bytes_of_a_point(part, space.len() + 1);
    // The other half is for the piece of the step before.
    let points = machine.l2_bytes() / 2 / point_bytes;
    // Jammed rows fill a multiple of four.
    let rounded = |side: i64| (side / 4).max(1) * 4;
    let sides = match *space {
        [_] => vec![(machine.l1_bytes() * 3 / 4 / point_bytes / 64).max(4) * 64],
        // The prefetchers start afresh on each page, and each row has two partial vectors.
        [_, _] => {
            let row = (PAGE_BYTES / element_bytes).max(LEAST_ROW);
            vec![rounded(points / row), row]
        }
        // The rows of a volume are short, and stay whole.
        _ => {
            let row = part.problem.profile(leader).extents[space[2]] as i64;
            vec![rounded((points / row).isqrt() + 2); 2]
        }
    };
    // The skew lengthens each tiled side by the steps, so a volume can afford the fewest.
    let steps = [128, 32, 8][space.len() - 1];
    // Threads take turns on the tiles of time, so they need more of them.
    [vec![if part.problem.settings.parallel { steps / 2 } else { steps }], sides].concat()
}

/// The bytes that one point takes in all the arrays of the statements with so many free loops, and
/// those of the widest element.
fn bytes_of_a_point(part: &Part<'_>, loops: usize) -> [i64; 2] {
    let mut arrays = BTreeSet::new();
    for id in part.statements().filter(|id| part.free[id].len() >= loops) {
        for (access, ty, _) in typed_accesses(part.statement(id)) {
            // Each of two swapped buffers takes its own room.
            let copies = access.subscripts.iter().map(|subscript| match subscript {
                Subscript::Modulo(_, modulus) => *modulus,
                _ => 1,
            });
            arrays.insert((access.array, ty.bytes(), copies.product::<i64>()));
        }
    }
    let all = arrays.iter().map(|(_, bytes, copies)| bytes * copies).sum::<i64>();
    [all.max(1), arrays.iter().map(|(_, bytes, _)| *bytes).max().unwrap_or(1)]
}
