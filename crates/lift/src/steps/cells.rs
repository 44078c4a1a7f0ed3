//! The cells that the guard stores to after the fast path, and those that need no store.

use super::areas::Use;
use super::{Area, Planner, Step};
use crate::algebra::{Definition, Poly, width};
use crate::{Obstacle, Rejection};

impl Planner<'_, '_, '_> {
    /// A cell of which the nest also reads a part, such as one of two `int` sizes, must keep its
    /// value. One that is an element of an array is no cell.
    pub(super) fn settle_cells(&mut self) -> Result<(), Rejection> {
        let algebra = &self.modeler.algebra;
        let loads = self.loaded.keys().filter_map(|&symbol| match algebra.definition(symbol) {
            Definition::Load(address, ty) if width(*ty) != 64 => Some((address.clone(), false)),
            _ => None,
        });
        let references = self
            .modeler
            .references
            .values()
            .map(|reference| (reference.address.clone(), reference.writes));
        let others: Vec<(Poly, bool)> = loads.chain(references).collect();
        for (address, cell) in self.modeler.trace.cells.clone() {
            let Some((store, ty, exit)) = cell.exit else { continue };
            let algebra = &mut *self.modeler.algebra;
            let (mut is_read, mut is_element) = (false, false);
            for (other, writes) in
                others.iter().filter(|(other, _)| algebra.base(other) == algebra.base(&address))
            {
                match (other - &address).as_constant() {
                    Some(0..8) if !writes => is_read = true,
                    Some(0..8) | None => is_element = true,
                    Some(_) => {}
                }
            }
            let periods =
                exit.poly.symbols().map(|symbol| self.modeler.trace.period_of(algebra, symbol));
            let period = periods.product::<Option<usize>>().filter(|_| cell.stores == 1);
            if is_element || (is_read && period.is_none()) {
                self.modeler.hints.cells.insert(address, None);
                self.modeler.hints.are_new = true;
                return Err(Obstacle::VaryingBase.at(store));
            }
            let Some(period) = period.filter(|_| is_read) else { continue };
            let before = algebra.symbol(Definition::Load(address.clone(), ty));
            self.steps.insert(Step::Load(before));
            self.loaded.insert(before, store);
            for turn in 0..period as i128 {
                let (&counter, outermost) =
                    self.modeler.trace.loops.first().expect("a nest has a loop");
                let change = self.modeler.algebra.substitute(
                    &exit.poly,
                    counter,
                    &(&outermost.first + turn),
                ) - before;
                self.at_least_zero(&change)?;
                self.at_least_zero(&-change)?;
            }
            self.modeler.trace.cells.shift_remove(&address);
        }
        Ok(())
    }

    /// The cells, with neighbours as one area.
    pub(super) fn cell_uses(&self) -> Vec<Use> {
        let mut cells: Vec<_> = self
            .modeler
            .trace
            .cells
            .iter()
            .filter_map(|(address, cell)| Some((address, cell.exit.as_ref()?.0)))
            .collect();
        cells.sort_by_key(|(address, _)| (address.without_offset(), address.offset()));
        let runs = cells.chunk_by(|(a, _), (b, _)| *a + 8 == **b).map(|run| {
            let (first, last) = (run[0].0.clone(), run[run.len() - 1].0 + 7);
            Use {
                base: self.modeler.algebra.base(&first),
                area: Some(Area {
                    name: "a swapped pointer".into(),
                    first,
                    last,
                    rows: None,
                    is_written: true,
                }),
                is_written: true,
                instructions: run.iter().map(|(_, store)| *store).collect(),
                steers: true,
            }
        });
        runs.collect()
    }
}
