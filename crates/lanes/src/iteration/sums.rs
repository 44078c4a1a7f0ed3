//! Takes integer sums out of the body, wherever in it they grow.
//!
//! Integers add up in any order. So `count` in `for (j…) if (hit) count++` can start each iteration
//! at zero, in lanes, and only one addition at the end depends on the earlier iterations.

use foldhash::HashSet;
use heddle_llvm::{Builder, Opcode, Value};

use super::Iteration;

pub fn isolate(iteration: &Iteration) {
    let Some(end) = iteration.end() else { return };
    for (index, carried) in iteration.carried.iter().enumerate() {
        let (sum, next) = (carried.parameter, iteration.next(index));
        let is_passed_once = end.operands().filter(|&it| it == next).count() == 1;
        let Some(partial) = partial_sums(sum, next, end).filter(|_| is_passed_once) else {
            continue;
        };
        // One addition is as good as it gets, and may be that of a counter.
        if partial.len() > 2 && !is_counter(iteration, sum, next) {
            partial.iter().filter(|it| it.is_instruction()).for_each(|it| it.drop_poison_flags());
            sum.replace_all_uses_with(sum.ty().null());
            end.set_operand(1 + index, Builder::before(end).binary(Opcode::Add, sum, next));
        }
    }
}

/// `sum` and all that is computed from it, if each of those is `sum` plus something else, and
/// nothing but `next` leaves them.
fn partial_sums(sum: Value, next: Value, end: Value) -> Option<HashSet<Value>> {
    (sum.ty().is_int() && sum.ty().bits() > 1).then_some(())?;
    let (mut all, mut open) = (HashSet::default(), vec![sum]);
    while let Some(value) = open.pop() {
        if all.insert(value) {
            open.extend(value.each_user().filter(|&user| user != end || value != next));
        }
    }
    let has_sum_once = |value: &Value| {
        let has = |index: usize| all.contains(&value.operand(index));
        match value.opcode() {
            Some(Opcode::Add) => has(0) != has(1),
            Some(Opcode::Sub) => has(0) && !has(1),
            Some(Opcode::Select) => has(1) && has(2),
            Some(Opcode::Phi) => (0..value.operand_count()).all(has),
            _ => *value == sum,
        }
    };
    (all.contains(&next) && all.iter().all(has_sum_once)).then_some(all)
}

/// Whether it grows by the same amount each time.
fn is_counter(iteration: &Iteration, sum: Value, value: Value) -> bool {
    let grows = |[chain, step]: [usize; 2]| {
        iteration.is_invariant(value.operand(step))
            && is_counter(iteration, sum, value.operand(chain))
    };
    value == sum
        || matches!(value.opcode(), Some(Opcode::Add | Opcode::Sub))
            && (grows([0, 1]) || grows([1, 0]))
}
