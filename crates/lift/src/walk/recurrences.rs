//! Closed forms for the phis of a loop's header: guessed on the way in, proved by induction.

use heddle_llvm::{Loop, Opcode, Type, Value};

use super::parities::lower_of_alternation;
use super::{Edge, LONGEST_PERIOD, NeedKind, Needs, Term, Walker, incoming, is_integer, is_truth};
use crate::algebra::{Condition, Definition, Poly, Symbol};

/// How often a walk may correct its guess for one phi.
const MOST_CORRECTIONS: usize = 4;
/// The minima and choices in the first value of a counter.
const MOST_ALTERNATIVES: usize = 4;

/// What earlier walks found out about a phi.
#[derive(Clone)]
pub(crate) struct Learnt {
    form: Form,
    corrections: usize,
}

#[derive(Clone)]
enum Form {
    /// It rises by this much in each iteration; and whether it never wraps.
    Step(Poly, bool),
    /// It rises by this much at first, and by so much more in each further iteration.
    Accelerating(Poly, i128),
    /// It rises by the first, and falls by the second whenever it would reach that.
    Phase((Poly, Poly)),
    /// It rises by the first, and as the second does, which counts the carries of a phase.
    Carrying(Poly, Poly),
    /// It rises by one until it reaches this invariant, as the start of Rust's `..=` does.
    Saturating(Poly),
    /// After the first iteration it is this function of the counter.
    Lagging(Poly),
    /// It goes round its start and these invariants.
    Rotating(Vec<Poly>),
    /// It is loaded again from this address, which is assumed to hold its start.
    Reloaded(Poly, Type),
    /// It takes the values of these phis in turn, and the last of them takes its own.
    Swapped(Vec<Value>),
    /// It alternates between this number and the next.
    Alternating(i128),
    Data,
}

pub(super) struct Guess {
    phi: Value,
    start: Term,
    form: Form,
}

impl Walker<'_, '_> {
    /// Gives the header's phis their terms. Also returns the counter's first value, which is the
    /// start of the source's own counter where that keeps subscripts affine.
    pub(super) fn guess_recurrences(
        &mut self,
        this: Loop,
        counter: Symbol,
        entries: &[Edge],
    ) -> (Poly, Vec<Guess>) {
        let mut guesses = Vec::new();
        for phi in this.header().phis() {
            if is_integer(phi.ty()) {
                let start = self.incoming_term(phi, entries);
                let form = match (&start, self.hints.phis.get(&phi)) {
                    (None, _) => Form::Data,
                    (_, Some(learnt)) => learnt.form.clone(),
                    (Some(start), None) => {
                        match start.poly.as_constant().filter(|_| is_toggled(phi, this)) {
                            Some(bit @ 0..=1) => Form::Rotating(vec![(1 - bit).into()]),
                            _ => match lower_of_alternation(phi, this, &start.poly) {
                                Some(lower) => Form::Alternating(lower),
                                None => self.apparent_form(phi, this),
                            },
                        }
                    }
                };
                let later = this.latch().and_then(|latch| incoming(phi, latch).as_int());
                let position = start.as_ref().and_then(|start| start.poly.as_symbol());
                self.resumed.extend(position.zip(later.map(i128::from)));
                guesses.push(Guess { phi, start: start.unwrap_or_default(), form });
            }
        }
        let starts: Vec<_> =
            guesses.iter().filter_map(|guess| self.as_first_value(guess, counter)).collect();
        let mut first =
            starts.into_iter().rev().max_by_key(|(rank, _)| *rank).unwrap_or_default().1;
        if let Some(halved) = guesses.iter().find_map(|guess| match &guess.form {
            Form::Step(step, _) => self.open_parity(&guess.start.poly, step),
            _ => None,
        }) {
            first = Term::exact(halved);
            guesses.iter_mut().for_each(|it| it.start.poly = self.decided(&it.start.poly));
        }
        self.commit(&first.needs);

        let iteration = Poly::from(counter) - &first.poly;
        self.place.loops.push(counter);
        for guess in &guesses {
            let term = self
                .closed_form(guess, &guesses, &iteration)
                .unwrap_or_else(|| self.data(guess.phi));
            self.trace.terms.insert(guess.phi, term);
        }
        for phi in this.header().phis().filter(|phi| is_truth(phi.ty())) {
            let starts = entries.iter().map(|edge| Some(incoming(phi, edge.from)));
            let start = starts.reduce(|a, b| a.filter(|_| a == b)).flatten();
            let truth = match start.filter(|_| is_toggled(phi, this)) {
                Some(start) => self.toggled_flag(start, &iteration),
                None => {
                    self.lagging_flag(phi, start.and_then(Value::as_bits), counter, &first.poly)
                }
            };
            let truth = truth.unwrap_or_else(|| self.data_truth(phi));
            self.trace.truths.insert(phi, truth);
        }
        self.place.loops.pop();
        (first.poly, guesses)
    }

