//! Equivalent forms of a normal `Scop` that pay only under some plans, so the planner chooses.

mod privatize;
mod reduce;
mod split;

use heddle_isl::Context;
use heddle_scop::Scop;

pub use privatize::privatize;
pub use reduce::reduce;
pub use split::split;

/// The isl operations that the search for variants may spend.
const BUDGET: u64 = 1_000_000;

/// `scop`, then its variants. One that isl cannot work out is left out.
pub fn variants(isl: &Context, scop: Scop, has_threads: bool) -> Vec<Scop> {
    isl.start_phase(BUDGET);
    let private = privatize(isl, &scop).ok().flatten();
    let best = private.as_ref().unwrap_or(&scop);
    let pieces = split(isl, best).ok().flatten();
    let partial = has_threads.then(|| reduce(isl, best).ok().flatten()).flatten();
    [Some(scop), private, pieces, partial].into_iter().flatten().collect()
}
