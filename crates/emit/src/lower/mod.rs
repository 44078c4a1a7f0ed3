//! From a checked plan to a [`Program`].

mod copies;
mod loops;
mod place;
mod scratch;

use std::collections::BTreeMap;

use heddle_check::LegalPlan;
use heddle_isl::Context;
use heddle_plan::{Leaf, Tree};
use heddle_scop::{ArrayId, Polyhedron, Scop};

use crate::Unsupported;
use crate::program::{Layout, LoopShape, Program, Unrolling};
use place::Placed;

/// The isl operations that working out bounds may spend.
const BUDGET: u64 = 6_000_000;

/// The loops of the program, before they have bounds.
enum Nest {
    Sequence(Vec<Nest>),
    Loop(LoopShape, Box<Nest>),
    Leaf(Box<Placed>),
}

struct Lowering<'a> {
    isl: &'a Context,
    scop: &'a Scop,
    scratch: BTreeMap<ArrayId, Layout>,

    /// The arrays that hold accumulators, of which only the points that ran are stored.
    held: Vec<ArrayId>,
}

pub(crate) fn lower(isl: &Context, legal: &LegalPlan<'_>) -> Result<Program, Unsupported> {
    isl.start_phase(BUDGET);
    let (scop, plan) = (legal.scop(), legal.plan());
    let mut lowering = Lowering { isl, scop, scratch: BTreeMap::new(), held: Vec::new() };
    let leaves = plan.tree.leaves();
    let mut placed: Vec<Placed> =
        leaves.iter().map(|leaf| Placed::new(scop, leaf)).collect::<Result<_, _>>()?;
    lowering.fold_temporaries(plan, &leaves, &mut placed)?;
    let nest = lowering.nest(&plan.tree, 0, &leaves, &mut placed)?;
    let code = lowering.bound(nest, &Polyhedron::new(scop.context.iter().cloned()))?;
    Ok(Program { code, scratch: lowering.scratch })
}

impl Lowering<'_> {
    /// `leaves` and `placed` are those of `tree`, whose outermost loops are at `level`.
    fn nest(
        &mut self,
        tree: &Tree,
        level: usize,
        leaves: &[Leaf<'_>],
        placed: &mut [Placed],
    ) -> Result<Nest, Unsupported> {
        match tree {
            Tree::Statement(_) => Ok(Nest::Leaf(Box::new(placed[0].clone()))),
            Tree::Window(_, body) => self.nest(body, level, leaves, placed),
            Tree::Sequence(trees) => {
                let mut first = 0;
                let nests = trees.iter().map(|tree| {
                    let own = first..first + tree.leaves().len();
                    first = own.end;
                    self.nest(tree, level, &leaves[own.clone()], &mut placed[own])
                });
                Ok(Nest::Sequence(nests.collect::<Result<_, _>>()?))
            }
            Tree::Loop(outer, body) => {
                let mut nests = self.pack(outer, level, leaves, placed)?;
                let (loads, stores) = self.hold(outer, level, leaves, placed)?;
                nests.extend(loads);
                let body = self.nest(body, level + 1, leaves, placed)?;
                nests.push(Nest::Loop(shape(&leaves[0], level), Box::new(body)));
                nests.extend(stores);
                Ok(Nest::Sequence(nests))
            }
        }
    }

    fn new_array(&mut self, layout: Layout) -> ArrayId {
        let after_scratch = self.scratch.keys().next_back().map_or(0, |last| last.0 + 1);
        let id = ArrayId(after_scratch.max(self.scop.arrays.len()));
        self.scratch.insert(id, layout);
        id
    }
}

fn shape(leaf: &Leaf<'_>, level: usize) -> LoopShape {
    const SHORT: i64 = 16;
    let outer = leaf.loops[level];
    let is_short = leaf.loops[..level].iter().any(|tile| !tile.is_axis() && tile.step <= SHORT)
        && !leaf.windows.is_empty();
    let (kind, step, freedom, threaded) = (outer.kind, outer.step, outer.freedom, outer.threaded);
    let unrolling = if is_short { Unrolling::None } else { Unrolling::Free };
    LoopShape { level, kind, step, freedom, threaded, unrolling }
}
