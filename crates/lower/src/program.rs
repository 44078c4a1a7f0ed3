//! The vector program: structured control flow over scalars, vectors and byte addresses.
//!
//! A value is defined once, and may be used in the rest of its block and the blocks inside that.
//! What must outlive its block goes through a [`Variable`].

use heddle_scop::{ArrayId, Binary, Cast, Comparison, FastMath, FunctionId};
use smallvec::SmallVec;

/// The code of one plan.
#[derive(Debug)]
pub struct Program {
    /// Takes every parameter of the nest and then every input. Unless it declines, it runs the nest.
    pub entry: Function,
    /// The threaded loops. Each takes the address of shared words, a thread and a team's size.
    pub workers: Vec<Function>,
    /// The arrays and buffers that it writes, none of which overlaps any other.
    pub written: Vec<ArrayId>,
}

/// A function with no result.
#[derive(Debug)]
pub struct Function {
    /// What it takes.
    pub parameters: Vec<Value>,
    /// What it does.
    pub body: Block,
}

/// Instructions, in order.
pub type Block = Vec<Instruction>;

/// One step.
#[derive(Debug)]
pub struct Instruction {
    /// What it does.
    pub operation: Operation,
    /// To what.
    pub operands: SmallVec<[Value; 3]>,
    /// What it defines.
    pub results: SmallVec<[Value; 1]>,
    /// The freedoms that the user's flags grant it.
    pub fast_math: FastMath,
}

/// A scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The type of one lane.
    pub scalar: heddle_scop::Type,
    /// `None` for a scalar.
    pub lanes: Option<u32>,
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A parameter or an instruction's result, by its number in the function.
    Defined(u32, Type),
    /// These bits, zero-extended, in every lane.
    Constant(u64, Type),
    /// Lanes that nothing will use.
    Poison(Type),
}

/// A register that can be assigned again, by its number in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub u32, pub Type);

/// Whose memory an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// One of the user's arrays.
    Array(ArrayId),
    /// The user's pointers to rows.
    RowTable,
    /// A temporary or a packed copy.
    Buffer(ArrayId),
    /// The program's own bookkeeping.
    Private,
}

/// What an instruction does. Its operands are named in order; arithmetic works on each lane.
#[derive(Debug)]
pub enum Operation {
    /// What follows belongs to this line of the source.
    Line(u32),
    /// A vector with these bits in its lanes.
    Lanes(Vec<u64>),
    /// Arithmetic as in the model.
    Binary(Binary),
    /// Arithmetic on counters and sizes, which does not overflow.
    Exact(Binary),
    /// Floating-point negation.
    Negate,
    /// A comparison.
    Compare(Comparison),
    /// A conversion. A pointer is an integer's bit cast.
    Cast(Cast),
    /// Condition, if it holds, otherwise.
    Select,
    /// Any fixed value in place of poison.
    Freeze,
    /// An intrinsic as in the model.
    Intrinsic(String),
    /// The same pointer or floating-point number, of which the optimizer must know nothing.
    Opaque,
    /// A scalar in every lane.
    Splat,
    /// These lanes of two vectors, numbered through both.
    Shuffle(Vec<u32>),
    /// Vector, scalar, lane.
    Insert,
    /// Vector, lane.
    Extract,
    /// Whether any lane holds.
    Any,
    /// Pointer, bytes.
    Offset,
    /// The address of room for this many values of a type, until the function ends.
    Stack(Type, u64),
    /// Address, and perhaps a mask. Masked lanes touch nothing and give zero.
    Load(Region),
    /// Value, address, and perhaps a mask.
    Store(Region),
    /// Address, which need not exist.
    Prefetch(Region),
    /// The last value written.
    Read(Variable),
    /// Value.
    Write(Variable),
    /// A scalar call of one of the model's functions. A pair gives two results.
    Call(FunctionId),
    /// Condition.
    If {
        /// What runs if it holds.
        then: Block,
        /// What runs if not.
        otherwise: Block,
        /// Whether it hardly ever holds.
        is_rare: bool,
    },
    /// First, last: the result counts from one to the other, both included.
    Loop(Block, Hints),
    /// Runs `test`, and while `holds` then `body` and `test` again.
    While {
        /// Its values reach the body.
        test: Block,
        /// A value of `test`.
        holds: Value,
        /// What is repeated.
        body: Block,
    },
    /// Condition. If it fails, the entry function ends at once and the original must run.
    DeclineUnless,
    /// Bytes. The result is null if they cannot be had.
    Allocate,
    /// What `Allocate` gave.
    Release,
    /// The threads that a team would have now; 0 where none may start.
    AvailableThreads {
        /// Whether they may outnumber the processors, as tests want.
        oversubscribes: bool,
    },
    /// Shared words, most threads: runs a worker on each thread of a team.
    Team {
        /// Its index in the program.
        worker: usize,
        /// Whether its calls may set `errno`.
        sets_errno: bool,
    },
    /// Shared words: runs this worker as the only thread.
    Alone(usize),
    /// Address, amount: adds atomically, and gives the old value.
    FetchAdd,
    /// Address.
    LoadAcquire,
    /// Value, address.
    StoreRelease,
    /// Lets another thread run.
    Yield,
}

