//! Copies of loops whose only gain is width.
//!
//! A loop that LLVM vectorizes for SSE2 runs up to twice as fast in AVX2 lanes. It needs no model
//! and no assumption: the same instructions go into a function with the wider target, and LLVM
//! vectorizes them there, with its own tests for overlap.
//!
//! Invariant: the copy masks and speculates nothing, so it does just the original's operations.

mod aliases;
mod copy;
mod gain;
mod install;
mod region;

use heddle_dispatch::Wider;
use heddle_llvm::{Analyses, Loop, Opcode, Value};
use heddle_machine::Machine;

use copy::Copy;
pub use region::Region;

/// What makes the copy's loop a vector loop. The host's pipeline does the rest.
const VECTORIZE: &str = "loop(loop-rotate),loop-vectorize";

/// A region and its copy, which nothing calls yet.
pub struct Widened {
    region: Region,
    copy: Copy,
    wider: Wider,
    /// The trips of the innermost loop from which the copy runs.
    pub least_trips: i64,
}

/// Copies the region around `innermost`, if that is likely to repay its code. The region grows only
/// through loops that `may_copy`.
pub fn widen(
    innermost: Loop,
    analyses: Analyses,
    given: &Machine,
    wider: &Wider,
    may_copy: impl Fn(Loop) -> bool,
) -> Option<Widened> {
    let gain =
        gain::estimate(innermost, analyses, given, &given.widened(wider.level.instructions())?)?;
    let region = Region::around(innermost, analyses, gain.least_trips, may_copy)?;
    let copy = Copy::of(&region, analyses, gain.interleave);
    wider.retarget(copy.function);
    analyses.run_passes(copy.function, VECTORIZE).expect("the pipeline is valid");
    let mut loops = analyses.loops(copy.function).top_level();
    while let Some(outer) = loops.pop() {
        let inner = outer.children();
        if inner.is_empty() && is_wide(outer, wider.level.vector_bits()) {
            let (wider, least_trips) = (wider.clone(), gain.least_trips);
            return Some(Widened { region, copy, wider, least_trips });
        }
        loops.extend(inner);
    }
    None
}

/// Whether LLVM vectorizes `innermost` as it stands. Its vectorizer is tried on a copy.
pub fn is_vectorized(innermost: Loop, analyses: Analyses) -> bool {
    let Some(region) = Region::alone(innermost, analyses) else { return false };
    let copy = Copy::of(&region, analyses, 1);
    analyses.run_passes(copy.function, VECTORIZE).expect("the pipeline is valid");
    let loops = analyses.loops(copy.function).top_level();
    loops.into_iter().flat_map(instructions).any(|it| it.ty().lanes().is_some())
}

impl Widened {
    /// The loops that were copied.
    pub fn region(&self) -> &Region {
        &self.region
    }
}

/// Whether a loop fills the registers, and takes no vector apart lane by lane.
fn is_wide(of: Loop, register_bits: u32) -> bool {
    let is_by_lane = |it: Value| {
        matches!(it.opcode(), Some(Opcode::ExtractElement | Opcode::InsertElement))
            || it.intrinsic_name().is_some_and(|name| name.starts_with("llvm.masked."))
    };
    let fills = |it: Value| it.ty().lanes().is_some() && it.ty().bits() >= register_bits;
    // LLVM takes the first lane of a counter, and spreads a value that it loads for all lanes.
    let is_harmless = |it: Value| it.operands().next_back().is_some_and(Value::is_null);
    instructions(of).any(fills)
        && !instructions(of).any(|it| is_by_lane(it) && (it.is_call() || !is_harmless(it)))
}

fn instructions(of: Loop) -> impl Iterator<Item = Value> {
    of.blocks().into_iter().flat_map(|block| block.instructions())
}
