//! What the lanes do in each block, in order.
//!
//! Loads of one stream move up to the first of them, and stores down to the end of the block, so
//! that neighbouring fields travel together. No access passes another that it may depend on.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use heddle_llvm::{Opcode, Type, Value};

use crate::Obstacle;
use crate::analysis::{Access, Body, Carry, NodeId, Poly, Role, StreamId, Test, sets_errno};

/// The most bytes from the first field of a cluster to the end of its last.
pub const WIDEST_CLUSTER: i64 = 512;

pub enum Step {
    Compute(Value),
    Load(Cluster),
    Store(Cluster),
    /// A load gives what the block has loaded or stored before.
    Reuse {
        load: Value,
        known: Value,
    },
    /// A trial sees whether this store would change memory.
    Compare(Value),
    /// The group gives up, having written nothing, if this index leaves its room.
    Check(usize),
}

/// Accesses of one stream that are made together.
#[derive(Clone)]
pub struct Cluster {
    pub stream: StreamId,
    /// By rising offset.
    pub fields: Vec<Field>,
    /// For one case of a load that chooses its address.
    pub case: Vec<(Value, bool)>,
}

#[derive(Clone, Copy)]
pub struct Field {
    /// The load or the store.
    pub access: Value,
    pub offset: i64,
    pub bytes: i64,
    pub ty: Type,
    /// The load, or what is stored.
    pub value: Value,
}

/// The part of some streams' positions that data or the counters change, in its simplest form.
pub struct Index {
    pub poly: Poly,
    /// Each with the bytes that it moves when the index grows by one.
    pub streams: Vec<(StreamId, i64)>,
}

pub struct Steps {
    /// By node.
    pub of: Vec<Vec<Step>>,
    pub indices: Vec<Index>,
    /// The values that the lanes compute.
    pub needed: HashSet<Value>,
    /// Those of them that the serial part uses.
    pub handed_over: HashSet<Value>,
}

impl Steps {
    pub fn of(body: &Body) -> Result<Self, Obstacle> {
        let (indices, handed_over) = (indices(body), handed_over(body));
        let needed = needed(body, &indices, &handed_over);
        let mut steps = Self { of: Vec::new(), indices, needed, handed_over };
        steps.of =
            body.control.ids().map(|node| Scheduler::run(body, &steps.needed, node)).collect();
        steps.place_checks(body)?;
        Ok(steps)
    }

    /// A check goes just before its access, or else where its index is complete. Either must come
    /// before the first store to the program's memory.
    fn place_checks(&mut self, body: &Body) -> Result<(), Obstacle> {
        let (control, order) = (&body.control, body.control.order());
        let is_final = |step: &Step| matches!(step, Step::Store(it) if !body.memory.array_of(it.stream).role.is_private());
        let first_store = order.iter().position(|&node| {
            let inside =
                control[node].inner.map_or(vec![node], |it| control.subtree(control[it].root));
            inside.iter().any(|it| self.of[it.0].iter().any(is_final))
        });
        let rank = |node: NodeId| order.iter().position(|&it| it == node);
        let is_early = |node: NodeId| first_store.is_none() || rank(node) <= first_store;
        let mut placed = HashSet::default();
        for (number, index) in self.indices.iter().enumerate() {
            let values: Vec<Value> =
                body.opaque_values(&index.poly).map(|it| origin(body, it)).collect();
            let complete =
                values.iter().filter_map(|&it| control.node_of(it)).max().unwrap_or(NodeId(0));
            let accesses = index.streams.iter().flat_map(|it| &body.memory[it.0].accesses);
            for node in accesses.filter_map(|&it| body.memory.accesses[it].node) {
                let is_in_reach = is_early(node) && !body.order.serial_nodes.contains(&node);
                let at = if is_in_reach { node } else { complete };
                let has_counters = index.poly.atoms().any(|atom| {
                    matches!(atom, crate::analysis::Atom::Counter(level) if control.ancestor_in(level, at).is_none())
                });
                if !is_early(at)
                    || has_counters
                    || values.iter().any(|&it| body.order.is_serial(it))
                {
                    return Err(Obstacle::Overlap);
                }
                if control.upwards(at).all(|above| !placed.contains(&(number, above))) {
                    placed.insert((number, at));
                    let steps = &mut self.of[at.0];
                    let defines = |step: &Step| step.defines().iter().any(|it| values.contains(it));
                    let place = steps.iter().rposition(defines).map_or(0, |last| last + 1);
                    if steps[..place].iter().any(is_final) {
                        return Err(Obstacle::Overlap);
                    }
                    steps.insert(place, Step::Check(number));
                }
            }
        }
        Ok(())
    }
}

