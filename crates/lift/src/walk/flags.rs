//! Truth values that a loop carries, such as an iterator's "there is another element".

use heddle_llvm::{Loop, Value};

use super::{Edge, NeedKind, Needs, Truth, Walker, is_truth};
use crate::algebra::{Condition, Poly, Symbol};

impl Walker<'_, '_> {
    /// The truth of `phi`, which starts as `start`, if an earlier walk saw what it is afterwards.
    pub(super) fn lagging_flag(
        &mut self,
        phi: Value,
        start: Option<u64>,
        counter: Symbol,
        first: &Poly,
    ) -> Option<Truth> {
        let (later, start) = ((*self.hints.flags.get(&phi)?)?, Condition::constant(start? != 0));
        let at_first = self.algebra.substitute_in(later, counter, first);
        let agrees = if start == Condition::TRUE { at_first } else { self.algebra.not(at_first) };
        let follows = self.need(NeedKind::Recurrence(phi));
        if let Some(needs) = self.need_if_usual(agrees) {
            return Some(Truth { condition: later, needs: needs.and(&follows) });
        }
        let is_later = self.algebra.at_least_zero(&(Poly::from(counter) - first - 1));
        Some(Truth { condition: self.algebra.if_else(is_later, later, start), needs: follows })
    }

    /// The need for an invariant `claim`, if large sizes meet it.
    pub(super) fn need_if_usual(&mut self, claim: Condition) -> Option<Needs> {
        let is_usual = !self.algebra.condition_varies(claim) && self.path_of_large_sizes(claim)?.0;
        is_usual.then(|| self.need_condition(claim))
    }

    /// Proves each flag of `this` for the next iteration, or leaves a guess for the next walk.
    pub(super) fn check_flags(&mut self, this: Loop, counter: Symbol, back: &[Edge]) {
        for phi in this.header().phis().filter(|phi| is_truth(phi.ty()) && !back.is_empty()) {
            let known = self.hints.flags.get(&phi).copied();
            let current = self.trace.truths[&phi].clone();
            let is_data = self.algebra.data_in(current.condition).is_some();
            let is_guessed = current.needs.iter().any(
                |id| matches!(self.trace.needs[id].kind, NeedKind::Recurrence(own) if own == phi),
            );
            if !is_guessed && (known.is_some() || !is_data) {
                continue;
            }
            let next = self.incoming_truth(phi, back);
            if self.algebra.data_in(next.condition).is_some() && !is_guessed {
                continue;
            }
            let plain = self.without_equalities(next.condition);
            let later = match known.flatten() {
                Some(later) => {
                    let following = Poly::from(counter) + 1;
                    let expected = self.algebra.substitute_in(later, counter, &following);
                    let opposite = self.algebra.not(expected);
                    let differs = self.algebra.if_else(plain.condition, opposite, expected);
                    if self.simplify(differs) == Condition::FALSE {
                        self.prove_recurrence(phi, next.needs.and(&plain.needs));
                        continue;
                    }
                    None
                }
                None => {
                    let previous = Poly::from(counter) - 1;
                    Some(self.algebra.substitute_in(plain.condition, counter, &previous))
                }
            };
            self.hints.flags.insert(phi, later);
            self.hints.are_new = true;
        }
    }
}
