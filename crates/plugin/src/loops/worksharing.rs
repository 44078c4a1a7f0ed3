//! The passes that shape OpenMP's worksharing loops, before and after the loop optimizer.

use heddle_llvm::{Analyses, Function, Loop, Module};
use heddle_report::Options;
use heddle_worksharing::{Collapsed, Turns, is_used_in, lengthen_chunks};

use super::source::Source;
use super::{is_candidate, marks};

/// The pass `heddle-shape-worksharing`. It runs early, so that LLVM simplifies the nests that it makes as
/// it does their serial twins.
pub fn shape(module: Module, analyses: Analyses, options: &Options) -> bool {
    let annotated = marks::annotated_functions(module);
    let mut changed = false;
    for function in functions(module) {
        if marks::reason_to_skip(function, &annotated).is_some() {
            continue;
        }
        while let Some(turns) = find(function, analyses, options, Turns::of) {
            turns.join();
            analyses.invalidate(function);
            changed = true;
        }
        let collapsed = |flat| Collapsed::of(flat, analyses.dominators(function));
        while let Some(collapsed) = find(function, analyses, options, collapsed) {
            collapsed.expand();
            analyses.invalidate(function);
            changed = true;
        }
    }
    changed
}

/// The pass `heddle-lengthen-chunks`.
pub fn lengthen(module: Module, analyses: Analyses) -> bool {
    let functions = functions(module);
    functions.iter().for_each(|&it| lengthen_chunks(it, analyses, marks::is_fallback));
    !functions.is_empty()
}

fn functions(module: Module) -> Vec<Function> {
    let all = if is_used_in(module) { module.functions() } else { Vec::new() };
    all.into_iter().filter(|&function| is_candidate(function)).collect()
}

/// The first loop that `recognize` takes, of those for which Heddle is not switched off.
fn find<T>(
    function: Function,
    analyses: Analyses,
    options: &Options,
    recognize: impl Fn(Loop) -> Option<T>,
) -> Option<T> {
    let forbids_all_unrolling = marks::forbids_all_unrolling(function, analyses);
    let is_free = |flat: Loop| {
        options.admits(&Source::of(flat).frames)
            && marks::with_inner(flat).into_iter().all(|one| {
                !marks::has_pragma(one, forbids_all_unrolling)
                    && !options.skips(&Source::of(one).frames)
            })
    };
    let loops = analyses.loops(function).top_level().into_iter().flat_map(marks::with_inner);
    loops.into_iter().find_map(|flat| recognize(flat).filter(|_| is_free(flat)))
}
