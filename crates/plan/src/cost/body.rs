//! The statements between two loop headers: what one iteration costs, whole and at an edge.

use heddle_machine::{Machine, Work};
use heddle_scop::{Access, Affine, Node, Operation, StatementId, Store, ValueId};

use super::accesses::Use;
use super::builder::Builder;
use super::ports::Pressure;
use super::vectorizer::VectorLoop;
use super::walk::{Trace, Walk};
use crate::branches::Remains;
use crate::profile::{Counters, Motion, typed_accesses, usual_position};
use crate::{Freedom, LoopKind};

/// To step a counter, compare it and branch.
const INSTRUCTIONS_PER_ITERATION: f64 = 1.5;
/// To see whether a row, a vector or a lane of a partial tile runs, and to find its address.
const INSTRUCTIONS_PER_EDGE_TEST: f64 = 7.0;
/// A bound of a clamp takes a comparison and a move, and a position a sum of several terms.
const INSTRUCTIONS_PER_STEP_OF_A_CLAMP: f64 = 3.0;
/// The points of a partial tile that run, with an allowance for the worse cases.
const SHARE_OF_A_PARTIAL_TILE: f64 = 0.65;
/// Those that hold operands on their way.
const WORKING_REGISTERS: f64 = 3.0;

/// Straight-line code.
pub(super) struct Body {
    pub walks: Vec<usize>,
    /// The number of loops around it.
    pub level: usize,
    whole: Pass,
    /// The cycles of an iteration in a partial register tile.
    edge: f64,
    /// The least cycles for one execution of its loop, if that waits for the one before.
    least_per_start: f64,
    /// The same loop after LLVM's vectorizer.
    vector: Option<VectorLoop>,
}

/// One iteration.
#[derive(Clone, Copy, Default)]
pub(super) struct Pass {
    /// As far as ports limit it.
    pub cycles: f64,
    pub instructions: f64,
    /// The latency from one iteration's results to the next one's.
    pub chain: f64,
}

/// The instances that one execution of a leaf covers.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    /// The counter and the number of rows.
    pub jam: Option<(usize, i64)>,
    pub lanes: Option<Lanes>,
    /// The counter that the innermost loop moves.
    pub inner: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub counter: usize,
    pub width: i64,
    pub vectors: i64,
}

/// A statement of a body.
pub(super) struct Member<'a, 'b> {
    pub id: StatementId,
    pub shape: Shape,
    pub remains: &'b Remains<'a>,
}

/// What the members of a body have needed so far.
#[derive(Default)]
struct Tally<'a> {
    pressure: Pressure,
    /// Values that stay live throughout the loop.
    accumulators: f64,
    /// Those that it only reads. Without a register, each costs a load.
    invariants: f64,
    /// The numbers of the values computed.
    computed: Vec<usize>,
    loaded: Vec<&'a Access>,
}

impl Shape {
    /// The operations that compute a value which varies with these counters, and their lanes.
    pub fn copies(self, varies: Counters) -> (f64, i64) {
        let rows = self.jam.filter(|jam| varies.has(jam.0)).map_or(1, |jam| jam.1);
        let lanes = self.lanes.filter(|lanes| varies.has(lanes.counter));
        lanes.map_or((rows as f64, 1), |lanes| ((rows * lanes.vectors) as f64, lanes.width))
    }

    fn rows(self) -> f64 {
        self.jam.map_or(1.0, |jam| jam.1 as f64)
    }

    fn points_in_a_row(self) -> f64 {
        self.lanes.map_or(1.0, |lanes| (lanes.width * lanes.vectors) as f64)
    }
}

impl Body {
    pub fn cycles(&self, machine: &Machine, traces: &[Trace]) -> f64 {
        let by_iterations =
            |a: &&Trace, b: &&Trace| a.executions(self.level).total_cmp(&b.executions(self.level));
        let longest = self.walks.iter().map(|&walk| &traces[walk]).max_by(by_iterations);
        let trace = longest.expect("a body has a statement");
        let starts = trace.executions(self.level.saturating_sub(1));
        let (all, whole) = (trace.executions(self.level), trace.whole_executions(self.level));
        // While a short loop waits for its chain, the core already runs its next executions.
        let ahead = machine.core().window / (all / starts * self.whole.instructions).max(1.0);
        let chain = self.whole.chain / if self.least_per_start > 0.0 { 1.0 } else { 1.0 + ahead };
        let each = self.whole.cycles.max(chain) + 0.25 * self.whole.cycles.min(chain);
        let mut cycles = whole * each + (all - whole) * self.edge.max(each);
        if let Some(vector) = &self.vector {
            cycles = starts * vector.cycles(all / starts, each);
        }
        cycles.max(starts * self.least_per_start)
    }
}

