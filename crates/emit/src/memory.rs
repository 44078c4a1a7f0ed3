//! Loads and stores of one element in each lane. A lane that is masked off touches nothing.

use std::collections::BTreeMap;

use heddle_llvm::{Type, Value};
use heddle_scop::{Access, Affine, Storage, Stride, Subscript, ValueId};

use crate::generator::Generator;
use crate::program::{LANE, Layout, Lookahead, ONE_LANE, Unrolling};

/// An access at one point, in which `LANE` counts the lanes of one vector.
pub(crate) struct Element {
    pub access: Access,
    pub computed: BTreeMap<ValueId, Value>,
}

/// How the lanes of an element lie in memory.
#[derive(PartialEq)]
pub(crate) enum Spread {
    Uniform,
    Ascending,
    Descending,
    /// Every second, third or fourth element.
    Strided(u32),
    Scattered,
}

/// The model does not say how the user's arrays are aligned, and no target of ours cares.
pub(crate) const ALIGNMENT: u32 = 1;

impl Generator<'_> {
    /// `is_certain` says that the load runs wherever its statement does.
    pub fn load(
        &mut self,
        element: &Element,
        ty: Type,
        mask: Option<Value>,
        is_certain: bool,
    ) -> Value {
        if let Some((slot, ty)) = self.register(element, ty) {
            return self.builder.load(ty, slot, ALIGNMENT);
        }
        let mut at_hand = self.passed_down.iter().rev().chain(&self.known);
        if let Some(&(_, value)) = at_hand.find(|(access, _)| *access == element.access) {
            return value;
        }
        let array = Some(element.access.array);
        let vector = ty.vector(self.tile.width as u32);
        let spread = self.spread(element, ty);
        let is_harmless = self.is_padded(&element.access)
            || self.is_on_stack(&element.access)
            || is_certain && spread == Spread::Uniform;
        let mask = mask.filter(|_| !is_harmless);
        let value = match spread {
            Spread::Uniform => {
                let address = self.address_or_sink(element, 0, mask.map(|mask| self.any(mask)));
                self.mark_access(self.builder.load(ty, address, ALIGNMENT), array)
            }
            Spread::Strided(stride) if mask.is_none() && !self.is_sanitized() => {
                self.load_strided(element, ty, stride)
            }
            Spread::Strided(stride) if self.masks_gaps() => {
                self.load_between_gaps(element, ty, stride, mask)
            }
            Spread::Strided(_) | Spread::Scattered if self.rolls(element, ty, mask) => {
                let buffer = self.each_lane(element, ty, mask, |generator, address, place| {
                    let value = generator
                        .mark_access(generator.builder.load(ty, address, ALIGNMENT), array);
                    generator.builder.store(value, place, ALIGNMENT);
                });
                self.builder.load(vector, buffer, ALIGNMENT)
            }
            Spread::Strided(_) | Spread::Scattered => {
                let lanes = (0..self.tile.width).map(|lane| {
                    let address =
                        self.address_or_sink(element, lane, mask.map(|m| self.lane(m, lane)));
                    self.mark_access(self.builder.load(ty, address, ALIGNMENT), array)
                });
                let lanes: Vec<Value> = lanes.collect();
                self.vector_of(&lanes)
            }
            Spread::Ascending | Spread::Descending => {
                let start = self.start(element, &spread, mask.filter(|_| !is_certain));
                let loaded = match mask {
                    None => self.builder.load(vector, start, ALIGNMENT),
                    Some(mask) => {
                        self.masked_load(vector, start, self.in_memory_order(mask, &spread))
                    }
                };
                self.in_memory_order(self.mark_access(loaded, array), &spread)
            }
        };
        if mask.is_none() {
            self.remember(element, value);
        }
        value
    }

    pub fn masked_load(&self, vector: Type, start: Value, mask: Value) -> Value {
        let types = [vector, start.ty()];
        self.builder.intrinsic("llvm.masked.load", &types, &[start, mask, vector.null()])
    }

    pub fn masked_store(&self, data: Value, start: Value, mask: Value) -> Value {
        self.builder.intrinsic("llvm.masked.store", &[data.ty(), start.ty()], &[data, start, mask])
    }

    /// Whether a loop visits the scattered lanes. Written out, those at the edges of large register
    /// tiles would be most of the code.
    fn rolls(&self, element: &Element, ty: Type, mask: Option<Value>) -> bool {
        self.is_at_edge
            && (ty.is_pointer() || ty.bits() >= 8 && ty.bits().is_power_of_two())
            && element.computed.is_empty()
            && mask.is_some_and(|mask| mask.ty().lanes().is_some())
    }

    /// Calls `visit` with each lane's address and its place in the buffer, which it returns.
    fn each_lane(
        &mut self,
        element: &Element,
        ty: Type,
        mask: Option<Value>,
        visit: impl Fn(&Self, Value, Value),
    ) -> Value {
        let rename = |v: usize| Affine::counter(if v == LANE { ONE_LANE } else { v });
        let access = element.access.map_affine(&|function| function.map_counters(rename));
        let (element, buffer) = (Element { access, computed: BTreeMap::new() }, self.lane_buffer());
        let latch = self.count(self.int(0), self.int(self.tile.width - 1), |generator, lane| {
            generator.frame.counters.insert(ONE_LANE, lane);
            let runs = mask.map(|mask| generator.builder.extract_element_at(mask, lane));
            let address = generator.address_or_sink(&element, 0, runs);
            visit(generator, address, generator.builder.gep(ty, buffer, &[lane]));
            generator.frame.counters.remove(&ONE_LANE);
        });
        self.mark_loop(latch, Unrolling::None, None);
        self.reuses_below = usize::MAX;
        buffer
    }

    /// Room for any one vector.
    fn lane_buffer(&mut self) -> Value {
        let room = self.context.int_type(64).array(64);
        let buffer = self.lane_buffer.unwrap_or_else(|| self.stack_slot(room));
        *self.lane_buffer.insert(buffer)
    }

    /// Some lane of the row must run.
    pub fn store(&mut self, element: &Element, value: Value, mask: Option<Value>) {
        let ty = value.ty().element().unwrap_or(value.ty());
        if let Some((slot, ty)) = self.register(element, ty) {
            let mut value = if ty.lanes().is_some() { self.broadcast(value) } else { value };
            if let Some(mask) = mask {
                value = self.builder.select(mask, value, self.builder.load(ty, slot, ALIGNMENT));
            }
            self.builder.store(value, slot, ALIGNMENT);
            return;
        }
        if let Some(mask) = mask.filter(|_| self.is_on_stack(&element.access)) {
            let old = self.load(element, ty, None, true);
            let [mask, value, old] = self.alike([mask, value, old]);
            return self.store(element, self.builder.select(mask, value, old), None);
        }
        let array = Some(element.access.array);
        let spread = self.spread(element, ty);
        let value = if self.tile.width > 1 { self.broadcast(value) } else { value };
        match spread {
            Spread::Strided(stride) if self.masks_gaps() => {
                self.store_between_gaps(element, value, stride, mask)
            }
            Spread::Strided(_) | Spread::Scattered if self.rolls(element, ty, mask) => {
                let buffer = self.lane_buffer();
                self.builder.store(value, buffer, ALIGNMENT);
                self.each_lane(element, ty, mask, |generator, address, place| {
                    let value = generator.builder.load(ty, place, ALIGNMENT);
                    generator
                        .mark_access(generator.builder.store(value, address, ALIGNMENT), array);
                });
            }
            Spread::Uniform | Spread::Strided(_) | Spread::Scattered => {
                for lane in 0..self.tile.width {
                    let address =
                        self.address_or_sink(element, lane, mask.map(|m| self.lane(m, lane)));
                    self.mark_access(
                        self.builder.store(self.lane(value, lane), address, ALIGNMENT),
                        array,
                    );
                }
                if mask.is_some() {
                    self.reuses_below = usize::MAX;
                }
            }
            Spread::Ascending | Spread::Descending => {
                let start = self.start(element, &spread, None);
                let data = self.in_memory_order(value, &spread);
                let store = match mask {
                    None => self.builder.store(data, start, ALIGNMENT),
                    Some(mask) => {
                        self.masked_store(data, start, self.in_memory_order(mask, &spread))
                    }
                };
                self.mark_access(store, array);
            }
        }
        if let Some(Layout::Buffer(buffer)) = self.unit.program.scratch.get(&element.access.array) {
            self.reuses_below = self.reuses_below.max(buffer.private_levels);
        }
        let width = self.tile.width;
        self.known.retain(|(access, _)| are_apart(access, &element.access, width));
        if mask.is_none() {
            self.remember(element, value);
        }
    }

    /// LLVM cannot tell rows with a run-time stride apart, so jammed rows share loads here.
    fn remember(&mut self, element: &Element, value: Value) {
        if element.computed.is_empty() {
            self.known.push((element.access.clone(), value));
        }
    }

    pub fn is_in_registers(&self, access: &Access) -> bool {
        matches!(self.unit.program.scratch.get(&access.array), Some(Layout::Registers))
            && !self.frame.buffers.contains_key(&access.array)
    }

    pub fn is_padded(&self, access: &Access) -> bool {
        self.unit.program.scratch.get(&access.array).is_some_and(Layout::is_padded)
    }

    /// The stack slot and its type, if the element lives in a register.
    fn register(&mut self, element: &Element, scalar: Type) -> Option<(Value, Type)> {
        if !self.is_in_registers(&element.access) {
            return None;
        }
        let offsets = || element.access.subscripts.iter().filter_map(position);
        let has_lanes = offsets().any(|offset| offset.slope(LANE) != 0);
        let ty = if has_lanes { scalar.vector(self.tile.width as u32) } else { scalar };
        let key = (element.access.array, offsets().map(Affine::offset).collect());
        if !self.registers.contains_key(&key) {
            self.registers.insert(key.clone(), (self.stack_slot(ty), ty));
        }
        Some(self.registers[&key])
    }

    pub fn strides(&self, access: &Access) -> Vec<Value> {
        if let Some(buffer) = self.frame.buffers.get(&access.array) {
            return buffer.strides.clone();
        }
        let stride = |stride: &Stride| match *stride {
            Stride::Constant(bytes) => self.int(bytes),
            Stride::Variable(id) => self.frame.parameters[id.0],
        };
        self.unit.scop[access.array].strides.iter().map(stride).collect()
    }

    pub fn storage(&self, access: &Access) -> Option<Storage> {
        let is_scratch = self.frame.buffers.contains_key(&access.array);
        (!is_scratch).then(|| self.unit.scop[access.array].storage)
    }

    pub fn spread(&self, element: &Element, ty: Type) -> Spread {
        let is_indirect = !matches!(self.storage(&element.access), None | Some(Storage::Flat(_)));
        let mut step = 0_i64;
        let subscripts = element.access.subscripts.iter().zip(self.strides(&element.access));
        for (index, (subscript, stride)) in subscripts.enumerate() {
            match (subscript, stride.as_int()) {
                (Subscript::Affine(p) | Subscript::Modulo(p, _), _) if p.slope(LANE) == 0 => {}
                (Subscript::Computed { value, .. }, _)
                    if element.computed[value].ty().lanes().is_none() => {}
                (Subscript::Affine(position), Some(bytes)) if !(is_indirect && index == 0) => {
                    step += position.slope(LANE) * bytes;
                }
                _ => return Spread::Scattered,
            }
        }
        // Truth values are bytes in memory, but bits in a vector.
        let bytes = if ty.is_pointer() { 8 } else { i64::from(ty.bits() / 8) };
        match step {
            0 => Spread::Uniform,
            _ if step == bytes => Spread::Ascending,
            _ if step == -bytes => Spread::Descending,
            _ if bytes > 0 && step % bytes == 0 && (2..=4).contains(&(step / bytes)) => {
                Spread::Strided((step / bytes) as u32)
            }
            _ => Spread::Scattered,
        }
    }

    /// The lowest address of adjacent lanes. With a mask, their row need not exist.
    pub fn start(&mut self, element: &Element, spread: &Spread, mask: Option<Value>) -> Value {
        let lane = if *spread == Spread::Descending { self.tile.width - 1 } else { 0 };
        self.prefetch(element);
        let has_table = matches!(self.storage(&element.access), Some(Storage::Rows(_)));
        self.address(element, lane, mask.filter(|_| has_table).map(|mask| self.any(mask)))
    }

    pub fn prefetch(&mut self, element: &Element) {
        let Some(Lookahead { level, iterations, is_for_jumps }) = self.lookahead else { return };
        let moves = |s: &Subscript| position(s).is_some_and(|p| p.slope(level) != 0);
        let Some(dimension) = element.access.subscripts.iter().position(moves) else { return };
        let stride = self.strides(&element.access)[dimension].as_int();
        let is_wanted = !is_for_jumps || stride.is_none_or(|bytes| bytes.abs() > 64);
        // A prefetch never faults, but a load from a row table could.
        let is_safe = match self.storage(&element.access) {
            Some(Storage::Rows(_)) => dimension > 0,
            storage => storage.is_some(),
        };
        if !(is_wanted && is_safe) {
            return;
        }
        let later = |v: usize| Affine::counter(v) + if v == level { iterations } else { 0 };
        let access = element.access.map_affine(&|function| function.map_counters(later));
        let later = Element { access, computed: element.computed.clone() };
        let address = self.address(&later, self.tile.width - 1, None);
        let [read, keep, data] = [0, 3, 1].map(|n| self.context.int_type(32).const_int(n));
        let arguments = [address, read, keep, data];
        self.mark_access(
            self.builder.intrinsic("llvm.prefetch", &[address.ty()], &arguments),
            Some(later.access.array),
        );
    }

    fn in_memory_order(&self, vector: Value, spread: &Spread) -> Value {
        if *spread == Spread::Ascending {
            return vector;
        }
        let reversed: Vec<u32> = (0..self.tile.width as u32).rev().collect();
        self.builder.shuffle(vector, vector.ty().poison(), &reversed)
    }
}

fn position(subscript: &Subscript) -> Option<&Affine> {
    match subscript {
        Subscript::Affine(position) => Some(position),
        _ => None,
    }
}

/// Whether no lane of one access reaches an element that a lane of the other does.
fn are_apart(one: &Access, other: &Access, width: i64) -> bool {
    let differ = |pair: (&Subscript, &Subscript)| match pair {
        (Subscript::Affine(a), Subscript::Affine(b)) => {
            let gap = (a.clone() - b.clone()).as_constant();
            gap.is_some_and(|gap| gap.abs() > a.slope(LANE).abs() * (width - 1))
        }
        (Subscript::Modulo(a, modulus), Subscript::Modulo(b, same)) if modulus == same => {
            let gap = (a.clone() - b.clone()).as_constant();
            a.slope(LANE) == 0 && gap.is_some_and(|gap| gap % modulus != 0)
        }
        _ => false,
    };
    one.array != other.array || one.subscripts.iter().zip(&other.subscripts).any(differ)
}
