//! Finds the accesses that are fields of one record, such as the channels of a pixel, so that
//! they can move as whole vectors and be shuffled in registers.

use std::collections::BTreeSet;

use heddle_scop::{Access, Type};

use super::arrays::{Arrays, Element};
use crate::code::Work;

/// The fields in a run of statements that all run for every point of the tile.
#[derive(Default)]
pub(super) struct Records(Vec<(Access, Field)>);

/// An access's place among the others to its record.
#[derive(Clone, Copy)]
pub(super) struct Field {
    /// The elements from one lane's record to the next.
    pub stride: i64,
    /// The elements from the first field that is accessed to this one.
    pub position: i64,
    /// The elements from the first such field to just after the last.
    pub span: i64,
    /// Whether some element of the record is not accessed.
    pub has_gaps: bool,
    /// Whether every field is stored, and no branch lies between those stores and any access to
    /// the array. The stores can then wait for each other.
    pub is_stored_whole: bool,
}

struct Use<'a> {
    access: &'a Access,
    ty: Type,
    is_write: bool,
    is_certain: bool,
}

impl Records {
    pub fn of(works: &[&Work], arrays: &Arrays<'_>, width: i64) -> Self {
        let uses: Vec<Use<'_>> = works.iter().flat_map(|work| uses(work)).collect();
        let field = |own: &Use<'_>| {
            let bytes = own.ty.bytes();
            let step = arrays.step(&Element::new(own.access.clone(), own.ty))?;
            // Past one record a vector, picking a field takes more shuffles than it has lanes.
            let stride = Some(step / bytes).filter(|it| (2..=width.max(4)).contains(it))?;
            let place = |other: &Use<'_>| {
                let distance = arrays.distance(own.access, other.access)?;
                let fits = other.is_certain && other.ty == own.ty && distance % bytes == 0;
                fits.then_some((distance / bytes, other.is_write))
            };
            place(own).filter(|_| step % bytes == 0 && own.ty != Type::BOOL)?;
            let mut places: Vec<(i64, bool)> = uses.iter().filter_map(place).collect();
            // Records are counted from the first field that is stored, if any is.
            let origin = places.iter().min_by_key(|&&(place, is_write)| (!is_write, place))?.0;
            let record = |place: i64| (place - origin).div_euclid(stride);
            places.retain(|&(place, _)| record(place) == record(0));
            let all: BTreeSet<i64> = places.iter().map(|it| it.0).collect();
            let stored: BTreeSet<i64> = places.iter().filter(|it| it.1).map(|it| it.0).collect();
            let mut of_array = uses.iter().filter(|other| other.access.array == own.access.array);
            let (first, last) = (*all.first()?, *all.last()?);
            (all.len() > 1).then(|| Field {
                stride,
                position: -first,
                span: last - first + 1,
                has_gaps: (all.len() as i64) < stride,
                is_stored_whole: stored.len() as i64 == stride && of_array.all(|it| it.is_certain),
            })
        };
        let in_memory = uses.iter().filter(|it| width > 1 && arrays.storage(it.access).is_some());
        Self(in_memory.filter_map(|it| Some((it.access.clone(), field(it)?))).collect())
    }

    pub fn field(&self, access: &Access) -> Option<Field> {
        self.0.iter().find(|(known, _)| known == access).map(|&(_, field)| field)
    }
}

fn uses(work: &Work) -> Vec<Use<'_>> {
    let values = &work.statement.values;
    let reads = work.used_reads().into_iter().map(|(id, read)| (read, id, false, values[id].when));
    let writes = work.statement.stores.iter().map(|it| (&it.access, it.value, true, it.when));
    let used = |(access, id, is_write, when): (_, heddle_scop::ValueId, _, Option<_>)| Use {
        access,
        ty: values[id].ty,
        is_write,
        is_certain: when.is_none() && work.gate.is_none(),
    };
    reads.chain(writes).map(used).collect()
}
