//! The values of affine functions and bounds, in the loops that are open.

use std::cell::RefCell;
use std::collections::BTreeMap;

use heddle_scop::{Affine, Binary, Bound, Range, Variable};

use crate::builder::Builder;
use crate::counter::Counter;
use crate::program::Value;

pub(super) struct Indices<'a> {
    builder: &'a Builder,
    pub parameters: Vec<Value>,
    counters: RefCell<BTreeMap<Counter, Value>>,
}

impl<'a> Indices<'a> {
    pub fn new(
        builder: &'a Builder,
        parameters: Vec<Value>,
        counters: BTreeMap<Counter, Value>,
    ) -> Self {
        Self { builder, parameters, counters: RefCell::new(counters) }
    }

    /// Writes `body`, in which `counter` has this value.
    pub fn with<T>(&self, counter: Counter, value: Value, body: impl FnOnce() -> T) -> T {
        self.counters.borrow_mut().insert(counter, value);
        let result = body();
        self.counters.borrow_mut().remove(&counter);
        result
    }

    /// A small loop of `counter`, from `first` to `last`.
    pub fn visit(&self, counter: Counter, first: Value, last: Value, body: impl FnOnce(Value)) {
        self.builder.rolled(first, last, |value| self.with(counter, value, || body(value)));
    }

    pub fn counters(&self) -> BTreeMap<Counter, Value> {
        self.counters.borrow().clone()
    }

    pub fn innermost(&self) -> Option<Counter> {
        self.counters.borrow().keys().next_back().copied()
    }

    /// The constant is added last, so that neighbouring subscripts share the rest.
    pub fn value(&self, function: &Affine) -> Value {
        let builder = self.builder;
        let terms = function.terms().map(|(variable, factor)| {
            let value = match variable {
                Variable::Parameter(id) => self.parameters[id.0],
                Variable::Counter(number) => self.counters.borrow()[&Counter::numbered(number)],
            };
            builder.exact(Binary::Mul, value, Value::int(factor))
        });
        let sum = terms.reduce(|sum, term| builder.exact(Binary::Add, sum, term));
        builder.plus(sum.unwrap_or(Value::int(0)), function.offset())
    }

    pub fn all_hold(&self, constraints: &[Affine]) -> Value {
        let tests =
            constraints.iter().map(|it| self.builder.at_most(Value::int(0), self.value(it)));
        tests.reduce(|all, test| self.builder.and(all, test)).unwrap_or(Value::truth(true))
    }

    pub fn lower_bound(&self, range: &Range) -> Option<Value> {
        let ceiling = |bound: &Bound| {
            let raised = bound.numerator.clone() + (bound.divisor - 1);
            self.builder.floor(self.value(&raised), bound.divisor)
        };
        (!range.lower.is_empty()).then(|| self.builder.greatest(range.lower.iter().map(ceiling)))
    }

    pub fn upper_bound(&self, range: &Range) -> Option<Value> {
        let floor = |bound: &Bound| self.builder.floor(self.value(&bound.numerator), bound.divisor);
        (!range.upper.is_empty()).then(|| self.builder.least(range.upper.iter().map(floor)))
    }
}
