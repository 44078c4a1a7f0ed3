//! Writes one function of the vector program. Arithmetic on constant indices folds.

use std::cell::{Cell, RefCell};

use heddle_scop::{Binary, Cast, Comparison, FastMath};

use crate::program::{Block, Function, Hints, Instruction, Operation, Type, Value, Variable};

#[derive(Default)]
pub(crate) struct Builder {
    parameters: RefCell<Vec<Value>>,
    prologue: RefCell<Block>,
    block: RefCell<Block>,
    /// Numbers the values, the variables and the blocks.
    next: Cell<u32>,
    /// The branches that are being written, outermost first.
    branches: RefCell<Vec<u32>>,
    /// Changes wherever a loop starts or ends.
    stretch: Cell<u32>,
}

/// A place in the function.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    stretch: u32,
    branch: Option<u32>,
}

impl Builder {
    pub fn parameter(&self, ty: Type) -> Value {
        let parameter = Value::Defined(self.number(), ty);
        self.parameters.borrow_mut().push(parameter);
        parameter
    }

    pub fn finish(&self) -> Function {
        let mut body = self.prologue.take();
        body.extend(self.block.take());
        Function { parameters: self.parameters.take(), body }
    }

    pub fn position(&self) -> Position {
        Position { stretch: self.stretch.get(), branch: self.branches.borrow().last().copied() }
    }

    /// Whether control comes here from `earlier`, and passes no start or end of a loop.
    pub fn follows(&self, earlier: Position) -> bool {
        earlier.stretch == self.stretch.get()
            && earlier.branch.is_none_or(|branch| self.branches.borrow().contains(&branch))
    }

    pub fn define_all(
        &self,
        operation: Operation,
        operands: &[Value],
        types: &[Type],
        fast_math: FastMath,
    ) -> smallvec::SmallVec<[Value; 1]> {
        let results = types.iter().map(|&ty| Value::Defined(self.number(), ty)).collect();
        let instruction = Instruction { operation, operands: operands.into(), results, fast_math };
        let results = instruction.results.clone();
        self.block.borrow_mut().push(instruction);
        results
    }

    pub fn define(&self, operation: Operation, operands: &[Value], ty: Type) -> Value {
        self.define_all(operation, operands, &[ty], FastMath(0))[0]
    }

    pub fn perform(&self, operation: Operation, operands: &[Value]) {
        self.define_all(operation, operands, &[], FastMath(0));
    }

    /// Writes `body` at the start of the function, from where its values reach everything.
    pub fn at_entry<T>(&self, body: impl FnOnce() -> T) -> T {
        let (block, result) = self.nested(body);
        self.prologue.borrow_mut().extend(block);
        result
    }

    pub fn stack(&self, ty: Type, count: i64) -> Value {
        self.at_entry(|| self.define(Operation::Stack(ty, count as u64), &[], Type::POINTER))
    }

    /// A variable that holds zero when the function starts.
    pub fn variable(&self, ty: Type) -> Variable {
        let variable = Variable(self.number(), ty);
        self.at_entry(|| self.write(variable, ty.zero()));
        variable
    }

    pub fn variable_with(&self, value: Value) -> Variable {
        let variable = Variable(self.number(), value.ty());
        self.write(variable, value);
        variable
    }

    pub fn read(&self, variable: Variable) -> Value {
        self.define(Operation::Read(variable), &[], variable.1)
    }

    pub fn write(&self, variable: Variable, value: Value) {
        assert_eq!(variable.1, value.ty());
        self.perform(Operation::Write(variable), &[value]);
    }

    fn number(&self) -> u32 {
        self.next.replace(self.next.get() + 1)
    }

    fn nested<T>(&self, body: impl FnOnce() -> T) -> (Block, T) {
        let outer = self.block.take();
        let result = body();
        (self.block.replace(outer), result)
    }
}

/// Control flow.
impl Builder {
    pub fn when(&self, condition: Value, body: impl FnOnce()) {
        if condition == Value::truth(true) {
            return body();
        }
        let (then, ()) = self.branch(body);
        self.perform(Operation::If { then, otherwise: Vec::new(), is_rare: false }, &[condition]);
    }

    /// Writes `side(true)` for where `condition` holds, and `side(false)` for elsewhere.
    pub fn either(&self, condition: Value, mut side: impl FnMut(bool)) {
        let [then, otherwise] = [true, false].map(|holds| self.branch(|| side(holds)).0);
        self.perform(Operation::If { then, otherwise, is_rare: false }, &[condition]);
    }

