//! One copy of the generated functions that are the same.
//!
//! A nest that was inlined in several places gets the same versions in each, and so do the arms of a
//! routine that differ only in their operands.

use std::collections::HashMap;

use heddle_llvm::{Analyses, Function, Linkage, Module};
use heddle_report::Options;

/// The metadata whose differences LLVM's comparison overlooks. The optimizer is done with it.
const CLAIMS: [&str; 4] = ["tbaa", "alias.scope", "noalias", "llvm.access.group"];

/// Returns whether there were any. Callees come after their callers, and are merged first.
pub fn merge(module: Module, analyses: Analyses, options: &Options) -> bool {
    // A profile tells nests apart by the names of their functions.
    if options.record_profile.is_some() {
        return false;
    }
    let mut has_merged = false;
    let mut by_size: HashMap<usize, Vec<Function>> = HashMap::new();
    let is_own = |it: &Function| {
        it.has_attribute(heddle_runtime::GENERATED)
            && it.as_value().linkage() == Some(Linkage::Internal)
            // The helpers are shared already, and are looked up by their names.
            && !it.name().starts_with("heddle.")
    };
    for function in module.functions().into_iter().rev().filter(is_own) {
        let known = by_size.entry(function.instructions().count()).or_default();
        match known.iter().find(|it| it.is_same_code_as(function)) {
            Some(twin) => {
                for instruction in twin.instructions() {
                    CLAIMS.iter().for_each(|kind| instruction.set_metadata(kind, None));
                }
                has_merged = true;
                function.as_value().replace_all_uses_with(twin.as_value());
                analyses.erase_function(function);
            }
            None => known.push(function),
        }
    }
    has_merged
}
