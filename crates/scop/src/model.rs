//! Statements, the loops around them and the arrays that they touch.
//!
//! The guard makes these hold whenever generated code runs:
//!
//! - every constraint of [`Scop::context`], and no counter, bound or subscript reaches 2^48;
//! - an element of a written array shares no byte with another element of any array, nor with
//!   a row table. Arrays that are only read may overlap each other and themselves.

use crate::{
    Affine, ArrayId, InputId, LoopId, Operation, ParameterId, StatementId, Type, ValueId, Values,
};

/// A loop nest, or a sequence of them, whose control flow is known before it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scop {
    /// The integers that bounds, subscripts and strides use.
    pub parameters: Vec<Parameter>,
    /// The other values from before the nest: base pointers and scalar operands.
    pub inputs: Vec<Input>,
    /// The functions that statements call.
    pub functions: Vec<Function>,
    /// Memory and temporaries.
    pub arrays: Vec<Array>,
    /// Every loop that a statement names.
    pub loops: Vec<Loop>,
    /// In textual order. Two instances run in the lexicographic order of the counters of the
    /// loops that they share, and then in this order. A loop's statements are adjacent.
    pub statements: Vec<Statement>,
    /// Constraints on the parameters alone.
    pub context: Vec<Affine>,
}

/// A signed 64-bit integer that is fixed while the nest runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// What the user calls it.
    pub name: String,
    /// Whether it is the stride of a vector, as in `x[i * inc]`, and so most likely one element.
    pub is_increment: bool,
}

/// A scalar or pointer that is fixed while the nest runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// What the user calls it.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// A function of scalars that returns, and touches no memory except perhaps `errno`.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// The symbol, such as `expf`.
    pub name: String,
    /// What a call may do to `errno`.
    pub errno: Errno,
}

/// What a call may do to `errno`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errno {
    /// Nothing.
    Untouched,
    /// It may set it, so the call must run even if its value is unused. Where calls could set
    /// different values, their statements also store to a [`Storage::Effect`] array.
    MaySet,
}

/// A loop of the source. Its counter rises by one; its bounds are in its statements.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// What the user calls the counter.
    pub name: String,
    /// The source line, or 0.
    pub line: u32,
}

/// Elements that subscripts select. A scalar has no dimension. The fields of a structure are a
/// last dimension with constant subscripts; every access to one element has one type.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// What the user calls it.
    pub name: String,
    /// Where it lives.
    pub storage: Storage,
    /// One a dimension, outermost first. Empty for a temporary, whose layout the plan chooses.
    pub strides: Vec<Stride>,
}

/// Where the elements of an array live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// At `base + sum of stride * subscript`.
    Flat(InputId),
    /// The first subscript and stride select a pointer in this table; the rest offset it.
    Rows(InputId),
    /// The first subscript, 0 or 1, selects one of two bases; its stride is unused.
    Alternating([InputId; 2]),
    /// Exists only while the nest runs. A read that follows no write gives any value.
    Temporary(Type),
    /// Holds nothing: stores to it emit no code, and only keep their statements in order.
    Effect,
}

/// The distance in bytes between neighbours in one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// Known at compile time.
    Constant(i64),
    /// Known when the nest starts.
    Variable(ParameterId),
}

/// An assignment. One instance runs for each integer point of `domain`: it computes all of
/// `values`, reads included, and only then performs `stores`, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// The enclosing loops, outermost first; `Variable::Counter(d)` counts `loops[d]`.
    pub loops: Vec<LoopId>,
    /// Constraints that all hold and bound every counter. Conditions that are not convex or not
    /// affine are in the `when` of stores and nodes.
    pub domain: Vec<Affine>,
    /// What it computes. Every node feeds a store, or is a call that may set `errno`.
    pub values: Values,
    /// What it writes; more than one where the values share work or are exchanged.
    pub stores: Vec<Store>,
    /// The source line, or 0.
    pub line: u32,
}

/// A write of one element.
#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    /// The element.
    pub access: Access,
    /// The value written.
    pub value: ValueId,
    /// If present, the element is touched only where this truth value holds.
    pub when: Option<ValueId>,
}

/// One element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The array.
    pub array: ArrayId,
    /// One a dimension, outermost first.
    pub subscripts: Vec<Subscript>,
}

/// The position of an element in one dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subscript {
    /// An affine function.
    Affine(Affine),
    /// The remainder, never negative, of an affine function by a positive constant.
    Modulo(Affine, i64),
    /// Any 64-bit value. Dependence analysis takes it to reach the whole dimension.
    Computed {
        /// The position.
        value: ValueId,
        /// What a clamped or periodic subscript is away from the edges.
        interior: Option<Interior>,
    },
}

/// Where all of `constraints` hold, a computed subscript equals `position`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Interior {
    /// The subscript there.
    pub position: Affine,
    /// The region.
    pub constraints: Vec<Affine>,
}

