//! How far a program reaches into its arrays at given sizes, by interval arithmetic.
//!
//! The intervals are tight for most nests, so an array can end at an unmapped page right after
//! the last element that the program touches.

use crate::nest::{
    self, Access, Block, Condition, Form, Index, IndexOperator, Order, SIZES, Statement, Value,
};
use crate::program::Program;

#[derive(Debug)]
pub struct Reach {
    /// For each array and dimension, one more than the greatest subscript.
    pub extents: Vec<Vec<i64>>,
    /// At least the number of statements that run.
    pub work: i64,
    /// The least and greatest value that a loop's bound or counter takes.
    pub counters: Interval,
}

/// Both ends included.
type Interval = (i64, i64);

struct Walker<'a> {
    sizes: &'a [i64; SIZES],
    signed: bool,
    /// At least the number of times that the current statement runs.
    trips: i64,
    /// What the enclosing loops and conditions say about some indices.
    facts: Vec<(Index, Interval)>,
    reach: Reach,
}

impl Reach {
    /// `None` if a subscript, or anything in an unsigned type, might be negative.
    pub fn of(program: &Program, sizes: &[i64; SIZES]) -> Option<Reach> {
        let mut extents = vec![Vec::new(); program.arrays.len()];
        for Access { array, subscripts } in nest::accesses(&program.body) {
            extents.resize(extents.len().max(array + 1), Vec::new());
            extents[array] = vec![0; subscripts.len()];
        }
        let reach = Reach { extents, work: 0, counters: (0, 0) };
        let mut walker =
            Walker { sizes, signed: program.counter.signed, trips: 0, facts: Vec::new(), reach };
        walker.block(&program.body, 1)?;
        let extents = &mut walker.reach.extents;
        for (first, second) in program.swaps() {
            let both = extents.get(first)?.iter().zip(extents.get(second)?).map(|(a, b)| *a.max(b));
            extents[first] = Some(both.collect::<Vec<_>>()).filter(|both| !both.is_empty())?;
            extents[second] = extents[first].clone();
        }
        Some(walker.reach)
    }
}

