//! Lifts a loop nest to a `Scop`, with the assumptions under which the two are the same.
//!
//! The walk gives every integer and pointer a polynomial. The model is built from the stores
//! backwards, and only the assumptions of the values that it uses reach the guard.
//!
//! Invariant: nothing here changes the IR.

mod algebra;
mod calls;
mod culprits;
mod exits;
mod formulas;
mod messages;
mod model;
mod names;
mod rejection;
mod sequences;
mod steps;
mod survey;
mod variables;
mod walk;

use heddle_llvm::{Block, Function, Loop, Type, Value};
use heddle_scop::{ArrayId, Scop};

pub use algebra::{Algebra, Condition, Definition, Literal, Monomial, Poly, Symbol};
pub use exits::reachable;
pub use formulas::operand;
pub use names::name_of;
pub use rejection::{Obstacle, Rejection};
pub use steps::{Area, Rows, Step};
pub use survey::{Survey, depth};

/// A nest as a model, and all that ties the model to the IR.
pub struct Lifted<'isl> {
    /// The statements, as the IR has them.
    pub scop: Scop,
    /// What the symbols of the polynomials below stand for.
    pub algebra: Algebra<'isl>,
    /// The value of each parameter.
    pub parameters: Vec<Poly>,
    /// The value of each input.
    pub inputs: Vec<Operand>,
    /// The functions that statements call.
    pub callees: Vec<Function>,
    /// What the guard does, in order.
    pub steps: Vec<Step>,
    /// The edge into the nest.
    pub entry: (Block, Block),
    /// The block that follows the nest.
    pub end: Block,
    /// The phis of `end`, and the nest's instructions that are used later, with their last values.
    pub results: Vec<(Value, Operand)>,
    /// The stores that the model leaves to the guard: the address, the last value and its type.
    pub stores: Vec<(Poly, Poly, Type)>,
    /// The local variables whose lifetimes start or end in the nest.
    pub locals: Vec<Value>,
    /// Whether LLVM's vectorizer would meet no early exit, call or stride in bytes in the original.
    pub is_plain: bool,
    /// Whether a run-time stride is guessed to be one element, so that a general version has a use.
    pub has_unit_strides: bool,
    /// The temporary that is written where a check of data fails. No version may run then.
    pub objection: Option<ArrayId>,
}

impl Lifted<'_> {
    /// Whether the guard allocates a buffer in place of those that the nest does, or a table.
    pub fn needs_heap(&self) -> bool {
        let is_buffer = |input: &Operand| match input {
            Operand::Poly(address) => self.algebra.allocation(address).is_some(),
            Operand::Rows { .. } => true,
            _ => false,
        };
        self.inputs.iter().any(is_buffer)
    }
}

/// A value that the guard supplies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// One from before the nest.
    Value(Value),
    /// One lane of a vector from before the nest.
    Lane(Value, u32),
    /// An invariant integer or address.
    Poly(Poly),
    /// A table of the rows of a packed triangle, which the guard writes.
    Rows {
        /// The address of the first row.
        first: Poly,
        /// The distance of the second from it.
        step: Poly,
        /// What each further distance gains.
        growth: Poly,
        /// The number of rows.
        count: Poly,
    },
    /// An invariant truth value.
    Truth(Condition),
    /// As an input, the place where the model stores this result; as a result, what it stored.
    Slot(Value),
}

/// What may be taken for granted.
#[derive(Clone, Copy, Debug)]
pub struct Promises {
    /// The user promises that distinct base pointers never overlap.
    pub no_alias: bool,
    /// The guard may ask that views be contiguous in one dimension.
    pub tries_unit_strides: bool,
}

/// The isl operations that lifting one nest may spend.
const BUDGET: u64 = 3_000_000;
/// Each walk but the last corrects a guess.
const MOST_WALKS: usize = 24;
const MOST_DECISIONS_TO_RETRY: usize = 800;

/// Models one nest, or several that follow each other, by their outermost loops.
pub fn lift<'isl>(
    isl: &'isl heddle_isl::Context,
    survey: &Survey,
    nests: &[Loop],
    promises: Promises,
) -> Result<Lifted<'isl>, Rejection> {
    let attempt = |hints: &mut walk::Hints| {
        let settle = || walk_until_settled(isl, survey, nests, promises, hints);
        algebra::within_budget(settle).unwrap_or(Err(Obstacle::BudgetSpent.into()))
    };
    let mut hints = walk::Hints::default();
    loop {
        let rejection = match attempt(&mut hints) {
            Ok(lifted) => return Ok(lifted),
            Err(rejection) => rejection,
        };
        let Some(literal) = hints.more_literal() else {
            let lifted = hints.with_checks().and_then(|mut hints| attempt(&mut hints).ok());
            return lifted.ok_or(rejection);
        };
        hints = literal;
    }
}

fn walk_until_settled<'isl>(
    isl: &'isl heddle_isl::Context,
    survey: &Survey,
    nests: &[Loop],
    promises: Promises,
    hints: &mut walk::Hints,
) -> Result<Lifted<'isl>, Rejection> {
    nests.iter().try_for_each(|&nest| survey.admit(nest))?;
    let nest = nests[0];
    isl.start_phase(BUDGET);
    let from = walk::only_entry(nest).filter(|&from| nest.header().can_split_edge_from(from));
    let from = from.ok_or(Obstacle::IrregularControl)?;
    let mut algebra = Algebra::new(isl);
    for _ in 0..MOST_WALKS {
        hints.are_new = false;
        let walked = walk::walk(survey, nests, &mut algebra, hints);
        // More hints seldom save a failed walk whose conditions are already this intricate.
        hints.are_new &= walked.is_ok()
            || hints.reshape_loops()
            || algebra.decisions() <= MOST_DECISIONS_TO_RETRY;
        if hints.are_new {
            continue;
        }
        let model =
            walked.and_then(|walked| model::build(survey, &mut algebra, hints, walked, promises));
        match model {
            _ if algebra.gave_up => break,
            _ if hints.are_new => {}
            Ok(model) => {
                algebra.visits.stop_counting();
                return Ok(model.lifted(algebra, (from, nest.header()), hints.has_unit_strides));
            }
            Err(_) if hints.has_unit_strides => {
                *hints = walk::Hints::default();
                return lift(
                    isl,
                    survey,
                    nests,
                    Promises { tries_unit_strides: false, ..promises },
                );
            }
            Err(rejection) => return Err(hints.conditional_load.unwrap_or(rejection)),
        }
    }
    Err(Obstacle::BudgetSpent.into())
}
