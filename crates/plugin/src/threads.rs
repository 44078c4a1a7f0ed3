//! The passes over thread facts, and where they run.

use heddle_llvm::{Analyses, Function, LtoPhase, Module, Pass, Run, Stage};
use heddle_parallel::Settings;
use heddle_threads::Selection;

use crate::boundary::{on_function, on_module};
use crate::loops::switches::Switches;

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

/// Declares a function pass that changes code for speed, and so obeys `--skip` and `--only`.
macro_rules! for_speed {
    ($name:literal, $body:expr) => {
        Pass {
            name: $name,
            required: false,
            run: Run::Function(|function, analyses| {
                let body: fn(&Switches) -> bool = $body;
                on_function(function, |options| body(&Switches { function, analyses, options }))
            }),
        }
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
    for_speed!("heddle-promote", |it| promote(it, Selection::All)),
    for_speed!("heddle-promote<early>", |it| {
        !it.has_skipped_caller() && promote(it, Selection::Early)
    }),
    for_speed!("heddle-promote<late>", |it| promote(it, Selection::Late)),
    for_speed!("heddle-dse", remove_dead_stores),
    for_speed!("heddle-dse<early>", |it| !it.has_skipped_caller() && remove_dead_stores(it)),
    for_speed!("heddle-annotate-parallel", |it| annotate_parallel(it, false)),
    for_speed!("heddle-annotate-parallel<before-link>", |it| annotate_parallel(it, true)),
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
             function(heddle-promote<early>,heddle-dse<early>)"
        }
    }
}

/// Inlining has by now shown more objects, and more of what calls do. ThinLTO comes here again.
pub fn after_loop_optimizer(stage: Stage) -> &'static str {
    match stage.speed_level {
        _ if stage.phase == LtoPhase::ThinPreLink => "",
        0 => "",
        1 => "function(heddle-promote<late>,heddle-dse)",
        _ if stage.phase == LtoPhase::FullPreLink => {
            "function(heddle-promote<late>,heddle-dse,heddle-annotate-parallel<before-link>)"
        }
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

fn promote(switches: &Switches, selection: Selection) -> bool {
    let Switches { function, analyses, .. } = *switches;
    !is_generated(function)
        && heddle_threads::promote(function, analyses, selection, |it| switches.allow_loop(it))
}

fn remove_dead_stores(switches: &Switches) -> bool {
    let Switches { function, analyses, .. } = *switches;
    heddle_threads::remove_dead_stores(function, analyses, |it| switches.allow_instruction(it))
}

fn annotate_parallel(switches: &Switches, is_before_link: bool) -> bool {
    let Switches { function, analyses, options } = *switches;
    let settings = Settings { no_alias: options.assume_no_alias, is_before_link };
    !is_generated(function)
        && heddle_parallel::annotate(function, analyses, settings, |it| switches.allow_loop(it))
}

fn is_generated(function: Function) -> bool {
    function.has_attribute("heddle-generated")
}

fn verify(module: Module) -> bool {
    let faults = heddle_threads::misplaced_tags(module);
    if !faults.is_empty() {
        module.context().error(&faults.join("\n"));
    }
    false
}
