//! From a `Scop` to a document whose schedule is the order of the source.

use heddle_scop::{Affine, Array, Scop, Statement, Storage, Stride};

use crate::Document;
use crate::document::{AccessEntry, ArrayEntry, FORMAT_VERSION, StatementEntry};
use crate::names::{Names, text_of, type_name};

impl Document {
    /// Describes `scop`, which is called `name` and was written at `location`.
    pub fn export(scop: &Scop, name: &str, location: Option<String>) -> Self {
        let names = Names::new(scop);
        let arrays = names.arrays.iter().map(|(&id, array)| ArrayEntry {
            name: array.name.clone(),
            sizes: (0..array.rank).map(|dimension| size(&scop[id], dimension).into()).collect(),
            element: type_name(array.element),
        });
        let statements = scop.statement_ids().zip(source_times(scop)).map(|(id, time)| {
            let reads = scop[id].reads().map(|(_, access)| ("read", access));
            let accesses = reads.chain(scop[id].writes().map(|access| ("write", access)));
            let entry = |(kind, access): (&str, _)| AccessEntry {
                kind: kind.to_string(),
                relation: names.access(scop, id, access),
            };
            StatementEntry {
                name: names.statements[id.0].clone(),
                text: Some(text_of(scop, id)),
                domain: Some(names.domain(scop, id)),
                schedule: names.schedule(scop, id, &time),
                accesses: accesses.map(entry).collect(),
            }
        });
        Self {
            format_version: Some(FORMAT_VERSION),
            name: name.to_string(),
            location,
            context: names.context(scop),
            arrays: arrays.collect(),
            statements: statements.collect(),
        }
    }
}

/// The extent of a dimension, where constant strides tell it.
fn size(array: &Array, dimension: usize) -> String {
    let strides = dimension.checked_sub(1).and_then(|outer| array.strides.get(outer..=dimension));
    match (array.storage, strides) {
        (
            Storage::Flat(_),
            Some(&[Stride::Constant(row @ 1..), Stride::Constant(element @ 1..)]),
        ) if row % element == 0 => (row / element).to_string(),
        _ => "*".to_string(),
    }
}

/// Places in the text alternate with counters. A place that is 0 in every statement is left out.
fn source_times(scop: &Scop) -> Vec<Vec<Affine>> {
    let deepest = scop.statements.iter().map(Statement::depth).max().unwrap_or(0);
    let mut times = vec![vec![Affine::constant(0); 2 * deepest + 1]; scop.statements.len()];
    for (index, statement) in scop.statements.iter().enumerate() {
        if let Some(previous) = index.checked_sub(1) {
            let place = 2 * statement.shared_depth(&scop.statements[previous]);
            let (earlier, later) = times.split_at_mut(index);
            later[0][..place].clone_from_slice(&earlier[previous][..place]);
            later[0][place] = earlier[previous][place].clone() + 1;
        }
        (0..statement.depth())
            .for_each(|depth| times[index][2 * depth + 1] = Affine::counter(depth));
    }
    for place in (0..=2 * deepest).rev() {
        if times.iter().all(|time| time[place] == Affine::constant(0)) {
            times.iter_mut().for_each(|time| _ = time.remove(place));
        }
    }
    times
}
