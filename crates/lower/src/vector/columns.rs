//! Square register tiles whose lanes cross memory while their jammed rows follow it.
//!
//! Each lane's run of elements is loaded as one vector, and the tile is transposed in registers.
//! Stores wait until the tile is complete and go back the same way. Meanwhile every read looks
//! first among the elements in registers, which passes a recurrence from lane to lane.

use std::collections::{HashMap, HashSet};

use heddle_scop::{Access, Affine, Storage, Subscript};

use super::arrays::{Element, Spread};
use super::memory::Memory;
use crate::builder::Builder;
use crate::code::Work;
use crate::counter::{Counter, at_offsets};
use crate::program::{Type, Value, Variable};

type Scalar = heddle_scop::Type;

/// The state of one tile.
#[derive(Default)]
pub(super) struct Columns {
    /// The accesses that go through it.
    accesses: Vec<Access>,
    /// The newest value of single elements: a scalar, or a vector and a lane.
    cells: HashMap<Access, (Value, i64)>,
    /// The stored columns that the next tile needs: an access, a row, a first lane and their place.
    carried: Vec<(Access, i64, i64, Variable)>,
}

impl Columns {
    /// Chooses the accesses to transpose, and loads those that the tile's stores do not supply.
    /// In a run of tiles that may hand their stores on, `first_of_run` says whether this is the first.
    pub fn open(memory: &mut Memory<'_>, work: &Work, first_of_run: Option<Value>) -> Self {
        let mut columns = Self { accesses: crossing(memory, work), ..Self::default() };
        if columns.is_empty() {
            return columns;
        }
        let (side, statement) = (memory.tile().width, &work.statement);
        let points = || (0..side).flat_map(|row| (0..side).map(move |lane| (row, lane)));
        let stored: HashMap<Access, i64> = statement
            .writes()
            .filter(|write| columns.handles(write))
            .flat_map(|write| points().map(move |(row, lane)| (cell(write, row, lane), row)))
            .collect();
        for (id, read) in work.used_reads() {
            let is_missing = |&(row, lane): &(i64, i64)| {
                let cell = cell(read, row, lane);
                !columns.cells.contains_key(&cell)
                    && stored.get(&cell).is_none_or(|&written| written >= row)
            };
            if columns.handles(read)
                && 4 * points().filter(is_missing).count() as i64 > 3 * side * side
            {
                columns.load(memory, read, statement.values[id].ty);
            }
        }
        if let Some(is_first) = first_of_run {
            columns.take_over(memory, work, is_first);
        }
        columns
    }

