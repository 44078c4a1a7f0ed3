//! The control flow of an iteration as a tree.
//!
//! A *level* is the iteration itself or a loop inside it. Its nodes are its own blocks and its
//! inner loops, which form an acyclic graph. The tree is that graph's dominator tree, so a node's
//! descendants run only if it does.

use std::ops::Index;

use foldhash::{HashMap, HashSet};
use heddle_llvm::{Block, Builder, Loop, Opcode, Value};

use crate::Obstacle;
use crate::iteration::Iteration;

const MOST_BLOCKS: usize = 600;
const MOST_ALTERNATIVES: usize = 8;

/// Nodes are numbered so that every forward edge leads to a higher number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LevelId(pub usize);

impl LevelId {
    /// The loop whose iterations are the lanes.
    pub const LANES: Self = Self(0);
}

pub struct Node {
    /// For a loop, its header.
    pub block: Block,
    pub level: LevelId,
    /// The level that this node stands for, if it is a loop.
    pub inner: Option<LevelId>,
    pub parent: Option<NodeId>,
    pub children: Vec<NodeId>,
    /// Whether it runs whenever its parent does.
    pub follows_parent: bool,
    pub predecessors: Vec<NodeId>,
    pub successors: Vec<NodeId>,
    /// Whether an edge leads from it out of its level, or back to the level's start.
    pub ends_iteration: bool,
    /// The first node that all paths from it pass.
    pub join: Option<NodeId>,
}

pub struct Level {
    /// The node of its first block.
    pub root: NodeId,
    /// What stands for it in the level outside.
    pub node: Option<NodeId>,
    pub latch: Option<Block>,
    pub exiting: Vec<Block>,
}

pub struct Control {
    pub nodes: Vec<Node>,
    pub levels: Vec<Level>,
    of_block: HashMap<Block, NodeId>,
}

/// Where an edge leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Node(NodeId),
    Again(LevelId),
}

/// An invariant condition: any of the alternatives, each with all its tests.
#[derive(Clone, Debug, PartialEq)]
pub struct When(Vec<Vec<(Value, bool)>>);

impl Control {
    pub fn of(iteration: &Iteration) -> Result<Self, Obstacle> {
        let (function, analyses) = (iteration.function(), iteration.analyses);
        let blocks = reverse_postorder(function.entry().successors()[0]);
        if blocks.len() > MOST_BLOCKS {
            return Err(Obstacle::TooLarge);
        }
        let (loops, dominators) = (analyses.loops(function), analyses.dominators(function));
        let first = Level { root: NodeId(0), node: None, latch: None, exiting: Vec::new() };
        let mut control = Self { nodes: vec![], levels: vec![first], of_block: HashMap::default() };
        let mut levels: HashMap<Option<Loop>, LevelId> =
            [(None, LevelId::LANES)].into_iter().collect();
        for &block in &blocks {
            let around = loops.loop_of(block);
            let mut dominator = dominators.immediate_dominator(block);
            if let Some(inner) = around.filter(|it| it.header() == block) {
                let id = LevelId(control.levels.len());
                let node = control.add(block, levels[&inner.parent()], Some(id), dominator.take());
                let (latch, exiting) = (inner.latch(), inner.exiting_blocks());
                if latch.is_none() || exiting.is_empty() || inner.preheader().is_none() {
                    return Err(Obstacle::Control);
                }
                control.levels.push(Level {
                    root: NodeId(node.0 + 1),
                    node: Some(node),
                    latch,
                    exiting,
                });
                levels.insert(around, id);
            }
            let node = control.add(block, levels[&around], None, dominator);
            control.of_block.insert(block, node);
        }
        blocks.iter().try_for_each(|&block| control.connect(block))?;
        control.find_joins();
        Ok(control)
    }

    fn add(
        &mut self,
        block: Block,
        level: LevelId,
        inner: Option<LevelId>,
        dominator: Option<Block>,
    ) -> NodeId {
        let id = NodeId(self.nodes.len());
        let parent = dominator.and_then(|it| self.ancestor_in(level, *self.of_block.get(&it)?));
        parent.into_iter().for_each(|parent| self.nodes[parent.0].children.push(id));
        self.nodes.push(Node {
            block,
            level,
            inner,
            parent,
            children: Vec::new(),
            follows_parent: true,
            predecessors: Vec::new(),
            successors: Vec::new(),
            ends_iteration: false,
            join: None,
        });
        id
    }

