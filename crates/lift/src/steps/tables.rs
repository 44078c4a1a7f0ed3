//! Which entries of row tables the guard may read: those between two that the original reads.

use heddle_llvm::Value;
use num_integer::Integer;

use super::{Planner, Rows};
use crate::algebra::{Condition, Extent, Poly};
use crate::model::Modeler;
use crate::walk::{NeedKind, Place};
use crate::{Obstacle, Rejection};

/// An entry that holds a pointer, a length and a capacity can be read whole or not at all.
const MOST_SLACK: i128 = 16;

impl Planner<'_, '_, '_> {
    /// Finds what the original reads of each table whatever the data is, and tests that it does.
    pub(super) fn find_readable_entries(&mut self) -> Result<(), Rejection> {
        let loads = self.modeler.trace.needs.iter().filter_map(|need| match &need.kind {
            NeedKind::Row { address, .. } | NeedKind::Uniform { address, .. } => {
                Some((address.clone(), need.place.clone()))
            }
            _ => None,
        });
        let loads: Vec<(Poly, Place)> = loads.collect();
        for need in self.tables.clone() {
            let (NeedKind::Row { address, .. } | NeedKind::Uniform { address, .. }) = &need.kind
            else {
                continue;
            };
            // Both arms of a branch may load the same row.
            let twins = loads
                .iter()
                .filter(|(other, place)| other == address && place.loops == need.place.loops);
            let any = twins.fold(Condition::FALSE, |any, (_, place)| {
                self.modeler.algebra.or(any, place.condition)
            });
            let certain = [need.place.condition, any]
                .into_iter()
                .find(|&it| self.modeler.algebra.data_in(it).is_none());
            let Some(certain) = certain else { continue };
            for address in self.modeler.in_phases(address) {
                self.add_readable(&address, &need.place.with(certain))?;
            }
        }
        let outermost = &self.modeler.trace.loops[0];
        let phases = &outermost.last - &outermost.first + 1 - self.modeler.period as i128;
        if self.modeler.period > 1 {
            self.at_least_zero(&phases)?;
        }
        Ok(())
    }

    /// The addresses that some loads from one table take.
    pub(super) fn entries(
        &mut self,
        loads: &[(Poly, Place)],
        culprit: Value,
    ) -> Result<Rows, Rejection> {
        let Modeler { trace, algebra, .. } = &mut *self.modeler;
        let mut whole: Option<Extent> = None;
        let mut step = 0;
        for (address, place) in loads {
            let varying = address - algebra.invariant_part(address);
            step = varying.content().gcd(&step).gcd(&(address - &loads[0].0).content());
            for piece in trace.pieces(algebra, place) {
                let part =
                    algebra.extent(&piece, address).ok_or(Obstacle::VaryingBase.at(culprit))?;
                whole = Some(whole.map_or(part.clone(), |whole| algebra.union(whole, part)));
            }
        }
        let whole = whole.ok_or(Obstacle::NeverApplies)?;
        let readable = algebra.base(&loads[0].0).and_then(|table| self.readable.get(&table));
        let readable = readable.ok_or(Obstacle::ConditionalLoad.at(culprit))?.clone();
        let step = if step == 0 { 8 } else { step };
        let slack = if step % 24 == 0 { MOST_SLACK } else { 0 };
        for room in [&whole.least - readable.least + slack, readable.most - &whole.most + slack] {
            self.at_least_zero(&room)?;
        }
        let step = i64::try_from(step).map_err(|_| Obstacle::NeverApplies)?;
        Ok(Rows { first: whole.least, last: whole.most, step })
    }

    fn add_readable(&mut self, address: &Poly, place: &Place) -> Result<(), Rejection> {
        let Some(table) = self.modeler.algebra.base(address) else { return Ok(()) };
        for piece in self.modeler.trace.pieces(self.modeler.algebra, place) {
            let algebra = &mut *self.modeler.algebra;
            let Some(offsets) = algebra.extent(&piece, &(address - table)) else { continue };
            let part = Extent { least: offsets.least + table, most: offsets.most + table };
            let linear: Vec<Poly> =
                piece.into_iter().filter(|poly| algebra.is_linear(poly)).collect();
            let exists = algebra.shadow(&linear).ok_or(Obstacle::BudgetSpent)?;
            // A case that only tiny sizes reach must not be asked for.
            if !self.modeler.is_plausible(&exists) {
                continue;
            }
            for constraint in exists {
                self.at_least_zero(&constraint)?;
            }
            let known = self.readable.remove(&table);
            self.readable.insert(
                table,
                known.map_or(part.clone(), |known| self.modeler.algebra.union(known, part)),
            );
        }
        Ok(())
    }
}
