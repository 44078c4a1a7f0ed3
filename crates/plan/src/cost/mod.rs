//! Predicts the cycles that a tree takes: execution ports, the latency of recurrences, and
//! traffic between the caches. Only comparisons between trees matter.

mod accesses;
mod operations;
mod size;
mod traffic;

use std::collections::BTreeMap;

use heddle_scop::{ArrayId, Node, Operation, StatementId, ValueId};

use crate::part::{Part, Problem};
use crate::profile::{Counters, Motion, typed_accesses};
use crate::threads::can_share;
use crate::{Freedom, Loop, LoopKind, Side, Tree, Window};
use operations::Pressure;
pub(crate) use size::{handicap, instructions, price_of_code};

const CYCLES_TO_START_A_LOOP: f64 = 4.0;
const CYCLES_TO_FORK: f64 = 10_000.0;
const SHARE_OF_ONE_THREAD: f64 = 0.4;
/// The instructions that are left when pairs of them become one.
const SHARE_IN_PAIRS: f64 = 0.55;
/// People skip loops when they expect sparse data.
const SHARE_NOT_SKIPPED: f64 = 0.1;

/// The cycles for all executions of `tree`, which orders `part`.
pub(crate) fn cycles(part: &Part<'_>, tree: &Tree) -> f64 {
    Estimate::new(part).total(tree)
}

/// The same for code as the plain compiler leaves it.
pub(crate) fn plain_cycles(part: &Part<'_>, tree: &Tree) -> f64 {
    Estimate::plain(part, part.problem.settings.plain_vectorizes).total(tree)
}

/// Whether the plain compiler's code is vector code, and so fast while its data is in the cache.
pub(crate) fn is_plain_fast(part: &Part<'_>, tree: &Tree) -> bool {
    let cycles = |vectorizes| Estimate::plain(part, vectorizes).body(tree);
    cycles(part.problem.settings.plain_vectorizes) < 0.85 * cycles(false)
}

/// The speed-up of `tree` over `plain` while all data is in the cache.
pub(crate) fn gain_in_cache(part: &Part<'_>, tree: &Tree, plain: &Tree) -> f64 {
    let cached = |estimate, tree| Estimate { waits_for_memory: false, ..estimate }.body(tree);
    let plain = cached(Estimate::plain(part, part.problem.settings.plain_vectorizes), plain);
    plain / cached(Estimate::new(part), tree)
}

struct Estimate<'a> {
    problem: &'a Problem<'a>,
    /// The loops around the current node, each with a number that identifies it.
    loops: Vec<(usize, &'a Loop)>,
    windows: Vec<&'a Window>,
    loops_seen: usize,
    /// Whether the code is the plain compiler's.
    is_plain: bool,
    /// Whether LLVM vectorizes simple innermost loops.
    vectorizes: bool,
    /// Whether the data is too large for the cache.
    waits_for_memory: bool,
    /// Whether the next loop that threads can share will be shared.
    may_fork: bool,
    /// Whether several threads, each with its own path to memory, run the current node.
    is_shared: bool,
    /// Cycles of fetching, by array, by the loop within one iteration of which it stays cached, and
    /// by cache.
    traffic: BTreeMap<(ArrayId, usize, i64), f64>,
}

/// One loop as one statement sees it.
struct Level {
    counter: Option<usize>,
    trips: f64,
    /// The extent of each counter within one iteration.
    extents: Vec<f64>,
}

/// The instances that one execution of a leaf covers.
#[derive(Clone, Copy, Default)]
struct Shape {
    jam: Option<(usize, f64)>,
    /// The counter, the number of lanes and the number of vectors.
    lanes: Option<(usize, f64, f64)>,
    /// The counter that the innermost loop moves, and that loop's trips.
    inner: Option<(usize, f64)>,
}

impl Shape {
    /// The rows, lanes and vectors of a value that varies with these counters.
    fn copies(self, varies: Counters) -> (f64, f64, f64) {
        let rows = self.jam.filter(|jam| varies.has(jam.0)).map_or(1.0, |jam| jam.1);
        self.lanes.filter(|l| varies.has(l.0)).map_or((rows, 1.0, 1.0), |l| (rows, l.1, l.2))
    }
}

impl<'a> Estimate<'a> {
    fn new(part: &'a Part<'a>) -> Self {
        Self {
            problem: part.problem,
            loops: (1..).zip(part.loops.iter().map(|outer| &**outer)).collect(),
            windows: Vec::new(),
            loops_seen: part.loops.len(),
            is_plain: false,
            waits_for_memory: true,
            vectorizes: true,
            may_fork: part.may_fork(),
            is_shared: part.problem.settings.parallel && !part.may_fork(),
            traffic: BTreeMap::new(),
        }
    }

    fn plain(part: &'a Part<'a>, vectorizes: bool) -> Self {
        Self { is_plain: true, vectorizes, may_fork: false, ..Self::new(part) }
    }

