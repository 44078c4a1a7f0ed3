//! The terms of integers and pointers.
//!
//! Sums, products and truncations are right modulo the width with no assumption. Whatever looks at
//! the sign or the high bits needs the polynomial to lie in range.

use heddle_llvm::{Opcode, TypeKind, Value};

use super::odometers::Division;
use super::{Edge, Needs, Term, Truth, Walker, incoming, is_integer, is_truth};
use crate::algebra::{Definition, Poly, Symbol, signed, width};

/// How many instructions before the region are looked through.
pub(super) const MOST_OUTER_DEPTH: usize = 24;
/// Values of 64 bits count as in range up to here, so that the guard's own sums cannot overflow.
const WIDE_LIMIT: i128 = 1 << 62;

impl Walker<'_, '_> {
    /// The term of `value` at the current place.
    pub(super) fn term(&mut self, value: Value) -> Term {
        let term = self.whole_term(value);
        if term.poly.as_symbol().is_none_or(|symbol| self.algebra.is_counter(symbol))
            || !is_packed(value)
            || self.algebra.is_data(&term.poly)
        {
            return term;
        }
        let (term, half) = (self.settled(term), Poly::from(1 << 32));
        let (high, low) =
            (self.algebra.quotient(&term.poly, &half), self.algebra.remainder(&term.poly, &half));
        Term { poly: high * half + low, ..term }
    }

    /// The same, without taking apart a pair of `int`s.
    pub(super) fn whole_term(&mut self, value: Value) -> Term {
        if let Some(term) = self.trace.terms.get(&value) {
            let term = term.clone();
            let poly = self.trace.seen_from(self.algebra, &term.poly, &self.place.loops);
            return Term {
                poly: if self.outer_depth > 0 { poly } else { self.decided(&poly) },
                ..term
            };
        }
        let term = if let Some(constant) = value.as_int() {
            Term::exact(i128::from(constant))
        } else if value.is_undefined() && !value.ty().is_pointer() {
            Term::exact(0)
        } else {
            self.outer_depth += 1;
            let expanded =
                (self.outer_depth < MOST_OUTER_DEPTH).then(|| self.evaluate(value)).flatten();
            self.outer_depth -= 1;
            expanded.unwrap_or_else(|| {
                let symbol = self.algebra.symbol(Definition::Outer(value));
                self.guessed(Term::exact(symbol))
            })
        };
        self.trace.terms.insert(value, term.clone());
        term
    }

    /// `term`, or the value that its symbol is guessed to have.
    pub(super) fn guessed(&mut self, term: Term) -> Term {
        let guess = term.poly.as_symbol().and_then(|symbol| self.hints.values.get(&symbol));
        let Some(guess) = guess.cloned() else { return term };
        let error = &term.poly - &guess;
        let needs = self.need_at_least_zero(&error).and(&self.need_at_least_zero(&-error));
        Term { poly: guess, ..term.needing(&needs) }
    }

    pub(super) fn data(&mut self, instruction: Value) -> Term {
        Term::exact(self.algebra.symbol(Definition::Data(instruction)))
    }