    /// Proves each guess for the next iteration, or leaves a better one for the next walk.
    pub(super) fn check_recurrences(
        &mut self,
        this: Loop,
        counter: Symbol,
        guesses: Vec<Guess>,
        back: &[Edge],
        goes_on: Condition,
    ) {
        let inside = self.place.clone();
        self.place.condition = self.algebra.and(inside.condition, goes_on);
        self.check_flags(this, counter, back);
        for Guess { phi, form, start } in guesses {
            if matches!(form, Form::Data | Form::Swapped(_)) || back.is_empty() {
                continue;
            }
            let current = self.trace.terms[&phi].clone();
            let next = self
                .incoming_term(phi, back)
                .map(|next| Term { poly: self.decided(&next.poly), ..next });
            let expected =
                self.algebra.substitute(&current.poly, counter, &(Poly::from(counter) + 1));
            let expected = self.decided(&expected);
            let is_same = next.as_ref().is_some_and(|next| match form {
                _ if next.poly == expected => true,
                Form::Rotating(_) => self.goes_round(&current.poly, &next.poly, counter),
                Form::Phase(_) => self.without_remainders(&(&next.poly - &expected)).is_zero(),
                Form::Saturating(_) => self.is_zero_here(&(&next.poly - &expected)),
                _ => false,
            });
            let better = match next {
                Some(next) if is_same && (next.is_exact || !current.is_exact) => {
                    self.prove_recurrence(phi, next.needs);
                    continue;
                }
                Some(next) if self.learn_reset(this.header(), counter, &start.poly, &next.poly) => {
                    break;
                }
                Some(next) => self.corrected_form(phi, &form, &current, &next, counter),
                None => Form::Data,
            };
            // What was learnt of the others may rest on a wrong guess at the phase.
            if matches!(better, Form::Phase(_)) && !matches!(form, Form::Phase(_)) {
                this.header()
                    .phis()
                    .filter(|&it| it != phi)
                    .for_each(|it| _ = self.hints.phis.remove(&it));
                let corrections = self.hints.phis.get(&phi).map_or(1, |learnt| learnt.corrections);
                self.hints.phis.insert(phi, Learnt { form: better, corrections });
                self.hints.are_new = true;
                break;
            }
            let corrections = self.hints.phis.get(&phi).map_or(1, |learnt| learnt.corrections + 1);
            let form = if corrections > MOST_CORRECTIONS { Form::Data } else { better };
            self.hints.phis.insert(phi, Learnt { form, corrections });
            self.hints.are_new = true;
        }
        self.place = inside;
    }

    /// Records that `phi` follows its closed form if `needs` are met at the current place.
    pub(super) fn prove_recurrence(&mut self, phi: Value, needs: Needs) {
        self.trace.recurrences.insert(phi, (needs, self.place.clone()));
        if self.trace.committed.iter().any(|(id, _)| {
            let kind = &self.trace.needs[*id].kind;
            matches!(kind, NeedKind::Recurrence(used) if *used == phi)
        }) {
            self.trace.commit_recurrence(self.algebra, phi);
        }
    }

