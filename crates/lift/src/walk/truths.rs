//! The conditions that values of type `i1` stand for.

use heddle_llvm::{IntPredicate, Opcode, Value};

use super::integers::MOST_OUTER_DEPTH;
use super::{Edge, Needs, Term, Truth, Walker, incoming, is_integer, is_truth};
use crate::algebra::{Condition, Definition, Literal, Poly, signed, width};

/// How the operands of a comparison are read.
#[derive(Clone, Copy, PartialEq)]
enum Signs {
    Signed,
    Unsigned,
    /// Unsigned, and assumed to be less than half the range.
    Positive,
}

impl Walker<'_, '_> {
    /// The truth of `value` at the current place.
    pub(super) fn truth(&mut self, value: Value) -> Truth {
        if let Some(truth) = self.trace.truths.get(&value) {
            let condition =
                self.trace.condition_seen_from(self.algebra, truth.condition, &self.place.loops);
            return Truth { condition, needs: truth.needs.clone() };
        }
        if let Some(bits) = value.as_bits() {
            return Truth { condition: Condition::constant(bits != 0), needs: Needs::default() };
        }
        self.outer_depth += 1;
        let expanded =
            (self.outer_depth < MOST_OUTER_DEPTH).then(|| self.evaluate_truth(value)).flatten();
        self.outer_depth -= 1;
        let truth = expanded.unwrap_or_else(|| {
            // Read as signed, a flag that is set is -1.
            let flag = Poly::from(self.algebra.symbol(Definition::Outer(value)));
            Truth { condition: self.algebra.at_least_zero(&(-flag - 1)), needs: Needs::default() }
        });
        self.trace.truths.insert(value, truth.clone());
        truth
    }

    pub(super) fn data_truth(&mut self, value: Value) -> Truth {
        Truth { condition: self.algebra.literal(Literal::Data(value, 1)), needs: Needs::default() }
    }

    pub(super) fn evaluate_truth(&mut self, value: Value) -> Option<Truth> {
        let operand = |index| value.operand(index);
        let constant =
            |holds| Truth { condition: Condition::constant(holds), needs: Needs::default() };
        let [test, yes, no] = match value.opcode()? {
            Opcode::ICmp if is_integer(operand(0).ty()) => return self.comparison(value),
            Opcode::ExtractValue => {
                return Some(Truth {
                    condition: Condition::FALSE,
                    needs: self.checked_arithmetic(operand(0))?.1?,
                });
            }
            Opcode::Trunc if is_integer(operand(0).ty()) => {
                let term = Some(self.term(operand(0)))
                    .filter(|term| self.is_index(term) && self.algebra.varies(&term.poly))?;
                let parity = self.algebra.remainder(&term.poly, &2.into());
                return Some(Truth {
                    condition: self.algebra.at_least_zero(&(parity - 1)),
                    needs: term.needs,
                });
            }
            // Frozen data is a value of its own.
            Opcode::Freeze => {
                return Some(self.truth(operand(0)))
                    .filter(|t| self.algebra.data_in(t.condition).is_none());
            }
            _ if !value.operands().all(|operand| is_truth(operand.ty())) => return None,
            Opcode::And => [self.truth(operand(0)), self.truth(operand(1)), constant(false)],
            Opcode::Or => [self.truth(operand(0)), constant(true), self.truth(operand(1))],
            Opcode::Select => [0, 1, 2].map(|index| self.truth(operand(index))),
            Opcode::Xor => {
                let (test, no) = (self.truth(operand(0)), self.truth(operand(1)));
                [
                    test,
                    Truth { condition: self.algebra.not(no.condition), needs: no.needs.clone() },
                    no,
                ]
            }
            _ => return None,
        };
        let condition = self.algebra.if_else(test.condition, yes.condition, no.condition);
        self.algebra.paths(condition)?;
        let plain = self.without_equalities(test.condition);
        let fails = self.algebra.not(plain.condition);
        let arms = self
            .needed_under(&yes.needs, plain.condition)
            .and(&self.needed_under(&no.needs, fails));
        let needs = if arms.iter().eq(yes.needs.and(&no.needs).iter()) {
            arms
        } else {
            arms.and(&plain.needs)
        };
        Some(Truth { condition, needs: needs.and(&test.needs) })
    }

    pub(super) fn incoming_truth(&mut self, phi: Value, edges: &[Edge]) -> Truth {
        let mut merged = self.truth(incoming(phi, edges[0].from));
        for edge in &edges[1..] {
            let arm = self.truth(incoming(phi, edge.from));
            merged.condition =
                self.algebra.if_else(edge.condition, arm.condition, merged.condition);
            merged.needs = merged.needs.and(&arm.needs);
        }
        if self.algebra.data_in(merged.condition).is_some() { self.data_truth(phi) } else { merged }
    }

