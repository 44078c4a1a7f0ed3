//! One flat loop that is a nest: `x += 1; if x == w { x = 0; y += 1 }`, or `i % w` and `i / w`.
//!
//! Such a loop gets several counters, the *digits* of its iteration's number. All but the first
//! have a *radix*. Any radix numbers the iterations rightly, and a good one makes the phis linear
//! in the digits. The loop must end where a row does, which the guard tests.

use heddle_llvm::{Block, Loop, Value};

use super::{CountedLoop, Edge, NeedKind, Term, Walker, at_point, condition_at_point};
use super::{LONGEST_PERIOD, is_integer, is_truth};
use crate::algebra::{Condition, Definition, Poly, Symbol};

/// Images have two digits, and volumes three.
const MOST_DIGITS: usize = 4;

/// The counters of one loop.
#[derive(Clone)]
pub(super) struct Odometer {
    header: Block,
    /// The digit that only rises.
    rows: Symbol,
    /// The others with their radices, fastest first.
    digits: Vec<(Symbol, Poly)>,
}

/// What a phi gains as each digit rises, fastest first; none if it is not linear in them.
#[derive(Clone)]
pub(crate) struct Steps {
    steps: Option<Vec<Poly>>,
    corrections: usize,
}

pub(super) struct Reading {
    phi: Value,
    start: Poly,
    steps: Vec<Poly>,
}

impl Odometer {
    /// All counters, fastest first.
    fn counters(&self) -> impl DoubleEndedIterator<Item = Symbol> + '_ {
        self.digits.iter().map(|(digit, _)| *digit).chain([self.rows])
    }

    /// The point at which the `count` fastest digits are about to carry.
    fn before_carry(&self, count: usize) -> Vec<(Symbol, Poly)> {
        self.digits[..count].iter().map(|(digit, radix)| (*digit, radix - 1)).collect()
    }

    fn end_of_row(&self) -> Vec<(Symbol, Poly)> {
        self.before_carry(self.digits.len())
    }
}

impl Walker<'_, '_> {
    /// Opens the counters of `this`, if an earlier walk found radices for it.
    pub(super) fn open_odometer(&mut self, this: Loop, rows: Symbol) -> Option<Odometer> {
        let header = this.header();
        let radices = self.hints.radices.get(&header)?.clone();
        let digits = radices.into_iter().zip(1..).map(|(radix, place)| {
            (self.algebra.symbol(Definition::Counter(header.as_value(), place)), radix)
        });
        let odometer = Odometer { header, rows, digits: digits.collect() };
        let open = CountedLoop { bounds: vec![rows.into()], ..CountedLoop::default() };
        self.trace.loops.insert(rows, open);
        for (digit, radix) in odometer.digits.iter().rev() {
            let is_long = self.algebra.at_least_zero(&(radix - 2));
            self.assume(is_long);
            let bounds = vec![(*digit).into(), radix - 1 - *digit];
            self.trace
                .loops
                .insert(*digit, CountedLoop { first: 0.into(), last: radix - 1, bounds });
        }
        Some(odometer)
    }

    /// Gives the header's phis their terms, and enters the loop.
    pub(super) fn guess_readings(
        &mut self,
        this: Loop,
        odometer: &Odometer,
        entries: &[Edge],
    ) -> Vec<Reading> {
        let phis = this.header().phis().filter(|phi| is_integer(phi.ty()));
        let starts: Vec<_> = phis.map(|phi| (phi, self.incoming_term(phi, entries))).collect();
        self.place.loops.extend(odometer.counters().rev());
        let mut readings = Vec::new();
        for (phi, start) in starts {
            let steps = match self.hints.readings.get(&phi) {
                Some(learnt) => learnt.steps.clone(),
                None => self.likely_step(phi, this).map(|_| padded(odometer, Vec::new())),
            };
            let term = match start.zip(steps) {
                Some((start, steps)) => {
                    let terms = odometer.counters().zip(&steps);
                    let poly = terms.fold(start.poly.clone(), |sum, (c, step)| sum + step * c);
                    let needs = start.needs.and(&self.need(NeedKind::Recurrence(phi)));
                    readings.push(Reading { phi, start: start.poly, steps });
                    Term { poly, is_exact: false, needs }
                }
                None => self.data(phi),
            };
            self.trace.terms.insert(phi, term);
        }
        for phi in this.header().phis().filter(|phi| is_truth(phi.ty())) {
            let truth = self.data_truth(phi);
            self.trace.truths.insert(phi, truth);
        }
        self.odometers.push(odometer.clone());
        readings
    }