    /// The values that `compute` gives where `condition` holds, and zeros elsewhere. It may not
    /// store to an array.
    pub fn values_if(
        &self,
        condition: Value,
        is_rare: bool,
        compute: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        let stretch = self.stretch.get();
        let (then, variables) = self.branch(|| {
            compute().into_iter().map(|value| self.variable_with(value)).collect::<Vec<_>>()
        });
        self.stretch.set(stretch);
        let (otherwise, ()) =
            self.nested(|| variables.iter().for_each(|&it| self.write(it, it.1.zero())));
        self.perform(Operation::If { then, otherwise, is_rare }, &[condition]);
        variables.into_iter().map(|variable| self.read(variable)).collect()
    }

    /// A loop from `first` to `last`, both included.
    pub fn count(&self, first: Value, last: Value, body: impl FnOnce(Value) -> Hints) {
        let counter = Value::Defined(self.number(), Type::INDEX);
        let (body, hints) = self.repeated(|| body(counter));
        self.block.borrow_mut().push(Instruction {
            operation: Operation::Loop(body, hints),
            operands: [first, last][..].into(),
            results: [counter].into(),
            fast_math: FastMath(0),
        });
    }

    /// The same, for a loop that LLVM must leave as it is.
    pub fn rolled(&self, first: Value, last: Value, body: impl FnOnce(Value)) {
        self.count(first, last, |counter| {
            body(counter);
            Hints::ROLLED
        });
    }

    /// Runs `body` while `test` holds.
    pub fn repeat<T>(&self, test: impl FnOnce() -> (Value, T), body: impl FnOnce(T)) {
        let (test, (holds, found)) = self.repeated(test);
        let (body, ()) = self.repeated(|| body(found));
        self.perform(Operation::While { test, holds, body }, &[]);
    }

    fn branch<T>(&self, body: impl FnOnce() -> T) -> (Block, T) {
        self.branches.borrow_mut().push(self.number());
        let written = self.nested(body);
        self.branches.borrow_mut().pop();
        written
    }

    fn repeated<T>(&self, body: impl FnOnce() -> T) -> (Block, T) {
        self.stretch.set(self.number());
        let written = self.nested(body);
        self.stretch.set(self.number());
        written
    }
}

/// Arithmetic. The guard keeps counters, bounds and subscripts far from overflow.
impl Builder {
    pub fn binary(&self, operator: Binary, left: Value, right: Value) -> Value {
        folded(operator, left, right)
            .unwrap_or_else(|| self.define(Operation::Binary(operator), &[left, right], left.ty()))
    }

    pub fn exact(&self, operator: Binary, left: Value, right: Value) -> Value {
        folded(operator, left, right)
            .unwrap_or_else(|| self.define(Operation::Exact(operator), &[left, right], left.ty()))
    }

    pub fn compare(&self, comparison: Comparison, left: Value, right: Value) -> Value {
        if let Some((left, right)) = left.as_int().zip(right.as_int()) {
            return Value::truth(comparison.holds(Type::INDEX.scalar, left as u64, right as u64));
        }
        let ty = left.ty().with(Type::BOOL.scalar);
        self.define(Operation::Compare(comparison), &[left, right], ty)
    }

    pub fn cast(&self, cast: Cast, value: Value, to: heddle_scop::Type) -> Value {
        if value.ty().scalar == to {
            return value;
        }
        self.define(Operation::Cast(cast), &[value], value.ty().with(to))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        let operands = self.alike([condition, then, otherwise]);
        self.define(Operation::Select, &operands, operands[1].ty())
    }

    pub fn unary(&self, operation: Operation, value: Value) -> Value {
        self.define(operation, &[value], value.ty())
    }

    pub fn plus(&self, value: Value, offset: i64) -> Value {
        self.exact(Binary::Add, value, Value::int(offset))
    }

    pub fn sum(&self, left: Value, right: Value) -> Value {
        self.binary(Binary::Add, left, right)
    }

    pub fn difference(&self, left: Value, right: Value) -> Value {
        self.binary(Binary::Sub, left, right)
    }

    pub fn product(&self, left: Value, right: Value) -> Value {
        self.binary(Binary::Mul, left, right)
    }

    /// `left * right` for sizes, where anything past 2^31 stands for "too many".
    pub fn capped_product(&self, left: Value, right: Value) -> Value {
        let cap = |size| self.greatest([self.least([size, Value::int(1 << 31)]), Value::int(0)]);
        self.product(cap(left), cap(right))
    }

    /// The quotient by a positive constant, rounded down.
    pub fn floor(&self, dividend: Value, divisor: i64) -> Value {
        if divisor.count_ones() == 1 {
            return self.binary(Binary::AShr, dividend, Value::int(divisor.ilog2().into()));
        }
        // The complement of a negative dividend is not negative, and rounds the right way.
        let sign = self.binary(Binary::AShr, dividend, Value::int(63));
        let magnitude = self.binary(Binary::Xor, dividend, sign);
        self.binary(Binary::Xor, self.binary(Binary::UDiv, magnitude, Value::int(divisor)), sign)
    }

