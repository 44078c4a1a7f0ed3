//! A held element stays the same while its loop runs, so one load and one store stand for all.
//! They are made where its first writer runs, so its other statements may run nowhere else.

use heddle_isl::Context;
use heddle_plan::{Held, Leaf, Window};
use heddle_scop::{Scop, Subscript};

use crate::Illegal;
use crate::time::Timed;

pub(crate) fn check(isl: &Context, scop: &Scop, leaves: &[Leaf<'_>]) -> Result<(), Illegal> {
    for leaf in leaves {
        check_addresses(isl, scop, leaf)?;
        for (level, outer) in leaf.loops.iter().enumerate() {
            for held in outer.held.iter().filter(|held| held.statements.contains(&leaf.statement)) {
                let mut below = leaves.iter().filter(|other| other.shared_levels(leaf) > level);
                let writer = below.find(|other| writes(scop, other, held));
                let writer = writer.ok_or(Illegal::Malformed("a held element is never stored"))?;
                if !runs_within(isl, scop, leaf, writer)? {
                    return Err(Illegal::Malformed(
                        "a held element is used where it is not loaded",
                    ));
                }
            }
        }
    }
    Ok(())
}

fn writes(scop: &Scop, leaf: &Leaf<'_>, held: &Held) -> bool {
    held.statements.contains(&leaf.statement)
        && scop[leaf.statement].writes().any(|write| *write == held.access)
}

/// Whether `outer` runs wherever `inner` does, in the same iterations of the loops that they share.
fn runs_within(
    isl: &Context,
    scop: &Scop,
    inner: &Leaf<'_>,
    outer: &Leaf<'_>,
) -> Result<bool, Illegal> {
    let shared = inner.shared_levels(outer);
    let cuts_inner = |window: &&Window| {
        let cuts_alike = |it: &&Window| {
            (&it.row, &it.levels, it.side) == (&window.row, &window.levels, window.side)
        };
        window.levels.iter().all(|&level| level < shared) && inner.windows.iter().any(cuts_alike)
    };
    if scop[inner.statement].depth() != scop[outer.statement].depth()
        || (0..shared).any(|level| inner.row(level) != outer.row(level))
        || !outer.windows.iter().all(cuts_inner)
    {
        return Ok(false);
    }
    let (own, instances) = (&scop[inner.statement].domain, scop.instances(inner.statement));
    for constraint in scop[outer.statement].domain.iter().filter(|it| !own.contains(it)) {
        if !instances.implies(isl, constraint)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn check_addresses(isl: &Context, scop: &Scop, leaf: &Leaf<'_>) -> Result<(), Illegal> {
    let statement = &scop[leaf.statement];
    let (one, other) = (Timed::new(leaf, 0, 0), Timed::new(leaf, statement.depth(), 1));
    let mut tied =
        scop.instances(leaf.statement).and(statement.domain.iter().map(|c| other.place(c)));
    for (level, outer) in leaf.loops.iter().enumerate() {
        let held = outer.held.iter().filter(|held| held.statements.contains(&leaf.statement));
        for subscript in held.flat_map(|held| &held.access.subscripts) {
            let is_fixed = match subscript {
                Subscript::Affine(position) => {
                    tied.implies_zero(isl, &(other.place(position) - position.clone()))?
                }
                _ => false,
            };
            if !is_fixed {
                return Err(Illegal::Malformed("a held element has no fixed address"));
            }
        }
        if outer.visits_points() {
            tied = tied.and_zero(other.row(level) - one.row(level));
        }
    }
    Ok(())
}
