//! Sums of products: tensor contractions and their chains, convolutions and reductions.

use super::{Edge, FEW, I, J, K, M, Maker, N, Range, SUM, counters, wrap};
use crate::nest::{
    Access, Block, Condition, Function, Index, Name, Operator, Statement, Value, at,
};

/// One contraction, or a chain in which each uses the result or an operand of the last.
pub(super) fn contractions(maker: &mut Maker) -> Block {
    let depth = maker.random.pick(&[2, 2, 3, 3, 3, 3, 3, 4, 4, 5]);
    let mut inherited = None;
    let mut block = Vec::new();
    for _ in 0..maker.random.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 2, 3]).min(6 - depth) {
        let mut ranges = maker.rectangle(depth);
        let names = counters(&ranges);
        let (kept, summed) =
            names.split_at(if depth == 2 { 1 } else { 2 + maker.random.below(depth - 2) });
        let (rows, columns) = kept.split_at(kept.len().div_ceil(2));
        let mut operand = |free: &[Name], array: Option<usize>| {
            let subscripts = maker.random.shuffled([free, summed].concat());
            at(array.unwrap_or_else(|| maker.array()), subscripts)
        };
        let rank = rows.len() + summed.len();
        let reused = inherited.filter(|last: &Access| last.subscripts.len() == rank);
        let left = operand(rows, reused.map(|last| last.array));
        let mut right = operand(columns, None);
        if rows.len() == columns.len() && maker.random.percent(15) {
            right.array = left.array;
        }
        let result = at(maker.array(), maker.random.shuffled(kept.to_vec()));

        let (operator, term) = term(maker, &left, &right);
        let guard = maker.random.percent(15).then(|| Condition::NonZero(left.read()));
        let sum = Sum { result: result.clone(), operator, term, guard, kept: kept.len() };
        block.extend(sum.spell(maker, &mut ranges));
        inherited = Some(if depth == 2 { left } else { result });
    }
    block
}

/// A product of complex numbers whose parts are written out, as in BLAS: two sums that share their
/// operands, in neighbouring elements.
pub(super) fn records(maker: &mut Maker) -> Block {
    let (kept, fields) = (maker.random.pick(&[1, 2, 2, 2]), maker.random.pick(&[2, 2, 3, 4]));
    let mut ranges = maker.rectangle(kept + 1);
    if maker.random.percent(35) {
        maker.cut(&mut ranges);
    }
    let names = counters(&ranges);
    let mut parts = |names: &[Name]| {
        let (array, names) = (maker.array(), maker.random.shuffled(names.to_vec()));
        [0, 1].map(|field| {
            let mut access = at(array, names.clone());
            access.subscripts[names.len() - 1] = names[names.len() - 1] * fields + field;
            access
        })
    };
    let (result, left) = (parts(&names[..kept]), parts(&[names[0], names[kept]]));
    let ([a, b], [c, d]) = (left.map(|it| it.read()), parts(&names[1..]).map(|it| it.read()));
    let terms = [a.clone() * c.clone() - b.clone() * d.clone(), a * d + b * c];
    if maker.random.percent(50) {
        let updates = result.iter().zip(terms).map(|(part, term)| part.update(Operator::Add, term));
        return wrap(&ranges, updates.collect());
    }
    let sums = [0, 1].map(Value::Scalar);
    let start = [0, 1].map(|scalar| Statement::Set(scalar, Value::Constant(0)));
    let steps =
        terms.into_iter().enumerate().map(|(n, term)| Statement::Set(n, sums[n].clone() + term));
    let ends = result.iter().zip(&sums).map(|(part, sum)| part.update(Operator::Add, sum.clone()));
    let (outer, inner) = ranges.split_at(kept);
    wrap(outer, [start.to_vec(), wrap(inner, steps.collect()), ends.collect()].concat())
}

pub(super) fn convolution(maker: &mut Maker) -> Block {
    let (plane, channels) = (maker.random.percent(65), maker.random.percent(50));
    let edge = maker.random.pick(&[
        Edge::Halo,
        Edge::Halo,
        Edge::Padded,
        Edge::Padded,
        Edge::Clamped,
        Edge::Periodic,
    ]);
    let taps = maker.random.pick(&[Index::from(FEW), FEW.into(), 3.into(), 5.into()]);
    let (mut kept, mut summed, mut input) = (Vec::new(), Vec::new(), Vec::new());
    let mut filter = Vec::new();
    let mut guard: Option<Condition> = None;
    if channels {
        let (to, from) = (Name::Counter(4), Name::Counter(5));
        kept.push(maker.range(to, 0, Name::Size(2)));
        summed.push(maker.range(from, 0, if plane { FEW } else { M }));
        input.push(from.into());
        filter.extend([to, from]);
    }
    for (position, tap, size) in
        [(I, K, N), (J, Name::Counter(3), M)].into_iter().take(1 + usize::from(plane))
    {
        kept.push(maker.range(position, 0, size));
        summed.push(maker.range(tap, 0, taps.clone()));
        let stride = maker.random.seldom(1, 10, &[2]);
        let (subscript, inside) =
            maker.near(edge, position * stride + tap, i64::from(edge != Edge::Halo), size);
        input.push(subscript);
        filter.push(tap);
        guard = guard.into_iter().chain(inside).reduce(Condition::and);
    }
    // Interleaved channels, each filtered by itself.
    if plane && !channels && maker.random.percent(50) {
        let channel = Name::Counter(4);
        kept.push(maker.range(channel, 0, Name::Size(2)));
        input.push(channel.into());
    }
    let term = at(maker.array(), input).read() * at(maker.array(), filter).read();
    let result = at(maker.array(), counters(&kept));
    Sum { result, operator: Operator::Add, term, guard, kept: kept.len() }
        .spell(maker, &mut [kept, summed].concat())
}

