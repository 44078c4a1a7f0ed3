//! The search for the cheapest tree, in three stages that repeat inside each loop that it opens.
//!
//! 1. `groups`: which statements share a loop. Loops are distributed, and sweeps are fused.
//! 2. `band`: the directions along which a group can be cut into tiles, once it is shifted and
//!    skewed.
//! 3. Tiles for the caches (`tiles`, `packing`) and for the registers (`registers`, `crosswise`).
//!
//! Each candidate is costed over all its statements. The source's own choice stays unless another
//! is clearly cheaper.

mod align;
mod band;
mod crosswise;
mod cuts;
mod groups;
mod packing;
mod registers;
mod tiles;

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use heddle_isl::Error;
use heddle_normalize::Hint;
use heddle_scop::{Access, Affine, StatementId, Type};

use crate::cost::{self, Cost};
use crate::part::Part;
use crate::profile::{Motion, typed_accesses};
use crate::trace::{Detail, trace};
use crate::{Loop, LoopKind, Rows, Tree};
use align::forward_rows;
pub(crate) use crosswise::is_transposed;

/// A tree, or `None` if the dependences forbid what was tried.
pub(crate) type Attempt = Result<Option<Tree>, Error>;

/// The free counters of a part, and its statements' rows in the loops around it.
type Situation = (BTreeMap<StatementId, Vec<usize>>, Vec<(i64, LoopKind, Vec<Affine>)>);

#[derive(Default)]
pub(crate) struct Search {
    known: RefCell<HashMap<Situation, Option<Tree>>>,
    /// Whether a loop stays as it is only where nothing else is legal, whatever that costs.
    insists: bool,
}

/// The cheapest tree so far. A newcomer must win by a margin, so simpler trees come first.
pub(crate) struct Best<'a> {
    part: &'a Part<'a>,
    /// With whether a temporary outgrows its tiles, and its cycles.
    found: Option<(Tree, bool, f64)>,
    margin: f64,
}

impl<'a> Best<'a> {
    pub fn new(part: &'a Part<'a>) -> Self {
        Self::with_margin(part, 0.93)
    }

    pub fn with_margin(part: &'a Part<'a>, margin: f64) -> Self {
        Self { part, found: None, margin }
    }

    pub fn consider(&mut self, tree: Option<Tree>) {
        self.consider_by(tree, self.margin);
    }

    /// For a tree that stays as cheap at sizes past the typical one, where the others lose the
    /// lines that they reuse. It may cost a little more.
    pub fn prefer(&mut self, tree: Option<Tree>) {
        const ALLOWANCE: f64 = 1.15;
        self.consider_by(tree, ALLOWANCE);
    }

    fn consider_by(&mut self, tree: Option<Tree>, margin: f64) {
        let Some(tree) = tree else { return };
        let (cost, problem) = (Cost::of_plan(self.part, &tree), self.part.problem);
        let cycles = cost.typical(problem).merit() + cost::price_of_code(self.part, &tree);
        trace(Detail::Candidates, || cost.describe(problem, &tree));
        let outgrows = cost.outgrows_tiles;
        let is_better = |&(_, other, least): &_| (outgrows, cycles) < (other, least * margin);
        if self.found.as_ref().is_none_or(is_better) {
            self.found = Some((tree, outgrows, cycles));
        }
    }

    pub fn tree(self) -> Option<Tree> {
        self.found.map(|(tree, ..)| tree)
    }
}

/// Orders a part as the source does.
pub(crate) fn source_order(part: &Part<'_>) -> Attempt {
    in_sequence(part, &source_groups(part), |run| match outermost_rows(run) {
        Some(rows) => registers::holding_loop(run, rows, source_order),
        None if run.free.len() == 1 => leaf(run),
        None => Ok(None),
    })
}

/// The source's loops, or the finest legal sequence where those around them no longer allow that.
fn source_groups(part: &Part<'_>) -> Vec<Vec<StatementId>> {
    let runs = part.runs();
    if part.allows_sequence(&runs) { runs } else { part.with_whole_records(part.components(false)) }
}

