//! The tests of one reading as code: the gate, the assumptions, and then the tree.

use heddle_dispatch::Level;
use heddle_lift::{Lifted, Step};
use heddle_llvm::{Block, IntPredicate, Opcode, Value};
use heddle_runtime::{GATE_WEIGHTS, Race};
use heddle_scop::{Affine, Threshold, Variable};
use heddle_versions::{Gate, Node, Test};

use crate::call::Call;
use crate::evaluate::{Guard, poly_of};
use crate::exits::Exits;
use crate::{Reading, Site, counters, describe, probes};

const HAS_MEMORY: &str = "memory for its buffers can be had";

/// The tests of one reading.
pub(crate) struct Built {
    /// The blocks that only a nest of some size reaches, the first one first.
    pub behind_gate: Vec<Block>,
    pub may_allocate: bool,
}

/// Builds from `start` on. `next` is the reading to try if an assumption fails.
pub(crate) fn build(
    reading: &Reading,
    site: &Site,
    exits: &Exits,
    race: Option<&Race>,
    start: Block,
    next: Option<Block>,
) -> Built {
    let Reading { lifted, tree, .. } = reading;
    let guard = Guard::new(&lifted.algebra, start, exits.failed);
    guard.builder.set_location(site.location);
    let mut tests = Tests { guard, reading, exits, next, heap: site.heap, allocates: false };
    if exits.are_counted() {
        tests.fail_to(exits.failure(String::new));
        tests.guard.require(counters::allows_fast_paths(&tests.guard.builder));
    }
    let (before, after) = lifted.steps.split_at(steps_before_gate(lifted, &tree.gate));
    tests.assume(before);
    tests.pass_gate();
    let passed = tests.guard.block("heddle.large");
    tests.guard.builder.br(passed);
    tests.guard.builder.move_to_end(passed);
    if let (Some(race), Some(work), Some(timing)) = (race, tests.guard.work, &site.timing) {
        tests.fail_to(exits.failure(String::new));
        tests.guard.require(race.start_with_instances(
            &tests.guard.builder,
            work,
            timing.saved_cycles,
        ));
        tests.guard.branch();
    }
    tests.assume(after);
    tests.fail_to(next.unwrap_or_else(|| exits.failure(|| describe::NO_OVERFLOW.into())));
    let call = Call::prepare(&mut tests.guard, lifted, reading.leaves[0].0);
    tests.guard.branch();
    tests.descend(&call);
    let mut behind_gate: Vec<Block> =
        passed.function().blocks().skip_while(|&it| it != passed).collect();
    // A block that would count the failure of some test is unused if that test was not needed.
    behind_gate.retain(|it| *it == passed || !it.predecessors().is_empty());
    Built { behind_gate, may_allocate: tests.allocates || lifted.needs_heap() }
}

/// The gate comes as soon as its sizes are loaded.
fn steps_before_gate(lifted: &Lifted, gate: &Gate) -> usize {
    let factors = gate.any_of.iter().chain(&gate.all_of).flat_map(|threshold| &threshold.factors);
    let polys = factors.map(|factor| poly_of(factor, &lifted.parameters));
    let sizes: Vec<_> = polys.flat_map(|poly| lifted.algebra.leaves(&poly)).collect();
    let loads_size = |step: &Step| matches!(step, Step::Load(symbol) if sizes.contains(symbol));
    lifted.steps.iter().rposition(loads_size).map_or(0, |last| last + 1)
}

struct Tests<'a> {
    guard: Guard<'a>,
    reading: &'a Reading<'a>,
    exits: &'a Exits<'a>,
    next: Option<Block>,
    heap: bool,
    allocates: bool,
}

