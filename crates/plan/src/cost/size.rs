//! How much code a tree becomes, and what that is worth in cycles.
//!
//! Without a price on code, a statement with a thousandth of the work would get as large a register
//! tile as the one that matters, and LLVM would spend most of its time there.

use heddle_scop::{Access, Type};

use crate::part::{Part, Problem};
use crate::profile::{Motion, typed_accesses};
use crate::{Leaf, LoopKind, Tree};

/// The cycles that one instruction must save for each instance of the nest's largest statement.
const PRICE: f64 = 3e-6;
const MOST_HANDICAP: f64 = 0.4;
/// The instructions from which a plan has the whole handicap.
const LARGE_PLAN: f64 = 1500.0;
const INSTRUCTIONS_PER_LOOP: f64 = 25.0;
/// An address, a load or store, and a move between lanes.
const INSTRUCTIONS_PER_SCATTERED_LANE: f64 = 3.0;

/// The cycles that `tree`, which orders `part`, must save to be worth its code.
pub(crate) fn price_of_code(part: &Part<'_>, tree: &Tree) -> f64 {
    let problem = part.problem;
    let instances = |id| problem.profile(id).extents.iter().product();
    let most_instances = problem.scop.statement_ids().map(instances).fold(0.0, f64::max);
    PRICE * most_instances * instructions(part, tree)
}

/// How much more than a small plan `tree` must gain. Large plans with a small predicted gain are
/// those that turn out to have none, and that make a library slow to build.
pub(crate) fn handicap(part: &Part<'_>, tree: &Tree) -> f64 {
    1.0 + MOST_HANDICAP * (instructions(part, tree) / LARGE_PLAN).min(1.0)
}

pub(crate) fn instructions(part: &Part<'_>, tree: &Tree) -> f64 {
    let sizes = tree.leaves().into_iter().map(|mut leaf| {
        let own_loops = leaf.loops.len() as f64;
        leaf.loops.splice(0..0, part.loops.iter().map(|outer| &**outer));
        own_loops * INSTRUCTIONS_PER_LOOP + tile_instructions(part.problem, &leaf)
    });
    sizes.sum()
}

fn tile_instructions(problem: &Problem<'_>, leaf: &Leaf<'_>) -> f64 {
    let (statement, profile) = (&problem.scop[leaf.statement], problem.profile(leaf.statement));
    let (mut copies, mut per_copy) = (1.0, statement.values.iter().len() as f64);
    for (level, side) in leaf.loops.iter().enumerate() {
        match side.kind {
            LoopKind::Serial => {}
            LoopKind::Jam => copies *= side.step as f64,
            LoopKind::Lanes { width } => {
                copies *= (side.step / width) as f64;
                let scatters = |&(access, ty, _): &(&Access, Type, bool)| {
                    let motion = |depth| profile.motion(problem.scop, access, ty, depth);
                    matches!(leaf.counter(level).map(motion), Some(Motion::Far | Motion::Stepped))
                };
                let scattered = typed_accesses(statement).filter(scatters).count();
                let scattered = if leaf.packs() { 0.0 } else { scattered as f64 };
                per_copy += scattered * width as f64 * INSTRUCTIONS_PER_SCATTERED_LANE;
            }
        }
    }
    // A register tile has a second body for its edges.
    per_copy * if copies > 1.0 { copies + 2.0 } else { copies }
}
