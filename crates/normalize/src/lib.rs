//! Undoes what earlier passes did to a loop nest, so that every spelling of one computation
//! reaches the same `Scop` and the planner can reorder it.
//!
//! Invariant: every step leaves the same bits in memory and makes the same calls that may set
//! `errno`. It touches no element that its input does not touch, and writes none that its input
//! does not write. Parameters, inputs, functions and existing arrays keep their ids.
//!
//! The checker starts from the result, so each step's module says why that step is legal.

mod analysis;
mod checks;
mod graph;
mod operators;
mod steps;
mod truths;
mod variants;
mod wager;

use heddle_isl::{Context, Error};
use heddle_scop::Scop;

use analysis::Prover;
pub use checks::probe_of_checks;
use steps::{
    accumulators, basis, blocks, cases, clones, conditions, dead, domains, forward, live_ranges,
    shift, stores, untile,
};
pub use variants::{
    Hint, Variant, block_pivots, detach, peel, postpone, privatize, reduce, reroll, shadow, split,
    stage, variants,
};
pub use wager::{Assumption, Points, Wager, wager};

/// Each round unwinds at least one link of every chain of temporaries. Stopping early is safe.
const MOST_ROUNDS: usize = 16;

/// The normal form of `scop`.
///
/// A statement has one store, unless its stores share costly work or exchange values. Every
/// access to a temporary that remains has the counters of the same outer loops as subscripts.
pub fn normalize(isl: &Context, mut scop: Scop) -> Result<Scop, Error> {
    let prover = &Prover::new(isl);
    domains::simplify(prover, &mut scop)?;
    conditions::absorb(prover, &mut scop)?;
    conditions::make_temporary_stores_certain(&mut scop);
    remove_temporaries(prover, &mut scop)?;
    stores::separate(prover, &mut scop)?;
    // What a temporary was computed from may now be read back from memory.
    forward::forward(prover, &mut scop)?;
    conditions::absorb(prover, &mut scop)?;
    dead::remove_repeats(prover, &mut scop)?;
    dead::remove(prover, &mut scop)?;
    shift::simplify_subscripts(&mut scop);
    basis::straighten(&mut scop);
    clones::fuse(prover, &mut scop)?;
    live_ranges::separate(prover, &mut scop)?;
    live_ranges::expand(prover, &mut scop)?;
    untile::untile(prover, &mut scop)?;
    stores::lead_with_target(&mut scop);
    Ok(scop)
}

fn remove_temporaries(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for _ in 0..MOST_ROUNDS {
        blocks::merge(prover, scop)?;
        conditions::join_stores(prover, scop)?;
        conditions::make_safe_reads_certain(scop);
        dead::remove(prover, scop)?;
        live_ranges::separate(prover, scop)?;
        let changed = live_ranges::coalesce(prover, scop)?
            || forward::forward(prover, scop)?
            || conditions::absorb(prover, scop)?
            || accumulators::map_to_memory(prover, scop)?
            || steps::unswitched::rejoin(scop)
            || steps::parities::step_over(prover, scop)?
            || cases::split(prover, scop)?;
        if !changed {
            return Ok(());
        }
    }
    dead::remove(prover, scop)
}
