//! A nest that does nothing but store one short expression at each point of a box.

use heddle_llvm::{Analyses, Block, Loop, Opcode, Value};

use crate::walk::Walk;

/// The most instructions that a search computes for one element.
const MOST_INSTRUCTIONS: usize = 16;

pub(crate) struct Filling {
    pub nest: Loop,
    pub store: Value,
    /// That of the store, with a step for every loop of the nest.
    pub walk: Walk,
    /// The instructions that compute an element, each after its operands. A load has its walk.
    pub expression: Vec<(Value, Option<Walk>)>,
    /// The only block that leads into the nest, and the only one that it leads to.
    pub entry: Block,
    pub exit: Block,
}

/// The only instruction of `nest` with an effect, if it is a plain store.
pub(crate) fn only_store(nest: Loop) -> Option<Value> {
    let has_effect = |it: &Value| it.may_write_memory() || it.may_throw() || !it.will_return();
    let mut effects = instructions(nest).filter(has_effect);
    let is_plain =
        |it: &Value| it.opcode() == Some(Opcode::Store) && !it.is_volatile() && !it.is_atomic();
    effects.next().filter(is_plain).filter(|_| effects.next().is_none())
}

impl Filling {
    pub fn of(nest: Loop, store: Value, anchor: Value, analyses: Analyses) -> Option<Self> {
        let dominators = analyses.dominators(store.function()?);
        let (walk, block) = (Walk::of(store, nest.parent(), anchor, analyses)?, store.block()?);
        let loops = walk.steps.iter().map(|step| step.of);
        let around = std::iter::successors(loops.clone().next(), |it| it.parent());
        let is_in_every_iteration = |of: Loop| {
            of.children().len() <= 1
                && of.latch().is_some_and(|latch| {
                    of.exiting_blocks() == [latch] && dominators.dominates(block, latch)
                })
        };
        let is_box = loops.clone().eq(around.take_while(|&it| Some(it) != nest.parent()))
            && walk.steps.first()?.of.children().is_empty()
            && loops.clone().all(is_in_every_iteration);
        let is_used_after = |it: Value| it.each_user().any(|user| nest.is_invariant(user));
        (is_box && !instructions(nest).any(is_used_after)).then_some(())?;

        let mut entries = nest.header().predecessors();
        entries.retain(|&it| !nest.contains(it));
        let (&[entry], &[exit]) = (&entries[..], &nest.exit_blocks()[..]) else { return None };
        nest.header().can_split_edge_from(entry).then_some(())?;
        let mut filling = Self { nest, store, walk, expression: Vec::new(), entry, exit };
        filling.add(store.operand(0), anchor, analyses, 0)?;
        (filling.expression.len() <= MOST_INSTRUCTIONS).then_some(filling)
    }

    fn add(&mut self, value: Value, anchor: Value, analyses: Analyses, depth: usize) -> Option<()> {
        use Opcode::*;
        if self.nest.is_invariant(value) {
            let dominators = analyses.dominators(anchor.function()?);
            let is_known = !value.is_instruction() || dominators.value_dominates(value, anchor);
            return is_known.then_some(());
        }
        if self.expression.iter().any(|(known, _)| *known == value) {
            return Some(());
        }
        let is_arithmetic =
            matches!(value.opcode()?, FAdd | FSub | FMul | FDiv | FNeg | FPExt | FPTrunc)
                || matches!(value.intrinsic_name().as_deref(), Some("llvm.fabs" | "llvm.fmuladd"));
        let walk = if value.opcode() == Some(Load) {
            Some(Walk::of(value, self.nest.parent(), anchor, analyses)?)
        } else {
            (is_arithmetic && depth < MOST_INSTRUCTIONS).then_some(())?;
            value.operands().try_for_each(|it| self.add(it, anchor, analyses, depth + 1))?;
            None
        };
        self.expression.push((value, walk));
        Some(())
    }
}

fn instructions(nest: Loop) -> impl Iterator<Item = Value> {
    nest.blocks().into_iter().flat_map(Block::instructions)
}