    /// One case of a switch.
    pub(super) fn equals_constant(&mut self, subject: Value, constant: Value) -> Truth {
        is_integer(subject.ty()).then(|| self.equality(subject, constant)).flatten().unwrap_or_else(
            || {
                let bits = constant.as_bits().expect("a case has at most 64 bits");
                Truth {
                    condition: self.algebra.literal(Literal::Data(subject, bits)),
                    needs: Needs::default(),
                }
            },
        )
    }

    /// `condition` with each equality as two inequalities, which holds while nothing wraps.
    pub(super) fn without_equalities(&mut self, condition: Condition) -> Truth {
        let mut differences = Vec::new();
        let condition = self.algebra.map_literals(condition, |algebra, literal| match literal {
            Literal::Zero(difference, bits) => {
                let [above, below] =
                    [1, -1].map(|sign| algebra.at_least_zero(&(&difference * sign)));
                differences.push((difference, (1 << bits) - 1));
                algebra.and(above, below)
            }
            other => algebra.literal(other),
        });
        let mut needs = Needs::default();
        for (difference, most) in differences {
            let (low, high) = self.algebra.interval(&difference);
            if low < -most || high > most {
                let bounded = self.within(Term::exact(difference), -most, most);
                needs = needs.and(&bounded.expect("no equality holds data").needs);
            }
        }
        Truth { condition, needs }
    }

    fn comparison(&mut self, compare: Value) -> Option<Truth> {
        use IntPredicate::*;
        let (a, b) = (compare.operand(0), compare.operand(1));
        let predicate = compare.int_predicate()?;
        let signs = if self.ends_loop(compare) { Signs::Positive } else { Signs::Unsigned };
        let truth = match predicate {
            Eq | Ne => self.equality(a, b)?,
            Slt | Sge => self.less(a, b, Signs::Signed)?,
            Sgt | Sle => self.less(b, a, Signs::Signed)?,
            Ult | Uge => self.less(a, b, signs)?,
            Ugt | Ule => self.less(b, a, signs)?,
        };
        let is_negated = matches!(predicate, Ne | Sge | Sle | Uge | Ule);
        Some(Truth {
            condition: if is_negated { self.algebra.not(truth.condition) } else { truth.condition },
            ..truth
        })
    }

    fn equality(&mut self, a: Value, b: Value) -> Option<Truth> {
        let term = self.term(a);
        if b.is_null() && self.algebra.allocation(&term.poly).is_some() {
            return Some(Truth { condition: Condition::FALSE, needs: term.needs });
        }
        // An optional array is a flag: each side gets statements of its own.
        if a.ty().is_pointer() && b.is_null() && !self.algebra.varies(&term.poly) {
            let address = self.algebra.as_number(&term.poly);
            let is_null = self.algebra.is_zero(&address, 64);
            let flag = self.algebra.choice(is_null, 1.into(), 0.into());
            return Some(Truth {
                condition: self.algebra.at_least_zero(&(flag - 1)),
                needs: term.needs,
            });
        }
        // An iterator's niche for `None`: a pointer that moves through an array is not null.
        let base = self.algebra.base(&term.poly).filter(|&base| !self.algebra.symbol_varies(base));
        if b.is_null() && base.is_some() && self.algebra.varies(&term.poly) && self.is_index(&term)
        {
            let address = self.algebra.as_number(&term.poly);
            let needs = self.within(Term { poly: address, ..term }, 1, i64::MAX.into())?.needs;
            return Some(Truth { condition: Condition::FALSE, needs });
        }
        if let Some(truth) = self.unit_equality(a, b) {
            return Some(truth);
        }
        let difference = self.difference(a, b)?;
        if let Some(truth) = self.colour_test(&difference) {
            return Some(truth);
        }
        let mut condition = self.algebra.is_zero(&difference.poly, width(a.ty()));
        if self.tests_mode(&difference.poly, b) {
            let flag = self.algebra.choice(condition, 1.into(), 0.into());
            condition = self.algebra.at_least_zero(&(flag - 1));
        }
        Some(Truth { condition, needs: difference.needs })
    }

    /// Whether an invariant is compared with a letter or an enumerator, and no count or stride.
    /// As a flag the test has two convex sides; as a number it has three, each with its own code.
    fn tests_mode(&self, difference: &Poly, constant: Value) -> bool {
        let is_counter = |leaf| match self.algebra.definition(leaf) {
            Definition::Outer(value) => {
                value.opcode() == Some(Opcode::Phi)
                    && value.block().and_then(|block| self.survey.loop_headed_by(block)).is_some()
            }
            _ => false,
        };
        constant.as_int().is_some_and(|code| (32..1 << 16).contains(&code))
            && constant.ty().bits() <= 32
            && !self.algebra.varies(difference)
            && !self.algebra.leaves(difference).into_iter().any(is_counter)
    }