/// A whole nest summed into one scalar or the bins of a histogram, or a search for a least term.
pub(super) fn reduction(maker: &mut Maker) -> Block {
    let depth = maker.random.pick(&[1, 2, 2, 2, 3]);
    let mut ranges = maker.rectangle(depth);
    if depth > 1 && maker.random.percent(25) {
        maker.cut(&mut ranges);
    }
    let mut operand = || {
        let subscripts = maker.random.shuffled(counters(&ranges));
        at(maker.array(), subscripts.into_iter().take(2))
    };
    let (left, right) = (operand(), operand());
    let (operator, term) = term(maker, &left, &right);
    let result = maker.array();
    match maker.random.below(8) {
        6 | 7 => {
            let (rows, searched) = ranges.split_at(maker.random.below(depth));
            let place = Value::Position(searched[searched.len() - 1].counter.into());
            let better = vec![Statement::Set(0, term.clone()), Statement::Set(1, place)];
            let search = wrap(searched, vec![Condition::Less(term, SUM).then(better)]);
            let row = counters(rows).into_iter().map(Index::from).chain([0.into()]);
            let found = at(result, row).store(SUM + Value::Scalar(1));
            let start = [0, 1].map(|scalar| Statement::Set(scalar, Value::Constant(7)));
            wrap(rows, [start.to_vec(), search, vec![found]].concat())
        }
        0 => wrap(&ranges, vec![at(result, [Index::Lookup(left)]).update(operator, right.read())]),
        1 => wrap(&ranges, vec![at(result, [0]).update(operator, term)]),
        _ => {
            let mut body = vec![Statement::Set(0, SUM.apply(operator, term))];
            if maker.random.percent(25) {
                body = vec![Condition::Less(left.read(), right.read()).then(body)];
            }
            [wrap(&ranges, body), vec![at(result, [0]).store(SUM)]].concat()
        }
    }
}

/// What is accumulated, and by which operator.
fn term(maker: &mut Maker, left: &Access, right: &Access) -> (Operator, Value) {
    let (a, b) = (left.read(), right.read());
    match maker.random.below(16) {
        0 | 1 => (maker.random.pick(&[Operator::Min, Operator::Max, Operator::LibraryMin]), a + b),
        2 => (Operator::Add, (a.clone() - b.clone()) * (a - b)),
        3 => (Operator::Add, (a - b).call(Function::Magnitude)),
        4 | 5 => (Operator::Add, maker.factor() * a * b),
        6 => (Operator::Subtract, a * b),
        7 => (Operator::Add, maker.finish(a * b)),
        8 => (Operator::Add, a / b),
        _ => (Operator::Add, a * b),
    }
}

/// `result = result OPERATOR term` wherever `guard` holds.
struct Sum {
    result: Access,
    operator: Operator,
    term: Value,
    guard: Option<Condition>,
    /// How many of the ranges, from the first, index the result.
    kept: usize,
}

impl Sum {
    fn spell(self, maker: &mut Maker, ranges: &mut [Range]) -> Block {
        let Sum { result, operator, term, guard, kept } = self;
        let guarded = |statement| match guard.clone() {
            Some(condition) => vec![condition.then(vec![statement])],
            None => vec![statement],
        };
        let start = maker.random.pick(&[
            Value::Constant(0),
            result.read(),
            result.read() * Value::Coefficient,
        ]);
        let triangular = maker.random.percent(25);
        if maker.random.percent(35) {
            let start = if maker.random.percent(40) {
                wrap(&ranges[..kept], vec![result.store(start)])
            } else {
                Vec::new()
            };
            let mut ranges = maker.random.shuffled(ranges.to_vec());
            if triangular {
                maker.cut(&mut ranges);
            }
            return [start, wrap(&ranges, guarded(result.update(operator, term)))].concat();
        }
        if triangular {
            maker.cut(ranges);
        }
        let (outer, inner) = ranges.split_at(kept);
        match maker.random.below(5) {
            0 => {
                let sum = wrap(inner, guarded(result.update(operator, term)));
                wrap(outer, [vec![result.store(start)], sum].concat())
            }
            1 => {
                let (outer, row) = outer.split_at(kept - 1);
                let scratch = at(maker.array(), counters(row));
                let fill = [
                    vec![scratch.store(start)],
                    wrap(inner, guarded(scratch.update(operator, term))),
                ];
                let drain = vec![result.store(maker.finish(scratch.read()))];
                wrap(outer, [wrap(row, fill.concat()), wrap(row, drain)].concat())
            }
            _ => {
                let sum = wrap(inner, guarded(Statement::Set(0, SUM.apply(operator, term))));
                let total = maker.finish(SUM);
                let end = match maker.random.below(8) {
                    0 | 1 => result.update(Operator::Add, total),
                    2 => Condition::Less(SUM, result.read()).then(vec![result.store(total)]),
                    // A size stands in for a mode, as `diagonal == 'U'` is one.
                    3 => Statement::If(
                        Condition::Equal(maker.size().into(), maker.random.between(32, 33).into()),
                        vec![result.store(total.clone())],
                        vec![result.update(Operator::Subtract, total)],
                    ),
                    _ => result.store(total),
                };
                wrap(outer, [vec![Statement::Set(0, start)], sum, vec![end]].concat())
            }
        }
    }
}
