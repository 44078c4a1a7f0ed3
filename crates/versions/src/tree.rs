//! The tree of tests, built from what each version needs.

use std::collections::HashMap;

use heddle_machine::InstructionSet;
use heddle_scop::Threshold;

/// A version, by its place in the list that the tree is built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LeafId(pub usize);

/// One of a nest's [`Sample`](crate::Sample)s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleId(pub usize);

/// One of a nest's [`Probe`](heddle_plan::Probe)s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProofId(pub usize);

/// A place in [`Tree::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(pub usize);

/// What a version needs at run time, beyond the assumptions of lifting. The cheapest come first.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The processor has these instructions.
    Processor(InstructionSet),
    /// All these sizes are reached.
    Sizes(Vec<Threshold>),
    /// A condition holds at more than this share of some sampled points.
    Dense(SampleId, f64),
    /// A pass over the data finds nothing against what the version assumes of it.
    Proof(ProofId),
}

/// One step on the way to a version.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// A test and its two outcomes.
    Test {
        /// The question.
        test: Test,
        /// Where a yes leads.
        passed: NodeId,
        /// Where a no leads.
        failed: NodeId,
    },
    /// A version runs.
    Run(LeafId),
    /// The nest runs as it was written.
    Original,
}

/// The sizes that no version goes below. They are tested before the assumptions, so that a small
/// nest loses next to nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gate {
    /// One of these holds, unless there is none. Each counts the instances of the nest.
    pub any_of: Vec<Threshold>,
    /// All of these hold.
    pub all_of: Vec<Threshold>,
}

/// Leads to the first version whose tests pass. Equal subtrees are one.
#[derive(Clone, Debug)]
pub struct Tree {
    /// What is tested before the root.
    pub gate: Gate,
    /// Each comes after those that it leads to.
    pub nodes: Vec<Node>,
    /// The first test after the assumptions.
    pub root: NodeId,
}

impl Tree {
    /// The tree for versions with these tests. Those for wider processors must come first.
    pub fn new(versions: &[Vec<Test>]) -> Self {
        let gate = Gate::common_to(versions);
        let open = |tests: &Vec<Test>| tests.iter().filter_map(|it| gate.left_of(it)).collect();
        let versions = versions.iter().map(open).collect();
        let mut growth = Growth { versions, nodes: Vec::new(), known: HashMap::new() };
        let root = growth.first_of((0..growth.versions.len()).map(LeafId).collect());
        Self { gate, nodes: growth.nodes, root }
    }
}

impl Gate {
    fn common_to(versions: &[Vec<Test>]) -> Self {
        let sizes: Vec<&[Threshold]> = versions.iter().map(|tests| sizes_of(tests)).collect();
        if sizes.iter().any(|thresholds| thresholds.is_empty()) {
            return Self::default();
        }
        let mut gate = Self::default();
        for work in sizes.iter().map(|thresholds| &thresholds[0]) {
            match gate.any_of.iter_mut().find(|known| known.factors == work.factors) {
                Some(known) => known.at_least = known.at_least.min(work.at_least),
                None => gate.any_of.push(work.clone()),
            }
        }
        for Threshold { factors, .. } in sizes.iter().take(1).flat_map(|first| &first[1..]) {
            let asked = sizes.iter().map(|thresholds| {
                thresholds.iter().filter(|it| it.factors == *factors).map(|it| it.at_least).max()
            });
            // `None` is the least of all.
            let common = asked.min().flatten();
            let common = common.map(|at_least| Threshold { factors: factors.clone(), at_least });
            let common = common.filter(|common| !gate.implies(common));
            gate.all_of.extend(common);
        }
        gate
    }

    /// The thresholds that are known to hold behind the gate.
    pub fn certain(&self) -> impl Iterator<Item = &Threshold> {
        self.any_of.iter().filter(|_| self.any_of.len() == 1).chain(&self.all_of)
    }

    fn implies(&self, threshold: &Threshold) -> bool {
        self.certain()
            .any(|it| it.factors == threshold.factors && it.at_least >= threshold.at_least)
    }

    /// What is still to be tested behind the gate.
    fn left_of(&self, test: &Test) -> Option<Test> {
        let Test::Sizes(thresholds) = test else { return Some(test.clone()) };
        let open: Vec<_> = thresholds.iter().filter(|it| !self.implies(it)).cloned().collect();
        (!open.is_empty()).then_some(Test::Sizes(open))
    }
}

fn sizes_of(tests: &[Test]) -> &[Threshold] {
    let sizes = tests.iter().find_map(|test| match test {
        Test::Sizes(thresholds) => Some(thresholds.as_slice()),
        _ => None,
    });
    sizes.unwrap_or_default()
}

fn processor_of(tests: &[Test]) -> Option<&Test> {
    tests.iter().find(|test| matches!(test, Test::Processor(_)))
}

struct Growth {
    versions: Vec<Vec<Test>>,
    nodes: Vec<Node>,
    /// The subtree for each list of versions that may still run.
    known: HashMap<Vec<LeafId>, NodeId>,
}

impl Growth {
    fn first_of(&mut self, open: Vec<LeafId>) -> NodeId {
        let Some((&first, rest)) = open.split_first() else { return self.add(Node::Original) };
        if let Some(&known) = self.known.get(&open) {
            return known;
        }
        let mut passed = self.add(Node::Run(first));
        for test in self.versions[first.0].clone().into_iter().rev() {
            let left = rest.iter().copied().filter(|&other| self.survives(other, first, &test));
            let failed = self.first_of(left.collect());
            passed = self.add(Node::Test { test, passed, failed });
        }
        self.known.insert(open, passed);
        passed
    }