impl Walker<'_> {
    fn block(&mut self, block: &Block, trips: i64) -> Option<()> {
        for statement in block {
            self.reach.work = self.reach.work.saturating_add(trips);
            self.trips = trips;
            match statement {
                Statement::Loop(each) => {
                    let (lower, upper) = (self.interval(&each.lower)?, self.interval(&each.upper)?);
                    if each.form == Form::Inclusive {
                        self.interval(&(each.upper.clone() - 1))?;
                    }
                    let overshoot = if let Order::Up(step) = each.order { step - 1 } else { 0 };
                    let (least, most) = self.reach.counters;
                    self.reach.counters = (
                        least.min(lower.0).min(upper.0),
                        most.max(lower.1).max(upper.1 + overshoot),
                    );
                    let range = vec![(Index::Counter(each.counter), (lower.0, upper.1 - 1))];
                    let trips = trips.saturating_mul(upper.1 - lower.0);
                    self.given(range, |walker| walker.block(&each.body, trips))?;
                }
                Statement::If(condition, then, otherwise) => {
                    let facts = self.condition(condition)?;
                    self.given(facts, |walker| walker.block(then, trips))?;
                    self.block(otherwise, trips)?;
                }
                Statement::Store(access, value) => self.access(access).and(self.value(value))?,
                Statement::Set(_, value) => self.value(value)?,
                Statement::Swap(..) | Statement::Advance | Statement::Break | Statement::Return => {
                }
            }
        }
        Some(())
    }

    /// Walks on with more facts, unless they cannot hold.
    fn given(
        &mut self,
        facts: Vec<(Index, Interval)>,
        walk: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let known = self.facts.len();
        self.facts.extend(facts);
        let possible = self.facts.iter().all(|(index, interval)| {
            let (least, most) = self.narrow(index, *interval);
            least <= most
        });
        let result = if possible { walk(self) } else { Some(()) };
        self.facts.truncate(known);
        result
    }

    /// The facts that hold where `condition` does.
    fn condition(&mut self, condition: &Condition) -> Option<Vec<(Index, Interval)>> {
        Some(match condition {
            Condition::Below(left, right) => {
                let (small, large) = (self.interval(left)?, self.interval(right)?);
                let above = match right {
                    Index::Binary(IndexOperator::Add, inner, one) if **one == 1.into() => {
                        ((**inner).clone(), (small.0, large.1 - 1))
                    }
                    _ => (right.clone(), (small.0 + 1, large.1)),
                };
                vec![(left.clone(), (small.0, large.1 - 1)), above]
            }
            Condition::Equal(left, right) => {
                self.interval(left).and(self.interval(right)).map(|_| Vec::new())?
            }
            Condition::Less(left, right) => {
                self.value(left).and(self.value(right)).map(|()| Vec::new())?
            }
            Condition::NonZero(value) => self.value(value).map(|()| Vec::new())?,
            Condition::Either(left, right) => {
                self.condition(left).and(self.condition(right)).map(|_| Vec::new())?
            }
            Condition::Both(left, right) => {
                [self.condition(left)?, self.condition(right)?].concat()
            }
        })
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        match value {
            Value::Constant(_) | Value::Coefficient | Value::Scalar(_) => Some(()),
            Value::Read(access) => self.access(access),
            Value::Position(index) => self.interval(index).map(drop),
            Value::Unary(_, operand) => self.value(operand),
            Value::Binary(_, left, right) => self.value(left).and(self.value(right)),
            Value::Select(condition, then, otherwise) => {
                let facts = self.condition(condition)?;
                self.given(facts, |walker| walker.value(then)).and(self.value(otherwise))
            }
        }
    }

    fn access(&mut self, access: &Access) -> Option<()> {
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            let (_, most) = self.interval(subscript).filter(|(least, _)| *least >= 0)?;
            let extent = &mut self.reach.extents[access.array][dimension];
            *extent = (most + 1).max(*extent);
        }
        Some(())
    }

    fn interval(&mut self, index: &Index) -> Option<Interval> {
        let interval = match index {
            Index::Constant(constant) => (*constant, *constant),
            Index::Size(size) => (self.sizes[*size], self.sizes[*size]),
            Index::Counter(_) => self.facts.iter().find(|(known, _)| known == index)?.1,
            Index::Cursor => (0, self.trips - 1),
            Index::Byte(inner) => Some(self.interval(inner)?)
                .filter(|&(least, most)| least >= 0 && most < 256)
                .unwrap_or((0, 255)),
            Index::Lookup(access) => self.access(access).map(|()| (0, 15))?,
            Index::Binary(operator, left, right) => {
                let ((a, b), (c, d)) = (self.interval(left)?, self.interval(right)?);
                match operator {
                    IndexOperator::Add => (a + c, b + d),
                    IndexOperator::Subtract => (a - d, b - c),
                    IndexOperator::Min => (a.min(c), b.min(d)),
                    IndexOperator::Max => (a.max(c), b.max(d)),
                    IndexOperator::Multiply => hull([a * c, a * d, b * c, b * d]),
                    _ if c < 1 => return None,
                    IndexOperator::Divide => hull([a / c, a / d, b / c, b / d]),
                    IndexOperator::Remainder => (a.max(1 - d).min(0), b.min(d - 1).max(0)),
                    IndexOperator::ShiftRight => hull([a >> c, a >> d, b >> c, b >> d]),
                    IndexOperator::And => (0, if a < 0 { d } else { b.min(d) }),
                    IndexOperator::Xor if a < 0 => return None,
                    IndexOperator::Xor => (0, b + d),
                }
            }
        };
        Some(self.narrow(index, interval)).filter(|(least, _)| self.signed || *least >= 0)
    }

    fn narrow(&self, index: &Index, interval: Interval) -> Interval {
        let facts = self.facts.iter().filter(|(known, _)| known == index);
        facts.fold(interval, |(least, most), (_, (lower, upper))| {
            (least.max(*lower), most.min(*upper))
        })
    }
}

fn hull(corners: [i64; 4]) -> Interval {
    let widen = |(least, most): Interval, corner: i64| (least.min(corner), most.max(corner));
    corners.into_iter().fold((i64::MAX, i64::MIN), widen)
}
