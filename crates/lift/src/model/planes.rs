//! Dimensions along which no loop moves, as the fields of `u(i, j, 1)` and `u(i, j, 2)`.

use std::collections::{BTreeMap, BTreeSet};

use heddle_llvm::Opcode;
use num_integer::Integer;

use super::Modeler;
use crate::algebra::{Definition, Monomial, Poly, Symbol};

impl Modeler<'_, '_> {
    /// The strides of such dimensions. Left among the subscripts of the rows, they would be
    /// distances of which the model knows nothing, and every field might meet every other.
    pub(super) fn plane_strides(&self, offsets: &[Poly], strides: &[Poly]) -> Vec<Poly> {
        let mut multiples: BTreeMap<Monomial, BTreeSet<i128>> = BTreeMap::new();
        for offset in offsets {
            for (monomial, factor) in self.algebra.invariant_part(offset).without_offset().terms() {
                multiples.entry(monomial.clone()).or_default().insert(factor);
            }
        }
        let bounds = self.trace.loops.values().flat_map(|counted| &counted.bounds);
        let known: BTreeSet<Symbol> =
            bounds.chain(strides).flat_map(|poly| self.algebra.leaves(poly)).collect();
        let is_unrelated = |symbol: &Symbol| match self.algebra.definition(*symbol) {
            Definition::Outer(value) if value.opcode() == Some(Opcode::Phi) => false,
            Definition::Outer(_) | Definition::Load(..) => !known.contains(symbol),
            _ => false,
        };
        let planes = multiples.into_iter().rev().filter_map(|(monomial, factors)| {
            // `a[i - r]` and `a[i + r]` are neighbours in one row.
            let is_counted = factors.len() > 1 && factors.iter().all(|&factor| factor > 0);
            let is_declared = matches!(monomial.factors(), &[only] if self.is_later_stride(only));
            let unit = factors.iter().fold(0, |unit: i128, factor| unit.gcd(factor));
            ((is_counted || is_declared) && monomial.factors().iter().any(is_unrelated))
                .then(|| Poly::term(monomial, unit))
        });
        planes.collect()
    }
}