impl<'a> Builder<'a> {
    pub(super) fn add_body(&mut self, walks: &[(usize, Remains<'a>)], is_innermost: bool) {
        let mut members = Vec::new();
        for (walk, remains) in walks {
            self.skip_loops(*walk, remains);
            let walk = &self.cost.walks[*walk];
            members.push(Member {
                id: walk.statement,
                shape: self.shape(walk, self.loops.len()),
                remains,
            });
        }
        let mut whole = self.pass(&members, is_innermost);
        let mut vector = None;
        if is_innermost {
            whole.chain = self.chain(&members);
            if self.leaves_to_llvm() {
                whole.cycles *= self.share_after_packing(&members);
                vector = self.vector_loop(&members);
            }
        }
        let is_carried = |level: usize| self.loops[level].1.freedom == Freedom::Ordered;
        let waits = is_innermost && self.loops.len().checked_sub(2).is_some_and(is_carried);
        let core = self.machine.core();
        let round_trip = 2.0 * core.caches[0].latency + core.add_latency;
        let edge = self.edge(&members, whole.cycles);
        if self.is_never_whole(&members) {
            whole.cycles = whole.cycles.max(edge);
        }
        self.cost.bodies.push(Body {
            walks: walks.iter().map(|(walk, _)| *walk).collect(),
            level: self.loops.len(),
            whole,
            edge,
            least_per_start: if waits && !self.is_original() { round_trip } else { 0.0 },
            vector,
        });
    }

    /// The loads before, and the stores after, a loop that holds an element in registers.
    pub(super) fn add_register_copies(&mut self, walk: usize, held: &Access) {
        let (id, level) = (self.cost.walks[walk].statement, self.loops.len());
        let accesses = typed_accesses(&self.problem.scop[id]);
        let Some((access, ty, _)) = accesses.into_iter().find(|(access, ..)| *access == held)
        else {
            return;
        };
        if self.problem.scop[access.array].is_temporary() && self.is_original() {
            return;
        }
        let (shape, mut pressure) =
            (self.shape(&self.cost.walks[walk], level), Pressure::default());
        for writes in [false, true] {
            self.transfer(
                Use { id, access, ty, writes, is_masked: false },
                shape,
                1.0,
                &mut pressure,
            );
        }
        let cycles = pressure.cycles(&self.machine);
        let is_masked = self.machine.has_fast_masks() && !self.scatters(id, access, ty, shape);
        let tests = shape.rows() * if is_masked { 2.0 } else { shape.points_in_a_row() };
        let edge = cycles + tests * INSTRUCTIONS_PER_EDGE_TEST / self.machine.core().issue_width;
        let whole = Pass { cycles, instructions: pressure.instructions, chain: 0.0 };
        let body =
            Body { walks: vec![walk], level, whole, edge, least_per_start: 0.0, vector: None };
        self.cost.bodies.push(body);
    }

    /// Where a failing branch leaves only its own test, the loops that the test ignores do not run.
    /// Nor do those of the original whose last iteration overwrites all that the others did.
    fn skip_loops(&mut self, walk: usize, remains: &Remains<'_>) {
        let is_original = self.is_original();
        let walk = &mut self.cost.walks[walk];
        let profile = self.problem.profile(walk.statement);
        let computed = (0..remains.is_computed.len()).filter(|&id| remains.is_computed[id]);
        let is_needed = |depth| computed.clone().any(|id| profile.varies(ValueId(id)).has(depth));
        if remains.stores.is_empty() {
            let last = walk.steps.iter().rposition(|step| step.counter.is_some_and(is_needed));
            walk.skipped_from = last.map_or(0, |level| level + 1);
        } else if is_original && let Some(inner) = walk.steps.last().and_then(|it| it.counter) {
            let scop = self.problem.scop;
            let innermost = scop[walk.statement].loops.last();
            let beside = scop.statements.iter().filter(|it| it.loops.last() == innermost);
            let mut reads = beside.flat_map(|it| it.reads());
            let overwrites =
                |it: &&Store| it.when.is_none() && !profile.moves(&it.access).has(inner);
            let is_stored = |read: &Access| remains.stores.iter().any(|it| it.access == *read);
            if remains.stores.iter().all(overwrites) && !reads.any(|(_, read)| is_stored(read)) {
                walk.skipped_from = walk.steps.len() - 1;
            }
        }
    }

    fn shape(&self, walk: &Walk, levels: usize) -> Shape {
        let mut shape = Shape::default();
        let running = walk.steps.iter().take(levels.min(walk.skipped_from));
        for ((_, outer), step) in self.loops.iter().zip(running) {
            let Some(counter) = step.counter else { continue };
            match outer.kind {
                LoopKind::Jam => shape.jam = Some((counter, outer.step)),
                LoopKind::Lanes { width } => {
                    shape.lanes = Some(Lanes { counter, width, vectors: outer.step / width });
                }
                LoopKind::Serial => {}
            }
            shape.inner = Some(counter);
        }
        shape
    }

    pub(super) fn pass(&self, members: &[Member<'a, '_>], is_innermost: bool) -> Pass {
        let mut tally = Tally::default();
        tally.pressure.instructions = INSTRUCTIONS_PER_ITERATION;
        members.iter().for_each(|member| self.add_member(member, members, &mut tally));
        let Tally { mut pressure, accumulators, invariants, .. } = tally;
        if is_innermost {
            let spare = self.machine.registers as f64 - WORKING_REGISTERS - accumulators;
            let (spills, reloads) = ((-spare).max(0.0), (invariants - spare.max(0.0)).max(0.0));
            let bytes = members[0].shape.lanes.map_or(8, |_| self.machine.vector_bytes);
            pressure.add(self.machine.timing(Work::Store, 8, bytes / 8), 2.0 * spills);
            pressure.add(self.machine.timing(Work::Load, 8, bytes / 8), 2.0 * spills + reloads);
        }
        Pass {
            cycles: pressure.cycles(&self.machine),
            instructions: pressure.instructions,
            chain: 0.0,
        }
    }

    fn add_member(&self, member: &Member<'a, '_>, all: &[Member<'a, '_>], tally: &mut Tally<'a>) {
        let Member { id, shape, remains } = *member;
        let (statement, profile) = (&self.problem.scop[id], self.problem.profile(id));
        let mut needed = vec![false; remains.is_computed.len()];
        for store in &remains.stores {
            store.when.into_iter().chain([store.value]).for_each(|value| needed[value.0] = true);
            let (access, moves) = (&store.access, profile.moves(&store.access));
            if !self.is_in_registers(id, access, all) {
                let (ty, is_masked) = (statement.values[store.value].ty, store.when.is_some());
                let used = Use { id, access, ty, writes: true, is_masked };
                self.transfer(used, shape, 1.0, &mut tally.pressure);
                access.computed_subscripts().for_each(|value| needed[value.0] = true);
            } else if shape.inner.is_some_and(|counter| !moves.has(counter)) {
                tally.accumulators += shape.copies(moves).0;
            }
        }
        let is_hoisted = self.hoisted(member, all);
        let has_tile = shape.jam.is_some() || shape.lanes.is_some() && !self.leaves_to_llvm();
        let has_skips = remains.stores.len() < statement.stores.len();
        for (value, node) in statement.values.iter().rev() {
            let is_root = has_skips || matches!(node.operation, Operation::Call { .. });
            let is_new = !tally.computed.contains(&profile.number(value));
            if !(remains.is_computed[value.0] && (needed[value.0] || is_root) && is_new) {
                continue;
            }
            tally.computed.push(profile.number(value));
            let (copies, lanes) = shape.copies(profile.varies(value));
            if is_hoisted[value.0] {
                let is_accumulator = matches!(&node.operation, Operation::Read(read) if statement.writes().any(|it| it == read));
                tally.invariants += if is_accumulator { 0.0 } else { copies };
                continue;
            }
            if self.is_packed(id, value) {
                tally.pressure.add(self.machine.timing(Work::Load, node.ty.bytes(), lanes), copies);
                self.broadcast(shape, lanes, copies, &mut tally.pressure);
                continue;
            }
            // Register tiles use the affine form of clamped subscripts away from the edges.
            for input in node.inputs() {
                needed[input.0] |= !(has_tile && profile.is_addressing(input));
            }
            match &node.operation {
                Operation::Read(access) if self.is_in_registers(id, access, all) => {}
                Operation::Read(access) => {
                    let is_above = |seen: &&Access| {
                        shape.jam.is_some_and(|jam| are_rows_apart(seen, access, jam.0))
                    };
                    let share =
                        if tally.loaded.iter().any(is_above) { 1.0 / shape.rows() } else { 1.0 };
                    tally.loaded.push(access);
                    let used = Use {
                        id,
                        access,
                        ty: node.ty,
                        writes: false,
                        is_masked: node.when.is_some(),
                    };
                    self.transfer(used, shape, share, &mut tally.pressure);
                }
                _ => {
                    let timing = self.operation(statement, node, lanes);
                    timing.into_iter().for_each(|timing| tally.pressure.add(timing, copies));
                    // A scalar result reaches the lanes by a shuffle, and an integer first by a move.
                    let spreads = |(user, node): (ValueId, &Node)| {
                        node.operands.contains(&value) && shape.copies(profile.varies(user)).1 > 1
                    };
                    if lanes == 1 && statement.values.iter().any(spreads) {
                        let steps = if node.ty.is_floating() { 1.0 } else { 2.0 };
                        tally
                            .pressure
                            .add(self.machine.timing(Work::Shuffle, 8, 2), steps * copies);
                    }
                }
            }
        }
    }

    /// Whether two members divide a side of the register tile between them, as those for `j < i`
    /// and `j > i` do. One of them then needs a mask in every tile.
    fn is_never_whole(&self, members: &[Member<'a, '_>]) -> bool {
        let divide = |one: &Member, other: &Member| {
            let pair @ [first, second] = [one.id, other.id];
            let sides = [one.shape.jam.map(|jam| jam.0), one.shape.lanes.map(|it| it.counter)];
            let is_uniform = |it: &Affine| sides.iter().flatten().all(|&side| it.slope(side) == 0);
            self.problem.scop[first].loops == self.problem.scop[second].loops
                && self.loops.iter().all(|(_, outer)| outer.rows[&first] == outer.rows[&second])
                && !self.meet(pair, |_| true)
                && self.meet(pair, is_uniform)
        };
        // Such statements come from the two sides of one branch, and so follow each other.
        !self.leaves_to_llvm() && members.windows(2).any(|pair| divide(&pair[0], &pair[1]))
    }

    /// A partial tile runs row by row, under masks where those are cheap and else lane by lane.
    fn edge(&self, members: &[Member<'a, '_>], whole: f64) -> f64 {
        let shape = members[0].shape;
        if shape.jam.is_none() && shape.lanes.is_none() {
            return whole;
        }
        let core = self.machine.core();
        let test = INSTRUCTIONS_PER_EDGE_TEST / core.issue_width * members.len() as f64;
        let [mut is_scattered, mut is_conditional, mut stores, mut has_registers] = [false; 4];
        let (mut gathers, mut rolled, mut clamping) = (0.0, 0.0, 0.0);
        for &Member { id, shape, .. } in members {
            let (statement, profile) = (&self.problem.scop[id], self.problem.profile(id));
            let crosses =
                |varies: Counters| shape.lanes.is_some_and(|lanes| varies.has(lanes.counter));
            is_conditional |= statement.values.iter().any(|(_, node)| node.when.is_some());
            let steps = statement.values.iter().filter(|(value, node)| {
                profile.is_addressing(*value) && self.operation(statement, node, 1).is_some()
            });
            clamping += steps.count() as f64 * INSTRUCTIONS_PER_STEP_OF_A_CLAMP;
            for (access, ty, writes) in typed_accesses(statement) {
                if self.is_in_registers(id, access, members) {
                    has_registers |= crosses(profile.moves(access));
                    continue;
                }
                // A clamped subscript has no affine form here.
                let mut clamped = access.computed_subscripts().peekable();
                let scatters = self.scatters(id, access, ty, shape);
                is_scattered |= clamped.peek().is_some() || scatters;
                rolled += f64::from(scatters && clamped.peek().is_none());
                gathers += f64::from(clamped.any(|value| crosses(profile.varies(value))));
                stores |= writes;
            }
        }
        // The points past the edge may run too, on padded copies.
        if self.loops.iter().any(|(_, outer)| !outer.packed.is_empty())
            && !is_conditional
            && !stores
        {
            return whole + 0.25 * shape.rows() * test;
        }
        let masks_serve = match has_registers {
            true => self.machine.has_masks(),
            false => self.machine.has_fast_masks() && !is_scattered,
        };
        let alone = |lanes: Option<Lanes>| {
            let single = members.iter().map(|member| Member {
                shape: Shape {
                    jam: None,
                    lanes: member.shape.lanes.filter(|_| lanes.is_some()),
                    // What runs under a test is not hoisted.
                    inner: member.shape.inner.filter(|_| !is_conditional),
                },
                ..*member
            });
            self.pass(&single.collect::<Vec<_>>(), false).cycles
        };
        match shape.lanes {
            Some(lanes) if masks_serve => {
                let gathers = (gathers + rolled) / members.len() as f64;
                // A loop passes scattered lanes through the stack, and the vector waits for them all.
                let waiting = rolled * lanes.vectors as f64 * 3.0 * core.caches[0].latency;
                let tests = 1.0 + 0.5 * lanes.vectors as f64 + gathers * shape.points_in_a_row();
                let clamping = clamping * self.machine.timing(Work::Integer, 8, 1).cycles;
                shape.rows() * (1.25 * alone(Some(lanes)) + test * tests + clamping + waiting)
            }
            _ => {
                let row = shape.points_in_a_row() * (alone(None) + 0.5 * test);
                shape.rows() * (test + SHARE_OF_A_PARTIAL_TILE * row)
            }
        }
    }

    /// Whether the lanes of an access lie apart.
    fn scatters(
        &self,
        id: StatementId,
        access: &Access,
        ty: heddle_scop::Type,
        shape: Shape,
    ) -> bool {
        shape.lanes.is_some_and(|lanes| match self.motion(id, access, ty, lanes.counter) {
            Motion::Fixed | Motion::Contiguous => false,
            Motion::Near(bytes) => bytes > 4 * ty.bytes() || !self.machine.has_fast_masks(),
            Motion::Stepped | Motion::Far => true,
        })
    }

    pub(super) fn is_packed(&self, statement: StatementId, value: ValueId) -> bool {
        let mut packed = self.loops.iter().flat_map(|(_, outer)| &outer.packed);
        packed.any(|packed| (packed.statement, packed.value) == (statement, value))
    }

    /// Whether the element is held, or is a temporary that only `members` use.
    pub(super) fn is_in_registers(
        &self,
        id: StatementId,
        access: &Access,
        members: &[Member<'_, '_>],
    ) -> bool {
        let mut held = self.loops.iter().flat_map(|(_, outer)| &outer.held);
        held.any(|held| held.access == *access && held.statements.contains(&id))
            || self.is_original() && self.problem.scop[access.array].is_temporary()
            || self.problem.is_local(access.array, |user| members.iter().any(|it| it.id == *user))
    }

    /// For each node, whether the innermost loop need not compute it.
    fn hoisted(&self, member: &Member<'_, '_>, all: &[Member<'_, '_>]) -> Vec<bool> {
        let (scop, profile) = (self.problem.scop, self.problem.profile(member.id));
        let (mut hoisted, mut is_updated) = (Vec::new(), Vec::new());
        for (value, node) in scop[member.id].values.iter() {
            let has_new_operand = node.inputs().any(|input| is_updated[input.0]);
            let mut writes = all.iter().flat_map(|other| scop[other.id].writes());
            let is_written =
                matches!(&node.operation, Operation::Read(read) if writes.any(|it| it == read));
            is_updated.push(has_new_operand || is_written);
            let is_fixed =
                member.shape.inner.is_some_and(|inner| !profile.varies(value).has(inner));
            let has_effect =
                matches!(node.operation, Operation::Call { .. }) && !self.is_original();
            hoisted.push(is_fixed && !has_new_operand && !has_effect);
        }
        hoisted
    }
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
