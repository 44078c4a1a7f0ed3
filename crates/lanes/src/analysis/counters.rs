//! Which values are counters, how far the inner loops count, and when the iterations end.

use heddle_llvm::{IntPredicate, Opcode, Value};

use super::forms::{Form, Forms, Range};
use super::poly::{Atom, Poly};
use super::{Control, LevelId, NodeId, When};
use crate::Obstacle;
use crate::iteration::Iteration;

const MOST_VERTICES: usize = 32;

/// A test that holds while `start - step * counter` is not negative.
#[derive(Clone, Debug)]
pub struct Limit {
    pub start: Poly,
    pub step: i64,
    /// Whether it is a test for inequality, which fails only if that number becomes exactly -1.
    pub is_inequality: bool,
}

/// How far an inner loop counts.
#[derive(Clone, Debug)]
pub struct Trips {
    pub limit: Limit,
    /// The counter's highest value, or a negative number if that is zero.
    pub last: Poly,
    /// Whether the loop has no other exit, and ends at its latch.
    pub is_exact: bool,
    pub needs: Vec<Range>,
}

/// By level. The lanes' own entry is `None`, and their counter ends at its `Atom::Last`.
pub struct Counters(pub Vec<Option<Trips>>);

/// What ends the iterations that may run in lanes.
#[derive(Default)]
pub struct Exits {
    /// The test at the latch, which ends the loop after a whole iteration.
    pub latch: Option<Limit>,
    pub limits: Vec<Limit>,
    /// Invariant conditions, each with when it is tested.
    pub conditions: Vec<(Option<When>, Value)>,
    pub needs: Vec<Range>,
    /// The calls of `stay` and `next` whose conditions depend on data.
    pub scouted: Vec<Value>,
}

/// Gives a form to each value that grows by the same amount in each iteration of its loop.
pub fn find_inductions(iteration: &Iteration, control: &Control, forms: &mut Forms) {
    let carried = iteration.carried.iter().enumerate();
    let lanes = carried.map(|(index, it)| (it.parameter, it.start, iteration.next(index)));
    add_inductions(LevelId::LANES, lanes.collect(), forms);
    for level in control.inner_levels() {
        let phis = control[control[level].root].block.phis().map(|phi| {
            let is_latch_first = Some(phi.incoming()[0].1) == control[level].latch;
            (phi, phi.operand(is_latch_first.into()), phi.operand((!is_latch_first).into()))
        });
        add_inductions(level, phis.collect(), forms);
    }
}

fn add_inductions(level: LevelId, mut phis: Vec<(Value, Value, Value)>, forms: &mut Forms) {
    let counter = Poly::atom(Atom::Counter(level));
    phis.retain(|(phi, ..)| phi.ty().is_pointer() || (phi.ty().is_int() && phi.ty().bits() > 1));
    // The second round finds those that are the last value of another induction.
    for _ in 0..2 {
        let mut found = Vec::new();
        for &(phi, start, next) in &phis {
            let (start, next) = (forms.of(start), forms.of(next));
            let step = &next.poly - &Poly::atom(forms.atom(phi));
            let lagging = next.poly.linear_in(Atom::Counter(level));
            let lagging = lagging.filter(|(step, first)| (first - step) == start.poly);
            let step = lagging.map_or(step, |(step, _)| step);
            if step.is_invariant() && [Some(phi), start.base, None].contains(&next.base) {
                let form = Form {
                    poly: &start.poly + &(&step * &counter),
                    is_exact: start.is_exact && next.is_exact,
                    needs: [start.needs, next.needs].concat(),
                    ..start
                };
                found.push((phi, form));
            }
        }
        phis.retain(|(phi, ..)| found.iter().all(|it| it.0 != *phi));
        forms.inductions.extend(found);
        forms.forget();
    }
}

impl Counters {
    pub fn of(control: &Control, forms: &mut Forms) -> Self {
        let mut counters = Self(vec![None]);
        for level in control.inner_levels() {
            let exiting = control[level].exiting.iter().map(|&it| control.node_of_block(it));
            let mut tested =
                exiting.filter(|&it| control[it].level == level && control.runs_with_level(it));
            let trips = tested.find_map(|node| counters.trips(control, forms, node));
            counters.0.push(trips);
        }
        counters
    }

