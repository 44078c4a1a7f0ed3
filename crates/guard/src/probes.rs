//! The tests that look at the data.

use heddle_llvm::{Block, Function, IntPredicate, Opcode, Value};
use heddle_scop::Bound;
use heddle_versions::{MOST_SAMPLES, Sample, Tally};

use crate::branches::affine;
use crate::call::Call;
use crate::evaluate::Guard;

/// Runs a probe, and returns whether it had no objection.
pub(crate) fn prove(guard: &Guard, call: &Call, probe: Function) -> Value {
    let (builder, objections) = (&guard.builder, guard.stack_slot(guard.wide()));
    builder.store(guard.constant(0), objections, 8);
    let ran = call.make(guard, probe, [&[], &[objections]]);
    let found = builder.freeze(builder.load(guard.wide(), objections, 8));
    builder.binary(Opcode::And, ran, builder.icmp(IntPredicate::Eq, found, guard.constant(0)))
}

/// Tries points until it is clear whether the condition holds at a share `least` of them.
pub(crate) fn sample(
    guard: &Guard,
    call: &Call,
    (function, sample): (Function, &Sample),
    least: f64,
    [dense, sparse]: [Block; 2],
) {
    let (builder, tally, number) = (&guard.builder, Tally::new(least), |n| guard.constant(n));
    let (before, answer) = (builder.block(), guard.stack_slot(guard.wide()));
    let [next, undecided] = ["heddle.sample", "heddle.undecided"].map(|name| guard.block(name));
    builder.br(next);
    builder.move_to_end(next);
    let [taken, score] = [(); 2].map(|()| builder.phi(guard.wide()));
    [taken, score].iter().for_each(|phi| phi.add_incoming(number(0), before));

    let count = builder.binary(Opcode::Add, taken, number(1));
    builder.store(number(-1), answer, 8);
    call.make(guard, function, [&point(guard, call, sample, count), &[answer]]);
    let answer = builder.freeze(builder.load(guard.wide(), answer, 8));
    let is = |value| builder.icmp(IntPredicate::Eq, answer, number(value));
    let unless_hit = builder.select(is(0), number(tally.miss), number(0));
    let sum =
        builder.binary(Opcode::Add, score, builder.select(is(1), number(tally.hit), unless_hit));
    builder.cond_br(builder.icmp(IntPredicate::Sge, sum, number(tally.dense)), dense, undecided);

    builder.move_to_end(undecided);
    let has_hope = builder.icmp(IntPredicate::Sgt, sum, number(tally.sparse));
    let has_time = builder.icmp(IntPredicate::Slt, count, number(MOST_SAMPLES));
    builder.cond_br(builder.binary(Opcode::And, has_hope, has_time), next, sparse);
    taken.add_incoming(count, undecided);
    score.add_incoming(sum, undecided);
}

/// The counters of the point with this number. Each lies some fraction of the way along its range.
fn point(guard: &Guard, call: &Call, sample: &Sample, number: Value) -> Vec<Value> {
    let (builder, double) = (&guard.builder, guard.builder.context().int_type(128));
    let mut counters = Vec::new();
    for (depth, range) in sample.ranges.iter().enumerate() {
        let tightest = |bounds: &[Bound], extreme: &str| {
            let each = bounds.iter().map(|bound| {
                let numerator = affine(guard, &bound.numerator, call, &counters);
                builder.binary(Opcode::SDiv, numerator, guard.constant(bound.divisor))
            });
            let tighter = |a, b| builder.intrinsic(extreme, &[guard.wide()], &[a, b]);
            each.reduce(tighter).unwrap_or(guard.constant(0))
        };
        let (first, last) =
            (tightest(&range.lower, "llvm.smax"), tightest(&range.upper, "llvm.smin"));
        let span = builder.binary(Opcode::Sub, last, first);
        let span = builder.intrinsic("llvm.smax", &[guard.wide()], &[span, guard.constant(0)]);
        let length = builder.binary(Opcode::Add, span, guard.constant(1));
        let fraction =
            builder.binary(Opcode::Mul, number, guard.wide().const_bits(Sample::step(depth)));
        let [length, fraction, shift] =
            [length, fraction, guard.constant(64)].map(|it| builder.int_cast(it, double, false));
        let offset =
            builder.binary(Opcode::LShr, builder.binary(Opcode::Mul, length, fraction), shift);
        counters.push(builder.binary(
            Opcode::Add,
            first,
            builder.int_cast(offset, guard.wide(), false),
        ));
    }
    counters
}
