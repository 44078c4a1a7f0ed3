//! Red-black sweeps, which visit the cells where `i + j + colour` is even.
//!
//! `for (j = 1 + i % 2; j < n; j += 2)` has no affine start. But `i % 2` is `i - 2 * (i / 2)`, so a
//! counter `k` that starts at `-(i / 2)` gives `j = 1 + i + 2 * k`, and its lower bound is
//! `2 * k + i >= 0`.

use heddle_llvm::{Loop, Opcode, Value};

use super::{Needs, Term, Truth, Walker, incoming, is_integer, is_truth};
use crate::algebra::{Condition, Definition, Poly, Symbol};

/// How many `xor`s deep a low bit is followed.
const MOST_XORS: usize = 4;

impl Walker<'_, '_> {
    /// The first value for the counter of a loop with a phi that starts at a parity and moves by
    /// twice as much. Inside that loop, terms have the quotient in place of the parity.
    pub(super) fn open_parity(&mut self, start: &Poly, step: &Poly) -> Option<Poly> {
        let (parity, count) = self.only_parity(start)?;
        let sign = [1, -1].into_iter().find(|&sign| start.slope(parity) * (2 * sign) == *step)?;
        // `1 - i % 2` is `(i + 1) % 2`. Both colours then lean the same way.
        let count = count + i128::from(sign < 0);
        let half = self.algebra.quotient(&count, &2.into());
        let opened = (count - &half * 2) * sign + i128::from(sign < 0);
        self.open_parities.push((parity, opened));
        Some(-half)
    }

    /// `symbol` in terms of quotients, if it is an open parity or a quotient of one.
    pub(super) fn with_open_parities(&mut self, symbol: Symbol) -> Poly {
        if let Some((_, opened)) = self.open_parities.iter().find(|(open, _)| *open == symbol) {
            return opened.clone();
        }
        match self.algebra.definition(symbol).clone() {
            Definition::Quotient(dividend, divisor) if !self.open_parities.is_empty() => {
                let dividend = self.decided(&dividend);
                self.algebra.quotient(&dividend, &divisor)
            }
            _ => symbol.into(),
        }
    }

    /// That `condition` holds in odd and even rows, if it compares sizes give or take a parity, as
    /// the test does that skips an empty row of one colour.
    pub(super) fn for_both_parities(&mut self, condition: Condition) -> Option<Condition> {
        let mut always = Condition::TRUE;
        for room in self.algebra.as_conjunction(condition)? {
            let parities = &room - self.algebra.invariant_part(&room);
            let is_near_a_size = (&room - &parities).degree() > 0
                && parities.symbols().all(|symbol| self.count_of(symbol).is_some());
            let least = is_near_a_size.then(|| self.algebra.interval(&parities).0)?;
            let holds = self.algebra.at_least_zero(&(room - parities + least));
            always = self.algebra.and(always, holds);
        }
        Some(always)
    }

    /// `(i + j) % 2 == colour`, given the difference of its sides, as a test of one parity.
    pub(super) fn colour_test(&mut self, difference: &Term) -> Option<Truth> {
        let parity = difference.poly.symbols().find(|&it| self.count_of(it).is_some())?;
        let sign = difference.poly.slope(parity).as_constant().filter(|sign| sign.abs() == 1)?;
        let colour = Some(-&difference.poly * sign + parity).filter(|it| it.degree() > 0)?;
        let is_bit = self.need_bit(&colour)?;
        let differs = self.parity_of(&(colour + parity));
        let condition = self.algebra.at_least_zero(&-differs);
        Some(Truth { condition, needs: difference.needs.and(&is_bit) })
    }

    /// `value & mask`, if that is the parity of a function of the counters. LLVM turns a sum under
    /// such a mask into `xor`, and keeps the sign beside the low bit to test a signed remainder.
    pub(super) fn masked_parity(&mut self, value: Value, mask: u64) -> Option<Term> {
        let term = match mask {
            1 => self.low_bit(value, 0)?,
            _ if mask == 1 | 1 << 31 || mask == 1 | 1 << 63 => {
                let term = self.term(value);
                self.within(term, 0, i128::from(mask) - 2)?
            }
            _ => return None,
        };
        let moves = self.algebra.varies(&term.poly) && !self.algebra.is_data(&term.poly);
        moves.then(|| Term::exact(self.parity_of(&term.poly)).needing(&term.needs))
    }

    /// `a ^ b`, if one is a parity, and so the other presumably a colour.
    pub(super) fn flipped_parity(&mut self, a: Value, b: Value) -> Option<Term> {
        let (a, b) = (self.term(a), self.term(b));
        self.only_parity(&a.poly).or(self.only_parity(&b.poly))?;
        let are_bits = self.need_bit(&a.poly)?.and(&self.need_bit(&b.poly)?);
        let parity = self.parity_of(&(&a.poly + &b.poly));
        Some(Term::exact(parity).needing(&a.needs.and(&b.needs).and(&are_bits)))
    }

