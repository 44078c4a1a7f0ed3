//! A loop nest in no particular language, and short ways to write one.

use std::ops;

/// How many run-time sizes a nest can name.
pub const SIZES: usize = 4;
/// How many scalar variables it can name.
pub const SCALARS: usize = 2;

/// An integer in a bound, a condition or a subscript.
#[derive(Clone, Debug, PartialEq)]
pub enum Index {
    Constant(i64),
    Counter(usize),
    Size(usize),
    /// How often the program has passed its [`Statement::Advance`].
    Cursor,
    Binary(IndexOperator, Box<Index>, Box<Index>),
    /// The low eight bits, as after a cast to an unsigned byte.
    Byte(Box<Index>),
    /// The low four bits of an element of an integer array.
    Lookup(Access),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    And,
    Xor,
    ShiftRight,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Index>,
}

/// A number of the type that the program computes in.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// So many eighths, or so many units in a program on integers.
    Constant(i64),
    /// An argument that is the same in every iteration.
    Coefficient,
    Scalar(usize),
    Read(Access),
    Position(Index),
    Unary(Function, Box<Value>),
    Binary(Operator, Box<Value>, Box<Value>),
    Select(Box<Condition>, Box<Value>, Box<Value>),
}

/// On integers each of these stands for some operation on bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Negate,
    Magnitude,
    Root,
    Exponential,
    Logarithm,
    /// Through an integer and back.
    Truncate,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// On integers it divides only where the divisor is not zero.
    Divide,
    /// A comparison and a choice.
    Min,
    Max,
    /// The language's own minimum. Zero is added, as the sign of its zero is open.
    LibraryMin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Below(Index, Index),
    Equal(Index, Index),
    Less(Value, Value),
    NonZero(Value),
    Both(Box<Condition>, Box<Condition>),
    Either(Box<Condition>, Box<Condition>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Loop(Loop),
    If(Condition, Block, Block),
    Store(Access, Value),
    Set(usize, Value),
    /// Exchanges two arrays by name.
    Swap(usize, usize),
    Advance,
    Break,
    Return,
}

pub type Block = Vec<Statement>;

/// A loop over `lower..upper`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub counter: usize,
    pub lower: Index,
    pub upper: Index,
    pub order: Order,
    pub form: Form,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// Upwards, by this step.
    Up(i64),
    Down,
}

/// How a loop is spelled. Where a form does not fit the loop, the plain one is printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Plain,
    Inclusive,
    /// With the test at the bottom, or as a `while` loop.
    Manual,
    /// Counting from a run-time origin, which may lie near the limits of the counter's type.
    Shifted,
    /// With bumped pointers, iterators or array sections; the number picks among the kinds.
    Walking(usize),
}

