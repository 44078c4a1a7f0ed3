//! Reads and writes of elements, of which as few as possible reach memory.

use std::collections::BTreeMap;

use heddle_scop::{Access, Affine, ArrayId};

use super::arrays::{Arrays, Element, Spread, are_apart};
use super::indices::Indices;
use super::point::Tile;
use super::records::Field;
use super::transfers::Transfers;
use crate::builder::{Builder, Position};
use crate::code::{moves, positions};
use crate::counter::Counter;
use crate::program::{Type, Value, Variable};

pub(super) struct Memory<'a> {
    pub builder: &'a Builder,
    pub indices: &'a Indices<'a>,
    pub transfers: Transfers<'a>,
    /// The elements that live in registers, by array and offsets in the tile.
    registers: BTreeMap<(ArrayId, Vec<i64>), Variable>,
    /// Values that are known to be in memory. LLVM cannot tell rows with a run-time stride apart,
    /// so jammed rows share their loads here.
    known: Vec<(Access, Value, Position)>,
    /// Values that a later row of the tile replaces, and that never reach memory.
    pub passed_down: Vec<(Access, Value)>,
    /// Stores of fields that wait for the rest of their record.
    waiting: Vec<(Element, Value)>,
}

impl<'a> Memory<'a> {
    pub fn new(builder: &'a Builder, indices: &'a Indices<'a>, transfers: Transfers<'a>) -> Self {
        let (registers, known, passed_down, waiting) = Default::default();
        Self { builder, indices, transfers, registers, known, passed_down, waiting }
    }

    pub fn arrays(&self) -> &Arrays<'a> {
        &self.transfers.arrays
    }

    pub fn tile(&self) -> Tile {
        self.transfers.tile
    }

    pub fn registers(&self) -> Vec<Variable> {
        self.registers.values().copied().collect()
    }

    /// Forgets what is in memory.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// A load in every lane.
    pub fn load_all(&mut self, element: &Element) -> Value {
        self.load(element, None, true)
    }

    /// `is_certain` says that the load runs wherever its statement does.
    pub fn load(&mut self, element: &Element, mask: Option<Value>, is_certain: bool) -> Value {
        if let Some(value) = self.at_hand(element) {
            return value;
        }
        let arrays = self.arrays();
        let is_harmless = arrays.is_padded(&element.access)
            || arrays.is_on_stack(&element.access)
            || is_certain && arrays.spread(element) == Spread::Uniform;
        let mask = mask.filter(|_| !is_harmless);
        let value = self.transfers.load(element, mask, is_certain);
        if mask.is_none() {
            self.remember(element, value);
        }
        value
    }

    pub fn load_field(&mut self, element: &Element, field: Field) -> Value {
        if field.has_gaps && !self.transfers.target.may_read_gaps {
            return self.load_all(element);
        }
        self.at_hand(element).unwrap_or_else(|| {
            let value = self.transfers.records(element, field).load(field.position, field.span);
            self.remember(element, value);
            value
        })
    }

    /// Some lane of the row must run.
    pub fn store(&mut self, element: &Element, value: Value, mask: Option<Value>) {
        let builder = self.builder;
        if let Some(register) = self.register(element) {
            let value =
                mask.map_or(value, |mask| builder.select(mask, value, builder.read(register)));
            let value = register.1.lanes.map_or(value, |it| builder.broadcast(value, it.into()));
            return builder.write(register, value);
        }
        if let Some(mask) = mask.filter(|_| self.arrays().is_on_stack(&element.access)) {
            let old = self.load_all(element);
            return self.store(element, builder.select(mask, value, old), None);
        }
        self.make_way_for(&element.access);
        self.transfers.store(element, value, mask);
        self.overwrite(&element.access);
        if mask.is_none() {
            self.remember(element, value);
        }
    }

    /// Stores a field of a record that is stored whole. The last one stores them all.
    pub fn store_field(&mut self, element: &Element, value: Value, field: Field) {
        self.waiting.retain(|(earlier, _)| earlier.access != element.access);
        self.make_way_for(&element.access);
        self.overwrite(&element.access);
        self.waiting.push((element.clone(), self.builder.broadcast(value, self.tile().width)));
        let find = |position: i64| {
            let distance = Some((position - field.position) * element.ty.bytes());
            let mut waiting = self.waiting.iter();
            waiting.find(|(it, _)| self.arrays().distance(&element.access, &it.access) == distance)
        };
        let record: Option<Vec<_>> = (0..field.stride).map(|it| find(it).cloned()).collect();
        let Some(record) = record else { return };
        let values: Vec<Value> = record.iter().map(|&(_, value)| value).collect();
        self.transfers.records(element, field).store(&values);
        for (element, value) in record {
            self.waiting.retain(|(other, _)| other.access != element.access);
            self.remember(&element, value);
        }
    }

    /// Stores the fields that are still waiting.
    pub fn flush(&mut self) {
        self.store_waiting(|_| true);
    }

    fn make_way_for(&mut self, access: &Access) {
        let width = self.tile().width;
        self.store_waiting(|waiting| !are_apart(waiting, access, width));
    }

    /// No two of them share an element, so their order does not matter.
    fn store_waiting(&mut self, is_due: impl Fn(&Access) -> bool) {
        for (element, value) in self.waiting.extract_if(.., |(it, _)| is_due(&it.access)) {
            self.transfers.store(&element, value, None);
        }
    }

    /// The element's value, if it need not be loaded. Otherwise memory is made ready for the load.
    fn at_hand(&mut self, element: &Element) -> Option<Value> {
        if let Some(register) = self.register(element) {
            return Some(self.builder.read(register));
        }
        let passed_down = self.passed_down.iter().rev().map(|(access, value)| (access, *value));
        let waiting = self.waiting.iter().map(|(element, value)| (&element.access, *value));
        self.known.retain(|&(.., position)| self.builder.follows(position));
        let known = self.known.iter().map(|(access, value, _)| (access, *value));
        let mut all = passed_down.chain(waiting).chain(known);
        let found = all.find(|(access, _)| **access == element.access).map(|(_, value)| value);
        if found.is_none() {
            self.make_way_for(&element.access);
        }
        found
    }

    fn overwrite(&mut self, access: &Access) {
        let width = self.tile().width;
        self.known.retain(|(known, ..)| are_apart(known, access, width));
    }

    fn remember(&mut self, element: &Element, value: Value) {
        if element.computed.is_empty() {
            self.known.push((element.access.clone(), value, self.builder.position()));
        }
    }

    fn register(&mut self, element: &Element) -> Option<Variable> {
        let Element { access, ty, .. } = element;
        if !self.arrays().is_in_registers(access) {
            return None;
        }
        let lanes = moves(access, Counter::Lane).then_some(self.tile().width as u32);
        let key = (access.array, positions(access).map(Affine::offset).collect());
        let new = || self.builder.variable(Type { scalar: *ty, lanes });
        Some(*self.registers.entry(key).or_insert_with(new))
    }
}
