//! The sizes below which a plan loses to the original.

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Affine, Polyhedron, Scop, Statement, Subscript, Threshold};

use crate::cost::{gain_in_cache, is_plain_fast};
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
/// The elements of a matrix that no longer fits in a second-level cache.
const LEAST_UNCACHED_ELEMENTS: i64 = 150_000;
/// The same for a last-level cache.
const LEAST_ELEMENTS_IN_MEMORY: i64 = 4_000_000;

/// The statement with the most instances, whose loops the thresholds test.
struct Leader<'a> {
    problem: &'a Problem<'a>,
    leaf: &'a Leaf<'a>,
    /// By depth.
    lengths: Vec<Vec<Affine>>,
    is_plain_fast: bool,
    gain_in_cache: f64,
}

/// The thresholds of `tree`. The first counts the instances.
pub(crate) fn of<'a>(problem: &'a Problem<'a>, tree: &Tree) -> Result<Vec<Threshold>, Declined> {
    let (whole, leaves) = (problem.whole(), tree.leaves());
    let Some(leaf) = leaves.iter().find(|leaf| leaf.statement == whole.heaviest()) else {
        return Ok(Vec::new());
    };
    let statement = &problem.scop[leaf.statement];
    let lengths = (0..statement.depth()).map(|depth| lengths(problem.isl, statement, depth));
    let plain = source_order(&whole)?;
    let leader = Leader {
        problem,
        leaf,
        lengths: lengths.collect::<Result<_, _>>()?,
        is_plain_fast: plain.as_ref().is_some_and(|plain| is_plain_fast(&whole, plain)),
        gain_in_cache: plain
            .as_ref()
            .map_or(f64::INFINITY, |plain| gain_in_cache(&whole, tree, plain)),
    };
    let mut thresholds = match leader.on_single_loop() {
        Some(only) => vec![only],
        None => [vec![leader.on_work()], leader.on_lengths(), leader.on_inner_work()].concat(),
    };
    thresholds.extend(leader.on_bands().into_iter().chain(leader.on_footprint()));
    thresholds.dedup();
    undecided(thresholds)
}

