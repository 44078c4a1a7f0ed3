//! Takes each row through a block of pivot steps at once, while it is in the cache.
//!
//! In Floyd-Warshall or Gauss-Jordan, step `k` updates every row from itself and from row `k`. The
//! rows of a block's own pivots go first, in the source's order, and what the others would read
//! of each pivot is saved: as it is before its own update for the rows above, and after it for
//! those below. Every other row then depends on nothing but itself and those copies.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, Array, ArrayId, Loop, LoopId, Scop, Statement, Store, Subscript, Type, Values,
};

use crate::analysis::{Prover, project};
use crate::graph;
use crate::steps::domains::simplest;

/// The saved rows of one block should fit in the second-level cache.
const BLOCK: i64 = 32;
/// The variant has three times the statements before it is split.
const MOST_STATEMENTS: usize = 6;

/// `scop` with its outermost loop in blocks; `None` unless that is a loop over pivot rows.
pub fn block_pivots(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let Some(steps) = Steps::of(prover, scop)? else { return Ok(None) };
    let mut builder = Builder { source: scop, variant: scop.clone(), blocks: LoopId(0) };
    builder.build(&steps);
    for statement in std::mem::take(&mut builder.variant.statements) {
        let Some(domain) = simplest(prover, &scop.context, &statement.domain)? else { continue };
        builder.variant.statements.push(Statement { domain, ..statement });
    }
    Ok(Some(builder.variant))
}

/// A loop over steps (counter 0), around a loop over rows (counter 1).
struct Steps {
    /// The statements of the loop over rows. The others touch only the pivot's row.
    rows: Range<usize>,
    reads: Vec<PivotRead>,
}

/// What the rows of one statement read of the pivot's row.
struct PivotRead {
    statement: usize,
    access: Access,
    ty: Type,
    /// The inner counters that select the element.
    inner: Vec<usize>,
    /// Over the step and then those.
    domain: Vec<Affine>,
}

impl Steps {
    fn of(prover: &Prover, scop: &Scop) -> Result<Option<Self>, Error> {
        let all = &scop.statements;
        let Some(deepest) = all.iter().position(|statement| statement.depth() > 2) else {
            return Ok(None);
        };
        let rows = graph::loop_body(scop, deepest, 1);
        let mut reaches_above = false;
        for id in rows.clone().map(heddle_scop::StatementId) {
            let is_below = Affine::counter(1) - Affine::counter(0);
            reaches_above |= !prover.implies(&scop.instances(id), &is_below)?;
        }
        // A factorization leaves the rows above alone, and the planner blocks it as it is.
        let is_one_loop = graph::loop_body(scop, deepest, 0).len() == all.len();
        let fits = reaches_above && is_one_loop && all.len() <= MOST_STATEMENTS;
        Ok(fits.then(|| Self::with_rows(scop, rows)).flatten())
    }

    fn with_rows(scop: &Scop, rows: Range<usize>) -> Option<Self> {
        let [step, row] = [0, 1].map(|depth| Subscript::Affine(Affine::counter(depth)));
        let mut dimensions = BTreeMap::new();
        for write in scop.statements[rows.clone()].iter().flat_map(Statement::writes) {
            let dimension = write.subscripts.iter().position(|subscript| *subscript == row)?;
            dimensions.entry(write.array).or_insert(dimension);
        }
        let mut reads = Vec::new();
        for (index, statement) in scop.statements.iter().enumerate() {
            let is_update = rows.contains(&index);
            for access in statement.accesses().filter(|access| scop.is_written(access.array)) {
                let selects = |counter: &Subscript| {
                    dimensions.get(&access.array).is_some_and(|&d| access.subscripts[d] == *counter)
                };
                let fits = if scop[access.array].is_temporary() {
                    // The other rows come last, and must still find what the step computed.
                    let later = &scop.statements[rows.start..];
                    let is_of_step =
                        later.iter().flat_map(Statement::writes).all(|w| w.array != access.array);
                    access.subscripts.first() == Some(&step)
                        && (is_of_step || is_update && access.subscripts.get(1) == Some(&row))
                } else if is_update && selects(&row) {
                    true
                } else if is_update && selects(&step) {
                    reads.push(PivotRead::of(scop, index, access)?);
                    true
                } else {
                    selects(&step)
                };
                fits.then_some(())?;
            }
        }
        (!reads.is_empty()).then_some(Self { rows, reads })
    }
}

impl PivotRead {
    fn of(scop: &Scop, index: usize, access: &Access) -> Option<Self> {
        let statement = &scop.statements[index];
        let is_certain = |&(id, _): &_| graph::plain_read(&statement.values, id) == Some(access);
        let (read, _) = statement.reads().find(is_certain)?;
        let (inner, dropped): (Vec<usize>, Vec<usize>) = (1..statement.depth())
            .partition(|&depth| graph::counters_in(access).any(|used| used == depth));
        if !graph::is_known_element(scop, access)
            || inner.contains(&1)
            || statement.writes().any(|write| write == access)
        {
            return None;
        }
        let domain = project(&statement.domain, dropped.into_iter())?;
        let ty = statement.values[read].ty;
        Some(Self { statement: index, access: access.clone(), ty, inner, domain })
    }
}

struct Builder<'a> {
    source: &'a Scop,
    variant: Scop,
    blocks: LoopId,
}