    pub fn least(&self, values: impl IntoIterator<Item = Value>) -> Value {
        self.extreme("llvm.smin", i64::min, values).expect("every loop is bounded above")
    }

    pub fn greatest(&self, values: impl IntoIterator<Item = Value>) -> Value {
        self.extreme("llvm.smax", i64::max, values).expect("every loop is bounded below")
    }

    pub fn at_most(&self, left: Value, right: Value) -> Value {
        self.compare(Comparison::Sle, left, right)
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        let [left, right] = self.alike([left, right]);
        self.binary(Binary::And, left, right)
    }

    pub fn or(&self, left: Value, right: Value) -> Value {
        let [left, right] = self.alike([left, right]);
        self.binary(Binary::Or, left, right)
    }

    pub fn not(&self, truth: Value) -> Value {
        self.binary(Binary::Xor, truth, truth.ty().number(1))
    }

    /// `second` may be poison where `first` is false.
    pub fn logical_and(&self, first: Option<Value>, second: Value) -> Value {
        first.map_or(second, |first| self.select(first, second, Value::truth(false)))
    }

    pub fn offset(&self, address: Value, bytes: Value) -> Value {
        if bytes == Value::int(0) {
            return address;
        }
        self.define(Operation::Offset, &[address, bytes], Type::POINTER)
    }

    fn extreme(
        &self,
        name: &str,
        fold: fn(i64, i64) -> i64,
        values: impl IntoIterator<Item = Value>,
    ) -> Option<Value> {
        values.into_iter().reduce(|a, b| match a.as_int().zip(b.as_int()) {
            Some((a, b)) => Value::int(fold(a, b)),
            None => self.define(Operation::Intrinsic(name.into()), &[a, b], a.ty()),
        })
    }
}

/// Lanes. A value that is the same in all of them stays a scalar.
impl Builder {
    pub fn broadcast(&self, value: Value, lanes: i64) -> Value {
        let ty = Type::vector(value.ty().scalar, lanes);
        match value {
            _ if value.is_vector() => value,
            Value::Constant(bits, _) => Value::Constant(bits, ty),
            _ => self.define(Operation::Splat, &[value], ty),
        }
    }

    /// All as vectors, if any is one.
    pub fn alike<T: AsMut<[Value]>>(&self, mut values: T) -> T {
        if let Some(lanes) = values.as_mut().iter().find_map(|value| value.ty().lanes) {
            values.as_mut().iter_mut().for_each(|it| *it = self.broadcast(*it, lanes.into()));
        }
        values
    }

    pub fn any(&self, mask: Value) -> Value {
        if mask.is_vector() { self.define(Operation::Any, &[mask], Type::BOOL) } else { mask }
    }

    pub fn lane(&self, value: Value, lane: Value) -> Value {
        if !value.is_vector() {
            return value;
        }
        self.define(Operation::Extract, &[value, lane], Type::of(value.ty().scalar))
    }

    pub fn insert(&self, vector: Value, scalar: Value, lane: Value) -> Value {
        self.define(Operation::Insert, &[vector, scalar, lane], vector.ty())
    }

    pub fn vector_of(&self, lanes: &[Value]) -> Value {
        let empty = Value::Poison(Type::vector(lanes[0].ty().scalar, lanes.len() as i64));
        (0..).zip(lanes).fold(empty, |all, (lane, &it)| self.insert(all, it, Value::int(lane)))
    }

    /// The vector `0, step, 2 * step, ...`.
    pub fn steps(&self, ty: Type, step: i64) -> Value {
        let lanes = 0..i64::from(ty.lanes.expect("steps are a vector"));
        let bits = lanes.map(|lane| ty.scalar.truncate((step * lane) as u64));
        self.define(Operation::Lanes(bits.collect()), &[], ty)
    }

    pub fn shuffle(&self, first: Value, second: Value, lanes: impl Iterator<Item = i64>) -> Value {
        let lanes: Vec<u32> = lanes.map(|lane| lane as u32).collect();
        let ty = Type::vector(first.ty().scalar, lanes.len() as i64);
        self.define(Operation::Shuffle(lanes), &[first, second], ty)
    }

    pub fn permute(&self, vector: Value, lanes: impl Iterator<Item = i64>) -> Value {
        self.shuffle(vector, Value::Poison(vector.ty()), lanes)
    }
}

fn folded(operator: Binary, left: Value, right: Value) -> Option<Value> {
    assert_eq!(left.ty(), right.ty(), "operands of {operator:?}");
    match (operator, left.as_int(), right.as_int()?) {
        (_, Some(left), right) => {
            let bits = operator.apply(Type::INDEX.scalar, left as u64, right as u64)?;
            Some(Value::int(bits as i64))
        }
        (Binary::Add | Binary::Sub | Binary::AShr, _, 0) | (Binary::Mul, _, 1) => Some(left),
        _ => None,
    }
}
