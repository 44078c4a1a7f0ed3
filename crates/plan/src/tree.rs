//! What a plan says: an order for the statement instances, as a tree of loops.
//!
//! A loop gives each statement below it a *row*, an affine function of that statement's own
//! counters, and runs the instances in ascending `floor(row / step)`. A loop's *level* is the
//! number of loops above it. Bounds are left out: they follow from the domains.

use std::collections::BTreeMap;

use heddle_scop::{Access, Affine, ArrayId, Scop, StatementId, Threshold, ValueId};

/// A new order for a nest, and what it needs at run time.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The order.
    pub tree: Tree,
    /// How each temporary is stored.
    pub scratch: BTreeMap<ArrayId, Scratch>,
    /// The sizes below which the original is the better code. The first counts the instances.
    pub thresholds: Vec<Threshold>,
    /// The least work, in statement instances, for which a loop starts threads.
    pub work_for_threads: i64,
}

/// An order for some statement instances.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    /// The instances that the loops above have narrowed down: one, or one register tile.
    Statement(StatementId),
    /// One after the other.
    Sequence(Vec<Tree>),
    /// A loop and its body.
    Loop(Loop, Box<Tree>),
    /// The body, with only some instances of one statement.
    Window(Window, Box<Tree>),
}

/// One row for each statement.
pub type Rows = BTreeMap<StatementId, Affine>;

/// A loop over points, or over tiles of `step` points.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// The position of each statement's instances along this loop.
    pub rows: Rows,
    /// The number of positions in one iteration.
    pub step: i64,
    /// How the iterations run.
    pub kind: LoopKind,
    /// Which orders of the iterations the dependences allow.
    pub freedom: Freedom,
    /// Whether threads share the iterations, as far as `freedom` allows.
    pub threaded: bool,
    /// Operands copied to a buffer before the loop starts.
    pub packed: Vec<Packed>,
    /// Elements kept in registers while the loop runs.
    pub held: Vec<Held>,
}

/// How the iterations of a loop run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoopKind {
    /// In order. With a step above 1, some loop below must visit the points.
    Serial,
    /// Unrolled and jammed: each statement below runs for all `step` points, in ascending order.
    Jam,
    /// Vectorized: each statement below runs for all `step` points at once.
    Lanes {
        /// The points in one vector; it divides the step.
        width: i64,
    },
}

/// Which orders of a loop's iterations the dependences allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// Only the ascending one.
    Ordered,
    /// The body is a loop, and iteration `(a, b)` of the two waits only for those at or before
    /// it in both.
    Pipelined,
    /// Any.
    Parallel,
}

/// A value that is computed once for all the instances in a loop that share it, and laid out in
/// the order of use. Nothing in the loop may write what it reads before the read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    /// The statement that uses it.
    pub statement: StatementId,
    /// The root of the expression.
    pub value: ValueId,
}

/// An element that every iteration updates. It is loaded before the loop and stored after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The statements that use it, all with the same domain and rows.
    pub statements: Vec<StatementId>,
    /// The element.
    pub access: Access,
}

/// Cuts a statement's instances at the least origin (`step` times iteration) of some tile loops.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The statement to cut.
    pub statement: StatementId,
    /// What is compared with the origin.
    pub row: Affine,
    /// The levels of those loops.
    pub levels: Vec<usize>,
    /// The side that stays.
    pub side: Side,
}

/// One side of a [`Window`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The row is less than every origin.
    Before,
    /// The row has reached some origin.
    From,
}

/// The storage of a temporary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scratch {
    /// Every iteration of this many outer loops starts with fresh contents.
    pub private_levels: usize,
    /// One a subscript.
    pub folds: Vec<Fold>,
    /// Whether no more is left than one register tile.
    pub fits_registers: bool,
}

/// How much of one dimension of a temporary is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// One element, because the outer loops fix the subscript.
    Dropped,
    /// One tile of the loop at this level, indexed by the row's distance from the origin.
    Tile(usize),
    /// All of it.
    Whole,
}

/// One `Tree::Statement`, with what surrounds it.
#[derive(Clone, Debug)]
pub struct Leaf<'tree> {
    /// The statement.
    pub statement: StatementId,
    /// The loops above it, by level.
    pub loops: Vec<&'tree Loop>,
    /// The windows above it that cut this statement.
    pub windows: Vec<&'tree Window>,
}

impl Plan {
    /// A plan with this order and the least storage for temporaries, for any size.
    pub fn new(scop: &Scop, tree: Tree) -> Self {
        let scratch = crate::scratch::fold_temporaries(scop, &tree);
        Self { tree, scratch, thresholds: Vec::new(), work_for_threads: 0 }
    }