    /// The term of an instruction or constant expression, unless it is best seen as one symbol.
    pub(super) fn evaluate(&mut self, value: Value) -> Option<Term> {
        let opcode = value.opcode().or(value.const_opcode())?;
        let is_operand = |operand: Value| is_integer(operand.ty()) || is_truth(operand.ty());
        if !matches!(opcode, Opcode::Call | Opcode::ExtractValue)
            && !value.operands().all(is_operand)
        {
            return None;
        }
        let bits = width(value.ty());
        let operand = |index| value.operand(index);
        let term = match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Mul => self.arithmetic(
                opcode,
                operand(0),
                operand(1),
                value.is_instruction() && value.has_nsw(),
            )?,
            Opcode::Or if value.is_disjoint_or() => {
                self.arithmetic(Opcode::Add, operand(0), operand(1), true)?
            }
            Opcode::Xor if operand(1).as_int() == Some(-1) => {
                let term = self.term(operand(0));
                Term { poly: -&term.poly - 1, ..term }
            }
            Opcode::Xor => (operand(1).as_bits())
                .and_then(|mask| self.flipped(operand(0), mask))
                .or_else(|| self.flipped_parity(operand(0), operand(1)))?,
            Opcode::Shl => {
                let term = self.term(operand(0));
                let poly =
                    &term.poly * shift_factor(value).filter(|_| term.poly.magnitude() < 1 << 60)?;
                Term { poly, is_exact: term.is_exact && value.has_nsw(), needs: term.needs }
            }
            Opcode::Trunc | Opcode::Freeze => self.narrowed(value)?,
            Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr
                if bits == width(operand(0).ty()) =>
            {
                let term = self.term(operand(0));
                Term { poly: self.algebra.converted(&term.poly, value.ty())?, ..term }
            }
            Opcode::SExt | Opcode::ZExt if is_truth(operand(0).ty()) => {
                let (truth, set) =
                    (self.truth(operand(0)), if opcode == Opcode::SExt { -1 } else { 1 });
                self.selected(truth, Term::exact(set), Term::exact(0))?
            }
            Opcode::SExt => self.signed(operand(0))?,
            Opcode::ZExt if value.extends_non_negative() && self.is_awkward(operand(0)) => {
                self.signed(operand(0))?
            }
            Opcode::ZExt => self.unsigned(operand(0))?,
            Opcode::And => self.masked(value)?,
            Opcode::LShr
            | Opcode::AShr
            | Opcode::UDiv
            | Opcode::SDiv
            | Opcode::URem
            | Opcode::SRem => self.division(value, opcode)?,
            Opcode::Select => {
                let (truth, yes, no) =
                    (self.truth(operand(0)), self.term(operand(1)), self.term(operand(2)));
                self.selected(truth, yes, no)?
            }
            Opcode::GetElementPtr => self.element_address(value)?,
            Opcode::Load => self.load(value)?,
            Opcode::Phi => self.sibling_counter(value)?,
            Opcode::Call => self.intrinsic(value)?,
            Opcode::ExtractValue if value.indices() == [0] => {
                self.checked_arithmetic(operand(0))?.0
            }
            _ => return None,
        };
        let is_small = term.poly.terms().len() <= 48 && term.poly.degree() <= 8;
        if !is_small || term.poly.magnitude() > 1 << 63 {
            return None;
        }
        Some(match term.poly.as_constant() {
            Some(constant) => Term::exact(wrapped(constant, bits)).needing(&term.needs),
            None => term,
        })
    }

    /// The term that `phi` takes from `edges`, unless data decides between different ones.
    pub(super) fn incoming_term(&mut self, phi: Value, edges: &[Edge]) -> Option<Term> {
        let (last, others) = edges.split_last()?;
        let mut term = self.term(incoming(phi, last.from));
        for edge in others.iter().rev() {
            let arm = self.term(incoming(phi, edge.from));
            term = self.selected(
                Truth { condition: edge.condition, needs: Needs::default() },
                arm,
                term,
            )?;
        }
        Some(term)
    }

    /// `value` read as signed.
    pub(super) fn signed(&mut self, value: Value) -> Option<Term> {
        let term = self.term(value);
        let term = self.settled(term);
        if term.is_exact {
            return Some(term);
        }
        let (least, most) = signed(width(value.ty()));
        self.within(modulo(term, width(value.ty())), least, most)
    }

    /// Whether the sign of `value` is hard to prove, and of no use as a fact.
    fn is_awkward(&mut self, value: Value) -> bool {
        let term = self.term(value);
        term.is_exact && self.algebra.varies(&term.poly)
    }

    /// `value` read as unsigned.
    pub(super) fn unsigned(&mut self, value: Value) -> Option<Term> {
        let term = self.term(value);
        let term = self.settled(term);
        self.low_bits(term, width(value.ty()), true)
    }

    /// The low `bits` of `term`; `are_all` tells that it has no others.
    fn low_bits(&mut self, term: Term, bits: u32, are_all: bool) -> Option<Term> {
        let modulus = Poly::from(1 << bits);
        let (least, most) = self.algebra.interval(&term.poly);
        // Bytes use all their range, and a mask is there to wrap. Wider sizes and indices do not.
        let wraps = match bits {
            32 | 64 => term.poly.degree() == 0 || self.algebra.is_data(&term.poly),
            _ => !are_all || !self.algebra.varies(&term.poly) || self.algebra.is_data(&term.poly),
        };
        if wraps && (bits < 64 || term.poly.degree() == 0) {
            return Some(
                Term::exact(self.algebra.remainder(&term.poly, &modulus)).needing(&term.needs),
            );
        }
        if least >= 0 && most < 1 << bits.min(63) {
            return Some(Term { is_exact: true, ..term });
        }
        if term.is_exact && are_all && !self.algebra.is_data(&term.poly) {
            let needs = self.need_at_least_zero(&term.poly);
            return Some(term.needing(&needs));
        }
        self.within(modulo(term, bits), 0, (1 << bits) - 1)
    }

    /// `term` as an exact value, at the price of a range that the guard must show.
    pub(super) fn within(&mut self, term: Term, least: i128, most: i128) -> Option<Term> {
        let (low, high) = self.algebra.interval(&term.poly);
        let mut needs = Needs::default();
        for (is_plain, room) in [
            (low >= least, &term.poly - least.max(-WIDE_LIMIT)),
            (high <= most.min(i64::MAX.into()), -&term.poly + most.min(WIDE_LIMIT)),
        ] {
            if !is_plain {
                if self.algebra.is_data(&term.poly) {
                    return None;
                }
                needs = needs.and(&self.need_at_least_zero(&room));
            }
        }
        Some(Term { is_exact: true, ..term.needing(&needs) })
    }

    fn arithmetic(
        &mut self,
        opcode: Opcode,
        left: Value,
        right: Value,
        never_wraps: bool,
    ) -> Option<Term> {
        // A larger factor is no stride, as in a random number generator, and soon overflows the model.
        let largest = 1 << width(left.ty()).min(56);
        let [left, right] = [left, right].map(|operand| {
            let term = self.term(operand);
            if opcode == Opcode::Mul { self.settled(term) } else { term }
        });
        let poly = match opcode {
            Opcode::Add => &left.poly + &right.poly,
            Opcode::Sub => &left.poly - &right.poly,
            _ => {
                left.poly
                    .magnitude()
                    .checked_mul(right.poly.magnitude())
                    .filter(|&p| p <= largest)?;
                &left.poly * &right.poly
            }
        };
        let is_exact = never_wraps && left.is_exact && right.is_exact;
        let term =
            self.with_equal_rows(Term { poly, is_exact, needs: left.needs.and(&right.needs) });
        Some(if opcode == Opcode::Sub { self.settled(term) } else { term })
    }

    /// The result of `llvm.sadd.with.overflow` or its kin, and what it needs not to overflow.
    pub(super) fn checked_arithmetic(&mut self, call: Value) -> Option<(Term, Option<Needs>)> {
        let name = call.intrinsic_name()?;
        let (sign, operation) =
            name.strip_prefix("llvm.")?.strip_suffix(".with.overflow")?.split_at(1);
        let opcode = [("add", Opcode::Add), ("sub", Opcode::Sub), ("mul", Opcode::Mul)]
            .into_iter()
            .find(|(known, _)| *known == operation)?
            .1;
        let (left, right) = (call.operand(0), call.operand(1));
        let result =
            is_integer(left.ty()).then(|| self.arithmetic(opcode, left, right, false))??;
        let bits = left.ty().bits();
        let (operands, (least, most)) = match sign {
            "s" => (self.signed(left).zip(self.signed(right)), signed(bits)),
            _ => (self.unsigned(left).zip(self.unsigned(right)), (0, (1 << bits) - 1)),
        };
        let same = |walker: &mut Self, read: &Term, value| read.poly == walker.term(value).poly;
        let operands = operands.filter(|(a, b)| same(self, a, left) && same(self, b, right));
        let fits = operands.and_then(|(a, b)| {
            Some(self.within(result.clone(), least, most)?.needs.and(&a.needs).and(&b.needs))
        });
        Some((result, fits))
    }

    fn narrowed(&mut self, value: Value) -> Option<Term> {
        let term = self.term(value.operand(0));

        // Frozen poison is some value of the type, which the guard's own freezing may not match.
        if value.opcode() == Some(Opcode::Freeze) && self.algebra.is_data(&term.poly) {
            return None;
        }
        let ((low, high), (least, most)) =
            (self.algebra.interval(&term.poly), signed(width(value.ty())));
        Some(Term { is_exact: low >= least && high <= most, ..term })
    }

    /// `value ^ mask`, for a mask that swaps bytes or neighbours within small groups.
    fn flipped(&mut self, value: Value, mask: u64) -> Option<Term> {
        const LARGEST_GROUP: u64 = 64;
        let term = self.term(value);
        let (least, most) = self.algebra.interval(&term.poly);
        // Flipping all the bits that a number can have subtracts it from them.
        if mask < LARGEST_GROUP && (mask + 1).is_power_of_two() && least >= 0 && most <= mask.into()
        {
            return Some(Term { poly: -&term.poly + i128::from(mask), ..term });
        }
        let (low, high) = (mask.trailing_zeros(), 64 - mask.leading_zeros());
        if !(1..LARGEST_GROUP).contains(&mask)
            || mask.count_ones() != high - low
            || !self.algebra.varies(&term.poly)
            || self.algebra.is_data(&term.poly)
        {
            return None;
        }
        // Arrays and their rows start at whole groups.
        let starts = term.poly.filter(|monomial, _| {
            let is_address =
                |&it: &Symbol| matches!(self.algebra.definition(it), Definition::Number(_));
            monomial.factors().len() > 1 || monomial.factors().iter().any(is_address)
        });
        let (group, unit) = (Poly::from(1 << high), Poly::from(1 << low));
        let needs = self.exact_quotient(&starts, &group)?.needs.and(&term.needs);
        let position = term.poly - &starts;
        let groups = self.algebra.quotient(&position, &group) * &group;
        let [within, kept] = [&group, &unit].map(|it| self.algebra.remainder(&position, it));
        let poly = starts + groups + i128::from(mask) - within + kept * 2;
        Some(Term { poly, is_exact: false, needs })
    }

    fn masked(&mut self, value: Value) -> Option<Term> {
        let bits = width(value.ty());
        let mask = value.operand(1).as_bits().filter(|&mask| mask != 0)?;
        if let Some(parity) = self.masked_parity(value.operand(0), mask) {
            return Some(parity);
        }
        let (low, high) = (mask.trailing_zeros(), 64 - mask.leading_zeros());
        if mask.count_ones() != high - low {
            return None;
        }
        let term = self.term(value.operand(0));
        // A mask of 31 bits or more only tells what the optimizer knew of an extension.
        let kept = match high {
            _ if high == bits => term,
            31.. if !self.algebra.is_data(&term.poly) => {
                self.within(modulo(term, high), 0, (1 << high) - 1)?
            }
            _ => self.low_bits(term, high, false)?,
        };
        let unit = Poly::from(1 << low);
        Some(Term { poly: self.algebra.quotient(&kept.poly, &unit) * unit, ..kept })
    }

    fn division(&mut self, value: Value, opcode: Opcode) -> Option<Term> {
        let is_shift = matches!(opcode, Opcode::LShr | Opcode::AShr);
        let is_signed = matches!(opcode, Opcode::AShr | Opcode::SDiv | Opcode::SRem);
        let read = if is_signed { Self::signed } else { Self::unsigned };
        let source = value.operand(0);
        let mut divisor = if is_shift {
            Term::exact(shift_factor(value)?)
        } else {
            read(self, value.operand(1))?
        };
        let mut dividend = None;
        // `ashr (shl x, 32), 32` extends the low half of `x`.
        if is_shift
            && source.opcode() == Some(Opcode::Shl)
            && let Some(raised) = shift_factor(source)
        {
            let (term, room) = (self.term(source.operand(0)), (1 << width(value.ty())) / raised);
            let (least, most) = if is_signed { (-room / 2, room / 2 - 1) } else { (0, room - 1) };
            if room < 1 << 31 {
                return None;
            }
            let term = self.within(modulo(term, room.ilog2()), least, most)?;
            dividend = Some(Term { poly: &term.poly * raised, ..term });
        }
        let dividend = dividend.or_else(|| read(self, source))?;
        let sign = divisor.poly.as_constant().map_or(1, i128::signum);
        if sign == 0
            || self.algebra.varies(&divisor.poly)
            || self.algebra.is_data(&dividend.poly)
            || divisor.poly.magnitude() > WIDE_LIMIT
        {
            return None;
        }
        divisor.poly = divisor.poly * sign;
        let mut needs =
            dividend.needs.and(&divisor.needs).and(&self.need_at_least_zero(&(&divisor.poly - 1)));
        let is_remainder = matches!(opcode, Opcode::URem | Opcode::SRem);
        // A ring of one element would only add cases, in which `n - 1` is zero.
        if is_remainder && divisor.poly.degree() > 0 && self.algebra.varies(&dividend.poly) {
            needs = needs.and(&self.need_at_least_zero(&(&divisor.poly - 2)));
        }
        // Strides in bytes are multiples of the element's size, though flang does not say so.
        let has_strides = self
            .algebra
            .by_varying(&dividend.poly)
            .iter()
            .any(|(m, factor)| !m.factors().is_empty() && factor.degree() > 0);
        let is_exact =
            !is_remainder && (value.is_exact() || (opcode == Opcode::AShr && has_strides));
        if is_exact && let Some(quotient) = self.exact_quotient(&dividend.poly, &divisor.poly) {
            return Some(Term { poly: &quotient.poly * sign, ..quotient.needing(&needs) });
        }
        if matches!(opcode, Opcode::SDiv | Opcode::SRem) {
            needs = needs.and(&self.need_at_least_zero(&dividend.poly));
        }
        let poly = match is_remainder {
            true => self.algebra.remainder(&dividend.poly, &divisor.poly),
            false => self.algebra.quotient(&dividend.poly, &divisor.poly) * sign,
        };
        if self.algebra.varies(&dividend.poly) {
            self.divisions.push(Division {
                dividend: dividend.poly,
                divisor: divisor.poly,
                is_remainder,
            });
        }
        Some(Term { poly: self.within_digits(&poly), is_exact: true, needs })
    }

    /// A logical operation or a shift on invariants, which the guard can repeat.
    pub(super) fn invariant_bits(&mut self, value: Value) -> Option<Term> {
        use Opcode::{AShr, And, LShr, Or, Shl, Xor};
        let opcode =
            value.opcode().filter(|it| matches!(it, And | Or | Xor | Shl | LShr | AShr))?;
        let [a, b] = [0, 1].map(|index| self.term(value.operand(index)));
        let needs = a.needs.and(&b.needs);
        let is_invariant = !self.algebra.varies(&a.poly) && !self.algebra.varies(&b.poly);
        let bits = Definition::Bits(opcode, value.ty(), a.poly, b.poly);
        is_invariant.then(|| Term::exact(self.algebra.symbol(bits)).needing(&needs))
    }

    /// The quotient by a positive invariant, if the factor of each counter is a multiple of it.
    pub(super) fn exact_quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Option<Term> {
        let mut quotient = Term::exact(0);
        for (varying, factor) in self.algebra.by_varying(dividend) {
            let (whole, rest) = factor.divide(divisor, |_| true);
            let (sign, rest) = (rest.sign(), &rest * rest.sign());
            let remainder = self.algebra.remainder(&rest, divisor);
            if remainder.as_constant().is_some_and(|left| left != 0) {
                return None;
            }
            // One symbol serves `end - begin` and `begin - end`.
            let part = whole + self.algebra.quotient(&rest, divisor) * sign;
            quotient.poly = quotient.poly + Poly::term(varying, 1) * part;
            quotient.needs = quotient.needs.and(&self.need_at_least_zero(&-remainder));
        }
        Some(quotient)
    }

    fn element_address(&mut self, gep: Value) -> Option<Term> {
        let mut address = Term { is_exact: false, ..self.term(gep.operand(0)) };
        let mut ty = gep.gep_source_type()?;
        let layout = self.survey.layout;
        for (position, index) in gep.operands().skip(1).enumerate() {
            if position > 0 && ty.kind() == TypeKind::Struct {
                let field = usize::try_from(index.as_int()?).ok()?;
                address.poly = address.poly + i128::from(layout.field_offset(ty, field));
                ty = ty.parts()[field];
                continue;
            }
            if position > 0 {
                ty = ty.element()?;
            }
            let index = match width(index.ty()) {
                64 => self.term(index),
                1 => return None,
                _ => self.signed(index)?,
            };
            address.poly = address.poly + index.poly * i128::from(layout.stride_bytes(ty));
            address.needs = address.needs.and(&index.needs);
        }
        Some(address)
    }
}

