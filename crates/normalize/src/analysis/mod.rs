//! Proofs about a `Scop`: which instances meet, which write a read sees, which values are equal.

mod equality;
mod flow;
mod order;
mod sets;

use std::cell::{Cell, RefCell};

use heddle_isl::Context;

pub use equality::Claim;
pub use flow::Source;
pub use order::{Point, Span, orders};
pub use sets::{project, tightened};

/// Answers the questions, and remembers the costly answers.
///
/// A region is a polyhedron over the counters of one statement and over unknowns: counters with
/// numbers that no loop has.
pub struct Prover<'a> {
    pub isl: &'a Context,
    next_unknown: Cell<usize>,
    flows: RefCell<flow::Memo>,
}

/// The number of the first unknown.
pub const FIRST_UNKNOWN: usize = 1 << 10;

impl<'a> Prover<'a> {
    pub fn new(isl: &'a Context) -> Self {
        Self { isl, next_unknown: Cell::new(FIRST_UNKNOWN), flows: RefCell::default() }
    }

    /// A number that no region uses yet.
    pub fn unknown(&self) -> usize {
        self.next_unknown.replace(self.next_unknown.get() + 1)
    }
}