    fn corrected_form(
        &mut self,
        phi: Value,
        tried: &Form,
        current: &Term,
        next: &Term,
        counter: Symbol,
    ) -> Form {
        let step = &next.poly - &current.poly;
        if let Form::Rotating(later) = tried {
            let longer = self.longer_rotation(later, &next.poly, counter).map(Form::Rotating);
            longer.unwrap_or(match next.poly.as_symbol().map(|it| self.algebra.definition(it)) {
                _ if self.algebra.varies(&next.poly) => Form::Data,
                Some(Definition::Load(address, ty)) => Form::Reloaded(address.clone(), *ty),
                _ => Form::Lagging(next.poly.clone()),
            })
        } else if let Some(second) = self.is_handed_over(current, next, counter) {
            Form::Rotating(vec![second])
        } else if self.algebra.is_data(&step) {
            Form::Data
        } else if !self.algebra.leaves(&step).contains(&counter) {
            Form::Step(step, next.is_exact)
        } else if self.algebra.is_data(&next.poly) {
            Form::Data
        } else if let Some(phase) = self.phase_of(&current.poly, &step) {
            Form::Phase(phase)
        } else if let Some((whole, carried)) = self.carries_in(&step, counter) {
            Form::Carrying(whole, carried)
        } else if let Some(cap) = self.cap_of(&current.poly, &step) {
            Form::Saturating(cap)
        } else if let Some(growth) = step.slope(counter).as_constant().filter(|_| accumulates(phi))
            && self.algebra.is_affine(&step)
        {
            Form::Accelerating(step.replace(counter, &self.trace.loops[&counter].first), growth)
        } else {
            Form::Lagging(self.algebra.substitute(&next.poly, counter, &(Poly::from(counter) - 1)))
        }
    }

    /// The invariant `cap`, if `step` is one while `current < cap` and zero afterwards.
    fn cap_of(&mut self, current: &Poly, step: &Poly) -> Option<Poly> {
        let is_bit = self.algebra.interval(step) == (0, 1);
        let rises = is_bit.then(|| self.algebra.at_least_zero(&(step - 1)))?;
        let [room] = &self.algebra.as_conjunction(rises)?[..] else { return None };
        Some(room + current + 1).filter(|cap| !self.algebra.varies(cap))
    }

    fn is_zero_here(&mut self, poly: &Poly) -> bool {
        [poly - 1, -poly - 1].iter().all(|excess| {
            let differs = self.algebra.at_least_zero(excess);
            self.simplify(differs) == Condition::FALSE
        })
    }

    /// The second value of a phi that takes it from a load or from another rotation.
    fn is_handed_over(&mut self, current: &Term, next: &Term, counter: Symbol) -> Option<Poly> {
        current.poly.as_symbol().filter(|&start| !self.algebra.symbol_varies(start))?;
        let is_passed = match self.algebra.definition(next.poly.as_symbol()?) {
            Definition::Choice(..) => self.algebra.varies(&next.poly),
            Definition::Load(..)
            | Definition::Outer(_)
            | Definition::Number(_)
            | Definition::Pointer(_) => true,
            _ => false,
        };
        let second =
            self.algebra.substitute(&next.poly, counter, &self.trace.loops[&counter].first);
        (is_passed && second.as_symbol().is_some() && !self.algebra.varies(&second))
            .then_some(second)
    }