    /// Proves each reading for each digit that may rise, or leaves a better one for the next walk.
    pub(super) fn check_readings(
        &mut self,
        odometer: &Odometer,
        readings: Vec<Reading>,
        back: &[Edge],
        goes_on: Condition,
    ) {
        self.odometers.pop();
        for reading in readings.into_iter().filter(|_| !back.is_empty()) {
            let steps = match self.incoming_term(reading.phi, back) {
                Some(next) => {
                    let places = 0..reading.steps.len();
                    let Some((place, after)) = places
                        .filter_map(|place| {
                            Some((
                                place,
                                self.misread(odometer, &reading, (&next.poly, goes_on), place)?,
                            ))
                        })
                        .next()
                    else {
                        self.prove_recurrence(reading.phi, next.needs);
                        continue;
                    };
                    if place == odometer.digits.len()
                        && self.learn_reset(odometer.header, odometer.rows, &reading.start, &after)
                    {
                        return;
                    }
                    self.refitted(odometer, &reading, place, &after)
                }
                None => None,
            };
            let tried = self.hints.readings.get(&reading.phi).map_or(0, |it| it.corrections);
            let steps = steps.filter(|_| tried <= 2 * odometer.digits.len() + 1);
            self.hints.readings.insert(reading.phi, Steps { steps, corrections: tried + 1 });
            self.hints.are_new = true;
        }
    }

    /// What `next` is where the digit at `place` rises, unless that is what `reading` says.
    fn misread(
        &mut self,
        odometer: &Odometer,
        reading: &Reading,
        (next, goes_on): (&Poly, Condition),
        place: usize,
    ) -> Option<Poly> {
        let inside = self.place.condition;
        let rises = match odometer.digits.get(place) {
            Some((digit, radix)) => self.algebra.at_least_zero(&(radix - 2 - *digit)),
            None => condition_at_point(self.algebra, goes_on, &odometer.end_of_row()),
        };
        self.place.condition = self.algebra.and(inside, rises);
        let after = at_point(self.algebra, next, &odometer.before_carry(place));
        let slower = odometer.counters().zip(&reading.steps).skip(place);
        let expected = slower
            .fold(&reading.start + &reading.steps[place], |sum, (digit, step)| sum + step * digit);
        let (after, expected) = (self.decided(&after), self.decided(&expected));
        self.place.condition = inside;
        (after != expected).then_some(after)
    }

    /// The steps under which the first rise of the digit at `place` gives `after`.
    fn refitted(
        &mut self,
        odometer: &Odometer,
        reading: &Reading,
        place: usize,
        after: &Poly,
    ) -> Option<Vec<Poly>> {
        let origin: Vec<_> = odometer.counters().map(|digit| (digit, 0.into())).collect();
        let step = at_point(self.algebra, after, &origin) - &reading.start;
        let step = self.for_large_sizes(&step);
        let leaves = self.algebra.leaves(&step);
        let is_linear = !self.algebra.is_data(&step)
            && odometer.counters().all(|digit| !leaves.contains(&digit));
        is_linear.then(|| padded(odometer, [&reading.steps[..place], &[step]].concat()))
    }

