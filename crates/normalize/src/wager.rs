//! Bets that a test such as `if (a[i][k] != 0)` around a loop seldom skips it.
//!
//! The test reads only what the nest never writes, so a probe can try it on all the data first.
//!
//! - If it always holds, the nest may run without it.
//! - If it holds often, and at least once for each element that it protects, then the original
//!   touches all those elements. They may be read and written freely, and the test only selects.

use std::collections::BTreeSet;

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, Array, ArrayId, Binary, Cast, Comparison, FastMath, Input, InputId, LoopId,
    Node, Operation, Scop, Statement, StatementId, Storage, Store, Type, ValueId, Values,
};

use crate::analysis::{Prover, project};
use crate::graph::{self, Copier};
use crate::steps::domains::simplest;
use crate::{normalize, truths};

/// Each test adds a pass over its data to the probe.
const MOST_TESTS: usize = 6;
/// Selecting pays if the test fails at most this many times for each time that it holds.
const FAILURES_PER_SUCCESS: u64 = 2;

/// A nest that computes what its source does, if the probe finds nothing against it.
#[derive(Clone, Debug)]
pub struct Wager {
    /// In normal form.
    pub nest: Scop,
    /// Has one more input, the address of an `i64`. It writes no other memory, and leaves that at
    /// zero only if the bet holds.
    pub probe: Scop,
    /// What the nest takes for granted, for the checker to compare with the probe.
    pub assumptions: Vec<Assumption>,
}

/// That a condition of the source holds often enough.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// Where the condition is.
    pub statement: StatementId,
    /// Its value.
    pub condition: ValueId,
    /// Where the probe tries it.
    pub points: Points,
    /// It holds at some point of each group. Without groups it holds at all points.
    pub groups: Option<Vec<Points>>,
}

/// The bet on the tests of `scop`, if it has any. With `may_select`, data that is only partly
/// dense wins it too; that takes a buffer, and pays where selecting costs next to nothing.
pub fn wager(isl: &Context, scop: &Scop, may_select: bool) -> Result<Option<Wager>, Error> {
    let prover = &Prover::new(isl);
    let mut tests = Vec::new();
    for id in scop.statement_ids() {
        tests.extend(Assumption::find(prover, scop, id)?);
    }
    if !(1..=MOST_TESTS).contains(&tests.len()) {
        return Ok(None);
    }
    let (mut nest, mut probe) = (scop.clone(), Probe::new(scop));
    for test in &mut tests {
        if may_select {
            test.groups = test.find_groups(prover, scop)?;
        }
        nest[test.statement] = match &test.groups {
            Some(groups) => {
                probe.require_often(scop, test, groups);
                test.selecting(scop)
            }
            None => {
                probe.require_always(scop, test);
                test.assumed(scop)
            }
        };
    }
    Ok(Some(Wager { nest: normalize(isl, nest)?, probe: probe.scop, assumptions: tests }))
}

/// The values that some of a statement's counters take.
#[derive(Clone, Debug)]
pub struct Points {
    /// Their depths.
    pub counters: Vec<usize>,
    /// Over the places in `counters`.
    pub domain: Vec<Affine>,
}

impl Points {
    fn of(
        prover: &Prover,
        scop: &Scop,
        statement: &Statement,
        counters: Vec<usize>,
    ) -> Result<Option<Self>, Error> {
        let dropped = (0..statement.depth()).filter(|depth| !counters.contains(depth));
        let Some(shadow) = project(&statement.domain, dropped) else { return Ok(None) };
        let shadow: Vec<Affine> = shadow.iter().map(|c| graph::renumbered(c, &counters)).collect();
        Ok(simplest(prover, &scop.context, &shadow)?.map(|domain| Self { counters, domain }))
    }
}