    fn closed_form(&mut self, guess: &Guess, all: &[Guess], iteration: &Poly) -> Option<Term> {
        let start = &guess.start;
        let follows = self.need(NeedKind::Recurrence(guess.phi));
        let (poly, is_exact) = match &guess.form {
            Form::Data => return None,
            Form::Reloaded(..) if self.algebra.varies(&start.poly) => return None,
            Form::Alternating(lower) => {
                return Some(self.alternating(start, *lower, iteration)?.needing(&follows));
            }
            Form::Step(step, never_wraps) => {
                (&start.poly + step * iteration, start.is_exact && *never_wraps)
            }
            Form::Accelerating(step, growth) => {
                let growing = self.algebra.triangular(iteration) * *growth;
                (&start.poly + step * iteration + growing, false)
            }
            Form::Phase(phase) => {
                let (poly, needs) = self.phase(&start.poly, phase, iteration);
                let needs = needs.and(&start.needs).and(&follows);
                return Some(Term { poly, is_exact: false, needs });
            }
            Form::Carrying(whole, carried) => {
                let counter = *self.place.loops.last()?;
                let first = Poly::from(counter) - iteration;
                let before = self.algebra.substitute(carried, counter, &first);
                (&start.poly + whole * iteration + carried - before, false)
            }
            Form::Saturating(cap) => {
                let starts_below = self.need_at_least_zero(&(cap - &start.poly));
                let needs = starts_below.and(&start.needs).and(&follows);
                let poly = self.algebra.min(&start.poly + iteration, cap.clone());
                return Some(Term { poly, is_exact: false, needs });
            }
            Form::Lagging(later) => {
                let counter = *self.place.loops.last()?;
                let at_first =
                    self.algebra.substitute(later, counter, &(Poly::from(counter) - iteration));
                if let Some(needs) = self.is_first_row(&at_first, start, later) {
                    return Some(Term {
                        poly: later.clone(),
                        is_exact: true,
                        needs: needs.and(&follows),
                    });
                }
                if let Some(needs) = self.starts_as_usual(&at_first, &start.poly) {
                    let needs = needs.and(&start.needs).and(&follows);
                    return Some(Term { poly: later.clone(), is_exact: false, needs });
                }

                let is_later = if at_first == start.poly {
                    Condition::TRUE
                } else {
                    self.algebra.at_least_zero(&(iteration - 1))
                };
                (self.algebra.choice(is_later, later.clone(), start.poly.clone()), false)
            }
            Form::Rotating(later) => (
                self.rotating(iteration, start.poly.clone(), later),
                start.is_exact && later.iter().all(|value| value.degree() == 0),
            ),
            // The start stands for the load too, since the guard may need it before it may load.
            Form::Reloaded(address, ty) => {
                return Some(self.shared(address, *ty, start.clone()).needing(&follows));
            }
            Form::Swapped(partners) => {
                let start_of = |partner: &Value| {
                    all.iter()
                        .find(|other| {
                            other.phi == *partner && matches!(other.form, Form::Swapped(_))
                        })
                        .map(|other| &other.start)
                };
                let others: Vec<&Term> = partners.iter().map(start_of).collect::<Option<_>>()?;
                let later: Vec<Poly> = others.iter().map(|other| other.poly.clone()).collect();
                let is_exact = start.is_exact && others.iter().all(|other| other.is_exact);
                let needs =
                    others.iter().fold(start.needs.clone(), |needs, other| needs.and(&other.needs));
                return Some(Term {
                    poly: self.rotating(iteration, start.poly.clone(), &later),
                    is_exact,
                    needs,
                });
            }
        };
        Some(Term { poly, is_exact, needs: start.needs.and(&follows) })
    }

    /// What it takes for `at_first` to be `start`, if it is a choice that large sizes decide so.
    fn starts_as_usual(&mut self, at_first: &Poly, start: &Poly) -> Option<Needs> {
        match self.algebra.definition(at_first.as_symbol()?).clone() {
            Definition::Choice(test, yes, _) if yes == *start => self.need_if_usual(test),
            Definition::Choice(test, _, no) if no == *start => {
                let fails = self.algebra.not(test);
                self.need_if_usual(fails)
            }
            _ => None,
        }
    }

    /// The value that the counter would start at if it were this phi, and how good a choice it is.
    fn as_first_value(&mut self, guess: &Guess, counter: Symbol) -> Option<(u8, Term)> {
        let sign = match &guess.form {
            Form::Step(step, _) => step.as_constant().filter(|step| step.abs() == 1)?,
            Form::Saturating(_) => 1,
            _ => return None,
        };
        let first = &guess.start.poly * sign;
        // Each minimum or choice doubles the cases, and no start of a real counter has many.
        let is_intricate = self.algebra.alternatives(&first) > MOST_ALTERNATIVES;
        if guess.phi.ty().is_pointer() || self.algebra.is_data(&first) || is_intricate {
            return None;
        }
        let started = self.algebra.at_least_zero(&(Poly::from(counter) - &first));
        let bounds = self.algebra.as_conjunction(started)?;
        // A running index such as `k++` starts at a product of sizes, or far from zero.
        if bounds.is_empty()
            || bounds
                .iter()
                .any(|b| !self.algebra.is_affine(b) || b.degree() > 1 || b.magnitude() > 1 << 10)
        {
            return None;
        }
        let rank = match sign {
            _ if bounds.len() > 1 => 4,
            1 if self.algebra.varies(&first) => 3,
            1 if first.degree() == 0 => 2,
            1 if self.is_compared(guess.phi) => 1,
            _ => return None,
        };
        Some((rank, Term { poly: first, ..guess.start.clone() }))
    }

