//! The sizes below which a plan loses to the original.

use std::ops::Range;

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Affine, Polyhedron, Scop, Statement, Subscript, Threshold};

use crate::cost::is_plain_fast;
use crate::part::Problem;
use crate::profile::{block_size, usual_position};
use crate::search::source_order;
use crate::{Declined, Leaf, LoopKind, Target, Tree, threads};

/// The instances that repay the guard, the buffers and the edges of register tiles.
const LEAST_WORK: i64 = 8_000;
/// The bounds of one loop that the guard tests.
const MOST_LENGTHS: usize = 3;
/// The uses of an accumulator that repay packing its operands, against plain vector code.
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
    let statement = &problem.scop[leader];
    let lengths = (0..statement.depth()).map(|depth| lengths(problem.isl, statement, depth));
    let lengths: Vec<Vec<Affine>> = lengths.collect::<Result<_, _>>()?;
    let along = |depths: Range<usize>, at_least: i64| Threshold {
        factors: lengths[depths].iter().filter_map(|all| all.first().cloned()).collect(),
        at_least,
    };

    let packs = leaf.packs();
    let whole = problem.whole();
    let is_plain_fast = source_order(&whole)?.is_some_and(|plain| is_plain_fast(&whole, &plain));
    let is_cut_twice = leaf.windows.iter().any(|window| window.levels.len() > 1);
    let side = LEAST_SIDES[usize::from(is_plain_fast)];
    let work = match (packs && !leaf.windows.is_empty(), is_cut_twice) {
        (false, _) => LEAST_WORK,
        (true, false) => side.pow(3) / 4,
        (true, true) => side.pow(3),
    };
    let mut thresholds = vec![along(0..lengths.len(), work)];
    let mut require = |depth: usize, at_least: i64| {
        let each = lengths[depth]
            .iter()
            .map(|length| Threshold { factors: vec![length.clone()], at_least });
        thresholds.extend(each);
    };
    for level in 0..leaf.loops.len() {
        let counter = leaf.counter(level);
        if let Some((depth, at_least)) = counter.zip(least_length(problem.target, leaf, level)) {
            require(depth, at_least);
        }
    }
    if packs
        && is_plain_fast
        && let Some(depth) = leaf.counter(leaf.loops.len() - 1)
    {
        require(depth, LEAST_TERMS);
    }
    let block = block_size(statement);
    if block > 1 && lengths.len() > 2 {
        require(1, 3 * block);
    }
    if let Some(time) = time_counter(leaf).filter(|_| is_plain_fast) {
        require(time, 3);
        thresholds.push(along(time + 1..lengths.len(), LEAST_GRID_POINTS));
    }
    if packs && lengths.len() > 3 {
        // Each of a batch of products must repay its own copies.
        let is_side =
            |level: &usize| leaf.loops[*level].is_axis() || !leaf.loops[*level].held.is_empty();
        let sides = (0..leaf.loops.len()).filter(is_side).filter_map(|level| leaf.counter(level));
        let factors = sides.filter_map(|depth| lengths[depth].first().cloned()).collect();
        thresholds.push(Threshold { factors, at_least: LEAST_WORK / 2 });
    }
    if let Some(length) =
        length_in_blocks(statement, block).filter(|_| block > 1 && lengths.len() <= 2)
    {
        // A single loop is cut into blocks only for threads.
        thresholds = vec![Threshold { factors: vec![length], at_least: 2 * threads::LEAST_WORK }];
    }
    thresholds.extend(on_bands(problem, leaf));
    thresholds.dedup();

    let mut open = Vec::new();
    for (index, threshold) in thresholds.into_iter().enumerate() {
        let constants = threshold.factors.iter().map(Affine::as_constant);
        match constants.collect::<Option<Vec<i64>>>() {
            None => open.push(threshold),
            Some(factors) if factors.is_empty() => {}
            Some(factors) => {
                if factors.into_iter().fold(1, i64::saturating_mul) < threshold.at_least {
                    return Err(Declined::TooSmall);
                }
                open.extend((index == 0).then_some(threshold));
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

/// A long loop whose range slides with the lanes has masked iterations at both ends.
fn on_bands(problem: &Problem<'_>, leaf: &Leaf<'_>) -> Vec<Threshold> {
    let lanes = leaf.lanes_level();
    let Some(level) = lanes.filter(|_| !problem.target.has_fast_masks()) else { return Vec::new() };
    let (Some(across), Some(along)) = (leaf.counter(level), leaf.counter(leaf.loops.len() - 1))
    else {
        return Vec::new();
    };
    let step = leaf.loops[level].step;
    if across == along || problem.profile(leaf.statement).extents[along] <= step as f64 {
        return Vec::new();
    }
    let domain = &problem.scop[leaf.statement].domain;
    let ends = |sign: i64| {
        domain.iter().filter(move |end| end.slope(along) == sign && end.slope(across) != 0)
    };
    let widths = ends(1).flat_map(|lower| ends(-1).map(|upper| lower.clone() + upper.clone() + 1));
    widths
        .filter(Affine::is_invariant)
        .map(|width| Threshold { factors: vec![width], at_least: 8 * step })
        .collect()
}

/// The length of the loop at `level` at which whole register tiles outweigh those at its edges.
fn least_length(target: &Target, leaf: &Leaf<'_>, level: usize) -> Option<i64> {
    let outer = leaf.loops[level];
    let packs = leaf.packs();
    let is_innermost = level + 1 == leaf.loops.len();
    let is_crosswise = leaf.loops.last()?.kind == LoopKind::Jam;
    let is_tiled = leaf.loops.iter().any(|outer| !outer.visits_points());
    // Each row or lane of a skewed tile starts later than the last.
    let stagger = (0..level).filter(|&side| leaf.loops[side].is_axis()).map(|side| {
        let skew = leaf.counter(side).map_or(0, |depth| leaf.row(level).slope(depth));
        skew.abs() * leaf.loops[side].step
    });
    let stagger = stagger.max().unwrap_or(0);
    Some(match outer.kind {
        LoopKind::Serial if stagger > 0 && outer.step == 1 => 4 * stagger,
        LoopKind::Serial => return None,
        _ if packs && !leaf.windows.is_empty() => LEAST_SIDES[0] / 2,
        LoopKind::Lanes { width } if packs => width.max(outer.step / 2),
        LoopKind::Jam if packs => outer.step,
        LoopKind::Lanes { .. } if is_crosswise => 3 * outer.step,
        LoopKind::Lanes { .. } if is_innermost => (4 * outer.step).clamp(32, 96).max(outer.step),
        LoopKind::Lanes { .. } if target.has_fast_masks() => outer.step.max(16),
        LoopKind::Lanes { .. } => (2 * outer.step).max(32),
        LoopKind::Jam if is_crosswise => (3 * (outer.step + stagger)).max(32),
        LoopKind::Jam if is_tiled => 4 * outer.step,
        LoopKind::Jam => 2 * outer.step,
    })
}

/// If the lanes run along a loop that is often short, the test that it fills them, and a typical
/// length where it does not. Such are the channels of an image and the rows of a deep network.
pub(crate) fn on_short_loop(
    isl: &Context,
    target: &Target,
    scop: &Scop,
    tree: &Tree,
) -> Result<Option<(Threshold, i64)>, Error> {
    let leaves = tree.leaves();
    let Some(leaf) = leaves.iter().max_by_key(|leaf| scop[leaf.statement].depth()) else {
        return Ok(None);
    };
    let statement = &scop[leaf.statement];
    let lanes = leaf.lanes_level();
    let Some(level) = lanes else { return Ok(None) };
    let Some(depth) = leaf.counter(level) else { return Ok(None) };
    let moves =
        |subscript: &Subscript| usual_position(subscript).is_some_and(|p| p.slope(depth) != 0);
    let is_channel = |access: &Access| {
        !access.subscripts.iter().any(moves)
            || access.subscripts.len() >= 3
                && access.subscripts.last() == Some(&Subscript::Affine(Affine::counter(depth)))
    };
    let step = leaf.loops[level].step;
    let least = least_length(target, leaf, level).unwrap_or(step);
    let (at_least, typical) = match (statement.accesses().all(is_channel), statement.depth()) {
        _ if tree.any_loop(&|outer| !outer.visits_points()) => return Ok(None),
        (true, _) => ((step / 2).max(4), 3),
        (false, 5..) => (least, least / 3),
        _ => return Ok(None),
    };
    let length = lengths(isl, statement, depth)?
        .into_iter()
        .next()
        .filter(|length| length.as_constant().is_none());
    Ok(length.map(|length| (Threshold { factors: vec![length], at_least }, typical)))
}

/// The counter that is tiled first, if the plan has time tiles around a loop of plain sweeps.
fn time_counter(leaf: &Leaf<'_>) -> Option<usize> {
    let is_sweep = leaf.loops.last().is_some_and(|last| last.freedom == crate::Freedom::Parallel);
    let first = leaf.loops.iter().position(|outer| outer.step > 1 && !outer.is_axis())?;
    let time = leaf.counter(first)?;
    let is_skewed = first + 1 < leaf.loops.len() && leaf.row(first + 1).slope(time) != 0;
    (is_sweep && is_skewed).then_some(time)
}

/// Bounds, in the parameters, on the trips of a loop; the most telling one comes first.
fn lengths(isl: &Context, statement: &Statement, depth: usize) -> Result<Vec<Affine>, Error> {
    let domain = Polyhedron::new(statement.domain.iter().cloned());
    let mut lengths: Vec<Affine> = Vec::new();
    // The loop's own bounds show the width of a band, and the shadow that of a triangle.
    for kept in [depth, 0] {
        let range = domain.range(isl, &Affine::counter(depth), kept)?;
        for (lower, upper) in
            range.lower.iter().flat_map(|l| range.upper.iter().rev().map(move |u| (l, u)))
        {
            let length = upper.numerator.clone() - lower.numerator.clone() + 1;
            if length.is_invariant() && !lengths.contains(&length) {
                lengths.push(length);
            }
        }
    }
    // A bound in the parameters says more than the constant limit of an integer type.
    lengths.sort_by_key(|length| length.as_constant().is_some());
    lengths.truncate(MOST_LENGTHS);
    Ok(lengths)
}
