//! Chooses a faster order for a nest: schedule, tiles, vectors, packing and threads.
//!
//! Invariant: planning sees a `Scop`, never an LLVM value.

mod align;
mod blocked;
mod cost;
mod crosswise;
mod cuts;
mod describe;
mod part;
mod profile;
mod registers;
mod scratch;
mod search;
mod threads;
mod thresholds;
mod tiles;
mod tree;
mod versions;

use heddle_isl::Context;
use heddle_scop::{Affine, Scop};

pub use heddle_machine::Machine as Target;
use part::Problem;
pub use tree::{
    Alternative, Fold, Freedom, Held, Leaf, Loop, LoopKind, Packed, Plan, Rows, Scratch, Side,
    Tree, Window,
};
pub use versions::{Probe, Version, choose};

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

/// The isl operations that the search may spend.
const BUDGET: u64 = 6_000_000;
/// The predicted speed-up below which the model's errors could make a loss.
const LEAST_GAIN: f64 = 1.25;

/// Finds the best order of `scop`, if it beats the original.
pub fn plan(
    isl: &Context,
    scop: &Scop,
    target: &Target,
    settings: Settings,
) -> Result<Plan, Declined> {
    plan_best(isl, std::slice::from_ref(scop), target, settings).map(|(_, plan)| plan)
}

/// Plans each of several equivalent models, of which the first is the nest as written, and
/// returns the index of the best one with its plan.
pub fn plan_best(
    isl: &Context,
    variants: &[Scop],
    target: &Target,
    settings: Settings,
) -> Result<(usize, Plan), Declined> {
    isl.start_phase(BUDGET);
    let first = Problem::new(isl, &variants[0], target, settings, &[])?;
    let mut to_beat = cycles_to_beat(&first)?;
    let mut best = Err(Declined::NoGain);
    let others = variants[1..].iter().map(|scop| Problem::new(isl, scop, target, settings, &[]));
    for (index, problem) in std::iter::once(Ok(first)).chain(others).enumerate() {
        match problem.map_err(Declined::from).and_then(|problem| solve(&problem, to_beat)) {
            Ok((plan, cycles)) => (best, to_beat) = (Ok((index, plan)), cycles / LEAST_GAIN),
            Err(declined @ Declined::Isl(_)) if index == 0 => return Err(declined),
            Err(declined) if index == 0 => best = Err(declined),
            Err(_) => {}
        }
    }
    let (index, mut plan) = best?;
    add_alternative(isl, &variants[index], target, settings, &mut plan);
    Ok((index, plan))
}

fn cycles_to_beat<'a>(problem: &'a Problem<'a>) -> Result<f64, Declined> {
    let whole = problem.whole();
    let original = search::source_order(&whole)?.ok_or(Declined::NoGain)?;
    let plain = cost::plain_cycles(&whole, &original);
    Ok(if problem.settings.force { f64::INFINITY } else { plain / LEAST_GAIN })
}

fn solve<'a>(problem: &'a Problem<'a>, to_beat: f64) -> Result<(Plan, f64), Declined> {
    let whole = problem.whole();
    let tree = match search::Search::default().order(&whole)? {
        Some(tree) => tree,
        None => search::source_order(&whole)?.ok_or(Declined::NoGain)?,
    };
    let cycles = cost::cycles(&whole, &tree);
    if cycles * cost::handicap(&whole, &tree) >= to_beat {
        return Err(Declined::NoGain);
    }
    Ok((complete(problem, tree)?, cycles))
}

/// Plans again for the case that the loop under the lanes is short.
fn add_alternative(
    isl: &Context,
    scop: &Scop,
    target: &Target,
    settings: Settings,
    plan: &mut Plan,
) {
    let Ok(Some((unless, typical))) = thresholds::on_short_loop(isl, target, scop, &plan.tree)
    else {
        return;
    };
    let sizes = [Affine::constant(typical) - unless.factors[0].clone()];
    let Ok(problem) = Problem::new(isl, scop, target, settings, &sizes) else { return };
    if let Ok((other, _)) = cycles_to_beat(&problem).and_then(|least| solve(&problem, least))
        && other.tree != plan.tree
    {
        plan.thresholds.retain(|threshold| threshold.factors != unless.factors);
        plan.alternative = Some(Box::new(Alternative { unless, plan: other }));
    }
}

fn complete<'a>(problem: &'a Problem<'a>, mut tree: Tree) -> Result<Plan, Declined> {
    if problem.settings.parallel {
        threads::share(&mut tree);
    }
    let mut plan = Plan::new(problem.scop, tree);
    if !problem.settings.heap && plan.needs_heap() {
        return Err(Declined::NeedsHeap);
    }
    if !problem.settings.force {
        plan.thresholds = thresholds::of(problem, &plan.tree)?;
        plan.work_for_threads = threads::LEAST_WORK;
    }
    Ok(plan)
}