    fn is_compared(&self, phi: Value) -> bool {
        let is_test = |user: &Value| user.opcode() == Some(Opcode::ICmp);
        let users = phi.users();
        users.iter().any(|user| is_test(user) || user.users().iter().any(is_test))
    }

    /// A counter of a loop around the nest, in terms of that loop's first one. Passes give `k` and
    /// `k + 1` a phi each, and the model must know that they are related.
    pub(super) fn sibling_counter(&mut self, phi: Value) -> Option<Term> {
        let around = self.survey.loop_headed_by(phi.block()?)?;
        let (entry, latch) = (super::only_entry(around)?, around.latch()?);
        let mut step_of = |phi: Value| {
            let next = incoming(phi, latch);
            let is_regular =
                next.operands().all(|operand| operand == phi || around.is_invariant(operand));
            (is_integer(phi.ty()) && is_regular && next.opcode() != Some(Opcode::Select))
                .then(|| self.apparent_step(next, phi, around, 0))?
        };
        let step = step_of(phi)?;
        let mut counters = around.header().phis().filter(|other| other.ty().is_int());
        let (first, sign) = counters.find_map(|other| {
            Some((other, step_of(other)?.as_constant().filter(|step| step.abs() == 1)?))
        })?;
        if first == phi || !around.contains(self.header) {
            return None;
        }
        let [start, now, from] =
            [incoming(phi, entry), first, incoming(first, entry)].map(|value| self.term(value));
        let poly = &start.poly + step * (&now.poly - &from.poly) * sign;
        let own = self.algebra.symbol(Definition::Outer(phi));
        let needs = self.need(NeedKind::Same(poly.clone(), own.into()));
        Some(
            Term::exact(poly)
                .needing(&start.needs)
                .needing(&now.needs)
                .needing(&from.needs)
                .needing(&needs),
        )
    }

    /// What the instructions between a phi and its next value suggest.
    fn apparent_form(&mut self, phi: Value, this: Loop) -> Form {
        let next_of = |phi| this.latch().map(|latch| incoming(phi, latch));
        if let Some(next) = next_of(phi) {
            let is_sibling =
                |other: &Value| other.opcode() == Some(Opcode::Phi) && other.block() == phi.block();
            let chain = std::iter::successors(Some(next).filter(is_sibling), |&other| {
                next_of(other).filter(is_sibling)
            });
            let chain: Vec<Value> = chain.take(LONGEST_PERIOD).collect();
            if let Some(back @ 1..) = chain.iter().position(|&other| other == phi) {
                return Form::Swapped(chain[..back].to_vec());
            }
            if let Some(step) = self.apparent_step(next, phi, this, 0) {
                return Form::Step(step, next.has_nsw());
            }
        }
        if steers(phi) { Form::Step(Poly::default(), true) } else { Form::Data }
    }

    /// The step that `phi` seems to take; none if it seems to be data.
    pub(super) fn likely_step(&mut self, phi: Value, this: Loop) -> Option<Poly> {
        match self.apparent_form(phi, this) {
            Form::Step(step, _) => Some(step),
            _ => None,
        }
    }

