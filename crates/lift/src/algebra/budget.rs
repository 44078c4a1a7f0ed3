//! Limits on the algebra's own work, which isl's budget does not see.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Diagrams can grow exponentially as they are combined.
pub(super) const MOST_COMBINATIONS: usize = 200_000;
/// Conditions and symbols share their parts, so a recursion can meet one exponentially often.
const MOST_VISITS: usize = 500_000;

/// What unwinds out of work that is past its limit.
struct Spent;

/// How often a decision or a definition has been looked up, while that is limited.
pub(crate) struct Visits(Cell<Option<usize>>);

impl Default for Visits {
    fn default() -> Self {
        Self(Cell::new(Some(0)))
    }
}

impl Visits {
    pub(super) fn count(&self) {
        if let Some(visits) = self.0.get() {
            limit(visits, MOST_VISITS);
            self.0.set(Some(visits + 1));
        }
    }

    /// Ends the limit, since nothing may unwind after [`within_budget`].
    pub(crate) fn stop_counting(&self) {
        self.0.set(None);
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

pub(super) fn limit(used: usize, most: usize) {
    if used > most {
        resume_unwind(Box::new(Spent));
    }
}