/// Whether `value` is two integers of 32 bits, as a small structure is passed or copied.
fn is_packed(value: Value) -> bool {
    let takes_high_half = |user: &Value| {
        matches!(user.opcode(), Some(Opcode::LShr | Opcode::AShr))
            && user.operand(1).as_bits() == Some(32)
    };
    let is_source = value.is_argument()
        || matches!(
            value.opcode(),
            Some(Opcode::Load | Opcode::Call | Opcode::Phi | Opcode::ExtractValue)
        );
    is_source
        && value.ty().is_int()
        && value.ty().bits() == 64
        && value.users().iter().any(takes_high_half)
}

/// 2 to the constant amount of a shift.
fn shift_factor(shift: Value) -> Option<i128> {
    let amount = shift.operand(1).as_bits()?;
    (amount < u64::from(width(shift.ty())).min(63)).then(|| 1 << amount)
}

/// A term with the same low `bits`, in which `x + 0xffffffff` is `x - 1` again.
fn modulo(term: Term, bits: u32) -> Term {
    let reduced =
        term.poly.terms().map(|(monomial, k)| (monomial.clone(), wrapped(k, bits))).collect();
    if bits < 31 { term } else { Term { poly: reduced, is_exact: false, ..term } }
}

fn wrapped(constant: i128, bits: u32) -> i128 {
    (constant << (128 - bits)) >> (128 - bits)
}