    /// The order of the source, as plain loops for LLVM to vectorize.
    pub fn as_written(scop: &Scop) -> Self {
        fn tree(scop: &Scop, statements: &[StatementId], depth: usize) -> Tree {
            let groups = statements.chunk_by(|&a, &b| scop[a].shared_depth(&scop[b]) > depth);
            let trees = groups.map(|group| {
                if scop[group[0]].depth() == depth {
                    return Tree::Statement(group[0]);
                }
                let rows = group.iter().map(|&id| (id, Affine::counter(depth))).collect();
                Loop::new(rows, 1).around(tree(scop, group, depth + 1))
            });
            Tree::sequence(trees.collect())
        }
        Self::new(scop, tree(scop, &scop.statement_ids().collect::<Vec<_>>(), 0))
    }

    /// Whether some loop runs inner statements of two different nests of the source.
    pub fn fuses_nests(&self, scop: &Scop) -> bool {
        self.tree.any_loop(&|planned| {
            let inner = planned.rows.keys().map(|&id| &scop[id]).filter(|it| it.depth() > 1);
            let mut nests = inner.map(|statement| statement.loops[0]);
            nests.next().is_some_and(|first| nests.any(|other| other != first))
        })
    }

    /// Whether it packs, or has a temporary that does not fit in registers.
    pub fn needs_heap(&self) -> bool {
        self.tree.any_loop(&|outer| !outer.packed.is_empty())
            || self.scratch.values().any(|scratch| !scratch.fits_registers)
    }
}

impl Tree {
    /// The trees in order; a single one stands for itself.
    pub fn sequence(mut trees: Vec<Tree>) -> Tree {
        if trees.len() == 1 { trees.remove(0) } else { Tree::Sequence(trees) }
    }

    /// Whether it is the source's outermost loop, as that is, around one other loop.
    pub fn keeps_outermost_loop(&self) -> bool {
        let Tree::Loop(outer, body) = self else { return false };
        let is_as_written = outer.rows.values().all(|row| *row == Affine::counter(0));
        is_as_written && outer.step == 1 && matches!(**body, Tree::Loop(..))
    }

    /// The leaves in the order of the text.
    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        match self {
            Tree::Statement(statement) => {
                vec![Leaf { statement: *statement, loops: Vec::new(), windows: Vec::new() }]
            }
            Tree::Sequence(trees) => trees.iter().flat_map(Tree::leaves).collect(),
            Tree::Loop(outer, body) => {
                let mut leaves = body.leaves();
                leaves.iter_mut().for_each(|leaf| leaf.loops.insert(0, outer));
                leaves
            }
            Tree::Window(window, body) => {
                let mut leaves = body.leaves();
                let cut = leaves.iter_mut().filter(|leaf| leaf.statement == window.statement);
                cut.for_each(|leaf| leaf.windows.insert(0, window));
                leaves
            }
        }
    }

    /// Whether some loop in it passes `test`.
    pub fn any_loop(&self, test: &impl Fn(&Loop) -> bool) -> bool {
        match self {
            Tree::Statement(_) => false,
            Tree::Sequence(trees) => trees.iter().any(|tree| tree.any_loop(test)),
            Tree::Loop(outer, body) => test(outer) || body.any_loop(test),
            Tree::Window(_, body) => body.any_loop(test),
        }
    }
}

impl Loop {
    /// A serial loop that claims no freedom.
    pub fn new(rows: Rows, step: i64) -> Self {
        let (kind, freedom) = (LoopKind::Serial, Freedom::Ordered);
        Self { rows, step, kind, freedom, threaded: false, packed: Vec::new(), held: Vec::new() }
    }

    /// One side of a register tile.
    pub fn axis(rows: Rows, step: i64, kind: LoopKind) -> Self {
        Self { kind, ..Self::new(rows, step) }
    }

    /// This loop around `body`.
    pub fn around(self, body: Tree) -> Tree {
        Tree::Loop(self, Box::new(body))
    }

    /// Whether it is one side of a register tile.
    pub fn is_axis(&self) -> bool {
        matches!(self.kind, LoopKind::Jam | LoopKind::Lanes { .. })
    }

    /// Whether no loop below needs to visit its points.
    pub fn visits_points(&self) -> bool {
        self.step == 1 || self.is_axis()
    }
}

impl Leaf<'_> {
    /// The number of loops above both leaves.
    pub fn shared_levels(&self, other: &Leaf<'_>) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| std::ptr::eq(**a, **b)).count()
    }

    /// The statement's counter that the loop at `level` moves: the innermost one in its row.
    pub(crate) fn counter(&self, level: usize) -> Option<usize> {
        self.row(level).counters().next_back()
    }

    pub(crate) fn lanes_level(&self) -> Option<usize> {
        self.loops.iter().position(|outer| matches!(outer.kind, LoopKind::Lanes { .. }))
    }

    /// Whether some loop above it copies operands.
    pub fn packs(&self) -> bool {
        self.loops.iter().any(|outer| !outer.packed.is_empty())
    }

    /// The statement's row in the loop at `level`.
    pub fn row(&self, level: usize) -> &Affine {
        &self.loops[level].rows[&self.statement]
    }
}
