//! The iterations in which an instance runs, as constraints.

use heddle_plan::{Leaf, Side};
use heddle_scop::{Affine, Polyhedron};

/// One leaf's instances inside a larger space of unknowns.
#[derive(Clone, Copy)]
pub(crate) struct Timed<'a> {
    pub leaf: &'a Leaf<'a>,
    /// The number of the statement's first counter.
    counters: usize,
    /// The number of the unknown for the tile of the outermost loop.
    tiles: usize,
}

impl<'a> Timed<'a> {
    /// `copy` tells apart the leaves that share one space.
    pub fn new(leaf: &'a Leaf<'a>, first_counter: usize, copy: usize) -> Self {
        Self { leaf, counters: first_counter, tiles: 1024 * (copy + 1) }
    }

    /// A function of the statement's counters, in the larger space.
    pub fn place(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| Affine::counter(self.counters + depth))
    }

    pub fn row(&self, level: usize) -> Affine {
        self.place(self.leaf.row(level))
    }

    /// `floor(row / step)`, which for a tile loop needs [`Timed::definition`].
    pub fn iteration(&self, level: usize) -> Affine {
        if self.leaf.loops[level].step == 1 {
            self.row(level)
        } else {
            Affine::counter(self.tiles + level)
        }
    }

    pub fn origin(&self, level: usize) -> Affine {
        self.iteration(level) * self.leaf.loops[level].step
    }

    pub fn definition(&self, level: usize) -> [Affine; 2] {
        let offset = self.row(level) - self.origin(level);
        [offset.clone(), -offset + (self.leaf.loops[level].step - 1)]
    }

    /// The definitions of the tiles that the windows name.
    pub fn window_definitions(&self) -> Vec<Affine> {
        let levels = self.leaf.windows.iter().flat_map(|window| &window.levels);
        levels.flat_map(|&level| self.definition(level)).collect()
    }

    /// The convex pieces of `set` in which the leaf's windows admit the instance.
    pub fn admitted(&self, set: &Polyhedron) -> Vec<Polyhedron> {
        let mut pieces = vec![set.and(self.window_definitions())];
        for index in 0..self.leaf.windows.len() {
            pieces = pieces.iter().flat_map(|piece| self.cut(piece, index, true)).collect();
        }
        pieces
    }

    /// The convex pieces of `set` in which some window turns the instance away.
    pub fn refused(&self, set: &Polyhedron) -> Vec<Polyhedron> {
        let defined = set.and(self.window_definitions());
        (0..self.leaf.windows.len()).flat_map(|index| self.cut(&defined, index, false)).collect()
    }

    fn cut(&self, set: &Polyhedron, index: usize, inside: bool) -> Vec<Polyhedron> {
        let window = self.leaf.windows[index];
        let before = window.levels.iter().map(|&l| self.origin(l) - self.place(&window.row) - 1);
        if (window.side == Side::Before) == inside {
            vec![set.and(before)]
        } else {
            before.map(|constraint| set.and([constraint.negated_constraint()])).collect()
        }
    }
}