impl Assumption {
    /// That a condition on accesses, which stays the same along some loop, always holds.
    fn find(prover: &Prover, scop: &Scop, id: StatementId) -> Result<Option<Self>, Error> {
        let statement = &scop[id];
        let of_reads = statement.reads().map(|(read, _)| statement.values[read].when);
        for condition in statement.stores.iter().map(|store| store.when).chain(of_reads).flatten() {
            let needed = graph::needed(&statement.values, [condition], &[]);
            let mut counters = BTreeSet::new();
            let is_settled = needed.iter().all(|&id| match &statement.values[id].operation {
                Operation::Read(access) => {
                    counters.extend(graph::counters_in(access));
                    graph::is_known_element(scop, access) && !scop.is_written(access.array)
                }
                // What the counters decide is no matter of luck.
                Operation::Index(_) | Operation::Call { .. } => false,
                _ => true,
            });
            if is_settled && (1..statement.depth()).contains(&counters.len()) {
                let points = Points::of(prover, scop, statement, counters.into_iter().collect())?;
                return Ok(points.map(|points| Self {
                    statement: id,
                    condition,
                    points,
                    groups: None,
                }));
            }
        }
        Ok(None)
    }

    /// The accesses that happen just where the test holds.
    fn protected<'a>(&self, statement: &'a Statement) -> Vec<&'a Access> {
        let reads = statement.reads().map(|(id, access)| (statement.values[id].when, access));
        let all = reads.chain(statement.stores.iter().map(|store| (store.when, &store.access)));
        all.filter(|(when, _)| *when == Some(self.condition)).map(|(_, access)| access).collect()
    }

    /// For each protected access, the test's counters that select its element. One success in such
    /// a group reaches all its elements, unless the other loops' bounds differ within the group.
    fn find_groups(&self, prover: &Prover, scop: &Scop) -> Result<Option<Vec<Points>>, Error> {
        let (statement, own) = (&scop[self.statement], &self.points.counters);
        let mut groups: Vec<Points> = Vec::new();
        for access in self.protected(statement) {
            let (shared, varying): (Vec<usize>, Vec<usize>) =
                own.iter().partition(|&&own| graph::counters_in(access).any(|d| d == own));
            let couples = |constraint: &Affine| {
                constraint.counters().any(|depth| varying.contains(&depth))
                    && constraint.counters().any(|depth| !own.contains(&depth))
            };
            if !graph::is_known_element(scop, access) || statement.domain.iter().any(couples) {
                return Ok(None);
            }
            if groups.iter().all(|group| group.counters != shared) {
                let Some(group) = Points::of(prover, scop, statement, shared)? else {
                    return Ok(None);
                };
                groups.push(group);
            }
        }
        // A store of the old value would undo an earlier store of the statement to that element.
        let is_alone = |store: &Store| {
            let mut others = statement.writes().filter(|other| **other != store.access);
            others.all(|other| graph::are_apart(other, &store.access))
        };
        Ok(statement.stores.iter().all(is_alone).then_some(groups))
    }

    fn assumed(&self, scop: &Scop) -> Statement {
        let mut statement = scop[self.statement].clone();
        let (test, [holds, _]) = truths::positive(&statement.values, self.condition, [1, 0]);
        let truth = graph::constant(&mut statement.values, holds, Type::BOOL);
        graph::rewrite(scop, &statement, &[(test, truth)])
    }

    fn selecting(&self, scop: &Scop) -> Statement {
        let Statement { mut values, mut stores, .. } = scop[self.statement].clone();
        let mut certain = Vec::new();
        for (read, access) in scop[self.statement].reads() {
            let Node { ty, when, .. } = values[read];
            if when == Some(self.condition) {
                certain.push((read, graph::read(&mut values, access, ty)));
            }
        }
        for store in stores.iter_mut().filter(|store| store.when == Some(self.condition)) {
            let ty = values[store.value].ty;
            let before = graph::read(&mut values, &store.access, ty);
            (store.value, store.when) = (graph::after_store(&mut values, store, before), None);
        }
        let statement = Statement { values, stores, ..scop[self.statement].clone() };
        graph::rewrite(scop, &statement, &certain)
    }
}

struct Probe {
    scop: Scop,
    objections: Access,
}

impl Probe {
    fn new(nest: &Scop) -> Self {
        let mut scop = Scop { statements: Vec::new(), ..nest.clone() };
        let (name, storage) = ("objections".to_string(), Storage::Flat(InputId(scop.inputs.len())));
        scop.inputs.push(Input { name: name.clone(), ty: Type::Pointer });
        scop.arrays.push(Array { name, storage, strides: Vec::new() });
        Self { objections: graph::scalar(ArrayId(scop.arrays.len() - 1)), scop }
    }