/// The first threshold and those that only the run can test, unless constant sizes miss one.
fn undecided(thresholds: Vec<Threshold>) -> Result<Vec<Threshold>, Declined> {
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

impl Leader<'_> {
    fn statement(&self) -> &Statement {
        &self.problem.scop[self.leaf.statement]
    }

    fn along(&self, depths: impl IntoIterator<Item = usize>, at_least: i64) -> Threshold {
        let factors = depths.into_iter().filter_map(|depth| self.lengths[depth].first().cloned());
        Threshold { factors: factors.collect(), at_least }
    }

    /// A single loop is cut into blocks only for threads.
    fn on_single_loop(&self) -> Option<Threshold> {
        let block = block_size(self.statement());
        let length = length_in_blocks(self.statement(), block)
            .filter(|_| block > 1 && self.lengths.len() <= 2)?;
        Some(Threshold { factors: vec![length], at_least: 2 * threads::LEAST_WORK })
    }

    fn on_work(&self) -> Threshold {
        let (windows, depth) = (&self.leaf.windows, self.lengths.len());
        let is_cut_twice = windows.iter().any(|window| window.levels.len() > 1);
        let side = LEAST_SIDES[usize::from(self.is_plain_fast)];
        let work = match (self.leaf.packs() && !windows.is_empty(), is_cut_twice) {
            (false, _) => LEAST_WORK,
            (true, false) => side.pow(3) / 4,
            (true, true) => side.pow(3),
        };
        self.along(0..depth, work)
    }

    fn on_lengths(&self) -> Vec<Threshold> {
        let (leaf, block) = (self.leaf, block_size(self.statement()));
        let of_level = |level| {
            leaf.counter(level).zip(least_length(
                self.problem.target,
                self.statement(),
                leaf,
                level,
            ))
        };
        let mut least: Vec<(usize, i64)> = (0..leaf.loops.len()).filter_map(of_level).collect();
        if leaf.packs() && self.is_plain_fast {
            least.extend(leaf.counter(leaf.loops.len() - 1).map(|terms| (terms, LEAST_TERMS)));
        }
        if block > 1 && self.lengths.len() > 2 {
            least.push((1, 3 * block));
        }
        least.extend(time_counter(leaf).filter(|_| self.is_plain_fast).map(|time| (time, 3)));
        let each = least.into_iter().flat_map(|(depth, at_least)| {
            let bounds = self.lengths[depth].iter();
            bounds.map(move |length| Threshold { factors: vec![length.clone()], at_least })
        });
        each.collect()
    }

    /// Each sweep of a grid must outgrow the cache, and each product of a batch repay its copies.
    fn on_inner_work(&self) -> Vec<Threshold> {
        let (leaf, depth) = (self.leaf, self.lengths.len());
        let time = time_counter(leaf).filter(|_| self.is_plain_fast);
        let grid = time.map(|time| self.along(time + 1..depth, LEAST_GRID_POINTS));
        let is_side =
            |level: &usize| leaf.loops[*level].is_axis() || !leaf.loops[*level].held.is_empty();
        let sides = (0..leaf.loops.len()).filter(is_side).filter_map(|level| leaf.counter(level));
        let product = (leaf.packs() && depth > 3).then(|| self.along(sides, LEAST_WORK / 2));
        grid.into_iter().chain(product).collect()
    }

    /// A plan that only saves trips to memory needs an array that is not in the cache anyway.
    /// A product that gives up the plain code's vectors for that needs it to be in no cache.
    fn on_footprint(&self) -> Option<Threshold> {
        let profile = self.problem.profile(self.leaf.statement);
        let depths = |access| -> Vec<usize> {
            (0..self.lengths.len()).filter(|&depth| profile.moves(access).has(depth)).collect()
        };
        let innermost = self.lengths.len().checked_sub(1)?;
        let largest = self.statement().accesses().map(depths);
        let largest = largest.max_by_key(|depths| (depths.len(), depths.contains(&innermost)))?;
        let is_scalar = self.is_plain_fast && self.leaf.lanes_level().is_none();
        let is_reused = largest.len() < self.lengths.len();
        let elements = match self.gain_in_cache {
            ..0.9 if is_scalar && is_reused => LEAST_ELEMENTS_IN_MEMORY,
            ..1.05 => LEAST_UNCACHED_ELEMENTS,
            _ => return None,
        };
        time_counter(self.leaf).is_none().then(|| self.along(largest, elements))
    }

    /// A long loop whose range slides with a side of the register tile has masked iterations at
    /// both ends.
    fn on_bands(&self) -> Vec<Threshold> {
        let leaf = self.leaf;
        let Some(along) = leaf.counter(leaf.loops.len().saturating_sub(1)) else {
            return Vec::new();
        };
        let extent = self.problem.profile(leaf.statement).extents[along];
        let has_fast_masks = self.problem.target.has_fast_masks();
        let mut thresholds = Vec::new();
        for (level, side) in leaf.loops.iter().enumerate() {
            let tiles = match side.kind {
                LoopKind::Lanes { .. } if !has_fast_masks => 8,
                LoopKind::Jam if leaf.lanes_level().is_some() && has_fast_masks => 16,
                LoopKind::Jam if leaf.lanes_level().is_some() => 64,
                LoopKind::Jam => 4,
                _ => continue,
            };
            let across = leaf.counter(level).filter(|&it| it != along && extent > side.step as f64);
            let Some(across) = across else { continue };
            let ends = |sign: i64| {
                let domain = self.statement().domain.iter();
                domain.filter(move |end| end.slope(along) == sign && end.slope(across) != 0)
            };
            let widths =
                ends(1).flat_map(|lower| ends(-1).map(|upper| lower.clone() + upper.clone() + 1));
            let at_least = tiles * side.step;
            let widths = widths.filter(Affine::is_invariant);
            thresholds.extend(widths.map(|width| Threshold { factors: vec![width], at_least }));
        }
        thresholds
    }
}

/// The trip count of a loop that is cut into blocks, which is what its two bounds add up to.
fn length_in_blocks(statement: &Statement, block: i64) -> Option<Affine> {
    let ends = |sign: i64| statement.domain.iter().filter(move |end| end.slope(0) == sign * block);
    let sums = ends(1).flat_map(|lower| ends(-1).map(|upper| lower.clone() + upper.clone() + 1));
    sums.into_iter().find(Affine::is_invariant)
}

/// The length of the loop at `level` at which whole register tiles outweigh those at its edges.
fn least_length(
    target: &Target,
    statement: &Statement,
    leaf: &Leaf<'_>,
    level: usize,
) -> Option<i64> {
    let outer = leaf.loops[level];
    let has_diagonal = statement.domain.iter().any(|edge| {
        let bounds = |level: usize| leaf.counter(level).is_some_and(|depth| edge.slope(depth) != 0);
        bounds(level) && (level + 1..leaf.loops.len()).any(bounds)
    });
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
        // The iterations near a diagonal run one row at a time.
        LoopKind::Jam if has_diagonal && leaf.lanes_level().is_some() => 10 * outer.step,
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
    let least = least_length(target, statement, leaf, level).unwrap_or(step);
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
