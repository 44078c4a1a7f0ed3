//! Folds expanded temporaries back into registers or tiles.
//!
//! If a loop's row is one function of a temporary's subscripts in every access, each element is
//! touched in only one iteration, and the next iteration may reuse the storage. In
//! `sum[i][j] += ...` under tiles of `i` and `j`, one tile of `sum` is all that is ever live.

use std::collections::BTreeMap;

use heddle_scop::{Access, Affine, ArrayId, Scop, Subscript};

use crate::{Fold, Leaf, Scratch, Tree};

pub(crate) fn fold_temporaries(scop: &Scop, tree: &Tree) -> BTreeMap<ArrayId, Scratch> {
    let leaves = tree.leaves();
    let mut uses: BTreeMap<ArrayId, Vec<(&Leaf<'_>, &Access)>> = BTreeMap::new();
    for leaf in &leaves {
        for access in scop[leaf.statement].accesses().filter(|a| scop[a.array].is_temporary()) {
            uses.entry(access.array).or_default().push((leaf, access));
        }
    }
    uses.into_iter().map(|(array, uses)| (array, fold(&uses))).collect()
}

fn fold(uses: &[(&Leaf<'_>, &Access)]) -> Scratch {
    let (first, access) = uses[0];
    let shared = uses.iter().map(|(leaf, _)| leaf.shared_levels(first)).min().unwrap_or(0);
    let mut folds = vec![Fold::Whole; access.subscripts.len()];
    let mut private_levels = 0;
    for level in 0..shared {
        let mut rows = uses.iter().map(|(leaf, access)| in_subscripts(leaf.row(level), access));
        let Some(row) = rows.next().flatten() else { break };
        if !rows.all(|other| other.as_ref() == Some(&row)) {
            break;
        }
        private_levels = level + 1;
        // Folding the row's last subscript keeps the mapping triangular, and so one to one.
        let last = row.counters().next_back();
        if let Some(position) = last.filter(|&p| folds[p] != Fold::Dropped) {
            let is_point = first.loops[level].step == 1;
            folds[position] = if is_point { Fold::Dropped } else { Fold::Tile(level) };
        }
    }
    let fits_registers = folds.iter().all(|fold| match *fold {
        Fold::Dropped => true,
        Fold::Tile(level) => first.loops[level].is_axis(),
        Fold::Whole => false,
    });
    Scratch { private_levels, folds, fits_registers }
}

/// `row` with the position of a subscript in place of each counter, if each is a subscript.
fn in_subscripts(row: &Affine, access: &Access) -> Option<Affine> {
    let position = |depth: usize| {
        let plain = Subscript::Affine(Affine::counter(depth));
        access.subscripts.iter().position(|subscript| *subscript == plain)
    };
    let positions: BTreeMap<usize, usize> =
        row.counters().map(|depth| Some((depth, position(depth)?))).collect::<Option<_>>()?;
    Some(row.map_counters(|depth| Affine::counter(positions[&depth])))
}
