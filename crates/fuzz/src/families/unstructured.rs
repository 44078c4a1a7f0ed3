//! Nests with no model: random statements in random loops.

use super::{I, J, M, Maker, N, Range, counters, wrap};
use crate::nest::{
    Access, Block, Condition, Index, IndexOperator, Name, Operator, SCALARS, Statement, Value, at,
};

/// Several passes over one rectangle, which invite fusion and interchange.
pub(super) fn passes(maker: &mut Maker) -> Block {
    let mut writer = Writer::new(maker, 10);
    let mut block = Vec::new();
    for _ in 0..writer.maker.random.pick(&[1, 1, 2, 2, 3]) {
        let ranges = vec![writer.maker.range(I, 0, N), writer.maker.range(J, 0, M)];
        writer.scope = writer.maker.random.shuffled(ranges);
        let body = (0..writer.maker.random.between(1, 2)).map(|_| writer.statement()).collect();
        block.extend(wrap(&writer.scope, body));
    }
    block
}

/// A copy that changes the order of the elements, to or from a packed form or between matrices.
pub(super) fn transpose(maker: &mut Maker) -> Block {
    let rank = maker.random.pick(&[2, 2, 2, 3]);
    let mut ranges = maker.rectangle(rank);
    if maker.random.percent(25) {
        maker.cut(&mut ranges);
    }
    let mut reversed = counters(&ranges);
    reversed.reverse();
    let is_packed = maker.random.percent(40);
    let plain = match is_packed {
        true => at(maker.array(), [Index::Cursor]),
        false => at(maker.array(), counters(&ranges)),
    };
    let sides = vec![plain, at(maker.array(), reversed)];
    let sides = maker.random.shuffled(sides);
    let value = maker.finish(sides[1].read());
    let mut body = vec![match maker.random.percent(30) {
        true => sides[0].update(Operator::Add, value),
        false => sides[0].store(value),
    }];
    body.extend(is_packed.then_some(Statement::Advance));
    let count = is_packed.then(|| at(maker.array(), [0]).store(Value::Position(Index::Cursor)));
    wrap(&ranges, body).into_iter().chain(count).collect()
}

pub(super) fn unstructured(maker: &mut Maker) -> Block {
    let mut writer = Writer::new(maker, 35);
    let depth = writer.maker.random.pick(&[2, 2, 3, 3, 4]);
    let mut block = vec![writer.nest(depth)];
    if writer.maker.random.percent(30) {
        let array = writer.maker.array();
        block.push(at(array, [0]).store(Value::Scalar(0) + Value::Scalar(1)));
    }
    block
}

struct Writer<'a, 'b> {
    maker: &'a mut Maker<'b>,
    /// Each array with its rank. The first few are written.
    arrays: Vec<(usize, usize)>,
    scope: Vec<Range>,
    /// The chance, in percent, of each unusual choice.
    oddity: u32,
}

impl<'a, 'b> Writer<'a, 'b> {
    const WRITTEN: usize = 3;

    fn new(maker: &'a mut Maker<'b>, oddity: u32) -> Self {
        let arrays = (0..6).map(|_| (maker.array(), maker.random.pick(&[1, 2, 2, 2]))).collect();
        Self { maker, arrays, scope: Vec::new(), oddity }
    }

    fn odd(&mut self) -> bool {
        self.maker.random.percent(self.oddity)
    }

    fn nest(&mut self, depth: usize) -> Statement {
        if depth == 0 {
            return self.statement();
        }
        let (lower, upper) = (self.maker.random.between(0, 2), self.maker.size());
        self.scope.push(self.maker.range(Name::Counter(self.scope.len()), lower, upper));
        if let [.., outer, inner] = &self.scope[..] {
            let mut pair = [outer.clone(), inner.clone()];
            if self.odd() {
                self.maker.cut(&mut pair);
                self.scope.pop();
                self.scope.push(pair[1].clone());
            }
        }
        let mut body = vec![self.nest(depth - 1)];
        while body.len() < 3 && self.odd() {
            let depth = self.maker.random.below(depth.min(2));
            body.push(self.nest(depth));
        }
        if self.odd() && self.odd() {
            let exit = self.maker.random.seldom(Statement::Break, 20, &[Statement::Return]);
            body.push(self.condition().then(vec![exit]));
        }
        let body = self.maker.random.shuffled(body);
        wrap(&self.scope.split_off(self.scope.len() - 1), body).remove(0)
    }