    fn total(mut self, tree: &'a Tree) -> f64 {
        self.body(tree) + self.traffic.values().sum::<f64>()
    }

    fn body(&mut self, tree: &'a Tree) -> f64 {
        let mut statements = Vec::new();
        let nested = self.collect(tree, &mut statements);
        nested + self.straight_line(&statements, nested == 0.0)
    }

    /// The cycles of the loops in `tree`; the statements outside them go to `statements`.
    fn collect(&mut self, tree: &'a Tree, statements: &mut Vec<StatementId>) -> f64 {
        match tree {
            Tree::Statement(id) => {
                statements.push(*id);
                0.0
            }
            Tree::Sequence(trees) => trees.iter().map(|tree| self.collect(tree, statements)).sum(),
            Tree::Window(window, body) => {
                self.windows.push(window);
                let cycles = self.body(body);
                self.windows.pop();
                cycles
            }
            Tree::Loop(outer, body) => {
                let starts = outer.rows.keys().map(|&id| executions(&self.levels(id)));
                let starts = starts.fold(0.0, f64::max);
                let mut per_start = CYCLES_TO_START_A_LOOP + self.register_copies(outer);
                per_start += self.packing(outer);
                let forks = self.may_fork && can_share(outer, body);
                self.may_fork &= !forks;
                self.is_shared |= forks;
                self.loops_seen += 1;
                self.loops.push((self.loops_seen, outer));
                let cycles = self.body(body);
                self.loops.pop();
                self.may_fork |= forks;
                self.is_shared &= !forks;
                let shared = cycles * SHARE_OF_ONE_THREAD + starts * CYCLES_TO_FORK;
                (if forks { shared.min(cycles) } else { cycles }) + starts * per_start
            }
        }
    }

    fn packing(&self, outer: &Loop) -> f64 {
        let elements = outer.packed.iter().map(|packed| {
            let profile = self.problem.profile(packed.statement);
            let levels = self.levels(packed.statement);
            let extents = levels.last().map_or(&profile.extents, |level| &level.extents);
            let varying = (0..extents.len()).filter(|&d| profile.varies(packed.value).has(d));
            varying.map(|depth| extents[depth]).product::<f64>()
        });
        elements.sum()
    }

    /// The loads and stores around a loop that holds elements in registers.
    fn register_copies(&self, outer: &Loop) -> f64 {
        let copies = outer.held.iter().map(|held| {
            let id = held.statements[0];
            let statement = &self.problem.scop[id];
            let stored = typed_accesses(statement).find(|(access, ..)| **access == held.access);
            let shape = self.shape(&self.levels(id));
            stored.map_or(0.0, |(access, ty, _)| 2.0 * self.transfer(id, access, ty, shape))
        });
        copies.sum()
    }

    fn straight_line(&mut self, statements: &[StatementId], is_innermost: bool) -> f64 {
        let by_llvm = if is_innermost { self.lanes_from_llvm(statements) } else { None };
        let cycles = self.iterations(statements, is_innermost, by_llvm, 1.0);
        let is_paired = self.is_plain && self.vectorizes && is_innermost;
        if !(is_paired && self.moves_in_pairs(statements)) {
            return cycles;
        }
        cycles.min(self.iterations(statements, is_innermost, None, SHARE_IN_PAIRS))
    }

    /// `by_llvm` is the number of instances in one iteration, if LLVM vectorizes the loop.
    fn iterations(
        &mut self,
        statements: &[StatementId],
        is_innermost: bool,
        by_llvm: Option<f64>,
        share_of_instructions: f64,
    ) -> f64 {
        let mut pressure = Pressure::default();
        let (mut iterations, mut all_skip) = (0.0_f64, true);
        for &id in statements {
            let levels = self.levels(id);
            let mut shape = self.shape(&levels);
            let skips = self.skips_loop(id, shape);
            if let (Some(lanes), Some((counter, _))) = (by_llvm, shape.inner) {
                shape.lanes = Some((counter, lanes, 4.0));
            }
            // What LLVM's unrolled vector loop leaves over takes about as long as two iterations.
            let leftovers = by_llvm.map_or(0.0, |_| 2.0 * executions(&levels[..levels.len() - 1]));
            iterations = iterations.max(executions(&levels) / by_llvm.unwrap_or(1.0) + leftovers);
            self.add_pressure(id, statements, shape, &mut pressure);
            if is_innermost && by_llvm.is_none() {
                pressure.latency = pressure.latency.max(self.recurrence(id, statements, shape));
            }
            all_skip &= skips;
            if self.waits_for_memory {
                self.add_traffic(id, &levels, skips);
            }
        }
        let Pressure { arithmetic, mut transfers, stalls, latency, registers, invariants } =
            pressure;
        if is_innermost && by_llvm.is_none() {
            let spare = self.problem.target.registers as f64 - 3.0 - registers;
            transfers += 2.0 * (-spare).max(0.0) + 0.5 * (invariants - spare.max(0.0)).max(0.0);
        }
        let stalls = if self.waits_for_memory { stalls } else { 0.0 };
        let ports = arithmetic.max(transfers) + 0.3 * arithmetic.min(transfers) + 0.3;
        let share = if all_skip { SHARE_NOT_SKIPPED } else { 1.0 };
        share * iterations * (share_of_instructions * ports + stalls).max(latency)
    }

