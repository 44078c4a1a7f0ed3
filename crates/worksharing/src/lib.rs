//! Gives OpenMP's worksharing loops the shape of their serial twins.
//!
//! A thread's share of a loop is an ordinary nest whose bounds the run-time library supplies. Two
//! things hide that: `collapse` makes one flat loop of several, and some schedules hand out
//! one iteration at a time.
//!
//! Invariant: a thread runs the iterations that it is given in their order.

mod chunks;
mod collapse;
mod digits;
mod turns;

use heddle_llvm::{Block, Module, Opcode, Value};

pub use chunks::lengthen_chunks;
pub use collapse::Collapsed;
pub use turns::Turns;

/// The calls that write the bounds of a thread's next chunk to local variables.
const GIVE_BOUNDS: [&str; 2] = ["__kmpc_for_static_init_", "__kmpc_dispatch_next_"];

/// The bits of a schedule's code for `monotonic` and `nonmonotonic`.
const MODIFIERS: u64 = 3 << 29;

/// Whether `module` has any worksharing loop.
pub fn is_used_in(module: Module) -> bool {
    module.functions().into_iter().any(|function| is_one_of(&function.name(), &GIVE_BOUNDS))
}

/// Whether `value` is a load of such a variable.
fn is_chunk_bound(value: Value) -> bool {
    value.opcode() == Some(Opcode::Load)
        && value.operand(0).opcode() == Some(Opcode::Alloca)
        && value.operand(0).users().into_iter().any(|user| calls(user, &GIVE_BOUNDS))
}

fn calls(instruction: Value, prefixes: &[&str]) -> bool {
    instruction.is_call()
        && instruction.callee().is_some_and(|callee| is_one_of(&callee.name(), prefixes))
}

fn is_one_of(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn incoming(phi: Value, from: Block) -> Value {
    phi.incoming().into_iter().find(|&(_, block)| block == from).expect("an edge of the phi").0
}

fn counts_by_one(counter: Value, latch: Block) -> bool {
    let next = incoming(counter, latch);
    next.opcode() == Some(Opcode::Add)
        && next.operand(0) == counter
        && next.operand(1).as_bits() == Some(1)
}