    /// The value in `iteration` of a phi that alternates between `lower` and the next number.
    pub(super) fn alternating(
        &mut self,
        start: &Term,
        lower: i128,
        iteration: &Poly,
    ) -> Option<Term> {
        let is_bit = self.need_bit(&(&start.poly - lower))?;
        let parity = self.parity_of(&(&start.poly - lower + iteration));
        Some(Term::exact(parity + lower).needing(&start.needs.and(&is_bit)))
    }

    /// The truth in `iteration` of a flag that is `start` at first, and is negated each time.
    pub(super) fn toggled_flag(&mut self, start: Value, iteration: &Poly) -> Option<Truth> {
        // The loop has no bounds yet, so its start is read from outside.
        let counter = self.place.loops.pop();
        let start = self.low_bit(start, 0);
        self.place.loops.extend(counter);
        let start = start.filter(|it| !self.algebra.is_data(&it.poly))?;
        let parity = self.parity_of(&(start.poly + iteration));
        Some(Truth { condition: self.algebra.at_least_zero(&(parity - 1)), needs: start.needs })
    }

    /// A term with the same lowest bit as `value`.
    fn low_bit(&mut self, value: Value, xors: usize) -> Option<Term> {
        if is_truth(value.ty()) {
            if value.opcode() == Some(Opcode::Trunc) {
                return self.low_bit(value.operand(0), xors);
            }
            let truth = self.truth(value);
            return self.selected(truth, Term::exact(1), Term::exact(0));
        }
        is_integer(value.ty()).then_some(())?;
        let operands = match value.opcode() {
            Some(Opcode::Xor | Opcode::Add | Opcode::Sub) if xors < MOST_XORS => 2,
            Some(Opcode::Trunc | Opcode::SExt | Opcode::ZExt) => 1,
            _ => 0,
        };
        let term = self.term(value);
        if operands == 0 || !self.algebra.is_data(&term.poly) {
            return Some(term);
        }
        (0..operands).try_fold(Term::exact(0), |sum, index| {
            let part = self.low_bit(value.operand(index), xors + 1)?;
            Some(Term { poly: &sum.poly + &part.poly, ..sum.needing(&part.needs) })
        })
    }

    fn need_bit(&mut self, poly: &Poly) -> Option<Needs> {
        if self.algebra.is_data(poly) {
            return None;
        }
        Some(self.need_at_least_zero(poly).and(&self.need_at_least_zero(&(-poly + 1))))
    }

    /// `poly % 2` in one spelling: signs do not matter, and a parity within stands for its count.
    fn parity_of(&mut self, poly: &Poly) -> Poly {
        let flat = poly.map(|symbol| self.count_of(symbol).unwrap_or_else(|| symbol.into()));
        let odd = flat.terms().map(|(monomial, factor)| (monomial.clone(), factor.rem_euclid(2)));
        self.algebra.remainder(&odd.collect(), &2.into())
    }

    /// The parity that is all that varies in `poly`, and what it is the parity of.
    fn only_parity(&self, poly: &Poly) -> Option<(Symbol, Poly)> {
        let parity = poly.symbols().find(|&it| self.count_of(it).is_some())?;
        let is_alone = !self.algebra.varies(&poly.replace(parity, &0.into()));
        is_alone.then_some((parity, self.count_of(parity)?))
    }

    /// The function of the counters that `symbol` is the parity of.
    fn count_of(&self, symbol: Symbol) -> Option<Poly> {
        let Definition::Remainder(count, modulus) = self.algebra.definition(symbol) else {
            return None;
        };
        (*modulus == 2.into() && self.algebra.varies(count) && self.algebra.is_affine(count))
            .then(|| count.clone())
    }
}

/// The lower of two neighbours between which `phi` seems to alternate, as `3 - phi` or `phi ^ 1`.
pub(super) fn lower_of_alternation(phi: Value, this: Loop, start: &Poly) -> Option<i128> {
    let next = incoming(phi, this.latch()?);
    let sum = match next.opcode()? {
        Opcode::Sub if next.operand(1) == phi => next.operand(0).as_int()?,
        Opcode::Xor if next.operand(0) == phi => {
            next.operand(1).as_int().filter(|bits| [1, 3].contains(bits))?
        }
        _ => return None,
    };
    let lower = i128::from(sum / 2);
    let may_start = start.as_constant().is_none_or(|it| it == lower || it == lower + 1);
    ([1, 3, 5].contains(&sum) && may_start).then_some(lower)
}
