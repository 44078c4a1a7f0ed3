//! Which model of a nest is emitted, and in which order.

use heddle_isl::Context;
use heddle_normalize::{Wager, variants, wager};
use heddle_plan::{Declined, Loop, Plan, Settings, Target, Tree, plan_best};
use heddle_scop::{Affine, Scop, StatementId};

/// The isl operations that working out a bet may spend.
const WAGER_BUDGET: u64 = 1_000_000;

pub struct Choice {
    pub scop: Scop,
    pub plan: Plan,
    /// The test of the data that must pass first.
    pub probe: Option<Scop>,
    /// What runs if it does not, unless that is the original.
    pub otherwise: Option<(Scop, Plan)>,
}

/// The best of the variants of `normal`, or a bet on its data where only that allows a gain or
/// packing.
pub fn choose(
    isl: &Context,
    normal: &Scop,
    target: &Target,
    settings: Settings,
) -> Result<Choice, Declined> {
    let best = |scop: Scop, probe: Option<Scop>| {
        let mut variants = variants(isl, scop, settings.parallel);
        let (chosen, plan) = plan_best(isl, &variants, target, settings)?;
        Ok(Choice { scop: variants.swap_remove(chosen), plan, probe, otherwise: None })
    };
    let packs = |choice: &Choice| choice.plan.tree.any_loop(&|outer| !outer.packed.is_empty());
    let certain = best(normal.clone(), None);
    if certain.as_ref().is_ok_and(packs) {
        return certain;
    }
    isl.start_phase(WAGER_BUDGET);
    let may_select = settings.heap && target.has_fast_masks();
    let bet = wager(isl, normal, may_select).ok().flatten();
    match bet.map(|Wager { nest, probe }| best(nest, Some(probe))) {
        Some(Ok(bet)) if certain.is_err() || packs(&bet) => Ok(Choice {
            otherwise: certain.ok().map(|certain| (certain.scop, certain.plan)),
            ..bet
        }),
        _ => certain,
    }
}

/// The order of the source, as plain loops for LLVM to vectorize.
pub fn as_written(scop: &Scop) -> Plan {
    fn tree(scop: &Scop, statements: &[StatementId], depth: usize) -> Tree {
        let groups = statements.chunk_by(|&a, &b| scop[a].shared_depth(&scop[b]) > depth);
        let trees = groups.map(|group| {
            if scop[group[0]].depth() == depth {
                return Tree::Statement(group[0]);
            }
            let rows = group.iter().map(|&id| (id, Affine::counter(depth))).collect();
            Loop::new(rows, 1).around(tree(scop, group, depth + 1))
        });
        Tree::sequence(trees.collect())
    }
    Plan::new(scop, tree(scop, &scop.statement_ids().collect::<Vec<_>>(), 0))
}