/// What LLVM is told of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Hints {
    /// How many copies of the body it may make.
    pub unrolling: Unrolling,
    /// Whether no iteration touches memory that another writes.
    pub is_parallel: bool,
    /// How long it runs, if the register allocator needs to know.
    pub trips: Option<Trips>,
}

/// How many copies of a loop's body LLVM may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unrolling {
    /// The loop stays as it is.
    None,
    /// For a loop with a small share of the work, where more would only cost compile time.
    OneVector,
    /// As many as it likes.
    Free,
}

/// How long a loop runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// Over the edges of a domain.
    Few,
    /// Over its whole tiles.
    Many,
}

impl Program {
    /// Whether any instruction's operation passes `test`.
    pub fn has(&self, test: impl Fn(&Operation) -> bool) -> bool {
        let mut functions = [&self.entry].into_iter().chain(&self.workers);
        functions.any(|function| function.body.iter().any(|it| it.operation.contains(&test)))
    }
}

impl Operation {
    /// Whether it, or an operation inside it, passes `test`.
    pub fn contains(&self, test: &dyn Fn(&Operation) -> bool) -> bool {
        let within = |block: &Block| block.iter().any(|it| it.operation.contains(test));
        test(self)
            || match self {
                Operation::If { then, otherwise, .. } => within(then) || within(otherwise),
                Operation::Loop(body, _) => within(body),
                Operation::While { test, body, .. } => within(test) || within(body),
                _ => false,
            }
    }
}

impl Hints {
    /// For a loop whose purpose is to keep the code small.
    pub(crate) const ROLLED: Self =
        Self { unrolling: Unrolling::None, is_parallel: false, trips: None };
}

impl Type {
    pub(crate) const BOOL: Self = Self::of(heddle_scop::Type::BOOL);
    pub(crate) const INDEX: Self = Self::of(heddle_scop::Type::INDEX);
    pub(crate) const POINTER: Self = Self::of(heddle_scop::Type::Pointer);

    pub(crate) const fn of(scalar: heddle_scop::Type) -> Self {
        Self { scalar, lanes: None }
    }

    pub(crate) fn vector(scalar: heddle_scop::Type, lanes: i64) -> Self {
        Self { scalar, lanes: Some(lanes as u32) }
    }

    /// As many lanes of another scalar.
    pub(crate) fn with(self, scalar: heddle_scop::Type) -> Self {
        Self { scalar, ..self }
    }

    pub(crate) fn zero(self) -> Value {
        Value::Constant(0, self)
    }

    pub(crate) fn number(self, number: i64) -> Value {
        Value::Constant(self.scalar.truncate(number as u64), self)
    }
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        let (Value::Defined(_, ty) | Value::Constant(_, ty) | Value::Poison(ty)) = self;
        ty
    }

    pub(crate) fn int(number: i64) -> Self {
        Type::INDEX.number(number)
    }

    pub(crate) fn truth(holds: bool) -> Self {
        Value::Constant(holds.into(), Type::BOOL)
    }

    pub(crate) fn is_vector(self) -> bool {
        self.ty().lanes.is_some()
    }

    pub(crate) fn as_int(self) -> Option<i64> {
        if let Value::Constant(bits, Type::INDEX) = self { Some(bits as i64) } else { None }
    }
}
