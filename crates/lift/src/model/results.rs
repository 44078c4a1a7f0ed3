//! The values that outlive the nest.

use heddle_llvm::{Block, Opcode, Type, Value};

use super::Modeler;
use crate::exits::reachable;
use crate::walk::Place;
use crate::{Operand, Poly};

impl Modeler<'_, '_> {
    /// The phis of the block after the nest, and the nest's instructions that later code uses.
    pub(super) fn live_values(&self) -> Vec<Value> {
        let (end, header) = (self.model.end, self.trace.blocks[0]);
        let dominates = |first, second| self.survey.dominators.dominates(first, second);
        let mut later = None;
        let mut is_later = |block: Block| {
            !self.trace.blocks.contains(&block)
                && later
                    .get_or_insert_with(|| reachable(end, |b| dominates(b, header)))
                    .contains(&block)
        };
        let mut live: Vec<Value> = end.phis().collect();
        let defining = self.trace.blocks.iter().filter(|&&block| dominates(block, end));
        for value in defining.flat_map(|block| block.instructions()) {
            let is_used = value.users().into_iter().any(|user| match user.opcode() {
                Some(Opcode::Phi) => {
                    user.incoming().into_iter().any(|(used, from)| used == value && is_later(from))
                }
                _ => user.block().is_some_and(&mut is_later),
            });
            live.extend(is_used.then_some(value));
        }
        live
    }

    /// The address of each cell, with its last value and that value's type.
    pub(super) fn last_stores(&mut self) -> Vec<(Poly, Poly, Type)> {
        let last = self.trace.cells.iter().filter_map(|(address, cell)| {
            let (_, ty, term) = cell.exit.as_ref()?;
            Some((address.clone(), self.trace.seen_from(self.algebra, &term.poly, &[]), *ty))
        });
        last.collect()
    }

    /// The last value of `value`, if the guard can compute it.
    pub(super) fn known_result(&mut self, value: Value) -> Option<Operand> {
        let (operand, needs) = if let Some(term) = self.trace.terms.get(&value) {
            let poly = self.trace.seen_from(self.algebra, &term.poly, &[]);
            if self.algebra.varies(&poly)
                || !(value.ty().is_pointer()
                    || self.trace.terms[&value].poly != poly
                    || self.loads_are_hoisted(&poly))
            {
                return None;
            }
            (Operand::Poly(poly), term.needs.clone())
        } else {
            let truth = self.trace.truths.get(&value)?;
            let condition = self.trace.condition_seen_from(self.algebra, truth.condition, &[]);
            if self.algebra.condition_varies(condition) {
                return None;
            }
            (Operand::Truth(condition), truth.needs.clone())
        };
        self.trace.commit(self.algebra, &needs, &Place::OUTSIDE);
        Some(operand)
    }
}
