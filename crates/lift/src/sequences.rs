//! Consecutive nests that may gain from being planned together.

use std::collections::HashSet;

use heddle_llvm::{Block, Loop, Opcode, Value};
use indexmap::IndexSet;

use crate::walk::admit;
use crate::{Survey, depth};

/// The most nests in a sequence.
const MOST_NESTS: usize = 8;
/// The most blocks between two of them.
const MOST_BLOCKS_BETWEEN: usize = 16;
/// The most instructions between a counter and an address that it moves.
const LONGEST_SUBSCRIPT: usize = 12;

impl Survey {
    /// The runs of `siblings` that start and end with a sweep over the same grid.
    pub fn sequences(&self, siblings: &[Loop]) -> Vec<Vec<Loop>> {
        let mut rest: Vec<Loop> =
            siblings.iter().copied().filter(|&nest| !self.is_degenerate(nest)).collect();
        rest.sort_by_key(|nest| self.position(nest.header()));
        let takes_part = |nest: Loop| is_sweep(nest) && self.admit(nest).is_ok();
        let mut sequences = Vec::new();
        for run in rest.chunk_by(|&a, &b| takes_part(a) && takes_part(b) && self.leads_to(a, b)) {
            for part in run.chunks(MOST_NESTS).filter(|part| part.len() > 1) {
                let grids: Vec<HashSet<Grid>> = part.iter().map(|&nest| grids(nest)).collect();
                let shares = |own: usize| {
                    let mut others = grids.iter().enumerate().filter(|(other, _)| *other != own);
                    others.any(|(_, theirs)| !theirs.is_disjoint(&grids[own]))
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

/// Whether `nest` passes over its data once. A product reuses its data by itself, and gains
/// nothing from a neighbour.
fn is_sweep(nest: Loop) -> bool {
    depth(nest) <= 2 || innermost(nest).into_iter().all(|inner| !swept(inner, nest).is_empty())
}

/// An object, or the place that the pointer to it is loaded from, which each nest may do anew.
#[derive(PartialEq, Eq, Hash)]
enum Grid {
    At(Value),
    Behind(Value),
}

/// The objects in which all loops around some statement of `nest` move an address.
fn grids(nest: Loop) -> HashSet<Grid> {
    let inner = innermost(nest).into_iter().filter(|&inner| inner != nest);
    let objects = inner.flat_map(|inner| swept(inner, nest)).map(Value::underlying_object);
    let grids = objects.map(|object| match object.opcode() {
        Some(Opcode::Load) => Grid::Behind(object.operand(0).underlying_object()),
        _ => Grid::At(object),
    });
    grids.collect()
}

fn innermost(nest: Loop) -> Vec<Loop> {
    let children = nest.children();
    if children.is_empty() {
        vec![nest]
    } else {
        children.into_iter().flat_map(innermost).collect()
    }
}

/// The addresses in `inner` that it and all loops around it in `nest` move.
fn swept(inner: Loop, nest: Loop) -> Vec<Value> {
    let around = std::iter::successors(Some(inner), |&it| it.parent().filter(|_| it != nest));
    let headers: Vec<Block> = around.map(Loop::header).collect();
    let instructions = inner.blocks().into_iter().flat_map(Block::instructions);
    let mut addresses: Vec<Value> = instructions.filter_map(Value::address).collect();
    addresses.retain(|&address| {
        let sources = sources(address, nest);
        headers.iter().all(|header| header.phis().any(|phi| sources.contains(&phi)))
    });
    addresses
}

/// The values in `nest` that `address` is computed from.
fn sources(address: Value, nest: Loop) -> HashSet<Value> {
    let (mut all, mut newest) = (HashSet::new(), vec![address]);
    for _ in 0..LONGEST_SUBSCRIPT {
        newest.retain(|&value| !nest.is_invariant(value) && all.insert(value));
        newest = newest.iter().flat_map(|value| value.operands()).collect();
    }
    all
}
