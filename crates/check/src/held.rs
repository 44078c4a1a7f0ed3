//! A held element stays the same while its loop runs, so one load and one store stand for all.

use heddle_isl::Context;
use heddle_plan::Leaf;
use heddle_scop::{Scop, Subscript};

use crate::Illegal;
use crate::time::Timed;

pub(crate) fn check(isl: &Context, scop: &Scop, leaf: &Leaf<'_>) -> Result<(), Illegal> {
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
