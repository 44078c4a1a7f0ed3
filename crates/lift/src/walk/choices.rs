//! The terms of selects, minima and maxima.

use heddle_llvm::{Opcode, Value};

use super::{NeedKind, Needs, Term, Truth, Walker};
use crate::algebra::{Algebra, Condition, Definition, Poly, signed, width};

impl Walker<'_, '_> {
    pub(super) fn selected(&mut self, test: Truth, yes: Term, no: Term) -> Option<Term> {
        let is_exact = yes.is_exact && no.is_exact;
        if yes.poly == no.poly {
            return Some(Term { is_exact, ..yes.needing(&no.needs) });
        }
        let plain = self.without_equalities(test.condition);
        if let Some(parity) = self.algebra.parity_in(plain.condition).filter(|_| {
            !self.algebra.varies(&(&yes.poly - &no.poly))
                && self.algebra.base(&yes.poly) == self.algebra.base(&no.poly)
        }) {
            let needs = test.needs.and(&plain.needs).and(&yes.needs).and(&no.needs);
            return Some(Term { poly: &no.poly + (yes.poly - &no.poly) * parity, is_exact, needs });
        }
        let jump = &yes.poly - &no.poly;
        if !self.algebra.varies(&jump)
            && let Some((carry, wraps)) = self.carry_in(plain.condition)
        {
            let needs = test.needs.and(&wraps).and(&yes.needs).and(&no.needs);
            return Some(Term { poly: no.poly + jump * carry, is_exact, needs });
        }
        let is_data = self.algebra.is_data(&yes.poly) || self.algebra.is_data(&no.poly);
        if is_data || self.algebra.data_in(plain.condition).is_some() {
            return None;
        }
        let holds = if self.outer_depth > 0 {
            self.algebra.simplify(plain.condition, &[])
        } else {
            self.simplify(plain.condition)
        };
        let fails = self.algebra.not(holds);
        let needs = test.needs.and(&plain.needs);
        // Peeling leaves `j == 0 ? p : p + j`, where one arm is right in both cases.
        if self.algebra.condition_varies(holds) {
            for (special, general) in [(holds, &no), (fails, &yes)] {
                if self.vanishes(&(&yes.poly - &no.poly), special) {
                    return Some(Term {
                        poly: general.poly.clone(),
                        is_exact,
                        needs: needs.and(&yes.needs).and(&no.needs),
                    });
                }
            }
        }
        let needs = needs
            .and(&self.needed_under(&yes.needs, holds))
            .and(&self.needed_under(&no.needs, fails));
        Some(Term { poly: self.algebra.choice(holds, yes.poly, no.poly), is_exact, needs })
    }

    /// Whether `poly` is zero wherever `condition` holds at the current place.
    fn vanishes(&mut self, poly: &Poly, condition: Condition) -> bool {
        let known = self.trace.known_at(self.algebra, &self.place);
        let is_zero = |algebra: &mut Algebra, poly: &Poly| {
            algebra.is_affine(poly)
                && [poly - 1, -poly - 1].into_iter().all(|excess| {
                    algebra.is_impossible(condition, &[&known[..], &[excess]].concat())
                })
        };
        is_zero(self.algebra, poly)
            || self.algebra.by_invariant(poly).iter().all(|factor| is_zero(self.algebra, factor))
    }

    /// `needs`, with their claims confined to where `condition` holds.
    pub(super) fn needed_under(&mut self, needs: &Needs, condition: Condition) -> Needs {
        needs.iter().filter(|_| condition != Condition::FALSE).fold(Needs::default(), |all, id| {
            let need = &self.trace.needs[id];
            match need.kind {
                NeedKind::Holds { under, claim }
                    if self.place.loops.starts_with(&need.place.loops)
                        && self.algebra.condition_varies(claim) =>
                {
                    let under = self.algebra.and(under, condition);
                    all.and(&self.need(NeedKind::Holds { under, claim }))
                }
                _ => all.and(&Needs::of(id)),
            }
        })
    }

