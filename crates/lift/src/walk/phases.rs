//! Phase accumulators: `phase += part; if (phase >= period) phase -= period, at++`.
//!
//! The phase is the remainder of a sum that rises steadily, and each carry is the rise of its
//! quotient. In those terms the carries of all iterations add up to one quotient.

use super::{Needs, Walker};
use crate::algebra::{Condition, Definition, Literal, Poly, Symbol};

impl Walker<'_, '_> {
    /// The part and the period, if a phi that is `current` gains `step` as such a phase does.
    pub(super) fn phase_of(&mut self, current: &Poly, step: &Poly) -> Option<(Poly, Poly)> {
        let next = current + step;
        let (symbol, test, yes, no) = self.algebra.first_piecewise(&next)?;
        let [room] = &self.algebra.as_conjunction(test)?[..] else { return None };
        let [yes, no] = [yes, no].map(|arm| next.replace(symbol, &arm));
        let sides = [(&yes, &no, room.clone()), (&no, &yes, room.negated_constraint())];
        sides.into_iter().find_map(|(wrapped, plain, excess)| {
            let (part, period) = (plain - current, plain - wrapped);
            let is_phase = !self.algebra.varies(&part)
                && !self.algebra.varies(&period)
                && !period.is_zero()
                && self.algebra.at_least_zero(wrapped) == self.algebra.at_least_zero(&excess);
            is_phase.then_some((part, period))
        })
    }

    /// The phase that starts as `start`, and what it takes to stay within its period.
    pub(super) fn phase(
        &mut self,
        start: &Poly,
        (part, period): &(Poly, Poly),
        iteration: &Poly,
    ) -> (Poly, Needs) {
        let claims = [start.clone(), period - start - 1, part.clone(), period - part - 1];
        let needs =
            claims.iter().fold(Needs::default(), |all, it| all.and(&self.need_at_least_zero(it)));
        let phase = self.algebra.remainder(&(start + part * iteration), period);
        self.phases.extend(phase.as_symbol().map(|symbol| (symbol, (part.clone(), needs.clone()))));
        (phase, needs)
    }

    /// One where `condition` holds and zero elsewhere, if it asks whether a phase wraps.
    pub(super) fn carry_in(&mut self, condition: Condition) -> Option<(Poly, Needs)> {
        let (Literal::AtLeastZero(test), ..) = self.algebra.decision(condition)? else {
            return None;
        };
        let phase = test.symbols().find(|symbol| self.phases.contains_key(symbol))?;
        let (part, needs) = self.phases[&phase].clone();
        let Definition::Remainder(sum, period) = self.algebra.definition(phase).clone() else {
            return None;
        };
        let wraps = self.algebra.at_least_zero(&(&part + phase - &period));
        let carry =
            self.algebra.quotient(&(&sum + part), &period) - self.algebra.quotient(&sum, &period);
        match condition {
            _ if condition == wraps => Some((carry, needs)),
            _ if condition == self.algebra.not(wraps) => Some((-carry + 1, needs)),
            _ => None,
        }
    }

    /// `poly` with each varying remainder as what its quotient leaves.
    pub(super) fn without_remainders(&mut self, poly: &Poly) -> Poly {
        poly.map(|symbol| match self.algebra.definition(symbol).clone() {
            Definition::Remainder(sum, period) if self.algebra.varies(&sum) => {
                &sum - self.algebra.quotient(&sum, &period) * &period
            }
            _ => symbol.into(),
        })
    }

    /// An invariant and a multiple of a quotient, if `step` is the first and the rise of the second.
    pub(super) fn carries_in(&mut self, step: &Poly, counter: Symbol) -> Option<(Poly, Poly)> {
        let is_quotient = |it: &Symbol| {
            matches!(self.algebra.definition(*it), Definition::Quotient(..))
                && self.algebra.symbol_varies(*it)
        };
        let quotients: Vec<Symbol> = step.symbols().filter(is_quotient).collect();
        quotients.into_iter().find_map(|quotient| {
            let carried = -step.slope(quotient) * quotient;
            let later = self.algebra.substitute(&carried, counter, &(Poly::from(counter) + 1));
            let whole = step - later + &carried;
            (!self.algebra.varies(&whole)).then_some((whole, carried))
        })
    }
}