    fn apparent_step(
        &mut self,
        value: Value,
        phi: Value,
        this: Loop,
        depth: usize,
    ) -> Option<Poly> {
        if value == phi {
            return Some(Poly::default());
        }
        if depth > 6 || this.is_invariant(value) {
            return None;
        }
        let behind = |walker: &mut Self, index| {
            walker.apparent_step(value.operand(index), phi, this, depth + 1)
        };
        match value.opcode()? {
            Opcode::Add => [(0, 1), (1, 0)].into_iter().find_map(|(chain, amount)| {
                Some(behind(self, chain)? + self.apparent_amount(value.operand(amount), this)?)
            }),
            Opcode::Sub => Some(behind(self, 0)? - self.apparent_amount(value.operand(1), this)?),
            Opcode::GetElementPtr if value.operand_count() == 2 => {
                let size = self.survey.layout.stride_bytes(value.gep_source_type()?);
                Some(
                    behind(self, 0)?
                        + self.apparent_amount(value.operand(1), this)? * i128::from(size),
                )
            }
            Opcode::Select => {
                let may_reset = [1, 2].iter().any(|&arm| value.operand(arm).is_constant());
                [1, 2]
                    .into_iter()
                    .filter_map(|arm| behind(self, arm))
                    .find(|step| may_reset || !step.is_zero())
            }
            // A counter that one arm of a branch resets.
            Opcode::Phi
                if value
                    .block()
                    .is_some_and(|block| self.survey.loop_headed_by(block).is_none())
                    && value.operands().any(|arm| this.is_invariant(arm)) =>
            {
                (0..value.operand_count()).find_map(|arm| behind(self, arm))
            }
            _ => None,
        }
    }

    fn apparent_amount(&mut self, amount: Value, this: Loop) -> Option<Poly> {
        if this.is_invariant(amount) {
            return Some(self.term(amount).poly).filter(|poly| !self.algebra.is_data(poly));
        }
        // Rust's `..=` adds one except in the last iteration, and `chunks` what is left at most.
        if amount.opcode() == Some(Opcode::ZExt) && is_truth(amount.operand(0).ty()) {
            return Some(1.into());
        }
        let is_min = matches!(amount.intrinsic_name().as_deref(), Some("llvm.umin" | "llvm.smin"));
        let whole =
            is_min.then(|| amount.arguments().into_iter().find(|&a| this.is_invariant(a)))??;
        self.whole_chunks.insert(amount, whole);
        self.apparent_amount(whole, this)
    }

    /// `poly` without the choices and minima that are decided at the current place.
    pub(super) fn decided(&mut self, poly: &Poly) -> Poly {
        let poly = self.trace.decided(self.algebra, poly, &self.place);
        if self.open_parities.is_empty() {
            return poly;
        }
        poly.map(|symbol| self.with_open_parities(symbol))
    }
}

/// Whether the next value of `phi` is `phi ^ 1` or `1 - phi`.
fn is_toggled(phi: Value, this: Loop) -> bool {
    this.latch().map(|latch| incoming(phi, latch)).is_some_and(|next| {
        let has =
            |own: usize| next.operand(own) == phi && next.operand(1 - own).as_bits() == Some(1);
        (next.opcode() == Some(Opcode::Xor) && has(0))
            || (next.opcode() == Some(Opcode::Sub) && has(1))
    })
}

/// Whether the next value of `phi` is a sum that it is a term of.
fn accumulates(phi: Value) -> bool {
    let is_sum = |it: &Value| {
        matches!(
            it.opcode(),
            Some(Opcode::Add | Opcode::Sub | Opcode::GetElementPtr | Opcode::Phi | Opcode::Select)
        )
    };
    let mut sums: indexmap::IndexSet<Value> = phi.users().into_iter().filter(is_sum).collect();
    for next in 0..64 {
        let Some(sum) = sums.get_index(next) else { break };
        sums.extend(sum.users().into_iter().filter(is_sum));
    }
    sums.contains(&phi)
}

/// Whether `value` may take part in an address, a length or a branch.
fn steers(value: Value) -> bool {
    let mut seen = indexmap::IndexSet::from([value]);
    let mut next = 0;
    while let Some(&current) = seen.get_index(next).filter(|_| next < 64) {
        next += 1;
        for user in current.users() {
            let is_branch = matches!(user.opcode(), Some(Opcode::Br | Opcode::Switch));
            if is_branch || user.address() == Some(current) || crate::survey::is_transfer(user) {
                return true;
            }
            if user.ty().is_int() || user.ty().is_pointer() {
                seen.insert(user);
            }
        }
    }
    next < seen.len()
}
