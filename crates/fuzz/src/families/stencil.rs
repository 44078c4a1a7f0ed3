//! Nests that read their neighbours: stencils in time, and recurrences.

use super::{Edge, FEW, I, J, K, M, Maker, N, Range, SUM, counters, wrap};
use crate::nest::{
    Access, Block, Condition, Index, IndexOperator, Name, Operator, Order, Statement, Value, at,
};

const TIME: Name = Name::Counter(3);

pub(super) fn stencil(maker: &mut Maker) -> Block {
    let rank = maker.random.pick(&[1, 2, 2, 2, 3]);
    let edge = maker.random.seldom(Edge::Halo, 30, &[Edge::Clamped, Edge::Periodic, Edge::Padded]);
    let grid = Grid::new(maker, rank, edge);
    let (u, v) = (maker.array(), maker.array());
    let mut step = match maker.random.below(7) {
        0 | 1 => [grid.sweep(maker, v, u), vec![Statement::Swap(u, v)]].concat(),
        2 => [
            grid.sweep(maker, v, u),
            wrap(&grid.ranges, vec![grid.here(u).store(grid.here(v).read())]),
        ]
        .concat(),
        3 => [grid.sweep(maker, v, u), grid.sweep(maker, u, v)].concat(),
        4 => {
            let w = maker.array();
            [
                grid.sweep(maker, v, u),
                grid.sweep(maker, w, u),
                grid.sweep(maker, u, v),
                grid.sweep(maker, u, w),
            ]
            .concat()
        }
        5 => {
            let cyclic = maker.random.percent(70);
            let plane =
                |time: Index| if cyclic { time.apply(IndexOperator::Remainder, 2) } else { time };
            let value = grid.blend(maker, u, &[plane(TIME.into())]);
            let target = [vec![plane(TIME + 1)], grid.here(u).subscripts].concat();
            return vec![TIME.over(0, FEW, wrap(&grid.ranges, vec![at(u, target).store(value)]))];
        }
        _ => {
            let mut body = vec![grid.here(u).store(grid.blend(maker, u, &[]))];
            if maker.random.percent(25) {
                let sum = counters(&grid.ranges)
                    .into_iter()
                    .fold(TIME.into(), |sum: Index, counter| sum + counter);
                body = vec![
                    Condition::Equal(sum.apply(IndexOperator::Remainder, 2), 0.into()).then(body),
                ];
            }
            wrap(&grid.ranges, body)
        }
    };
    if maker.random.percent(25) {
        let mut border = grid.here(u);
        border.subscripts[0] = maker.random.pick(&[0.into(), N - 1]);
        let source = at(maker.array(), [TIME]).read();
        step.splice(0..0, wrap(&grid.ranges[1..], vec![border.store(source)]));
    }
    vec![TIME.over(0, maker.random.seldom(Index::from(FEW), 15, &[1.into()]), step)]
}

