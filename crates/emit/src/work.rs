//! One statement at every point of the register tile: row after row, a vector at a time.

use std::collections::BTreeMap;

use heddle_llvm::{Opcode, Value};
use heddle_scop::{Access, Affine, Comparison, Operation, Storage, Subscript, ValueId};

use crate::conditions::{conjuncts, gate};
use crate::generator::{Generator, llvm_type};
use crate::memory::Element;
use crate::program::{JAM, LANE, ONE_LANE, Work};

/// One vector of one row, and what has been computed for it.
pub(crate) struct Point<'a> {
    pub work: &'a Work,
    /// `None` inside a loop over the rows.
    pub row: Option<i64>,
    /// `None` inside a loop over single lanes.
    pub first_lane: Option<i64>,
    /// The lanes that run, if not all do. Some lane of the row always runs.
    pub mask: Option<Value>,
    /// Whether all points of the tile run, and clamped subscripts have their affine form.
    pub is_whole: bool,
    pub values: BTreeMap<ValueId, Value>,
    /// The members of each call's result, by the first node that needed it.
    pub calls: Vec<(ValueId, Vec<Value>)>,
}

impl<'a> Point<'a> {
    pub fn new(
        work: &'a Work,
        row: Option<i64>,
        first_lane: Option<i64>,
        mask: Option<Value>,
        is_whole: bool,
    ) -> Self {
        Self { work, row, first_lane, mask, is_whole, values: BTreeMap::new(), calls: Vec::new() }
    }

    /// `function` here, with `LANE` counting from this vector's first lane.
    pub fn localize(&self, function: &Affine) -> Affine {
        function.map_counters(|variable| match variable {
            JAM => self.row.map_or(Affine::counter(JAM), Affine::constant),
            LANE => self
                .first_lane
                .map_or(Affine::counter(ONE_LANE), |first| Affine::counter(LANE) + first),
            level => Affine::counter(level),
        })
    }
}

/// `function` in one lane.
pub(crate) fn in_lane(function: &Affine, lane: i64) -> Affine {
    function.map_counters(|v| if v == LANE { Affine::constant(lane) } else { Affine::counter(v) })
}