impl Tests<'_> {
    /// The tests from here on lead to `block` if they fail.
    fn fail_to(&mut self, block: Block) {
        if block != self.guard.on_failure {
            self.guard.branch();
            self.guard.on_failure = block;
        }
    }

    fn assume(&mut self, steps: &[Step]) {
        let (lifted, exits) = (self.reading.lifted, self.exits);
        for step in steps {
            // A count says which two arrays met.
            let parts = if exits.are_counted() { pair_by_pair(step) } else { vec![step.clone()] };
            for part in &parts {
                let why = || describe::step(lifted, part).join(", ");
                self.fail_to(self.next.unwrap_or_else(|| exits.failure(why)));
                self.allocates |= self.guard.perform(part, self.heap);
            }
        }
    }

    fn pass_gate(&mut self) {
        let (lifted, Gate { any_of, all_of }) = (self.reading.lifted, &self.reading.tree.gate);
        let mut groups: Vec<_> = [any_of.as_slice()].into_iter().chain(all_of.chunks(1)).collect();
        groups.retain(|group| !group.is_empty());
        // The test that turns most calls away comes first, and a product that need only be positive
        // turns away none.
        groups.sort_by_key(|group| group.iter().any(|it| it.at_least <= 1));
        for group in groups {
            self.fail_to(self.exits.failure(|| describe::threshold(lifted, &group[0])));
            let guard = &mut self.guard;
            let mut is_met = guard.builder.context().int_type(1).null();
            for threshold in group {
                let factors = threshold.factors.iter();
                let factors: Vec<Value> =
                    factors.map(|it| guard.integer(&poly_of(it, &lifted.parameters))).collect();
                let product = product(guard, factors);
                let least = guard.constant(threshold.at_least);
                let reaches = guard.builder.icmp(IntPredicate::Sge, product, least);
                is_met = guard.builder.binary(Opcode::Or, is_met, reaches);
                if Some(threshold) == any_of.first() {
                    guard.work = Some(product);
                }
            }
            guard.require(is_met);
            guard.branch().map(|branch| branch.with_weights(GATE_WEIGHTS));
        }
        self.guard.branch();
    }

    fn descend(&mut self, call: &Call) {
        let (Reading { tree, leaves, .. }, exits) = (self.reading, self.exits);
        let is_original = |node: &Node| *node == Node::Original;
        let blocks =
            tree.nodes.iter().map(|it| (!is_original(it)).then(|| self.guard.block("heddle.node")));
        let blocks: Vec<Option<Block>> = blocks.collect();
        let ran = self.guard.block("heddle.ran");
        self.guard.builder.br(blocks[tree.root.0].expect("some version may run"));
        for (node, block) in tree.nodes.iter().zip(&blocks) {
            let Some(block) = *block else { continue };
            self.guard.builder.move_to_end(block);
            match node {
                Node::Test { test, passed, failed } => {
                    let passed = blocks[passed.0].expect("a test is made for some version");
                    let failed =
                        blocks[failed.0].unwrap_or_else(|| exits.failure(|| self.phrase(test)));
                    self.decide(test, call, [passed, failed]);
                }
                Node::Run(leaf) => {
                    let (function, name) = &leaves[leaf.0];
                    self.guard.on_failure = exits.failure(|| HAS_MEMORY.into());
                    self.guard.require(call.make(&self.guard, *function, [&[], &[]]));
                    self.guard.branch();
                    exits.count_run(&self.guard.builder, name);
                    self.guard.builder.br(ran);
                }
                Node::Original => {}
            }
        }
        self.guard.builder.move_to_end(ran);
        exits.succeed(&self.guard.builder, &call.finish(&self.guard.builder));
    }

    fn decide(&self, test: &Test, call: &Call, outcomes: [Block; 2]) {
        let (guard, builder) = (&self.guard, &self.guard.builder);
        let passes = match test {
            Test::Processor(instructions) => Level::of(*instructions).is_supported(builder),
            Test::Sizes(thresholds) => {
                let each = thresholds.iter().map(|threshold| is_met(guard, threshold, call));
                each.reduce(|a, b| builder.binary(Opcode::And, a, b)).expect("there is one")
            }
            Test::Dense(id, least) => {
                return probes::sample(guard, call, self.reading.samples[id.0], *least, outcomes);
            }
            Test::Proof(id) => probes::prove(guard, call, self.reading.proofs[id.0].0),
        };
        builder.cond_br(passes, outcomes[0], outcomes[1]);
    }

    fn phrase(&self, test: &Test) -> String {
        self.reading.describe(test).join(", ")
    }
}

impl Reading<'_> {
    /// What `test` asks, in the user's names.
    pub fn describe(&self, test: &Test) -> Vec<String> {
        match test {
            Test::Processor(set) => vec![format!("the processor has {}", Level::of(*set).name())],
            Test::Sizes(all) => all.iter().map(|it| describe::threshold(self.lifted, it)).collect(),
            Test::Dense(..) => vec!["a sample of the data is dense enough".into()],
            Test::Proof(id) => vec![self.proofs[id.0].1.into()],
        }
    }
}

fn pair_by_pair(step: &Step) -> Vec<Step> {
    match step {
        Step::Apart { areas, pairs } if areas.iter().all(|area| area.rows.is_none()) => {
            let alone = |&pair| Step::Apart { areas: areas.clone(), pairs: vec![pair] };
            pairs.iter().map(alone).collect()
        }
        _ => vec![step.clone()],
    }
}

fn is_met(guard: &Guard, threshold: &Threshold, call: &Call) -> Value {
    let factors = threshold.factors.iter().map(|factor| affine(guard, factor, call, &[]));
    let product = product(guard, factors.collect());
    guard.builder.icmp(IntPredicate::Sge, product, guard.constant(threshold.at_least))
}

/// It wraps only for a nest that could never finish, and any version of that will do.
fn product(guard: &Guard, factors: Vec<Value>) -> Value {
    let product = factors.into_iter().reduce(|a, b| guard.builder.binary(Opcode::Mul, a, b));
    product.unwrap_or(guard.constant(1))
}

/// The value of `function`, which the assumptions keep from overflowing.
pub(crate) fn affine(guard: &Guard, function: &Affine, call: &Call, counters: &[Value]) -> Value {
    function.terms().fold(guard.constant(function.offset()), |sum, (variable, factor)| {
        let value = match variable {
            Variable::Parameter(id) => call.parameters[id.0],
            Variable::Counter(depth) => counters[depth],
        };
        let term = guard.builder.binary(Opcode::Mul, value, guard.constant(factor));
        guard.builder.binary(Opcode::Add, sum, term)
    })
}