impl Step {
    pub fn defines(&self) -> Vec<Value> {
        match self {
            Self::Compute(value) | Self::Reuse { load: value, .. } => vec![*value],
            Self::Load(cluster) => cluster.fields.iter().map(|field| field.value).collect(),
            _ => Vec::new(),
        }
    }
}

/// What must be computed before `value` is known: a lagging value comes from the lane before.
fn origin(body: &Body, value: Value) -> Value {
    let lagged = |&value: &Value| {
        let index = body.iteration.carried.iter().position(|it| it.parameter == value)?;
        (body.carries[index] == Carry::Lagging).then(|| body.iteration.next(index))
    };
    let chain = std::iter::successors(Some(value), lagged);
    chain.take(body.carries.len() + 1).last().unwrap_or(value)
}

fn indices(body: &Body) -> Vec<Index> {
    let has_room =
        |id| body.tests.iter().any(|test| matches!(test, Test::Room { open, .. } if *open == id));
    let arrays = body.memory.array_ids().filter(|&id| has_room(id));
    let mut indices: BTreeMap<Poly, Vec<(StreamId, i64)>> = BTreeMap::new();
    for &stream in arrays.flat_map(|id| &body.memory[id].streams) {
        let moving = body.memory[stream].position.split(|atom| !atom.is_invariant()).0;
        let scale = moving.content().max(1);
        indices
            .entry(moving.divided(scale).expect("it divides"))
            .or_default()
            .push((stream, scale));
    }
    indices.into_iter().map(|(poly, streams)| Index { poly, streams }).collect()
}

/// What `instruction` is computed from. Addresses are built anew from their forms.
pub fn inputs(body: &Body, instruction: Value) -> Vec<Value> {
    let mut inputs = Vec::new();
    for access in body.memory.accesses_of(instruction) {
        inputs.extend(body.opaque_values(&body.memory[access.stream].position));
        inputs.extend(access.case.iter().map(|it| it.0));
        inputs.extend(access.is_store.then(|| instruction.operand(0)));
    }
    if instruction.address().is_none() {
        inputs.extend(instruction.operands());
    }
    inputs
}

fn handed_over(body: &Body) -> HashSet<Value> {
    let serial = &body.order.serial;
    let conditions = serial.branches.iter().filter_map(|&node| body.control.condition(node));
    let carried = (0..body.carries.len()).filter(|&index| body.carries[index] == Carry::Serial);
    let used = serial.values.iter().flat_map(|&value| inputs(body, value));
    let all = used.chain(conditions).chain(carried.map(|index| body.iteration.next(index)));
    all.filter(|&it| !body.order.is_serial(it) && !body.iteration.is_invariant(it)).collect()
}

fn needed(body: &Body, indices: &[Index], handed_over: &HashSet<Value>) -> HashSet<Value> {
    let (control, order) = (&body.control, &body.order);
    let mut open: Vec<Value> = handed_over.iter().copied().collect();
    open.extend(indices.iter().flat_map(|index| body.opaque_values(&index.poly)));
    for node in control.ids().filter(|&node| control.upwards(node).all(|it| !order.skips(it))) {
        let has_effect = |it: &Value| it.opcode() == Some(Opcode::Store) || sets_errno(*it);
        open.extend(control.instructions(node).into_iter().filter(has_effect));
        open.extend(control.condition(node));
    }
    let carried =
        (0..body.carries.len()).filter(|&it| !matches!(body.carries[it], Carry::Induction(_)));
    open.extend(carried.map(|index| body.iteration.next(index)));
    let mut needed = HashSet::default();
    while let Some(value) = open.pop() {
        let is_skipped = || {
            control.node_of(value).is_some_and(|it| control.upwards(it).any(|it| order.skips(it)))
        };
        let is_computed = !body.iteration.is_invariant(value) && order.is_in_lanes(value);
        if is_computed && !(order.is_serial(value) && is_skipped()) && needed.insert(value) {
            open.extend(inputs(body, value));
        }
    }
    needed
}

