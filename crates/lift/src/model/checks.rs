//! Checks of data, such as `if (a[i][i] == 0) return false`.
//!
//! The model stores to one temporary where such a check fails. A probe tries those stores on all
//! the data before the nest, which is right only if they depend on nothing that the nest writes.

use std::collections::{BTreeSet, HashSet};

use heddle_scop::{ArrayId, Binary, Operation, Scop, Statement};

/// Whether a probe can try the stores to `objection` first, in fewer loops than the nest has.
pub(super) fn can_be_tried_first(scop: &Scop, objection: ArrayId) -> bool {
    let (mut open, mut seen) = (vec![objection], HashSet::from([objection]));
    let mut loops = 0;
    while let Some(array) = open.pop() {
        for statement in &scop.statements {
            let stores = statement.stores.iter().filter(|store| store.access.array == array);
            let roots = stores.flat_map(|store| store.when.into_iter().chain([store.value]));
            let needed: BTreeSet<_> = roots.flat_map(|it| statement.values.closure(it)).collect();
            let mut counters = BTreeSet::new();
            for id in needed {
                match &statement.values[id].operation {
                    Operation::Read(access) if scop[access.array].is_temporary() => {
                        open.extend(seen.insert(access.array).then_some(access.array));
                        counters.extend(0..statement.depth());
                    }
                    Operation::Read(access) if scop.is_written(access.array) => return false,
                    Operation::Read(access) => counters.extend(access.counters()),
                    Operation::Index(position) => counters.extend(position.counters()),
                    // An earlier check may be all that keeps these from a trap or from `errno`.
                    Operation::Call { .. }
                    | Operation::Binary(
                        Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem,
                    ) => {
                        return false;
                    }
                    _ => {}
                }
            }
            loops = loops.max(counters.len());
        }
    }
    scop.statements.iter().map(Statement::depth).any(|depth| depth > loops)
}
