//! Arithmetic on counters, bounds and subscripts. The guard keeps them far from overflow.

use heddle_llvm::{IntPredicate, Opcode, Value};
use heddle_scop::{Affine, Bound, Range, Variable};

use crate::generator::Generator;

impl Generator<'_> {
    pub fn int(&self, number: i64) -> Value {
        self.context.int_type(64).const_int(number)
    }

    pub fn truth(&self, holds: bool) -> Value {
        self.context.int_type(1).const_bits(holds.into())
    }

    /// The value of a function of parameters and loop counters. The constant is added last, so
    /// that neighbouring subscripts share the rest.
    pub fn index(&self, function: &Affine) -> Value {
        let terms = function.terms().map(|(variable, factor)| {
            let value = match variable {
                Variable::Parameter(id) => self.frame.parameters[id.0],
                Variable::Counter(level) => self.frame.counters[&level],
            };
            if factor == 1 {
                value
            } else {
                self.builder.binary_nsw(Opcode::Mul, value, self.int(factor))
            }
        });
        let sum = terms.reduce(|sum, term| self.builder.binary_nsw(Opcode::Add, sum, term));
        sum.map_or(self.int(function.offset()), |sum| self.plus(sum, function.offset()))
    }

    pub fn plus(&self, value: Value, offset: i64) -> Value {
        if offset == 0 {
            value
        } else {
            self.builder.binary_nsw(Opcode::Add, value, self.int(offset))
        }
    }

    pub fn sum(&self, left: Value, right: Value) -> Value {
        self.builder.binary(Opcode::Add, left, right)
    }

    pub fn difference(&self, left: Value, right: Value) -> Value {
        self.builder.binary(Opcode::Sub, left, right)
    }

    pub fn product(&self, left: Value, right: Value) -> Value {
        self.builder.binary(Opcode::Mul, left, right)
    }

    pub fn at_most(&self, left: Value, right: Value) -> Value {
        self.builder.icmp(IntPredicate::Sle, left, right)
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        self.builder.binary(Opcode::And, left, right)
    }

    pub fn all_hold(&self, constraints: &[Affine]) -> Value {
        let tests = constraints.iter().map(|c| self.at_most(self.int(0), self.index(c)));
        tests.reduce(|all, test| self.and(all, test)).unwrap_or(self.truth(true))
    }

    pub fn least(&self, values: impl IntoIterator<Item = Value>) -> Value {
        self.extreme("llvm.smin", values).expect("every loop is bounded above")
    }

    pub fn greatest(&self, values: impl IntoIterator<Item = Value>) -> Value {
        self.extreme("llvm.smax", values).expect("every loop is bounded below")
    }

    pub fn lower_bound(&self, range: &Range) -> Option<Value> {
        let ceiling =
            |b: &Bound| self.floor(self.index(&(b.numerator.clone() + (b.divisor - 1))), b.divisor);
        self.extreme("llvm.smax", range.lower.iter().map(ceiling))
    }

    pub fn upper_bound(&self, range: &Range) -> Option<Value> {
        let floor = |bound: &Bound| self.floor(self.index(&bound.numerator), bound.divisor);
        self.extreme("llvm.smin", range.upper.iter().map(floor))
    }

    /// The quotient by a positive constant, rounded down.
    pub fn floor(&self, dividend: Value, divisor: i64) -> Value {
        if divisor.count_ones() == 1 {
            return self.builder.binary(Opcode::AShr, dividend, self.int(divisor.ilog2().into()));
        }
        // The complement of a negative dividend is not negative, and rounds the right way.
        let sign = self.builder.binary(Opcode::AShr, dividend, self.int(63));
        let magnitude = self.builder.binary(Opcode::Xor, dividend, sign);
        let quotient = self.builder.binary(Opcode::UDiv, magnitude, self.int(divisor));
        self.builder.binary(Opcode::Xor, quotient, sign)
    }

    /// `left * right` for sizes, where anything past 2^31 stands for "too many".
    pub fn capped_product(&self, left: Value, right: Value) -> Value {
        let cap = |size: Value| self.greatest([self.least([size, self.int(1 << 31)]), self.int(0)]);
        self.product(cap(left), cap(right))
    }

    fn extreme(&self, name: &str, values: impl IntoIterator<Item = Value>) -> Option<Value> {
        values.into_iter().reduce(|a, b| self.builder.intrinsic(name, &[a.ty()], &[a, b]))
    }
}
