//! Moves one element in each lane between memory and a vector. A masked lane touches nothing.

use std::cell::OnceCell;

use heddle_machine::LINE_BYTES;
use heddle_scop::{Storage, Subscript};

use super::arrays::{Arrays, Element, Spread};
use super::indices::Indices;
use super::point::Tile;
use super::records::Field;
use super::strided::Strided;
use crate::Target;
use crate::builder::Builder;
use crate::code::{Layout, Lookahead};
use crate::counter::Counter;
use crate::program::{Operation, Region, Type, Value};

pub(super) struct Transfers<'a> {
    builder: &'a Builder,
    indices: &'a Indices<'a>,
    pub target: Target<'a>,
    pub arrays: Arrays<'a>,
    pub tile: Tile,
    /// That of the whole tile being written.
    pub lookahead: Option<Lookahead>,
    /// Whether the tile being written is only partly inside its domain.
    pub is_at_edge: bool,
    /// Loops at levels below this one reuse memory from one iteration to the next.
    pub reuses_below: usize,
    /// Room for any one vector.
    lane_buffer: OnceCell<Value>,
}

impl<'a> Transfers<'a> {
    pub fn new(
        builder: &'a Builder,
        indices: &'a Indices<'a>,
        target: Target<'a>,
        arrays: Arrays<'a>,
    ) -> Self {
        Self {
            builder,
            indices,
            target,
            arrays,
            tile: Tile::SCALAR,
            lookahead: None,
            is_at_edge: false,
            reuses_below: 0,
            lane_buffer: OnceCell::new(),
        }
    }

    /// No loop around what is being written is parallel.
    pub fn reuse_memory(&mut self) {
        self.reuses_below = usize::MAX;
    }

    /// `is_certain` says that the load runs wherever its statement does.
    pub fn load(&mut self, element: &Element, mask: Option<Value>, is_certain: bool) -> Value {
        let (builder, width) = (self.builder, self.tile.width);
        let (region, vector) =
            (self.arrays.region(&element.access), Type::vector(element.ty, width));
        match self.arrays.spread(element) {
            Spread::Uniform => self.load_lane(element, 0, mask.map(|mask| builder.any(mask))),
            Spread::Strided(stride) if mask.is_none() && self.target.may_read_gaps => {
                self.strided(element, self.address(element, 0, None), stride).load(0, 1)
            }
            Spread::Strided(stride) if self.target.machine.has_fast_masks() => {
                self.strided(element, self.start(element, 0, mask), stride).load_between_gaps(mask)
            }
            Spread::Strided(_) | Spread::Scattered if self.rolls(element, mask) => {
                let buffer = self.each_lane(element, mask, |this, element, runs, place| {
                    let value = this.load_lane(element, 0, runs);
                    builder.perform(Operation::Store(Region::Private), &[value, place]);
                });
                builder.define(Operation::Load(Region::Private), &[buffer], vector)
            }
            Spread::Strided(_) | Spread::Scattered => {
                let lane = |lane| self.load_lane(element, lane, self.runs(mask, lane));
                builder.vector_of(&(0..width).map(lane).collect::<Vec<_>>())
            }
            spread @ (Spread::Ascending | Spread::Descending) => {
                let start =
                    self.start(element, self.lowest_lane(spread), mask.filter(|_| !is_certain));
                let mask = mask.map(|mask| self.in_memory_order(mask, spread));
                let operands: Vec<Value> = [start].into_iter().chain(mask).collect();
                self.in_memory_order(
                    builder.define(Operation::Load(region), &operands, vector),
                    spread,
                )
            }
        }
    }

    /// Some lane of the row must run.
    pub fn store(&mut self, element: &Element, value: Value, mask: Option<Value>) {
        let (builder, width) = (self.builder, self.tile.width);
        match self.arrays.spread(element) {
            Spread::Strided(stride) if self.target.machine.has_fast_masks() => {
                let strided = self.strided(element, self.start(element, 0, None), stride);
                strided.store_between_gaps(builder.broadcast(value, width), mask);
            }
            Spread::Strided(_) | Spread::Scattered if self.rolls(element, mask) => {
                let operands = [builder.broadcast(value, width), self.lane_buffer()];
                builder.perform(Operation::Store(Region::Private), &operands);
                self.each_lane(element, mask, |this, element, runs, place| {
                    let load = Operation::Load(Region::Private);
                    this.store_lane(
                        element,
                        0,
                        builder.define(load, &[place], Type::of(element.ty)),
                        runs,
                    );
                });
            }
            Spread::Uniform | Spread::Strided(_) | Spread::Scattered => {
                for lane in 0..width {
                    let scalar = builder.lane(value, Value::int(lane));
                    self.store_lane(element, lane, scalar, self.runs(mask, lane));
                }
                if mask.is_some() {
                    self.reuse_memory();
                }
            }
            spread @ (Spread::Ascending | Spread::Descending) => {
                let start = self.start(element, self.lowest_lane(spread), None);
                let data = self.in_memory_order(value, spread);
                let mask = mask.map(|mask| self.in_memory_order(mask, spread));
                let operands: Vec<Value> = [data, start].into_iter().chain(mask).collect();
                builder.perform(Operation::Store(self.arrays.region(&element.access)), &operands);
            }
        }
        if let Some(Layout::Buffer(buffer)) = self.arrays.layout(&element.access) {
            self.reuses_below = self.reuses_below.max(buffer.private_levels);
        }
    }

