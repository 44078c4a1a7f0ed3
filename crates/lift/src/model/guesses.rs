//! Guesses at the values of invariants, which the next walk uses and the guard tests.

use heddle_llvm::{Opcode, Value};

use super::Modeler;
use super::arrays::Member;
use super::dimensions::Shape;
use crate::algebra::{Definition, Extent, Poly, Symbol};

/// Where a Fortran descriptor keeps the stride, in bytes, of its first dimension.
const FIRST_STRIDE_OFFSET: i128 = 40;
/// How far each further stride lies behind it.
const DIMENSION_BYTES: i128 = 24;

impl Modeler<'_, '_> {
    /// A view has a run-time stride in every dimension, and one of them is usually one element:
    /// the first in Fortran, and elsewhere the one that is declared last.
    pub(super) fn guess_unit_stride(&mut self, strides: &[Poly], size: i128) {
        if !self.promises.tries_unit_strides || strides.iter().any(|stride| stride.degree() == 0) {
            return;
        }
        let ranks: Vec<_> =
            strides.iter().filter_map(|it| Some((self.rank(it.as_symbol()?)?, it))).collect();
        let with_rank = |wanted| ranks.iter().find(|(rank, _)| *rank == wanted);
        // The strides of other views lie side by side.
        if let Some((_, first)) = with_rank(FIRST_STRIDE_OFFSET)
            && size > 1
            && [-8, 8].iter().all(|gap| with_rank(FIRST_STRIDE_OFFSET + gap).is_none())
        {
            return self.guess_one_element(first, size);
        }
        let symbols = strides.iter().map(|stride| unit_of(stride, size).map(|(symbol, _)| symbol));
        let Some(symbols) = symbols.collect::<Option<Vec<_>>>() else { return };
        let is_tested = |index: &usize| self.hints.tested_strides.contains(&symbols[*index]);
        let (tested, others): (Vec<usize>, Vec<usize>) = (0..strides.len()).partition(is_tested);
        let is_declared = symbols.len() > 1 && symbols.iter().all(|&it| self.rank(it).is_some());
        let candidates = match tested.is_empty() {
            true if !is_declared => return,
            true => &others,
            false => &tested,
        };
        let last =
            candidates.iter().max_by_key(|&&index| (self.rank(symbols[index]), symbols[index]));
        self.guess_one_element(&strides[*last.expect("there are candidates")], size);
        // A whole view that moves by one more stride is a sliding window.
        if let (2.., &[slide]) = (tested.len(), &others[..]) {
            self.guess_one_element(&strides[slide], size);
        }
    }

    /// Guesses that the stride of a vector is one element, where LLVM would not try that itself:
    /// it counts bytes, or the nest has a version for contiguous views anyway.
    pub(super) fn guess_increment(&mut self, stride: &Poly, size: i128) {
        if stride.content() < size || !self.hints.tested_strides.is_empty() {
            self.guess_one_element(stride, size);
        }
    }

    fn guess_one_element(&mut self, stride: &Poly, size: i128) {
        let Some((symbol, value)) = unit_of(stride, size) else { return };
        let mut bounds = self.trace.loops.values().flat_map(|counted| &counted.bounds);
        if !bounds.any(|bound| bound.symbols().any(|used| used == symbol)) {
            self.hints.has_unit_strides = true;
            self.hints.has_byte_strides |= value > 1;
            self.hints.guess(symbol, value.into());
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

    /// Whether `symbol` lies where a Fortran descriptor has the stride of a later dimension.
    pub(super) fn is_later_stride(&self, symbol: Symbol) -> bool {
        let is_wide = self.algebra.interval(&symbol.into()).1 > i32::MAX.into();
        let distance = self.rank(symbol).map_or(0, |offset| offset - FIRST_STRIDE_OFFSET);
        is_wide && distance > 0 && distance % DIMENSION_BYTES == 0
    }

    /// The place of an invariant among the fields of its structure or the function's arguments.
    fn rank(&self, symbol: Symbol) -> Option<i128> {
        match *self.algebra.definition(symbol) {
            Definition::Load(ref address, _) => Some(address.offset()),
            Definition::Outer(value) if value.is_argument() => value
                .function()?
                .parameters()
                .iter()
                .position(|&own| own == value)
                .map(|index| index as i128),
            Definition::Outer(value) => self.field_offset(value, 0),
            _ => None,
        }
    }

    /// The offset that `value` was loaded from, perhaps on several paths.
    fn field_offset(&self, value: Value, merges: usize) -> Option<i128> {
        const MOST_MERGES: usize = 4;
        if value.opcode() == Some(Opcode::Phi) && merges < MOST_MERGES {
            return value.operands().find_map(|arm| self.field_offset(arm, merges + 1));
        }
        let address = value.address()?;
        let known = self.trace.terms.get(&address).map(|term| term.poly.offset());
        let is_field = address.gep_source_type().is_some_and(|ty| ty.is_int() && ty.bits() == 8);
        let constant = is_field.then(|| address.operand(1).as_int()).flatten();
        Some(known.unwrap_or(constant.unwrap_or(0).into()))
    }
}

/// The invariant that a stride in bytes is made of, and its value if the stride is `size`.
fn unit_of(stride: &Poly, size: i128) -> Option<(Symbol, i128)> {
    let in_elements = stride.divide_exactly(&size.into()).and_then(|it| it.as_symbol());
    in_elements.map(|symbol| (symbol, 1)).or(stride.as_symbol().map(|symbol| (symbol, size)))
}
