//! The loops above one leaf, and how many iterations and whole register tiles they have.

use heddle_scop::{Affine, StatementId, Subscript};

use super::builder::Builder;
use super::traffic::Reference;
use crate::Side;

/// The loops above one leaf.
pub(super) struct Walk {
    pub statement: StatementId,
    /// By level.
    pub steps: Vec<Step>,
    /// The counters that windows cut, each with the side that stays and the length of the tile.
    cuts: Vec<(usize, Side, f64)>,
    /// The level from which a failing branch skips all loops.
    pub skipped_from: usize,
    pub references: Vec<Reference>,
}

/// One loop as one statement sees it.
pub(super) struct Step {
    pub scope: usize,
    pub counter: Option<usize>,
    points: f64,
    edges: Edges,
    /// The positions at which a diagonal or a skew leaves a register tile above partly empty.
    ramp: f64,
}

/// The partial iterations of a loop.
#[derive(Clone, Copy, PartialEq)]
enum Edges {
    /// It is no side of a register tile.
    None,
    /// Its length is known, and its first iteration is whole.
    Known,
    /// So many of its two ends may be partial.
    Ends(f64),
}

/// A walk at given sizes.
pub(super) struct Trace {
    /// For each level and for the leaf: how often it is reached, and how often in a whole tile.
    counts: Vec<[f64; 2]>,
    /// For each of those, the extents of the counters that one execution covers.
    extents: Vec<f64>,
    depth: usize,
}

impl Builder<'_> {
    pub(super) fn walk(&self, id: StatementId) -> Walk {
        let windows = self.windows.iter().filter(|window| window.statement == id);
        let cuts: Vec<(usize, Side, f64)> = windows
            .flat_map(|window| {
                let tile = self.loops[window.levels[0]].1.step as f64;
                window.row.counters().map(move |depth| (depth, window.side, tile))
            })
            .collect();
        let (mut steps, mut visited): (Vec<Step>, Vec<usize>) = <_>::default();
        for &(scope, outer) in &self.loops {
            let row = &outer.rows[&id];
            let counter = row.counters().rev().find(|depth| !visited.contains(depth));
            let mut step =
                Step { scope, counter, points: outer.step as f64, edges: Edges::None, ramp: 0.0 };
            if let Some(depth) = counter.filter(|_| outer.visits_points()) {
                visited.push(depth);
                step.edges = if outer.is_axis() { self.edges(id, row, depth) } else { Edges::None };
                // The terms before a cut keep clear of the diagonal.
                if !cuts.iter().any(|&(cut, side, _)| cut == depth && side == Side::Before) {
                    step.ramp = self.ramp(id, row, depth, &mut steps);
                }
            }
            steps.push(step);
        }
        Walk { statement: id, skipped_from: steps.len(), steps, cuts, references: Vec::new() }
    }

    fn edges(&self, id: StatementId, row: &Affine, depth: usize) -> Edges {
        let statement = &self.problem.scop[id];
        let is_clamped = statement.accesses().flat_map(|access| &access.subscripts).any(|it| {
            matches!(it, Subscript::Computed { interior: Some(it), .. } if it.position.slope(depth) != 0)
        });
        match statement.domain.contains(row) && !is_clamped {
            true if self.problem.profile(id).is_constant(depth) => Edges::Known,
            true => Edges::Ends(1.0),
            false => Edges::Ends(2.0),
        }
    }

    /// A diagonal that only the first and last tiles meet, as in a padded filter, is no ramp but
    /// makes those tiles partial.
    fn ramp(&self, id: StatementId, row: &Affine, depth: usize, above: &mut [Step]) -> f64 {
        let (statement, profile) = (&self.problem.scop[id], self.problem.profile(id));
        let mut ramp = 0.0;
        for side in above.iter_mut().filter(|side| side.edges != Edges::None) {
            let Some(across) = side.counter else { continue };
            ramp += 2.0 * row.slope(across).abs() as f64 * (side.points - 1.0);
            for end in
                statement.domain.iter().filter(|end| end.slope(depth) * end.slope(across) != 0)
            {
                let slant = (end.slope(across) as f64 / end.slope(depth) as f64).abs();
                if 4.0 * profile.room[depth] < profile.extents[across] {
                    side.edges = Edges::Ends(2.0);
                } else {
                    ramp += slant * (side.points - 1.0);
                }
            }
        }
        ramp
    }
}

impl Walk {
    /// The scope in which what is at `level` runs.
    pub fn scope_at(&self, level: usize) -> usize {
        level.checked_sub(1).map_or(0, |outer| self.steps[outer].scope)
    }

    pub fn trace(&self, whole_extents: &[f64]) -> Trace {
        let depth = whole_extents.len();
        let mut extents = Vec::with_capacity(depth * (self.steps.len() + 1));
        extents.extend_from_slice(whole_extents);
        for &(counter, side, tile) in &self.cuts {
            let late = extents[counter].min(tile / 2.0);
            extents[counter] =
                if side == Side::From { late } else { (extents[counter] - late).max(1.0) };
        }
        let mut counts = Vec::with_capacity(self.steps.len() + 1);
        counts.push([1.0, 1.0]);
        for (level, step) in self.steps.iter().enumerate() {
            extents.extend_from_within(level * depth..);
            let [mut trips, mut whole] = [1.0, 1.0];
            if let Some(counter) = step.counter {
                let extent = extents[level * depth + counter];
                // Of the cache tiles along a loop, only the first and the last have its edges.
                [trips, whole] = step.trips(extent, extent / extents[counter]);
                let inside = if step.edges == Edges::None { extent / trips } else { step.points };
                extents[(level + 1) * depth + counter] = inside.clamp(1.0, extent.max(1.0));
            }
            if level >= self.skipped_from {
                [trips, whole] = [1.0, 1.0];
            }
            counts.push([counts[level][0] * trips, counts[level][1] * whole]);
        }
        Trace { counts, extents, depth }
    }
}

impl Step {
    /// The iterations over `extent` points, and the whole ones among them. An unknown remainder
    /// counts as its mean.
    fn trips(&self, extent: f64, share_with_edges: f64) -> [f64; 2] {
        let (exact, slack) =
            (extent / self.points, share_with_edges * self.ramp / self.points / 2.0);
        let [more, fewer] = match self.edges {
            Edges::None if self.points > 1.0 => return [(exact + 0.5).max(1.0); 2],
            Edges::None => [exact, exact],
            Edges::Known if share_with_edges == 1.0 => [exact.ceil(), exact.floor()],
            Edges::Known => [exact + share_with_edges / 2.0, exact - share_with_edges / 2.0],
            Edges::Ends(ends) => {
                [exact + ends * share_with_edges / 2.0, exact - ends * share_with_edges / 2.0]
            }
        };
        let is_too_short = exact < 1.0 && share_with_edges == 1.0;
        [(more + slack).max(1.0), if is_too_short { 0.0 } else { (fewer - slack).max(0.0) }]
    }
}

impl Trace {
    pub fn executions(&self, level: usize) -> f64 {
        self.counts[level][0]
    }

    pub fn whole_executions(&self, level: usize) -> f64 {
        self.counts[level][1]
    }

    pub fn extents(&self, level: usize) -> &[f64] {
        &self.extents[level * self.depth..][..self.depth]
    }
}