    fn require_always(&mut self, nest: &Scop, test: &Assumption) {
        let loops = self.new_loops(nest, test, &test.points);
        self.update(&loops, &test.points, self.objections.clone(), |values| {
            let holds = condition(nest, test, values);
            let fails = truths::not(values, holds);
            widened(values, fails)
        });
    }

    fn require_often(&mut self, nest: &Scop, test: &Assumption, groups: &[Points]) {
        let once = &Points { counters: Vec::new(), domain: Vec::new() };
        let model = self.objections.array;
        // Each sum must end above zero: one of successes a group, and one that failures lower.
        let mut sums = Vec::new();
        for (rank, points) in [once].into_iter().chain(groups).enumerate() {
            let counters = 0..points.counters.len();
            let sum = graph::new_temporary(&mut self.scop, (model, "sum"), Type::INDEX, counters);
            let loops = self.new_loops(nest, test, points);
            self.assign(&loops, points, sum.clone(), |values| number(values, 0));
            sums.push((
                sum,
                points,
                if rank == 0 { [FAILURES_PER_SUCCESS, u64::MAX] } else { [1, 0] },
            ));
        }
        let loops = self.new_loops(nest, test, &test.points);
        for (sum, points, weights) in &sums {
            let sum = sum.map_affine(&|position| {
                let own = position.map_counters(|place| Affine::counter(points.counters[place]));
                graph::renumbered(&own, &test.points.counters)
            });
            self.update(&loops, &test.points, sum, |values| {
                let holds = condition(nest, test, values);
                let weights = weights.map(|weight| number(values, weight));
                truths::select(values, holds, weights, FastMath::default())
            });
        }
        for (sum, points, _) in &sums {
            let loops = self.new_loops(nest, test, points);
            self.update(&loops, points, self.objections.clone(), |values| {
                let sides = [graph::read(values, sum, Type::INDEX), number(values, 0)];
                let compare = Operation::Compare(Comparison::Sle);
                let is_low = values.add(Node::new(compare, &sides, Type::BOOL));
                widened(values, is_low)
            });
        }
    }

    fn new_loops(&mut self, nest: &Scop, test: &Assumption, points: &Points) -> Vec<LoopId> {
        let first = self.scop.loops.len();
        let models = points.counters.iter().map(|&depth| nest[test.statement].loops[depth]);
        self.scop.loops.extend(models.map(|model| nest[model].clone()));
        (first..self.scop.loops.len()).map(LoopId).collect()
    }

    /// Adds a term to `sum` at each point.
    fn update(
        &mut self,
        loops: &[LoopId],
        points: &Points,
        sum: Access,
        term: impl FnOnce(&mut Values) -> ValueId,
    ) {
        self.assign(loops, points, sum.clone(), |values| {
            let operands = [graph::read(values, &sum, Type::INDEX), term(values)];
            values.add(Node::new(Operation::Binary(Binary::Add), &operands, Type::INDEX))
        });
    }

    fn assign(
        &mut self,
        loops: &[LoopId],
        points: &Points,
        access: Access,
        value: impl FnOnce(&mut Values) -> ValueId,
    ) {
        let mut values = Values::default();
        let stores = vec![Store { access, value: value(&mut values), when: None }];
        let (loops, domain) = (loops.to_vec(), points.domain.clone());
        let statement = Statement { loops, domain, values, stores, line: 0 };
        self.scop.statements.push(graph::rewrite(&self.scop, &statement, &[]));
    }
}

/// The test, at the probe's counters.
fn condition(nest: &Scop, test: &Assumption, values: &mut Values) -> ValueId {
    let statement = &nest[test.statement];
    let place = |depth| graph::renumbered(&Affine::counter(depth), &test.points.counters);
    let counters: Vec<Affine> = (0..statement.depth()).map(place).collect();
    Copier::new(&statement.values, values, Some(&counters)).value(test.condition)
}

fn number(values: &mut Values, bits: u64) -> ValueId {
    graph::constant(values, bits, Type::INDEX)
}

fn widened(values: &mut Values, truth: ValueId) -> ValueId {
    values.add(Node::new(Operation::Cast(Cast::ZExt), &[truth], Type::INDEX))
}