/// A test of size that a plan asks of the guard: the product of `factors`, each a function of
/// the parameters and each positive, is at least `at_least`.
#[derive(Clone, Debug, PartialEq)]
pub struct Threshold {
    /// Usually the trip counts of some loops.
    pub factors: Vec<Affine>,
    /// The least product that is worth the generated code.
    pub at_least: i64,
}

impl Scop {
    /// Every statement, in textual order.
    pub fn statement_ids(&self) -> impl DoubleEndedIterator<Item = StatementId> + use<> {
        (0..self.statements.len()).map(StatementId)
    }

    /// Every array.
    pub fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len()).map(ArrayId)
    }

    /// Whether any statement stores to `array`.
    pub fn is_written(&self, array: ArrayId) -> bool {
        self.statements.iter().flat_map(|s| &s.stores).any(|store| store.access.array == array)
    }
}

impl Array {
    /// Whether it exists only while the nest runs.
    pub fn is_temporary(&self) -> bool {
        matches!(self.storage, Storage::Temporary(_))
    }
}

impl Statement {
    /// The number of enclosing loops.
    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// The number of loops that enclose both statements.
    pub fn shared_depth(&self, other: &Statement) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()
    }

    /// The reads, each with the node that performs it.
    pub fn reads(&self) -> impl Iterator<Item = (ValueId, &Access)> {
        self.values.iter().filter_map(|(id, node)| match &node.operation {
            Operation::Read(access) => Some((id, access)),
            _ => None,
        })
    }

    /// The elements written.
    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.stores.iter().map(|store| &store.access)
    }

    /// The reads, then the writes.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.reads().map(|(_, access)| access).chain(self.writes())
    }

    /// The same statement with `change` applied to every affine function in it.
    pub fn map_affine(&self, change: &impl Fn(&Affine) -> Affine) -> Statement {
        let stores = self
            .stores
            .iter()
            .map(|store| Store { access: store.access.map_affine(change), ..*store });
        Statement {
            loops: self.loops.clone(),
            domain: self.domain.iter().map(change).collect(),
            values: self.values.map_affine(change),
            stores: stores.collect(),
            line: self.line,
        }
    }
}

impl Access {
    /// The same access with `change` applied to every affine function in it.
    pub fn map_affine(&self, change: &impl Fn(&Affine) -> Affine) -> Access {
        let subscripts = self.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(position) => Subscript::Affine(change(position)),
            Subscript::Modulo(position, modulus) => Subscript::Modulo(change(position), *modulus),
            Subscript::Computed { value, interior } => Subscript::Computed {
                value: *value,
                interior: interior.as_ref().map(|interior| Interior {
                    position: change(&interior.position),
                    constraints: interior.constraints.iter().map(change).collect(),
                }),
            },
        });
        Access { array: self.array, subscripts: subscripts.collect() }
    }

    /// The same access in a graph where each value has the id that `ids` lists for it.
    pub fn renumbered(&self, ids: &[ValueId]) -> Access {
        let mut access = self.clone();
        for subscript in &mut access.subscripts {
            if let Subscript::Computed { value, .. } = subscript {
                *value = ids[value.0];
            }
        }
        access
    }

    /// Whether both are in one array, and no constant subscript tells them apart as two fields.
    pub fn may_share_field(&self, other: &Access) -> bool {
        let constant = |subscript: &Subscript| match subscript {
            Subscript::Affine(position) => position.as_constant(),
            _ => None,
        };
        let mut pairs = self.subscripts.iter().zip(&other.subscripts);
        self.array == other.array
            && pairs.all(|(a, b)| constant(a).zip(constant(b)).is_none_or(|(a, b)| a == b))
    }

    /// Whether the two are different fields of one record, or of two that lie a constant apart.
    pub fn is_other_field_of(&self, other: &Access) -> bool {
        self.array == other.array && !self.may_share_field(other) && self.is_shift_of(other)
    }

    /// Whether the two differ at most by constants in their subscripts.
    pub fn is_shift_of(&self, other: &Access) -> bool {
        let form = |access: &Access| access.map_affine(&|f| f.clone() - f.offset());
        form(self) == form(other)
    }

    /// The counters that its affine and periodic subscripts use, some more than once.
    pub fn counters(&self) -> impl Iterator<Item = usize> + '_ {
        let positions = self.subscripts.iter().filter_map(|subscript| match subscript {
            Subscript::Affine(position) | Subscript::Modulo(position, _) => Some(position),
            Subscript::Computed { .. } => None,
        });
        positions.flat_map(Affine::counters)
    }

    /// The values that its computed subscripts use.
    pub fn computed_subscripts(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.subscripts.iter().filter_map(|subscript| match subscript {
            Subscript::Computed { value, .. } => Some(*value),
            _ => None,
        })
    }
}
