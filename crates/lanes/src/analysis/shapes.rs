//! Which values differ between lanes, and which nodes only some lanes run.

use foldhash::HashSet;
use heddle_llvm::Value;

use super::{Carry, Control, LevelId, Memory, NodeId, Order};
use crate::iteration::Iteration;

/// Which lanes of its parent enter a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    All,
    AllOrNone,
    Some,
}

pub struct Shapes {
    varying: HashSet<Value>,
    /// By node: whether lanes may arrive on different edges.
    parts: Vec<bool>,
    /// By level: whether lanes may leave it at different times or places.
    diverges: Vec<bool>,
}

impl Shapes {
    pub fn of(
        iteration: &Iteration,
        control: &Control,
        carries: &[Carry],
        memory: &Memory,
        order: &Order,
    ) -> Self {
        let carried = iteration.carried.iter().zip(carries).filter(|it| *it.1 != Carry::Serial);
        let apart = memory.accesses.iter().filter(|access| {
            !access.case.is_empty() || memory.array_of(access.stream).role.is_private()
        });
        let mut open: Vec<Value> =
            carried.map(|it| it.0.parameter).chain(apart.map(|it| it.instruction)).collect();
        let mut shapes = Self {
            varying: HashSet::default(),
            parts: vec![false; control.nodes.len()],
            diverges: vec![false; control.levels.len()],
        };
        let between: Vec<Vec<NodeId>> = control.ids().map(|node| control.between(node)).collect();
        loop {
            while let Some(value) = open.pop() {
                if order.is_in_lanes(value) && shapes.varying.insert(value) {
                    open.extend(value.each_user());
                }
            }
            let before = (shapes.parts.clone(), shapes.diverges.clone());
            for node in control.ids() {
                shapes.parts[node.0] = between[node.0].iter().any(|&it| shapes.splits(control, it));
                let (level, mut within) = (
                    control[node].level,
                    std::iter::successors(Some(node), |&it| control[it].parent),
                );
                let is_masked = within.any(|it| shapes.entry(control, it) == Entry::Some);
                if control[node].ends_iteration
                    && level != LevelId::LANES
                    && (is_masked || shapes.splits(control, node))
                {
                    shapes.diverges[level.0] = true;
                }
                if shapes.parts[node.0] && control[node].inner.is_none() {
                    open.extend(control[node].block.phis());
                }
            }
            if before.0 == shapes.parts && before.1 == shapes.diverges {
                return shapes;
            }
        }
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    /// Whether lanes may arrive at `node` on different edges.
    pub fn parts(&self, node: NodeId) -> bool {
        self.parts[node.0]
    }

    pub fn diverges(&self, level: LevelId) -> bool {
        self.diverges[level.0]
    }

    pub fn entry(&self, control: &Control, node: NodeId) -> Entry {
        match (control[node].follows_parent, self.parts(node)) {
            (true, _) => Entry::All,
            (false, false) => Entry::AllOrNone,
            (false, true) => Entry::Some,
        }
    }

    /// Whether `node` starts a mask of its own.
    pub fn has_own_mask(&self, control: &Control, node: NodeId) -> bool {
        let level = control[node].level;
        self.entry(control, node) == Entry::Some
            || (control[level].root == node && self.diverges(level))
    }

    pub fn is_masked(&self, control: &Control, node: NodeId) -> bool {
        control.upwards(node).any(|it| self.has_own_mask(control, it))
    }

    /// Whether lanes may leave `node` on different edges.
    fn splits(&self, control: &Control, node: NodeId) -> bool {
        match control[node].inner {
            Some(level) => self.diverges(level),
            None => control.condition(node).is_some_and(|condition| self.varies(condition)),
        }
    }
}