/// A table filled from its earlier cells, or filters that run along its rows or columns.
pub(super) fn recurrence(maker: &mut Maker) -> Block {
    let table = maker.array();
    if maker.random.percent(50) {
        let (p, q) = (at(maker.array(), [I]).read(), at(maker.array(), [J]).read());
        let cost = maker.random.pick(&[
            p.clone() - q.clone(),
            Condition::Less(p, q).select(Value::Constant(1), Value::Constant(0)),
        ]);
        let rolling = maker.random.percent(25);
        let (now, before) = if rolling { (maker.array(), 0.into()) } else { (table, I - 1) };
        let cell = |array, row: Index, column: Index| {
            if rolling { at(array, [column]) } else { at(array, [row, column]) }
        };
        let earlier = vec![
            cell(table, before.clone(), J - 1),
            cell(table, before.clone(), J.into()),
            cell(now, I.into(), J - 1),
            cell(table, before, J + 1),
        ];
        let operator = maker.random.pick(&[Operator::Min, Operator::Max, Operator::Add]);
        let chosen = maker.random.shuffled(earlier).into_iter().take(2 + maker.random.below(2));
        let value = chosen
            .fold(cost.clone(), |best, cell| best.apply(operator, cell.read() + cost.clone()));
        let mut row = vec![J.over(1, M, vec![cell(now, I.into(), J.into()).store(value)])];
        row.extend(rolling.then_some(Statement::Swap(table, now)));
        return vec![I.over(1, N, row)];
    }
    let source = maker.array();
    let mut block = Vec::new();
    for _ in 0..maker.random.between(1, 2) {
        let by_columns = maker.random.percent(50);
        let cell = |array, along: Index| {
            at(array, if by_columns { [along, I.into()] } else { [I.into(), along] })
        };
        let mut line = Vec::new();
        for (order, to, from) in [(Order::Up(1), table, source), (Order::Down, source, table)] {
            let (new, old) = (cell(to, J.into()), cell(from, J.into()).read());
            let body = if maker.random.percent(50) {
                let last = cell(to, if order == Order::Down { J + 1 } else { J - 1 });
                vec![new.store(old + last.read() * maker.factor())]
            } else {
                if maker.random.percent(90) {
                    line.push(Statement::Set(0, Value::Constant(0)));
                    line.push(Statement::Set(1, Value::Constant(0)));
                }
                let next = old + SUM * maker.factor() - Value::Scalar(1) * Value::Constant(1);
                vec![new.store(next), Statement::Set(1, SUM), Statement::Set(0, new.read())]
            };
            line.push(J.over_in(order, 1, M, body));
            if maker.random.percent(40) {
                break;
            }
        }
        block.push(I.over(0, N, line));
    }
    if maker.random.percent(25) { vec![TIME.over(0, FEW, block)] } else { block }
}

struct Grid {
    ranges: Vec<Range>,
    sizes: Vec<Name>,
    edge: Edge,
    radius: i64,
}

impl Grid {
    fn new(maker: &mut Maker, rank: usize, edge: Edge) -> Self {
        let radius = maker.random.pick(&[1, 1, 1, 2]);
        let margin = if edge == Edge::Halo { radius } else { 0 };
        let sizes = [N, maker.size(), maker.size()][..rank].to_vec();
        let ranges = [I, J, K]
            .into_iter()
            .zip(&sizes)
            .map(|(counter, &size)| maker.range(counter, margin, size - margin));
        Self { ranges: ranges.collect(), sizes, edge, radius }
    }

    fn here(&self, array: usize) -> Access {
        at(array, counters(&self.ranges))
    }

    fn sweep(&self, maker: &mut Maker, to: usize, from: usize) -> Block {
        let (cell, value) = (self.here(to), self.blend(maker, from, &[]));
        let store = if maker.random.percent(30) {
            cell.update(Operator::Subtract, value)
        } else {
            cell.store(value)
        };
        let ranges = self.ranges.clone();
        wrap(
            &if maker.random.percent(20) { maker.random.shuffled(ranges) } else { ranges },
            vec![store],
        )
    }

    /// A weighted sum of some neighbours in `array`, whose first subscripts are `leading`.
    fn blend(&self, maker: &mut Maker, array: usize, leading: &[Index]) -> Value {
        let mut neighbour = |_| {
            let (axis, diagonal) = (maker.random.below(self.sizes.len()), maker.random.percent(25));
            let (mut subscripts, mut guard) = (leading.to_vec(), None);
            for (dimension, range) in self.ranges.iter().enumerate() {
                let offset = maker.random.between(-self.radius, self.radius);
                if offset == 0 || (dimension != axis && !diagonal) {
                    subscripts.push(range.counter.into());
                    continue;
                }
                let ahead = range.counter + offset.max(0);
                let (subscript, inside) =
                    maker.near(self.edge, ahead, (-offset).max(0), self.sizes[dimension]);
                subscripts.push(subscript);
                guard = guard.into_iter().chain(inside).reduce(Condition::and);
            }
            let read = at(array, subscripts).read();
            guard.map_or(read.clone(), |inside| inside.select(read, Value::Constant(0)))
        };
        let sum = (0..self.sizes.len() + 1).fold(neighbour(0), |sum, count| sum + neighbour(count));
        sum * maker.factor()
    }
}
