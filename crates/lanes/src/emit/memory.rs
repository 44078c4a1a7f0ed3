//! Loads and stores of a cluster's fields, for all lanes.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use heddle_llvm::{Builder, IntPredicate, Opcode, Type, Value};
use heddle_machine::Machine;

use super::locals::{Locals, Variable};
use super::prologue::widen;
use super::scratch::Origins;
use super::values::{Mask, Values};
use crate::analysis::{Poly, StreamId};
use crate::plan::{Cluster, Field, Movement, Piece, WIDEST_CLUSTER, lane_stride};

const ZEROS: &str = "heddle.zeros";
/// About what one stream moves while a miss is served.
const PREFETCH_BYTES: i64 = 8 * heddle_machine::LINE_BYTES;

pub struct Mover<'a> {
    pub values: &'a Values<'a>,
    pub locals: &'a Locals,
    pub origins: &'a Origins,
    pub machine: &'a Machine,
    /// Where inactive lanes store.
    pub sink: Value,
    /// The indices that this block has put where scalar code can read them.
    pub indices: RefCell<HashMap<Poly, Variable>>,
    pub prefetched: RefCell<HashSet<StreamId>>,
}

impl Mover<'_> {
    pub fn load(&self, cluster: &Cluster, outer: Mask) {
        let (values, builder) = (self.values, self.values.builder);
        let mask = cluster
            .case
            .iter()
            .fold(outer, |mask, &(it, holds)| Some(values.restrict(mask, values.get(it), holds)));
        let define = |field: &Field, loaded: Value| {
            let loaded = values.reinterpret(loaded, field.ty);
            let is_first_case = cluster.case.iter().all(|it| it.1);
            let merged = mask.filter(|_| !is_first_case).map(|mask| {
                builder.select(mask, values.spread(loaded), values.vector(field.value))
            });
            let result = merged.unwrap_or(loaded);
            values.define(
                field.value,
                if values.body.shapes.varies(field.value) { values.spread(result) } else { result },
            );
        };
        let vector = |field: &Field| field.ty.vector(values.lanes);
        match self.movement(cluster, false, mask) {
            Movement::Broadcast => {
                for field in &cluster.fields {
                    let address = self.at(self.origin(cluster), field.offset);
                    let chosen = mask
                        .filter(|_| !cluster.case.is_empty())
                        .map(|mask| builder.select(values.any(mask), address, self.zeros()));
                    define(field, builder.load(field.ty, chosen.unwrap_or(address), 1));
                }
            }
            Movement::Private => {
                cluster.fields.iter().for_each(|it| {
                    define(it, builder.load(vector(it), self.private(cluster, it), 1))
                });
            }
            Movement::Consecutive { is_reversed } => {
                if mask.is_some() {
                    self.prefetch(cluster, is_reversed);
                }
                for field in &cluster.fields {
                    let (address, order) = self.consecutive(cluster, field, is_reversed);
                    let loaded = match values.both(mask, values.live_lanes()) {
                        Some(active) => {
                            builder.masked_load(address, order(active), values.padding(field.ty))
                        }
                        None => builder.load(vector(field), address, 1),
                    };
                    let loaded = values.repeat_first(order(loaded));
                    values.note_padded(loaded, mask);
                    define(field, loaded);
                }
            }
            Movement::Interleaved(count) => self.load_records(cluster, count, &define),
            Movement::Pieces(pieces) => {
                let addresses = self.addresses(cluster, mask, self.zeros());
                for piece in &pieces {
                    let (count, ty) = (piece.fields.len(), element_of(builder, piece));
                    let load = |&address: &Value| {
                        builder.load(
                            ty.vector(count as u32),
                            self.at(address, self.shift(cluster, piece.offset)),
                            1,
                        )
                    };
                    let rows = (0..count).map(|row| {
                        concatenate(
                            builder,
                            addresses.iter().skip(row).step_by(count).map(load).collect(),
                        )
                    });
                    let columns = transpose(builder, rows.collect());
                    piece
                        .fields
                        .iter()
                        .zip(columns)
                        .for_each(|(field, it)| field.iter().for_each(|field| define(field, it)));
                }
            }
        }
    }

    pub fn store(&self, cluster: &Cluster, mask: Mask) {
        let (values, builder) = (self.values, self.values.builder);
        match self.movement(cluster, true, mask) {
            Movement::Broadcast => unreachable!("lanes that store to one address take turns"),
            Movement::Private => {
                for field in &cluster.fields {
                    let (address, data) =
                        (self.private(cluster, field), values.vector(field.value));
                    let kept = mask.map(|mask| {
                        builder.select(mask, data, builder.load(data.ty(), address, 1))
                    });
                    builder.store(kept.unwrap_or(data), address, 1);
                }
            }
            Movement::Consecutive { is_reversed } => {
                for field in &cluster.fields {
                    let (address, order) = self.consecutive(cluster, field, is_reversed);
                    let data = order(values.vector(field.value));
                    match values.both(mask, values.live_lanes()) {
                        Some(active) => builder.masked_store(data, address, order(active)),
                        None => builder.store(data, address, 1),
                    };
                }
            }
            Movement::Interleaved(count) => {
                let (first, lanes) = (cluster.fields[0], values.lanes);
                let ty = number_type(builder, &first);
                let all = concatenate(
                    builder,
                    cluster
                        .fields
                        .iter()
                        .map(|it| values.reinterpret(values.vector(it.value), ty))
                        .collect(),
                );
                let order: Vec<u32> = (0..lanes)
                    .flat_map(|lane| (0..count as u32).map(move |it| it * lanes + lane))
                    .collect();
                builder.store(
                    builder.shuffle(all, all.ty().poison(), &order),
                    self.at(self.origin(cluster), first.offset),
                    1,
                );
            }
            Movement::Pieces(pieces) => {
                let addresses = self.addresses(cluster, mask, self.sink);
                let rows = |piece: &Piece| {
                    let columns = piece.fields.iter().flatten().map(|it| values.vector(it.value));
                    transpose(
                        builder,
                        columns
                            .map(|it| values.reinterpret(it, element_of(builder, piece)))
                            .collect(),
                    )
                };
                let rows: Vec<Vec<Value>> = pieces.iter().map(rows).collect();
                // Lane by lane, so that successive stores meet the same cache line.
                for (lane, &address) in addresses.iter().enumerate() {
                    for (piece, rows) in pieces.iter().zip(&rows) {
                        let (count, row) = (rows.len(), rows[lane % rows.len()]);
                        let elements: Vec<u32> =
                            (0..count).map(|it| (lane / count * count + it) as u32).collect();
                        let data = match elements[..] {
                            [only] => builder.extract_element(row, only),
                            _ => builder.shuffle(row, row.ty().poison(), &elements),
                        };
                        builder.store(data, self.at(address, self.shift(cluster, piece.offset)), 1);
                    }
                }
            }
        }
    }

    /// A masked load waits for its mask, and so for the loads before it. Their misses would add up.
    fn prefetch(&self, cluster: &Cluster, is_reversed: bool) {
        let builder = self.values.builder;
        let is_along_rows = !self.values.body.control.has_inner_loops();
        if is_along_rows && self.prefetched.borrow_mut().insert(cluster.stream) {
            let ahead = if is_reversed { -PREFETCH_BYTES } else { PREFETCH_BYTES };
            let address = self.at(self.origin(cluster), cluster.fields[0].offset + ahead);
            let [read, keep, data] =
                [0, 3, 1].map(|it| builder.context().int_type(32).const_int(it));
            builder.intrinsic("llvm.prefetch", &[address.ty()], &[address, read, keep, data]);
        }
    }

    /// What the scalar that `store` writes holds now.
    pub fn before(&self, store: Value) -> Value {
        let access = self.values.body.memory.accesses_of(store).next().expect("it is an access");
        let cluster = Cluster { stream: access.stream, fields: Vec::new(), case: Vec::new() };
        self.values.builder.load(access.ty, self.at(self.origin(&cluster), access.offset), 1)
    }

    fn movement(&self, cluster: &Cluster, is_store: bool, mask: Mask) -> Movement {
        let is_whole = mask.is_none() && self.values.live.is_none();
        Movement::of(
            self.values.body,
            cluster,
            is_store,
            is_whole,
            self.machine,
            self.values.lanes.into(),
        )
    }

    /// No byte before the first lane's first field or after the last lane's last is read.
    fn load_records(&self, cluster: &Cluster, count: i64, define: &dyn Fn(&Field, Value)) {
        let (builder, lanes, bytes) =
            (self.values.builder, i64::from(self.values.lanes), cluster.fields[0].bytes);
        let (ty, mut rest) = (number_type(builder, &cluster.fields[0]), &cluster.fields[..]);
        while let Some(first) = rest.first() {
            let element = |field: &Field| (field.offset - first.offset) / bytes;
            let fields;
            (fields, rest) =
                rest.split_at(rest.iter().take_while(|it| element(it) < count).count());
            let end = (lanes - 1) * count + element(&fields[fields.len() - 1]) + 1;
            let start = |part: i64| (part * lanes).min(end - lanes);
            let load = |part| {
                builder.load(
                    ty.vector(lanes as u32),
                    self.at(self.origin(cluster), first.offset + start(part) * bytes),
                    1,
                )
            };
            let all = concatenate(builder, (0..count).map(load).collect());
            for field in fields {
                let place = |it: i64| (it / lanes * lanes + it - start(it / lanes)) as u32;
                let order: Vec<u32> =
                    (0..lanes).map(|lane| place(lane * count + element(field))).collect();
                define(field, builder.shuffle(all, all.ty().poison(), &order));
            }
        }
    }

    /// The lowest address of a field's lanes, and what puts a vector into the order of memory.
    fn consecutive(
        &self,
        cluster: &Cluster,
        field: &Field,
        is_reversed: bool,
    ) -> (Value, impl Fn(Value) -> Value) {
        let (builder, lanes) = (self.values.builder, self.values.lanes);
        let back = if is_reversed { i64::from(lanes - 1) * field.bytes } else { 0 };
        let order = move |it: Value| {
            if is_reversed {
                builder.shuffle(it, it, &(0..lanes).rev().collect::<Vec<_>>())
            } else {
                it
            }
        };
        (self.at(self.origin(cluster), field.offset - back), order)
    }

    fn private(&self, cluster: &Cluster, field: &Field) -> Value {
        self.at(self.origin(cluster), self.shift(cluster, field.offset))
    }

    /// The bytes in memory that stand for `offset` bytes of the source's array.
    fn shift(&self, cluster: &Cluster, offset: i64) -> i64 {
        let is_private = self.values.body.memory.array_of(cluster.stream).role.is_private();
        if is_private { offset * i64::from(self.values.lanes) } else { offset }
    }

    /// The first lane's address for offset zero, leaving out what only an index says.
    fn origin(&self, cluster: &Cluster) -> Value {
        let (values, builder, memory) =
            (self.values, self.values.builder, &self.values.body.memory);
        let (stream, array) = (&memory[cluster.stream], memory.array_of(cluster.stream));
        let (moving, fixed) = stream.position.split(|atom| values.body.varies(atom));
        let position =
            if lane_stride(values.body, &moving).is_some() { &stream.position } else { &fixed };
        let (changing, invariant) =
            (position * self.shift(cluster, 1)).split(|atom| !atom.is_invariant());
        let parts = [invariant, changing].map(|part| values.evaluate(&part, false));
        match self
            .origins
            .get(&stream.array)
            .copied()
            .or_else(|| array.base.map(|base| values.get(base)))
        {
            Some(base) => {
                parts.into_iter().fold(base, |address, part| builder.byte_gep(address, part))
            }
            None => builder.cast(
                Opcode::IntToPtr,
                builder.binary(Opcode::Add, parts[0], parts[1]),
                builder.context().pointer_type(),
            ),
        }
    }

    /// Each lane's address for offset zero. Inactive lanes get `spare`.
    fn addresses(&self, cluster: &Cluster, mask: Mask, spare: Value) -> Vec<Value> {
        let (values, builder, body) = (self.values, self.values.builder, self.values.body);
        let (origin, wide) = (self.origin(cluster), values.prologue.wide());
        let moving = body.memory[cluster.stream].position.split(|atom| body.varies(atom)).0;
        let is_private = body.memory.array_of(cluster.stream).role.is_private();
        let own =
            |lane: u32| if is_private { i64::from(lane) * cluster.fields[0].bytes } else { 0 };
        let stride = lane_stride(body, &moving)
            .map(|it| values.evaluate(&(&it * self.shift(cluster, 1)), false));
        let index = moving.divided(moving.content()).expect("the lanes differ");
        let scale = stride.unwrap_or(wide.const_int(self.shift(cluster, moving.content())));
        let lanes = 0..values.lanes;
        if let Some(mask) = mask {
            let steps = if stride.is_some() {
                values.places(wide)
            } else {
                widen(builder, values.index(&index))
            };
            let own = Value::const_vector(
                &lanes.clone().map(|lane| wide.const_int(own(lane))).collect::<Vec<_>>(),
            );
            let offsets = builder.binary(
                Opcode::Add,
                builder.binary(Opcode::Mul, steps, values.spread(scale)),
                own,
            );
            let spare =
                values.spread(self.at(spare, -self.shift(cluster, cluster.fields[0].offset)));
            let spilled = self
                .locals
                .spill(builder, builder.select(mask, builder.byte_gep(origin, offsets), spare));
            return lanes
                .map(|lane| spilled.get_lane(builder, wide.const_int(lane.into())))
                .collect();
        }
        let spilled = stride.is_none().then(|| {
            *self
                .indices
                .borrow_mut()
                .entry(index.clone())
                .or_insert_with(|| self.locals.spill(builder, values.index(&index)))
        });
        let address = |lane: u32| {
            let number = wide.const_int(lane.into());
            let steps = match (spilled, values.live) {
                (Some(spilled), _) => widen(builder, spilled.get_lane(builder, number)),
                (None, Some(live)) => builder.select(
                    builder.icmp(IntPredicate::Slt, number, live),
                    number,
                    wide.null(),
                ),
                (None, None) => number,
            };
            self.at(builder.byte_gep(origin, builder.binary(Opcode::Mul, steps, scale)), own(lane))
        };
        lanes.map(address).collect()
    }

    fn at(&self, address: Value, offset: i64) -> Value {
        self.values.builder.byte_gep(address, self.values.prologue.number(offset))
    }

    /// What inactive lanes load.
    fn zeros(&self) -> Value {
        let module = self.locals.0.function().module();
        let contents = module.context().int_type(8).array(WIDEST_CLUSTER as u64).null();
        module.global(ZEROS).unwrap_or_else(|| module.add_constant(ZEROS, contents))
    }
}

