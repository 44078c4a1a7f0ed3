//! Follows one dependence down the loops that its two ends share.

use heddle_isl::Context;
use heddle_plan::{Fold, Freedom, Leaf, Loop, LoopKind, Plan};
use heddle_scop::{Affine, Dependence, DependenceKind, Polyhedron, Scop, Subscript};

use crate::coverage::inhabited;
use crate::time::Timed;
use crate::{Fault, Illegal};

struct Pair<'a> {
    isl: &'a Context,
    scop: &'a Scop,
    dependence: &'a Dependence,
    source: Timed<'a>,
    sink: Timed<'a>,
    /// The outer loops whose iterations each have their own copy of the array.
    private_levels: usize,
    /// How a temporary is stored.
    folds: &'a [Fold],
}

pub(crate) fn check(
    isl: &Context,
    scop: &Scop,
    plan: &Plan,
    leaves: &[Leaf<'_>],
    dependence: &Dependence,
) -> Result<(), Illegal> {
    let scratch = plan.scratch.get(&dependence.sink_access.array);
    let private_levels = scratch.map_or(0, |scratch| scratch.private_levels);
    let folds = scratch.map_or(&[][..], |scratch| &scratch.folds);
    let of = |id| leaves.iter().enumerate().filter(move |(_, leaf)| leaf.statement == id);
    for (source_place, source) in of(dependence.source) {
        for (sink_place, sink) in of(dependence.sink) {
            let source = Timed::new(source, 0, 0);
            let sink = Timed::new(sink, dependence.source_depth, 1);
            let pair = Pair { isl, scop, dependence, source, sink, private_levels, folds };
            let pieces = source.admitted(&dependence.pairs);
            for pairs in inhabited(isl, pieces.iter().flat_map(|set| sink.admitted(set)))? {
                pair.follow(pairs, source_place.cmp(&sink_place))?;
            }
        }
    }
    Ok(())
}

impl Pair<'_> {
    /// `tied` shrinks to the pairs that run in the same iteration of every loop passed so far.
    fn follow(&self, mut tied: Polyhedron, text_order: std::cmp::Ordering) -> Result<(), Illegal> {
        let shared = self.source.leaf.shared_levels(self.sink.leaf);
        if shared < self.private_levels {
            return Err(self.folding());
        }
        for level in 0..shared {
            let outer = self.source.leaf.loops[level];
            self.check_copies(outer, level, &tied)?;
            let advance = self.sink.row(level) - self.source.row(level);
            // Equal rows share a tile, which spares isl the two quotients.
            if tied.implies_zero(self.isl, &advance)? {
                continue;
            }
            // The row is the element's place in a folded tile, so both ends must agree on it.
            if self.folds.contains(&Fold::Tile(level)) {
                return Err(self.folding());
            }
            tied = self.defined(&tied, level);
            let later = tied.and([self.distance(level) - 1]);
            self.forbid(tied.and([-self.distance(level) - 1]), Fault::Reversed)?;
            if level < self.private_levels && !later.is_empty(self.isl)? {
                return Err(self.folding());
            }
            match outer.freedom {
                Freedom::Ordered => {}
                Freedom::Parallel => self.forbid(later, Fault::Raced)?,
                Freedom::Pipelined if level + 1 == shared => self.forbid(later, Fault::Raced)?,
                Freedom::Pipelined => {
                    let behind =
                        self.defined(&later, level + 1).and([-self.distance(level + 1) - 1]);
                    self.forbid(behind, Fault::Raced)?;
                }
            }
            tied = tied.and_zero(self.distance(level));
            if tied.is_empty(self.isl)? {
                return Ok(());
            }
        }
        match text_order {
            std::cmp::Ordering::Less => Ok(()),
            std::cmp::Ordering::Greater => self.forbid(tied, Fault::Reversed),
            std::cmp::Ordering::Equal => self.check_register_tile(tied),
        }
    }

    /// Within one leaf only the jammed rows are ordered.
    fn check_register_tile(&self, mut tied: Polyhedron) -> Result<(), Illegal> {
        let loops = &self.source.leaf.loops;
        if let Some(level) = loops.iter().position(|outer| outer.kind == LoopKind::Jam) {
            let advance = self.sink.row(level) - self.source.row(level);
            self.forbid(tied.and([-advance.clone() - 1]), Fault::Reversed)?;
            tied = tied.and_zero(advance);
        }
        self.forbid(tied, Fault::Simultaneous)
    }

    /// `tied` holds the pairs with both ends in one execution of the loop.
    fn check_copies(&self, outer: &Loop, level: usize, tied: &Polyhedron) -> Result<(), Illegal> {
        let Dependence { source, sink, source_access, sink_access, kind, .. } = self.dependence;
        for packed in outer.packed.iter().filter(|packed| packed.statement == *sink) {
            let needed = self.scop[*sink].values.closure(packed.value);
            let mut reads = self.scop[*sink].reads().filter(|(id, _)| needed.contains(id));
            if *kind == DependenceKind::Flow && reads.any(|(_, read)| read == sink_access) {
                self.forbid(tied.clone(), Fault::Packed)?;
            }
        }
        for held in &outer.held {
            if !(held.statements.contains(source) && held.access == *source_access) {
                continue;
            }
            if !(held.statements.contains(sink) && held.access == *sink_access) {
                self.forbid(tied.clone(), Fault::Held)?;
            }
            // Each point along a side on which the element moves has a register of its own.
            for axis in (0..level).filter(|&axis| self.source.leaf.loops[axis].is_axis()) {
                let moves = |subscript: &Subscript| {
                    let row = self.source.leaf.row(axis);
                    matches!(subscript, Subscript::Affine(s) if row.counters().any(|d| s.slope(d) != 0))
                };
                if held.access.subscripts.iter().any(moves) {
                    let advance = self.sink.row(axis) - self.source.row(axis);
                    self.forbid(tied.and([advance.clone() - 1]), Fault::Held)?;
                    self.forbid(tied.and([-advance - 1]), Fault::Held)?;
                }
            }
        }
        Ok(())
    }

    fn distance(&self, level: usize) -> Affine {
        self.sink.iteration(level) - self.source.iteration(level)
    }

    fn defined(&self, pairs: &Polyhedron, level: usize) -> Polyhedron {
        pairs.and(self.source.definition(level)).and(self.sink.definition(level))
    }

    fn forbid(&self, pairs: Polyhedron, fault: Fault) -> Result<(), Illegal> {
        if pairs.is_empty(self.isl)? {
            return Ok(());
        }
        let name = |id: heddle_scop::StatementId, access| {
            self.scop.printer(&self.scop[id]).access(&self.scop[id], access)
        };
        let Dependence { source, sink, source_access, sink_access, .. } = self.dependence;
        let (first, second) = (name(*source, source_access), name(*sink, sink_access));
        Err(Illegal::Dependence { fault, first, second })
    }

    fn folding(&self) -> Illegal {
        Illegal::Folding(self.scop[self.dependence.sink_access.array].name.clone())
    }
}