/// What [`visit`] hands out, each part before the parts within it.
pub enum Part<'a> {
    Block(&'a mut Block),
    Statement(&'a mut Statement),
    Value(&'a mut Value),
    Access(&'a mut Access),
    Index(&'a mut Index),
}

pub fn visit(block: &mut Block, see: &mut dyn FnMut(Part)) {
    see(Part::Block(block));
    for statement in block {
        see(Part::Statement(statement));
        match statement {
            Statement::Loop(Loop { lower, upper, body, .. }) => {
                lower.visit(see);
                upper.visit(see);
                visit(body, see);
            }
            Statement::If(condition, then, otherwise) => {
                condition.visit(see);
                visit(then, see);
                visit(otherwise, see);
            }
            Statement::Store(access, value) => {
                access.visit(see);
                value.visit(see);
            }
            Statement::Set(_, value) => value.visit(see),
            Statement::Swap(..) | Statement::Advance | Statement::Break | Statement::Return => {}
        }
    }
}

/// What `choose` makes of the parts of `block`.
pub fn collect<T>(block: &Block, choose: impl Fn(Part) -> Option<T>) -> Vec<T> {
    let mut found = Vec::new();
    visit(&mut block.clone(), &mut |part| found.extend(choose(part)));
    found
}

pub fn any(block: &Block, holds: impl Fn(Part) -> bool) -> bool {
    collect(block, |part| Some(holds(part))).contains(&true)
}

pub fn accesses(block: &Block) -> Vec<Access> {
    collect(block, |part| if let Part::Access(access) = part { Some(access.clone()) } else { None })
}

pub fn writes(block: &Block, array: usize) -> bool {
    any(block, |part| match part {
        Part::Statement(Statement::Store(access, _)) => access.array == array,
        Part::Statement(Statement::Swap(a, b)) => *a == array || *b == array,
        _ => false,
    })
}

impl Index {
    pub fn visit(&mut self, see: &mut dyn FnMut(Part)) {
        see(Part::Index(self));
        match self {
            Index::Binary(_, left, right) => {
                [left, right].into_iter().for_each(|side| side.visit(see))
            }
            Index::Byte(inner) => inner.visit(see),
            Index::Lookup(access) => access.visit(see),
            Index::Constant(_) | Index::Counter(_) | Index::Size(_) | Index::Cursor => {}
        }
    }

    pub fn apply(self, operator: IndexOperator, other: impl Into<Index>) -> Index {
        use IndexOperator::{Add, Multiply, Subtract};
        match (operator, self, other.into()) {
            (Add | Subtract, same, Index::Constant(0))
            | (Add, Index::Constant(0), same)
            | (Multiply, same, Index::Constant(1)) => same,
            (Add, left, Index::Constant(negative @ ..0)) => left - -negative,
            (_, left, right) => Index::Binary(operator, left.into(), right.into()),
        }
    }

    /// The index with `value` in place of `counter`.
    pub fn with(&self, counter: usize, value: &Index) -> Index {
        match self {
            Index::Counter(own) if *own == counter => value.clone(),
            Index::Binary(operator, left, right) => {
                left.with(counter, value).apply(*operator, right.with(counter, value))
            }
            Index::Byte(inner) => Index::Byte(inner.with(counter, value).into()),
            Index::Lookup(access) => Index::Lookup(access.with(counter, value)),
            other => other.clone(),
        }
    }

    pub fn uses(&self, counter: usize) -> bool {
        let mut found = false;
        self.clone().visit(&mut |part| {
            found |= matches!(part, Part::Index(Index::Counter(own)) if *own == counter);
        });
        found
    }
}

impl Access {
    fn visit(&mut self, see: &mut dyn FnMut(Part)) {
        see(Part::Access(self));
        self.subscripts.iter_mut().for_each(|subscript| subscript.visit(see));
    }

    pub fn with(&self, counter: usize, value: &Index) -> Access {
        at(self.array, self.subscripts.iter().map(|subscript| subscript.with(counter, value)))
    }

    pub fn read(&self) -> Value {
        Value::Read(self.clone())
    }

    pub fn store(&self, value: Value) -> Statement {
        Statement::Store(self.clone(), value)
    }

    pub fn update(&self, operator: Operator, value: Value) -> Statement {
        self.store(self.read().apply(operator, value))
    }
}

impl Value {
    fn visit(&mut self, see: &mut dyn FnMut(Part)) {
        see(Part::Value(self));
        match self {
            Value::Read(access) => access.visit(see),
            Value::Position(index) => index.visit(see),
            Value::Unary(_, operand) => operand.visit(see),
            Value::Binary(_, left, right) => {
                [left, right].into_iter().for_each(|side| side.visit(see))
            }
            Value::Select(condition, then, otherwise) => {
                condition.visit(see);
                then.visit(see);
                otherwise.visit(see);
            }
            Value::Constant(_) | Value::Coefficient | Value::Scalar(_) => {}
        }
    }

    pub fn apply(self, operator: Operator, other: Value) -> Value {
        Value::Binary(operator, self.into(), other.into())
    }

    pub fn call(self, function: Function) -> Value {
        Value::Unary(function, self.into())
    }
}

impl Condition {
    fn visit(&mut self, see: &mut dyn FnMut(Part)) {
        match self {
            Condition::Below(a, b) | Condition::Equal(a, b) => {
                [a, b].into_iter().for_each(|x| x.visit(see))
            }
            Condition::Less(a, b) => [a, b].into_iter().for_each(|x| x.visit(see)),
            Condition::NonZero(value) => value.visit(see),
            Condition::Both(a, b) | Condition::Either(a, b) => {
                [a, b].into_iter().for_each(|x| x.visit(see))
            }
        }
    }

    /// Whether it asks which of two values is less.
    pub fn orders_values(&self) -> bool {
        match self {
            Condition::Both(a, b) | Condition::Either(a, b) => {
                a.orders_values() || b.orders_values()
            }
            other => matches!(other, Condition::Less(..)),
        }
    }

    pub fn and(self, other: Condition) -> Condition {
        Condition::Both(self.into(), other.into())
    }

    pub fn then(self, body: Block) -> Statement {
        Statement::If(self, body, Vec::new())
    }

    pub fn select(self, then: Value, otherwise: Value) -> Value {
        Value::Select(self.into(), then.into(), otherwise.into())
    }
}

pub fn at(array: usize, subscripts: impl IntoIterator<Item: Into<Index>>) -> Access {
    Access { array, subscripts: subscripts.into_iter().map(Into::into).collect() }
}

/// A loop counter or a size, which can be copied where an [`Index`] cannot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Counter(usize),
    Size(usize),
}

impl Name {
    /// The loop of this counter over `lower..upper`.
    pub fn over(self, lower: impl Into<Index>, upper: impl Into<Index>, body: Block) -> Statement {
        self.over_in(Order::Up(1), lower, upper, body)
    }

    pub fn over_in(
        self,
        order: Order,
        lower: impl Into<Index>,
        upper: impl Into<Index>,
        body: Block,
    ) -> Statement {
        let Name::Counter(counter) = self else { unreachable!("a size counts no loop") };
        let (lower, upper) = (lower.into(), upper.into());
        Statement::Loop(Loop { counter, lower, upper, order, form: Form::Plain, body })
    }
}

impl From<Name> for Index {
    fn from(name: Name) -> Index {
        match name {
            Name::Counter(counter) => Index::Counter(counter),
            Name::Size(size) => Index::Size(size),
        }
    }
}

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Index::Constant(constant)
    }
}

macro_rules! arithmetic {
    ($($symbol:ident $method:ident $operator:ident),*) => {$(
        impl<T: Into<Index>> ops::$symbol<T> for Index {
            type Output = Index;
            fn $method(self, other: T) -> Index {
                self.apply(IndexOperator::$operator, other)
            }
        }

        impl<T: Into<Index>> ops::$symbol<T> for Name {
            type Output = Index;
            fn $method(self, other: T) -> Index {
                Index::from(self).apply(IndexOperator::$operator, other)
            }
        }

        impl ops::$symbol for Value {
            type Output = Value;
            fn $method(self, other: Value) -> Value {
                self.apply(Operator::$operator, other)
            }
        }
    )*};
}
arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
