//! Pointers and sizes that the outermost loop keeps in memory, as when it swaps two vectors.
//!
//! Such a cell is followed like a phi: it holds what it held before the nest, or alternates
//! between that and one other value. Its stores leave the model; the guard makes the last one.

use heddle_llvm::Value;

use super::{Term, Walker, at_point};
use crate::algebra::{Condition, Poly, Symbol, width};

/// What one iteration does to a cell.
#[derive(Clone, Default)]
pub(crate) struct Cell {
    /// The first load, if one comes before the stores, and what it is guessed to give.
    pub entry: Option<(Value, Term)>,
    /// The last store so far, and its value.
    pub exit: Option<(Value, Term)>,
}

impl Walker<'_, '_> {
    /// Whether `store` writes a cell.
    pub(super) fn store_cell(&mut self, store: Value) -> bool {
        let (value, pointer) = (store.operand(0), store.operand(1));
        let is_certain = self.place.loops.len() == 1 && self.place.condition == Condition::TRUE;
        if !is_certain
            || !super::is_integer(value.ty())
            || width(value.ty()) != 64
            || !super::is_integer(pointer.ty())
        {
            return false;
        }
        let (address, term) = (self.term(pointer), self.term(value));
        if self.algebra.varies(&address.poly) {
            return false;
        }
        let first = self.trace.early_iterations(self.algebra, &self.place.loops).remove(0);
        let second = at_point(self.algebra, &term.poly, &first);
        if !self.hints.cells.contains_key(&address.poly) && !self.algebra.varies(&second) {
            self.hints.cells.insert(address.poly.clone(), Some(second));
            self.hints.are_new = true;
        }
        if self.hints.cells.get(&address.poly).is_none_or(Option::is_none) {
            return false;
        }
        self.trace.cells.entry(address.poly).or_default().exit =
            Some((store, term.needing(&address.needs)));
        true
    }

    /// What `load` gives, if it reads a cell.
    pub(super) fn load_cell(&mut self, load: Value, address: &Poly) -> Option<Term> {
        let second = self.hints.cells.get(address)?.clone().filter(|_| width(load.ty()) == 64)?;
        let cell = self.trace.cells.entry(address.clone()).or_default().clone();
        let term = match cell.exit.or(cell.entry) {
            Some((_, term)) => term,
            None => {
                let (first, counter) = (self.hoisted(load, address), *self.place.loops.first()?);
                let second = self.algebra.converted(&second, load.ty())?;
                let iteration = Poly::from(counter) - &self.trace.loops[&counter].first;
                let term = Term { poly: self.alternating(&iteration, first.poly, second), ..first };
                self.trace.cells[address].entry = Some((load, term.clone()));
                term
            }
        };
        let poly = self.trace.seen_from(self.algebra, &term.poly, &self.place.loops);
        let poly = self.algebra.converted(&poly, load.ty())?;
        self.trace.forwarded.insert(load);
        Some(Term { poly, is_exact: false, ..term })
    }

    /// Proves the guess for each cell, or gives the cell up in the next walk.
    pub(super) fn check_cells(&mut self, counter: Symbol) {
        for (address, Cell { entry, exit }) in self.trace.cells.clone() {
            let is_right = exit.is_some_and(|(_, exit)| {
                self.commit(&exit.needs);
                let is_computable = self
                    .algebra
                    .leaves(&exit.poly)
                    .into_iter()
                    .all(|leaf| leaf == counter || !self.algebra.symbol_varies(leaf));
                is_computable
                    && entry.is_none_or(|(load, entry)| {
                        self.commit(&entry.needs);
                        let next = self.algebra.substitute(
                            &entry.poly,
                            counter,
                            &(Poly::from(counter) + 1),
                        );
                        self.algebra.converted(&exit.poly, load.ty()) == Some(next)
                    })
            });
            if !is_right {
                self.hints.cells.insert(address, None);
                self.hints.are_new = true;
            }
        }
    }

    /// `even` in even iterations and `odd` in the others.
    pub(super) fn alternating(&mut self, iteration: &Poly, even: Poly, odd: Poly) -> Poly {
        let parity = self.algebra.remainder(iteration, &2.into());
        if (&odd - &even).degree() == 0
            || self.algebra.base(&even).is_some_and(|base| self.algebra.base(&odd) == Some(base))
        {
            return &even + (odd - &even) * parity;
        }
        let is_odd = self.algebra.at_least_zero(&(parity - 1));
        self.algebra.choice(is_odd, odd, even)
    }
}
