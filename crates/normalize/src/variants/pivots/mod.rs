//! Takes a matrix through a block of pivot steps at once.
//!
//! In Floyd-Warshall or Gauss-Jordan, step `k` updates every row from itself and from row `k`. The
//! rows of a block's own pivots go first, in the source's order, and what the others would read
//! of each pivot is saved: as it is before its own update for the rows above, and after it for
//! those below. Every other row then depends on nothing but itself and those copies.
//!
//! Within those rows the columns are treated alike. What is left, nearly all the work, has the
//! form of a product of saved columns and saved rows.

mod pattern;

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, ArrayId, Loop, LoopId, Scop, Statement, StatementId, Store, Subscript, Values,
};

use super::{Hint, Variant};
use crate::analysis::Prover;
use crate::graph;
use crate::steps::domains::simplest;
use pattern::{PivotRead, Side};

/// The work in the block's own rows and columns, which is slower, grows with this.
const BLOCK: i64 = 32;
/// The variant has seven times the statements before it is split.
const MOST_STATEMENTS: usize = 6;

/// `scop` with its outermost loop in blocks; `None` unless that is a loop over pivots.
pub fn block_pivots(isl: &Context, scop: &Scop) -> Result<Option<Variant>, Error> {
    let prover = &Prover::new(isl);
    let all = 0..scop.statements.len();
    let Some(deepest) = all.clone().find(|&index| scop.statements[index].depth() > 2) else {
        return Ok(None);
    };
    let [steps, rows, columns] = [0, 1, 2].map(|depth| graph::loop_body(scop, deepest, depth));
    // A factorization leaves the rows above alone, and the planner blocks it as it is.
    let mut reaches_above = false;
    for id in rows.clone().map(StatementId) {
        let is_below = Affine::counter(1) - Affine::counter(0);
        reaches_above |= !prover.implies(&scop.instances(id), &is_below)?;
    }
    let fits = reaches_above && steps == all && all.len() <= MOST_STATEMENTS;
    let rows = fits.then(|| Side::of(scop, all, rows, 1, &[])).flatten();
    let Some(rows) = rows.filter(|rows| !rows.reads.is_empty()) else { return Ok(None) };
    let columns = Side::of(scop, rows.body.clone(), columns, 2, &rows.reads);

    let mut builder = Builder::new(scop);
    builder.build(&rows, columns.as_ref());
    let mut variant = builder.variant;
    for statement in std::mem::take(&mut variant.statements) {
        let domain = simplest(prover, &scop.context, &statement.domain)?;
        variant.statements.extend(domain.map(|domain| Statement { domain, ..statement }));
    }
    Ok(Some(Variant { scop: variant, hint: Hint::Blocks(vec![builder.blocks]) }))
}

struct Builder<'a> {
    source: &'a Scop,
    variant: Scop,
    blocks: LoopId,
}

/// One copy of some of the source's loops, under the loop over blocks.
#[derive(Clone, Default)]
struct Part {
    /// Whether the loop over rows is outside that over the block's steps.
    is_by_row: bool,
    /// Where it runs, in the source's counters and then that of the block.
    bounds: Vec<Affine>,
    loops: BTreeMap<LoopId, LoopId>,
    temporaries: BTreeMap<ArrayId, ArrayId>,
    /// By statement of the source: reads of a pivot, and the copies that stand for them.
    copies: Vec<(usize, Access, Access)>,
}

/// The copies of a side's pivot from before its update, and from after it.
type Saved = [Vec<(usize, Access, Access)>; 2];

/// Stands for the counter of blocks among those of the source.
const BLOCKS: usize = 100;

/// The constraints that put the counter at `depth` before the block, and after it.
fn outside(depth: usize) -> [Affine; 2] {
    let offset = Affine::counter(depth) - Affine::counter(BLOCKS) * BLOCK;
    [-offset.clone() - 1, offset - BLOCK]
}

impl Part {
    /// Where the source's counter at `depth` goes; for the step, its offset in the block.
    fn place(&self, depth: usize) -> usize {
        if self.is_by_row && depth < 2 { 2 - depth } else { depth + 1 }
    }

    fn translate(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| match depth {
            BLOCKS => Affine::counter(0),
            0 => Affine::counter(0) * BLOCK + Affine::counter(self.place(0)),
            _ => Affine::counter(self.place(depth)),
        })
    }
}

impl<'a> Builder<'a> {
    fn new(source: &'a Scop) -> Self {
        let mut variant = Scop { statements: Vec::new(), ..source.clone() };
        let Loop { name, line } = &source[source.statements[0].loops[0]];
        variant.loops.push(Loop { name: format!("{name}.block"), line: *line });
        Self { source, variant, blocks: LoopId(source.loops.len()) }
    }