    /// `a - b`, unless it depends on data or on where two objects lie.
    pub(super) fn difference(&mut self, a: Value, b: Value) -> Option<Term> {
        let is_null_test = a.ty().is_pointer() && (a.is_null() || b.is_null());
        let (a, b) = (self.term(a), self.term(b));
        let is_index = !self.algebra.is_data(&a.poly) && !self.algebra.is_data(&b.poly);
        let difference = Term {
            poly: self.algebra.as_number(&(&a.poly - &b.poly)),
            is_exact: false,
            needs: a.needs.and(&b.needs),
        };
        let difference = self.settled(difference);
        Some(self.with_equal_rows(difference))
            .filter(|d| is_index && !is_null_test && self.is_index(d))
    }

    fn less(&mut self, a: Value, b: Value, signs: Signs) -> Option<Truth> {
        if let Some(truth) = self.unit_order(a, b).or_else(|| self.sign_of_either(a, b, signs)) {
            return Some(truth);
        }
        let difference = self.difference(a, b)?;
        if a.ty().is_pointer() {
            // No object wraps around the address space, or fills half of it.
            let (least, most) = signed(64);
            let difference = self.within(difference, least, most)?;
            return Some(Truth {
                condition: self.algebra.at_least_zero(&(-difference.poly - 1)),
                needs: difference.needs,
            });
        }
        let (a, b) = (self.signed(a)?, self.signed(b)?);
        let mut needs = a.needs.and(&b.needs).and(&difference.needs);
        let as_signed = self.algebra.at_least_zero(&(-difference.poly - 1));
        if signs == Signs::Signed {
            return Some(Truth { condition: as_signed, needs });
        }
        // Unsigned, a negative number is greater than all others. That is how `0 <= x && x < n`
        // becomes one test, so one side may be negative; the other is assumed not to be.
        let [mut a_is_small, mut b_is_small] = [&a, &b].map(|side| {
            let is_known = if self.outer_depth > 0 {
                self.algebra.proves(&[], &side.poly)
            } else {
                self.proves(&side.poly)
            };
            if is_known { Condition::TRUE } else { self.algebra.at_least_zero(&side.poly) }
        });
        if signs == Signs::Positive {
            let are_small = self.algebra.and(a_is_small, b_is_small);
            return Some(Truth {
                condition: as_signed,
                needs: needs.and(&self.need_condition(are_small)),
            });
        }
        let [a_varies, b_varies] = [&a, &b].map(|side| self.algebra.varies(&side.poly));
        let is_range_test =
            |side: &Term, other: &Term| other.poly.degree() == 0 && side.poly.offset() < 0;
        if b.poly.degree() > 0 && !is_range_test(&b, &a) && (!b_varies || a_varies) {
            needs = needs.and(&self.need_condition(b_is_small));
            b_is_small = Condition::TRUE;
        }
        if a.poly.degree() > 0 && !a_varies && (b_varies || a.poly.offset() >= 0) {
            needs = needs.and(&self.need_condition(a_is_small));
            a_is_small = Condition::TRUE;
        }
        let if_small = self.algebra.if_else(b_is_small, as_signed, Condition::TRUE);
        let if_large = self.algebra.and_not(as_signed, b_is_small);
        Some(Truth { condition: self.algebra.if_else(a_is_small, if_small, if_large), needs })
    }

    /// `(x | y) < 0` and `-1 < (x | y)`, in which LLVM tests two signs at once.
    fn sign_of_either(&mut self, a: Value, b: Value, signs: Signs) -> Option<Truth> {
        let (both, asks_negative) = match (a.as_int(), b.as_int()) {
            (None, Some(0)) => (a, true),
            (Some(-1), None) => (b, false),
            _ => return None,
        };
        if signs != Signs::Signed || both.opcode() != Some(Opcode::Or) || both.is_disjoint_or() {
            return None;
        }
        let zero = both.ty().null();
        let x = self.less(both.operand(0), zero, signs)?;
        let y = self.less(both.operand(1), zero, signs)?;
        let either = self.algebra.or(x.condition, y.condition);
        let condition = if asks_negative { either } else { self.algebra.not(either) };
        Some(Truth { condition, needs: x.needs.and(&y.needs) })
    }

    /// Whether `compare` decides if the current loop goes on.
    fn ends_loop(&self, compare: Value) -> bool {
        let Some(&inside) = self.open.last().filter(|_| self.outer_depth == 0) else {
            return false;
        };
        let branches = compare.users().into_iter().filter(|user| user.opcode() == Some(Opcode::Br));
        branches.filter_map(Value::block).any(|from| {
            inside.contains(from)
                && from
                    .successors()
                    .into_iter()
                    .any(|to| !inside.contains(to) && !self.fails(from, to))
        })
    }

    /// Whether only counters vary in `term`.
    fn is_index(&self, term: &Term) -> bool {
        let leaves = self.algebra.leaves(&term.poly);
        leaves
            .into_iter()
            .all(|leaf| !self.algebra.symbol_varies(leaf) || self.algebra.is_counter(leaf))
    }
}
