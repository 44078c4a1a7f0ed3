//! The search for the cheapest tree. At each step it tries ways to distribute the statements and
//! ways to open the next loops, orders what is left inside them the same way, and keeps the
//! source's own choice unless another is clearly cheaper.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use heddle_isl::Error;
use heddle_scop::{Affine, ArrayId, StatementId};

use crate::align::forward_rows;
use crate::part::Part;
use crate::profile::{Motion, typed_accesses};
use crate::{Loop, LoopKind, Rows, Tree, blocked, cost, crosswise, cuts, registers, tiles};

/// A tree, or `None` if the dependences forbid what was tried.
pub(crate) type Attempt = Result<Option<Tree>, Error>;

/// Some statements and their order.
type Piece = (Vec<StatementId>, Tree);

/// The free counters of a part, and its statements' rows in the loops around it.
type Situation = (BTreeMap<StatementId, Vec<usize>>, Vec<(i64, LoopKind, Vec<Affine>)>);

#[derive(Default)]
pub(crate) struct Search {
    known: RefCell<HashMap<Situation, Option<Tree>>>,
}

/// The cheapest tree so far. A newcomer must win by a margin, so simpler trees come first.
pub(crate) struct Best<'a> {
    part: &'a Part<'a>,
    found: Option<(Tree, f64)>,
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
        let Some(tree) = tree else { return };
        let cycles = cost::cycles(self.part, &tree) + cost::price_of_code(self.part, &tree);
        if self.found.as_ref().is_none_or(|(_, least)| cycles < least * self.margin) {
            self.found = Some((tree, cycles));
        }
    }

    pub fn tree(self) -> Option<Tree> {
        self.found.map(|(tree, _)| tree)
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
    /// The best order of any part.
    pub fn order(&self, part: &Part<'_>) -> Attempt {
        let mut pieces: Vec<Piece> = Vec::new();
        for group in source_groups(part) {
            let Some(distributed) = self.distribute(&part.only(&group))? else { return Ok(None) };
            for piece in distributed {
                self.append(part, &mut pieces, piece)?;
            }
        }
        Ok(Some(Tree::sequence(pieces.into_iter().map(|(_, tree)| tree).collect())))
    }

    /// The cheapest way to cut one source loop into several.
    fn distribute(&self, part: &Part<'_>) -> Result<Option<Vec<Piece>>, Error> {
        let mut ways = vec![vec![part.statements().collect()]];
        ways.extend([true, false].map(|keeps| part.with_whole_records(part.components(keeps))));
        ways.dedup();
        let mut best = Best::new(part);
        for groups in &ways {
            if has_room_between(part, groups) {
                let tree = in_sequence(part, groups, |group| self.nest(group))?;
                best.consider(tree.map(|t| whole_or_pieces(t, groups.len())));
            }
        }
        let Some(Tree::Sequence(trees)) = best.tree() else { return Ok(None) };
        let statements = |tree: &Tree| -> Vec<StatementId> {
            let all: BTreeSet<_> = tree.leaves().iter().map(|leaf| leaf.statement).collect();
            all.into_iter().collect()
        };
        Ok(Some(trees.into_iter().map(|tree| (statements(&tree), tree)).collect()))
    }

    /// Adds a piece to a sequence, fused with the last one if both pass over one large array and
    /// a single pass is cheaper.
    fn append(&self, part: &Part<'_>, pieces: &mut Vec<Piece>, piece: Piece) -> Result<(), Error> {
        const MOST_FUSED: usize = 8;
        if let Some((earlier, before)) = pieces.last()
            && !part.is_tiled()
            && earlier.len() + piece.0.len() <= MOST_FUSED
            && !swept_arrays(part, earlier).is_disjoint(&swept_arrays(part, &piece.0))
        {
            let mut both = [earlier.as_slice(), &piece.0].concat();
            both.sort();
            let fused = part.only(&both);
            let mut best = Best::new(&fused);
            let apart = Tree::Sequence(vec![before.clone(), piece.1.clone()]);
            best.consider(Some(apart.clone()));
            if fused.runs().len() > 1 {
                registers::consider_jams(self, &fused, &mut best)?;
            }
            if let Some(tree) = best.tree().filter(|tree| *tree != apart) {
                pieces.pop();
                pieces.push((both, tree));
                return Ok(());
            }
        }
        pieces.push(piece);
        Ok(())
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

        let mut best = Best::new(part);
        if let Some(rows) = outermost_rows(part) {
            best.consider(registers::chained_loop(part, rows, |inside| self.order(inside))?);
        }
        best.consider(self.sink_contiguous_loop(part)?);
        registers::consider_lanes(part, &mut best)?;
        if part.jam().is_none() {
            registers::consider_jams(self, part, &mut best)?;
            crosswise::consider(part, &mut best)?;
        }
        if !part.is_tiled() {
            best.consider(cuts::substitution(part)?);
            best.consider(tiles::in_strips(self, part)?);
            best.consider(tiles::in_space(self, part)?);
            best.consider(tiles::in_time(self, part)?);
            blocked::consider_all(self, part, &mut best)?;
        }
        let tree = best.tree();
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

/// Always a sequence with one tree for each group.
fn whole_or_pieces(tree: Tree, groups: usize) -> Tree {
    if groups == 1 { Tree::Sequence(vec![tree]) } else { tree }
}

/// The accesses of a statement that jump through memory along a counter; writes count twice.
pub(crate) fn far_accesses(part: &Part<'_>, id: StatementId, depth: usize) -> usize {
    let (scop, profile) = (part.problem.scop, part.problem.profile(id));
    let far = typed_accesses(&scop[id])
        .filter(|(access, ty, _)| profile.motion(scop, access, *ty, depth) == Motion::Far);
    far.map(|(.., writes)| 1 + usize::from(writes)).sum()
}

/// The matrices that these statements pass over once, so that fetching them is the cost.
fn swept_arrays(part: &Part<'_>, statements: &[StatementId]) -> BTreeSet<ArrayId> {
    let mut arrays = BTreeSet::new();
    for &id in statements.iter().filter(|id| part.free[id].len() >= 2) {
        let covers_all = |access: &&heddle_scop::Access| {
            part.free[&id].iter().all(|&depth| part.problem.profile(id).moves(access).has(depth))
        };
        arrays.extend(part.statement(id).accesses().filter(covers_all).map(|access| access.array));
    }
    arrays
}

/// Whether the temporaries that pass from one group to another can be stored, and cannot
/// outgrow the nest's own arrays.
fn has_room_between(part: &Part<'_>, groups: &[Vec<StatementId>]) -> bool {
    let most_dimensions = if part.problem.settings.heap { 2 } else { 0 };
    let group_of = |id: StatementId| groups.iter().position(|group| group.contains(&id));
    part.edges.iter().map(|edge| edge.dependence).all(|dependence| {
        let (id, access) = (dependence.source, &dependence.source_access);
        let moves = part.problem.profile(id).moves(access);
        group_of(id) == group_of(dependence.sink)
            || !part.problem.scop[access.array].is_temporary()
            || part.free[&id].iter().filter(|&&depth| moves.has(depth)).count() <= most_dimensions
    })
}
