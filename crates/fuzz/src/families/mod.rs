//! Random nests. Most come from families that reach the planner's mechanisms, and many are then
//! disturbed, so that what is legal for the family is no longer legal for them.

mod branches;
mod contraction;
mod factorization;
mod packed;
mod rounds;
mod stencil;
mod unstructured;

use crate::nest::{
    self, Access, Block, Condition, Function, Index, IndexOperator, Name, Operator, Order, Part,
    Statement, Value,
};
use crate::random::Random;

/// A named generator.
pub struct Family {
    pub name: &'static str,
    weight: usize,
    make: fn(&mut Maker) -> Block,
}

const FAMILIES: [Family; 13] = [
    Family { name: "contraction", weight: 10, make: contraction::contractions },
    Family { name: "records", weight: 3, make: contraction::records },
    Family { name: "convolution", weight: 3, make: contraction::convolution },
    Family { name: "reduction", weight: 1, make: contraction::reduction },
    Family { name: "factorization", weight: 5, make: factorization::factorization },
    Family { name: "paths", weight: 2, make: factorization::paths },
    Family { name: "stencil", weight: 5, make: stencil::stencil },
    Family { name: "recurrence", weight: 5, make: stencil::recurrence },
    Family { name: "transpose", weight: 4, make: unstructured::transpose },
    Family { name: "passes", weight: 4, make: unstructured::passes },
    Family { name: "branches", weight: 2, make: branches::branches },
    Family { name: "packed", weight: 2, make: packed::packed },
    Family { name: "unstructured", weight: 4, make: unstructured::unstructured },
];

const I: Name = Name::Counter(0);
const J: Name = Name::Counter(1);
const K: Name = Name::Counter(2);
const N: Name = Name::Size(0);
const M: Name = Name::Size(1);
/// The last size counts time steps or filter taps, and is mostly small.
const FEW: Name = Name::Size(nest::SIZES - 1);
const SUM: Value = Value::Scalar(0);

impl Family {
    /// It has a campaign of its own.
    pub const ROUNDS: Family = Family { name: "rounds", weight: 0, make: rounds::rounds };

    pub fn pick(random: &mut Random) -> &'static Family {
        let urn = FAMILIES.iter().flat_map(|family| std::iter::repeat_n(family, family.weight));
        random.pick(&urn.collect::<Vec<_>>())
    }

    pub fn nest(&self, random: &mut Random) -> Block {
        let mut maker = Maker { random, arrays: 0 };
        let mut block = (self.make)(&mut maker);
        if maker.random.percent(8) {
            maker.enclose(&mut block, &[]);
        }
        // Where iterations depend on each other, rolling the loop up again may be illegal.
        if maker.random.percent(if self.name == "recurrence" { 30 } else { 5 }) {
            maker.unroll(&mut block);
        }
        while maker.random.percent(25) {
            maker.disturb(&mut block);
        }
        block
    }
}

/// The choices that all families share.
struct Maker<'a> {
    random: &'a mut Random,
    arrays: usize,
}

/// What a read does where its subscript leaves the array.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    /// It never does: the array is larger, or the loops keep away.
    Halo,
    Clamped,
    Periodic,
    /// A condition skips the read.
    Padded,
}

/// A loop without its body.
#[derive(Clone)]
struct Range {
    counter: Name,
    lower: Index,
    upper: Index,
    order: Order,
}

fn wrap(ranges: &[Range], body: Block) -> Block {
    ranges.iter().rev().fold(body, |body, Range { counter, lower, upper, order }| {
        vec![counter.over_in(*order, lower.clone(), upper.clone(), body)]
    })
}

fn counters(ranges: &[Range]) -> Vec<Name> {
    ranges.iter().map(|range| range.counter).collect()
}

