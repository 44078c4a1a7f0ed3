//! Gives each variable one scalar temporary, and each iteration its own copy of it.
//!
//! All three steps only rename, in such a way that every read still sees the same value.

use std::collections::{BTreeMap, BTreeSet};

use heddle_isl::Error;
use heddle_scop::{Access, Affine, Array, ArrayId, Scop, StatementId, Subscript};

use crate::analysis::{Point, Prover, Source, Span};
use crate::graph::{self, all_stores, is_scalar_temporary, plain_read, scalar};

/// A statement, and the index of one of its stores.
type StoreId = (StatementId, usize);

/// Gives the stores that share no reader, even indirectly, different temporaries.
pub fn separate(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for temporary in temporaries(scop) {
        let mut ranges: Vec<(BTreeSet<StoreId>, Vec<StatementId>)> = Vec::new();
        for reader in readers(scop, temporary) {
            let mut range = (writers_seen(prover, scop, reader, &scalar(temporary))?, vec![reader]);
            let seen = range.0.clone();
            for (stores, readers) in ranges.extract_if(.., |other| !other.0.is_disjoint(&seen)) {
                range.0.extend(stores);
                range.1.extend(readers);
            }
            ranges.push(range);
        }
        ranges.sort();
        for (stores, readers) in ranges.into_iter().skip(1) {
            let name = format!("{}.{}", scop[temporary].name, scop.arrays.len());
            let renamed = scalar(ArrayId(scop.arrays.len()));
            scop.arrays.push(Array { name, ..scop[temporary].clone() });
            for reader in readers {
                let mut statement = scop[reader].clone();
                let old = statement.reads().find(|(_, access)| access.array == temporary);
                let Some((old, _)) = old else { continue };
                let ty = statement.values[old].ty;
                let new = graph::read(&mut statement.values, &renamed, ty);
                scop[reader] = graph::rewrite(scop, &statement, &[(old, new)]);
            }
            for (writer, index) in stores {
                scop[writer].stores[index].access = renamed.clone();
            }
        }
    }
    Ok(())
}

/// Merges two temporaries, one a copy of the other, if neither's stores disturb the other.
pub fn coalesce(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    let mut tried = BTreeSet::new();
    let mut changed = false;
    while let Some((kept, merged)) = copies(scop).into_iter().find(|&pair| tried.insert(pair)) {
        if survives(prover, scop, kept, &scalar(merged))?
            && survives(prover, scop, merged, &scalar(kept))?
        {
            graph::relocate(scop, merged, &scalar(kept));
            // Both were stored in one statement: the later store stands.
            for statement in &mut scop.statements {
                let mut later = statement.writes().filter(|access| access.array == kept).count();
                statement.stores.retain(|store| {
                    later -= usize::from(store.access.array == kept);
                    store.access.array != kept || later == 0
                });
            }
            changed = true;
        }
    }
    Ok(changed)
}

/// Subscripts each temporary with the counters of the outer loops that carry none of its values.
pub fn expand(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for temporary in temporaries(scop) {
        let mut private = common_depth(scop, temporary);
        for reader in readers(scop, temporary) {
            let sources = prover.earliest_sources(scop, reader, temporary)?;
            let ties =
                sources.iter().flatten().filter_map(|source| Some(source.writer.as_ref()?.tied));
            private = if sources.is_some() { ties.fold(private, usize::min) } else { 0 };
        }
        let subscripts =
            (0..private).map(|depth| Subscript::Affine(Affine::counter(depth))).collect();
        graph::relocate(scop, temporary, &Access { array: temporary, subscripts });
    }
    Ok(())
}

/// Whether `temporary` would keep its values if it shared the place `element`: no store of
/// another value reaches the element between a write of the temporary and a read that sees it.
pub fn survives(
    prover: &Prover,
    scop: &Scop,
    temporary: ArrayId,
    element: &Access,
) -> Result<bool, Error> {
    let threats = all_stores(scop).filter(|&(id, _, store)| {
        let own = scop[id].stores.iter().rfind(|own| own.access.array == temporary);
        let is_copy = match own {
            Some(own) => own.value == store.value,
            None => plain_read(&scop[id].values, store.value) == Some(&scalar(temporary)),
        };
        store.access.array == element.array && !is_copy
    });
    let threats: Vec<_> = threats.map(|(id, _, store)| (id, &store.access)).collect();
    for reader in readers(scop, temporary) {
        let Some(sources) = prover.earliest_sources(scop, reader, temporary)? else {
            return Ok(false);
        };
        let to = &Point::own(scop, reader);
        for Source { region, writer } in &sources {
            let Some(writer) = writer else { continue };
            for &threat in &threats {
                let span = Span { region, from: &writer.point, to };
                if prover.may_reach(scop, &span, element, threat, true)? {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// The stores whose values a read of a scalar temporary may see.
pub fn writers_seen(
    prover: &Prover,
    scop: &Scop,
    reader: StatementId,
    access: &Access,
) -> Result<BTreeSet<StoreId>, Error> {
    Ok(match prover.sources(scop, reader, access)? {
        Some(sources) => {
            let writers = sources.into_iter().filter_map(|source| source.writer);
            writers.map(|writer| (writer.point.statement, writer.store)).collect()
        }
        None => {
            let stores = all_stores(scop).filter(|(.., store)| store.access == *access);
            stores.map(|(id, index, _)| (id, index)).collect()
        }
    })
}

/// The scalar temporaries in use.
pub fn temporaries(scop: &Scop) -> BTreeSet<ArrayId> {
    let accesses = scop.statements.iter().flat_map(|statement| statement.accesses());
    accesses.filter(|access| is_scalar_temporary(scop, access)).map(|access| access.array).collect()
}

pub fn readers(scop: &Scop, array: ArrayId) -> Vec<StatementId> {
    let reads = |&id: &StatementId| scop[id].reads().any(|(_, access)| access.array == array);
    scop.statement_ids().filter(reads).collect()
}

/// The number of loops that enclose every access to `array`.
pub fn common_depth(scop: &Scop, array: ArrayId) -> usize {
    let mut users =
        scop.statements.iter().filter(|s| s.accesses().any(|access| access.array == array));
    let Some(first) = users.next() else { return 0 };
    users.fold(first.depth(), |depth, user| depth.min(first.shared_depth(user)))
}

/// Pairs of temporaries of which one is a copy of the other, or that receive one value together.
fn copies(scop: &Scop) -> Vec<(ArrayId, ArrayId)> {
    let mut pairs = Vec::new();
    for statement in &scop.statements {
        let mut holders = BTreeMap::new();
        for (id, access) in statement.reads().filter(|(_, read)| is_scalar_temporary(scop, read)) {
            holders.insert(id, access.array);
        }
        for store in statement.stores.iter().filter(|s| is_scalar_temporary(scop, &s.access)) {
            let (a, b) =
                (*holders.entry(store.value).or_insert(store.access.array), store.access.array);
            pairs.extend((a != b).then_some((a.min(b), a.max(b))));
        }
    }
    pairs
}