    fn for_large_sizes(&mut self, poly: &Poly) -> Poly {
        poly.map(|symbol| match self.algebra.definition(symbol).clone() {
            Definition::Choice(test, yes, no) => match self.path_of_large_sizes(test) {
                Some((holds, _)) => self.for_large_sizes(if holds { &yes } else { &no }),
                None => symbol.into(),
            },
            _ => symbol.into(),
        })
    }

    /// Notes a radix if `next`, the next value of a phi, falls back to `start` at some value of
    /// `counter`. Returns whether it does.
    pub(super) fn learn_reset(
        &mut self,
        header: Block,
        counter: Symbol,
        start: &Poly,
        next: &Poly,
    ) -> bool {
        let first = self.trace.loops[&counter].first.clone();
        let tests = next.symbols().flat_map(|symbol| match self.algebra.definition(symbol) {
            Definition::Choice(test, ..) => self.algebra.polys_of(*test),
            _ => Vec::new(),
        });
        let turns = tests.filter_map(|test| {
            let rest = test.replace(counter, &0.into());
            let turn = match test.slope(counter).as_constant()? {
                1 => -rest,
                -1 => rest + 1,
                _ => return None,
            };
            Some(turn).filter(|turn| !self.algebra.varies(&(turn - &first)))
        });
        let turns: Vec<Poly> = turns.collect();
        let radix = turns.into_iter().find_map(|turn| {
            let [earlier, before, at] =
                [2, 1, 0].map(|back| self.algebra.substitute(next, counter, &(&turn - back)));
            (at == *start && earlier != *start && earlier != before).then(|| turn - &first + 1)
        });
        radix.is_some_and(|radix| self.learn_radix(header, radix))
    }

    /// Notes a radix if the loop that has just been closed divides its counter into coordinates.
    pub(super) fn learn_division(&mut self, header: Block, counter: Symbol) {
        let CountedLoop { first, last, .. } = self.trace.loops[&counter].clone();
        let (iteration, trips) = (Poly::from(counter) - &first, last - first + 1);
        let divisors = |of_remainders: bool| -> Vec<Poly> {
            let divisions = self.divisions.iter().filter(|division| {
                division.dividend == iteration && division.is_remainder == of_remainders
            });
            divisions.map(|division| division.divisor.clone()).collect()
        };
        let (quotients, remainders) = (divisors(false), divisors(true));
        let rows = quotients.iter().chain(&remainders).filter(|&divisor| {
            let is_whole = divisor.degree() > 0
                && trips.divide_exactly(divisor).is_some_and(|rows| rows.degree() > 0);
            !quotients.is_empty()
                && (is_whole || (quotients.contains(divisor) && remainders.contains(divisor)))
        });
        if let Some(radix) = rows.min_by_key(|divisor| (divisor.degree(), divisor.magnitude())) {
            self.learn_radix(header, radix.clone());
        }
    }

    /// Shorter periods are those of rotating buffers.
    fn learn_radix(&mut self, header: Block, radix: Poly) -> bool {
        let is_short = radix.as_constant().is_some_and(|radix| radix <= LONGEST_PERIOD as i128);
        let known = self.hints.radices.get(&header).map_or(0, Vec::len);
        if is_short || self.hints.keeps_flat_loops || known + 1 == MOST_DIGITS {
            return false;
        }
        // One walk may see the same radix in several phis.
        if self.relearnt.insert(header) {
            self.hints.radices.entry(header).or_default().push(radix);
        }
        self.hints.are_new = true;
        true
    }