    fn trips(&self, control: &Control, forms: &mut Forms, node: NodeId) -> Option<Trips> {
        let (block, level) = (control[node].block, control[node].level);
        let first = control.node_of_block(block.successors()[0]);
        let stays_if = control.ancestor_in(level, first).is_some();
        let (limit, mut needs) = limit(forms, control.condition(node)?, stays_if, level)?;
        let last =
            (&limit.start + if limit.is_inequality { 1 } else { limit.step }).divided(limit.step);
        let last = last.or(limit.start.is_invariant().then(|| Poly::atom(Atom::Last(level))))?;
        let is_exact = control[level].exiting == [block] && control[level].latch == Some(block);
        needs.retain(|range| range.poly.as_constant().is_none());
        let mut extended = Self(self.0.clone());
        extended.0.push(Some(Trips { limit, last, is_exact, needs }));
        let trips = extended.0[level.0].as_ref()?;
        let polys = trips.needs.iter().map(|range| &range.poly).chain([&trips.last]);
        polys.into_iter().all(|poly| extended.vertices(poly).is_some()).then(|| trips.clone())
    }

    /// Invariant polynomials among which `poly` takes its least and its greatest value.
    pub fn vertices(&self, poly: &Poly) -> Option<Vec<Poly>> {
        let mut vertices = vec![poly.clone()];
        for level in (0..self.0.len()).rev().map(LevelId) {
            let mut ends = Vec::new();
            for vertex in vertices {
                let (slope, first) = vertex.linear_in(Atom::Counter(level))?;
                if !slope.is_zero() {
                    let last = match &self.0[level.0] {
                        _ if level == LevelId::LANES => &Poly::atom(Atom::Last(level)),
                        trips => &trips.as_ref()?.last,
                    };
                    ends.push(Some(&first + &(&slope * last)).filter(Poly::is_modest)?);
                }
                ends.push(first);
            }
            ends.sort();
            ends.dedup();
            vertices = Some(ends).filter(|it| it.len() <= MOST_VERTICES)?;
        }
        vertices.iter().all(Poly::is_invariant).then_some(vertices)
    }

    pub fn is_bounded(&self, form: &Form) -> bool {
        let polys = form.needs.iter().map(|range| &range.poly).chain([&form.poly]);
        polys.into_iter().all(|poly| self.vertices(poly).is_some())
    }
}

/// `condition == holds` as a limit on the counter of `level`.
fn limit(
    forms: &mut Forms,
    condition: Value,
    holds: bool,
    level: LevelId,
) -> Option<(Limit, Vec<Range>)> {
    let (distance, is_inequality, mut needs) = distance(forms, condition, holds, level)?;
    let (slope, start) = distance.linear_in(Atom::Counter(level))?;
    let step = -slope.as_constant().filter(|&slope| slope < 0)?;
    let compared = without_negations(condition, holds).0.operand(0).ty();
    if is_inequality && compared.is_int() && compared.bits() < 64 {
        // A narrow counter that passes its bound comes round again.
        (step == 1).then_some(())?;
        needs.push(Range { poly: start.clone(), low: -1, high: (1 << compared.bits()) - 2 });
    }
    Some((Limit { start, step, is_inequality }, needs))
}

/// A number that is negative unless `condition == holds`, and whether the test is an inequality.
fn distance(
    forms: &mut Forms,
    condition: Value,
    holds: bool,
    level: LevelId,
) -> Option<(Poly, bool, Vec<Range>)> {
    use IntPredicate::*;
    let (condition, holds) = without_negations(condition, holds);
    let predicate = condition.int_predicate()?;
    let operands = [0, 1].map(|index| condition.operand(index));
    if matches!(predicate, Eq | Ne) {
        let [left, right] = operands.map(|operand| forms.of(operand));
        let difference = &left.poly - &right.poly;
        let slope = difference.linear_in(Atom::Counter(level))?.0.as_constant()?;
        let distance = &(&difference * -slope.signum()) + -1;
        return (holds == (predicate == Ne))
            .then(|| (distance, true, [left.needs, right.needs].concat()));
    }
    let is_signed = matches!(predicate, Sgt | Sge | Slt | Sle);
    let [left, right] = operands.map(|operand| forms.exact(operand, is_signed).ok());
    let (left, right) = (left?, right?);
    let is_strict = matches!(predicate, Sgt | Slt | Ugt | Ult) == holds;
    let is_left_greater = matches!(predicate, Sgt | Sge | Ugt | Uge) == holds;
    let difference =
        if is_left_greater { &left.poly - &right.poly } else { &right.poly - &left.poly };
    Some((&difference + -i64::from(is_strict), false, [left.needs, right.needs].concat()))
}

