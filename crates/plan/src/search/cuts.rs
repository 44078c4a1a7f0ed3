//! Cuts an update's terms at the origin of a tile.
//!
//! In a factorization or a triangular solve, the terms near the diagonal need the tile's own
//! results. Those before the tile's origin do not, so they may run first and in any shape.

use heddle_isl::{Error, Extreme};
use heddle_scop::{Affine, DependenceKind, Polyhedron, StatementId};

use super::align::forward_rows;
use super::{Attempt, Search, source_order};
use crate::part::{Edge, Part};
use crate::{Loop, Rows, Side, Tree, Window};

/// One cut. It is made at the last loops of a part, which are the sides of a tile.
#[derive(Clone)]
pub(crate) struct Cut {
    pub twins: Vec<StatementId>,
    pub term: usize,
    /// The sides whose origins the early terms precede, counting back from the last loop.
    pub sides: &'static [usize],
}

/// Tiles the outer loop of a sum such as `x[i] -= a[i][j] * x[j]`, so that most terms of several
/// rows advance together.
pub(crate) fn substitution(part: &Part<'_>) -> Attempt {
    const ROWS: i64 = 16;
    let leader = part.heaviest();
    let [row, term] = part.free[&leader][..] else { return Ok(None) };
    let profile = part.problem.profile(leader);
    let mut outputs = part.statement(leader).writes().map(|write| profile.moves(write));
    if !outputs.all(|moves| moves.has(row) && !moves.has(term)) {
        return Ok(None);
    }
    let Some(rows) = forward_rows(part, leader, row)? else { return Ok(None) };
    let Some(inside) = part.enter(Loop::new(rows, ROWS))? else { return Ok(None) };
    let cut = Cut { twins: part.twins(leader), term, sides: &[0] };
    let mut trees = Vec::new();
    for group in inside.components(false) {
        let group = inside.only(&group);
        if !cut.twins.iter().any(|id| group.free.contains_key(id)) {
            let Some(tree) = source_order(&group)? else { return Ok(None) };
            trees.push(tree);
            continue;
        }
        if !cut.twins.iter().all(|id| group.free.contains_key(id)) || !cut.is_useful(&group)? {
            return Ok(None);
        }
        // What a search has learnt of these statements holds only for all their terms.
        let orders = (Search::default().order(&cut.early(&group)?)?, source_order(&group)?);
        let (Some(early), Some(late)) = orders else { return Ok(None) };
        trees.extend([cut.keep(&group, Side::Before, early), cut.keep(&group, Side::From, late)]);
    }
    Ok(Some(inside.close(part, Tree::Sequence(trees))))
}

impl Cut {
    /// Whether the early terms wait only for earlier terms of their own output, and few are late.
    pub fn is_useful(&self, part: &Part<'_>) -> Result<bool, Error> {
        let term = Affine::counter(self.term);
        for edge in part.edges.iter().filter(|edge| self.twins.contains(&edge.dependence.sink)) {
            let dependence = edge.dependence;
            let pairs = edge.pairs.and(self.precedes(part, edge, &dependence.at_sink(&term)));
            let is_own = self.twins.contains(&dependence.source);
            let is_harmless = dependence.kind != DependenceKind::Flow
                || dependence.source_access == dependence.sink_access;
            let offending = if is_own && is_harmless {
                pairs.and([-dependence.distance(&term, &term) - 1])
            } else {
                pairs
            };
            if !part.problem.is_empty(offending)? {
                return Ok(false);
            }
        }
        let id = self.twins[0];
        let domain = Polyhedron::new(part.statement(id).domain.iter().cloned());
        for rows in self.rows(part) {
            let beyond = domain.maximum(part.problem.isl, &(term.clone() - rows[&id].clone()))?;
            if !matches!(beyond, Extreme::Value(..=1)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The twins, with the dependences among their early terms.
    pub fn early<'a>(&self, part: &Part<'a>) -> Result<Part<'a>, Error> {
        let mut early = part.only(&self.twins);
        let term = Affine::counter(self.term);
        for edge in std::mem::take(&mut early.edges) {
            let at_source = self.precedes(part, &edge, &term);
            let at_sink = self.precedes(part, &edge, &edge.dependence.at_sink(&term));
            let pairs = edge.pairs.and(at_source).and(at_sink);
            if !part.problem.is_empty(pairs.clone())? {
                early.edges.push(Edge { pairs: pairs.into(), ..edge });
            }
        }
        Ok(early)
    }

    /// `body` with one side of the cut.
    pub fn keep(&self, part: &Part<'_>, side: Side, body: Tree) -> Tree {
        let windows = self.twins.iter().map(|&statement| Window {
            statement,
            row: Affine::counter(self.term),
            levels: self.levels(part).collect(),
            side,
        });
        windows.fold(body, |body, window| Tree::Window(window, Box::new(body)))
    }

    fn levels(&self, part: &Part<'_>) -> impl Iterator<Item = usize> + use<> {
        let last = part.loops.len() - 1;
        self.sides.iter().map(move |back| last - back)
    }

    fn rows<'a>(&self, part: &'a Part<'_>) -> impl Iterator<Item = &'a Rows> {
        self.levels(part).map(|level| &part.loops[level].rows)
    }

    /// What follows for a pair in one tile when `term` is before the tile's origins.
    fn precedes(&self, part: &Part<'_>, edge: &Edge<'_>, term: &Affine) -> Vec<Affine> {
        let dependence = edge.dependence;
        let ends = self.rows(part).flat_map(|rows| {
            [rows[&dependence.source].clone(), dependence.at_sink(&rows[&dependence.sink])]
        });
        ends.map(|position| position - term.clone() - 1).collect()
    }
}
