//! Pointers and sizes that the outermost loop keeps in memory, as when it swaps two vectors.
//!
//! Such a cell is followed like a phi: it goes round a few values, the first of which it held
//! before the nest. Its stores leave the model, and the guard makes the last one.

use heddle_llvm::{Type, Value};

use super::{Term, Walker, at_point, is_integer};
use crate::algebra::{Condition, Poly, Symbol, width};
use crate::survey::is_transfer;

/// The size of a cell.
const WORD: u64 = 8;
/// A longer copy is one of data, and none of an object that owns buffers.
const MOST_BYTES: u64 = 128;

/// What one iteration does to a cell.
#[derive(Clone, Default)]
pub(crate) struct Cell {
    /// What the first load is guessed to give, if one comes before the stores.
    entry: Option<(Type, Term)>,
    /// The last store so far, and its value.
    pub exit: Option<(Value, Type, Term)>,
    pub stores: usize,
    /// Whether this walk is the first to meet it.
    is_new: bool,
}

impl Walker<'_, '_> {
    /// Whether `instruction` writes cells, and nothing else.
    pub(super) fn writes_cells(&mut self, instruction: Value) -> bool {
        if self.trace.is_sequence
            || self.place.loops.len() != 1
            || self.place.condition != Condition::TRUE
            || !instruction.may_write_memory()
        {
            return false;
        }
        let words = match instruction.address() {
            Some(pointer) => {
                self.stored_word(instruction.operand(0), pointer).map(|word| vec![word])
            }
            None => is_transfer(instruction).then(|| self.transferred_words(instruction)).flatten(),
        };
        let Some(words) = words else { return false };
        if words.iter().any(|(address, ..)| self.hints.cells.get(address) == Some(&None)) {
            return false;
        }
        let first = self.trace.early_iterations(self.algebra, &self.place.loops).remove(0);
        let seconds: Vec<Poly> =
            words.iter().map(|(_, _, term)| at_point(self.algebra, &term.poly, &first)).collect();
        if seconds.iter().any(|second| self.algebra.varies(second)) {
            return false;
        }
        for ((address, ty, term), second) in words.into_iter().zip(seconds) {
            let cell = self.trace.cells.entry(address.clone()).or_default();
            cell.is_new |= !self.hints.cells.contains_key(&address);
            if cell.is_new {
                self.hints.cells.insert(address, Some(vec![second]));
                self.hints.are_new = true;
            }
            (cell.exit, cell.stores) = (Some((instruction, ty, term)), cell.stores + 1);
        }
        true
    }

    /// What `load` gives as a `ty`, if it reads a cell.
    pub(super) fn load_cell(&mut self, load: Value, ty: Type, address: &Poly) -> Option<Term> {
        let later = self.hints.cells.get(address)?.clone().filter(|_| width(ty) == 64)?;
        let cell = self.trace.cells.entry(address.clone()).or_default().clone();
        let term = match cell.exit.map(|(_, ty, term)| (ty, term)).or(cell.entry) {
            Some((_, term)) => term,
            None => {
                let (first, counter) =
                    (self.hoisted(load, ty, address), *self.place.loops.first()?);
                let later = later.iter().map(|value| self.algebra.converted(value, ty));
                let later: Vec<Poly> = later.collect::<Option<_>>()?;
                let iteration = Poly::from(counter) - &self.trace.loops[&counter].first;
                let term = Term { poly: self.rotating(&iteration, first.poly, &later), ..first };
                self.trace.cells[address].entry = Some((ty, term.clone()));
                term
            }
        };
        let poly = self.trace.seen_from(self.algebra, &term.poly, &self.place.loops);
        let poly = self.algebra.converted(&poly, ty)?;
        self.trace.forwarded.insert(load);
        Some(Term { poly, is_exact: false, ..term })
    }

    /// Proves the guess for each cell, or leaves a better one, or none, for the next walk.
    pub(super) fn check_cells(&mut self, counter: Symbol) {
        for (address, Cell { entry, exit, .. }) in self.trace.cells.clone() {
            let exit = exit.map(|(_, _, term)| term);
            let is_right = exit.as_ref().is_some_and(|exit| {
                self.commit(&exit.needs);
                let is_computable = self
                    .algebra
                    .leaves(&exit.poly)
                    .into_iter()
                    .all(|leaf| leaf == counter || !self.algebra.symbol_varies(leaf));
                is_computable
                    && entry.is_none_or(|(ty, entry)| {
                        self.commit(&entry.needs);
                        let next = self.algebra.converted(&exit.poly, ty);
                        next.is_some_and(|next| self.goes_round(&entry.poly, &next, counter))
                    })
            });
            if !is_right {
                let later = self.hints.cells[&address].clone().zip(exit);
                let longer = later
                    .and_then(|(later, exit)| self.longer_rotation(&later, &exit.poly, counter));
                self.hints.cells.insert(address, longer);
                self.hints.are_new = true;
            }
        }
    }

    fn stored_word(&mut self, value: Value, pointer: Value) -> Option<(Poly, Type, Term)> {
        let address = self
            .fixed_address(pointer)
            .filter(|_| is_integer(value.ty()) && width(value.ty()) == 64)?;
        Some((address.poly, value.ty(), self.whole_term(value).needing(&address.needs)))
    }

    /// The words of a copy that is part of a swap, or of the `memset` that empties a moved vector.
    fn transferred_words(&mut self, call: Value) -> Option<Vec<(Poly, Type, Term)>> {
        let bytes =
            call.operand(2).as_bits().filter(|bytes| bytes % WORD == 0 && *bytes <= MOST_BYTES)?;
        let (target, source) = (self.fixed_address(call.operand(0))?, call.operand(1));
        let is_copy = source.ty().is_pointer();
        let is_chained = |other: Value| {
            is_transfer(other)
                && (other.operand(0) == source || other.operand(1) == call.operand(0))
        };
        let is_part = match is_copy {
            true => call.block()?.instructions().any(is_chained),
            false => source.is_null() && self.hints.cells.contains_key(&target.poly),
        };
        let source = if is_copy && is_part { Some(self.fixed_address(source)?) } else { None };
        let ty = call.context().int_type(64);
        let words = (0..bytes).step_by(WORD as usize).map(i128::from).map(|offset| {
            let value = source.as_ref().map_or(Term::exact(0), |source| {
                let address = &source.poly + offset;
                self.load_cell(call, ty, &address)
                    .unwrap_or_else(|| self.hoisted(call, ty, &address))
                    .needing(&source.needs)
            });
            (&target.poly + offset, ty, value.needing(&target.needs))
        });
        is_part.then(|| words.collect())
    }

    fn fixed_address(&mut self, pointer: Value) -> Option<Term> {
        is_integer(pointer.ty())
            .then(|| self.term(pointer))
            .filter(|address| !self.algebra.varies(&address.poly))
    }
}
