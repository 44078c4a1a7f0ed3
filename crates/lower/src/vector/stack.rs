//! Edge tiles whose registers are an array on the stack for the while.
//!
//! A loop can then visit the rows or the lanes, which is a fraction of the code.

use std::collections::BTreeMap;

use heddle_scop::{ArrayId, Subscript};

use super::arrays::Element;
use super::buffers::Placement;
use super::memory::Memory;
use crate::code::Work;
use crate::counter::Counter;
use crate::program::{Type, Value};

/// The arrays that are on the stack, each with the registers to load again afterwards.
#[must_use]
pub(super) struct OnStack(BTreeMap<ArrayId, Vec<Element>>);

impl OnStack {
    /// Whether every register of `work` is selected by the plain offsets in the tile.
    pub fn fits(memory: &Memory<'_>, work: &Work) -> bool {
        let is_offset = |it| Counter::OFFSETS.into_iter().any(|side| is_side(it, side));
        let mut accesses = work.accesses().into_iter().map(|(access, _)| access);
        accesses
            .all(|it| !memory.arrays().is_in_registers(it) || it.subscripts.iter().all(is_offset))
    }

    /// Moves the registers of `works` to the stack.
    pub fn begin(memory: &mut Memory<'_>, works: &[&Work]) -> Self {
        let mut arrays: BTreeMap<ArrayId, Vec<Element>> = BTreeMap::new();
        let accesses = works.iter().flat_map(|work| work.accesses());
        for (access, ty) in accesses.collect::<Vec<_>>() {
            if !memory.arrays().is_in_registers(access) || access.subscripts.is_empty() {
                continue;
            }
            let placement = tile_buffer(memory, &Element::new(access.clone(), ty));
            let mut elements: Vec<Element> = Vec::new();
            for point in memory.tile().points() {
                let access = point.access(access);
                if elements.iter().all(|known| known.access != access) {
                    elements.push(Element::new(access, ty));
                }
            }
            let writes = |work: &Work| work.statement.writes().any(|it| it.array == access.array);
            // A copy into registers starts by padding them.
            let is_fresh = works.iter().all(|work| work.padding.is_some() && writes(work));
            relocate(memory, access.array, if is_fresh { &[] } else { &elements }, Some(placement));
            elements.retain(|_| works.iter().any(|work| writes(work)));
            arrays.insert(access.array, elements);
        }
        Self(arrays)
    }

    pub fn end(self, memory: &mut Memory<'_>) {
        self.0.into_iter().for_each(|(array, written)| relocate(memory, array, &written, None));
        memory.transfers.reuse_memory();
    }
}

/// Carries the values of `elements` over to the stack, or back to registers.
fn relocate(memory: &mut Memory<'_>, array: ArrayId, elements: &[Element], to: Option<Placement>) {
    memory.forget();
    let values: Vec<Value> = elements.iter().map(|element| memory.load_all(element)).collect();
    let placements = &mut memory.transfers.arrays.placements;
    placements.remove(&array);
    placements.extend(to.map(|placement| (array, placement)));
    elements.iter().zip(values).for_each(|(element, value)| memory.store(element, value, None));
    memory.forget();
}

fn tile_buffer(memory: &Memory<'_>, element: &Element) -> Placement {
    let (tile, bytes) = (memory.tile(), element.ty.bytes());
    let subscripts = element.access.subscripts.iter();
    let strides =
        subscripts.map(|it| if is_side(it, Counter::Lane) { 1 } else { tile.vectors * tile.width });
    let vector = Type::vector(heddle_scop::Type::Integer(8), tile.width * bytes);
    Placement {
        base: memory.builder.stack(vector, tile.rows * tile.vectors),
        strides: strides.map(|elements| Value::int(elements * bytes)).collect(),
        thread_stride: Value::int(0),
    }
}

fn is_side(subscript: &Subscript, side: Counter) -> bool {
    *subscript == Subscript::Affine(side.affine())
}
