//! What generated code needs of its surroundings: the attributes of the function that it came
//! from, the heap, `errno`, a clock and threads.
//!
//! Invariant: nothing here makes a link fail that would succeed without it, except that threads
//! need libomp.

mod functions;
mod library;
mod race;
mod team;

pub use functions::{GATE_WEIGHTS, GENERATED, add_function, helper, move_aside};
pub use library::{NONBLOCKING, allocate, errno_address, heap_functions, may_allocate, release};
pub use race::Race;
pub use team::{MOST_THREADS, available_threads, may_start_threads, run_team, yield_processor};
