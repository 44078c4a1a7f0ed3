//! Guesses at the values of invariants, which the next walk uses and the guard tests.

use heddle_llvm::Value;

use super::Modeler;
use super::arrays::Member;
use super::dimensions::Shape;
use crate::algebra::{Definition, Extent, Poly, Symbol};

/// Where a Fortran descriptor keeps the stride, in bytes, of its first dimension.
const FIRST_STRIDE_OFFSET: i128 = 40;

impl Modeler<'_, '_> {
    /// A view has a run-time stride in every dimension, and one of them is usually one element:
    /// the first in Fortran, and elsewhere the one that is declared last.
    pub(super) fn guess_unit_stride(&mut self, strides: &[Poly], size: i128) {
        if !self.promises.tries_unit_strides || strides.iter().any(|stride| stride.degree() == 0) {
            return;
        }
        let in_bytes = strides
            .iter()
            .filter_map(Poly::as_symbol)
            .find(|&stride| self.rank(stride) == Some(FIRST_STRIDE_OFFSET) && size > 1);
        let in_elements = strides.iter().map(|stride| {
            let symbol = stride.divide_exactly(&size.into())?.as_symbol()?;
            Some((self.rank(symbol)?, symbol))
        });
        let in_elements = in_elements.collect::<Option<Vec<_>>>().filter(|all| all.len() > 1);
        let last = in_elements.and_then(|all| all.into_iter().max()).map(|(_, symbol)| (symbol, 1));
        if let Some((symbol, value)) = in_bytes.map(|symbol| (symbol, size)).or(last) {
            let mut bounds = self.trace.loops.values().flat_map(|counted| &counted.bounds);
            if !bounds.any(|bound| bound.symbols().any(|used| used == symbol)) {
                self.hints.has_unit_strides = true;
                self.hints.guess(symbol, value.into());
            }
        }
    }

    /// The stride of a vector, which unlike that of a matrix's column is usually one element. It
    /// is no size, the other strides are its multiples, and so is the offset of the first element.
    pub(super) fn increment(&self, shape: &Shape) -> Option<Poly> {
        let moves = |dimension: &usize| {
            shape.subscripts.iter().any(|all| self.algebra.varies(&all[*dimension]))
        };
        let moving = (0..shape.strides.len()).filter(moves);
        let strides: Vec<&Poly> = moving.map(|dimension| &shape.strides[dimension]).collect();
        let &least = strides.last().filter(|_| self.promises.tries_unit_strides)?;
        let symbol = least.scaled_down(least.content().max(1)).as_symbol()?;
        let sources = self.algebra.leaves(&symbol.into());
        let is_made_of_it = |poly: &Poly| self.algebra.leaves(poly).is_superset(&sources);
        let mut offsets =
            shape.origin.terms().filter(|(monomial, _)| !monomial.factors().is_empty());
        let mut bounds = self.trace.loops.values().flat_map(|counted| &counted.bounds);
        let is_increment = least.content() <= 2 * shape.size
            && strides.iter().all(|stride| stride.divide_exactly(&symbol.into()).is_some())
            && offsets.all(|(monomial, _)| is_made_of_it(&Poly::term(monomial.clone(), 1)))
            && !bounds.any(is_made_of_it);
        is_increment.then(|| least.clone())
    }

    /// Fortran subtracts a lower bound, which it loads, from each subscript. Where another
    /// statement sweeps the whole array from zero, both are guessed to start at the same element.
    pub(super) fn guess_lower_bounds(&mut self, members: &[Member], subscripts: &[Vec<Poly>]) {
        for dimension in 0..subscripts[0].len() {
            let ranges = members.iter().zip(subscripts).filter_map(|(member, all)| {
                let position = Extent::point(all[dimension].clone());
                self.extent_over(std::slice::from_ref(member), |_, _| position.clone())
            });
            let ranges: Vec<Extent> = ranges.filter(|range| range.least != range.most).collect();
            for range in &ranges {
                let Some(bound) = (-range.least.without_offset()).as_symbol() else { continue };
                let is_loaded = match self.algebra.definition(bound) {
                    Definition::Outer(value) => {
                        value.address().is_some() && value.ty().bits() == 64
                    }
                    Definition::Load(_, ty) => ty.bits() == 64,
                    _ => false,
                };
                let whole = Extent { least: 0.into(), most: &range.most - &range.least };
                if is_loaded && ranges.contains(&whole) {
                    self.hints.guess(bound, range.least.offset().into());
                }
            }
        }
    }

    /// Two objects that exchange their buffers each have a row length, and the two must be equal.
    pub(super) fn guess_equal_strides(&mut self, members: &[Member], strides: &[Vec<Poly>]) {
        let is_at_start =
            |member: &Member| self.algebra.invariant_part(&member.offset).degree() <= 1;
        let lone = strides.iter().filter_map(|all| {
            Some((
                all.last()?.content(),
                all.last()?.scaled_down(all.last()?.content()).as_symbol()?,
            ))
        });
        if let [(scale, first), (other_scale, second)] = lone.collect::<Vec<_>>()[..]
            && scale == other_scale
            && first != second
            && members.iter().all(is_at_start)
        {
            self.hints.guess(first.max(second), first.min(second).into());
        }
    }

    /// The place of an invariant among the fields of its structure or the function's arguments.
    fn rank(&self, symbol: Symbol) -> Option<i128> {
        let field = |load: Value| Some(self.trace.terms.get(&load.address()?)?.poly.offset());
        match *self.algebra.definition(symbol) {
            Definition::Load(ref address, _) => Some(address.offset()),
            Definition::Outer(value) if value.is_argument() => value
                .function()?
                .parameters()
                .iter()
                .position(|&own| own == value)
                .map(|index| index as i128),
            Definition::Outer(value) => field(value),
            _ => None,
        }
    }
}
