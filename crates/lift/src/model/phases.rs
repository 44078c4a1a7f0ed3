//! Buffers and row tables that take turns.
//!
//! The model has a form for two swapped buffers. For longer rotations, and for tables, the
//! outermost loop is unrolled by the period, so that each copy of its body has fixed arrays.

use std::collections::HashMap;

use heddle_llvm::Value;
use heddle_scop::{Affine, LoopId, Statement};
use num_integer::Integer;

use super::{Modeler, statements};
use crate::algebra::{Definition, Poly};
use crate::walk::LONGEST_PERIOD;
use crate::{Obstacle, Rejection};

impl Modeler<'_, '_> {
    /// The number of copies that the body of the outermost loop needs.
    pub(super) fn find_period(&self) -> usize {
        let (mut period, mut is_needed) = (1, false);
        for reference in self.references.values() {
            let Some(base) = self.algebra.base(&reference.address) else { continue };
            let table = match self.algebra.definition(base) {
                Definition::Row(entry) => self.algebra.base(entry),
                _ => None,
            };
            let own = self.trace.period_of(self.algebra, table.unwrap_or(base)).unwrap_or(1);
            is_needed |= own > 2 || (own > 1 && table.is_some());
            period = period.lcm(&own);
        }
        if is_needed && !self.trace.is_sequence && period <= LONGEST_PERIOD { period } else { 1 }
    }

    /// `address` in each phase.
    pub(crate) fn in_phases(&mut self, address: &Poly) -> Vec<Poly> {
        (0..self.period).map(|phase| self.in_phase(address, phase)).collect()
    }

    /// Builds the statements of each phase, and puts them one after the other in the loop.
    pub(super) fn build_phases(&mut self, results: &[Value]) -> Result<(), Rejection> {
        let declared = self.model.scop.arrays.len();
        statements::build(self, results)?;
        if self.period == 1 {
            return Ok(());
        }
        let first = self.trace.loops[0].first.clone();
        let first = self.affine(&first, &[]);
        let (arrays, whole) = (self.model.scop.arrays.clone(), self.model.scop.statements.clone());
        let mut all: Vec<Statement> =
            whole.iter().take_while(|before| before.depth() == 0).cloned().collect();
        let after = whole[all.len()..].iter().filter(|after| after.depth() == 0);
        for phase in 0..self.period {
            self.phase = phase;
            self.model.results.clear();
            self.model.objection = None;
            self.model.scop.statements.clear();
            self.model.scop.arrays.truncate(declared);
            statements::build(self, results)?;
            let scop = &mut self.model.scop;
            if !scop
                .arrays
                .iter()
                .map(|array| array.storage)
                .eq(arrays.iter().map(|array| array.storage))
            {
                return Err(Obstacle::VaryingBase.into());
            }
            let counter = Affine::counter(0) * self.period as i64 + first.clone() + phase as i64;
            let unrolled =
                |depth| if depth == 0 { counter.clone() } else { Affine::counter(depth) };
            let mut copies = HashMap::new();
            for statement in scop.statements.iter().filter(|inside| inside.depth() > 0) {
                let mut statement =
                    statement.map_affine(&|function| function.map_counters(unrolled));
                for inner in statement.loops.iter_mut().skip(1).filter(|_| phase > 0) {
                    *inner = *copies.entry(*inner).or_insert_with(|| {
                        scop.loops.push(scop.loops[inner.0].clone());
                        LoopId(scop.loops.len() - 1)
                    });
                }
                all.push(statement);
            }
        }
        all.extend(after.cloned());
        self.model.scop.statements = all;
        Ok(())
    }

    fn in_phase(&mut self, address: &Poly, phase: usize) -> Poly {
        let Some(base) = self.algebra.base(address).filter(|_| self.period > 1) else {
            return address.clone();
        };
        let fixed = match self.algebra.definition(base).clone() {
            Definition::Row(entry) => {
                let entry = self.in_phase(&entry, phase);
                self.algebra.symbol(Definition::Row(entry)).into()
            }
            _ if self
                .trace
                .period_of(self.algebra, base)
                .is_some_and(|own| self.period.is_multiple_of(own)) =>
            {
                let (&counter, outermost) = self.trace.loops.first().expect("a nest has a loop");
                self.algebra.substitute(&base.into(), counter, &(&outermost.first + phase as i128))
            }
            _ => base.into(),
        };
        address - base + fixed
    }
}
