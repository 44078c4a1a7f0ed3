//! Teams of threads on libomp, which behave towards the program as its one thread would.

use heddle_llvm::{Builder, Function, Value};

use crate::helper;
use crate::library::{is_hosted, reaches_all};

const TEAM: &str = include_str!("team.ll");
const X86_64: &str = include_str!("float_state_x86_64.ll");
const AARCH64: &str = include_str!("float_state_aarch64.ll");

/// No team is larger.
pub const MOST_THREADS: i64 = 256;

/// Whether code from `function` may call [`run_team`].
pub fn may_start_threads(function: Function) -> bool {
    is_hosted(function) && reaches_all(function.module(), TEAM)
}

/// The threads, as an `i64`, that a team would have now; 0 where none may start. Unless it
/// `oversubscribes`, as tests want, it has no more threads than processors.
pub fn available_threads(builder: &Builder, oversubscribes: bool) -> Value {
    let least_processors = builder.context().int_type(64).const_int(8 * i64::from(oversubscribes));
    let most = builder.context().int_type(64).const_int(MOST_THREADS);
    builder.call(part(builder, "heddle.team.available"), &[least_processors, most])
}

/// Calls `worker(ptr shared, i64 thread, i64 team)` on each thread of a team of at most `threads`,
/// which [`available_threads`] gave. If it `sets_errno`, all its calls must set the same value.
pub fn run_team(
    builder: &Builder,
    worker: Function,
    shared: Value,
    threads: Value,
    sets_errno: bool,
) {
    let sets_errno = builder.context().int_type(1).const_bits(sets_errno.into());
    let arguments = [worker.as_value(), shared, threads, sets_errno];
    builder.call(part(builder, "heddle.team.run"), &arguments);
}

/// Lets another thread run, in a loop that waits for it.
pub fn yield_processor(builder: &Builder) {
    builder.call(part(builder, "heddle.team.yield"), &[]);
}

fn part(builder: &Builder, name: &str) -> Function {
    let caller = builder.block().function();
    let float_state = if caller.module().triple().starts_with("x86_64") { X86_64 } else { AARCH64 };
    helper(caller, name, &[TEAM, float_state].concat())
}
