//! Within one iteration of its private loops, distinct elements of a temporary get distinct
//! storage. That no value must outlive such an iteration is shown with the dependences.

use heddle_isl::Context;
use heddle_plan::{Fold, Leaf, Plan, Scratch};
use heddle_scop::{Access, Scop, Subscript};

use crate::Illegal;
use crate::time::Timed;

pub(crate) fn check(
    isl: &Context,
    scop: &Scop,
    plan: &Plan,
    leaves: &[Leaf<'_>],
) -> Result<(), Illegal> {
    for (&array, scratch) in &plan.scratch {
        let mut writes = Vec::new();
        for leaf in leaves {
            writes.extend(
                scop[leaf.statement].writes().filter(|w| w.array == array).map(|w| (leaf, w)),
            );
        }
        // A read finds its element where the write put it: both fold the same subscripts, in
        // the same iteration. So it is enough that writes do not collide.
        for (index, &first) in writes.iter().enumerate() {
            for &second in &writes[index..] {
                if may_collide(isl, scop, scratch, first, second)? {
                    return Err(Illegal::Folding(scop[array].name.clone()));
                }
            }
        }
    }
    Ok(())
}

fn may_collide(
    isl: &Context,
    scop: &Scop,
    scratch: &Scratch,
    (first_leaf, first): (&Leaf<'_>, &Access),
    (second_leaf, second): (&Leaf<'_>, &Access),
) -> Result<bool, Illegal> {
    let one = Timed::new(first_leaf, 0, 0);
    let other = Timed::new(second_leaf, scop[first_leaf.statement].depth(), 1);
    let second_domain = scop[second_leaf.statement].domain.iter().map(|c| other.place(c));
    let mut same_place = scop.instances(first_leaf.statement).and(second_domain);
    for level in 0..scratch.private_levels {
        let defined = same_place.and(one.definition(level)).and(other.definition(level));
        same_place = defined.and_zero(one.iteration(level) - other.iteration(level));
    }
    let mut folded_away = Vec::new();
    for (fold, subscripts) in
        scratch.folds.iter().zip(first.subscripts.iter().zip(&second.subscripts))
    {
        let difference = match subscripts {
            (Subscript::Affine(a), Subscript::Affine(b)) => a.clone() - other.place(b),
            _ if *fold == Fold::Whole => continue,
            _ => return Ok(true),
        };
        match *fold {
            Fold::Whole => same_place = same_place.and_zero(difference.clone()),
            Fold::Tile(level) => {
                same_place = same_place.and_zero(one.row(level) - other.row(level))
            }
            Fold::Dropped => {}
        }
        folded_away.push(difference);
    }
    for difference in &folded_away {
        if !same_place.implies_zero(isl, difference)? {
            return Ok(true);
        }
    }
    Ok(false)
}
