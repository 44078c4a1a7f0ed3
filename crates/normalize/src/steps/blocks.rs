//! Merges neighbouring statements that have the same instances, which turns the temporaries
//! between them into nodes.
//!
//! Each instance of the second runs right after the first's. So it is enough that each of its
//! reads either misses all the first's stores or takes the value of the one that it hits.

use heddle_isl::Error;
use heddle_scop::{Operation, Polyhedron, Scop, Statement, Store, Values};

use crate::analysis::Prover;
use crate::graph::{self, Copier};

pub fn merge(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for statement in std::mem::take(&mut scop.statements) {
        let both = match scop.statements.last() {
            Some(previous) => merged(prover, scop, previous, &statement)?,
            None => None,
        };
        if both.is_some() {
            scop.statements.pop();
        }
        scop.statements.push(both.unwrap_or(statement));
    }
    Ok(())
}

fn merged(
    prover: &Prover,
    scop: &Scop,
    first: &Statement,
    second: &Statement,
) -> Result<Option<Statement>, Error> {
    // Equal nodes become one, which could change the last call to set `errno`.
    let is_ordered = |s: &Statement| s.writes().any(|access| graph::is_effect(scop, access));
    let calls = |s: &Statement| !graph::errno_calls(scop, &s.values).is_empty();
    if (&first.loops, &first.domain) != (&second.loops, &second.domain)
        || ((is_ordered(first) || is_ordered(second)) && calls(first) && calls(second))
    {
        return Ok(None);
    }
    let region = Polyhedron::new(first.domain.iter().chain(&scop.context).cloned());
    let mut both = first.clone();
    let mut copies = Vec::new();
    for (id, node) in second.values.iter() {
        let mut copy = copier(second, &mut both.values, &copies).value(id);
        if let (Operation::Read(_), Operation::Read(read)) =
            (&node.operation, both.values[copy].operation.clone())
        {
            for store in &first.stores {
                if store.access == read {
                    copy = graph::after_store(&mut both.values, store, copy);
                } else if prover.may_overlap(&region, &store.access, &read)? {
                    return Ok(None);
                }
            }
        }
        copies.push(copy);
    }
    let mut copier = copier(second, &mut both.values, &copies);
    let stores: Vec<Store> = second.stores.iter().filter_map(|store| copier.store(store)).collect();
    for store in stores {
        both.stores.retain(|earlier| earlier.access != store.access || store.when.is_some());
        both.stores.push(store);
    }
    let writes_memory = |s: &Statement| s.writes().any(|access| !scop[access.array].is_temporary());
    if first.line == 0 || (!writes_memory(first) && writes_memory(second) && second.line != 0) {
        both.line = second.line;
    }
    Ok(Some(graph::rewrite(scop, &both, &[])))
}

/// A copier of the values of `statement` that knows the copies of its first nodes.
fn copier<'a>(
    statement: &'a Statement,
    to: &'a mut Values,
    copies: &[heddle_scop::ValueId],
) -> Copier<'a> {
    let mut copier = Copier::new(&statement.values, to, None);
    statement.values.iter().zip(copies).for_each(|((id, _), &copy)| copier.bind(id, copy));
    copier
}
