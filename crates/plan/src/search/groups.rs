//! The first stage: which statements share a loop.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_scop::{ArrayId, StatementId};

use super::{Attempt, Best, Search, band, in_sequence, registers, source_groups};
use crate::part::Part;
use crate::{Loop, Tree};

/// Some statements and their order.
type Piece = (Vec<StatementId>, Tree);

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
        if !part.is_tiled() {
            self.fuse_sweeps(part, &mut pieces)?;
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

    /// Runs consecutive sweeps row by row, where that saves passes over memory. Each lags behind
    /// the one before by as many rows as it reads ahead.
    fn fuse_sweeps(&self, part: &Part<'_>, pieces: &mut Vec<Piece>) -> Result<(), Error> {
        let mut first = 0;
        while first < pieces.len() {
            let swept: Vec<_> =
                pieces[first..].iter().map(|it| swept_arrays(part, &it.0)).collect();
            let shares = |at: usize| swept[..at].iter().any(|it| !it.is_disjoint(&swept[at]));
            let ends = (1..swept.len()).rev().filter(|&at| !swept[0].is_empty() && shares(at));
            for last in ends.map(|at| first + at) {
                let run = &pieces[first..=last];
                let mut statements: Vec<StatementId> =
                    run.iter().flat_map(|it| it.0.clone()).collect();
                statements.sort();
                let fused = part.only(&statements);
                let Some(tree) = self.row_by_row(&fused)? else { continue };
                let mut best = Best::new(&fused);
                best.consider(Some(Tree::Sequence(run.iter().map(|it| it.1.clone()).collect())));
                best.consider(Some(tree));
                if let Some(tree @ Tree::Loop(..)) = best.tree() {
                    pieces.splice(first..=last, [(statements, tree)]);
                } else {
                    first = last;
                }
                break;
            }
            first += 1;
        }
        Ok(())
    }

    fn row_by_row(&self, part: &Part<'_>) -> Attempt {
        let leader = part.heaviest();
        let Some(&depth) = part.free[&leader].first().filter(|_| part.runs().len() > 1) else {
            return Ok(None);
        };
        let Some(rows) = band::direction(part, leader, depth, None)? else { return Ok(None) };
        let Some(inside) = part.enter(Loop::new(rows, 1))? else { return Ok(None) };
        Ok(self.order(&inside)?.map(|body| inside.close(part, body)))
    }
}

/// Always a sequence with one tree for each group.
fn whole_or_pieces(tree: Tree, groups: usize) -> Tree {
    if groups == 1 { Tree::Sequence(vec![tree]) } else { tree }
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

/// Whether the temporaries that pass from one group to another can be stored. The cost
/// then tells whether tiles keep them small.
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
