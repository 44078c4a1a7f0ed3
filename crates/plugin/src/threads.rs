//! The passes over thread facts, and where they run.

use heddle_llvm::{Analyses, Function, Loop, LtoPhase, Module, Pass, Run, Stage};
use heddle_threads::Selection;

use crate::boundary::{on_function, on_module};

/// Declares a pass whose body runs inside the panic boundary.
macro_rules! pass {
    ($name:literal, required: $required:literal, $unit:ident, $boundary:ident, $body:expr) => {
        Pass {
            name: $name,
            required: $required,
            run: Run::$unit(|unit, analyses| {
                let body: fn($unit, Analyses) -> bool = $body;
                $boundary(unit, |_| body(unit, analyses))
            }),
        }
    };
    (Module $name:literal, required: $required:literal, $body:expr) => {
        pass!($name, required: $required, Module, on_module, $body)
    };
    (Function $name:literal, required: $required:literal, $body:expr) => {
        pass!($name, required: $required, Function, on_function, $body)
    };
}

pub static PASSES: &[Pass] = &[
    pass!(Function "heddle-fix-convergence", required: true, heddle_threads::fix_convergence),
    pass!(Function "heddle-restore-convergence", required: true, heddle_threads::restore_convergence),
    pass!(Module "heddle-lower-annotations", required: true, |module, _| {
        heddle_threads::lower_annotations(module)
    }),
    pass!(Module "heddle-mark-private", required: false, |module, analyses| {
        heddle_threads::mark_private(module, analyses);
        false
    }),
    pass!(Function "heddle-promote", required: false, |function, analyses| {
        promote(function, analyses, Selection::All)
    }),
    pass!(Function "heddle-promote<early>", required: false, |function, analyses| {
        promote(function, analyses, Selection::Early)
    }),
    pass!(Function "heddle-promote<late>", required: false, |function, analyses| {
        promote(function, analyses, Selection::Late)
    }),
    pass!(Function "heddle-dse", required: false, heddle_threads::remove_dead_stores),
    Pass {
        name: "heddle-annotate-parallel",
        required: false,
        run: Run::Function(annotate_parallel),
    },
    pass!(Module "heddle-verify", required: true, |module, _| verify(module)),
    pass!(Module "heddle-domain-remarks", required: true, |module, _| {
        if module.context().wants_remarks() {
            heddle_threads::remark_on_domain(module);
        }
        false
    }),
    pass!(Module "print<heddle-thread-private>", required: true, |module, analyses| {
        eprint!("{}", heddle_threads::describe_privacy(module, analyses));
        false
    }),
    pass!(Module "print<heddle-execution-domain>", required: true, |module, _| {
        eprint!("{}", heddle_threads::describe_domain(module));
        false
    }),
];

/// Invalid tokens and clang's annotations must go before any other pass sees them.
pub fn at_start(_: Stage) -> &'static str {
    "function(heddle-fix-convergence),heddle-lower-annotations"
}

/// Here no pass has dropped a tag yet.
pub fn after_sroa(stage: Stage) -> &'static str {
    match stage.speed_level {
        0 => "heddle-domain-remarks",
        _ => {
            "heddle-domain-remarks,heddle-mark-private,\
             function(heddle-promote<early>,heddle-dse)"
        }
    }
}

/// Inlining has by now shown more objects, and more of what calls do. ThinLTO comes here again.
pub fn after_loop_optimizer(stage: Stage) -> &'static str {
    match stage.speed_level {
        _ if stage.phase == LtoPhase::ThinPreLink => "",
        0 => "",
        1 => "function(heddle-promote<late>,heddle-dse)",
        _ => "function(heddle-promote<late>,heddle-dse,heddle-annotate-parallel)",
    }
}

/// LLVM's optimizations break tokens too.
pub fn at_end(stage: Stage) -> &'static str {
    match stage.speed_level {
        0 => "",
        _ => "function(heddle-restore-convergence)",
    }
}

fn promote(function: Function, analyses: Analyses, selection: Selection) -> bool {
    !is_generated(function)
        && heddle_threads::promote(function, analyses, selection, |within| !is_skipped(within))
}

fn annotate_parallel(function: Function, analyses: Analyses) -> bool {
    on_function(function, |options| {
        let wanted = |within| !is_skipped(within);
        !is_generated(function)
            && heddle_parallel::annotate(function, analyses, options.assume_no_alias, wanted)
    })
}

fn is_generated(function: Function) -> bool {
    function.has_attribute("heddle-generated")
}

/// Whether `HEDDLE_SKIP` stands before the loop.
fn is_skipped(within: Loop) -> bool {
    let setting = within.property("llvm.loop.distribute.enable");
    setting
        .is_some_and(|operands| operands.first().and_then(|on| on.as_value()?.as_int()) == Some(0))
}

fn verify(module: Module) -> bool {
    let faults = heddle_threads::misplaced_tags(module);
    if !faults.is_empty() {
        module.context().error(&faults.join("\n"));
    }
    false
}
