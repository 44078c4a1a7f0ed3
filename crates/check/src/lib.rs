//! Proves a plan legal. It shares the plan's types with the planner, and none of its logic.
//!
//! A plan gives every instance a time: the iteration of each loop above its leaf, the leaf's
//! place in each sequence, and last its jammed row. Lanes share a time. The plan is legal if
//!
//! 1. the leaves of each statement partition its instances;
//! 2. any two instances that touch one element, one of them writing it, keep their order, also
//!    when loops run as freely as they claim to be;
//! 3. no packed operand misses a write, and no held element is needed in memory meanwhile;
//! 4. the elements of a temporary that share storage are never live together.
//!
//! Then every read sees the write that it saw in the `Scop`, and the last writes stay last.
//!
//! [`lanes`] proves the same of loops that have no `Scop`, and whose iterations run side by side.

mod assumption;
mod coverage;
mod held;
pub mod lanes;
mod order;
mod shape;
mod storage;
mod tally;
mod time;

use heddle_isl::Context;
use heddle_plan::Plan;
use heddle_scop::Scop;

pub use assumption::check_assumption;

/// A plan that has passed. Only [`check`] makes one, and code is emitted from nothing else.
#[derive(Debug)]
pub struct LegalPlan<'scop> {
    scop: &'scop Scop,
    plan: Plan,
}

/// Why a plan is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Illegal {
    /// The tree makes no sense.
    #[error("the plan is malformed: {0}")]
    Malformed(&'static str),
    /// A statement's instances are not all run exactly once.
    #[error("the plan does not run each instance of `{0}` exactly once")]
    Coverage(String),
    /// A dependence is not respected.
    #[error("{fault} the dependence from `{first}` to `{second}`")]
    Dependence {
        /// What the plan does to it.
        fault: Fault,
        /// The access that must come first.
        first: String,
        /// The access that must come second.
        second: String,
    },
    /// Two live elements of a temporary would share storage.
    #[error("live values of `{0}` would overwrite each other")]
    Folding(String),
    /// A version assumes more of the data than its probe shows.
    #[error("a probe does not imply what its version assumes")]
    Assumption,
    /// No proof either way.
    #[error(transparent)]
    Isl(#[from] heddle_isl::Error),
}

/// What a plan does to a dependence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The sink would run first.
    #[error("the new order reverses")]
    Reversed,
    /// Both ends would run at once.
    #[error("vector lanes would break")]
    Simultaneous,
    /// A loop that claims to be parallel or pipelined carries it.
    #[error("a parallel loop would carry")]
    Raced,
    /// A packed copy would be stale.
    #[error("packing would skip")]
    Packed,
    /// A value would still be in a register.
    #[error("a value kept in a register would miss")]
    Held,
}

/// The isl operations that a proof may spend.
const BUDGET: u64 = 6_000_000;

/// Proves that `plan` computes what `scop` does.
pub fn check<'scop>(
    isl: &Context,
    scop: &'scop Scop,
    plan: Plan,
) -> Result<LegalPlan<'scop>, Illegal> {
    isl.start_phase(BUDGET);
    let leaves = plan.tree.leaves();
    shape::check(scop, &plan, &leaves)?;
    coverage::check(isl, scop, &leaves)?;
    held::check(isl, scop, &leaves)?;
    for dependence in scop.dependences(isl)? {
        order::check(isl, scop, &plan, &leaves, &dependence)?;
    }
    storage::check(isl, scop, &plan, &leaves)?;
    Ok(LegalPlan { scop, plan })
}

impl<'scop> LegalPlan<'scop> {
    /// The nest.
    pub fn scop(&self) -> &'scop Scop {
        self.scop
    }

    /// Its new order.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }
}
