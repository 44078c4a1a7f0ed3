//! Limits on the algebra's own work, which isl's budget does not see.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Diagrams can grow exponentially as they are combined.
pub(super) const MOST_COMBINATIONS: usize = 200_000;
/// Conditions and symbols share their parts, so a recursion can meet one exponentially often.
const MOST_VISITS: usize = 500_000;

/// Each question to the prover goes through all facts, of which a wide stencil has hundreds.
const MOST_FACTS_READ: usize = 300_000;

/// What unwinds out of work that is past its limit.
struct Spent;

/// How often decisions, definitions and facts have been looked up.
#[derive(Default)]
pub(crate) struct Visits {
    lookups: Cell<usize>,
    facts: Cell<usize>,
    is_unlimited: Cell<bool>,
}

impl Visits {
    pub(super) fn count(&self) {
        self.spend(&self.lookups, 1, MOST_VISITS);
    }

    pub(super) fn count_facts(&self, facts: usize) {
        self.spend(&self.facts, facts, MOST_FACTS_READ);
    }

    /// Ends the limits, since nothing may unwind after [`within_budget`].
    pub(crate) fn stop_counting(&self) {
        self.is_unlimited.set(true);
    }

    fn spend(&self, used: &Cell<usize>, more: usize, most: usize) {
        used.set(used.get() + more);
        if !self.is_unlimited.get() {
            limit(used.get(), most);
        }
    }
}

/// Runs `work`, unless it passes a limit. No answer would be safe to go on with then, so it
/// unwinds; lifting has changed nothing that outlives it.
pub(crate) fn within_budget<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Some(result),
        Err(cause) if cause.is::<Spent>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

/// A coefficient, unless it has overflowed. That is past a limit too.
pub(super) fn fitting(coefficient: Option<i128>) -> i128 {
    coefficient.unwrap_or_else(|| resume_unwind(Box::new(Spent)))
}

pub(super) fn limit(used: usize, most: usize) {
    if used > most {
        resume_unwind(Box::new(Spent));
    }
}
