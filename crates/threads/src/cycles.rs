//! The cycles that a block still lies on when one of its dominators is removed.
//!
//! Such a cycle holds only blocks deeper in the dominator tree than the one removed, and its entries
//! are siblings there. So cycles are collected from the leaves of the tree up, and each is then
//! merged into one node (Sreedhar, Gao and Lee, 1996). LLVM's `CycleInfo` takes quadratic time.

use std::collections::HashMap;

use heddle_llvm::{Block, Dominators};

/// A reachable block, by its place in reverse post-order.
type Node = usize;

pub struct Cycles {
    nodes: HashMap<Block, Node>,
    depths: Vec<usize>,
    innermost: Vec<Option<usize>>,
    cycles: Vec<Cycle>,
}

struct Cycle {
    entries: Vec<Node>,
    parent: Option<usize>,
}

/// How a block stands to the cycles that avoid one of its dominators.
pub enum Standing {
    Outside,
    /// It dominates all the blocks of those that it lies on.
    Header,
    Inside,
}

impl Cycles {
    /// `order` is the reverse post-order.
    pub fn of(order: &[Block], dominators: Dominators) -> Self {
        let nodes: HashMap<Block, Node> = order.iter().copied().zip(0..).collect();
        let sources = |block: &Block| {
            block.predecessors().iter().filter_map(|from| nodes.get(from).copied()).collect()
        };
        let sources: Vec<Vec<Node>> = order.iter().map(sources).collect();
        let (mut depths, mut children) = (vec![0; order.len()], vec![Vec::new(); order.len()]);
        for (node, &block) in order.iter().enumerate() {
            if let Some(parent) = dominators.immediate_dominator(block).map(|parent| nodes[&parent])
            {
                depths[node] = depths[parent] + 1;
                children[parent].push(node);
            }
        }
        let mut forest =
            Self { nodes, depths, innermost: vec![None; order.len()], cycles: Vec::new() };
        let (mut subtrees, mut merged) = (Sets::new(order.len()), Sets::new(order.len()));
        let mut component_of = vec![None; order.len()];
        for parent in (0..order.len()).rev() {
            // Searching backwards in reverse post-order finds the siblings that reach each other.
            for &first in &children[parent] {
                if component_of[first].is_some() {
                    continue;
                }
                component_of[first] = Some(first);
                let (mut entries, mut latches, mut visited) = (vec![first], Vec::new(), 0);
                while let Some(&entry) = entries.get(visited) {
                    visited += 1;
                    for &source in sources[entry].iter().filter(|&&source| source != parent) {
                        let sibling = subtrees.root(source);
                        entries.extend(component_of[sibling].is_none().then_some(sibling));
                        latches.extend(
                            (*component_of[sibling].get_or_insert(first) == first)
                                .then_some(source),
                        );
                    }
                }
                if !latches.is_empty() {
                    forest.collect(entries, latches, &sources, &mut merged);
                }
            }
            children[parent].iter().for_each(|&child| subtrees.0[child] = parent);
        }
        forest
    }

    pub fn standing(&self, block: Block, dominator: Block) -> Standing {
        let (node, depth) = (self.nodes[&block], self.depths[self.nodes[&dominator]]);
        let avoiding = |cycle: Option<usize>| {
            cycle
                .map(|cycle| &self.cycles[cycle])
                .filter(|cycle| self.depths[cycle.entries[0]] > depth)
        };
        match avoiding(self.innermost[node]) {
            None => Standing::Outside,
            Some(cycle) if cycle.entries == [node] && avoiding(cycle.parent).is_none() => {
                Standing::Header
            }
            Some(_) => Standing::Inside,
        }
    }

    /// Adds the cycle of all that lies between `entries` and the sources of the edges back to them.
    fn collect(
        &mut self,
        entries: Vec<Node>,
        mut pending: Vec<Node>,
        sources: &[Vec<Node>],
        merged: &mut Sets,
    ) {
        let (id, first) = (self.cycles.len(), entries[0]);
        for &entry in &entries {
            (self.innermost[entry], merged.0[entry]) = (Some(id), first);
        }
        while let Some(node) = pending.pop() {
            let node = merged.root(node);
            if node == first {
                continue;
            }
            merged.0[node] = first;
            match self.innermost[node] {
                Some(inner) => {
                    self.cycles[inner].parent = Some(id);
                    pending.extend(
                        self.cycles[inner].entries.iter().flat_map(|&entry| &sources[entry]),
                    );
                }
                None => {
                    self.innermost[node] = Some(id);
                    pending.extend(&sources[node]);
                }
            }
        }
        self.cycles.push(Cycle { entries, parent: None });
    }
}

/// Disjoint sets, in which the caller chooses the roots: each node's parent.
struct Sets(Vec<Node>);

impl Sets {
    fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    fn root(&mut self, mut node: Node) -> Node {
        while self.0[node] != node {
            self.0[node] = self.0[self.0[node]];
            node = self.0[node];
        }
        node
    }
}
