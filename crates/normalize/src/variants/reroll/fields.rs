//! Makes the fields of records part of the dimension before them: `u[i][3]` becomes `u[5*i + 3]`.
//! Every address stays the same, and distinct elements stay distinct.

use std::collections::BTreeSet;
use std::ops::Range;

use heddle_scop::{Access, ArrayId, Scop, Statement, Storage, Stride, Subscript};

use crate::graph;

/// `scop` without the fields of the arrays whose records the loop at `depth` of `body` walks.
pub fn flattened(scop: &Scop, body: Range<usize>, depth: usize) -> Scop {
    let walks = |access: &&Access| match &access.subscripts[..] {
        [.., Subscript::Affine(record), _] => record.slope(depth) != 0,
        _ => false,
    };
    let accesses = scop.statements[body].iter().flat_map(Statement::accesses);
    let arrays: BTreeSet<ArrayId> = accesses.filter(walks).map(|access| access.array).collect();
    let mut flat = scop.clone();
    for (array, fields) in arrays.into_iter().filter_map(|it| Some((it, fields_of(scop, it)?))) {
        let last = scop[array].strides.len() - 1;
        flat[array].strides.remove(last - 1);
        let merged = |access: &Access| match &access.subscripts[..] {
            [outer @ .., Subscript::Affine(record), Subscript::Affine(field)]
                if access.array == array =>
            {
                let position = Subscript::Affine(record.clone() * fields + field.clone());
                Access { array, subscripts: [outer, &[position]].concat() }
            }
            _ => access.clone(),
        };
        flat.statements.iter_mut().for_each(|it| *it = graph::map_accesses(it, merged));
    }
    flat
}

/// The number of fields in a record of `array`, if each access names one of them by a constant.
fn fields_of(scop: &Scop, array: ArrayId) -> Option<i64> {
    let first_in_memory = usize::from(!matches!(scop[array].storage, Storage::Flat(_)));
    let [.., Stride::Constant(record), Stride::Constant(field @ 1..)] =
        *scop[array].strides.get(first_in_memory..)?
    else {
        return None;
    };
    let fields = (record % field == 0).then_some(record / field)?;
    let is_field = |access: &Access| match &access.subscripts[..] {
        [.., Subscript::Affine(_), Subscript::Affine(last)] => {
            last.as_constant().is_some_and(|number| (0..fields).contains(&number))
        }
        _ => false,
    };
    let accesses = scop.statements.iter().flat_map(Statement::accesses);
    accesses.filter(|access| access.array == array).all(is_field).then_some(fields)
}
