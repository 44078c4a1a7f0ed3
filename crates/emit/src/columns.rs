//! Square register tiles whose lanes cross memory while their jammed rows follow it.
//!
//! Each lane's run of elements is loaded as one vector, and the tile is transposed in registers.
//! Stores wait until the tile is complete and go back the same way. Meanwhile every read looks
//! first among the elements in registers, which passes a recurrence from lane to lane.

use std::collections::{BTreeMap, HashMap, HashSet};

use heddle_llvm::{Type, Value};
use heddle_scop::{Access, Affine, Subscript};

use crate::generator::{Generator, llvm_type};
use crate::memory::{Element, Spread};
use crate::program::{JAM, LANE, Layout, Work};

/// The state of one tile.
#[derive(Default)]
pub(crate) struct Columns {
    /// The accesses that go through it.
    accesses: Vec<Access>,
    /// The newest value of single elements: a scalar, or a vector and a lane.
    cells: HashMap<Access, (Value, u32)>,
    /// The stored columns that the next tile needs: an access, a row, a first lane and a slot.
    carried: Vec<(Access, i64, i64, Value)>,
}

impl Columns {
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    pub fn handles(&self, access: &Access) -> bool {
        self.accesses.contains(access)
    }
}

/// `access` with the tile's two offsets replaced.
fn at(access: &Access, row: Affine, lane: Affine) -> Access {
    access.map_affine(&|function| {
        function.map_counters(|variable| match variable {
            JAM => row.clone(),
            LANE => lane.clone(),
            level => Affine::counter(level),
        })
    })
}

fn cell(access: &Access, row: i64, lane: i64) -> Access {
    at(access, Affine::constant(row), Affine::constant(lane))
}

/// The elements that one lane visits, as the lanes of a vector.
fn run_of(access: &Access, lane: i64) -> Element {
    let access = at(access, Affine::counter(LANE), Affine::constant(lane));
    Element { access, computed: BTreeMap::new() }
}

