//! Turns a checked plan into a small vector [`Program`], which `emit` translates one to one.
//!
//! `schedule` works out bounds, masks, buffers and copies. `vector` then writes each statement for
//! every point of its register tile.
//!
//! Invariant: nothing here knows an LLVM value, so tests can run the result in an interpreter.

mod builder;
mod code;
mod conditions;
mod counter;
mod exceptions;
mod program;
mod schedule;
mod vector;

use heddle_check::LegalPlan;
use heddle_isl::Context;
use heddle_machine::Machine;

pub use program::{
    Block, Function, Hints, Instruction, Operation, Program, Region, Trips, Type, Unrolling, Value,
    Variable,
};
pub use schedule::Unsupported;

/// Where the program will run.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// What the plan was made for.
    pub machine: &'a Machine,
    /// Whether a load may cover the gaps between the elements that it needs. A sanitizer would
    /// take that for a fault.
    pub may_read_gaps: bool,
    /// No team of threads is larger.
    pub most_threads: i64,
}

/// The program that runs `legal`.
pub fn lower(
    isl: &Context,
    legal: &LegalPlan<'_>,
    target: Target<'_>,
) -> Result<Program, Unsupported> {
    let schedule = schedule::schedule(isl, legal, target.machine)?;
    Ok(vector::write(legal, &schedule, target))
}