struct Scheduler<'a> {
    body: &'a Body,
    steps: Vec<Step>,
    /// What each place holds.
    known: HashMap<(StreamId, i64, i64), Value>,
    /// The step of each stream that more loads may join.
    loading: HashMap<StreamId, usize>,
    /// The stores that have been put off.
    pending: BTreeMap<StreamId, BTreeMap<i64, Field>>,
}

impl<'a> Scheduler<'a> {
    fn run(body: &'a Body, needed: &HashSet<Value>, node: NodeId) -> Vec<Step> {
        let (known, loading) = Default::default();
        let mut scheduler =
            Self { body, steps: Vec::new(), known, loading, pending: BTreeMap::new() };
        for instruction in
            body.control.instructions(node).into_iter().filter(|it| needed.contains(it))
        {
            body.memory.accesses_of(instruction).for_each(|access| scheduler.access(access));
            if instruction.address().is_none() && instruction.opcode() != Some(Opcode::Phi) {
                scheduler.steps.push(Step::Compute(instruction));
            }
        }
        scheduler.flush(|_| true);
        scheduler.steps
    }

    fn access(&mut self, access: &Access) {
        let Access { instruction, stream, offset, bytes, ty, is_store, .. } = *access;
        let value = if is_store { instruction.operand(0) } else { instruction };
        let field = Field { access: instruction, offset, bytes, ty, value };
        let alone = Cluster { stream, fields: vec![field], case: access.case.clone() };
        let (memory, array) = (&self.body.memory, self.body.memory.array_of(stream));
        if array.role != Role::Shared {
            return self.steps.push(match is_store {
                true if array.role == Role::Serial => Step::Compare(instruction),
                true => Step::Store(alone),
                false => Step::Load(alone),
            });
        }
        // Within one iteration, the guard lets two streams of an array meet.
        let is_sibling =
            |other: StreamId| other != stream && memory[other].array == memory[stream].array;
        self.flush(|other| is_sibling(other) || (other == stream && !access.case.is_empty()));
        if is_store {
            self.known.retain(|place, _| !is_sibling(place.0));
            self.loading.retain(|&other, _| !is_sibling(other));
            self.known.insert((stream, offset, bytes), value);
            self.pending.entry(stream).or_default().insert(offset, field);
        } else if !access.case.is_empty() {
            self.steps.push(Step::Load(alone));
        } else if let Some(&known) = self.known.get(&(stream, offset, bytes)) {
            self.steps.push(Step::Reuse { load: instruction, known });
        } else {
            self.known.insert((stream, offset, bytes), instruction);
            self.load(alone);
        }
    }

    fn load(&mut self, alone: Cluster) {
        let (stream, field) = (alone.stream, alone.fields[0]);
        let stride = self.body.memory.array_of(stream).stride.as_ref().and_then(Poly::as_constant);
        let stands_alone = stride.is_some_and(|stride| stride.abs() <= field.bytes);
        if let Some(Step::Load(cluster)) = self.loading.get(&stream).map(|&at| &mut self.steps[at])
            && !stands_alone
            && cluster
                .fields
                .iter()
                .all(|it| (it.offset - field.offset).abs() + 8 <= WIDEST_CLUSTER)
        {
            cluster.fields.push(field);
            cluster.fields.sort_by_key(|it| it.offset);
            return;
        }
        self.loading.insert(stream, self.steps.len());
        self.steps.push(Step::Load(alone));
    }

    fn flush(&mut self, is_due: impl Fn(StreamId) -> bool) {
        let due: Vec<StreamId> = self.pending.keys().copied().filter(|&it| is_due(it)).collect();
        for stream in due {
            self.loading.remove(&stream);
            let fields: Vec<Field> =
                self.pending.remove(&stream).into_iter().flat_map(BTreeMap::into_values).collect();
            let first = fields[0].offset;
            let part = |field: &Field| (field.offset - first) / (WIDEST_CLUSTER - 8);
            for fields in fields.chunk_by(|a, b| part(a) == part(b)) {
                self.steps.push(Step::Store(Cluster {
                    stream,
                    fields: fields.to_vec(),
                    case: Vec::new(),
                }));
            }
        }
    }
}