pub(crate) fn in_sequence(
    part: &Part<'_>,
    groups: &[Vec<StatementId>],
    order: impl Fn(&Part<'_>) -> Attempt,
) -> Attempt {
    let trees = groups.iter().map(|group| order(&part.only(group)));
    Ok(trees.collect::<Result<Option<Vec<Tree>>, Error>>()?.map(Tree::sequence))
}

fn leaf(part: &Part<'_>) -> Attempt {
    Ok(part.runs_as_one()?.then(|| Tree::Statement(part.heaviest())))
}

/// The rows of the source loop that encloses all of the part, if one does.
pub(crate) fn outermost_rows(part: &Part<'_>) -> Option<Rows> {
    let first = part.free.values().next()?.first()?;
    (part.runs().len() == 1).then(|| part.same_rows(&Affine::counter(*first)))
}

impl Search {
    /// A search that leaves the source's order wherever it may.
    pub fn insisting() -> Self {
        Self { insists: true, ..Self::default() }
    }

    /// The best order that starts with a loop around the whole part.
    fn nest(&self, part: &Part<'_>) -> Attempt {
        if part.free.values().all(Vec::is_empty) {
            return source_order(part);
        }
        let rows = |outer: &Loop| part.statements().map(|id| outer.rows[&id].clone()).collect();
        let situation =
            (part.free.clone(), part.loops.iter().map(|l| (l.step, l.kind, rows(l))).collect());
        if let Some(known) = self.known.borrow().get(&situation) {
            return Ok(known.clone());
        }

        let as_it_is = match outermost_rows(part) {
            Some(rows) => registers::chained_loop(part, rows, |inside| self.order(inside))?,
            None => None,
        };
        if starts_with_blocks(part) {
            return Ok(as_it_is);
        }
        let mut best = Best::new(part);
        let is_last_resort = |tree: &Tree| self.insists && tree.steps().is_empty();
        best.consider(as_it_is.clone().filter(|tree| !is_last_resort(tree)));
        best.consider(self.sink_contiguous_loop(part)?);
        registers::consider_lanes(part, &mut best)?;
        if part.jam().is_none() {
            registers::consider_jams(self, part, &mut best)?;
            crosswise::consider(part, &mut best)?;
        }
        if !part.is_tiled() || tiles::strip(part).is_some() {
            packing::consider_all(self, part, &mut best)?;
        }
        if !part.is_tiled() {
            best.consider(cuts::substitution(part)?);
            tiles::consider_all(self, part, &mut best)?;
        }
        let tree = best.tree().or(as_it_is);
        self.known.borrow_mut().insert(situation, tree.clone());
        Ok(tree)
    }

    /// Opens the second free loop first, if the first one walks memory better than the last.
    fn sink_contiguous_loop(&self, part: &Part<'_>) -> Attempt {
        let leader = part.heaviest();
        let [first, second, ..] = part.free[&leader][..] else { return Ok(None) };
        let last = part.free[&leader][part.free[&leader].len() - 1];
        if far_accesses(part, leader, first) >= far_accesses(part, leader, last) {
            return Ok(None);
        }
        let Some(rows) = forward_rows(part, leader, second)? else { return Ok(None) };
        registers::holding_loop(part, rows, |inside| self.order(inside))
    }
}

/// Whether the next loop is one over blocks that a variant has made. It is a tile loop already.
fn starts_with_blocks(part: &Part<'_>) -> bool {
    let Hint::Blocks(blocks) = &part.problem.model.hint else { return false };
    let leader = part.heaviest();
    let next = part.free[&leader].first().map(|&depth| part.statement(leader).loops[depth]);
    next.is_some_and(|next| blocks.contains(&next))
}

/// The accesses of a statement, without those to temporaries that its innermost loop sums into.
/// Such a sum stays in a register, whatever the order of its subscripts.
fn accesses_to_memory<'a>(
    part: &'a Part<'_>,
    id: StatementId,
) -> impl Iterator<Item = (&'a Access, Type, bool)> {
    let (scop, statement) = (part.problem.scop, &part.problem.scop[id]);
    typed_accesses(statement).filter(move |(access, ..)| {
        let stays = access.counters().all(|depth| depth + 1 < statement.depth());
        !(scop[access.array].is_temporary() && stays && statement.writes().any(|it| it == *access))
    })
}

/// The accesses of a statement that jump through memory along a counter; writes count twice.
pub(crate) fn far_accesses(part: &Part<'_>, id: StatementId, depth: usize) -> usize {
    let (scop, profile) = (part.problem.scop, part.problem.profile(id));
    let far = accesses_to_memory(part, id)
        .filter(|(access, ty, _)| profile.motion(scop, access, *ty, depth) == Motion::Far);
    far.map(|(.., writes)| 1 + usize::from(writes)).sum()
}
