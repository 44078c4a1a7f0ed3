//! Takes the rows of an array along whichever direction makes the subscripts simplest.
//!
//! With constant strides, the address of `a[i][i + j]` looks like `a[i][j]` in rows that are one
//! element longer. Moving a multiple of one subscript to the next, and its worth out of the stride,
//! keeps every address, and distinct elements stay distinct.

use heddle_scop::{Access, ArrayId, Scop, Statement, Storage, Stride, Subscript};

use super::shift::simplify_subscripts;
use crate::graph;

pub fn straighten(scop: &mut Scop) {
    if skew(scop) == 0 {
        return;
    }
    for array in scop.array_ids() {
        for dimension in 1..scop[array].strides.len() {
            let sheared = [1, -1].map(|factor| shear(scop, array, dimension, factor));
            let best = sheared.into_iter().flatten().min_by_key(skew);
            if let Some(best) = best.filter(|best| skew(best) < skew(scop)) {
                *scop = best;
            }
        }
    }
}

/// The counters that subscripts have beyond one each. Deeper statements count for more.
fn skew(scop: &Scop) -> usize {
    let of_statement = |statement: &Statement| {
        let subscripts = statement.accesses().flat_map(|access| &access.subscripts);
        let extra = subscripts.map(|subscript| match subscript {
            Subscript::Affine(position) => position.counters().count().saturating_sub(1),
            _ => 0,
        });
        extra.sum::<usize>() * statement.depth().pow(2)
    };
    scop.statements.iter().map(of_statement).sum()
}

fn shear(scop: &Scop, array: ArrayId, dimension: usize, factor: i64) -> Option<Scop> {
    let pair = dimension - 1..=dimension;
    let &[Stride::Constant(row), Stride::Constant(element)] = &scop[array].strides[pair.clone()]
    else {
        return None;
    };
    let is_affine = |access: &Access| {
        access.subscripts[pair.clone()].iter().all(|s| matches!(s, Subscript::Affine(_)))
    };
    let mut accesses = scop.statements.iter().flat_map(Statement::accesses);
    if !matches!(scop[array].storage, Storage::Flat(_))
        || !accesses.all(|access| access.array != array || is_affine(access))
    {
        return None;
    }
    let moved = |access: &Access| {
        let mut access = access.clone();
        if access.array == array
            && let [Subscript::Affine(outer), Subscript::Affine(inner)] =
                &mut access.subscripts[pair.clone()]
        {
            *inner = inner.clone() + outer.clone() * factor;
        }
        access
    };
    let mut sheared = scop.clone();
    sheared[array].strides[dimension - 1] = Stride::Constant(row - factor * element);
    sheared.statements.iter_mut().for_each(|s| *s = graph::map_accesses(s, moved));
    simplify_subscripts(&mut sheared);
    Some(sheared)
}