impl Generator<'_> {
    pub fn work(&mut self, work: &Work) {
        if work.statement.line != 0 {
            self.builder.set_location(self.function.line(work.statement.line));
        }
        match self.tile.is_whole {
            _ if work.whole.is_empty() => self.whole_tile(work),
            Some(true) => self.whole_tile(work),
            Some(false) => self.masked_tile(work),
            None => {
                let is_whole = self.all_hold(&work.whole);
                self.either(is_whole, |g| g.whole_tile(work), |g| g.masked_tile(work));
            }
        }
    }

    pub fn first_lanes(&self) -> impl Iterator<Item = i64> + Clone + use<> {
        let width = self.tile.width;
        (0..self.tile.vectors).map(move |vector| vector * width)
    }

    fn whole_tile(&mut self, work: &Work) {
        self.lookahead = work.lookahead;
        self.open_columns(work);
        for row in 0..self.tile.rows {
            for first_lane in self.first_lanes() {
                self.run(&mut Point::new(work, Some(row), Some(first_lane), None, true));
            }
        }
        self.close_columns(work);
        self.passed_down.clear();
        self.lookahead = None;
    }

    pub fn run(&mut self, point: &mut Point<'_>) {
        let Some(gate) = gate(point.work).filter(|_| self.columns.is_empty()) else {
            return self.perform(point);
        };
        let opens = self.value(point, gate);
        let active = self.logical_and(point.mask, opens);
        self.when(self.any(active), |generator| generator.perform(point));
    }

    /// Everything is computed before anything is stored.
    fn perform(&mut self, point: &mut Point<'_>) {
        let statement = &point.work.statement;
        for (id, node) in statement.values.iter() {
            if matches!(node.operation, Operation::Call { .. }) && !point.work.pads {
                match self.skipped_calls.zip(node.when) {
                    Some((skipped, when)) => self.skip_call(point, id, when, skipped),
                    None => _ = self.value(point, id),
                }
            }
        }
        let mut stores = Vec::new();
        for store in &statement.stores {
            let array = self.unit.scop.arrays.get(store.access.array.0);
            if array.is_none_or(|array| array.storage != Storage::Effect) {
                let when = store.when.map(|when| self.value(point, when));
                let element = self.element(point, &store.access);
                stores.push((&store.access, element, self.value(point, store.value), when));
            }
        }
        for (access, element, value, when) in stores {
            if let Some((row, first_lane)) = point.row.zip(point.first_lane)
                && self.columns.handles(access)
            {
                self.set_column(access, row, first_lane, value);
                continue;
            }
            if self.is_replaced_below(point, access) {
                self.passed_down.push((element.access, value));
                continue;
            }
            match when {
                Some(uniform) if uniform.ty().lanes().is_none() => {
                    let runs = self.logical_and(point.mask.map(|mask| self.any(mask)), uniform);
                    self.when(runs, |generator| generator.store(&element, value, point.mask));
                }
                // Masked stores are slow on many processors, and data often masks all lanes.
                Some(_) => {
                    let active = self.active(point.mask, when);
                    let runs = active.map_or(self.truth(true), |active| self.any(active));
                    self.when(runs, |generator| generator.store(&element, value, active));
                }
                None => self.store(&element, value, point.mask),
            }
        }
    }

    /// Whether the next row of a whole tile is sure to store to the same element. No pass after
    /// ours would remove this store if a row has several.
    fn is_replaced_below(&self, point: &Point<'_>, access: &Access) -> bool {
        let work = point.work;
        let is_fixed = |it: &Subscript| matches!(it, Subscript::Affine(it) if it.slope(JAM) == 0);
        let stands_alone =
            |(other, _): &(&Access, _)| *other == access || !other.may_share_field(access);
        point.is_whole
            && point.row.is_some_and(|row| row + 1 < self.tile.rows)
            && !self.is_in_registers(access)
            && access.subscripts.iter().all(is_fixed)
            && gate(work).is_none()
            && work.statement.stores.iter().all(|store| store.when.is_none())
            && work.accesses().iter().all(stands_alone)
    }

    /// Notes the lanes in which a rare call may be due, and goes on as if it were not.
    fn skip_call(&mut self, point: &mut Point<'_>, call: ValueId, when: ValueId, skipped: Value) {
        let values = &point.work.statement.values;
        // Not-a-number is rare enough by itself, and the choices that hang on its test then fold.
        let tests_nan =
            |id: &ValueId| values[*id].operation == Operation::Compare(Comparison::FUno);
        let omen = conjuncts(values, when).into_iter().find(tests_nan).unwrap_or(when);
        let due = self.value(point, omen);
        let due = self.broadcast(due);
        let so_far = self.builder.load(due.ty(), skipped, 1);
        self.builder.store(
            self.builder.binary(Opcode::Or, so_far, self.builder.freeze(due)),
            skipped,
            1,
        );
        point.values.extend([omen, when].map(|id| (id, self.truth(false))));
        point.values.insert(call, llvm_type(self.context, values[call].ty).null());
    }

    /// Evaluates an access's subscripts as far as they are not affine.
    pub fn element(&mut self, point: &mut Point<'_>, access: &Access) -> Element {
        let mut element = Element {
            access: access.map_affine(&|f| point.localize(f)),
            computed: BTreeMap::new(),
        };
        for subscript in &mut element.access.subscripts {
            match subscript {
                Subscript::Computed { interior: Some(interior), .. }
                    if point.is_whole && !point.work.whole.is_empty() =>
                {
                    *subscript = Subscript::Affine(interior.position.clone());
                }
                Subscript::Computed { value, .. } => {
                    element.computed.insert(*value, self.value(point, *value));
                }
                Subscript::Affine(_) | Subscript::Modulo(..) => {}
            }
        }
        element
    }

    /// The lanes of `mask` in which `when` holds too.
    pub fn active(&self, mask: Option<Value>, when: Option<Value>) -> Option<Value> {
        when.map(|when| self.logical_and(mask, when)).or(mask)
    }

    /// `second` may be poison where `first` is false.
    fn logical_and(&self, first: Option<Value>, second: Value) -> Value {
        first.map_or(second, |first| {
            let [first, second] = self.alike([first, second]);
            self.builder.select(first, second, second.ty().null())
        })
    }

    pub fn any(&self, mask: Value) -> Value {
        match mask.ty().lanes() {
            Some(_) => self.builder.intrinsic("llvm.vector.reduce.or", &[mask.ty()], &[mask]),
            None => mask,
        }
    }

    pub fn broadcast(&self, value: Value) -> Value {
        match value.ty().lanes() {
            Some(_) => value,
            None => self.builder.splat(value, self.tile.width as u32),
        }
    }

    /// All as vectors, if any is one.
    pub fn alike<T: AsMut<[Value]>>(&self, mut values: T) -> T {
        if values.as_mut().iter().any(|value| value.ty().lanes().is_some()) {
            values.as_mut().iter_mut().for_each(|value| *value = self.broadcast(*value));
        }
        values
    }

    /// One lane of a vector; a scalar is the same in all.
    pub fn lane(&self, value: Value, lane: i64) -> Value {
        match value.ty().lanes() {
            Some(_) => self.builder.extract_element(value, lane as u32),
            None => value,
        }
    }

    pub fn vector_of(&self, lanes: &[Value]) -> Value {
        let empty = lanes[0].ty().vector(lanes.len() as u32).poison();
        (0..)
            .zip(lanes)
            .fold(empty, |all, (lane, &value)| self.builder.insert_element(all, value, lane))
    }
}
