//! The cost of a group of lanes, beside that of as many iterations of the original.

use foldhash::{HashMap, HashSet};
use heddle_llvm::{Opcode, Value};
use heddle_machine::{Machine, Work};

use super::movement::{Movement, lane_stride};
use super::original;
use super::prices::{Tally, bytes_of, is_scalar_call, latency};
use super::steps::{Cluster, Step, Steps};
use crate::analysis::{Body, Carry, Entry, LevelId, NodeId};

/// The share of its runs in which a branch on data is taken to be mispredicted.
const MISSED_BRANCHES: f64 = 0.05;
/// The share of the groups that change a running extreme. It falls as the loop goes on.
const CHANGING_GROUPS: f64 = 0.1;

/// What is assumed of the sizes and the data.
#[derive(Clone, Copy)]
pub struct Scenario {
    /// Of the inner loops whose length is not a constant.
    pub trips: f64,
    /// Whether one lane alone takes each branch on data.
    pub is_sparse: bool,
}

/// The price of each node, run once.
pub struct Costs<'a> {
    body: &'a Body,
    machine: &'a Machine,
    lanes: i64,
    pub scalar: &'a [Tally<'a>],
    pub vector: Vec<Tally<'a>>,
}

impl<'a> Costs<'a> {
    /// `scalar` has the original's price for each node.
    pub fn new(
        body: &'a Body,
        steps: &Steps,
        scalar: &'a [Tally<'a>],
        machine: &'a Machine,
        lanes: i64,
        is_partial: bool,
    ) -> Self {
        let mut costs = Self { body, machine, lanes, scalar, vector: Vec::new() };
        costs.vector =
            body.control.ids().map(|node| costs.price(steps, node, is_partial)).collect();
        costs
    }

    /// The cycles for one iteration of the original, and for one group.
    pub fn totals(&self, scenario: Scenario) -> [f64; 2] {
        self.level(LevelId::LANES, scenario)
    }

    fn level(&self, level: LevelId, scenario: Scenario) -> [f64; 2] {
        let (body, control) = (self.body, &self.body.control);
        let mut tallies = [self.scalar[0], self.vector[0]].map(|it| it.emptied());
        let mut shares: HashMap<NodeId, [f64; 2]> = HashMap::default();
        for node in control.ids().filter(|&node| control[node].level == level) {
            let above = control[node].parent.map_or([1.0; 2], |parent| shares[&parent]);
            let weight =
                |it: NodeId| control.subtree(it).iter().map(|&it| self.size(it)).sum::<f64>();
            // Of two ways, a program is likely to spend its time on the longer.
            let likelihood = || {
                let siblings = control[node].parent.iter().flat_map(|&it| &control[it].children);
                let rivals =
                    siblings.filter(|&&it| !control[it].follows_parent).map(|&it| weight(it));
                (weight(node) / rivals.sum::<f64>().max(1.0)).min(0.9)
            };
            let own = match body.shapes.entry(control, node) {
                _ if body.order.serial_nodes.contains(&node) => [0.5, 1.0],
                Entry::All => [1.0; 2],
                Entry::AllOrNone => [likelihood(); 2],
                Entry::Some if scenario.is_sparse => [1.0 / self.lanes as f64, 1.0],
                Entry::Some => [likelihood().min(0.75), 1.0],
            };
            let share = [above[0] * own[0], above[1] * own[1]];
            shares.insert(node, share);
            tallies[0].include(&self.scalar[node.0], share[0]);
            tallies[1].include(&self.vector[node.0], share[1]);
            if control.condition(node).is_some_and(|it| body.shapes.varies(it))
                && !scenario.is_sparse
            {
                tallies[0]
                    .stall(share[0] * MISSED_BRANCHES * self.machine.core().branch_miss_cycles);
            }
            if let Some(inner) = control[node].inner {
                let last =
                    body.counters.0[inner.0].as_ref().and_then(|trips| trips.last.as_constant());
                let trips = last.map_or(scenario.trips, |last| last.max(0) as f64 + 1.0);
                let [scalar, vector] = self.level(inner, scenario);
                // Lanes wait for the longest of their loops.
                let waiting = match (body.shapes.diverges(inner), scenario.is_sparse) {
                    (false, _) => 1.0,
                    (true, false) => 1.5,
                    (true, true) => self.lanes as f64,
                };
                let speedup = original::inner_speedup(body, inner, self.machine).min(trips);
                tallies[0].stall(share[0] * trips * scalar / speedup);
                tallies[1].stall(share[1] * trips * vector * waiting);
            }
        }
        let chain = self.recurrence(level);
        let serial_chain =
            if body.order.trial.is_some() { CHANGING_GROUPS } else { 1.0 } * self.lanes as f64;
        let vector_chain = if level == LevelId::LANES { chain * serial_chain } else { chain };
        [0, 1].map(|side| {
            let path = self.longest_path(level, |node| shares[&node][side]);
            tallies[side].cycles_with_path(path).max([chain, vector_chain][side])
        })
    }

    /// The cycles from the start of an iteration to its last result, where each node counts by the
    /// `share` of iterations that run it.
    fn longest_path(&self, level: LevelId, share: impl Fn(NodeId) -> f64) -> f64 {
        let (control, mut ready) = (&self.body.control, HashMap::<Value, f64>::default());
        for node in control.ids().filter(|&node| control[node].level == level) {
            for instruction in control.instructions(node) {
                let start = instruction.operands().filter_map(|it| ready.get(&it).copied());
                let own = match instruction.opcode() {
                    Some(Opcode::Load) => self.machine.core().caches[0].latency,
                    // A call is priced as a stall.
                    _ if is_scalar_call(instruction) => 0.0,
                    _ => latency(self.machine, instruction, 1),
                };
                let end = start.fold(0.0, f64::max) + share(node) * own;
                ready.insert(instruction, end);
            }
        }
        ready.into_values().fold(0.0, f64::max)
    }

    fn size(&self, node: NodeId) -> f64 {
        /// Stands for the trips of a loop, where only the order of magnitude matters.
        const LOOP: f64 = 1_000.0;
        if self.body.control[node].inner.is_some() { LOOP } else { self.scalar[node.0].cycles() }
    }

    /// The cycles from a value that a loop carries to its next value.
    fn recurrence(&self, level: LevelId) -> f64 {
        let (body, control) = (self.body, &self.body.control);
        let carried: Vec<(Value, Vec<Value>)> = if level == LevelId::LANES {
            let serial = (0..body.carries.len()).filter(|&it| body.carries[it] == Carry::Serial);
            serial
                .map(|it| (body.iteration.carried[it].parameter, vec![body.iteration.next(it)]))
                .collect()
        } else {
            let phis = control[control[level].root].block.phis();
            phis.map(|phi| (phi, phi.operands().collect())).collect()
        };
        let mut ready: HashMap<Value, f64> = carried.iter().map(|it| (it.0, 0.0)).collect();
        let nodes = control.ids().filter(|&node| control[node].level == level);
        for instruction in nodes.flat_map(|node| control.instructions(node)) {
            let start =
                instruction.operands().filter_map(|it| ready.get(&it).copied()).reduce(f64::max);
            if let Some(start) = start.filter(|_| instruction.address().is_none()) {
                ready.entry(instruction).or_insert(start + latency(self.machine, instruction, 1));
            }
        }
        carried
            .iter()
            .flat_map(|it| &it.1)
            .filter_map(|next| ready.get(next).copied())
            .fold(0.0, f64::max)
    }

    fn price(&self, steps: &Steps, node: NodeId, is_partial: bool) -> Tally<'a> {
        let (body, lanes) = (self.body, self.lanes);
        let (mut tally, mut extracted) = (Tally::new(self.machine), HashSet::default());
        let is_masked = body.shapes.is_masked(&body.control, node);
        for step in &steps.of[node.0] {
            match step {
                Step::Compute(value) if body.shapes.varies(*value) => {
                    tally.compute(*value, lanes, 1.0);
                    let is_blended = is_masked
                        && value
                            .operands()
                            .any(|it| it.ty().is_float() && it.block() != value.block());
                    tally.add(
                        Work::Select,
                        bytes_of(value.ty()),
                        lanes,
                        f64::from(u8::from(is_blended)),
                    );
                }
                Step::Compute(value) => tally.compute(*value, 1, 1.0),
                Step::Load(cluster) | Step::Store(cluster) => {
                    let is_store = matches!(step, Step::Store(_));
                    let is_whole = !is_masked && !is_partial && cluster.case.is_empty();
                    self.price_movement(&mut tally, cluster, is_store, is_whole);
                    if is_partial && !is_store {
                        // The spare lanes repeat the first.
                        let (bytes, fields) =
                            (cluster.fields[0].bytes, cluster.fields.len() as f64);
                        tally.add(Work::Shuffle, bytes, lanes, fields);
                    }
                    let moving = body.memory[cluster.stream].position.split(|it| body.varies(it)).0;
                    let is_indexed = lane_stride(body, &moving).is_none();
                    let is_scattered =
                        matches!(self.movement(cluster, is_store, is_whole), Movement::Pieces(_));
                    let is_redirected = is_masked || !cluster.case.is_empty();
                    // Each lane's address passes from a vector to a scalar register.
                    if is_scattered
                        && (is_redirected
                            || is_indexed && extracted.insert(moving.divided(moving.content())))
                    {
                        tally.add(Work::Shuffle, 8, 1, lanes as f64);
                        tally.add(Work::Integer, 8, lanes, 2.0);
                    }
                }
                Step::Reuse { .. } => {}
                Step::Compare(_) | Step::Check(_) => tally.add(Work::Integer, 4, lanes, 3.0),
            }
        }
        let turns = if body.order.trial.is_some() { CHANGING_GROUPS } else { 1.0 } * lanes as f64;
        for instruction in body.control.instructions(node) {
            let bytes = instruction.accessed_type().map_or(8, bytes_of);
            let turns = [
                (body.order.is_serial(instruction), turns),
                (body.order.scout.values.contains(&instruction), lanes as f64),
            ];
            let times: f64 = turns.iter().filter(|it| it.0).map(|it| it.1).sum();
            match instruction.opcode() {
                Some(Opcode::Load) => tally.add(Work::Load, bytes, 1, times),
                Some(Opcode::Store) => tally.add(Work::Store, bytes, 1, times),
                Some(Opcode::GetElementPtr) => {}
                Some(Opcode::Phi)
                    if body.shapes.parts(node) && steps.needed.contains(&instruction) =>
                {
                    tally.add(Work::Select, bytes_of(instruction.ty()), lanes, 1.0)
                }
                _ => tally.compute(instruction, 1, times),
            }
            if steps.handed_over.contains(&instruction) {
                tally.add(
                    Work::Store,
                    bytes_of(instruction.ty()),
                    lanes,
                    turns[0].1 / lanes as f64,
                );
                tally.add(Work::Load, 8, 1, turns[0].1);
            }
        }
        if body.order.serial.branches.contains(&node) || body.order.scout.branches.contains(&node) {
            tally.add(Work::Integer, 8, 1, 2.0 * turns);
            tally.stall(turns * MISSED_BRANCHES * self.machine.core().branch_miss_cycles);
        }
        if body.control.condition(node).is_some() || node == NodeId(0) {
            tally.add(Work::Integer, 4, lanes, 2.0);
        }
        tally
    }

    fn movement(&self, cluster: &Cluster, is_store: bool, is_whole: bool) -> Movement {
        Movement::of(self.body, cluster, is_store, is_whole, self.machine, self.lanes)
    }

    fn price_movement(&self, tally: &mut Tally, cluster: &Cluster, is_store: bool, is_whole: bool) {
        let (lanes, bytes, fields) =
            (self.lanes, cluster.fields[0].bytes, cluster.fields.len() as f64);
        let (plain, masked) = if is_store {
            (Work::Store, Work::MaskedStore)
        } else {
            (Work::Load, Work::MaskedLoad)
        };
        match self.movement(cluster, is_store, is_whole) {
            Movement::Broadcast => tally.add(Work::Load, bytes, 1, fields),
            Movement::Private => tally.add(plain, bytes, lanes, fields),
            Movement::Consecutive { is_reversed } => {
                tally.add(if is_whole { plain } else { masked }, bytes, lanes, fields);
                tally.add(Work::Select, bytes, lanes, if is_whole { 0.0 } else { fields });
                tally.add(Work::Shuffle, bytes, lanes, if is_reversed { fields } else { 0.0 });
            }
            Movement::Interleaved(count) => {
                // Without shuffles of two whole registers, each takes two steps.
                let steps = if self.machine.has_fast_masks() { 1.0 } else { 1.5 };
                let records = (fields / count as f64).ceil();
                tally.add(plain, bytes, lanes, records * count as f64);
                tally.add(Work::Shuffle, bytes, lanes, steps * fields * (count - 1) as f64);
            }
            Movement::Pieces(pieces) => {
                for piece in pieces {
                    let count = piece.fields.len() as i64;
                    tally.add(plain, piece.bytes, count, lanes as f64);
                    tally.add(Work::Shuffle, piece.bytes, count, (lanes - count) as f64);
                    tally.add(
                        Work::Shuffle,
                        piece.bytes,
                        lanes,
                        (count * i64::from(count.ilog2())) as f64,
                    );
                }
            }
        }
    }
}