    /// `division`, which is a quotient or a remainder, without the parts that digits decide.
    pub(super) fn within_digits(&mut self, division: &Poly) -> Poly {
        division.map(|symbol| {
            let (rest, divisor, answer) = match self.algebra.definition(symbol).clone() {
                Definition::Quotient(rest, divisor) => (rest, divisor, Poly::default()),
                Definition::Remainder(rest, divisor) => (rest.clone(), divisor, rest),
                _ => return symbol.into(),
            };
            let Some(odometer) = self.odometers.last().cloned() else { return symbol.into() };
            let leaves = self.algebra.leaves(&rest);
            let mut varying = leaves.into_iter().filter(|&leaf| self.algebra.symbol_varies(leaf));
            let has_only_digits = self.algebra.varies(&rest)
                && varying.all(|leaf| odometer.digits.iter().any(|(digit, _)| *digit == leaf));
            let bounds = self.trace.bounds(&self.place.loops);
            let range = has_only_digits.then(|| self.algebra.extent(&bounds, &rest)).flatten();
            let fits = range.is_some_and(|range| {
                self.proves(&range.least) && self.proves(&(divisor - 1 - range.most))
            });
            if fits { answer } else { symbol.into() }
        })
    }

    /// The odometer of the innermost open loop, if it has one.
    pub(super) fn current_odometer(&self) -> Option<Odometer> {
        let header = self.open.last()?.header();
        self.odometers.last().filter(|odometer| odometer.header == header).cloned()
    }

    /// [`Self::as_exit_test`] for a loop that is left only at the end of a row.
    pub(super) fn as_end_of_row(
        &mut self,
        odometer: &Odometer,
        condition: Condition,
        leaves: Condition,
    ) -> Condition {
        let (point, is_end) = (odometer.end_of_row(), self.is_end_of_row(odometer));
        let here = self.place.condition;
        let is_met_in_each_row = {
            let entered = self.entered;
            let missed = self.algebra.and(entered, is_end);
            let missed = self.algebra.and_not(missed, here);
            self.simplify_in_loop(missed) == Condition::FALSE
        };
        if !is_met_in_each_row {
            return condition;
        }
        let left = self.without_equalities(leaves);
        self.commit(&left.needs);
        let leaves_early = self.algebra.and_not(left.condition, is_end);
        let leaves_early = self.simplify(leaves_early);
        if self.algebra.data_in(leaves_early).is_some() {
            return condition;
        }
        let stays = self.algebra.not(leaves_early);
        self.assume(stays);
        let stays = self.algebra.not(leaves);
        let within = match condition {
            _ if condition == leaves => Condition::FALSE,
            _ if condition == stays => Condition::TRUE,
            _ => condition,
        };
        let [condition, leaves] =
            [condition, leaves].map(|it| condition_at_point(self.algebra, it, &point));
        let at_end = self.as_bounds(condition, leaves, odometer.rows);
        self.algebra.if_else(is_end, at_end, within)
    }

    /// `condition` at the end of a row; the guard shows that `goes_on` holds elsewhere.
    pub(super) fn at_end_of_row(
        &mut self,
        odometer: &Odometer,
        goes_on: Condition,
        exits: &mut [Edge],
    ) -> Condition {
        let (point, is_end) = (odometer.end_of_row(), self.is_end_of_row(odometer));
        let stays = self.algebra.or(is_end, goes_on);
        let stays = self.simplify(stays);
        self.assume(stays);
        for exit in exits {
            exit.condition = condition_at_point(self.algebra, exit.condition, &point);
        }
        condition_at_point(self.algebra, goes_on, &point)
    }

    fn is_end_of_row(&mut self, odometer: &Odometer) -> Condition {
        odometer.digits.iter().fold(Condition::TRUE, |all, (digit, radix)| {
            let is_last = self.algebra.at_least_zero(&(Poly::from(*digit) + 1 - radix));
            self.algebra.and(all, is_last)
        })
    }

    fn simplify_in_loop(&mut self, condition: Condition) -> Condition {
        self.algebra.simplify(condition, &self.trace.bounds(&self.place.loops))
    }
}

/// A division of something that varies by an invariant.
pub(super) struct Division {
    pub dividend: Poly,
    pub divisor: Poly,
    pub is_remainder: bool,
}

/// `steps`, with zero for the slower digits. Unlike a wrong product, that spoils no inner bound.
fn padded(odometer: &Odometer, mut steps: Vec<Poly>) -> Vec<Poly> {
    steps.resize(odometer.digits.len() + 1, Poly::default());
    steps
}