    /// Whether `other` is still worth trying once `failed`, a test of `first`, has failed.
    fn survives(&self, other: LeafId, first: LeafId, failed: &Test) -> bool {
        let (tests, first) = (&self.versions[other.0], &self.versions[first.0]);
        let asks_as_much = |test: &Test| match (test, failed) {
            (Test::Dense(a, share), Test::Dense(b, least)) => a == b && share >= least,
            _ => test == failed,
        };
        // Data that does not suit wide vectors with their masks suits narrow ones even less, and a
        // second look at it would take as long as the first.
        let is_about_data = matches!(failed, Test::Dense(..) | Test::Proof(_));
        !tests.iter().any(asks_as_much)
            && (!is_about_data || processor_of(tests) == processor_of(first))
    }

    fn add(&mut self, node: Node) -> NodeId {
        NodeId(self.nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        }))
    }
}

#[cfg(test)]
mod tests {
    use heddle_machine::InstructionSet::{Avx2, Avx512};
    use heddle_scop::{Affine, ParameterId};

    use super::*;

    fn size(parameters: &[usize], at_least: i64) -> Threshold {
        let factors = parameters.iter().map(|&id| Affine::parameter(ParameterId(id)));
        Threshold { factors: factors.collect(), at_least }
    }

    /// The version that runs, and the number of looks at the data on the way.
    fn walk(
        tree: &Tree,
        has: &[InstructionSet],
        n: [i64; 2],
        density: f64,
    ) -> (Option<usize>, u32) {
        let is_met = |threshold: &Threshold| {
            let factors = threshold.factors.iter().map(|factor| {
                (0..2).filter(|&id| *factor == Affine::parameter(ParameterId(id))).map(|id| n[id])
            });
            factors.flatten().product::<i64>() >= threshold.at_least
        };
        let Gate { any_of, all_of } = &tree.gate;
        if !(any_of.is_empty() || any_of.iter().any(is_met)) || !all_of.iter().all(is_met) {
            return (None, 0);
        }
        let (mut at, mut looks) = (tree.root, 0);
        while let Node::Test { test, passed, failed } = &tree.nodes[at.0] {
            looks += u32::from(matches!(test, Test::Dense(..) | Test::Proof(_)));
            let passes = match test {
                Test::Processor(instructions) => has.contains(instructions),
                Test::Sizes(thresholds) => thresholds.iter().all(is_met),
                Test::Dense(_, least) => density > *least,
                Test::Proof(_) => density == 1.0,
            };
            at = if passes { *passed } else { *failed };
        }
        (if let Node::Run(leaf) = tree.nodes[at.0] { Some(leaf.0) } else { None }, looks)
    }

    #[test]
    fn the_widest_version_that_fits_runs() {
        let sizes = |work, row| Test::Sizes(vec![size(&[0, 1], work), size(&[1], row)]);
        let tree = Tree::new(&[
            vec![Test::Processor(Avx512), sizes(4000, 32)],
            vec![Test::Processor(Avx2), sizes(2000, 16)],
            vec![sizes(8000, 8)],
        ]);
        assert_eq!(
            tree.gate,
            Gate { any_of: vec![size(&[0, 1], 2000)], all_of: vec![size(&[1], 8)] }
        );
        let runs = |has: &[InstructionSet], n| walk(&tree, has, n, 1.0).0;
        assert_eq!(runs(&[Avx2, Avx512], [1000, 32]), Some(0));
        assert_eq!(runs(&[Avx2, Avx512], [1000, 31]), Some(1));
        assert_eq!(runs(&[Avx2, Avx512], [1000, 8]), Some(2));
        assert_eq!(runs(&[Avx2], [1000, 32]), Some(1));
        assert_eq!(runs(&[], [1000, 32]), Some(2));
        assert_eq!(runs(&[], [100, 32]), None);
    }

    #[test]
    fn the_gate_lets_through_what_any_version_wants() {
        let tree = Tree::new(&[
            vec![Test::Sizes(vec![size(&[0], 100), size(&[1], 10)])],
            vec![Test::Sizes(vec![size(&[1], 50)])],
        ]);
        let runs = |n| walk(&tree, &[], n, 1.0).0;
        assert_eq!(
            [[100, 10], [1, 50], [100, 9], [99, 49]].map(runs),
            [Some(0), Some(1), None, None]
        );
    }

    #[test]
    fn sparse_data_is_not_looked_at_again_for_narrower_vectors() {
        let dense = |least| Test::Dense(SampleId(0), least);
        let tree = Tree::new(&[
            vec![Test::Processor(Avx512), dense(0.9), Test::Proof(ProofId(0))],
            vec![Test::Processor(Avx512), dense(0.3)],
            vec![Test::Processor(Avx2), dense(0.5)],
        ]);
        let runs = |has: &[InstructionSet], density| walk(&tree, has, [1, 1], density);
        assert_eq!(runs(&[Avx2, Avx512], 1.0), (Some(0), 2));
        assert_eq!(runs(&[Avx2, Avx512], 0.95), (Some(1), 3));
        assert_eq!(runs(&[Avx2, Avx512], 0.1), (None, 2));
        assert_eq!(runs(&[Avx2], 0.6), (Some(2), 1));
    }
}
