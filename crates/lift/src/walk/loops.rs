//! Loops: a counter for each, and bounds from its exit tests.
//!
//! An iteration runs if all earlier ones went on. When the test `K(c)` for going on can only turn
//! from true to false, that is `K(c - 1)`, provided that `K(first - 1)` holds as well.

use heddle_llvm::{Block, Loop};

use super::recurrences::Guess;
use super::{CountedLoop, Edge, Event, Walker};
use crate::algebra::{Condition, Definition, GREATEST_COEFFICIENT, Literal, Poly, Symbol};
use crate::rejection::{MOST_LOOPS, limit};
use crate::{Obstacle, Rejection};

impl Walker<'_, '_> {
    /// Walks a loop that `entries` lead to, and returns its exits with their conditions.
    pub(super) fn counted_loop(
        &mut self,
        this: Loop,
        mut entries: Vec<Edge>,
    ) -> Result<Vec<Edge>, Rejection> {
        let header = this.header();
        let outside = self.place.clone();
        limit(outside.loops.len() + 1, "loops around one statement", MOST_LOOPS)?;
        if entries.is_empty() {
            let from = only_entry(this).ok_or(Obstacle::IrregularControl)?;
            entries.push(Edge { from, to: header, condition: Condition::TRUE });
        }
        let counter = self.algebra.symbol(Definition::Counter(header.as_value(), 0));
        let outer_parities = self.open_parities.len();
        let odometer = self.open_odometer(this, counter);
        let (guesses, readings) = match &odometer {
            Some(odometer) => (Vec::new(), self.guess_readings(this, odometer, &entries)),
            None => (self.open_counter(this, counter, &entries), Vec::new()),
        };
        self.trace.events.push((Event::Enter(header, entries), outside.clone()));
        self.open.push(this);
        let frontier = self.body(this)?;
        let goes_on = self.any_of(&frontier.back);
        match &odometer {
            Some(odometer) => self.check_readings(odometer, readings, &frontier.back, goes_on),
            None => self.check_recurrences(this, counter, guesses, &frontier.back, goes_on),
        }
        self.open.pop();
        if self.open.is_empty() {
            self.check_cells(counter);
        }
        let (back, mut exits) = (frontier.back, frontier.out);
        let culprit = exits.first().and_then(|exit| exit.from.terminator());
        let non_affine = Rejection { obstacle: Obstacle::NonAffineBound, culprit };
        if let Some(data) = self.algebra.data_in(goes_on) {
            return Err(Obstacle::DataDependentExit.at(data));
        }
        let goes_on = match &odometer {
            Some(odometer) => self.at_end_of_row(odometer, goes_on, &mut exits),
            None => goes_on,
        };
        let goes_on = self.simplify(goes_on);
        let tests = self.algebra.as_conjunction(goes_on).unwrap_or_default();
        let (limits, others): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| {
            test.slope(counter).sign() < 0
                && self.algebra.is_affine(test)
                && test.magnitude() <= GREATEST_COEFFICIENT
        });
        // Beside a plain bound, one such as `i * n + j < len` is a check.
        let is_check = |test: &Poly| test.slope(counter).sign() >= 0 || exits.len() > 1;
        if limits.is_empty() || !others.iter().all(is_check) {
            let (late, early): (Vec<Block>, Vec<Block>) =
                exits.iter().map(|exit| exit.from).partition(|&from| Some(from) == this.latch());
            if !late.is_empty() {
                self.hints.early_exits.extend(early);
            }
            return Err(non_affine);
        }
        // An exit that the counter does not bring closer is taken at once or never.
        for test in others {
            let holds = self.algebra.at_least_zero(&test);
            self.assume(holds);
        }
        self.trace.events.push((Event::Repeat(header, back), self.place.clone()));
        self.place = outside;
        self.open_parities.truncate(outer_parities);
        self.close(counter, &limits);
        self.learn_division(header, counter);
        self.resolve_exits(counter, &mut exits);
        Ok(exits)
    }

    /// Enters a loop with one counter.
    fn open_counter(&mut self, this: Loop, counter: Symbol, entries: &[Edge]) -> Vec<Guess> {
        let (first, guesses) = self.guess_recurrences(this, counter, entries);
        let started = self.algebra.at_least_zero(&(Poly::from(counter) - &first));
        let bounds = self.algebra.as_conjunction(started).expect("the first value is convex");
        self.trace.loops.insert(counter, CountedLoop { first, last: Poly::default(), bounds });
        self.place.loops.push(counter);
        guesses
    }

    /// Records the bounds of a loop that goes on while all of `limits` hold.
    fn close(&mut self, counter: Symbol, limits: &[Poly]) {
        let first = self.trace.loops[&counter].first.clone();
        let mut lasts = Vec::new();
        for limit in limits {
            let bound = limit.replace(counter, &(Poly::from(counter) - 1));
            let runs_once = self.algebra.at_least_zero(&bound.replace(counter, &first));
            self.assume(runs_once);
            let (room, step) = (bound.replace(counter, &0.into()), -bound.slope(counter));
            lasts.push(self.algebra.quotient(&room, &step));
            self.trace.loops[&counter].bounds.push(bound);
        }
        let last = lasts.into_iter().reduce(|a, b| self.algebra.lesser(a, b));
        self.trace.loops[&counter].last = last.expect("a loop has a limit");
    }

    /// Turns the conditions of exits into those of the last iteration.
    fn resolve_exits(&mut self, counter: Symbol, exits: &mut Vec<Edge>) {
        let last = self.trace.loops[&counter].last.clone();
        let mut rest = Condition::TRUE;
        for index in 0..exits.len() {
            let mut taken = Condition::TRUE;
            if index + 1 < exits.len() {
                let at_last = self.algebra.substitute_in(exits[index].condition, counter, &last);
                taken = self.simplify(at_last);
            }
            exits[index].condition = self.algebra.and(rest, taken);
            rest = self.algebra.and_not(rest, taken);
        }
        exits.retain(|exit| exit.condition != Condition::FALSE);
    }

    /// Rewrites the tests in `condition` that end the current loop as affine bounds on its counter.
    /// The loop is left where `leaves` holds.
    pub(super) fn as_exit_test(&mut self, condition: Condition, leaves: Condition) -> Condition {
        let Some(&counter) = self.place.loops.last() else { return condition };
        if let Some(odometer) = self.current_odometer().filter(|_| leaves != Condition::FALSE) {
            return self.as_end_of_row(&odometer, condition, leaves);
        }
        if leaves == Condition::FALSE || !self.is_only_path {
            return condition;
        }
        self.as_bounds(condition, leaves, counter)
    }

    /// The same for a test that is made once for each value of `counter`.
    pub(super) fn as_bounds(
        &mut self,
        condition: Condition,
        leaves: Condition,
        counter: Symbol,
    ) -> Condition {
        let mut bounds = Vec::new();
        for literal in self.algebra.literals_of(condition).into_iter().cloned().collect::<Vec<_>>()
        {
            let bound = match &literal {
                Literal::Zero(distance, bits)
                    if self.algebra.given(leaves, &literal, true) == Condition::TRUE =>
                {
                    self.arrival(distance, *bits, counter)
                }
                Literal::AtLeastZero(room) => self.with_unit_step(room, counter),
                _ => None,
            };
            bounds.extend(bound.map(|bound| (literal, bound)));
        }
        self.algebra.map_literals(condition, |algebra, literal| {
            match bounds.iter().find(|(known, _)| *known == literal) {
                Some((_, bound)) => *bound,
                None => algebra.literal(literal),
            }
        })
    }

    /// The loop ends when `distance` is zero, so it never sees the iterations past that one.
    fn arrival(&mut self, distance: &Poly, bits: u32, counter: Symbol) -> Option<Condition> {
        let distance = distance * -distance.slope(counter).sign();
        let step = self.step_towards(&distance, counter)?;
        let first = self.trace.loops[&counter].first.clone();
        let mut at_first = distance.replace(counter, &first);
        if let Some(constant) = at_first.as_constant() {
            at_first = constant.rem_euclid(1 << bits).into();
        }
        let trips = self.exact_quotient(&at_first, &step)?;
        let mut needs = trips.needs.and(&self.need_at_least_zero(&(step - 1)));
        if bits < 64 {
            needs = needs.and(&self.need_at_least_zero(&(-at_first + ((1 << bits) - 1))));
        }
        self.commit(&needs);
        Some(self.algebra.at_least_zero(&(Poly::from(counter) - first - trips.poly)))
    }

    /// `room - step * counter >= 0` for a step that only the run knows.
    fn with_unit_step(&mut self, test: &Poly, counter: Symbol) -> Option<Condition> {
        let is_rising = test.slope(counter).sign() > 0;
        let falling = if is_rising { test.negated_constraint() } else { test.clone() };
        let step = self.step_towards(&falling, counter).filter(|step| step.degree() > 0)?;
        let last = self.algebra.quotient(&falling.replace(counter, &0.into()), &step);
        let last = Some(last).filter(|last| self.algebra.is_affine(last))?;
        let is_positive = self.algebra.at_least_zero(&(&step - 1));
        self.assume(is_positive);
        let within = self.algebra.at_least_zero(&(last - counter));
        Some(if is_rising { self.algebra.not(within) } else { within })
    }

    /// The invariant amount by which `distance` falls in each iteration.
    fn step_towards(&self, distance: &Poly, counter: Symbol) -> Option<Poly> {
        let step = -distance.slope(counter);
        let rest = distance.replace(counter, &0.into());
        let is_linear =
            !self.algebra.varies(&step) && !self.algebra.leaves(&rest).contains(&counter);
        (is_linear && !step.is_zero()).then_some(step)
    }
}

/// The one block outside `this` that leads into it.
pub(crate) fn only_entry(this: Loop) -> Option<Block> {
    let mut entries = this.header().predecessors().into_iter().filter(|&from| !this.contains(from));
    let first = entries.next()?;
    entries.all(|other| other == first).then_some(first)
}