impl Maker<'_> {
    fn array(&mut self) -> usize {
        self.arrays += 1;
        self.arrays - 1
    }

    fn size(&mut self) -> Name {
        Name::Size(self.random.below(nest::SIZES - 1))
    }

    fn range(&mut self, counter: Name, lower: impl Into<Index>, upper: impl Into<Index>) -> Range {
        let order = self.random.seldom(
            Order::Up(1),
            10,
            &[Order::Down, Order::Down, Order::Up(2), Order::Up(3)],
        );
        Range { counter, lower: lower.into(), upper: upper.into(), order }
    }

    /// Ranges for the first `count` counters, each from zero to some size.
    fn rectangle(&mut self, count: usize) -> Vec<Range> {
        let range = |counter| {
            let (size, fixed) = (self.size(), self.random.between(2, 40));
            let upper = self.random.seldom(size.into(), 8, &[Index::Constant(fixed)]);
            self.range(Name::Counter(counter), 0, upper)
        };
        (0..count).map(range).collect()
    }

    /// Cuts one of the ranges, given outermost first, to a triangle or a band.
    fn cut(&mut self, ranges: &mut [Range]) {
        let inner = 1 + self.random.below(ranges.len() - 1);
        let outer = ranges[self.random.below(inner)].counter;
        let (range, shift) = (&mut ranges[inner], self.random.between(0, 1));
        match self.random.below(5) {
            0 | 1 => range.upper = outer + shift,
            2 | 3 => range.lower = outer + shift,
            _ => {
                range.lower = Index::from(outer).apply(IndexOperator::Max, FEW) - FEW;
                range.upper = (outer + FEW + shift).apply(IndexOperator::Min, range.upper.clone());
            }
        }
    }

    fn factor(&mut self) -> Value {
        let constant = Value::Constant(self.random.pick(&[1, 3, 5, 7, -3]));
        self.random.seldom(constant, 40, &[Value::Coefficient])
    }

    /// `value`, often passed through something more.
    fn finish(&mut self, value: Value) -> Value {
        match self.random.below(14) {
            0..3 => value * self.factor(),
            3 => value.apply(Operator::Max, Value::Constant(0)),
            4 => value.call(Function::Magnitude).call(Function::Root),
            5 => value.call(self.function()),
            6 => value / self.factor(),
            7 => self.factor() / value,
            _ => value,
        }
    }

    fn function(&mut self) -> Function {
        use Function::{Exponential, Logarithm, Magnitude, Negate, Root, Round, Truncate};
        self.random.pick(&[Negate, Magnitude, Root, Root, Exponential, Logarithm, Truncate, Round])
    }

    /// Where `position - back` is read along a dimension of `size`, and on what condition.
    fn near(
        &mut self,
        edge: Edge,
        position: Index,
        back: i64,
        size: Name,
    ) -> (Index, Option<Condition>) {
        let exact = position.clone() - back;
        match edge {
            Edge::Halo => (exact, None),
            Edge::Clamped => {
                let above = if self.random.percent(50) {
                    exact.apply(IndexOperator::Max, 0)
                } else {
                    position.apply(IndexOperator::Max, back) - back
                };
                (above.apply(IndexOperator::Min, size - 1), None)
            }
            Edge::Periodic => {
                ((position + size - back).apply(IndexOperator::Remainder, size), None)
            }
            Edge::Padded => {
                let inside = Condition::Below(back.into(), position.clone() + 1)
                    .and(Condition::Below(position, size + back));
                (exact, Some(inside))
            }
        }
    }

    /// Unrolls one loop by two, as a programmer would. Its body's inner loops are jammed or repeated.
    fn unroll(&mut self, block: &mut Block) {
        let (mut is_done, jams) = (false, self.random.percent(60));
        nest::visit(block, &mut |part| {
            let Part::Statement(Statement::Loop(this)) = part else { return };
            if is_done || this.order != Order::Up(1) || self.random.percent(40) {
                return;
            }
            (is_done, this.order) = (true, Order::Up(2));
            let (counter, next) = (this.counter, Name::Counter(this.counter) + 1);
            let body = match &mut this.body[..] {
                [Statement::Loop(inner)] if jams => &mut inner.body,
                _ => &mut this.body,
            };
            let mut copy = body.clone();
            nest::visit(&mut copy, &mut |part| {
                if let Part::Access(access) = part {
                    *access = access.with(counter, &next);
                }
            });
            body.extend(copy);
        });
    }

    /// Makes one small change that a matcher for the family's shape could overlook.
    fn disturb(&mut self, block: &mut Block) {
        let all = nest::accesses(block);
        if all.is_empty() {
            return;
        }
        let (mut countdown, kind) = (self.random.below(all.len()), self.random.below(8));
        let other = self.random.pick(&all);
        let swaps = nest::any(block, |part| matches!(part, Part::Statement(Statement::Swap(..))));
        nest::visit(block, &mut |part| {
            let Part::Access(Access { array, subscripts }) = part else { return };
            countdown = countdown.wrapping_sub(1);
            if countdown != usize::MAX {
                return;
            }
            let dimension = self.random.below(subscripts.len());
            let old = subscripts[dimension].clone();
            match kind {
                0 | 1 => subscripts[dimension] = old + self.random.between(1, 2),
                2 => subscripts[dimension] = old + FEW,
                3 => subscripts.reverse(),
                4 => {
                    subscripts[dimension] =
                        Index::Byte((old + self.random.pick(&[0, 200, 240])).into())
                }
                5 => {
                    subscripts[dimension] = self.random.pick(&[old.clone() * 2, old / 2, 0.into()])
                }
                _ if other.subscripts.len() == subscripts.len() && !swaps => *array = other.array,
                _ => {}
            }
        });
    }
}
