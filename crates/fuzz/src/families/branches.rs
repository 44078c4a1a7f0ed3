//! Loops that a condition may skip, and the scalars that flow around them.

use super::{Maker, Range, counters, wrap};
use crate::nest::{
    Block, Condition, Index, IndexOperator, Name, Operator, SCALARS, Statement, Value, at,
};

/// Sums in inner loops under conditions, with everything that they leave stored.
pub(super) fn branches(maker: &mut Maker) -> Block {
    let depth = maker.random.pick(&[2, 2, 3]);
    let mut ranges = maker.rectangle(depth);
    if maker.random.percent(40) {
        maker.cut(&mut ranges);
    }
    let mut block = level(maker, &ranges, 0);
    block.extend(maker.random.percent(50).then(|| record(maker, &[])));
    block
}

/// The loop of `ranges[depth]` with all inside it, or the innermost statement.
fn level(maker: &mut Maker, ranges: &[Range], depth: usize) -> Block {
    if depth == ranges.len() {
        return vec![step(maker, &counters(ranges))];
    }
    let scope = counters(&ranges[..=depth]);
    let mut body = level(maker, ranges, depth + 1);
    if depth + 1 < ranges.len() {
        for _ in 0..maker.random.pick(&[0, 1, 1, 1, 2]) {
            let otherwise = match maker.random.below(6) {
                0 => level(maker, ranges, depth + 1),
                1 => vec![step(maker, &scope)],
                _ => Vec::new(),
            };
            body.extend(maker.random.percent(20).then(|| step(maker, &scope)));
            let mut test = maker.test(&scope);
            // The test is all that keeps the division from a zero, and the inner loop uses its result.
            if maker.random.percent(25) {
                let divisor = element(maker, &scope);
                body.insert(0, Statement::Set(0, Value::Scalar(0) / divisor.clone()));
                test = Condition::NonZero(divisor);
            }
            body = vec![Statement::If(test, body, otherwise)];
        }
        if maker.random.percent(60) {
            body.insert(0, Statement::Set(0, element(maker, &scope)));
        }
        body.push(record(maker, &scope));
    }
    wrap(&ranges[depth..=depth], body)
}

fn step(maker: &mut Maker, scope: &[Name]) -> Statement {
    let scalar = maker.random.seldom(0, 20, &[SCALARS - 1]);
    let operator = maker.random.seldom(Operator::Add, 25, &[Operator::Subtract, Operator::Max]);
    Statement::Set(scalar, Value::Scalar(scalar).apply(operator, element(maker, scope)))
}

fn record(maker: &mut Maker, scope: &[Name]) -> Statement {
    let position = scope.iter().map(|&counter| counter.into()).chain([Index::from(0)]);
    let both = Value::Scalar(0) + Value::Scalar(SCALARS - 1);
    at(maker.array(), position.take(scope.len().max(1))).store(both)
}

fn element(maker: &mut Maker, scope: &[Name]) -> Value {
    let last = maker.random.shuffled(scope[scope.len().saturating_sub(2)..].to_vec());
    at(maker.array(), last).read()
}

impl Maker<'_> {
    /// Puts some of the inner loops of `block` under a condition.
    pub(super) fn enclose(&mut self, block: &mut Block, scope: &[Name]) {
        for statement in block {
            let Statement::Loop(this) = statement else { continue };
            self.enclose(&mut this.body, &[scope, &[Name::Counter(this.counter)]].concat());
            if !scope.is_empty() && self.random.percent(50) {
                *statement = self.test(scope).then(vec![statement.clone()]);
            }
        }
    }

    /// A condition on data, on counters or on a size. Few are convex.
    fn test(&mut self, scope: &[Name]) -> Condition {
        let (counter, small) = (self.random.pick(scope), self.random.between(2, 4));
        let remainder = Index::from(counter).apply(IndexOperator::Remainder, small);
        match self.random.below(9) {
            0 | 1 => Condition::Less(element(self, &[counter]), element(self, scope)),
            2 => Condition::NonZero(element(self, scope)),
            3 => Condition::Equal(remainder, 1.into()),
            4 => Condition::Below(small.into(), counter.into()),
            5 => Condition::Below(counter * small, self.size().into()),
            6 => Condition::Below(self.size().into(), self.size().into()),
            7 => Condition::Either(self.test(scope).into(), self.test(scope).into()),
            _ => self.test(scope).and(self.test(scope)),
        }
    }
}
