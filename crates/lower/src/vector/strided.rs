//! Loads and stores of lanes that lie a few elements apart, as the fields of small records do.

use crate::builder::Builder;
use crate::program::{Operation, Region, Type, Value};

/// One record for each lane.
pub(super) struct Strided<'a> {
    pub builder: &'a Builder,
    pub region: Region,
    /// The address of the first lane's record.
    pub start: Value,
    /// The vector of one field.
    pub ty: Type,
    /// The elements from one record to the next.
    pub stride: i64,
}

impl Strided<'_> {
    /// Loads whole vectors up to the last lane's first `span` fields, and picks out one field. All
    /// fields load the same vectors, which LLVM then shares.
    pub fn load(&self, field: i64, span: i64) -> Value {
        let (width, load) = (self.width(), || Operation::Load(self.region));
        if span == self.stride {
            // The back ends know this form, and have instructions such as `ld3` for it.
            let all = Type::vector(self.ty.scalar, self.stride * width);
            let all = self.builder.define(load(), &[self.start], all);
            return self.builder.permute(all, (0..width).map(|lane| lane * self.stride + field));
        }
        let length = (width - 1) * self.stride + span;
        let firsts = (0..length).step_by(width as usize).map(|first| first.min(length - width));
        firsts.fold(Value::Poison(self.ty), |gathered, first| {
            let part = self.builder.define(load(), &[self.further(first)], self.ty);
            self.take_lanes(gathered, part, first - field)
        })
    }

    /// Stores every field.
    pub fn store(&self, fields: &[Value]) {
        let mut parts = fields.to_vec();
        parts.resize(fields.len().next_power_of_two(), Value::Poison(self.ty));
        let (width, mut length) = (self.width(), self.width());
        while parts.len() > 2 {
            length *= 2;
            parts =
                parts.chunks(2).map(|it| self.builder.shuffle(it[0], it[1], 0..length)).collect();
        }
        let places = (0..width * self.stride).map(|it| it % self.stride * width + it / self.stride);
        let all = self.builder.shuffle(parts[0], parts[1], places);
        self.builder.perform(Operation::Store(self.region), &[all, self.start]);
    }

    /// Loads the first field in the lanes of `mask`, and none of the gaps.
    pub fn load_between_gaps(&self, mask: Option<Value>) -> Value {
        self.firsts().fold(Value::Poison(self.ty), |gathered, first| {
            let operands = [self.further(first), self.places_of(mask, first)];
            let part = self.builder.define(Operation::Load(self.region), &operands, self.ty);
            self.take_lanes(gathered, part, first)
        })
    }

    pub fn store_between_gaps(&self, value: Value, mask: Option<Value>) {
        for first in self.firsts() {
            let lanes = (first..first + self.width()).map(|place| place / self.stride);
            let data = self.builder.permute(value, lanes);
            let operands = [data, self.further(first), self.places_of(mask, first)];
            self.builder.perform(Operation::Store(self.region), &operands);
        }
    }

    fn width(&self) -> i64 {
        self.ty.lanes.map_or(1, i64::from)
    }

    fn firsts(&self) -> impl Iterator<Item = i64> {
        (0..self.stride).map(|part| part * self.width())
    }

    fn further(&self, elements: i64) -> Value {
        self.builder.offset(self.start, Value::int(elements * self.ty.scalar.bytes()))
    }

    /// The places that hold a lane of `mask`, in the vector that starts `first` elements on.
    fn places_of(&self, mask: Option<Value>, first: i64) -> Value {
        let (width, stride) = (self.width(), self.stride);
        let mask = self.builder.broadcast(mask.unwrap_or(Value::truth(true)), width);
        let lane_at = |place: i64| if place % stride == 0 { place / stride } else { width };
        self.builder.shuffle(mask, mask.ty().zero(), (first..first + width).map(lane_at))
    }

    /// `gathered`, with the lanes that lie in `part`, which starts `first` elements after lane 0.
    fn take_lanes(&self, gathered: Value, part: Value, first: i64) -> Value {
        let width = self.width();
        let pick = |lane: i64| match lane * self.stride - first {
            place if (0..width).contains(&place) => width + place,
            _ => lane,
        };
        self.builder.shuffle(gathered, part, (0..width).map(pick))
    }
}
