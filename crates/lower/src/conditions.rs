//! What the conditions in a statement imply.

use std::collections::{BTreeMap, BTreeSet};

use heddle_scop::{Binary, Node, Operation, Store, ValueId, Values};

use crate::code::{Work, positions};
use crate::counter::Counter;
use crate::exceptions::is_harmless;

/// Truth values that all hold wherever `condition` does.
pub(crate) fn conjuncts(values: &Values, condition: ValueId) -> Vec<ValueId> {
    let mut all = vec![condition];
    if let (Operation::Select, &[first, second, otherwise]) =
        (&values[condition].operation, &values[condition].operands[..])
        && values[otherwise].operation == Operation::Constant(0)
    {
        all.extend([first, second].into_iter().flat_map(|part| conjuncts(values, part)));
    }
    all
}

/// A condition without which the statement changes nothing, if it has slow work that a branch
/// could skip. The source probably has that branch, and the data may seldom take it.
pub(crate) fn gate(work: &Work) -> Option<ValueId> {
    let (statement, values) = (&work.statement, &work.statement.values);
    let gate = condition_of(work, statement.stores.first()?)?;
    let before = values.closure(gate);
    let is_gated = |node: &Node| node.when.is_some_and(|w| conjuncts(values, w).contains(&gate));
    let mut calls =
        values.iter().filter(|(_, node)| matches!(node.operation, Operation::Call { .. }));
    let skips_all = statement.stores.iter().all(|store| condition_of(work, store) == Some(gate))
        && calls.all(|(_, node)| is_gated(node));
    let has_slow_work = values.iter().any(|(id, node)| is_slow(node) && !before.contains(&id));
    (skips_all && has_slow_work && work.padding.is_none()).then_some(gate)
}

/// The `when` of a store, or the `c` of `x = c ? new : x`.
fn condition_of(work: &Work, store: &Store) -> Option<ValueId> {
    let node = &work.statement.values[store.value];
    store.when.or(match (&node.operation, &node.operands[..]) {
        (Operation::Select, &[condition, _, old]) => {
            let is_certain = work.statement.values[old].when.is_none();
            (is_certain && work.sources.get(&old) == Some(&store.access)).then_some(condition)
        }
        _ => None,
    })
}

fn is_slow(node: &Node) -> bool {
    match &node.operation {
        Operation::Binary(operator) => {
            use Binary::{FDiv, FRem, SDiv, SRem, UDiv, URem};
            matches!(operator, FDiv | FRem | SDiv | SRem | UDiv | URem)
        }
        Operation::Intrinsic(name) => {
            ["sqrt", "exp", "log", "sin", "cos", "pow"].iter().any(|slow| name.contains(slow))
        }
        _ => false,
    }
}

/// A truth value, and whether it holds or fails.
pub(crate) type Literal = (ValueId, bool);

/// For each value that `work` computes, literals that all hold wherever it is needed. In
/// `b != 0 ? a / b : 0` the quotient has one, and the source may well have a branch for it.
pub(crate) fn demands(work: &Work) -> BTreeMap<ValueId, BTreeSet<Literal>> {
    let values = &work.statement.values;
    let literals = |condition: ValueId, holds: bool| -> BTreeSet<Literal> {
        // The parts of a packed condition are not at hand.
        let parts = conjuncts(values, condition);
        let is_packed = |part: &ValueId| {
            work.sources.contains_key(part) && values[*part].operation == Operation::Select
        };
        if !holds || parts.iter().any(is_packed) {
            return [(condition, holds)].into();
        }
        parts.into_iter().map(|part| (part, true)).collect()
    };
    let mut demands: BTreeMap<ValueId, BTreeSet<Literal>> = BTreeMap::new();
    let need = |demands: &mut BTreeMap<ValueId, BTreeSet<Literal>>, id, under: BTreeSet<_>| {
        demands.entry(id).and_modify(|all| *all = &*all & &under).or_insert(under);
    };
    for store in &work.statement.stores {
        let under = store.when.map(|when| literals(when, true)).unwrap_or_default();
        for id in store.access.computed_subscripts().chain([store.value]) {
            need(&mut demands, id, under.clone());
        }
        store.when.into_iter().for_each(|when| need(&mut demands, when, BTreeSet::new()));
    }
    for (id, node) in values.iter().rev() {
        if work.always_runs(node) {
            need(&mut demands, id, BTreeSet::new());
        }
        let Some(own) = demands.get(&id).cloned().filter(|_| !work.is_packed(id)) else { continue };
        // A load, a call or a division runs wherever its `when` holds, needed or not.
        let runs = node.when.map(|when| literals(when, true));
        let is_eager =
            matches!(node.operation, Operation::Read(_)) || !is_harmless(&node.operation);
        for (place, input) in node.inputs().enumerate() {
            let under = match (&node.operation, place) {
                _ if is_eager && node.when == Some(input) => BTreeSet::new(),
                _ if is_eager => runs.clone().unwrap_or_default(),
                _ if place < node.operands.len()
                    && let Some(runs) = &runs =>
                {
                    &own | runs
                }
                (Operation::Select, 1 | 2) => &own | &literals(node.operands[0], place == 1),
                _ => own.clone(),
            };
            need(&mut demands, input, under);
        }
    }
    demands
}

/// The counters that a value depends on.
pub(crate) fn counters_of(values: &Values, value: ValueId) -> BTreeSet<Counter> {
    let mut counters = BTreeSet::new();
    for id in values.closure(value) {
        match &values[id].operation {
            Operation::Index(position) => counters.extend(Counter::all_in(position)),
            Operation::Read(access) => counters.extend(positions(access).flat_map(Counter::all_in)),
            _ => {}
        }
    }
    counters
}
