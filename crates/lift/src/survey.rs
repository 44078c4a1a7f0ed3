//! What the regions of one function share: the order of blocks, and where each leads.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Aliases, Analyses, Block, DataLayout, Dominators, Function, Loop, LoopInfo};
use heddle_llvm::{IntPredicate, Opcode, Value};

use crate::calls::{Call, classify};
use crate::rejection::{MOST_INSTRUCTIONS, limit};
use crate::{Obstacle, Rejection};

/// Facts about one function, valid until it changes.
pub struct Survey {
    pub(crate) layout: DataLayout,
    pub(crate) loops: LoopInfo,
    pub(crate) dominators: Dominators,
    pub(crate) aliases: Aliases,
    analyses: Analyses,
    order: HashMap<Block, usize>,
    returning: HashSet<Block>,
    /// For each block, the deepest access to memory that it dominates within its loop.
    depths: HashMap<Block, u32>,
}

impl Survey {
    /// Surveys a definition.
    pub fn new(function: Function, analyses: Analyses) -> Self {
        let blocks = reverse_post_order(function);
        let mut survey = Self {
            layout: function.module().data_layout(),
            loops: analyses.loops(function),
            dominators: analyses.dominators(function),
            aliases: analyses.aliases(function),
            analyses,
            order: blocks.iter().copied().zip(0..).collect(),
            returning: returning_blocks(&blocks),
            depths: HashMap::new(),
        };
        blocks.iter().rev().for_each(|&block| survey.measure(block));
        survey
    }

    /// Whether `nest` is the copy of a deeper one that a pass made for an empty inner loop.
    pub fn is_degenerate(&self, nest: Loop) -> bool {
        /// Such a copy is a few tests away from its original.
        const MOST_STEPS: usize = 16;
        let above = |block: &Block| self.dominators.immediate_dominator(*block);
        std::iter::successors(Some(nest.header()), above).take(MOST_STEPS).any(|to| {
            let Some(from) = above(&to) else { return false };
            let sides = from.terminator().and_then(empty_and_other_side);
            let is_shallower = sides.is_some_and(|(empty, other)| {
                empty == to
                    && (1..self.depth_behind(from, other)).contains(&self.depth_behind(from, empty))
            });
            is_shallower || small_count(from, to).is_some_and(|count| has_rows_of(nest, count))
        })
    }

    /// Refuses a nest at once if some loop of it has an obstacle in every iteration.
    pub(crate) fn admit(&self, nest: Loop) -> Result<(), Rejection> {
        let blocks = nest.blocks();
        limit(
            blocks.iter().flat_map(|block| block.instructions()).count(),
            "instructions",
            MOST_INSTRUCTIONS,
        )?;
        // Which iterations get the vector routine, and which the scalar one, is LLVM's choice.
        let is_vectorized = |call: &Value| {
            call.is_call()
                && self.analyses.has_vector_variant(*call)
                && !call.may_write_memory()
                && !matches!(classify(*call), Call::Elementwise(_))
        };
        if let Some(call) = blocks.iter().flat_map(|block| block.instructions()).find(is_vectorized)
        {
            return Err(Obstacle::VectorLibraryCall.at(call));
        }
        let is_certain = |block: &Block| {
            let latch = self.loops.loop_of(*block).and_then(Loop::latch);
            latch.is_some_and(|latch| self.dominators.dominates(*block, latch))
        };
        blocks
            .into_iter()
            .filter(is_certain)
            .flat_map(Block::instructions)
            .try_for_each(crate::walk::admit)
    }

    /// The place of a reachable block in reverse post-order.
    pub fn position(&self, block: Block) -> usize {
        self.order[&block]
    }

    /// Whether the function can return from `block` with no exception on the way.
    pub(crate) fn returns(&self, block: Block) -> bool {
        self.returning.contains(&block)
    }

    /// Whether the edge from `from` to `to` leads only to a failure, while another does not.
    pub(crate) fn is_failure(&self, from: Block, to: Block) -> bool {
        if self.returning.contains(&from) {
            return !self.returning.contains(&to);
        }
        // In a function that ends with `exit`, nothing returns.
        let is_latch = self.loops.loop_of(from).is_some_and(|around| around.latch() == Some(from));
        !is_latch && to.successors().iter().all(|next| next.successors().is_empty())
    }

    /// How many loops deeper than `from` the work lies that only the edge to `to` leads to.
    pub(crate) fn depth_behind(&self, from: Block, to: Block) -> u32 {
        let is_back_edge = |other: Block| self.dominators.dominates(to, other);
        let only_way_in = to.predecessors().iter().all(|&b| b == from || is_back_edge(b));
        if !only_way_in || is_back_edge(from) {
            return 0;
        }
        self.depths[&to].saturating_sub(self.loop_depth(from))
    }

    pub(crate) fn loop_headed_by(&self, block: Block) -> Option<Loop> {
        self.loops.loop_of(block).filter(|found| found.header() == block)
    }

    fn loop_depth(&self, block: Block) -> u32 {
        self.loops.loop_of(block).map_or(0, Loop::depth)
    }

