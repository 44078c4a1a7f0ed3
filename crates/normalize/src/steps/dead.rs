//! Removes stores that change nothing, and stores to temporaries that no needed read sees.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_scop::{Scop, Statement, StatementId, Store};

use super::conditions::does_nothing;
use super::live_ranges::writers_seen;
use crate::analysis::{Claim, Prover};
use crate::graph;

pub fn remove(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for id in scop.statement_ids() {
        scop[id] = without_idle_stores(prover, scop, id)?;
    }
    let lasting =
        graph::all_stores(scop).filter(|(.., s)| !graph::is_scalar_temporary(scop, &s.access));
    let mut live: BTreeSet<_> = lasting.map(|(id, index, _)| (id, index)).collect();
    let mut pending: Vec<_> =
        scop.statement_ids().map(|id| (id, graph::errno_calls(scop, &scop[id].values))).collect();
    let inputs = |id: StatementId, index: usize| {
        (id, graph::store_inputs(&scop[id].stores[index]).collect())
    };
    pending.extend(live.iter().map(|&(id, index)| inputs(id, index)));
    let mut followed = BTreeSet::new();
    while let Some((id, roots)) = pending.pop() {
        let needed = graph::needed(&scop[id].values, roots, &[]);
        for access in graph::reads_among(&scop[id], &needed) {
            if graph::is_scalar_temporary(scop, access) && followed.insert((id, access.array)) {
                let news =
                    writers_seen(prover, scop, id, access)?.into_iter().filter(|&w| live.insert(w));
                pending.extend(news.map(|(id, index)| inputs(id, index)));
            }
        }
    }
    for id in scop.statement_ids() {
        let mut statement = scop[id].clone();
        let mut indices = 0..;
        statement
            .stores
            .retain(|_| indices.next().is_some_and(|index| live.contains(&(id, index))));
        scop[id] = graph::rewrite(scop, &statement, &[]);
    }
    let statements = std::mem::take(&mut scop.statements);
    scop.statements = statements.into_iter().filter(|s| !does_nothing(scop, s)).collect();
    Ok(())
}

/// Removes each statement that only stores a constant, or a copy, where that value already is.
pub fn remove_repeats(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for id in scop.statement_ids().rev() {
        let ([store], 1) = (scop[id].stores.as_slice(), scop[id].values.iter().len()) else {
            continue;
        };
        if graph::is_effect(scop, &store.access)
            || !graph::errno_calls(scop, &scop[id].values).is_empty()
        {
            continue;
        }
        let mut values = scop[id].values.clone();
        let old = graph::read(&mut values, &store.access, scop[id].values[store.value].ty);
        if prover.proves(
            scop,
            &Claim { statement: id, values: &values, left: old, right: store.value },
        )? {
            scop.statements.remove(id.0);
        }
    }
    Ok(())
}

/// Drops a store that a later one of the statement overwrites, and one that writes back the old
/// value where no earlier store of the statement may have changed it.
fn without_idle_stores(prover: &Prover, scop: &Scop, id: StatementId) -> Result<Statement, Error> {
    let statement = &scop[id];
    let mut stores: Vec<Store> = Vec::new();
    for store in &statement.stores {
        stores.retain(|earlier| earlier.access != store.access || store.when.is_some());
        let mut matters = !graph::is_self_copy(scop, statement, store);
        for earlier in &stores {
            matters = matters
                || prover.may_overlap(&scop.instances(id), &earlier.access, &store.access)?;
        }
        if matters {
            stores.push(store.clone());
        }
    }
    let changed = stores.len() < statement.stores.len();
    let statement = Statement { stores, ..statement.clone() };
    Ok(if changed { graph::rewrite(scop, &statement, &[]) } else { statement })
}
