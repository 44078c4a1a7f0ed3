//! Joins the two copies of a loop that LLVM made for the sides of a test of data.
//!
//! `if (c) for j: x[j] = a[j] + 1; else for j: x[j] = a[j]` becomes one loop again. Neither copy
//! changes `c`, so only one of them does anything, and its instances keep their order.

use heddle_scop::{Operation, Scop, Statement, Store, ValueId, Values};

use crate::{graph, truths};

/// Returns whether it found such a pair.
pub fn rejoin(scop: &mut Scop) -> bool {
    let before = scop.statements.len();
    for second in (1..before).rev() {
        let is_whole_body = |index: usize| {
            let depth = scop.statements[index].depth();
            depth > 0 && graph::loop_body(scop, index, depth - 1).len() == 1
        };
        if is_whole_body(second - 1)
            && is_whole_body(second)
            && let Some(both) = joined(scop, &scop.statements[second - 1], &scop.statements[second])
        {
            scop.statements.splice(second - 1..=second, [both]);
        }
    }
    scop.statements.len() < before
}

fn joined(scop: &Scop, first: &Statement, second: &Statement) -> Option<Statement> {
    let depth = first.depth() - 1;
    if (first.shared_depth(second), second.depth(), &first.domain)
        != (depth, depth + 1, &second.domain)
    {
        return None;
    }
    let mut both = first.clone();
    let ids = both.values.absorb(&second.values);
    let moved = second.stores.iter().map(|store| Store {
        access: store.access.renumbered(&ids),
        value: ids[store.value.0],
        when: store.when.map(|when| ids[when.0]),
    });
    both.stores.extend(moved);
    let (test, side) = first_test(&both.values, first.stores.first()?.when?);
    let is_exclusive = both.stores.iter().enumerate().all(|(index, store)| {
        let expected = (test, side == (index < first.stores.len()));
        store.when.is_some_and(|when| first_test(&both.values, when) == expected)
    });
    let is_fixed =
        both.values.closure(test).into_iter().all(|id| match &both.values[id].operation {
            Operation::Index(position) => position.slope(depth) == 0,
            Operation::Read(read) => {
                graph::counters_in(read).all(|counter| counter != depth)
                    && both.writes().all(|write| write.array != read.array)
            }
            _ => true,
        });
    (is_exclusive && is_fixed && graph::errno_calls(scop, &both.values).is_empty())
        .then(|| with_shared_reads(scop, both))
}

/// The test that `condition` starts with, and the outcome without which it fails.
fn first_test(values: &Values, condition: ValueId) -> (ValueId, bool) {
    let outcomes =
        |(test, arms): (ValueId, [ValueId; 2])| (test, arms.map(|it| truths::truth(values, it)));
    match truths::selection(values, condition).map(outcomes) {
        Some((test, [_, Some(false)])) => first_test(values, test),
        Some((test, [Some(false), _])) => (test, false),
        _ => (condition, true),
    }
}

/// An element that both sides read is read in any case.
fn with_shared_reads(scop: &Scop, mut statement: Statement) -> Statement {
    let reads: Vec<_> = statement.reads().map(|(id, access)| (id, access.clone())).collect();
    let mut replacements = Vec::new();
    for (id, access) in &reads {
        let twins = reads.iter().filter(|(_, other)| other == access);
        let tests: Vec<ValueId> = twins.filter_map(|(it, _)| statement.values[*it].when).collect();
        let any = tests.into_iter().reduce(|a, b| truths::or(&mut statement.values, a, b));
        if any.is_some_and(|any| truths::always_holds(&statement.values, any)) {
            let ty = statement.values[*id].ty;
            replacements.push((*id, graph::read(&mut statement.values, access, ty)));
        }
    }
    graph::rewrite(scop, &statement, &replacements)
}
