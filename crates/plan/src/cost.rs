//! Predicts the cycles that a tree takes: execution ports, the latency of recurrences, and
//! traffic between the caches. Only comparisons between trees matter.

use std::collections::BTreeMap;

use heddle_scop::{Access, ArrayId, Binary, Node, Operation, StatementId, Type, ValueId};

use crate::crosswise::is_transposed;
use crate::part::{Part, Problem};
use crate::profile::{Counters, LINE_BYTES, Motion, Profile, typed_accesses, usual_position};
use crate::threads::can_share;
use crate::{Freedom, Loop, LoopKind, Side, Tree, Window};

const CYCLES_PER_BYTE: f64 = 0.1;
/// From the second-level cache, as far as arithmetic does not hide it.
const CYCLES_PER_CACHED_BYTE: f64 = 0.01;
/// A new line on each iteration defeats the prefetchers and the TLB.
const CYCLES_PER_FAR_LINE: f64 = 3.0;
/// The page faults of a large allocation.
const CYCLES_PER_FRESH_BYTE: f64 = 1.5;
const CYCLES_TO_START_A_LOOP: f64 = 4.0;
const CYCLES_PER_CALL: f64 = 20.0;
const CYCLES_TO_FORK: f64 = 10_000.0;
const SHARE_OF_ONE_THREAD: f64 = 0.4;
/// People skip loops when they expect sparse data.
const SHARE_NOT_SKIPPED: f64 = 0.1;
const SHARE_OF_TRAFFIC: f64 = 0.55;

/// The cycles for all executions of `tree`, which orders `part`.
pub(crate) fn cycles(part: &Part<'_>, tree: &Tree) -> f64 {
    Estimate::new(part).total(tree)
}

/// The same for code as the plain compiler leaves it.
pub(crate) fn plain_cycles(part: &Part<'_>, tree: &Tree) -> f64 {
    let vectorizes = part.problem.settings.plain_vectorizes;
    Estimate { vectorizes, may_fork: false, ..Estimate::new(part) }.total(tree)
}

/// Whether the plain compiler's code is already fast while its data is in the cache.
pub(crate) fn is_plain_fast(part: &Part<'_>, tree: &Tree) -> bool {
    let vectorizes = part.problem.settings.plain_vectorizes;
    let instances: f64 = part.problem.profile(part.heaviest()).extents.iter().product();
    Estimate { vectorizes, may_fork: false, ..Estimate::new(part) }.body(tree) < instances
}

