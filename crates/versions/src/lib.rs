//! Which versions a nest gets, and the tree of tests that picks one at run time.
//!
//! Every version gives the bits of the original. So apart from the processor and the proofs, the
//! tests are only about speed.
//!
//! Invariant: nothing here knows an LLVM value.

mod sample;
mod select;
mod tree;

pub use sample::{MOST_SAMPLES, Sample, Tally};
pub use select::{Candidate, Use, select};
pub use tree::{Gate, LeafId, Node, NodeId, ProofId, SampleId, Test, Tree};
