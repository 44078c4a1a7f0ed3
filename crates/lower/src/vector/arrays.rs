//! Where each array lives, how the lanes of an access lie in it, and the address of one lane.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use heddle_scop::{Access, Affine, ArrayId, Comparison, Scop, Storage, Stride, Subscript, ValueId};

use super::buffers::Placement;
use super::indices::Indices;
use crate::builder::Builder;
use crate::code::Layout;
use crate::counter::Counter::Lane;
use crate::program::{Operation, Region, Type, Value};

pub(super) struct Arrays<'a> {
    builder: &'a Builder,
    indices: &'a Indices<'a>,
    pub scop: &'a Scop,
    scratch: &'a BTreeMap<ArrayId, Layout>,
    pub inputs: Vec<Value>,
    /// The buffers, and the registers that are on the stack for the while.
    pub placements: BTreeMap<ArrayId, Placement>,
    /// Where masked lanes load from.
    zeros: OnceCell<Value>,
    /// Where they store to.
    sink: OnceCell<Value>,
}

/// An access at one point, in which `Lane` counts the lanes of one vector.
#[derive(Clone)]
pub(super) struct Element {
    pub access: Access,
    pub ty: heddle_scop::Type,
    pub computed: BTreeMap<ValueId, Value>,
}

/// How the lanes of an element lie in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spread {
    Uniform,
    Ascending,
    Descending,
    /// Every second, third or fourth element.
    Strided(i64),
    Scattered,
}

/// One dimension's share of an address. The constant is kept apart, so that neighbours share
/// the rest.
struct Offset {
    varying: Value,
    constant: i64,
    stride: Value,
}

impl Element {
    /// With no computed subscript.
    pub fn new(access: Access, ty: heddle_scop::Type) -> Self {
        Self { access, ty, computed: BTreeMap::new() }
    }
}

impl<'a> Arrays<'a> {
    pub fn new(
        builder: &'a Builder,
        indices: &'a Indices<'a>,
        (scop, scratch): (&'a Scop, &'a BTreeMap<ArrayId, Layout>),
        inputs: Vec<Value>,
        placements: BTreeMap<ArrayId, Placement>,
    ) -> Self {
        let (zeros, sink) = Default::default();
        Self { builder, indices, scop, scratch, inputs, placements, zeros, sink }
    }

