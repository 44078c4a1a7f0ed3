//! What the versions of one reading are given, and what is left to do after one has run.

use heddle_lift::{Lifted, Operand};
use heddle_llvm::{Builder, Function, Value};

use crate::buffers::{self, Buffer, Contents};
use crate::evaluate::Guard;

pub(crate) struct Call {
    pub parameters: Vec<Value>,
    /// One that points into a buffer is only its offset there.
    inputs: Vec<Value>,
    buffers: Vec<Buffer>,
    /// Each result of the nest, and where its value comes from.
    results: Vec<(Value, Outcome)>,
    /// The addresses and values of the stores that the model leaves to the guard.
    stores: Vec<(Value, Value)>,
}

enum Outcome {
    Known(Value),
    StoredIn(Value),
}

impl Call {
    /// Computes all of it, for functions of the same type as `version`.
    pub fn prepare(guard: &mut Guard, lifted: &Lifted, version: Function) -> Self {
        let types = version.ty().parts().split_off(1 + lifted.parameters.len());
        let parameters: Vec<Value> =
            lifted.parameters.iter().map(|poly| guard.integer(poly)).collect();
        let (mut inputs, mut slots, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        for (input, ty) in lifted.inputs.iter().zip(types) {
            inputs.push(match input {
                Operand::Slot(result) => {
                    slots.push((*result, guard.stack_slot(result.ty())));
                    slots[slots.len() - 1].1
                }
                Operand::Poly(address)
                    if let Some((symbol, size)) = lifted.algebra.allocation(address) =>
                {
                    let argument = parameters.len() + inputs.len();
                    let (contents, size) = (Contents::Scratch(symbol), guard.integer(size));
                    buffers.push(Buffer { contents, size, argument });
                    guard.integer(&(address - symbol))
                }
                Operand::Rows { first, step, growth, count } => {
                    let [step, growth, size] =
                        [step, growth, &(count * 8)].map(|it| guard.integer(it));
                    let contents = Contents::Rows { first: guard.pointer(first), step, growth };
                    buffers.push(Buffer {
                        contents,
                        size,
                        argument: parameters.len() + inputs.len(),
                    });
                    guard.constant(0)
                }
                known => guard.operand(known, ty),
            });
        }
        let results = lifted.results.iter().map(|&(result, ref operand)| match operand {
            Operand::Slot(_) => {
                let (_, slot) = slots.iter().find(|(it, _)| *it == result).expect("it has a slot");
                (result, Outcome::StoredIn(*slot))
            }
            known => (result, Outcome::Known(guard.operand(known, result.ty()))),
        });
        let results = results.collect();
        let stores = lifted.stores.iter().map(|(address, value, ty)| {
            (guard.pointer(address), guard.operand(&Operand::Poly(value.clone()), *ty))
        });
        Self { parameters, inputs, buffers, results, stores: stores.collect() }
    }

    /// Calls `function` with the nest's parameters and inputs, each followed by further ones.
    /// Returns whether it ran.
    pub fn make(&self, guard: &Guard, function: Function, more: [&[Value]; 2]) -> Value {
        let arguments = [&self.parameters, more[0], &self.inputs, more[1]].concat();
        let shifted =
            |buffer: &Buffer| Buffer { argument: buffer.argument + more[0].len(), ..*buffer };
        let buffers: Vec<Buffer> = self.buffers.iter().map(shifted).collect();
        buffers::call_with(guard, function, arguments, &buffers)
    }

    /// Makes the last stores, and returns each result of the nest with its value.
    pub fn finish(&self, builder: &Builder) -> Vec<(Value, Value)> {
        for &(address, value) in &self.stores {
            builder.store(value, address, 1);
        }
        let results = self.results.iter().map(|&(result, ref outcome)| match *outcome {
            Outcome::Known(value) => (result, value),
            Outcome::StoredIn(slot) => (result, builder.load(result.ty(), slot, slot.alignment())),
        });
        results.collect()
    }
}
