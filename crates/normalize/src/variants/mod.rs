//! Equivalent forms of a normal `Scop` that pay only under some plans, so the planner chooses.

mod detach;
mod peel;
mod pivots;
mod postpone;
mod privatize;
mod reduce;
mod reroll;
mod shadow;
mod split;

use heddle_isl::Context;
use heddle_scop::Scop;

pub use detach::detach;
pub use peel::peel;
pub use pivots::block_pivots;
pub use postpone::postpone;
pub use privatize::privatize;
pub use reduce::reduce;
pub use reroll::reroll;
pub use shadow::shadow;
pub use split::split;

/// The isl operations that the search for variants may spend.
const BUDGET: u64 = 1_000_000;

/// `scop`, then its variants. One that isl cannot work out is left out.
pub fn variants(isl: &Context, scop: Scop, has_threads: bool) -> Vec<Scop> {
    isl.start_phase(BUDGET);
    let rolled = reroll(isl, &scop).ok().flatten();
    let peeled = peel(isl, rolled.as_ref().unwrap_or(&scop)).ok().flatten();
    let as_written = if peeled.is_some() { peel::without_interiors(&scop) } else { scop };
    match peeled.or(rolled) {
        Some(reshaped) => [vec![as_written], variants_of(isl, reshaped, has_threads)].concat(),
        None => variants_of(isl, as_written, has_threads),
    }
}

fn variants_of(isl: &Context, scop: Scop, has_threads: bool) -> Vec<Scop> {
    isl.start_phase(BUDGET);
    // Each variant is planned in full, and these four seldom meet, so they share one.
    let mut loosened = None;
    for step in [privatize, shadow, postpone, detach] {
        loosened = step(isl, loosened.as_ref().unwrap_or(&scop)).ok().flatten().or(loosened);
    }
    let pieces = split(isl, loosened.as_ref().unwrap_or(&scop)).ok().flatten();
    let blocks = block_pivots(isl, &scop).ok().flatten().map(|blocks| {
        let blocks = shadow(isl, &blocks).ok().flatten().unwrap_or(blocks);
        // The loops over blocks, steps and rows are as they should be.
        split::split_from(isl, &blocks, 3).ok().flatten().unwrap_or(blocks)
    });
    // Lanes can take the rows of a nest, but only threads gain from the blocks of a single loop.
    let is_nest = scop.statements.iter().any(|statement| statement.depth() > 1);
    let partial = (has_threads || is_nest).then(|| reduce(isl, &scop).ok().flatten()).flatten();
    // A later variant must win by a margin, and blocks gain more the larger the matrix is.
    [Some(scop), loosened, blocks, pieces, partial].into_iter().flatten().collect()
}