/// One copy of some of the source's loops, under the loop over blocks.
#[derive(Default)]
struct Part {
    /// Whether the loop over rows is outside that over the block's steps.
    is_by_row: bool,
    loops: BTreeMap<LoopId, LoopId>,
    temporaries: BTreeMap<ArrayId, ArrayId>,
}

impl Part {
    /// Where the source's counter at `depth` goes; for the step, its offset in the block.
    fn place(&self, depth: usize) -> usize {
        if self.is_by_row && depth < 2 { 2 - depth } else { depth + 1 }
    }

    fn translate(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| {
            Affine::counter(self.place(depth))
                + Affine::counter(0) * (BLOCK * i64::from(depth == 0))
        })
    }
}

impl Builder<'_> {
    fn build(&mut self, steps: &Steps) {
        let all = &self.source.statements;
        let Loop { name, line } = &self.source[all[0].loops[0]];
        self.blocks = LoopId(self.variant.loops.len());
        self.variant.loops.push(Loop { name: format!("{name}.block"), line: *line });
        self.variant.statements.clear();
        let mut near = Part::default();
        let mut saved = Vec::new();
        let row_in_block =
            |part: &Part| Affine::counter(part.place(1)) - Affine::counter(0) * BLOCK;
        for (index, statement) in all.iter().enumerate() {
            if index == steps.rows.start {
                saved.push(self.save(&mut near, steps, "before"));
            }
            let offset = row_in_block(&near);
            let bounds = [offset.clone(), -offset + (BLOCK - 1)];
            self.add(&mut near, statement, if steps.rows.contains(&index) { &bounds } else { &[] });
            if index + 1 == steps.rows.end {
                saved.push(self.save(&mut near, steps, "after"));
            }
        }
        for (copies, is_below) in saved.iter().zip([false, true]) {
            let mut far = Part { is_by_row: true, ..Part::default() };
            // What the step computed once stays where the first part put it.
            let of_rows = |array| {
                all[steps.rows.clone()].iter().any(|s| s.writes().any(|w| w.array == array))
            };
            far.temporaries.extend(near.temporaries.iter().filter(|(old, _)| !of_rows(**old)));
            let offset = row_in_block(&far);
            let side = if is_below { offset - BLOCK } else { -offset - 1 };
            for index in steps.rows.clone() {
                let statement = graph::map_accesses(&all[index], |access| {
                    let is_it =
                        |read: &PivotRead| (read.statement, &read.access) == (index, access);
                    steps.reads.iter().position(is_it).map_or(access, |n| &copies[n]).clone()
                });
                far.temporaries
                    .extend(copies.iter().map(|copy| (copy.array, near.temporaries[&copy.array])));
                self.add(&mut far, &statement, std::slice::from_ref(&side));
            }
        }
    }

    /// Copies what the rows read of the pivot, and returns the copies in the readers' counters.
    fn save(&mut self, part: &mut Part, steps: &Steps, role: &str) -> Vec<Access> {
        let copy_of = |read: &PivotRead| {
            let reader = &self.source.statements[read.statement];
            let kept = [&[0], &read.inner[..]].concat();
            let model = (read.access.array, role);
            let copy =
                graph::new_temporary(&mut self.variant, model, read.ty, kept.iter().copied());
            let mut loops = vec![reader.loops[0]];
            for &depth in &read.inner {
                self.variant.loops.push(self.source[reader.loops[depth]].clone());
                loops.push(LoopId(self.variant.loops.len() - 1));
            }
            let mut values = Values::default();
            let value = graph::read(&mut values, &read.access, read.ty);
            let stores = vec![Store { access: copy.clone(), value, when: None }];
            let (domain, line) = (read.domain.clone(), reader.line);
            let statement = Statement { loops, domain, values, stores, line };
            self.add(part, &statement.map_affine(&|f| graph::renumbered(f, &kept)), &[]);
            copy
        };
        steps.reads.iter().map(copy_of).collect()
    }

    /// Adds a statement of the source's counters to `part`, where `bounds` also hold.
    fn add(&mut self, part: &mut Part, statement: &Statement, bounds: &[Affine]) {
        let mut moved = statement.map_affine(&|function| part.translate(function));
        let offset = Affine::counter(part.place(0));
        moved.domain.extend([offset.clone(), -offset + (BLOCK - 1)]);
        moved.domain.extend_from_slice(bounds);
        moved.loops = vec![self.blocks; statement.depth() + 1];
        for (depth, &old) in statement.loops.iter().enumerate() {
            moved.loops[part.place(depth)] = *part.loops.entry(old).or_insert_with(|| {
                self.variant.loops.push(self.variant[old].clone());
                LoopId(self.variant.loops.len() - 1)
            });
        }
        // A temporary's first subscript is the step, and must stay plain counters to be folded.
        let mut accesses: Vec<Access> = moved.accesses().cloned().collect();
        for access in
            accesses.iter_mut().filter(|a| self.variant[a.array].is_temporary()).collect::<Vec<_>>()
        {
            access
                .subscripts
                .splice(..1, [0, part.place(0)].map(|d| Subscript::Affine(Affine::counter(d))));
            access.array = *part.temporaries.entry(access.array).or_insert_with(|| {
                let array: Array = self.variant[access.array].clone();
                self.variant.arrays.push(array);
                ArrayId(self.variant.arrays.len() - 1)
            });
        }
        self.variant.statements.push(moved.with_accesses(accesses));
    }
}
