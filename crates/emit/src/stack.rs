//! Edge tiles whose registers are an array on the stack for the while.
//!
//! A loop can then visit the rows or the lanes, which is a fraction of the code.

use std::collections::BTreeMap;

use heddle_llvm::Value;
use heddle_scop::{Access, Affine, ArrayId, Subscript, Type};

use crate::buffers::Address;
use crate::generator::{Generator, llvm_type};
use crate::memory::Element;
use crate::program::{JAM, LANE, Layout, Work};
use crate::work::Point;

impl Generator<'_> {
    /// Whether the masked form of `work` is better off without registers.
    pub fn prefers_stack(&self, work: &Work) -> bool {
        let masks_lanes = work.mask.iter().any(|constraint| constraint.slope(LANE) != 0);
        let are_masks_slow = match self.unit.site.target.has_masks() {
            true => work.is_copy() && self.scatters(work),
            false => self.needs_masks(work),
        };
        let has_slow_lanes = masks_lanes && are_masks_slow && self.has_registers_along(work, LANE);
        let has_rare_rows = work.has_rare_edges
            && work.is_copy()
            && self.unit.site.target.has_fast_masks()
            && self.has_registers_along(work, JAM);
        (has_slow_lanes || has_rare_rows) && self.fits_stack(work)
    }

    /// Whether every register of `work` is selected by the plain offsets in the tile.
    pub fn fits_stack(&self, work: &Work) -> bool {
        let is_offset = |subscript| [JAM, LANE].into_iter().any(|side| is_side(subscript, side));
        let mut registers = work.accesses().into_iter().filter(|(it, _)| self.is_in_registers(it));
        registers.all(|(access, _)| access.subscripts.iter().all(is_offset))
    }

    pub fn is_on_stack(&self, access: &Access) -> bool {
        matches!(self.unit.program.scratch.get(&access.array), Some(Layout::Registers))
            && !self.is_in_registers(access)
    }

    /// Runs `body`, which performs `works`, with their registers on the stack.
    pub fn on_stack(&mut self, works: &[&Work], body: impl FnOnce(&mut Self)) {
        let mut arrays: BTreeMap<ArrayId, (Vec<Element>, Type)> = BTreeMap::new();
        for &work in works {
            for (access, ty) in work.accesses() {
                if self.is_in_registers(access) && !access.subscripts.is_empty() {
                    arrays.insert(access.array, (self.registers_of(work, access), ty));
                }
            }
        }
        let writes = |work: &Work, array| work.statement.writes().any(|it| it.array == array);
        for (&array, (elements, ty)) in &arrays {
            // A copy into registers starts by clearing them.
            let is_fresh = works.iter().all(|work| work.pads && writes(work, array));
            let buffer = self.tile_buffer(&elements[0], *ty);
            self.relocate(if is_fresh { &[] } else { elements }, *ty, |generator| {
                generator.frame.buffers.insert(array, buffer);
            });
        }
        body(self);
        for (&array, (elements, ty)) in &arrays {
            let is_written = works.iter().any(|work| writes(work, array));
            self.relocate(if is_written { elements } else { &[] }, *ty, |generator| {
                generator.frame.buffers.remove(&array);
            });
        }
        self.reuses_below = usize::MAX;
    }

    /// Carries the values of `elements` over a change of their place.
    fn relocate(&mut self, elements: &[Element], ty: Type, change: impl FnOnce(&mut Self)) {
        let ty = llvm_type(self.context, ty);
        self.known.clear();
        let values: Vec<Value> = elements.iter().map(|it| self.load(it, ty, None, true)).collect();
        change(self);
        elements.iter().zip(values).for_each(|(element, value)| self.store(element, value, None));
        self.known.clear();
    }

    /// The distinct registers that `access` reaches in one tile.
    fn registers_of(&mut self, work: &Work, access: &Access) -> Vec<Element> {
        let mut elements: Vec<Element> = Vec::new();
        for row in 0..self.tile.rows {
            for first_lane in self.first_lanes() {
                let point = &mut Point::new(work, Some(row), Some(first_lane), None, false);
                let element = self.element(point, access);
                if elements.iter().all(|known| known.access != element.access) {
                    elements.push(element);
                }
            }
        }
        elements
    }

    fn tile_buffer(&self, first: &Element, ty: Type) -> Address {
        let row = self.tile.vectors * self.tile.width;
        let subscripts = first.access.subscripts.iter();
        let strides = subscripts.map(|it| if is_side(it, LANE) { 1 } else { row });
        let room = self.context.int_type(8).vector((self.tile.width * ty.bytes()) as u32);
        Address {
            base: self.stack_slot(room.array((self.tile.rows * self.tile.vectors) as u64)),
            strides: strides.map(|elements| self.int(elements * ty.bytes())).collect(),
            thread_stride: self.int(0),
        }
    }
}

fn is_side(subscript: &Subscript, side: usize) -> bool {
    *subscript == Subscript::Affine(Affine::counter(side))
}