impl Generator<'_> {
    /// Chooses the accesses to transpose, and loads those that the tile's stores do not supply.
    pub fn open_columns(&mut self, work: &Work) {
        self.columns = Columns { accesses: self.crossing(work), ..Columns::default() };
        let (side, statement) = (self.tile.width, &work.statement);
        let points = || (0..side).flat_map(|row| (0..side).map(move |lane| (row, lane)));
        let stored: HashMap<Access, i64> = statement
            .writes()
            .filter(|write| self.columns.handles(write))
            .flat_map(|write| points().map(move |(row, lane)| (cell(write, row, lane), row)))
            .collect();
        for (id, read) in work.used_reads() {
            let is_missing = |&(row, lane): &(i64, i64)| {
                let cell = cell(read, row, lane);
                !self.columns.cells.contains_key(&cell)
                    && stored.get(&cell).is_none_or(|&written| written >= row)
            };
            if self.columns.handles(read)
                && 4 * points().filter(is_missing).count() as i64 > 3 * side * side
            {
                self.load_columns(read, llvm_type(self.context, statement.values[id].ty));
            }
        }
        if let Some(is_first) = self.first_of_run.filter(|_| !self.columns.is_empty()) {
            self.take_over_columns(work, is_first);
        }
    }

    /// Gets the last columns of the previous tile from registers. A trip through memory would
    /// lengthen the recurrence by a transposition and a gather.
    fn take_over_columns(&mut self, work: &Work, is_first: Value) {
        let (rows, width) = (self.tile.rows, self.tile.width);
        let points = || {
            (0..rows).flat_map(|row| (0..self.tile.vectors * width).map(move |lane| (row, lane)))
        };
        let reads = work.used_reads().into_iter().filter(|(_, read)| self.columns.handles(read));
        let read: HashSet<Access> =
            reads.flat_map(|(_, read)| points().map(|(row, lane)| cell(read, row, lane))).collect();
        for store in &work.statement.stores {
            let ty = llvm_type(self.context, work.statement.values[store.value].ty);
            let columns =
                (0..rows).flat_map(|row| self.first_lanes().map(move |first| (row, first)));
            for (row, first) in columns.collect::<Vec<_>>() {
                let cells = (0..width)
                    .map(|lane| (lane as u32, cell(&store.access, row - rows, first + lane)));
                let needed: Vec<(u32, Access)> =
                    cells.filter(|(_, cell)| read.contains(cell)).collect();
                if needed.is_empty() || !self.columns.handles(&store.access) {
                    continue;
                }
                let vector = ty.vector(width as u32);
                let slot = self.stack_slot(vector);
                self.when(is_first, |generator| {
                    let gathered = needed.iter().fold(vector.null(), |all, (lane, cell)| {
                        let scalar = generator.load_cell(cell, ty);
                        generator.builder.insert_element(all, scalar, *lane)
                    });
                    generator.builder.store(gathered, slot, 1);
                });
                let column = self.builder.load(vector, slot, 1);
                self.columns
                    .cells
                    .extend(needed.into_iter().map(|(lane, cell)| (cell, (column, lane))));
                self.columns.carried.push((store.access.clone(), row, first, slot));
            }
        }
    }

    fn load_cell(&mut self, cell: &Access, ty: Type) -> Value {
        self.load(&Element { access: cell.clone(), computed: BTreeMap::new() }, ty, None, true)
    }

    /// Writes back what the tile has stored.
    pub fn close_columns(&mut self, work: &Work) {
        for store in &work.statement.stores {
            if !self.columns.handles(&store.access) {
                continue;
            }
            let ty = llvm_type(self.context, work.statement.values[store.value].ty);
            for (access, row, first, slot) in self.columns.carried.clone() {
                if access == store.access {
                    let column = self.column(&access, row, first, ty);
                    self.builder.store(column, slot, 1);
                }
            }
            for first in self.first_lanes() {
                let rows = 0..self.tile.rows;
                let columns = rows.map(|row| self.column(&store.access, row, first, ty)).collect();
                for (lane, run) in (first..).zip(self.transpose(columns)) {
                    self.store(&run_of(&store.access, lane), run, None);
                }
            }
        }
        self.columns = Columns::default();
    }

    /// The vector that `access` reads in one row.
    pub fn column(&mut self, access: &Access, row: i64, first_lane: i64, ty: Type) -> Value {
        let width = self.tile.width as u32;
        let cells: Vec<Access> =
            (0..width).map(|lane| cell(access, row, first_lane + i64::from(lane))).collect();
        let mut vector = ty.vector(width).poison();
        let (mut loaded, mut merged) = (Vec::new(), HashSet::new());
        for (lane, cell) in (0..).zip(&cells) {
            if !self.columns.cells.contains_key(cell) {
                let scalar = self.load_cell(cell, ty);
                self.columns.cells.insert(cell.clone(), (scalar, 0));
                loaded.push(lane);
            }
        }
        let sources: Vec<(Value, u32)> = cells.iter().map(|c| self.columns.cells[c]).collect();
        for (lane, &(source, _)) in (0..).zip(&sources) {
            if source.ty().lanes().is_none() {
                vector = self.builder.insert_element(vector, source, lane);
            } else if merged.insert(source) {
                let pick = |(own, &(from, index)): (u32, &(Value, u32))| {
                    if from == source { width + index } else { own }
                };
                let lanes: Vec<u32> = (0..).zip(&sources).map(pick).collect();
                vector = self.builder.shuffle(vector, source, &lanes);
            }
        }
        // The rows above and below the tile are streams too.
        if let [lane] = loaded[..]
            && row == self.tile.rows / 2
        {
            self.prefetch(&Element {
                access: cells[lane as usize].clone(),
                computed: BTreeMap::new(),
            });
        }
        // A later read of most of these is one shuffle.
        if 2 * loaded.len() > cells.len() {
            for lane in loaded {
                self.columns.cells.insert(cells[lane as usize].clone(), (vector, lane));
            }
        }
        vector
    }

    pub fn set_column(&mut self, access: &Access, row: i64, first_lane: i64, value: Value) {
        let vector = self.broadcast(value);
        for lane in 0..self.tile.width {
            self.columns.cells.insert(cell(access, row, first_lane + lane), (vector, lane as u32));
        }
    }

    fn load_columns(&mut self, access: &Access, ty: Type) {
        for first in self.first_lanes() {
            let lanes = first..first + self.tile.width;
            let runs = lanes.map(|lane| self.load(&run_of(access, lane), ty, None, true)).collect();
            for (row, column) in (0..).zip(self.transpose(runs)) {
                self.set_column(access, row, first, column);
            }
        }
    }

    /// Swaps the off-diagonal blocks of ever larger squares.
    fn transpose(&self, mut vectors: Vec<Value>) -> Vec<Value> {
        let side = vectors.len() as u32;
        for block in (0..side.ilog2()).map(|stage| 1 << stage) {
            let lanes = |shift: u32| -> Vec<u32> {
                let pick =
                    |k: u32| if k & block == 0 { k + shift } else { side + k + shift - block };
                (0..side).map(pick).collect()
            };
            for upper in (0..side).filter(|row| row & block == 0) {
                let pair = [upper, upper + block].map(|row| row as usize);
                let [first, second] = pair.map(|row| vectors[row]);
                vectors[pair[0]] = self.builder.shuffle(first, second, &lanes(0));
                vectors[pair[1]] = self.builder.shuffle(first, second, &lanes(block));
            }
        }
        vectors
    }

    /// The unconditional accesses that cross memory. Equal cells must be the only way to reach one
    /// element, so a written array qualifies only if all its accesses differ by constants.
    fn crossing(&self, work: &Work) -> Vec<Access> {
        if self.tile.rows != self.tile.width || self.tile.width < 4 {
            return Vec::new();
        }
        let statement = &work.statement;
        let reads = work.used_reads().into_iter().map(|(id, access)| {
            let node = &statement.values[id];
            (access, node.ty, node.when)
        });
        let writes = statement.stores.iter();
        let writes = writes.map(|s| (&s.access, statement.values[s.value].ty, s.when));
        let all: Vec<(&Access, bool)> = reads
            .chain(writes)
            .map(|(access, ty, when)| (access, when.is_none() && self.crosses(access, ty)))
            .collect();

        let qualifies = |access: &Access| {
            let mut others = all.iter().filter(|(other, _)| other.array == access.array);
            if statement.writes().any(|write| write.array == access.array) {
                others.all(|&(other, crosses)| crosses && other.is_shift_of(access))
            } else {
                others.all(|&(other, crosses)| crosses || other != access)
            }
        };
        all.iter().map(|&(access, _)| access).filter(|a| qualifies(a)).cloned().collect()
    }

    fn crosses(&self, access: &Access, ty: heddle_scop::Type) -> bool {
        let is_in_memory = match self.unit.program.scratch.get(&access.array) {
            Some(layout) => matches!(layout, Layout::Buffer(_)),
            None => self.unit.scop[access.array].storage != heddle_scop::Storage::Effect,
        };
        let is_affine = access.subscripts.iter().all(|s| matches!(s, Subscript::Affine(_)));
        let (ty, computed) = (llvm_type(self.context, ty), BTreeMap::new());
        let across = at(access, Affine::constant(0), Affine::counter(LANE));
        is_in_memory
            && is_affine
            && matches!(
                self.spread(&Element { access: across, computed }, ty),
                Spread::Strided(_) | Spread::Scattered
            )
            && matches!(self.spread(&run_of(access, 0), ty), Spread::Ascending | Spread::Descending)
    }
}