    pub(super) fn intrinsic(&mut self, call: Value) -> Option<Term> {
        let name = call.intrinsic_name()?;
        let name = name.strip_prefix("llvm.")?;
        if name == "threadlocal.address" {
            return Some(Term::exact(self.algebra.symbol(Definition::Outer(call.operand(0)))));
        }
        let (read, sign): (fn(&mut Self, Value) -> _, _) = match name {
            "smin" => (Self::signed, 1),
            "umin" => (Self::unsigned, 1),
            "smax" | "abs" => (Self::signed, -1),
            "umax" | "usub.sat" => (Self::unsigned, -1),
            _ => return None,
        };
        let a = read(self, call.operand(0))?;
        let b = if name == "abs" {
            Term { poly: -&a.poly, ..a.clone() }
        } else {
            read(self, call.operand(1))?
        };
        let needs = a.needs.and(&b.needs);
        let (a, b) =
            if name == "usub.sat" { (a.poly - b.poly, 0.into()) } else { (a.poly, b.poly) };
        if self.algebra.is_data(&a) || self.algebra.is_data(&b) {
            return None;
        }
        let whole = self.whole_chunks.get(&call).copied().map(|whole| self.term(whole).poly);
        let mut term = Term::exact(0).needing(&needs);
        for (winner, loser) in [(&a, &b), (&b, &a)] {
            let margin = (loser - winner) * sign;
            // What is left of a slice after `i * n` elements is usually more than a chunk.
            let is_chunk =
                sign > 0 && !self.algebra.varies(winner) && self.has_variable_stride(loser);
            let is_usual = is_chunk
                || whole.as_ref() == Some(winner)
                || (sign < 0 && self.is_plain_size(winner, loser))
                // LLVM counts the trips of a loop that runs down to one with `n - min(n, 1)`.
                || (sign > 0 && *winner == 1.into() && self.is_plain_size(loser, winner));
            if is_usual {
                term.needs = needs.and(&self.need_at_least_zero(&margin));
            }
            let is_known = if self.outer_depth > 0 {
                self.algebra.proves(&[], &margin)
            } else {
                self.proves(&margin)
            };
            if is_usual || is_known {
                term.poly = winner.clone();
                return Some(self.in_signed_range(term, call));
            }
        }
        term.poly = self.algebra.min(a * sign, b * sign) * sign;
        Some(self.in_signed_range(term, call))
    }

    /// Whether `poly` falls as some counter rises, by an amount that only the run knows.
    fn has_variable_stride(&self, poly: &Poly) -> bool {
        self.algebra.by_varying(poly).iter().any(|(varying, factor)| match varying.factors() {
            &[only] => match self.algebra.definition(only) {
                Definition::Quotient(_, divisor) => divisor.degree() > 0,
                _ => factor.degree() > 0 && factor.sign() < 0,
            },
            _ => false,
        })
    }

    /// An unsigned result is exact only as far as the signed range reaches.
    fn in_signed_range(&self, term: Term, of: Value) -> Term {
        let is_exact =
            width(of.ty()) == 64 || self.algebra.interval(&term.poly).1 <= signed(width(of.ty())).1;
        Term { is_exact, ..term }
    }

    /// Whether `max(size, floor)` only keeps a size from being negative or a trip count from being
    /// zero, as compilers write it, and is no edge such as `max(k - 1, 0)` for a counter `k`.
    fn is_plain_size(&self, size: &Poly, floor: &Poly) -> bool {
        let is_counter = |leaf| match self.algebra.definition(leaf) {
            Definition::Outer(value) => value.opcode() == Some(Opcode::Phi),
            _ => false,
        };
        let is_floor =
            floor.as_constant().is_some_and(|floor| (0..=4).contains(&floor)) || *floor == -size;
        is_floor
            && !self.algebra.varies(size)
            && size.without_offset().as_symbol().is_some_and(|symbol| {
                floor.degree() == 0
                    || matches!(self.algebra.definition(symbol), Definition::Quotient(..))
            })
            && !self.algebra.leaves(size).into_iter().any(is_counter)
    }
}
