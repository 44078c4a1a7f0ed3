//! Registering passes that are written in Rust with the host's pass builder.

use std::ffi::c_void;

use crate::ffi::{Opaque, Text};
use crate::{Analyses, Function, Module};

unsafe extern "C" {
    fn heddle_register_pass(
        builder: PassBuilder,
        name: Text,
        on_module: bool,
        required: bool,
        pass: *const c_void,
        run: unsafe extern "C" fn(*const c_void, Opaque, Analyses) -> bool,
    );
    fn heddle_register_position(
        builder: PassBuilder,
        position: Position,
        chooser: *const c_void,
        choose: unsafe extern "C" fn(*const c_void, u32, u32, LtoPhase) -> Text,
    );
    fn heddle_bisection_allows(function: Function, pass: Text) -> bool;
}

handle! {
    /// The host's `PassBuilder`.
    PassBuilder(Opaque)
}

/// A pass and its name in textual pipelines.
pub struct Pass {
    /// The name.
    pub name: &'static str,
    /// Whether the pass runs in spite of `optnone` and `-opt-bisect-limit`.
    pub required: bool,
    /// The body.
    pub run: Run,
}

/// The body of a pass. It returns whether it changed the IR. A panic that leaves it aborts.
#[derive(Clone, Copy)]
pub enum Run {
    /// Runs once on the module.
    Module(fn(Module, Analyses) -> bool),
    /// Runs on each definition.
    Function(fn(Function, Analyses) -> bool),
}

/// An extension point of the default pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Position {
    /// Module passes, before all others.
    Start,
    /// Module passes, after the first SROA.
    EarlySimplification,
    /// Function passes, after each instruction combiner.
    Peephole,
    /// Function passes, near the end of each function's simplification.
    ScalarOptimizerLate,
    /// Module passes, after inlining and before the vectorizers.
    OptimizerEarly,
    /// Function passes, just before the vectorizers.
    VectorizerStart,
    /// Module passes, after all others.
    OptimizerLast,
    /// Module passes, on the merged module of a full LTO link, before all others.
    FullLinkEarly,
}

/// The part that a pipeline plays in link-time optimization.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs)]
pub enum LtoPhase {
    None,
    ThinPreLink,
    ThinPostLink,
    FullPreLink,
    FullPostLink,
}

/// The pipeline that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// The number after `-O`; 2 for `-Os` and `-Oz`.
    pub speed_level: u32,
    /// 1 for `-Os`, 2 for `-Oz`, and otherwise 0.
    pub size_level: u32,
    /// Known only at [`Position::OptimizerEarly`], and `None` elsewhere.
    pub phase: LtoPhase,
}

impl PassBuilder {
    /// Makes a pass known by its name.
    pub fn register(self, pass: &'static Pass) {
        unsafe extern "C" fn run(pass: *const c_void, unit: Opaque, analyses: Analyses) -> bool {
            match unsafe { (*pass.cast::<Pass>()).run } {
                Run::Module(run) => run(Module(unit.cast()), analyses),
                Run::Function(run) => run(Function(unit.cast()), analyses),
            }
        }
        let on_module = matches!(pass.run, Run::Module(_));
        unsafe {
            heddle_register_pass(
                self,
                Text::of(pass.name),
                on_module,
                pass.required,
                std::ptr::from_ref(pass).cast(),
                run,
            )
        }
    }

    /// Adds to the default pipelines the passes that `choose` names, written as for `opt -passes`.
    pub fn insert(self, position: Position, choose: fn(Stage) -> &'static str) {
        unsafe extern "C" fn call(
            choose: *const c_void,
            speed_level: u32,
            size_level: u32,
            phase: LtoPhase,
        ) -> Text {
            let choose: fn(Stage) -> &'static str = unsafe { std::mem::transmute(choose) };
            Text::of(choose(Stage { speed_level, size_level, phase }))
        }
        unsafe { heddle_register_position(self, position, choose as *const c_void, call) }
    }
}

impl Function {
    /// Takes one step of `-opt-bisect-limit`, for a pass that LLVM does not gate function by function.
    pub fn bisection_allows(self, pass: &str) -> bool {
        unsafe { heddle_bisection_allows(self, Text::of(pass)) }
    }
}