struct Estimate<'a> {
    problem: &'a Problem<'a>,
    /// The loops around the current node, each with a number that identifies it.
    loops: Vec<(usize, &'a Loop)>,
    windows: Vec<&'a Window>,
    loops_seen: usize,
    /// Whether LLVM vectorizes simple innermost loops.
    vectorizes: bool,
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

/// The cycles of one iteration of an innermost loop, by what may limit it.
#[derive(Default)]
struct Pressure {
    arithmetic: f64,
    transfers: f64,
    stalls: f64,
    latency: f64,
    /// Values that stay live throughout the loop.
    registers: f64,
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
            vectorizes: true,
            may_fork: part.may_fork(),
            is_shared: part.problem.settings.parallel && !part.may_fork(),
            traffic: BTreeMap::new(),
        }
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
        let mut pressure = Pressure::default();
        let mut iterations = 0.0_f64;
        let by_llvm = if is_innermost { self.lanes_from_llvm(statements) } else { None };
        for &id in statements {
            let levels = self.levels(id);
            let mut shape = self.shape(&levels);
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
            let target = self.problem.target;
            self.add_traffic(id, &levels, target.l2_bytes, CYCLES_PER_BYTE);
            self.add_traffic(id, &levels, target.l1_bytes, CYCLES_PER_CACHED_BYTE);
        }
        let Pressure { arithmetic, mut transfers, stalls, latency, registers } = pressure;
        if is_innermost && by_llvm.is_none() {
            transfers += 2.0 * (registers + 3.0 - self.problem.target.registers as f64).max(0.0);
        }
        let ports = arithmetic.max(transfers) + 0.3 * arithmetic.min(transfers) + 0.3;
        let share =
            if statements.iter().all(|&id| self.skips_loop(id)) { SHARE_NOT_SKIPPED } else { 1.0 };
        share * iterations * (ports + stalls).max(latency)
    }

    /// Whether one test of the data, as in `if (x != 0)`, can skip the whole innermost loop.
    fn skips_loop(&self, id: StatementId) -> bool {
        let (profile, shape) = (self.problem.profile(id), self.shape(&self.levels(id)));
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
        let mut widest = 1;
        for &id in statements {
            let (statement, profile) = (&scop[id], self.problem.profile(id));
            let counter = self.levels(id).last()?.counter?;
            let is_simple = typed_accesses(statement).all(|(access, ty, _)| {
                profile.motion(scop, access, ty, counter) != Motion::Far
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
            widest = widest.max(profile.lane_bytes(statement, counter));
        }
        Some((4 * self.problem.target.vector_bytes / widest) as f64)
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

    fn is_packed(&self, statement: StatementId, value: ValueId) -> bool {
        let mut packed = self.loops.iter().flat_map(|(_, outer)| &outer.packed);
        packed.any(|packed| (packed.statement, packed.value) == (statement, value))
    }

    /// Whether the element is held, or is a temporary that only `neighbours` use.
    fn is_in_registers(
        &self,
        id: StatementId,
        access: &Access,
        neighbours: &[StatementId],
    ) -> bool {
        let mut held = self.loops.iter().flat_map(|(_, outer)| &outer.held);
        held.any(|held| held.access == *access && held.statements.contains(&id))
            || self.problem.is_local(access.array, |user| neighbours.contains(user))
    }

    fn add_pressure(
        &self,
        id: StatementId,
        neighbours: &[StatementId],
        shape: Shape,
        pressure: &mut Pressure,
    ) {
        let (statement, profile) = (&self.problem.scop[id], self.problem.profile(id));
        let mut needed = vec![false; statement.values.iter().len()];
        for store in &statement.stores {
            store.when.into_iter().chain([store.value]).for_each(|value| needed[value.0] = true);
            let moves = profile.moves(&store.access);
            if self.is_in_registers(id, &store.access, neighbours) {
                if shape.inner.is_some_and(|(counter, _)| !moves.has(counter)) {
                    let (rows, _, vectors) = shape.copies(moves);
                    pressure.registers += rows * vectors;
                }
            } else {
                let ty = statement.values[store.value].ty;
                let weight = if store.when.is_some() { 4.0 } else { 2.0 };
                pressure.transfers += weight * self.transfer(id, &store.access, ty, shape);
                pressure.stalls += self.stall(id, &store.access, ty, shape);
            }
        }
        let (mut lines, mut loaded): (Vec<&Access>, Vec<&Access>) = <_>::default();
        for (value, node) in statement.values.iter().rev() {
            let varies = profile.varies(value);
            let is_hoisted = shape.inner.is_some_and(|(counter, _)| !varies.has(counter));
            if !(needed[value.0] || is_call(node)) || is_hoisted {
                continue;
            }
            let (rows, lanes, vectors) = shape.copies(varies);
            if self.is_packed(id, value) {
                pressure.transfers += 0.5 * rows * vectors;
                continue;
            }
            // Register tiles use the affine form of clamped subscripts away from the edges.
            let skips_addressing = self.loops.iter().any(|(_, outer)| outer.is_axis());
            for input in node.inputs() {
                needed[input.0] |= !(skips_addressing && profile.is_addressing(input));
            }
            match &node.operation {
                Operation::Read(access) if self.is_in_registers(id, access, neighbours) => {}
                Operation::Read(access) => {
                    let is_above = |seen: &&Access| {
                        shape.jam.is_some_and(|jam| are_rows_apart(seen, access, jam.0))
                    };
                    let share = if loaded.iter().any(is_above) { 1.0 / rows } else { 1.0 };
                    loaded.push(access);
                    pressure.transfers += share * self.transfer(id, access, node.ty, shape);
                    let is_neighbour = |seen: &&Access| {
                        seen.array == access.array && profile.moves(seen) == profile.moves(access)
                    };
                    if !lines.iter().any(is_neighbour) {
                        pressure.stalls += self.stall(id, access, node.ty, shape);
                        lines.push(access);
                    }
                }
                Operation::Call { rare: false, .. } => {
                    pressure.arithmetic += CYCLES_PER_CALL * rows * lanes;
                }
                Operation::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => {
                    pressure.arithmetic += 4.0 * rows * lanes;
                }
                _ => pressure.arithmetic += timing(node).0 * rows * vectors,
            }
        }
    }

    /// A temporary that lives within one step of the lanes is laid out to suit them.
    fn motion(&self, id: StatementId, access: &Access, ty: Type, counter: usize) -> Motion {
        let owns = |(_, outer): &(usize, &Loop)| {
            matches!(outer.kind, LoopKind::Lanes { .. })
                && self.problem.is_local(access.array, |user| outer.rows.contains_key(user))
        };
        match self.problem.profile(id).motion(self.problem.scop, access, ty, counter) {
            Motion::Far if self.loops.iter().any(owns) => Motion::Contiguous,
            motion => motion,
        }
    }

    /// The cycles that the load ports spend on one access for a whole register tile.
    fn transfer(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> f64 {
        let profile = self.problem.profile(id);
        let (rows, ..) = shape.copies(profile.moves(access));
        if let Some((_, lanes, vectors)) =
            shape.lanes.filter(|_| self.is_transposed(id, access, ty, shape))
        {
            // A neighbour in the same array shares the transposition and costs a shuffle.
            let mut reads = self.problem.scop[id].reads().map(|(_, read)| read);
            let is_first =
                reads.find(|read| read.array == access.array).is_none_or(|r| r == access);
            return rows
                * vectors
                * if is_first { 0.5 + 0.5 * (lanes / vectors).log2() } else { 0.8 };
        }
        rows * shape.lanes.map_or(0.5, |(counter, lanes, vectors)| {
            match self.motion(id, access, ty, counter) {
                Motion::Fixed => 0.5,
                // Unlike a packed vector, one in the user's array may straddle two lines.
                Motion::Contiguous => {
                    (0.5 + 0.3 * self.problem.target.vector_bytes as f64 / LINE_BYTES as f64)
                        * vectors
                }
                Motion::Near(_) => 0.7 * lanes,
                Motion::Far => 0.9 * lanes,
            }
        })
    }

    fn is_transposed(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> bool {
        shape.jam.zip(shape.lanes).is_some_and(|((along, rows), (across, lanes, vectors))| {
            rows * vectors == lanes
                && is_transposed(self.problem, id, (access, ty), [across, along])
        })
    }

    /// The wait for lines that the innermost loop does not reach in order.
    fn stall(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> f64 {
        let motion = |counter| self.motion(id, access, ty, counter);
        let Some((_, trips)) = shape.inner.filter(|&(counter, _)| motion(counter) == Motion::Far)
        else {
            return 0.0;
        };
        let axes =
            shape.jam.into_iter().chain(shape.lanes.map(|(counter, lanes, _)| (counter, lanes)));
        let lines: f64 = axes
            .map(|(counter, points)| match motion(counter) {
                Motion::Fixed => 1.0,
                Motion::Contiguous => (points * ty.bytes() as f64 / LINE_BYTES as f64).max(1.0),
                Motion::Near(bytes) => (points * bytes as f64 / LINE_BYTES as f64).max(1.0),
                Motion::Far => points,
            })
            .product();
        let stays_cached =
            lines * trips * 4.0 <= (self.problem.target.l1_bytes / LINE_BYTES) as f64;
        if stays_cached { 0.0 } else { CYCLES_PER_FAR_LINE * lines }
    }

    /// The latency from what one iteration writes to what the next one writes.
    fn recurrence(&self, id: StatementId, neighbours: &[StatementId], shape: Shape) -> f64 {
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));
        let is_ordered = self.loops.last().is_some_and(|(_, l)| l.freedom != Freedom::Parallel);
        let Some((counter, _)) = shape.inner.filter(|_| is_ordered) else { return 0.0 };
        let statement = &scop[id];
        let writes = || neighbours.iter().flat_map(|&other| scop[other].writes());
        let mut ready: Vec<Option<f64>> = Vec::new();
        for (_, node) in statement.values.iter() {
            ready.push(match &node.operation {
                Operation::Read(read) => {
                    writes().any(|write| feeds(profile, write, read, counter)).then_some(0.0)
                }
                _ => {
                    let latest = node.inputs().filter_map(|input| ready[input.0]).reduce(f64::max);
                    latest.map(|start| start + timing(node).1)
                }
            });
        }
        let chains = statement.stores.iter().filter_map(|store| {
            // Jammed rows that update one element, or follow the recurrence, wait for each other.
            let shared = shape
                .jam
                .filter(|jam| jam.0 == counter || !profile.moves(&store.access).has(jam.0));
            Some(ready[store.value.0]? * shared.map_or(1.0, |jam| jam.1))
        });
        chains.fold(0.0, f64::max)
    }

    /// Counts what a cache of `capacity` bytes must fetch.
    fn add_traffic(
        &mut self,
        id: StatementId,
        levels: &[Level],
        capacity: i64,
        cycles_per_byte: f64,
    ) {
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));

        for (access, ty, writes) in typed_accesses(&scop[id]) {
            let bytes = |extents: &[f64]| footprint(self.problem, id, access, ty, extents);
            // The iterations of the last loop around all its users reuse a temporary's storage.
            let owns = |(_, outer): &(usize, &Loop)| {
                self.problem.is_local(access.array, |user| outer.rows.contains_key(user))
            };
            let reused = self.loops.iter().rposition(owns);
            let mut streamed =
                bytes(reused.map_or(&profile.extents, |level| &levels[level].extents));
            if streamed <= capacity as f64 {
                continue;
            }
            if scop[access.array].is_temporary() && capacity == self.problem.target.l2_bytes {
                self.traffic.insert((access.array, 0, 0), streamed * CYCLES_PER_FRESH_BYTE);
            }
            for (index, level) in
                levels.iter().enumerate().skip(reused.map_or(0, |level| level + 1))
            {
                let inner = bytes(&level.extents);
                if inner <= capacity as f64 {
                    let share = if self.is_shared { SHARE_OF_TRAFFIC } else { 1.0 };
                    let share = share * if self.skips_loop(id) { SHARE_NOT_SKIPPED } else { 1.0 };
                    let fetched = share * cycles_per_byte * streamed * executions(&levels[..index]);
                    let known = self
                        .traffic
                        .entry((access.array, self.loops[index].0, capacity))
                        .or_default();
                    *known = known.max(if writes { 1.5 * fetched } else { fetched });
                    break;
                }
                streamed = inner;
            }
        }
    }
}

fn executions(levels: &[Level]) -> f64 {
    levels.iter().map(|level| level.trips).product()
}

fn is_call(node: &Node) -> bool {
    matches!(node.operation, Operation::Call { .. })
}

/// Whether `read` sees what `write` stored in an earlier iteration along `counter`.
fn feeds(profile: &Profile, write: &Access, read: &Access, counter: usize) -> bool {
    if write == read {
        return !profile.moves(read).has(counter);
    }
    write.array == read.array
        && write.subscripts.iter().zip(&read.subscripts).all(|(written, seen)| {
            match (usual_position(written), usual_position(seen)) {
                (Some(written), Some(seen)) => {
                    (written.clone() - seen.clone()).as_constant() == Some(written.slope(counter))
                }
                _ => written == seen,
            }
        })
}

/// Whether two accesses differ only by steps of `counter`, so that jammed rows share their loads.
fn are_rows_apart(one: &Access, other: &Access, counter: usize) -> bool {
    one.array == other.array
        && one.subscripts.iter().zip(&other.subscripts).all(|(a, b)| {
            let positions = usual_position(a).zip(usual_position(b));
            a == b
                || positions.is_some_and(|(a, b)| {
                    a.slope(counter) != 0 && (a.clone() - b.clone()).as_constant().is_some()
                })
        })
}

/// The bytes, in whole lines, that an access touches while its counters cover `extents`.
fn footprint(
    problem: &Problem<'_>,
    id: StatementId,
    access: &Access,
    ty: Type,
    extents: &[f64],
) -> f64 {
    let profile = problem.profile(id);
    let mut run_bytes = ty.bytes() as f64;
    let mut runs = 1.0;
    for subscript in &access.subscripts {
        let counters = || (0..extents.len()).filter(|&d| profile.selects(subscript).has(d));
        let span = match subscript {
            heddle_scop::Subscript::Modulo(_, modulus) => *modulus as f64,
            _ => 1.0 + counters().map(|depth| extents[depth] - 1.0).sum::<f64>(),
        };
        match counters().next_back().map(|depth| profile.motion(problem.scop, access, ty, depth)) {
            Some(Motion::Contiguous) => run_bytes *= span,
            Some(Motion::Near(bytes)) => run_bytes = run_bytes.max(bytes as f64 * span),
            _ => runs *= span,
        }
    }
    runs * run_bytes.max(LINE_BYTES as f64)
}

/// The cycles between two independent operations of this kind, and the latency of one.
fn timing(node: &Node) -> (f64, f64) {
    let slow = if node.ty == Type::Float { (3.5, 11.0) } else { (5.0, 14.0) };
    match &node.operation {
        Operation::Constant(_) | Operation::Input(_) | Operation::Freeze => (0.0, 0.0),
        // It nearly always folds into the next operation.
        Operation::Negate => (0.0, 0.0),
        Operation::Binary(Binary::FDiv) => slow,
        Operation::Intrinsic(name) if name == "llvm.sqrt" => (1.7 * slow.0, 1.4 * slow.1),
        Operation::Call { rare: true, .. } => (0.5, 0.0),
        Operation::Call { .. } => (CYCLES_PER_CALL, 2.0 * CYCLES_PER_CALL),
        Operation::Binary(Binary::Mul) => (0.7, 3.0),
        _ if node.ty.is_floating() => (0.5, 4.0),
        _ => (0.3, 1.0),
    }
}