    /// Whether one test of the data, as in `if (x != 0)`, can skip the whole innermost loop.
    fn skips_loop(&self, id: StatementId, shape: Shape) -> bool {
        let profile = self.problem.profile(id);
        let is_outside = |when: ValueId| {
            let varies = profile.varies(when);
            shape.inner.is_some_and(|(counter, _)| !varies.has(counter))
                && shape.jam.is_none()
                && shape.lanes.is_none_or(|(counter, ..)| !varies.has(counter))
        };
        self.problem.scop[id].stores.iter().all(|store| store.when.is_some_and(is_outside))
    }

    /// The instances in one iteration if LLVM's vectorizer takes the innermost loop.
    fn lanes_from_llvm(&self, statements: &[StatementId]) -> Option<f64> {
        let (scop, (_, innermost)) = (self.problem.scop, self.loops.last()?);
        if !self.vectorizes || self.loops.iter().any(|(_, outer)| outer.is_axis()) {
            return None;
        }
        let mut widest = 0.25_f64;
        for &id in statements {
            let (statement, profile) = (&scop[id], self.problem.profile(id));
            let counter = self.levels(id).last()?.counter?;
            let is_simple = typed_accesses(statement).all(|(access, ty, _)| {
                !matches!(self.motion(id, access, ty, counter), Motion::Far | Motion::Stepped)
                    && access.computed_subscripts().all(|value| !profile.varies(value).has(counter))
            });
            let calls = statement.values.iter().any(|(_, node)| is_call(node));
            let reduces = statement.stores.iter().all(|store| {
                let node = &statement.values[store.value];
                let is_fixed = !profile.moves(&store.access).has(counter);
                is_fixed && (!node.ty.is_floating() || node.fast_math.allows_reassociation())
            });
            let stores_only = statement.reads().all(|(_, read)| !scop.is_written(read.array));
            if !is_simple
                || calls
                || !(innermost.freedom == Freedom::Parallel || reduces || stores_only)
            {
                return None;
            }
            // One instruction sums the absolute differences of a whole vector of bytes.
            let is_abs =
                |(_, node): (_, &Node)| node.operation == Operation::Intrinsic("llvm.abs".into());
            let mut varying = statement.reads().filter(|(id, _)| profile.varies(*id).has(counter));
            let sums_bytes = reduces
                && statement.values.iter().any(is_abs)
                && varying.all(|(id, _)| statement.values[id].ty.bytes() == 1);
            widest = widest.max(if sums_bytes {
                0.25
            } else {
                profile.lane_bytes(statement, counter) as f64
            });
        }
        Some(4.0 * self.problem.target.vector_bytes as f64 / widest)
    }

    fn levels(&self, id: StatementId) -> Vec<Level> {
        let mut extents = self.problem.profile(id).extents.clone();
        for window in self.windows.iter().filter(|w| w.statement == id && w.side == Side::From) {
            let step = self.loops[window.levels[0]].1.step as f64;
            window.row.counters().for_each(|depth| extents[depth] = extents[depth].min(step));
        }
        let mut visited = vec![false; extents.len()];
        let level = |(_, outer): &(usize, &Loop)| {
            let counter = outer.rows[&id].counters().rev().find(|&depth| !visited[depth]);
            let mut trips = 1.0;
            if let Some(depth) = counter {
                let step = outer.step as f64;
                trips = extents[depth] / step;
                // A partial register tile costs about as much as two whole ones.
                let is_partial = outer.is_axis() && trips.fract() > 0.0;
                trips = if is_partial { trips.floor() + 2.0 } else { trips.max(1.0) };
                extents[depth] = extents[depth].min(step);
                visited[depth] = outer.visits_points();
            }
            Level { counter, trips, extents: extents.clone() }
        };
        self.loops.iter().map(level).collect()
    }

    fn shape(&self, levels: &[Level]) -> Shape {
        let mut shape = Shape::default();
        for ((_, outer), level) in self.loops.iter().zip(levels) {
            let Some(counter) = level.counter else { continue };
            match outer.kind {
                LoopKind::Jam => shape.jam = Some((counter, outer.step as f64)),
                LoopKind::Lanes { width } => {
                    shape.lanes = Some((counter, outer.step as f64, (outer.step / width) as f64));
                }
                LoopKind::Serial => {}
            }
            shape.inner = Some((counter, level.trips));
        }
        shape
    }
}

fn executions(levels: &[Level]) -> f64 {
    levels.iter().map(|level| level.trips).product()
}

fn is_call(node: &Node) -> bool {
    matches!(node.operation, Operation::Call { .. })
}
