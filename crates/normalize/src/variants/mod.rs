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
mod stage;

use heddle_isl::Context;
use heddle_scop::{ArrayId, LoopId, Scop};

pub use detach::detach;
pub use peel::peel;
pub use pivots::block_pivots;
pub use postpone::postpone;
pub use privatize::privatize;
pub use reduce::reduce;
pub use reroll::reroll;
pub use shadow::shadow;
pub use split::split;
pub use stage::stage;

/// The isl operations that the search for variants may spend.
const BUDGET: u64 = 1_000_000;

/// One form of a nest.
#[derive(Clone, Debug)]
pub struct Variant {
    /// It computes what the normal form does.
    pub scop: Scop,
    /// What was done to it.
    pub hint: Hint,
}

/// What a variant tells the planner of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// It is the normal form.
    Normal,
    /// Its edges are peeled, or its unrolled loops are rolled up again.
    Reshaped,
    /// These temporaries are copies of the rows that a window slides along.
    Staged(Vec<ArrayId>),
    /// It has fewer dependences, through temporaries or loops in pieces.
    Loosened,
    /// These loops, which the source lacks, go over blocks of its iterations.
    Blocks(Vec<LoopId>),
}

/// `scop`, then its variants. One that isl cannot work out is left out.
pub fn variants(isl: &Context, scop: Scop, has_threads: bool) -> Vec<Variant> {
    isl.start_phase(BUDGET);
    let rolled = reroll(isl, &scop).ok().flatten();
    let peeled = peel(isl, rolled.as_ref().unwrap_or(&scop)).ok().flatten();
    let as_written = if peeled.is_some() { peel::without_interiors(&scop) } else { scop };
    let normal = Variant { scop: as_written, hint: Hint::Normal };
    match peeled.or(rolled) {
        Some(scop) => {
            let reshaped = variants_of(isl, Variant { scop, hint: Hint::Reshaped }, has_threads);
            [vec![normal], reshaped].concat()
        }
        None => variants_of(isl, normal, has_threads),
    }
}

fn variants_of(isl: &Context, first: Variant, has_threads: bool) -> Vec<Variant> {
    let Variant { scop, hint } = first;
    isl.start_phase(BUDGET);
    // Each variant is planned in full, and these four seldom meet, so they share one.
    let mut loosened = None;
    for step in [privatize, shadow, postpone, detach] {
        loosened = step(isl, loosened.as_ref().unwrap_or(&scop)).ok().flatten().or(loosened);
    }
    let pieces = split(isl, loosened.as_ref().unwrap_or(&scop)).ok().flatten();
    let blocks = block_pivots(isl, &scop).ok().flatten().map(|Variant { scop: blocks, hint }| {
        let blocks = shadow(isl, &blocks).ok().flatten().unwrap_or(blocks);
        // The loops over blocks, steps and rows are as they should be.
        Variant { scop: split::split_from(isl, &blocks, 3).ok().flatten().unwrap_or(blocks), hint }
    });
    // Lanes can take the rows of a nest, but only threads gain from the blocks of a single loop.
    let is_nest = scop.statements.iter().any(|statement| statement.depth() > 1);
    let partial = (has_threads || is_nest).then(|| reduce(isl, &scop).ok().flatten()).flatten();
    // A later variant must win by a margin, and blocks gain more the larger the matrix is.
    let staged = stage(isl, &scop).ok().flatten();
    let loose = |scop| Variant { scop, hint: Hint::Loosened };
    [Some(Variant { scop, hint }), loosened.map(loose), blocks, pieces.map(loose), partial, staged]
        .into_iter()
        .flatten()
        .collect()
}
