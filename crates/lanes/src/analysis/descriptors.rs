//! Fortran's pointer and assumed-shape arrays, whose strides are in a descriptor.
//!
//! The first dimension is nearly always contiguous. The guard tests that, and the lanes rely on it.

use heddle_llvm::{Builder, IntPredicate, Opcode, Value};

use super::{Atom, Body};
use crate::iteration::Iteration;

/// Where `CFI_cdesc_t` has the stride of the first dimension, from the address of the data.
const FIRST_STRIDE: i64 = 40;

/// Returns whether it has changed the iteration, which must then be analysed again.
pub fn assume_contiguous(body: &Body) -> bool {
    let (iteration, memory) = (&body.iteration, &body.memory);
    let mut assumed: Vec<Value> = Vec::new();
    for stream in &memory.streams {
        let bytes = memory.accesses[stream.accesses[0]].bytes;
        let descriptor = memory[stream.array].base.and_then(|base| loaded_from(iteration, base));
        // Elements with several fields have a size that no access shows.
        let Some((object, offset)) = descriptor.filter(|_| stream.high - stream.low == bytes)
        else {
            continue;
        };
        for atom in stream.position.atoms() {
            let Atom::Invariant(number) = atom else { continue };
            let stride = body.atoms[number as usize];
            let is_bytes =
                stream.position.linear_in(atom).is_some_and(|(factor, _)| factor.content() < bytes);
            if is_bytes
                && loaded_from(iteration, stride) == Some((object, offset + FIRST_STRIDE))
                && !assumed.contains(&stride)
            {
                let size = stride.ty().const_int(bytes);
                stride.replace_all_uses_with(size);
                let builder = Builder::before(
                    iteration.function().entry().terminator().expect("a block ends"),
                );
                iteration.stay_if(&builder, builder.icmp(IntPredicate::Eq, stride, size));
                assumed.push(stride);
            }
        }
    }
    !assumed.is_empty()
}

/// The object and the offset of an invariant that is loaded, in the copy or before the loop.
fn loaded_from(iteration: &Iteration, value: Value) -> Option<(Value, i64)> {
    let outside = |value: Value| iteration.original(value).unwrap_or(value);
    let (mut address, mut offset) = (outside(value).address()?, 0);
    loop {
        address = outside(address);
        match iteration.function().module().constant_offset(address) {
            Some(more) => (address, offset) = (address.operand(0), offset + more),
            // A load that was moved reads a dummy where the loop would not reach it.
            None if address.opcode() == Some(Opcode::Select) => address = address.operand(1),
            None => return Some((address, offset)),
        }
    }
}
