//! The passes over thread facts, and where they run.

use heddle_llvm::{Analyses, Function, Loop, Module, Pass, Run, Stage};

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
        promote(function, analyses, |_| true)
    }),
    pass!(Function "heddle-promote<outermost>", required: false, |function, analyses| {
        promote(function, analyses, |within| within.parent().is_none())
    }),
    pass!(Function "heddle-promote<simplify>", required: false, promote_and_simplify),
    pass!(Function "heddle-dse", required: false, heddle_threads::remove_dead_stores),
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

/// Here no pass has dropped a tag yet. Inner loops wait, so that nests reach the loop optimizer in
/// their usual form.
pub fn after_sroa(stage: Stage) -> &'static str {
    match stage.speed_level {
        0 => "heddle-domain-remarks",
        _ => {
            "heddle-domain-remarks,heddle-mark-private,\
             function(heddle-promote<outermost>,heddle-dse)"
        }
    }
}

/// Inlining has by now shown more objects, and more of what calls do.
pub fn after_loop_optimizer(stage: Stage) -> &'static str {
    match stage.speed_level {
        0 => "",
        _ => "function(heddle-promote<simplify>,heddle-dse)",
    }
}

/// LLVM's optimizations break tokens too.
pub fn at_end(stage: Stage) -> &'static str {
    match stage.speed_level {
        0 => "",
        _ => "function(heddle-restore-convergence)",
    }
}

fn promote(function: Function, analyses: Analyses, wanted: fn(Loop) -> bool) -> bool {
    !function.has_attribute("heddle-generated")
        && heddle_threads::promote(function, analyses, |within| {
            wanted(within) && !is_skipped(within)
        })
}

/// Whether `HEDDLE_SKIP` stands before the loop.
fn is_skipped(within: Loop) -> bool {
    let setting = within.property("llvm.loop.distribute.enable");
    setting
        .is_some_and(|operands| operands.first().and_then(|on| on.as_value()?.as_int()) == Some(0))
}

/// No clean-up follows this position, and the vectorizer needs the new phis as selects.
fn promote_and_simplify(function: Function, analyses: Analyses) -> bool {
    let changed = promote(function, analyses, |_| true);
    if changed {
        let clean_up = "simplifycfg,instcombine<no-verify-fixpoint>";
        analyses.run_passes(function, clean_up).expect("LLVM has these passes");
    }
    changed
}

fn verify(module: Module) -> bool {
    let faults = heddle_threads::misplaced_tags(module);
    if !faults.is_empty() {
        module.context().error(&faults.join("\n"));
    }
    false
}
