//! Longer chunks for dynamic and guided schedules.
//!
//! A fast path gains from taking many iterations together, and these schedules hand out one at a
//! time by default. They leave open which thread gets which chunk, so one thread may as well get
//! several in a row.

use heddle_llvm::{Analyses, Builder, Function, Loop, Opcode, Value};

use crate::collapse::OVER_BOXES;
use crate::{MODIFIERS, calls};

/// libomp's `kmp_sch_dynamic_chunked` and `kmp_sch_guided_chunked`. Ordered loops have other codes.
const UNASSIGNED_SCHEDULES: [u64; 2] = [35, 36];
/// The last thread finishes at most one chunk late, which is this part of its share.
const CHUNKS_A_THREAD: i64 = 8;

/// Lengthens the chunks of each such loop of `function` that `has_fast_path`.
pub fn lengthen_chunks(
    function: Function,
    analyses: Analyses,
    has_fast_path: impl Fn(Loop) -> bool,
) {
    let calls_to = |prefix| function.instructions().filter(move |&it| calls(it, &[prefix]));
    let starts: Vec<Value> = calls_to("__kmpc_dispatch_init_").collect();
    if starts.is_empty() {
        return;
    }
    let (loops, dominators) = (analyses.loops(function), analyses.dominators(function));
    let mut chosen: Vec<Value> = Vec::new();
    for next in calls_to("__kmpc_dispatch_next_") {
        let earlier = starts.iter().copied().filter(|&it| dominators.value_dominates(it, next));
        let nearest = earlier.reduce(|a, b| if dominators.value_dominates(a, b) { b } else { a });
        let Some((start, over_chunks)) = nearest.zip(next.block().and_then(|it| loops.loop_of(it)))
        else {
            continue;
        };
        let shares = over_chunks.children().into_iter().flat_map(|inner| {
            if inner.property(OVER_BOXES).is_some() { inner.children() } else { vec![inner] }
        });
        let schedule = start.operand(2).as_bits().map(|code| code & !MODIFIERS);
        if schedule.is_some_and(|code| UNASSIGNED_SCHEDULES.contains(&code))
            && start.operand(5).as_bits() == Some(1)
            && start.block().is_some_and(|block| !over_chunks.contains(block))
            && shares.into_iter().any(&has_fast_path)
            && !chosen.contains(&start)
        {
            chosen.push(start);
        }
    }
    chosen.into_iter().for_each(lengthen);
}

/// `start` has the arguments: place, thread, schedule, first, last, step and chunk.
fn lengthen(start: Value) {
    let builder = Builder::before(start);
    let (context, [place, first, last, chunk]) =
        (start.context(), [0, 3, 4, 6].map(|index| start.operand(index)));
    let (ty, signature) = (chunk.ty(), context.int_type(32).function(&[place.ty()]));
    let module = builder.block().function().module();
    let count_threads = module.declare_function("__kmpc_bound_num_threads", signature);
    let threads = builder.call_as(signature, count_threads.as_value(), &[place]);
    let at_least_one = |count| builder.intrinsic("llvm.smax", &[ty], &[count, ty.const_int(1)]);
    let (threads, chunk) = (builder.int_cast(threads, ty, false), at_least_one(chunk));
    let parts = builder.binary(Opcode::Mul, threads, ty.const_int(CHUNKS_A_THREAD));
    let length = builder.binary(Opcode::UDiv, builder.binary(Opcode::Sub, last, first), parts);
    let together = at_least_one(builder.binary(Opcode::UDiv, length, chunk));
    start.set_operand(6, builder.binary(Opcode::Mul, together, chunk));
}