fn number_type(builder: &Builder, field: &Field) -> Type {
    if field.ty.is_pointer() { builder.context().int_type(64) } else { field.ty }
}

fn element_of(builder: &Builder, piece: &Piece) -> Type {
    number_type(builder, piece.fields[0].as_ref().expect("a piece starts with a field"))
}

/// Vectors of one type, end to end, and poison up to a power of two of them.
fn concatenate(builder: &Builder, mut parts: Vec<Value>) -> Value {
    if let (ty, Some(1)) = (parts[0].ty(), parts[0].ty().lanes()) {
        let empty = ty.element().expect("it is a vector").vector(parts.len() as u32).poison();
        let insert = |all, (lane, part): (u32, Value)| {
            builder.insert_element(all, builder.extract_element(part, 0), lane)
        };
        return (0..).zip(parts).fold(empty, insert);
    }
    parts.resize(parts.len().next_power_of_two(), parts[0].ty().poison());
    while parts.len() > 1 {
        let order: Vec<u32> = (0..2 * parts[0].ty().lanes().expect("it is a vector")).collect();
        parts = parts.chunks(2).map(|pair| builder.shuffle(pair[0], pair[1], &order)).collect();
    }
    parts[0]
}

/// Transposes each square of `n` rows by `n` neighbouring lanes, where `n` is a power of two.
fn transpose(builder: &Builder, mut rows: Vec<Value>) -> Vec<Value> {
    let (count, lanes) = (rows.len() as u32, rows[0].ty().lanes().expect("they are vectors"));
    for _ in 0..count.ilog2() {
        let interleave = |row: u32| {
            let source = |lane: u32| {
                lane / count * count + row % 2 * count / 2 + lane % count / 2 + lane % 2 * lanes
            };
            let order: Vec<u32> = (0..lanes).map(source).collect();
            builder.shuffle(rows[row as usize / 2], rows[(row + count) as usize / 2], &order)
        };
        rows = (0..count).map(interleave).collect();
    }
    rows
}