fn without_negations(condition: Value, holds: bool) -> (Value, bool) {
    if condition.opcode() == Some(Opcode::Xor) && condition.operand(1).as_bits() == Some(1) {
        return without_negations(condition.operand(0), !holds);
    }
    (condition, holds)
}

/// The tests that must all pass for `condition == holds`.
fn conjuncts(condition: Value, holds: bool) -> Vec<(Value, bool)> {
    let (condition, holds) = without_negations(condition, holds);
    let is = |index, truth: bool| condition.operand(index).as_bits() == Some(truth.into());
    let parts = match condition.opcode() {
        Some(Opcode::And) if holds => [0, 1],
        Some(Opcode::Or) if !holds => [0, 1],
        Some(Opcode::Select) if holds && is(2, false) => [0, 1],
        Some(Opcode::Select) if !holds && is(1, true) => [0, 2],
        _ => return vec![(condition, holds)],
    };
    parts.into_iter().flat_map(|index| conjuncts(condition.operand(index), holds)).collect()
}

impl Exits {
    pub fn of(
        iteration: &Iteration,
        control: &Control,
        forms: &mut Forms,
        counters: &Counters,
    ) -> Result<Self, Obstacle> {
        let mut exits = Self::default();
        let markers = iteration.function().instructions().filter(|&it| iteration.is_marker(it));
        for marker in markers.collect::<Vec<_>>() {
            let (condition, node) = (marker.operand(0), control.node_of(marker));
            let when = node.and_then(|node| control.when(node, &|it| iteration.is_invariant(it)));
            if iteration.is_invariant(condition) {
                exits.conditions.push((when, condition));
                continue;
            }
            let is_outermost = node.is_some_and(|node| control[node].level == LevelId::LANES);
            let tests = conjuncts(condition, true);
            let is_latch = Some(marker) == iteration.end() && tests.len() == 1;
            // A test under a condition often fails just where the condition does.
            let mut is_settled = when.is_some() || !is_outermost;
            for (test, holds) in tests.into_iter().filter(|_| when.is_some() || !is_outermost) {
                is_settled &=
                    exits.add(iteration, forms, counters, test, holds, is_latch).is_some();
            }
            match (is_settled, is_outermost) {
                (true, _) => {}
                (false, true) => exits.scouted.push(marker),
                (false, false) => return Err(Obstacle::Exit),
            }
        }
        if exits.latch.is_none() && exits.limits.is_empty() {
            Err(Obstacle::Uncounted)
        } else {
            Ok(exits)
        }
    }

    fn add(
        &mut self,
        iteration: &Iteration,
        forms: &mut Forms,
        counters: &Counters,
        test: Value,
        holds: bool,
        is_latch: bool,
    ) -> Option<()> {
        if iteration.is_invariant(test) {
            let bit = -i64::from(holds);
            self.needs.push(Range { poly: Poly::atom(forms.atom(test)), low: bit, high: bit });
            return Some(());
        }
        let is_testable =
            |needs: &[Range]| needs.iter().all(|it| counters.vertices(&it.poly).is_some());
        if let Some((limit, needs)) = limit(forms, test, holds, LevelId::LANES)
            && limit.start.is_invariant()
            && is_testable(&needs)
        {
            self.needs.extend(needs);
            if is_latch {
                self.latch = Some(limit)
            } else {
                self.limits.push(limit)
            }
            return Some(());
        }
        let (distance, is_inequality, mut needs) = distance(forms, test, holds, LevelId::LANES)?;
        needs.push(Range { poly: distance, low: 0, high: i64::MAX });
        (!is_inequality && is_testable(&needs)).then(|| self.needs.extend(needs))
    }
}
