//! Gives each store a statement of its own, unless stores share costly work or exchange values.
//!
//! Some stores may run first, as a statement of their own, if the rest read nothing that they
//! write and overwrite them in the same order. The rest may read a value back from where it went.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_scop::{Node, Operation, Polyhedron, Scop, Statement, Store, ValueId};

use crate::analysis::Prover;
use crate::graph::{self, CHEAP};

/// Finding the stores that can go first takes cubic time, so larger statements stay whole.
const MOST_STORES: usize = 48;

pub fn separate(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for mut statement in std::mem::take(&mut scop.statements) {
        while let Some((first, rest)) = split(prover, scop, &statement)? {
            scop.statements.push(first);
            statement = rest;
        }
        scop.statements.push(statement);
    }
    Ok(())
}

/// Writes `c = x + c` as `c = c + x`. Only the payload of a NaN can tell them apart.
pub fn lead_with_target(scop: &mut Scop) {
    for id in scop.statement_ids() {
        let mut statement = scop[id].clone();
        let mut replacements = Vec::new();
        for store in &statement.stores {
            let node = statement.values[store.value].clone();
            if graph::commutes(&node.operation)
                && statement.values[node.operands[1]].operation
                    == Operation::Read(store.access.clone())
            {
                let operands = vec![node.operands[1], node.operands[0]];
                replacements.push((store.value, statement.values.add(Node { operands, ..node })));
            }
        }
        scop[id] = graph::rewrite(scop, &statement, &replacements);
    }
}

fn split(
    prover: &Prover,
    scop: &Scop,
    statement: &Statement,
) -> Result<Option<(Statement, Statement)>, Error> {
    if !(2..=MOST_STORES).contains(&statement.stores.len()) {
        return Ok(None);
    }
    let region = Polyhedron::new(statement.domain.iter().chain(&scop.context).cloned());
    // A store whose value another needs goes before it, and memory goes before temporaries.
    let mut leaders: Vec<usize> = (0..statement.stores.len()).collect();
    let work = |store: &Store| graph::needed(&statement.values, graph::store_inputs(store), &[]);
    let works: Vec<_> = statement.stores.iter().map(work).collect();
    leaders.sort_by_cached_key(|&index| {
        let store = &statement.stores[index];
        let follows = |other: &Store| {
            other.value != store.value
                && works[index].contains(&other.value)
                && is_worth_reading(statement, other)
        };
        (statement.stores.iter().any(follows), scop[store.access.array].is_temporary())
    });
    for leader in leaders {
        let mut group = BTreeSet::from([leader]);
        while group.len() < statement.stores.len() {
            let division = Division::new(prover, scop, &region, statement, &group)?;
            match division.obstacle(prover, &region)? {
                Some(index) => group.insert(index),
                None => return Ok(Some(division.statements())),
            };
        }
    }
    Ok(None)
}

/// Whether reading the stored value back is better than naming it again.
fn is_worth_reading(statement: &Statement, store: &Store) -> bool {
    let node = &statement.values[store.value];
    store.when.is_none()
        && store.access.computed_subscripts().next().is_none()
        && (!node.operands.is_empty() || matches!(node.operation, Operation::Call { .. }))
}

/// A statement whose stores in `group` run first.
struct Division<'a> {
    scop: &'a Scop,
    statement: &'a Statement,
    group: &'a BTreeSet<usize>,
    /// The nodes that the group computes.
    work: BTreeSet<ValueId>,
    /// The group's stores whose values the rest reads back.
    handed_over: Vec<&'a Store>,
    /// The calls that may set `errno` and that the group leaves to the rest.
    later_calls: Vec<ValueId>,
}