    fn statement(&mut self) -> Statement {
        let (cell, value) = (self.access(Self::WRITTEN), self.value(2));
        match self.maker.random.below(20) {
            0 | 1 => self.condition().then(vec![self.statement()]),
            2 => Statement::If(self.condition(), vec![cell.store(value)], vec![self.statement()]),
            3 | 4 if self.oddity > 20 => Statement::Set(self.maker.random.below(SCALARS), value),
            5 => cell.store(Value::Constant(0)),
            6 => cell.store(self.access(self.arrays.len()).read()),
            7..13 => cell.update(Operator::Add, value * Value::Constant(1)),
            _ => cell.store(value),
        }
    }

    fn condition(&mut self) -> Condition {
        match self.maker.random.below(10) {
            6 => Condition::Either(self.condition().into(), self.condition().into()),
            7 => self.condition().and(self.condition()),
            8 => Condition::Below(self.number(), self.subscript()),
            9 => Condition::Equal(self.number(), self.maker.random.between(0, 1).into()),
            0 => Condition::Below(self.subscript(), self.subscript()),
            1 => Condition::Below(self.subscript(), self.maker.size().into()),
            2 => Condition::Equal(self.subscript(), self.subscript()),
            3 => Condition::NonZero(self.value(0)),
            _ => Condition::Less(self.value(0), self.value(0)),
        }
    }

    fn value(&mut self, depth: usize) -> Value {
        use Operator::{Add, Divide, LibraryMin, Max, Min, Multiply, Subtract};
        let Some(less) = depth.checked_sub(1) else {
            return match self.maker.random.below(14) {
                0 => self.maker.factor(),
                1 => Value::Position(self.number()),
                2 => Value::Scalar(self.maker.random.below(SCALARS)),
                _ => self.access(self.arrays.len()).read(),
            };
        };
        match self.maker.random.below(12) {
            0 => self.value(less).call(self.maker.function()),
            1 => self.condition().select(self.value(less), self.value(0)),
            2..5 => self.value(0),
            _ => {
                let operator = self.maker.random.pick(&[
                    Add, Add, Subtract, Subtract, Multiply, Multiply, Divide, Min, Max, LibraryMin,
                ]);
                self.value(less).apply(operator, self.value(less))
            }
        }
    }

    /// An element of one of the first `among` arrays.
    fn access(&mut self, among: usize) -> Access {
        let (array, rank) = self.maker.random.pick(&self.arrays[..among]);
        let mut unused = counters(&self.scope);
        if self.oddity > 20 || rank == 1 {
            unused = self.maker.random.shuffled(unused);
        } else {
            unused = self.maker.random.seldom(vec![J, I], 15, &[unused]);
        }
        let subscripts = (0..rank).map(|_| match unused.pop() {
            Some(counter) if !self.odd() => counter.into(),
            Some(counter) if !self.odd() => counter + self.maker.random.between(1, 2),
            _ => self.subscript(),
        });
        at(array, subscripts.collect::<Vec<_>>())
    }

    /// An index that may be negative, or far from affine.
    fn number(&mut self) -> Index {
        use IndexOperator::{And, Divide, Max, Min, Remainder, ShiftRight};
        let (left, right, small) =
            (self.subscript(), self.subscript(), self.maker.random.between(2, 4));
        let mixed = self.maker.random.pick(&[
            left.clone() - right.clone(),
            left.clone() + right.clone(),
            left.clone() * right,
            left.clone() - 5,
            left,
        ]);
        match self.maker.random.below(8) {
            0 => mixed,
            1 => Index::Byte((mixed * 7).into()),
            _ => mixed.apply(
                self.maker.random.pick(&[Divide, Remainder, And, ShiftRight, Min, Max]),
                small,
            ),
        }
    }

    fn subscript(&mut self) -> Index {
        let (range, other) =
            (self.maker.random.pick(&self.scope), self.maker.random.pick(&self.scope));
        let (counter, small) = (range.counter, self.maker.random.between(2, 4));
        match self.maker.random.below(14) {
            12 => {
                use IndexOperator::{And, ShiftRight, Xor};
                Index::from(counter)
                    .apply(self.maker.random.pick(&[And, Xor, ShiftRight]), small - 1)
            }
            13 => Index::from(counter).apply(
                self.maker.random.pick(&[IndexOperator::Min, IndexOperator::Max]),
                other.counter,
            ),
            0 => (small - 2).into(),
            1 | 2 => counter + other.counter,
            3 => counter * small + 1,
            4 => counter / small,
            5 => Index::from(counter).apply(IndexOperator::Remainder, small),
            6 => range.upper - 1 - counter,
            7 => counter + self.maker.size(),
            8 => Index::Lookup(at(self.maker.array(), [counter])),
            _ => counter + (small - 2),
        }
    }
}
