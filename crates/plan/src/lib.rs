//! Chooses a faster order for a nest: schedule, tiles, vectors, packing and threads.
//!
//! Invariant: planning sees a `Scop`, never an LLVM value.

mod branches;
mod comparison;
mod cost;
mod describe;
mod original;
mod part;
mod planner;
mod profile;
mod scratch;
mod search;
mod sizes;
mod threads;
mod thresholds;
mod trace;
mod tree;
mod version;

pub use heddle_machine::Machine as Target;
pub use planner::Planner;
pub use tree::{
    Fold, Freedom, Held, Leaf, Loop, LoopKind, Packed, Plan, Rows, Scratch, Side, Tree, Window,
};
pub use version::{Probe, Version};

/// What the user allows, and what lifting saw.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Plan even without a gain, for any size, and with tiles small enough for tests to cross.
    pub force: bool,
    /// Threads may be used.
    pub parallel: bool,
    /// Buffers may be allocated.
    pub heap: bool,
    /// Nothing in the original stops LLVM from vectorizing its simple innermost loops.
    pub plain_vectorizes: bool,
}

/// Why a nest stays as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    /// The cost model sees too little to win.
    #[error("no legal order of these loops is predicted to be faster")]
    NoGain,
    /// The constant trip counts are below the plan's thresholds.
    #[error("the loops are too short to gain")]
    TooSmall,
    /// The plan needs a buffer.
    #[error("its temporaries need a buffer, and the heap may not be used")]
    NeedsHeap,
    /// isl spent its budget or failed.
    #[error(transparent)]
    Isl(#[from] heddle_isl::Error),
}
