//! The sizes below which a plan loses to the original.

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Affine, Polyhedron, Scop, Statement, Subscript, Threshold};

use crate::cost::is_plain_fast;
use crate::part::Problem;
use crate::profile::{block_size, usual_position};
use crate::search::source_order;
use crate::{Declined, Leaf, LoopKind, Tree, threads};

/// The instances that repay the guard, the buffers and the edges of register tiles.
const LEAST_WORK: i64 = 8_000;
/// The uses of an accumulator that repay packing its operands.
const LEAST_TERMS: i64 = 4;
/// The sides of a factorization that repay its scalar diagonal, against slow and fast plain code.
const LEAST_SIDES: [i64; 2] = [72, 160];
/// Plain vector code streams a smaller grid from the last-level cache at nearly full speed.
const LEAST_GRID_POINTS: i64 = 400_000;

/// Tests on the loops of the statement with the most instances.
pub(crate) fn of<'a>(problem: &'a Problem<'a>, tree: &Tree) -> Result<Vec<Threshold>, Declined> {
    let leader = problem.whole().heaviest();
    let leaves = tree.leaves();
    let Some(leaf) = leaves.iter().find(|leaf| leaf.statement == leader) else {
        return Ok(Vec::new());
    };
    let extents = (0..problem.scop[leader].depth())
        .map(|depth| extent(problem.isl, &problem.scop[leader], depth));
    let extents: Vec<Option<Affine>> = extents.collect::<Result<_, _>>()?;
    let along = |depths: &mut dyn Iterator<Item = usize>, at_least: i64| Threshold {
        factors: depths.filter_map(|depth| extents[depth].clone()).collect(),
        at_least,
    };

    let packs = leaf.loops.iter().any(|outer| !outer.packed.is_empty());
    let whole = problem.whole();
    let is_plain_fast = source_order(&whole)?.is_some_and(|plain| is_plain_fast(&whole, &plain));
    let is_cut_twice = leaf.windows.iter().any(|window| window.levels.len() > 1);
    let side = LEAST_SIDES[usize::from(is_plain_fast)];
    let work = match (packs && !leaf.windows.is_empty(), is_cut_twice) {
        (false, _) => LEAST_WORK,
        (true, false) => side.pow(3) / 4,
        (true, true) => side.pow(3),
    };
    let mut thresholds = vec![along(&mut (0..extents.len()), work)];
    for (level, outer) in leaf.loops.iter().enumerate() {
        let mut counter = leaf.row(level).counters().next_back().into_iter();
        match outer.kind {
            LoopKind::Lanes { width } if packs => thresholds.push(along(&mut counter, width)),
            LoopKind::Lanes { .. } => thresholds.push(along(&mut counter, outer.step.max(16))),
            LoopKind::Jam => thresholds.push(along(&mut counter, outer.step)),
            LoopKind::Serial if packs && !outer.held.is_empty() => {
                thresholds.push(along(&mut counter, LEAST_TERMS))
            }
            LoopKind::Serial => {}
        }
    }
    let block = block_size(&problem.scop[leader]);
    if block > 1 && extents.len() > 2 {
        thresholds.push(along(&mut std::iter::once(1), 3 * block));
    } else if let Some(length) =
        length_in_blocks(&problem.scop[leader], block).filter(|_| block > 1)
    {
        // A single loop is cut into blocks only for threads.
        thresholds = vec![Threshold { factors: vec![length], at_least: 2 * threads::LEAST_WORK }];
    }
    if let Some(time) = time_counter(leaf).filter(|_| is_plain_fast) {
        thresholds.push(along(&mut (time + 1..extents.len()), LEAST_GRID_POINTS));
        thresholds.push(along(&mut std::iter::once(time), 3));
    }

    let mut open = Vec::new();
    for threshold in thresholds {
        let constants = threshold.factors.iter().map(Affine::as_constant);
        match constants.collect::<Option<Vec<i64>>>() {
            None => open.push(threshold),
            Some(factors) if factors.is_empty() => {}
            Some(factors) => {
                if factors.into_iter().fold(1, i64::saturating_mul) < threshold.at_least {
                    return Err(Declined::TooSmall);
                }
            }
        }
    }
    Ok(open)
}

/// The trip count of a loop that is cut into blocks, which is what its two bounds add up to.
fn length_in_blocks(statement: &Statement, block: i64) -> Option<Affine> {
    let ends = |sign: i64| statement.domain.iter().filter(move |end| end.slope(0) == sign * block);
    let sums = ends(1).flat_map(|lower| ends(-1).map(|upper| lower.clone() + upper.clone() + 1));
    sums.into_iter().find(Affine::is_invariant)
}

/// If the lanes run along a loop that is often short, the test that it fills them, and a typical
/// length where it does not. Such are the channels of an image and the rows of a deep network.
pub(crate) fn on_short_loop(
    isl: &Context,
    scop: &Scop,
    tree: &Tree,
) -> Result<Option<(Threshold, i64)>, Error> {
    let leaves = tree.leaves();
    let Some(leaf) = leaves.iter().max_by_key(|leaf| scop[leaf.statement].depth()) else {
        return Ok(None);
    };
    let statement = &scop[leaf.statement];
    let lanes = leaf.loops.iter().position(|outer| matches!(outer.kind, LoopKind::Lanes { .. }));
    let Some(level) = lanes else { return Ok(None) };
    let Some(depth) = leaf.row(level).counters().next_back() else { return Ok(None) };
    let moves =
        |subscript: &Subscript| usual_position(subscript).is_some_and(|p| p.slope(depth) != 0);
    let is_channel = |access: &Access| {
        !access.subscripts.iter().any(moves)
            || access.subscripts.len() >= 3
                && access.subscripts.last() == Some(&Subscript::Affine(Affine::counter(depth)))
    };
    let step = leaf.loops[level].step;
    let (at_least, typical) = match (statement.accesses().all(is_channel), statement.depth()) {
        _ if tree.any_loop(&|outer| !outer.visits_points()) => return Ok(None),
        (true, _) => ((step / 2).max(4), 3),
        (false, 5..) => (step.max(16), step.max(16) / 2),
        _ => return Ok(None),
    };
    let length = extent(isl, statement, depth)?.filter(|length| length.as_constant().is_none());
    Ok(length.map(|length| (Threshold { factors: vec![length], at_least }, typical)))
}

/// The counter that is tiled first, if the plan has time tiles around a loop of plain sweeps.
fn time_counter(leaf: &Leaf<'_>) -> Option<usize> {
    let is_sweep = leaf.loops.last().is_some_and(|last| last.freedom == crate::Freedom::Parallel);
    let first = leaf.loops.iter().position(|outer| outer.step > 1 && !outer.is_axis())?;
    let time = leaf.row(first).counters().next_back()?;
    let is_skewed = first + 1 < leaf.loops.len() && leaf.row(first + 1).slope(time) != 0;
    (is_sweep && is_skewed).then_some(time)
}

/// A bound, in the parameters, on the number of values that a counter takes.
fn extent(isl: &Context, statement: &Statement, depth: usize) -> Result<Option<Affine>, Error> {
    let domain = Polyhedron::new(statement.domain.iter().cloned());
    let range = domain.range(isl, &Affine::counter(depth), 0)?;
    // A bound in the parameters says more than the constant limit of an integer type.
    let (lower, upper) = (range.lower.first(), range.upper.last());
    Ok(lower.zip(upper).map(|(lower, upper)| upper.numerator.clone() - lower.numerator.clone() + 1))
}