    fn build(&mut self, rows: &Side, columns: Option<&Side>) {
        let mut near = Part::default();
        let saved = self.add_near(&mut near, 0..self.source.statements.len(), rows, 1);
        for (copies, bound) in saved.into_iter().zip(outside(1)) {
            let mut far = Part { is_by_row: true, ..self.beyond(&near, rows, copies, bound) };
            let Some(columns) = columns else {
                rows.body.clone().for_each(|index| self.add_source(&mut far, index, &[]));
                continue;
            };
            let saved = self.add_near(&mut far, rows.body.clone(), columns, 2);
            for (copies, bound) in saved.into_iter().zip(outside(2)) {
                let mut product = self.beyond(&far, columns, copies, bound);
                columns.body.clone().for_each(|index| self.add_source(&mut product, index, &[]));
            }
        }
    }

    /// Adds `statements`, with the side's loop at `depth` kept within the block.
    fn add_near(
        &mut self,
        part: &mut Part,
        statements: Range<usize>,
        side: &Side,
        depth: usize,
    ) -> Saved {
        let inside = outside(depth).map(|bound| bound.negated_constraint());
        (statements.start..side.body.start).for_each(|index| self.add_source(part, index, &[]));
        let before = side.reads.iter().map(|read| self.save(part, read, "before")).collect();
        side.body.clone().for_each(|index| self.add_source(part, index, &inside));
        let after = side.reads.iter().map(|read| self.save(part, read, "after")).collect();
        (side.body.end..statements.end).for_each(|index| self.add_source(part, index, &[]));
        [before, after]
    }

    /// The part for a side's iterations beyond `bound`. It has loops of its own, and temporaries
    /// of its own where the side writes them.
    fn beyond(
        &self,
        near: &Part,
        side: &Side,
        copies: Vec<(usize, Access, Access)>,
        bound: Affine,
    ) -> Part {
        let mut part = Part { loops: BTreeMap::new(), ..near.clone() };
        for write in self.source.statements[side.body.clone()].iter().flat_map(Statement::writes) {
            part.temporaries.remove(&write.array);
        }
        part.bounds.push(bound);
        part.copies.extend(copies);
        part
    }

    fn save(&mut self, part: &mut Part, read: &PivotRead, role: &str) -> (usize, Access, Access) {
        let PivotRead { statement: index, access, ty, kept, domain } = read;
        let reader = &self.source.statements[*index];
        let copy = graph::new_temporary(
            &mut self.variant,
            (access.array, role),
            *ty,
            kept.iter().copied(),
        );
        let mut loops = Vec::new();
        for (place, &depth) in kept.iter().enumerate() {
            loops.push(reader.loops[depth]);
            if place < depth {
                self.variant.loops.push(self.source[reader.loops[depth]].clone());
                loops[place] = LoopId(self.variant.loops.len() - 1);
            }
        }
        let mut values = Values::default();
        let value = graph::read(&mut values, access, *ty);
        let stores = vec![Store { access: copy.clone(), value, when: None }];
        let saving = Statement { loops, domain: domain.clone(), values, stores, line: reader.line };
        self.add(part, &saving.map_affine(&|function| graph::renumbered(function, kept)), &[]);
        (*index, access.clone(), copy)
    }

    fn add_source(&mut self, part: &mut Part, index: usize, bounds: &[Affine]) {
        let statement = graph::map_accesses(&self.source.statements[index], |access| {
            let copy = part.copies.iter().find(|(at, read, _)| (*at, read) == (index, access));
            copy.map_or(access, |(.., copy)| copy).clone()
        });
        self.add(part, &statement, bounds);
    }

    /// Adds a statement in the source's counters to `part`, where `bounds` also hold.
    fn add(&mut self, part: &mut Part, statement: &Statement, bounds: &[Affine]) {
        let mut moved = statement.map_affine(&|function| part.translate(function));
        let in_block = outside(0).map(|bound| bound.negated_constraint());
        let bounds = in_block.iter().chain(&part.bounds).chain(bounds);
        moved.domain.extend(bounds.map(|bound| part.translate(bound)));
        moved.loops = vec![self.blocks; statement.depth() + 1];
        for (depth, &old) in statement.loops.iter().enumerate() {
            moved.loops[part.place(depth)] = *part.loops.entry(old).or_insert_with(|| {
                self.variant.loops.push(self.variant[old].clone());
                LoopId(self.variant.loops.len() - 1)
            });
        }
        let mut accesses: Vec<Access> = moved.accesses().cloned().collect();
        for access in &mut accesses {
            if self.variant[access.array].is_temporary() {
                // Its first subscript is the step, which must be plain counters to be folded.
                let step = [0, part.place(0)].map(|d| Subscript::Affine(Affine::counter(d)));
                access.subscripts.splice(..1, step);
                access.array = *part.temporaries.entry(access.array).or_insert_with(|| {
                    self.variant.arrays.push(self.variant[access.array].clone());
                    ArrayId(self.variant.arrays.len() - 1)
                });
            }
        }
        self.variant.statements.push(moved.with_accesses(accesses));
    }
}
