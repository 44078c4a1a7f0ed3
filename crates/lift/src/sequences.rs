//! Consecutive nests that may gain from being planned together.

use std::collections::HashSet;

use heddle_llvm::{Block, Loop, Value};
use indexmap::IndexSet;

use crate::walk::admit;
use crate::{Survey, depth};

/// The most nests in a sequence.
const MOST_NESTS: usize = 6;
/// The most blocks between two of them.
const MOST_BLOCKS_BETWEEN: usize = 16;

impl Survey {
    /// The runs of `siblings` that start and end with a pass over the same matrix. Deeper nests
    /// reuse their data by themselves, and gain nothing from a neighbour.
    pub fn sequences(&self, siblings: &[Loop]) -> Vec<Vec<Loop>> {
        let mut rest: Vec<Loop> =
            siblings.iter().copied().filter(|&nest| !self.is_degenerate(nest)).collect();
        rest.sort_by_key(|nest| self.position(nest.header()));
        let is_shallow = |nest: Loop| depth(nest) <= 2 && self.admit(nest).is_ok();
        let mut sequences = Vec::new();
        for run in rest.chunk_by(|&a, &b| is_shallow(a) && is_shallow(b) && self.leads_to(a, b)) {
            for part in run.chunks(MOST_NESTS).filter(|part| part.len() > 1) {
                let matrices: Vec<HashSet<Value>> =
                    part.iter().map(|&nest| matrices(nest)).collect();
                let shares = |own: usize| {
                    matrices
                        .iter()
                        .enumerate()
                        .any(|(other, theirs)| other != own && !theirs.is_disjoint(&matrices[own]))
                };
                if let Some((first, last)) = (0..part.len())
                    .find(|&own| shares(own))
                    .zip((0..part.len()).rfind(|&own| shares(own)))
                {
                    sequences.push(part[first..=last].to_vec());
                }
            }
        }
        sequences
    }

    /// Whether a few blocks that the model can hold lead from one nest to the other.
    fn leads_to(&self, first: Loop, second: Loop) -> bool {
        let mut blocks: IndexSet<Block> = first.exit_blocks().into_iter().collect();
        for next in 0..MOST_BLOCKS_BETWEEN {
            let Some(&block) = blocks.get_index(next) else { break };
            if self.loop_headed_by(block).is_none()
                && block.instructions().try_for_each(admit).is_ok()
            {
                blocks.extend(block.successors());
            }
        }
        blocks.contains(&second.header())
    }
}

/// The objects in which both loops of `nest` move an address.
fn matrices(nest: Loop) -> HashSet<Value> {
    let accesses = nest.children().into_iter().flat_map(|inner| {
        let addresses =
            inner.blocks().into_iter().flat_map(Block::instructions).filter_map(Value::address);
        addresses.filter(move |&address| {
            moves_with(address, inner, nest, 0) && moves_with(address, nest, nest, 0)
        })
    });
    accesses.map(Value::underlying_object).collect()
}

/// Whether `value` is computed in `nest` from a phi of the header of `one`.
fn moves_with(value: Value, one: Loop, nest: Loop, steps: usize) -> bool {
    let is_own = value.block() == Some(one.header()) && one.header().phis().any(|phi| phi == value);
    !nest.is_invariant(value)
        && (is_own
            || (steps < 6
                && value.operands().any(|operand| moves_with(operand, one, nest, steps + 1))))
}
