//! The model of a loop nest: a static control part, or `Scop`.
//!
//! Invariant: nothing here knows an LLVM value. Lifting keeps a table from these ids to the IR.

mod affine;
mod arithmetic;
mod dependences;
mod elimination;
mod ids;
mod interpret;
mod model;
mod parse;
mod polyhedron;
mod print;
mod redirect;
mod value;

pub use affine::{Affine, Variable};
pub use dependences::{Dependence, DependenceKind};
pub use ids::{ArrayId, FunctionId, InputId, LoopId, ParameterId, StatementId, ValueId};
pub use interpret::{Element, Instance, Machine, Outcome};
pub use model::{
    Access, Array, Errno, Function, Input, Interior, Loop, Parameter, Scop, Statement, Storage,
    Store, Stride, Subscript, Threshold,
};
pub use parse::ParseError;
pub use polyhedron::{Bound, Polyhedron, Range};
pub use print::Printer;
pub use value::{Binary, Cast, Comparison, FastMath, Node, Operation, Type, Values};
