//! Follows the copies of a plan while it runs: packed operands, held elements and folded storage.
//! The interpreter has none of them, so each must be seen to stand for its memory.

use std::collections::HashMap;

use heddle_plan::{Fold, LoopKind, Plan};
use heddle_scop::{Access, Element, Scop};

use crate::oracle::{Step, position};

struct Copies<'a> {
    scop: &'a Scop,
    plan: &'a Plan,
    parameters: &'a [i64],
    /// The last step that wrote each element.
    writers: HashMap<Element, &'a Step<'a>>,
    /// By the time at which a loop starts: the elements that the loop holds, each with the point
    /// of the register tile whose register that is.
    holders: HashMap<(&'a [i64], Element), Vec<i64>>,
    /// By the same: the element in each register.
    registers: HashMap<(&'a [i64], Vec<i64>, &'a Access), Element>,
    /// By the time of its private loops: the element in each place of a temporary.
    places: HashMap<(&'a [i64], Element), Element>,
}

/// Whether every copy is right whenever one of `steps` uses it. Subscripts that data decides are
/// not followed.
pub fn are_faithful(scop: &Scop, plan: &Plan, parameters: &[i64], steps: &[Step<'_>]) -> bool {
    let (writers, holders, registers, places) = Default::default();
    let mut copies = Copies { scop, plan, parameters, writers, holders, registers, places };
    steps.iter().all(|step| {
        let is_faithful = copies.packs_are_fresh(step)
            && copies.holds_alone(step)
            && copies.finds_temporaries(step);
        copies.store(step);
        is_faithful
    })
}

impl<'a> Copies<'a> {
    fn element(&self, step: &Step<'_>, access: &Access) -> Option<Element> {
        let positions =
            access.subscripts.iter().map(|it| position(it, self.parameters, &step.instance));
        Some((access.array, positions.collect::<Option<_>>()?))
    }

    fn packs_are_fresh(&self, step: &Step<'_>) -> bool {
        let statement = &self.scop[step.instance.statement];
        step.loops.iter().enumerate().all(|(level, outer)| {
            let own = outer.packed.iter().filter(|it| it.statement == step.instance.statement);
            let needed: Vec<_> = own.flat_map(|it| statement.values.closure(it.value)).collect();
            let reads = statement.reads().filter(|(id, _)| needed.contains(id));
            let mut writers =
                reads.filter_map(|(_, read)| self.writers.get(&self.element(step, read)?));
            !writers.any(|writer| writer.time.starts_with(step.start_of(level)))
        })
    }

    /// A register keeps one element, no other register has that, and nothing uses it in memory.
    fn holds_alone(&mut self, step: &'a Step<'a>) -> bool {
        let mut is_alone = true;
        for (level, outer) in step.loops.iter().enumerate().filter(|it| !it.1.held.is_empty()) {
            let sides = (0..level).filter(|&it| step.loops[it].kind != LoopKind::Serial);
            let point: Vec<i64> = sides.map(|it| step.rows[it]).collect();
            let start = step.start_of(level);
            for access in self.scop[step.instance.statement].accesses() {
                let Some(element) = self.element(step, access) else { continue };
                let mut own =
                    outer.held.iter().filter(|it| it.statements.contains(&step.instance.statement));
                if own.any(|held| held.access == *access) {
                    is_alone &= *self
                        .registers
                        .entry((start, point.clone(), access))
                        .or_insert(element.clone())
                        == element;
                    is_alone &=
                        *self.holders.entry((start, element)).or_insert(point.clone()) == point;
                } else {
                    is_alone &= !self.holders.contains_key(&(start, element));
                }
            }
        }
        is_alone
    }

    fn finds_temporaries(&self, step: &'a Step<'a>) -> bool {
        self.scop[step.instance.statement].reads().all(|(_, read)| {
            let Some((place, element)) = self.place(step, read) else { return true };
            !self.writers.contains_key(&element) || self.places.get(&place) == Some(&element)
        })
    }

    fn store(&mut self, step: &'a Step<'a>) {
        for write in self.scop[step.instance.statement].writes() {
            self.writers.extend(self.element(step, write).map(|element| (element, step)));
            self.places.extend(self.place(step, write));
        }
    }

    fn place(
        &self,
        step: &'a Step<'a>,
        access: &Access,
    ) -> Option<((&'a [i64], Element), Element)> {
        let (scratch, element) =
            (self.plan.scratch.get(&access.array)?, self.element(step, access)?);
        let folded = scratch.folds.iter().zip(&element.1).map(|(fold, &position)| match *fold {
            Fold::Dropped => 0,
            Fold::Tile(level) => {
                step.rows.get(level).map_or(0, |row| row.rem_euclid(step.loops[level].step))
            }
            Fold::Whole => position,
        });
        let private = step.iteration_of(scratch.private_levels);
        Some(((private, (access.array, folded.collect())), element))
    }
}
