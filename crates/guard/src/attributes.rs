//! The attributes that allocation, threads and counters make false.

use heddle_llvm::{Function, Place};

const PROMISES: [&str; 5] = ["memory", "nofree", "nosync", "nocallback", "speculatable"];

/// Takes from `function`, and from all that call it, the promises to have no side effects.
pub fn allow_side_effects(function: Function) {
    let mut open = vec![function];
    while let Some(function) = open.pop() {
        // Its callers could infer nothing from a function that promised nothing.
        if !PROMISES.iter().any(|promise| function.has_attribute(promise)) {
            continue;
        }
        PROMISES.iter().for_each(|promise| function.remove_attribute(Place::Function, promise));
        for call in function.as_value().users().into_iter().filter(|user| user.is_call()) {
            PROMISES
                .iter()
                .for_each(|promise| call.remove_call_attribute(Place::Function, promise));
            open.extend(call.function());
        }
    }
}
