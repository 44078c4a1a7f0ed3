//! The address of one lane of an element.

use heddle_llvm::{Builder, IntPredicate, Value};
use heddle_scop::{Affine, Storage, Subscript};

use crate::generator::Generator;
use crate::memory::{ALIGNMENT, Element};
use crate::work::in_lane;

/// One dimension's share of an address. The constant is kept apart, so that neighbours share
/// the rest.
struct Offset {
    varying: Value,
    constant: i64,
    stride: Value,
}

impl Generator<'_> {
    pub fn address_or_sink(&mut self, element: &Element, lane: i64, runs: Option<Value>) -> Value {
        let address = self.address(element, lane, runs);
        self.or_sink(address, runs)
    }

    /// `runs` guards the load from a row table.
    pub fn address(&mut self, element: &Element, lane: i64, runs: Option<Value>) -> Value {
        let storage = self.storage(&element.access);
        let in_tile =
            self.frame.counters.keys().next_back().filter(|_| self.tile.is_whole.is_some());
        let innermost =
            in_tile.copied().filter(|_| matches!(storage, None | Some(Storage::Flat(_))));
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        let subscripts = element.access.subscripts.iter().zip(self.strides(&element.access));
        for (subscript, stride) in subscripts {
            let offset = |position: Affine| {
                let constant = position.offset();
                Offset { varying: self.index(&(position - constant)), constant, stride }
            };
            match (subscript, innermost) {
                (Subscript::Affine(position), None) => outer.push(offset(in_lane(position, lane))),
                (Subscript::Affine(position), Some(level)) => {
                    let position = in_lane(position, lane);
                    let own = Affine::counter(level) * position.slope(level) + position.offset();
                    outer.push(offset(position - own.clone()));
                    inner.push(offset(own));
                }
                (Subscript::Modulo(dividend, modulus), _) => {
                    let dividend = self.index(&in_lane(dividend, lane));
                    let multiple = self.product(self.floor(dividend, *modulus), self.int(*modulus));
                    let varying = self.difference(dividend, multiple);
                    outer.push(Offset { varying, constant: 0, stride });
                }
                (Subscript::Computed { value, .. }, _) => {
                    let varying = self.lane(element.computed[value], lane);
                    outer.push(Offset { varying, constant: 0, stride });
                }
            }
        }
        let base = match storage {
            Some(Storage::Flat(base)) => self.frame.inputs[base.0],
            Some(Storage::Rows(table)) => {
                let entry = self.displaced(self.frame.inputs[table.0], &[outer.remove(0)]);
                let entry = self.or_sink(entry, runs);
                self.mark_access(self.builder.load(entry.ty(), entry, ALIGNMENT), None)
            }
            Some(Storage::Alternating([even, odd])) => {
                let Offset { varying, constant, .. } = outer.remove(0);
                let is_even = self.builder.icmp(IntPredicate::Eq, varying, self.int(-constant));
                self.builder.select(is_even, self.frame.inputs[even.0], self.frame.inputs[odd.0])
            }
            _ => self.frame.buffers[&element.access.array].base,
        };
        let start = self.displaced(base, &outer);
        if innermost.is_some() { self.displaced(self.opaque(start), &inner) } else { start }
    }

    /// The same pointer, in a form that scalar evolution does not look into and that costs no
    /// instruction. Strength reduction would try every way to regroup the outer loops' terms.
    fn opaque(&self, pointer: Value) -> Value {
        self.builder.intrinsic("llvm.strip.invariant.group", &[pointer.ty()], &[pointer])
    }

    fn displaced(&self, base: Value, offsets: &[Offset]) -> Value {
        let varying = offsets.iter().map(|it| (it.varying, it.stride));
        let constant = offsets.iter().map(|it| (self.int(it.constant), it.stride));
        let terms = varying.chain(constant).filter(|(count, _)| count.as_int() != Some(0));
        terms.fold(base, |address, (count, stride)| {
            self.builder.byte_gep(address, self.product(count, stride))
        })
    }

    /// Choosing a harmless address is cheaper than a branch for each lane.
    fn or_sink(&mut self, address: Value, runs: Option<Value>) -> Value {
        let Some(runs) = runs else { return address };
        let sink = self.sink.unwrap_or_else(|| {
            let slot = self.stack_slot(self.context.int_type(64));
            let terminator = self.function.entry().terminator().expect("the entry is closed");
            Builder::before(terminator).store(self.int(0), slot, ALIGNMENT);
            slot
        });
        self.sink = Some(sink);
        self.builder.select(runs, address, sink)
    }
}
