//! Turns a checked plan into a fresh LLVM function. Nothing that existed before is changed.

mod addresses;
mod buffers;
mod columns;
mod conditions;
mod control;
mod edges;
mod entry;
mod function;
mod generator;
mod index;
mod lower;
mod marks;
mod memory;
mod operations;
mod program;
mod stack;
mod strided;
mod threads;
mod work;

use heddle_check::LegalPlan;
use heddle_dispatch::Wider;
use heddle_isl::Context;
use heddle_llvm::{Analyses, Function, Module, Value};
use heddle_plan::Target;

pub use function::FINISHED;
use function::Functions;
use generator::{Generator, Unit};

/// Where the code is wanted.
pub struct Site<'a> {
    /// The module that receives the new functions.
    pub module: Module,
    /// The function that holds the nest; its target attributes carry over.
    pub caller: Function,
    /// The functions that statements call, by `FunctionId`.
    pub callees: &'a [Function],
    /// An instruction whose debug location is the nest's.
    pub location: Value,
    /// Runs LLVM's clean-up passes.
    pub analyses: Analyses,
    /// What the plan was made for.
    pub target: &'a Target,
    /// The target of the new code, unless that is the caller's.
    pub wider: Option<&'a Wider>,
}

/// The new code.
pub struct Emitted {
    /// Takes every parameter as `i64` and then every input. It returns false, having written
    /// nothing, if it could not allocate or the sizes do not suit it; the original must then run.
    pub function: Function,
    /// Whether it calls `malloc` and `free`.
    pub allocates: bool,
    /// Whether it calls the OpenMP runtime.
    pub threads: bool,
}

/// Why no code was made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// The plan is legal, but has a form that the generator lacks.
    #[error("no code can be generated for this order: {0}")]
    Shape(&'static str),
    /// isl spent its budget or failed.
    #[error(transparent)]
    Isl(#[from] heddle_isl::Error),
}

/// Generates and verifies the code of `legal`.
///
/// # Panics
/// If the result does not verify, which is a bug.
pub fn emit(isl: &Context, legal: &LegalPlan<'_>, site: &Site<'_>) -> Result<Emitted, Unsupported> {
    let program = lower::lower(isl, legal)?;
    let functions = Functions::new(site);
    let unit = Unit::new(site, &functions, legal, &program);
    let mut generator = Generator::enter(&unit);
    let threads = legal.plan().tree.any_loop(&|outer| outer.threaded);
    let allocates = generator.run_program(threads);
    functions.finish();
    Ok(Emitted { function: generator.function, allocates, threads })
}
