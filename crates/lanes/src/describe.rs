//! A plan and its guard, in the user's words.

use crate::analysis::{Body, Role};
use crate::calls::Call;
use crate::plan::Plan;

pub const INDEPENDENT: &str = "its iterations touch different elements";

pub fn least_trips(count: i64) -> String {
    format!("the loop runs at least {count} times")
}

pub fn summary(body: &Body, plan: &Plan) -> String {
    let is_scalar_call =
        |it: heddle_llvm::Value| it.is_call() && matches!(Call::of(it), Call::Pure { .. });
    let has_copies = body.memory.arrays.iter().any(|it| it.role.is_private() && !it.is_scalars);
    let has_updates = has_updates(body);
    let features = [
        (body.iteration.has_callees, "with the functions that they call"),
        (has_copies, "each with its own scratch arrays"),
        (
            body.iteration.function().instructions().any(is_scalar_call),
            "calling math functions one by one",
        ),
        (
            has_updates && body.order.trial.is_some(),
            "looking for a new minimum or maximum together",
        ),
        (has_updates && body.order.trial.is_none(), "with shared updates in their order"),
    ];
    let first = format!("{} iterations at a time in vector lanes", plan.lanes);
    features.into_iter().filter(|it| it.0).fold(first, |text, it| format!("{text}, {}", it.1))
}

pub fn loops(body: &Body, plan: &Plan) -> String {
    let mut text = format!("for every {} iterations:\n  the body, in lanes\n", plan.lanes);
    if has_updates(body) {
        let when = if body.order.trial.is_some() { ", if any finds a new extreme" } else { "" };
        text += &format!("  for each of them{when}:\n    its shared updates\n");
    }
    text + "the original loop, for any iterations that are left\n"
}

fn has_updates(body: &Body) -> bool {
    body.order.serial.values.iter().any(|it| it.is_instruction())
}

pub fn guard(body: &Body, least: i64) -> Vec<String> {
    let tests = [
        (!body.tests.is_empty(), INDEPENDENT),
        (
            body.memory.arrays.iter().any(|it| it.role == Role::Scratch),
            "each iteration fills its scratch arrays before it reads them",
        ),
    ];
    [least_trips(least)]
        .into_iter()
        .chain(tests.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()))
        .collect()
}
