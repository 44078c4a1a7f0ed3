//! From a checked plan to a [`Schedule`].

mod bounds;
mod copies;
mod hints;
mod nest;
mod overrun;
mod place;
mod scratch;

use heddle_check::LegalPlan;
use heddle_isl::Context;
use heddle_machine::Machine;
use heddle_plan::{Leaf, Tree};
use heddle_scop::Polyhedron;

use crate::code::Schedule;
use bounds::Bounds;
use copies::Copies;
use nest::{Nest, shape};
use place::Placed;
pub use place::Unsupported;
use scratch::Scratch;

/// The isl operations that working out bounds may spend.
const BUDGET: u64 = 6_000_000;

pub(crate) fn schedule(
    isl: &Context,
    legal: &LegalPlan<'_>,
    machine: &Machine,
) -> Result<Schedule, Unsupported> {
    isl.start_phase(BUDGET);
    let (scop, plan) = (legal.scop(), legal.plan());
    let leaves = plan.tree.leaves();
    let mut placed: Vec<Placed> =
        leaves.iter().map(|leaf| Placed::new(scop, leaf)).collect::<Result<_, _>>()?;
    let mut scratch = Scratch::new(isl, scop);
    scratch.fold_temporaries(plan, &leaves, &mut placed)?;
    let mut copies = Copies { isl, scop, scratch: &mut scratch };
    let nest = nest(&mut copies, &plan.tree, 0, &leaves, &mut placed)?;
    let context = Polyhedron::new(scop.context.iter().cloned());
    let code = Bounds { isl, scop, machine, scratch: &scratch }.bound(nest, &context)?;
    Ok(Schedule { code, scratch: scratch.layouts })
}

/// `leaves` and `placed` are those of `tree`, whose outermost loops are at `level`.
fn nest(
    copies: &mut Copies<'_, '_>,
    tree: &Tree,
    level: usize,
    leaves: &[Leaf<'_>],
    placed: &mut [Placed],
) -> Result<Nest, Unsupported> {
    match tree {
        Tree::Statement(_) => Ok(Nest::Leaf(Box::new(placed[0].clone()))),
        Tree::Window(_, body) => nest(copies, body, level, leaves, placed),
        Tree::Sequence(trees) => {
            let mut first = 0;
            let nests = trees.iter().map(|tree| {
                let own = first..first + tree.leaves().len();
                first = own.end;
                nest(copies, tree, level, &leaves[own.clone()], &mut placed[own])
            });
            Ok(Nest::Sequence(nests.collect::<Result<_, _>>()?))
        }
        Tree::Loop(outer, body) => {
            let mut nests = copies.pack(outer, level, leaves, placed)?;
            let (loads, stores) = copies.hold(outer, level, leaves, placed)?;
            nests.extend(loads);
            let body = nest(copies, body, level + 1, leaves, placed)?;
            nests.push(Nest::Loop(shape(&leaves[0], level), Box::new(body)));
            nests.extend(stores);
            Ok(Nest::Sequence(nests))
        }
    }
}