    fn connect(&mut self, block: Block) -> Result<(), Obstacle> {
        let source = self.of_block[&block];
        match block.terminator().and_then(Value::opcode) {
            Some(Opcode::Ret) => self.nodes[source.0].ends_iteration = true,
            Some(Opcode::Br) => {}
            _ => return Err(Obstacle::Control),
        }
        for successor in block.successors() {
            let to = match self.target(block, successor) {
                Target::Again(level) if self[source].level == level => {
                    self.nodes[source.0].ends_iteration = true;
                    continue;
                }
                Target::Node(to) if to > source => to,
                _ => return Err(Obstacle::Control),
            };
            let mut from = source;
            while self[from].level != self[to].level {
                self.nodes[from.0].ends_iteration = true;
                from = self[self[from].level].node.ok_or(Obstacle::Control)?;
            }
            if !self[from].successors.contains(&to) {
                self.nodes[from.0].successors.push(to);
                self.nodes[to.0].predecessors.push(from);
            }
        }
        Ok(())
    }

    fn find_joins(&mut self) {
        for index in (0..self.nodes.len()).rev() {
            let node = &self.nodes[index];
            let successors = node.successors.iter().map(|&it| Some(it));
            let join = successors.reduce(|mut first, mut second| {
                while first != second {
                    let (a, b) = (first?, second?);
                    if a < b { first = self[a].join } else { second = self[b].join }
                }
                first
            });
            self.nodes[index].join = join.flatten().filter(|_| !node.ends_iteration);
        }
        for index in 0..self.nodes.len() {
            if let Some(parent) = self.nodes[index].parent {
                self.nodes[index].follows_parent = self[parent].join == Some(NodeId(index));
            }
        }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    pub fn inner_levels(&self) -> impl DoubleEndedIterator<Item = LevelId> + use<> {
        (1..self.levels.len()).map(LevelId)
    }

    pub fn has_inner_loops(&self) -> bool {
        self.levels.len() > 1
    }

    /// The node of an instruction, unless that is in the entry block.
    pub fn node_of(&self, instruction: Value) -> Option<NodeId> {
        self.of_block.get(&instruction.block()?).copied()
    }

    /// The node that the phis of `block` belong to: for a header, its loop.
    pub fn entered_at(&self, block: Block) -> NodeId {
        let node = self.of_block[&block];
        let level = &self[self[node].level];
        level.node.filter(|_| level.root == node).unwrap_or(node)
    }

    pub fn node_of_block(&self, block: Block) -> NodeId {
        self.of_block[&block]
    }

    pub fn target(&self, from: Block, to: Block) -> Target {
        let node = self.entered_at(to);
        match self[node].inner {
            Some(inner) if self[inner].latch == Some(from) => Target::Again(inner),
            _ => Target::Node(node),
        }
    }

    /// The node of `level` that is or holds `node`.
    pub fn ancestor_in(&self, level: LevelId, node: NodeId) -> Option<NodeId> {
        let mut outwards = std::iter::successors(Some(node), |&it| self[self[it].level].node);
        outwards.find(|&it| self[it].level == level)
    }

    /// The instructions of a block; none for a loop.
    pub fn instructions(&self, node: NodeId) -> Vec<Value> {
        let node = &self[node];
        if node.inner.is_some() { Vec::new() } else { node.block.instructions().collect() }
    }

    /// The condition on which a block branches.
    pub fn condition(&self, node: NodeId) -> Option<Value> {
        self[node].block.terminator().filter(|_| self[node].inner.is_none())?.condition()
    }

    /// All nodes, in the order in which the lanes run them.
    pub fn order(&self) -> Vec<NodeId> {
        self.subtree(NodeId(0))
    }

    /// A node, what is inside it, and its descendants.
    pub fn subtree(&self, root: NodeId) -> Vec<NodeId> {
        let (mut open, mut order) = (vec![root], Vec::new());
        while let Some(node) = open.pop() {
            order.push(node);
            open.extend(self[node].children.iter().rev());
            open.extend(self[node].inner.map(|inner| self[inner].root));
        }
        order
    }

    /// The node that must run for `node` to: its parent, or the loop that it starts.
    pub fn above(&self, node: NodeId) -> Option<NodeId> {
        self[node].parent.or(self[self[node].level].node)
    }

    /// `node` and all above it.
    pub fn upwards(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(Some(node), |&it| self.above(it))
    }

    /// Whether every iteration runs `node` at least once.
    pub fn is_unconditional(&self, node: NodeId) -> bool {
        self.upwards(node).all(|it| self[it].follows_parent)
    }

    /// Whether `node` runs each time that its level starts.
    pub fn runs_with_level(&self, node: NodeId) -> bool {
        std::iter::successors(Some(node), |&it| self[it].parent).all(|it| self[it].follows_parent)
    }

    /// The nodes on the paths from the parent of `node` to it, whose branches choose its way.
    pub fn between(&self, node: NodeId) -> Vec<NodeId> {
        let mut open = self[node].predecessors.clone();
        let mut seen: HashSet<NodeId> = open.iter().copied().collect();
        let mut found = Vec::new();
        while let Some(next) = open.pop() {
            found.push(next);
            if Some(next) != self[node].parent {
                open.extend(self[next].predecessors.iter().filter(|&&it| seen.insert(it)));
            }
        }
        found
    }

    /// Whether `earlier` is `later`, or a path without back edges leads from the one to the other.
    pub fn may_precede(&self, earlier: NodeId, later: NodeId) -> bool {
        let leads_here = |above: NodeId| {
            let earlier = self.ancestor_in(self[above].level, earlier);
            earlier.is_some_and(|it| self.between(above).contains(&it))
        };
        earlier == later || self.upwards(later).any(leads_here)
    }

    /// When `node` runs, if only conditions that pass `is_invariant` decide that.
    pub fn when(&self, node: NodeId, is_invariant: &dyn Fn(Value) -> bool) -> Option<When> {
        self.when_known(node, is_invariant, &mut HashMap::default())
    }

    fn when_known(
        &self,
        node: NodeId,
        is_invariant: &dyn Fn(Value) -> bool,
        known: &mut HashMap<NodeId, When>,
    ) -> Option<When> {
        let Some(node) = self.upwards(node).find(|&it| !self[it].follows_parent) else {
            return Some(When(vec![Vec::new()]));
        };
        if let Some(when) = known.get(&node) {
            return Some(when.clone());
        }
        let mut alternatives = Vec::new();
        for &from in &self[node].predecessors {
            let test = match self.condition(from) {
                _ if self[from].successors == [node] && !self[from].ends_iteration => None,
                Some(condition) if is_invariant(condition) => {
                    Some((condition, self[from].block.successors()[0] == self[node].block))
                }
                _ => return None,
            };
            let When(earlier) = self.when_known(from, is_invariant, known)?;
            alternatives
                .extend(earlier.into_iter().map(|tests| [tests, Vec::from_iter(test)].concat()));
        }
        let when = (alternatives.len() <= MOST_ALTERNATIVES).then_some(When(alternatives))?;
        known.insert(node, when.clone());
        Some(when)
    }
}

impl When {
    /// `value` gives each condition where `builder` is.
    pub fn build(&self, builder: &Builder, value: &dyn Fn(Value) -> Value) -> Value {
        let truth = builder.context().int_type(1);
        let test = |&(condition, holds): &(Value, bool)| {
            let condition = builder.freeze(value(condition));
            if holds { condition } else { builder.not(condition) }
        };
        let all = |tests: &Vec<(Value, bool)>| {
            let both = |a, b| builder.binary(Opcode::And, a, b);
            tests.iter().map(test).reduce(both).unwrap_or(truth.const_bits(1))
        };
        let either = |a, b| builder.binary(Opcode::Or, a, b);
        self.0.iter().map(all).reduce(either).unwrap_or(truth.const_bits(0))
    }
}

impl Index<NodeId> for Control {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Index<LevelId> for Control {
    type Output = Level;

    fn index(&self, id: LevelId) -> &Level {
        &self.levels[id.0]
    }
}

fn reverse_postorder(first: Block) -> Vec<Block> {
    let mut seen: HashSet<Block> = [first].into_iter().collect();
    let (mut open, mut order) = (vec![(first, first.successors())], Vec::new());
    while let Some((block, successors)) = open.last_mut() {
        match successors.pop() {
            Some(next) if seen.insert(next) => open.push((next, next.successors())),
            Some(_) => {}
            None => {
                order.push(*block);
                open.pop();
            }
        }
    }
    order.reverse();
    order
}
