//! Runs independent iterations of one loop in vector lanes, whatever its body holds: branches,
//! inner loops, calls, scratch arrays, records and subscripts from data.
//!
//!     loop -> iteration -> analysis -> plan -> check -> emit
//!
//! Each lane does what the source does for one iteration, operation by operation, so the bits are
//! the same. The lanes run some first iterations, and the untouched loop resumes after them.
//!
//! Invariant: only [`Candidate::install`] changes the user's function.

mod analysis;
mod calls;
mod describe;
mod emit;
mod iteration;
mod plan;

use heddle_check::lanes::Conflict;
use heddle_llvm::{Analyses, Block, Loop};
use heddle_machine::Machine;

use analysis::Body;
use calls::Call;
pub use emit::{Site, Version};
pub use iteration::Admission;
use iteration::Iteration;
use plan::Steps;
pub use plan::{Plan, Vectorized};

/// Why the iterations of a loop cannot run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Obstacle {
    #[error("it calls a function whose effects are unknown")]
    Call,
    #[error("it has jumps that no loop or branch describes")]
    Control,
    #[error("an iteration uses what an earlier one computed")]
    Dependence,
    #[error("data that it computes decides whether it ends early")]
    Exit,
    #[error("it has a local array whose size changes")]
    LocalSize,
    #[error("it has a volatile or atomic access")]
    OrderedAccess,
    #[error("it cannot be told in time whether its arrays overlap")]
    Overlap,
    #[error("a loop pragma already says how to compile it")]
    Pragma,
    #[error("its body is too large")]
    TooLarge,
    #[error("it has values that fit in no vector")]
    Type,
    #[error("its number of iterations is not known at its start")]
    Uncounted,
}

/// A loop whose iterations can run in lanes.
pub struct Candidate {
    body: Body,
    steps: Steps,
    /// Whether LLVM packs like statements of the original into short vectors.
    is_packed: bool,
}

impl Candidate {
    /// `machine` is that of the given target.
    pub fn of(
        of: Loop,
        analyses: Analyses,
        admission: &mut Admission,
        machine: &Machine,
    ) -> Result<Self, Obstacle> {
        let iteration = Iteration::of(of, analyses, admission, machine.fuses)?;
        let body = Body::of(iteration)?;
        // The plain build may call the vector form of such a function, which has other bits.
        let has_vector_form = |it: heddle_llvm::Value| {
            it.is_call()
                && matches!(Call::of(it), Call::Pure { .. })
                && analyses.has_vector_variant(it)
        };
        if body.iteration.function().instructions().any(has_vector_form) {
            return Err(Obstacle::Call);
        }
        Ok(Self {
            steps: Steps::of(&body)?,
            is_packed: plan::is_packed(&body, &machine.plain()),
            body,
        })
    }

    /// The best plan for `machine`. Under `force` it runs at any length and density.
    pub fn plan(&self, machine: &Machine, force: bool) -> Plan {
        Plan::best(self, machine, force)
    }

    /// Whether `plan` needs the heap.
    pub fn allocates(&self, plan: &Plan) -> bool {
        emit::allocates(&self.body, plan)
    }

    /// Its iterations, if that is a constant.
    pub fn constant_trips(&self) -> Option<i64> {
        self.body.constant_trips()
    }

    /// Whether an iteration has loops that stay loops.
    pub fn has_inner_loops(&self) -> bool {
        self.body.control.has_inner_loops()
    }

    /// What `plan` does, in the user's words.
    pub fn summary(&self, plan: &Plan) -> String {
        describe::summary(&self.body, plan)
    }

    /// The new loops, as pseudo-code.
    pub fn loops(&self, plan: &Plan) -> String {
        describe::loops(&self.body, plan)
    }

    /// What must hold for the lanes to run, in the user's words.
    pub fn guard(&self, versions: &[Version]) -> Vec<String> {
        describe::guard(
            &self.body,
            versions.iter().map(|it| it.plan.least_trips).max().unwrap_or(0),
        )
    }

    /// The iteration as the lanes see it, in LLVM's text.
    pub fn iteration(&self) -> String {
        self.body.iteration.function().to_string()
    }

    /// Has the checker prove `versions`, which go from the widest to the narrowest. Then generates
    /// them, and calls them before the loop.
    pub fn install(&self, versions: &[Version], site: &Site) -> Result<(), Conflict> {
        let lanes = versions.iter().map(|it| it.plan.lanes).max().unwrap_or(1);
        let proof = heddle_check::lanes::check(&plan::summarize(&self.body, &self.steps, lanes))?;
        emit::install(&self.body, &self.steps, proof, versions, site);
        Ok(())
    }
}

/// Whether LLVM's own vectorizer might take `of`, so that it is worth asking.
pub fn llvm_may_vectorize(of: Loop) -> bool {
    let mut calls = of.blocks().into_iter().flat_map(Block::instructions).filter(|it| it.is_call());
    of.children().is_empty()
        && calls.all(|call| {
            matches!(
                Call::of(call),
                Call::Hint | Call::Elementwise(_) | Call::Pure { sets_errno: false }
            )
        })
}
