//! Pointers and sizes that the outermost loop keeps in memory, as when it swaps two vectors.
//!
//! Such a cell is followed like a phi: it goes round a few values, the first of which it held
//! before the nest. Its stores leave the model; the guard makes the last one.

use heddle_llvm::Value;

use super::{Term, Walker, at_point};
use crate::algebra::{Condition, Poly, Symbol, width};
use crate::model::LONGEST_PERIOD;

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
            self.hints.cells.insert(address.poly.clone(), Some(vec![second]));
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
        let later = self.hints.cells.get(address)?.clone().filter(|_| width(load.ty()) == 64)?;
        let cell = self.trace.cells.entry(address.clone()).or_default().clone();
        let term = match cell.exit.or(cell.entry) {
            Some((_, term)) => term,
            None => {
                let (first, counter) = (self.hoisted(load, address), *self.place.loops.first()?);
                let later = later.iter().map(|value| self.algebra.converted(value, load.ty()));
                let later: Vec<Poly> = later.collect::<Option<_>>()?;
                let iteration = Poly::from(counter) - &self.trace.loops[&counter].first;
                let term = Term { poly: self.rotating(&iteration, first.poly, &later), ..first };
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
            let is_right = exit.as_ref().is_some_and(|(_, exit)| {
                self.commit(&exit.needs);
                let is_computable = self
                    .algebra
                    .leaves(&exit.poly)
                    .into_iter()
                    .all(|leaf| leaf == counter || !self.algebra.symbol_varies(leaf));
                is_computable
                    && entry.is_none_or(|(load, entry)| {
                        self.commit(&entry.needs);
                        let next = self.algebra.converted(&exit.poly, load.ty());
                        next.is_some_and(|next| self.goes_round(&entry.poly, &next, counter))
                    })
            });
            if !is_right {
                let later = self.hints.cells[&address].clone().zip(exit);
                let longer = later.and_then(|(later, (_, exit))| {
                    self.longer_rotation(&later, &exit.poly, counter)
                });
                self.hints.cells.insert(address, longer);
                self.hints.are_new = true;
            }
        }
    }

    /// `later` with the value that `next` has once all of them have had their turn.
    pub(super) fn longer_rotation(
        &mut self,
        later: &[Poly],
        next: &Poly,
        counter: Symbol,
    ) -> Option<Vec<Poly>> {
        let turn = &self.trace.loops[&counter].first + later.len() as i128;
        let value = self.algebra.substitute(next, counter, &turn);
        let is_new = !self.algebra.varies(&value) && !later.contains(&value);
        (is_new && later.len() + 1 < LONGEST_PERIOD).then(|| [later, &[value]].concat())
    }

    /// `first` in the first iteration, then each of `later`, and so on around.
    pub(super) fn rotating(&mut self, iteration: &Poly, first: Poly, later: &[Poly]) -> Poly {
        let turn = self.algebra.remainder(iteration, &(later.len() as i128 + 1).into());
        if let [second] = later
            && ((second - &first).degree() == 0
                || self
                    .algebra
                    .base(&first)
                    .is_some_and(|base| self.algebra.base(second) == Some(base)))
        {
            return &first + (second - &first) * turn;
        }
        later.iter().zip(1..).fold(first, |earlier, (value, own): (_, i128)| {
            let is_reached = self.algebra.at_least_zero(&(&turn - own));
            self.algebra.choice(is_reached, value.clone(), earlier)
        })
    }

    /// Whether `next` in each iteration is what `current`, which rotates, is in the following one.
    pub(super) fn goes_round(&mut self, current: &Poly, next: &Poly, counter: Symbol) -> bool {
        /// A multiple of every period.
        const TURNS: i128 = 12;
        let first = self.trace.loops[&counter].first.clone();
        let repeats = [current, next].into_iter().all(|poly| {
            self.algebra.substitute(poly, counter, &(Poly::from(counter) + TURNS)) == *poly
        });
        repeats
            && (0..TURNS).all(|turn| {
                self.algebra.substitute(next, counter, &(&first + turn))
                    == self.algebra.substitute(current, counter, &(&first + turn + 1))
            })
    }
}
