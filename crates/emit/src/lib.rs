//! Turns a checked plan into a fresh LLVM function. Nothing that existed before is changed.
//!
//! `heddle_lower` makes the vector program. This crate translates it, and decides nothing.

mod accesses;
mod arithmetic;
mod function;
mod loops;
mod translate;

use heddle_check::LegalPlan;
use heddle_dispatch::Wider;
use heddle_isl::Context;
use heddle_llvm::{Analyses, Function, Module, Place, Value};
use heddle_lower::{Operation, Target};
use heddle_machine::Machine;

pub use arithmetic::opaque;
pub use function::FINISHED;
use function::Functions;
pub use heddle_lower::Unsupported;
use translate::Unit;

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
    pub target: &'a Machine,
    /// The target of the new code, unless that is the caller's.
    pub wider: Option<&'a Wider>,
}

/// The new code.
pub struct Emitted {
    /// Takes every parameter as `i64` and then every input. It returns false, having written
    /// nothing, if it could not allocate; the original must then run.
    pub function: Function,
    /// Whether it calls `malloc` and `free`.
    pub allocates: bool,
    /// Whether it calls the OpenMP runtime.
    pub threads: bool,
}

/// Generates and verifies the code of `legal`.
///
/// # Panics
/// If the result does not verify, which is a bug.
pub fn emit(isl: &Context, legal: &LegalPlan<'_>, site: &Site<'_>) -> Result<Emitted, Unsupported> {
    let watchers = ["sanitize_address", "sanitize_thread"];
    let target = Target {
        machine: site.target,
        may_read_gaps: !watchers.iter().any(|name| site.caller.has_attribute(name)),
        most_threads: heddle_runtime::MOST_THREADS,
    };
    let program = heddle_lower::lower(isl, legal, target)?;

    let context = site.module.context();
    let mut functions = Functions::new(site.analyses, site.wider);
    let mut add = |name, result, code: &heddle_lower::Function| {
        let (ty, location) = (translate::signature(result, code), site.location.location());
        let function =
            heddle_runtime::add_function(site.caller, name, ty, site.target.vector_bytes, location);
        let bits = (8 * site.target.unaligned_bytes()).to_string();
        let preference = context.string_attribute("prefer-vector-width", &bits);
        function.add_attribute(Place::Function, preference);
        functions.own(function, loops::leaves_work_to_llvm(&code.body))
    };
    let function = add("heddle", context.int_type(1), &program.entry);
    let workers =
        program.workers.iter().map(|code| add("heddle.worker", context.void_type(), code));
    let unit = Unit {
        workers: workers.collect(),
        callees: site.callees,
        marks: accesses::Marks::new(site.caller, &program.written),
        line: site.location.location().map_or(0, |location| location.line()),
    };
    unit.translate(&program.entry, function);
    program.workers.iter().zip(&unit.workers).for_each(|(code, &to)| unit.translate(code, to));
    functions.finish();
    let allocates = program.has(|operation| matches!(operation, Operation::Allocate));
    Ok(Emitted { function, allocates, threads: !unit.workers.is_empty() })
}