    pub fn layout(&self, access: &Access) -> Option<&'a Layout> {
        self.scratch.get(&access.array)
    }

    /// `None` unless it is the user's array.
    pub fn storage(&self, access: &Access) -> Option<Storage> {
        self.layout(access).is_none().then(|| self.scop[access.array].storage)
    }

    pub fn region(&self, access: &Access) -> Region {
        match self.layout(access) {
            Some(_) => Region::Buffer(access.array),
            None => Region::Array(access.array),
        }
    }

    pub fn is_in_registers(&self, access: &Access) -> bool {
        matches!(self.layout(access), Some(Layout::Registers))
            && !self.placements.contains_key(&access.array)
    }

    pub fn is_on_stack(&self, access: &Access) -> bool {
        matches!(self.layout(access), Some(Layout::Registers)) && !self.is_in_registers(access)
    }

    pub fn is_padded(&self, access: &Access) -> bool {
        self.layout(access).is_some_and(Layout::is_padded)
    }

    pub fn strides(&self, access: &Access) -> Vec<Value> {
        if let Some(placement) = self.placements.get(&access.array) {
            return placement.strides.clone();
        }
        let stride = |stride: &Stride| match *stride {
            Stride::Constant(bytes) => Value::int(bytes),
            Stride::Variable(id) => self.indices.parameters[id.0],
        };
        self.scop[access.array].strides.iter().map(stride).collect()
    }

    /// The strides in bytes that are constants. A subscript that selects a pointer has none.
    fn constant_strides(&self, access: &Access) -> Vec<Option<i64>> {
        let mut strides: Vec<_> = self.strides(access).into_iter().map(Value::as_int).collect();
        if matches!(self.storage(access), Some(Storage::Rows(_) | Storage::Alternating(_))) {
            strides[0] = None;
        }
        strides
    }

    /// The bytes from one lane to the next, if that is a constant.
    pub fn step(&self, element: &Element) -> Option<i64> {
        let dimensions =
            element.access.subscripts.iter().zip(self.constant_strides(&element.access));
        let steps = dimensions.map(|(subscript, stride)| match subscript {
            Subscript::Affine(it) | Subscript::Modulo(it, _) if !Lane.moves(it) => Some(0),
            Subscript::Affine(position) => Some(Lane.slope(position) * stride?),
            Subscript::Computed { value, .. } => {
                (!element.computed.get(value)?.is_vector()).then_some(0)
            }
            Subscript::Modulo(..) => None,
        });
        steps.sum()
    }

    /// The bytes from one element to another, if that is a constant.
    pub fn distance(&self, from: &Access, to: &Access) -> Option<i64> {
        if from.array != to.array {
            return None;
        }
        let dimensions =
            from.subscripts.iter().zip(&to.subscripts).zip(self.constant_strides(from));
        let gaps = dimensions.map(|(pair, stride)| match pair {
            (from, to) if from == to && !matches!(from, Subscript::Computed { .. }) => Some(0),
            (Subscript::Affine(from), Subscript::Affine(to)) => {
                Some((to.clone() - from.clone()).as_constant()? * stride?)
            }
            _ => None,
        });
        gaps.sum()
    }

    pub fn spread(&self, element: &Element) -> Spread {
        let bytes = element.ty.bytes();
        match self.step(element) {
            Some(0) => Spread::Uniform,
            // Truth values are bytes in memory, but bits in a vector.
            _ if element.ty == Type::BOOL.scalar => Spread::Scattered,
            Some(step) if step == bytes => Spread::Ascending,
            Some(step) if step == -bytes => Spread::Descending,
            Some(step) if step % bytes == 0 && (2..=4).contains(&(step / bytes)) => {
                Spread::Strided(step / bytes)
            }
            _ => Spread::Scattered,
        }
    }

    /// `runs` guards the load from a row table. If it `hides_outer_loops`, scalar evolution sees
    /// only the innermost one: strength reduction would try every way to regroup the others' terms.
    pub fn address(
        &self,
        element: &Element,
        lane: i64,
        runs: Option<Value>,
        hides_outer_loops: bool,
    ) -> Value {
        let (builder, indices) = (self.builder, self.indices);
        let storage = self.storage(&element.access);
        let is_flat = matches!(storage, None | Some(Storage::Flat(_)));
        let innermost = indices.innermost().filter(|_| hides_outer_loops && is_flat);
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        for (subscript, stride) in
            element.access.subscripts.iter().zip(self.strides(&element.access))
        {
            let offset = |position: Affine| {
                let constant = position.offset();
                Offset { varying: indices.value(&(position - constant)), constant, stride }
            };
            match (subscript, innermost) {
                (Subscript::Affine(position), None) => outer.push(offset(Lane.fix(position, lane))),
                (Subscript::Affine(position), Some(counter)) => {
                    let position = Lane.fix(position, lane);
                    let own = counter.affine() * counter.slope(&position) + position.offset();
                    outer.push(offset(position - own.clone()));
                    inner.push(offset(own));
                }
                (Subscript::Modulo(dividend, modulus), _) => {
                    let dividend = indices.value(&Lane.fix(dividend, lane));
                    let multiple =
                        builder.product(builder.floor(dividend, *modulus), Value::int(*modulus));
                    let varying = builder.difference(dividend, multiple);
                    outer.push(Offset { varying, constant: 0, stride });
                }
                (Subscript::Computed { value, .. }, _) => {
                    let varying = builder.lane(element.computed[value], Value::int(lane));
                    outer.push(Offset { varying, constant: 0, stride });
                }
            }
        }
        let base = match storage {
            Some(Storage::Flat(base)) => self.inputs[base.0],
            Some(Storage::Rows(table)) => {
                let entry = self.displaced(self.inputs[table.0], &[outer.remove(0)]);
                let entry = self.or_zeros(entry, runs);
                builder.define(Operation::Load(Region::RowTable), &[entry], Type::POINTER)
            }
            Some(Storage::Alternating([even, odd])) => {
                let Offset { varying, constant, .. } = outer.remove(0);
                let is_even = builder.compare(Comparison::Eq, varying, Value::int(-constant));
                builder.select(is_even, self.inputs[even.0], self.inputs[odd.0])
            }
            _ => self.placements[&element.access.array].base,
        };
        let start = self.displaced(base, &outer);
        innermost.map_or(start, |_| self.displaced(builder.unary(Operation::Opaque, start), &inner))
    }

    /// Choosing a harmless address for a load is cheaper than a branch for each lane.
    pub fn or_zeros(&self, address: Value, runs: Option<Value>) -> Value {
        let builder = self.builder;
        let zeros = || {
            let zeros = builder.stack(Type::INDEX, 1);
            let store = Operation::Store(Region::Private);
            builder.at_entry(|| builder.perform(store, &[Value::int(0), zeros]));
            zeros
        };
        runs.map_or(address, |runs| builder.select(runs, address, *self.zeros.get_or_init(zeros)))
    }

    /// The same for a store.
    pub fn or_sink(&self, address: Value, runs: Option<Value>) -> Value {
        let sink = || *self.sink.get_or_init(|| self.builder.stack(Type::INDEX, 1));
        runs.map_or(address, |runs| self.builder.select(runs, address, sink()))
    }

    fn displaced(&self, base: Value, offsets: &[Offset]) -> Value {
        let varying = offsets.iter().map(|it| (it.varying, it.stride));
        let constant = offsets.iter().map(|it| (Value::int(it.constant), it.stride));
        let terms = varying.chain(constant).filter(|(count, _)| count.as_int() != Some(0));
        terms.fold(base, |address, (count, stride)| {
            self.builder.offset(address, self.builder.product(count, stride))
        })
    }
}

/// Whether no lane of one access reaches an element that a lane of the other does.
pub(super) fn are_apart(one: &Access, other: &Access, width: i64) -> bool {
    let differ = |pair: (&Subscript, &Subscript)| match pair {
        (Subscript::Affine(a), Subscript::Affine(b)) => {
            let (gap, slope) = ((a.clone() - b.clone()).as_constant(), Lane.slope(a).abs());
            gap.is_some_and(|gap| gap.abs() > slope * (width - 1) || slope > 1 && gap % slope != 0)
        }
        (Subscript::Modulo(a, modulus), Subscript::Modulo(b, same)) if modulus == same => {
            let gap = (a.clone() - b.clone()).as_constant();
            !Lane.moves(a) && gap.is_some_and(|gap| gap % modulus != 0)
        }
        _ => false,
    };
    one.array != other.array || one.subscripts.iter().zip(&other.subscripts).any(differ)
}
