//! Loads that may steer the nest: sizes and pointers at fixed addresses, and row tables.

use heddle_llvm::{Opcode, Type, Value};

use super::{NeedKind, Needs, Term, Walker, at_point, condition_at_point};
use crate::algebra::{Condition, Definition, Poly};

impl Walker<'_, '_> {
    pub(super) fn load(&mut self, load: Value) -> Option<Term> {
        if load.is_volatile() || load.is_atomic() || self.hints.varying_loads.contains(&load) {
            return None;
        }
        let address = self.term(load.address()?);
        if self.outer_depth > 0 {
            return self.earlier_load(load, address);
        }
        if !self.algebra.varies(&address.poly) {
            let term = self
                .load_cell(load, load.ty(), &address.poly)
                .unwrap_or_else(|| self.hoisted(load, load.ty(), &address.poly));
            return Some(term.needing(&address.needs));
        }
        let table = self.algebra.base(&address.poly)?;
        let is_swapped = matches!(self.algebra.definition(table), Definition::Choice(..));
        if !self.algebra.is_affine(&if is_swapped {
            &address.poly - table
        } else {
            address.poly.clone()
        }) {
            return None;
        }
        if load.ty().is_pointer() {
            let row = self.algebra.symbol(Definition::Row(address.poly.clone()));
            let is_stable = self.need(NeedKind::Row { load, address: address.poly });
            return Some(Term::exact(row).needing(&address.needs).needing(&is_stable));
        }
        // An integer beside a row's pointer is taken for its length.
        if !self.tables.contains(&load.address()?.underlying_object()) {
            return None;
        }
        Some(self.same_in_all_rows(load, &address.poly, None)?.needing(&address.needs))
    }

    /// `end - begin` of a row is its length, which is assumed to be that of every row.
    pub(super) fn with_equal_rows(&mut self, term: Term) -> Term {
        let rows = term.poly.symbols().filter_map(|symbol| match self.algebra.definition(symbol) {
            Definition::Row(address) => Some((symbol, address.clone())),
            _ => None,
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|(_, address)| address.offset());
        let [(begin, begin_at), (end, end_at)] = &rows[..] else { return term };
        let load = term.needs.iter().find_map(|id| match &self.trace.needs[id].kind {
            NeedKind::Row { load, address } if address == end_at => Some(*load),
            _ => None,
        });
        let cancels = (term.poly.slope(*begin) + term.poly.slope(*end)).is_zero();
        let distance = (begin_at - end_at).as_constant().filter(|_| cancels);
        let length = load
            .zip(distance)
            .and_then(|(load, minus)| self.same_in_all_rows(load, end_at, Some(minus)));
        match length {
            Some(length) => Term {
                poly: term.poly.replace(*end, &(length.poly + *begin)),
                is_exact: false,
                needs: term.needs.and(&length.needs),
            },
            None => term,
        }
    }

    /// What it takes for a phi that starts as `start` to be the row `later` throughout, where
    /// `at_first` is that row in the first iteration. Compilers carry `a[i - 1]` over like this.
    pub(super) fn is_first_row(
        &mut self,
        at_first: &Poly,
        start: &Term,
        later: &Poly,
    ) -> Option<Needs> {
        let [first, address] =
            [at_first, later].map(|row| match self.algebra.definition(row.as_symbol()?) {
                Definition::Row(address) => Some(address.clone()),
                _ => None,
            });
        let (first, address, symbol) = (first?, address?, start.poly.as_symbol()?);
        let load = match self.algebra.definition(symbol) {
            Definition::Outer(load) if load.address().is_some() => *load,
            Definition::Load(..) => {
                start.needs.iter().find_map(|id| match self.trace.needs[id].kind {
                    NeedKind::Hoist { load, symbol: hoisted } if hoisted == symbol => Some(load),
                    _ => None,
                })?
            }
            _ => return None,
        };
        if self.algebra.varies(&first) || !self.contents.contains_key(&(first.clone(), load.ty())) {
            return None;
        }
        let loaded = Some(self.hoisted(load, load.ty(), &first))
            .filter(|loaded| loaded.poly == start.poly)?;
        Some(loaded.needs.and(&start.needs).and(&self.need(NeedKind::Row { load, address })))
    }

    /// The field at `address`, less the one `minus` bytes further, in an early row.
    fn same_in_all_rows(
        &mut self,
        load: Value,
        address: &Poly,
        minus: Option<i128>,
    ) -> Option<Term> {
        let early = self.trace.early_iterations(self.algebra, &self.place.loops);
        let point = early.into_iter().find(|point| {
            let is_reached = condition_at_point(self.algebra, self.place.condition, point);
            is_reached != Condition::FALSE
        })?;
        let first = at_point(self.algebra, address, &point);
        let mut term = self.hoisted(load, load.ty(), &first);
        if let Some(minus) = minus {
            let other = self.hoisted(load, load.ty(), &(first + minus));
            term = Term { poly: &term.poly - &other.poly, ..term.needing(&other.needs) };
        }
        let is_uniform = self.need(NeedKind::Uniform {
            load,
            address: address.clone(),
            minus,
            value: term.poly.clone(),
        });
        Some(term.needing(&is_uniform))
    }

    pub(super) fn hoisted(&mut self, load: Value, ty: Type, address: &Poly) -> Term {
        let symbol = self.algebra.symbol(Definition::Load(address.clone(), ty));
        let own = Term::exact(symbol).needing(&self.need(NeedKind::Hoist { load, symbol }));
        self.shared(address, ty, own)
    }

    /// A load from before the region.
    fn earlier_load(&mut self, load: Value, address: Term) -> Option<Term> {
        let pointer = load.address()?;
        let symbol = self.algebra.symbol(Definition::Outer(load));
        let is_overwritten = |user: &Value| {
            user.opcode() == Some(Opcode::Store)
                && user.address() == Some(pointer)
                && user.function() == load.function()
                && !self.survey.dominators.value_dominates(*user, load)
        };
        if pointer.is_constant() && !pointer.is_global_variable()
            || !pointer.users().iter().any(is_overwritten)
        {
            return Some(self.shared(&address.poly, load.ty(), Term::exact(symbol)));
        }
        None
    }

    /// Loads of one address usually agree, and the model is far simpler with one symbol for them.
    pub(super) fn shared(&mut self, address: &Poly, ty: Type, own: Term) -> Term {
        let first =
            self.contents.entry((address.clone(), ty)).or_insert_with(|| own.clone()).clone();
        if first.poly == own.poly {
            return self.guessed(own);
        }
        let is_same = self.need(NeedKind::Same(first.poly.clone(), own.poly));
        self.guessed(first.needing(&own.needs).needing(&is_same))
    }
}
