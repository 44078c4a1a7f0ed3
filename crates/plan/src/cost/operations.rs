//! What one iteration of an innermost loop computes, and how long its chains are.

use heddle_scop::{Access, Binary, Node, Operation, StatementId, Store, Type, ValueId};

use super::{Estimate, Shape, is_call};
use crate::Freedom;
use crate::profile::{Profile, usual_position};

const CYCLES_PER_CALL: f64 = 20.0;
const CYCLES_TO_RELOAD: f64 = 7.0;

/// The cycles of one iteration of an innermost loop, by what may limit it.
#[derive(Default)]
pub(super) struct Pressure {
    pub arithmetic: f64,
    pub transfers: f64,
    pub stalls: f64,
    pub latency: f64,
    /// Values that stay live throughout the loop.
    pub registers: f64,
    /// Those that it only reads. Without a register, each costs a load.
    pub invariants: f64,
}

impl Estimate<'_> {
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

    pub(super) fn add_pressure(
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
        let is_hoisted = self.hoisted(id, neighbours, shape);
        let (mut lines, mut loaded): (Vec<&Access>, Vec<&Access>) = <_>::default();
        for (value, node) in statement.values.iter().rev() {
            let varies = profile.varies(value);
            if !(needed[value.0] || is_call(node)) {
                continue;
            }
            let (rows, lanes, vectors) = shape.copies(varies);
            if is_hoisted[value.0] {
                let is_accumulator = matches!(&node.operation, Operation::Read(read) if statement.writes().any(|it| it == read));
                pressure.invariants += if is_accumulator { 0.0 } else { rows * vectors };
                continue;
            }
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
                    // Vectors have no such instruction, so they are taken apart and rebuilt.
                    pressure.arithmetic += if lanes > 1.0 { 6.0 } else { 4.0 } * rows * lanes;
                }
                // Only AVX-512 multiplies vectors of 64-bit integers in one instruction.
                Operation::Binary(Binary::Mul)
                    if node.ty == Type::Integer(64)
                        && lanes > 1.0
                        && !self.problem.target.has_fast_masks() =>
                {
                    pressure.arithmetic += 3.0 * rows * vectors;
                }
                _ => pressure.arithmetic += timing(node).0 * rows * vectors,
            }
        }
    }

    /// For each node, whether the innermost loop need not compute it.
    fn hoisted(&self, id: StatementId, neighbours: &[StatementId], shape: Shape) -> Vec<bool> {
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));
        let (mut hoisted, mut is_updated) = (Vec::new(), Vec::new());
        for (value, node) in scop[id].values.iter() {
            let has_new_operand = node.inputs().any(|input| is_updated[input.0]);
            let mut writes = neighbours.iter().flat_map(|&other| scop[other].writes());
            let is_written =
                matches!(&node.operation, Operation::Read(read) if writes.any(|it| it == read));
            is_updated.push(has_new_operand || is_written);
            let is_fixed =
                shape.inner.is_some_and(|(counter, _)| !profile.varies(value).has(counter));
            hoisted.push(is_fixed && !has_new_operand);
        }
        hoisted
    }

    /// The latency from what one iteration writes to what the next one writes.
    pub(super) fn recurrence(
        &self,
        id: StatementId,
        neighbours: &[StatementId],
        shape: Shape,
    ) -> f64 {
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));
        let is_ordered = self.loops.last().is_some_and(|(_, l)| l.freedom != Freedom::Parallel);
        let Some((counter, _)) = shape.inner.filter(|_| is_ordered) else { return 0.0 };
        let statement = &scop[id];
        // Only a chain that comes back to its start holds up the next iteration.
        let cycle = self.fed_by(id, neighbours);
        let writes = || cycle.iter().flat_map(|&other| scop[other].writes());
        let is_read = |store: &&Store| {
            let mut reads = cycle.iter().flat_map(|&other| scop[other].reads());
            reads.any(|(_, read)| read.may_share_field(&store.access))
        };
        let mut ready: Vec<Option<f64>> = Vec::new();
        for (_, node) in statement.values.iter() {
            ready.push(match &node.operation {
                Operation::Read(read) => {
                    // Jammed scalars hand their results to the next iteration through memory.
                    let is_reloaded = shape.jam.is_some()
                        && shape.lanes.is_none()
                        && !self.is_in_registers(id, read, neighbours);
                    let start = if is_reloaded { CYCLES_TO_RELOAD } else { 0.0 };
                    writes().any(|write| feeds(profile, write, read, counter)).then_some(start)
                }
                _ => {
                    let latest = node.inputs().filter_map(|input| ready[input.0]).reduce(f64::max);
                    latest.map(|start| start + timing(node).1)
                }
            });
        }
        let chains = statement.stores.iter().filter(is_read).filter_map(|store| {
            // Jammed rows that update one element, or follow the recurrence, wait for each other.
            let shared = shape
                .jam
                .filter(|jam| jam.0 == counter || !profile.moves(&store.access).has(jam.0));
            Some(ready[store.value.0]? * shared.map_or(1.0, |jam| jam.1))
        });
        chains.fold(0.0, f64::max)
    }

    /// The statement, and those of `neighbours` that its results may reach.
    fn fed_by(&self, id: StatementId, neighbours: &[StatementId]) -> Vec<StatementId> {
        let scop = self.problem.scop;
        let mut reached = vec![id];
        let mut visited = 0;
        while let Some(&source) = reached.get(visited) {
            visited += 1;
            for &sink in neighbours {
                let is_fed = |(_, read)| scop[source].writes().any(|it| it.may_share_field(read));
                if !reached.contains(&sink) && scop[sink].reads().any(is_fed) {
                    reached.push(sink);
                }
            }
        }
        reached
    }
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
