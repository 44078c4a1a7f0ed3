//! Keeps an accumulator in the element that it ends in.
//!
//! `w = a[i][j]; for k { w -= .. } a[i][j] = w / d` becomes updates of `a[i][j]` and a division in
//! place. The accumulator keeps its values if no other store to the element comes between a write
//! and a read of it. Memory keeps its values if the final store certainly follows each new write,
//! and nothing reads the element in between.

use heddle_isl::Error;
use heddle_scop::{Access, ArrayId, Scop, Statement, StatementId, Storage, Store};

use super::live_ranges::{common_depth, readers, survives, temporaries};
use crate::analysis::{Point, Prover, Span, project};
use crate::graph::{self, all_stores};

pub fn map_to_memory(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    let mut changed = false;
    for temporary in temporaries(scop) {
        if let Some(element) = home(prover, scop, temporary)? {
            graph::relocate(scop, temporary, &element);
            changed = true;
        }
    }
    Ok(changed)
}

fn home(prover: &Prover, scop: &Scop, temporary: ArrayId) -> Result<Option<Access>, Error> {
    let fed = || all_stores(scop).filter(|&(id, _, store)| is_fed_by(&scop[id], store, temporary));
    if fed().all(|(.., store)| store.access.array != temporary) {
        return Ok(None);
    }
    let depth = common_depth(scop, temporary);
    for (last, _, store) in fed() {
        let element = &store.access;
        // An element that all iterations of the innermost loop share would tie them together.
        let varying = graph::counters_in(element).max().map_or(0, |innermost| innermost + 1);
        if graph::is_known_element(scop, element)
            && store.when.is_none()
            && scop[temporary].storage == Storage::Temporary(scop[last].values[store.value].ty)
            && varying == depth
            && stays_in_iteration(prover, scop, temporary, depth)?
            && survives(prover, scop, temporary, element)?
            && is_unobserved(prover, scop, temporary, element, last)?
        {
            return Ok(Some(element.clone()));
        }
    }
    Ok(None)
}

fn is_fed_by(statement: &Statement, store: &Store, temporary: ArrayId) -> bool {
    let needed = graph::needed(&statement.values, [store.value], &[]);
    graph::reads_among(statement, &needed).any(|access| access.array == temporary)
}

/// Whether every read sees a write from the same iteration of the outer `depth` loops.
fn stays_in_iteration(
    prover: &Prover,
    scop: &Scop,
    temporary: ArrayId,
    depth: usize,
) -> Result<bool, Error> {
    for reader in readers(scop, temporary) {
        let Some(sources) = prover.earliest_sources(scop, reader, temporary)? else {
            return Ok(false);
        };
        if !sources.iter().all(|source| source.writer.as_ref().is_some_and(|w| w.tied >= depth)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `last` overwrites, before anything reads it, each value that the accumulator would
/// leave in `element` and that the element does not hold anyway.
fn is_unobserved(
    prover: &Prover,
    scop: &Scop,
    temporary: ArrayId,
    element: &Access,
    last: StatementId,
) -> Result<bool, Error> {
    for (id, _, store) in all_stores(scop).filter(|(.., store)| store.access.array == temporary) {
        let mut others = scop[id].stores.iter().filter(|other| other.access.array == element.array);
        let holds_anyway = match (others.next(), others.next()) {
            (None, _) => graph::plain_read(&scop[id].values, store.value) == Some(element),
            (Some(only), None) => *only == Store { access: element.clone(), ..*store },
            _ => false,
        };
        if holds_anyway {
            continue;
        }
        let shared = scop[id].shared_depth(&scop[last]);
        let Some(runs) = project(&scop[last].domain, shared..scop[last].depth()) else {
            return Ok(false);
        };
        if id >= last || !prover.implies_all(&scop.instances(id), &runs)? {
            return Ok(false);
        }
        let from = &Point::own(scop, id);
        let to = &prover.any_instance(scop, last, &from.counters[..shared]);
        let span = Span { region: &scop.instances(id).and(to.domain(scop)), from, to };
        for reader in scop.statement_ids() {
            for (_, access) in scop[reader].reads() {
                if prover.may_reach(scop, &span, element, (reader, access), false)? {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}
