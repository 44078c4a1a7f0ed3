//! Values that go round a few invariants, as the pointers of swapped buffers do.

use num_integer::Integer;

use super::{NeedKind, Term, Trace, Walker};
use crate::algebra::{Algebra, Definition, Poly, Symbol};

/// The most values in one rotation.
pub(crate) const LONGEST_PERIOD: usize = 4;

impl Walker<'_, '_> {
    /// `term` as it is in the first iteration, if it holds sizes that go round with their buffers.
    /// Those are assumed to be equal.
    pub(super) fn settled(&mut self, term: Term) -> Term {
        let is_choice = |symbol: &Symbol| match self.algebra.definition(*symbol) {
            Definition::Choice(_, yes, _) => yes.degree() > 0,
            _ => false,
        };
        let periods = term
            .poly
            .symbols()
            .filter(is_choice)
            .filter_map(|symbol| Some((symbol, self.trace.period_of(self.algebra, symbol)?)));
        let rotating: Vec<(Symbol, usize)> = periods.filter(|(_, period)| *period > 1).collect();
        let Some(period) = rotating.iter().map(|(_, period)| *period).reduce(|a, b| a.lcm(&b))
        else {
            return term;
        };
        let (&counter, outermost) = self.trace.loops.first().expect("a rotation has a loop");
        let first = outermost.first.clone();
        let turns = (0..period as i128).map(|turn| {
            rotating.iter().fold(term.poly.clone(), |poly, &(symbol, _)| {
                poly.replace(
                    symbol,
                    &self.algebra.substitute(&symbol.into(), counter, &(&first + turn)),
                )
            })
        });
        let turns: Vec<Poly> = turns.collect();
        if turns.iter().any(|turn| self.algebra.varies(&(turn - &turns[0]))) {
            return term;
        }
        let needs = turns[1..].iter().fold(term.needs.clone(), |needs, turn| {
            needs.and(&self.need(NeedKind::Same(turn - &turns[0], 0.into())))
        });
        Term { poly: turns[0].clone(), needs, ..term }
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

impl Trace {
    /// After how many iterations of the outermost loop `symbol` repeats, if nothing else moves it.
    pub fn period_of(&self, algebra: &Algebra, symbol: Symbol) -> Option<usize> {
        let (&counter, _) = self.loops.first()?;
        match algebra.definition(symbol) {
            _ if !algebra.symbol_varies(symbol) => Some(1),
            Definition::Remainder(count, modulus) if !algebra.varies(&(count - counter)) => {
                usize::try_from(modulus.as_constant()?)
                    .ok()
                    .filter(|&period| period <= LONGEST_PERIOD)
            }
            Definition::Choice(test, yes, no) => {
                let parts = [algebra.polys_of(*test), vec![yes.clone(), no.clone()]].concat();
                parts.iter().flat_map(Poly::symbols).try_fold(1, |period: usize, part| {
                    Some(period.lcm(&self.period_of(algebra, part)?))
                })
            }
            _ => None,
        }
    }
}