    /// Writes back what the tile has stored.
    pub fn close(mut self, memory: &mut Memory<'_>, work: &Work) {
        let (builder, tile) = (memory.builder, memory.tile());
        for store in &work.statement.stores {
            if !self.handles(&store.access) {
                continue;
            }
            let ty = work.statement.values[store.value].ty;
            for (access, row, first, variable) in self.carried.clone() {
                if access == store.access {
                    builder.write(variable, self.read(memory, &access, (row, first), ty));
                }
            }
            for first in tile.first_lanes() {
                let column = |row| self.read(memory, &store.access, (row, first), ty);
                let runs = transpose(builder, (0..tile.rows).map(column).collect());
                for (lane, run) in (first..).zip(runs) {
                    memory.store(&run_of(&store.access, lane, ty), run, None);
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    pub fn handles(&self, access: &Access) -> bool {
        self.accesses.contains(access)
    }

    /// The vector that `access` reads in one row.
    pub fn read(
        &mut self,
        memory: &mut Memory<'_>,
        access: &Access,
        (row, first_lane): (i64, i64),
        ty: Scalar,
    ) -> Value {
        let (builder, width) = (memory.builder, memory.tile().width);
        let cells: Vec<Access> =
            (0..width).map(|lane| cell(access, row, first_lane + lane)).collect();
        let mut vector = Value::Poison(Type::vector(ty, width));
        let (mut loaded, mut merged) = (Vec::new(), HashSet::new());
        for (lane, cell) in cells.iter().enumerate() {
            if !self.cells.contains_key(cell) {
                self.cells
                    .insert(cell.clone(), (memory.load_all(&Element::new(cell.clone(), ty)), 0));
                loaded.push(lane);
            }
        }
        let sources: Vec<(Value, i64)> = cells.iter().map(|cell| self.cells[cell]).collect();
        for (lane, &(source, _)) in (0..).zip(&sources) {
            if !source.is_vector() {
                vector = builder.insert(vector, source, Value::int(lane));
            } else if merged.insert(source) {
                let pick = |(own, &(from, index)): (i64, &(Value, i64))| {
                    if from == source { width + index } else { own }
                };
                vector = builder.shuffle(vector, source, (0..).zip(&sources).map(pick));
            }
        }
        // The rows above and below the tile are streams too.
        if let [lane] = loaded[..]
            && row == memory.tile().rows / 2
        {
            memory.transfers.prefetch(&Element::new(cells[lane].clone(), ty));
        }
        // A later read of most of these is one shuffle.
        if 2 * loaded.len() > cells.len() {
            self.cells
                .extend(loaded.into_iter().map(|it| (cells[it].clone(), (vector, it as i64))));
        }
        vector
    }

    pub fn write(&mut self, access: &Access, (row, first_lane): (i64, i64), vector: Value) {
        for lane in 0..vector.ty().lanes.map_or(0, i64::from) {
            self.cells.insert(cell(access, row, first_lane + lane), (vector, lane));
        }
    }

    fn load(&mut self, memory: &mut Memory<'_>, access: &Access, ty: Scalar) {
        let tile = memory.tile();
        for first in tile.first_lanes() {
            let lanes = first..first + tile.width;
            let runs = lanes.map(|lane| memory.load_all(&run_of(access, lane, ty))).collect();
            for (row, column) in (0..).zip(transpose(memory.builder, runs)) {
                self.write(access, (row, first), column);
            }
        }
    }

    /// Gets the last columns of the previous tile from registers. A trip through memory would
    /// lengthen the recurrence by a transposition and a gather.
    fn take_over(&mut self, memory: &mut Memory<'_>, work: &Work, is_first: Value) {
        let (builder, tile) = (memory.builder, memory.tile());
        let rows = || 0..tile.rows;
        let points =
            || rows().flat_map(|row| (0..tile.vectors * tile.width).map(move |it| (row, it)));
        let reads = work.used_reads().into_iter().filter(|(_, read)| self.handles(read));
        let read: HashSet<Access> =
            reads.flat_map(|(_, read)| points().map(|(row, lane)| cell(read, row, lane))).collect();
        for store in &work.statement.stores {
            let ty = work.statement.values[store.value].ty;
            for (row, first) in rows().flat_map(|row| tile.first_lanes().map(move |it| (row, it))) {
                let earlier = |lane| (lane, cell(&store.access, row - tile.rows, first + lane));
                let needed: Vec<(i64, Access)> =
                    (0..tile.width).map(earlier).filter(|(_, cell)| read.contains(cell)).collect();
                if needed.is_empty() || !self.handles(&store.access) {
                    continue;
                }
                let vector = Type::vector(ty, tile.width);
                let variable = builder.variable(vector);
                builder.when(is_first, || {
                    let gathered = needed.iter().fold(vector.zero(), |all, (lane, cell)| {
                        let scalar = memory.load_all(&Element::new(cell.clone(), ty));
                        builder.insert(all, scalar, Value::int(*lane))
                    });
                    builder.write(variable, gathered);
                });
                let column = builder.read(variable);
                self.cells.extend(needed.into_iter().map(|(lane, cell)| (cell, (column, lane))));
                self.carried.push((store.access.clone(), row, first, variable));
            }
        }
    }
}

/// The unconditional accesses that cross memory. Equal cells must be the only way to reach one
/// element, so a written array qualifies only if all its accesses differ by constants.
pub(super) fn crossing(memory: &Memory<'_>, work: &Work) -> Vec<Access> {
    let (tile, statement) = (memory.tile(), &work.statement);
    if tile.rows != tile.width || tile.width < 4 {
        return Vec::new();
    }
    let values = &statement.values;
    let reads = work.used_reads().into_iter().map(|(id, it)| (it, values[id].ty, values[id].when));
    let writes = statement.stores.iter().map(|it| (&it.access, values[it.value].ty, it.when));
    let all: Vec<(&Access, bool)> = reads
        .chain(writes)
        .map(|(access, ty, when)| (access, when.is_none() && crosses(memory, access, ty)))
        .collect();

    let qualifies = |access: &Access| {
        let mut others = all.iter().filter(|(other, _)| other.array == access.array);
        if statement.writes().any(|write| write.array == access.array) {
            others.all(|&(other, crosses)| crosses && other.is_shift_of(access))
        } else {
            others.all(|&(other, crosses)| crosses || other != access)
        }
    };
    all.iter().map(|&(access, _)| access).filter(|it| qualifies(it)).cloned().collect()
}

fn crosses(memory: &Memory<'_>, access: &Access, ty: Scalar) -> bool {
    let arrays = memory.arrays();
    let across = Element::new(Counter::Jam.replace_in(access, &Affine::constant(0)), ty);
    !arrays.is_in_registers(access)
        && !arrays.is_on_stack(access)
        && arrays.storage(access) != Some(Storage::Effect)
        && access.subscripts.iter().all(|it| matches!(it, Subscript::Affine(_)))
        && matches!(arrays.spread(&across), Spread::Strided(_) | Spread::Scattered)
        && matches!(arrays.spread(&run_of(access, 0, ty)), Spread::Ascending | Spread::Descending)
}

fn cell(access: &Access, row: i64, lane: i64) -> Access {
    access.map_affine(&|it| at_offsets(it, &Affine::constant(row), &Affine::constant(lane)))
}

/// The elements that one lane visits, as the lanes of a vector.
fn run_of(access: &Access, lane: i64, ty: Scalar) -> Element {
    let (row, lane) = (Counter::Lane.affine(), Affine::constant(lane));
    Element::new(access.map_affine(&|function| at_offsets(function, &row, &lane)), ty)
}

/// Swaps the off-diagonal blocks of ever larger squares.
fn transpose(builder: &Builder, mut vectors: Vec<Value>) -> Vec<Value> {
    let side = vectors.len() as i64;
    vectors.iter_mut().for_each(|vector| *vector = builder.broadcast(*vector, side));
    for block in (0..side.ilog2()).map(|stage| 1 << stage) {
        let lanes = |shift: i64| {
            (0..side)
                .map(move |k| if k & block == 0 { k + shift } else { side + k + shift - block })
        };
        for upper in (0..side).filter(|row| row & block == 0) {
            let pair = [upper, upper + block].map(|row| row as usize);
            let [first, second] = pair.map(|row| vectors[row]);
            vectors[pair[0]] = builder.shuffle(first, second, lanes(0));
            vectors[pair[1]] = builder.shuffle(first, second, lanes(block));
        }
    }
    vectors
}
