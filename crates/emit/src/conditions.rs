//! What the conditions in a statement imply.

use heddle_scop::{Binary, Node, Operation, Store, ValueId, Values};

use crate::program::Work;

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
    (skips_all && has_slow_work && !work.pads).then_some(gate)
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
