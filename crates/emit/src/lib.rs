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
use heddle_isl::Context;
use heddle_llvm::{Analyses, Function, Module, Value};
use heddle_plan::Target;
use heddle_scop::Threshold;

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
    /// What the plan assumes of the data.
    pub bet: Option<Bet<'a>>,
}

/// A plan's assumption about the data.
#[derive(Clone, Copy)]
pub struct Bet<'a> {
    /// The test that runs first. It has the nest's parameters and inputs and one more input, the
    /// address of an `i64` that it makes nonzero if the bet is lost.
    pub probe: &'a LegalPlan<'a>,
    /// What then runs, if not the original.
    pub otherwise: Option<&'a LegalPlan<'a>>,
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
    let functions = Functions::new(site);
    let emitted = generate(isl, legal, site, &functions, &[], site.bet)?;
    functions.finish();
    Ok(emitted)
}

/// The function of one plan, which itself tests `thresholds`.
fn generate(
    isl: &Context,
    legal: &LegalPlan<'_>,
    site: &Site<'_>,
    functions: &Functions<'_>,
    thresholds: &[Threshold],
    bet: Option<Bet<'_>>,
) -> Result<Emitted, Unsupported> {
    let program = lower::lower(isl, legal)?;
    let unit = Unit::new(site, functions, legal, &program);
    let mut generator = Generator::enter(&unit);
    generator.require(thresholds);
    let mut callees = Vec::new();
    let mut callee = |other: &LegalPlan<'_>| -> Result<Function, Unsupported> {
        callees.push(generate(isl, other, site, functions, &other.plan().thresholds, None)?);
        Ok(callees[callees.len() - 1].function)
    };
    if let Some(Bet { probe, otherwise }) = bet {
        generator.require_of_data(callee(probe)?, otherwise.map(&mut callee).transpose()?);
    }
    if let Some((other, choice)) = legal.alternative().zip(legal.plan().alternative.as_ref()) {
        generator.defer_unless(&choice.unless, callee(other)?);
    }
    let threads = legal.plan().tree.any_loop(&|outer| outer.threaded);
    let allocates = generator.run_program(threads) || callees.iter().any(|callee| callee.allocates);
    let threads = threads || callees.iter().any(|callee| callee.threads);
    Ok(Emitted { function: generator.function, allocates, threads })
}