    /// The records that `element` is a field of.
    pub fn records(&self, element: &Element, field: Field) -> Strided<'a> {
        let back = Value::int(-field.position * element.ty.bytes());
        self.strided(
            element,
            self.builder.offset(self.address(element, 0, None), back),
            field.stride,
        )
    }

    pub fn prefetch(&self, element: &Element) {
        let Some(Lookahead { counter, iterations, is_for_jumps }) = self.lookahead else { return };
        let moves = |it: &Subscript| matches!(it, Subscript::Affine(it) if counter.moves(it));
        let Some(dimension) = element.access.subscripts.iter().position(moves) else { return };
        let stride = self.arrays.strides(&element.access)[dimension].as_int();
        let is_wanted = !is_for_jumps || stride.is_none_or(|bytes| bytes.abs() > LINE_BYTES);
        // A prefetch never faults, but a load from a row table could.
        let is_safe = match self.arrays.storage(&element.access) {
            Some(Storage::Rows(_)) => dimension > 0,
            storage => storage.is_some(),
        };
        if is_wanted && is_safe {
            let access = counter.replace_in(&element.access, &(counter.affine() + iterations));
            let later = Element { access, ..element.clone() };
            let address = self.address(&later, self.tile.width - 1, None);
            self.builder
                .perform(Operation::Prefetch(self.arrays.region(&later.access)), &[address]);
        }
    }

    fn address(&self, element: &Element, lane: i64, runs: Option<Value>) -> Value {
        self.arrays.address(element, lane, runs, self.tile.is_whole.is_some())
    }

    /// The address of the lowest of adjacent lanes. With a mask, their row need not exist.
    fn start(&self, element: &Element, lane: i64, mask: Option<Value>) -> Value {
        self.prefetch(element);
        let has_table = matches!(self.arrays.storage(&element.access), Some(Storage::Rows(_)));
        self.address(element, lane, mask.filter(|_| has_table).map(|mask| self.builder.any(mask)))
    }

    fn strided(&self, element: &Element, start: Value, stride: i64) -> Strided<'a> {
        let (region, ty) =
            (self.arrays.region(&element.access), Type::vector(element.ty, self.tile.width));
        Strided { builder: self.builder, region, start, ty, stride }
    }

    fn runs(&self, mask: Option<Value>, lane: i64) -> Option<Value> {
        mask.map(|mask| self.builder.lane(mask, Value::int(lane)))
    }

    fn load_lane(&self, element: &Element, lane: i64, runs: Option<Value>) -> Value {
        let address = self.arrays.or_zeros(self.address(element, lane, runs), runs);
        let load = Operation::Load(self.arrays.region(&element.access));
        self.builder.define(load, &[address], Type::of(element.ty))
    }

    fn store_lane(&self, element: &Element, lane: i64, value: Value, runs: Option<Value>) {
        let address = self.arrays.or_sink(self.address(element, lane, runs), runs);
        self.builder
            .perform(Operation::Store(self.arrays.region(&element.access)), &[value, address]);
    }

    /// Whether a loop visits the scattered lanes. Written out, those at the edges of large register
    /// tiles would be most of the code.
    fn rolls(&self, element: &Element, mask: Option<Value>) -> bool {
        self.is_at_edge
            && element.ty != Type::BOOL.scalar
            && element.computed.is_empty()
            && mask.is_some_and(Value::is_vector)
    }

    /// Calls `visit` with one lane's element, whether it runs, and its place in the lane buffer,
    /// which it returns.
    fn each_lane(
        &mut self,
        element: &Element,
        mask: Option<Value>,
        visit: impl Fn(&Self, &Element, Option<Value>, Value),
    ) -> Value {
        let (builder, buffer) = (self.builder, self.lane_buffer());
        let access = Counter::Lane.replace_in(&element.access, &Counter::OneLane.affine());
        let (element, last) = (Element::new(access, element.ty), Value::int(self.tile.width - 1));
        self.indices.visit(Counter::OneLane, Value::int(0), last, |lane| {
            let place =
                builder.offset(buffer, builder.product(lane, Value::int(element.ty.bytes())));
            visit(self, &element, mask.map(|mask| builder.lane(mask, lane)), place);
        });
        self.reuse_memory();
        buffer
    }

    fn lane_buffer(&self) -> Value {
        /// Bytes fill the widest vector with this many lanes, and each may widen to an index.
        const MOST_LANES: i64 = 64;
        *self.lane_buffer.get_or_init(|| self.builder.stack(Type::INDEX, MOST_LANES))
    }

    fn lowest_lane(&self, spread: Spread) -> i64 {
        if spread == Spread::Descending { self.tile.width - 1 } else { 0 }
    }

    fn in_memory_order(&self, value: Value, spread: Spread) -> Value {
        let vector = self.builder.broadcast(value, self.tile.width);
        if spread == Spread::Ascending {
            return vector;
        }
        self.builder.permute(vector, (0..self.tile.width).rev())
    }
}
