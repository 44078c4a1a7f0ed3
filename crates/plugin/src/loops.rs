//! The pass `heddle-loops`.

use heddle_llvm::{Analyses, Function, Linkage, Module, RemarkKind};
use heddle_report::Options;

/// Optimizes the nests of every function, and returns whether anything changed.
pub fn run(module: Module, analyses: Analyses, _options: &Options) -> bool {
    for function in module.functions().into_iter().filter(|&function| is_candidate(function)) {
        let nests = analyses.loops(function).top_level();
        if !nests.is_empty() && function.bisection_allows("heddle-loops") {
            for nest in nests {
                nest.header().remark(
                    RemarkKind::Analysis,
                    "Nest",
                    nest.location(),
                    "found a loop nest",
                );
            }
        }
    }
    false
}

/// LLVM skips `optnone` functions only for function passes, and this is a module pass.
fn is_candidate(function: Function) -> bool {
    !function.is_declaration()
        && function.as_value().linkage() != Some(Linkage::AvailableExternally)
        && !function.has_attribute("optnone")
}