impl<'a> Division<'a> {
    fn new(
        prover: &Prover,
        scop: &'a Scop,
        region: &Polyhedron,
        statement: &'a Statement,
        group: &'a BTreeSet<usize>,
    ) -> Result<Self, Error> {
        let stores: Vec<&Store> = group.iter().map(|&index| &statement.stores[index]).collect();
        let mut handed_over = Vec::new();
        for (rank, store) in stores.iter().enumerate() {
            let mut lasts =
                is_worth_reading(statement, store) && !graph::is_effect(scop, &store.access);
            for later in &stores[rank + 1..] {
                lasts = lasts && !prover.may_overlap(region, &store.access, &later.access)?;
            }
            handed_over.extend(lasts.then_some(*store));
        }
        let roots = stores.iter().flat_map(|store| roots(scop, statement, store));
        let mut work = graph::needed(&statement.values, roots, &[]);
        // A call that feeds no store goes with the first store that needs its arguments.
        let stored = graph::needed(
            &statement.values,
            statement.stores.iter().flat_map(graph::store_inputs),
            &[],
        );
        let mut later_calls = Vec::new();
        for call in graph::errno_calls(scop, &statement.values) {
            if !stored.contains(&call)
                && statement.values[call].operands.iter().all(|id| work.contains(id))
            {
                work.extend(graph::needed(&statement.values, [call], &[]));
            } else if !work.contains(&call) {
                later_calls.push(call);
            }
        }
        Ok(Self { scop, statement, group, work, handed_over, later_calls })
    }

    /// A store of the rest that must run with the group.
    fn obstacle(&self, prover: &Prover, region: &Polyhedron) -> Result<Option<usize>, Error> {
        let Statement { values, stores, .. } = self.statement;
        let given: Vec<ValueId> = self.handed_over.iter().map(|store| store.value).collect();
        for (index, store) in
            stores.iter().enumerate().filter(|(index, _)| !self.group.contains(index))
        {
            let roots =
                roots(self.scop, self.statement, store).chain(self.later_calls.iter().copied());
            let needed = graph::needed(values, roots, &given);
            let repeated: usize =
                needed.intersection(&self.work).map(|&id| graph::cost(&values[id])).sum();
            if repeated > CHEAP
                || self.shares_a_call(&needed)
                || graph::is_effect(self.scop, &store.access) && self.makes_a_call()
            {
                return Ok(Some(index));
            }
            for &member in self.group {
                let overtaken = (index < member).then_some(&store.access);
                for access in graph::reads_among(self.statement, &needed).chain(overtaken) {
                    if prover.may_overlap(region, &stores[member].access, access)? {
                        return Ok(Some(index));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Whether the group and `needed` take different members of one call's result.
    fn shares_a_call(&self, needed: &BTreeSet<ValueId>) -> bool {
        let call = |id: &ValueId| match &self.statement.values[*id] {
            Node { operation: Operation::Call { function, .. }, operands, .. } => {
                Some((function, operands))
            }
            _ => None,
        };
        needed
            .iter()
            .filter_map(call)
            .any(|theirs| self.work.iter().filter_map(call).any(|ours| ours == theirs))
    }

    fn makes_a_call(&self) -> bool {
        self.work.iter().any(|&id| graph::sets_errno(self.scop, &self.statement.values[id]))
    }

    fn statements(&self) -> (Statement, Statement) {
        let part = |in_group: bool| {
            let stores = self.statement.stores.iter().enumerate();
            let stores = stores.filter(|(index, _)| self.group.contains(index) == in_group);
            Statement {
                stores: stores.map(|(_, store)| store.clone()).collect(),
                ..self.statement.clone()
            }
        };
        let mut calls = graph::errno_calls(self.scop, &self.statement.values);
        calls.retain(|call| self.work.contains(call));
        let mut rest = part(false);
        let read_back = self.handed_over.iter().map(|store| {
            let ty = rest.values[store.value].ty;
            (store.value, graph::read(&mut rest.values, &store.access, ty))
        });
        let read_back: Vec<_> = read_back.collect();
        let first = graph::extract(self.scop, &part(true), &calls, &[]);
        (first, graph::extract(self.scop, &rest, &self.later_calls, &read_back))
    }
}

/// What a store needs. One that only orders calls needs them all.
fn roots(scop: &Scop, statement: &Statement, store: &Store) -> impl Iterator<Item = ValueId> {
    let calls =
        graph::is_effect(scop, &store.access).then(|| graph::errno_calls(scop, &statement.values));
    graph::store_inputs(store).chain(calls.unwrap_or_default())
}
