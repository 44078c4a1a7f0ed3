//! Exits that only report an error, such as `goto error` or `return -1` after a message.
//!
//! Such an exit returns like any other, so only a comparison with the loop's other exits shows it.
//! The choice is a guess: the guard tests that no other exit is taken.

use std::collections::HashSet;

use heddle_llvm::{Block, Loop};

use crate::Survey;
use crate::walk::admit;

impl Survey {
    /// The block that `nest` usually leaves to, if its exits do not meet in code that the model
    /// can hold.
    pub(crate) fn usual_end(&self, nest: Loop) -> Option<Block> {
        let edges = nest.exiting_blocks().into_iter().flat_map(|from| {
            let targets = from.successors().into_iter();
            targets.filter(|&to| !nest.contains(to)).map(move |to| (from, to))
        });
        let (own, inner): (Vec<_>, Vec<_>) = edges
            .filter(|&(from, to)| !self.is_failure(from, to))
            .partition(|&(from, _)| self.loops.loop_of(from) == Some(nest));
        if own.iter().all(|(_, to)| *to == own[0].1) {
            return None;
        }
        let reached: Vec<HashSet<Block>> =
            own.iter().map(|&(_, to)| self.reachable_after(nest, to)).collect();
        let is_common = |block: &Block| reached.iter().all(|blocks| blocks.contains(block));
        let apart = |exit: usize| reached[exit].iter().copied().filter(|block| !is_common(block));
        let is_opaque = |block: Block| block.instructions().try_for_each(admit).is_err();
        let is_barred = |block: Block| is_opaque(block) || self.loop_headed_by(block).is_some();
        if reached[0].iter().any(is_common) && !(0..own.len()).flat_map(apart).any(is_barred) {
            return None;
        }
        let alarms = |&exit: &usize| {
            let (from, to) = own[exit];
            [
                apart(exit).any(|block| inner.iter().any(|&(_, shared)| shared == block)),
                is_unlikely(from, to),
                nest.parent().is_some_and(|around| !around.contains(to)),
                apart(exit).any(is_opaque),
                nest.latch() != Some(from),
            ]
        };
        (0..own.len()).min_by_key(alarms).map(|exit| own[exit].1)
    }

    /// The blocks that `start` leads to before the next run of `nest`.
    fn reachable_after(&self, nest: Loop, start: Block) -> HashSet<Block> {
        reachable(start, |block| self.dominators.dominates(block, nest.header()))
    }
}

/// The blocks that `start` leads to without passing one that `stops` picks.
pub fn reachable(start: Block, stops: impl Fn(Block) -> bool) -> HashSet<Block> {
    let mut seen = HashSet::new();
    let mut open = vec![start];
    while let Some(block) = open.pop() {
        if !stops(block) && seen.insert(block) {
            open.extend(block.successors());
        }
    }
    seen
}

/// Whether the source marks this edge with `__builtin_expect` or the like.
fn is_unlikely(from: Block, to: Block) -> bool {
    /// LLVM turns an expectation into odds of 2000 to 1.
    const LEAST_ODDS: u64 = 1000;
    let profile = from.terminator().and_then(|branch| branch.metadata("prof"));
    let operands = profile.map(|profile| profile.operands()).unwrap_or_default();
    let weights: Vec<u64> = operands.iter().filter_map(|it| it.as_value()?.as_bits()).collect();
    let mut edges = from.successors().into_iter().zip(&weights);
    edges.any(|(next, own)| next == to && weights.iter().any(|other| own * LEAST_ODDS < *other))
}