    fn measure(&mut self, block: Block) {
        let depth = self.loop_depth(block);
        let own = block.instructions().filter_map(|instruction| match instruction.opcode() {
            Some(Opcode::Load | Opcode::Store) => Some(depth),
            _ => is_transfer(instruction).then_some(depth + 1),
        });
        let deepest = own.chain(self.depths.get(&block).copied()).max().unwrap_or(0);
        self.depths.insert(block, deepest);
        let mut above = self.dominators.immediate_dominator(block);
        while let Some(left) =
            above.and_then(|b| self.loops.loop_of(b)).filter(|l| !l.contains(block))
        {
            if left.parent().is_none_or(|parent| parent.contains(block)) {
                above = Some(left.header());
                break;
            }
            above = left.parent().map(Loop::header);
        }
        if let Some(above) = above {
            let known = self.depths.entry(above).or_default();
            *known = deepest.max(*known);
        }
    }
}

/// The targets of a branch on whether a count is positive: that for none, and that for some.
fn empty_and_other_side(branch: Value) -> Option<(Block, Block)> {
    let test = branch.condition().filter(|_| branch.opcode() == Some(Opcode::Br))?;
    let [yes, no] = branch.successors()[..] else { return None };
    let predicate = test.int_predicate()?;
    match (predicate, test.operand(1).as_int()?, test.operand(0).ty().bits()) {
        (IntPredicate::Sgt, 0 | -1, _) => Some((no, yes)),
        (IntPredicate::Slt, 0 | 1, _) | (IntPredicate::Eq, 0, 64) => Some((yes, no)),
        _ => None,
    }
}

/// The count that is at most a few wherever the edge from `from` to `to` is taken. A stencil's
/// loop from 1 to `n - 1` is empty for `n < 3`, while its neighbour still runs.
fn small_count(from: Block, to: Block) -> Option<Value> {
    let branch = from.terminator().filter(|it| it.opcode() == Some(Opcode::Br))?;
    let (test, [yes, no]) = (branch.condition()?, branch.successors().try_into().ok()?);
    let small_side = match (test.int_predicate()?, test.operand(1).as_int()?) {
        (IntPredicate::Sgt | IntPredicate::Ugt, 1..=4) => no,
        (IntPredicate::Slt | IntPredicate::Ult, 2..=5) => yes,
        _ => return None,
    };
    (small_side == to && to.predecessors() == [from]).then(|| test.operand(0))
}

/// Whether every innermost loop of `nest` ends at `count`.
fn has_rows_of(nest: Loop, count: Value) -> bool {
    let is_count = |limit: Value| {
        let is_widened = matches!(limit.opcode(), Some(Opcode::ZExt | Opcode::SExt));
        limit == count || (is_widened && limit.operand(0) == count)
    };
    let test = nest.latch().and_then(|latch| latch.terminator()?.condition());
    match &nest.children()[..] {
        [] => test.is_some_and(|test| test.is_instruction() && test.operands().any(is_count)),
        inner => inner.iter().all(|&inner| has_rows_of(inner, count)),
    }
}

/// The most loops around a statement of `nest`, where a long `memset` or `memcpy` counts as one.
pub fn depth(nest: Loop) -> u32 {
    let is_long =
        |call: Value| is_transfer(call) && call.operand(2).as_bits().is_none_or(|bytes| bytes > 64);
    let transfers = || nest.blocks().into_iter().flat_map(Block::instructions).any(is_long);
    1 + nest.children().into_iter().map(depth).max().unwrap_or_else(|| transfers().into())
}

/// Whether `instruction` sets or copies a run of bytes.
pub(crate) fn is_transfer(instruction: Value) -> bool {
    let name = instruction.intrinsic_name();
    matches!(name.as_deref(), Some("llvm.memset" | "llvm.memcpy" | "llvm.memmove"))
}

fn reverse_post_order(function: Function) -> Vec<Block> {
    let mut finished = Vec::new();
    let mut seen = HashSet::from([function.entry()]);
    let mut stack = vec![(function.entry(), function.entry().successors())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.pop() {
            Some(next) if seen.insert(next) => stack.push((next, next.successors())),
            Some(_) => {}
            None => {
                finished.push(*block);
                stack.pop();
            }
        }
    }
    finished.reverse();
    finished
}

/// The blocks from which the function can return with no exception on the way.
fn returning_blocks(blocks: &[Block]) -> HashSet<Block> {
    let ends_in = |block: Block, opcode| block.terminator().and_then(Value::opcode) == Some(opcode);
    let mut open: Vec<Block> =
        blocks.iter().copied().filter(|&b| ends_in(b, Opcode::Ret)).collect();
    let mut returning: HashSet<Block> = open.iter().copied().collect();
    while let Some(block) = open.pop() {
        let is_normal =
            |from: &Block| !ends_in(*from, Opcode::Invoke) || from.successors()[0] == block;
        let before = block.predecessors().into_iter().filter(is_normal);
        open.extend(before.filter(|&from| returning.insert(from)));
    }
    returning
}
