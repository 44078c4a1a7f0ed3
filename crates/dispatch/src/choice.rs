//! Which wider versions the user's flags and attributes leave room for.

use heddle_llvm::{Analyses, Function, Linkage, Place};
use heddle_report::Options;

use crate::{Level, Wider};

/// The features that a level cannot do without, beyond those of the levels before it. A target
/// with the last one has the level.
const LEVELS: [(Level, &[&str]); 2] = [
    (Level::Avx2, &["sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2"]),
    (Level::Avx512, &["fma", "f16c", "avx512cd", "avx512bw", "avx512dq", "avx512vl", "avx512f"]),
];

/// The features that every level gets, unless the user has switched them off.
const EXTRAS: &[&str] = &["bmi", "bmi2", "f16c", "fma", "popcnt", "vzeroupper"];

/// The features of every x86-64 processor.
const BASELINE: &[&str] = &["+cmov", "+cx8", "+fxsr", "+mmx", "+sse", "+sse2", "+x87"];

/// The attribute of a function that has the target of its command line.
const DEFAULT_TARGET: &str = "heddle-default-target";

/// The value of the module flag `Code Model` under `-mcmodel=kernel`.
const KERNEL_CODE_MODEL: i64 = 2;

/// The versions that the nests of `function` may get, from the narrowest to the widest.
pub fn wider_targets(function: Function, analyses: Analyses, options: &Options) -> Vec<Wider> {
    if options.no_dispatch || !is_x86_64_user_code(function) || has_own_target(function, analyses) {
        return Vec::new();
    }
    let given = function.string_attribute("target-features").unwrap_or_default();
    let is_off = |name: &str| {
        let last = given.rsplit(',').find(|feature| feature.get(1..) == Some(name));
        last.is_some_and(|feature| feature.starts_with('-'))
    };
    let preferred = function.string_attribute("prefer-vector-width");
    let most_bits = preferred.and_then(|bits| bits.parse().ok()).unwrap_or(u32::MAX);
    let enabled = function.enabled_features();
    let has = |name: &str| enabled.split(',').any(|feature| feature == name);
    if has("soft-float") {
        return Vec::new();
    }
    let fuses = has("fma") || has("fma4");

    let mut added: Vec<&str> = EXTRAS.iter().copied().filter(|name| !is_off(name)).collect();
    let mut wider = Vec::new();
    for (level, needed) in LEVELS {
        if level.vector_bits() > most_bits || needed.iter().any(|name| is_off(name)) {
            break;
        }
        added.extend(needed);
        if !has(needed[needed.len() - 1]) {
            let added: String = added.iter().map(|name| format!(",+{name}")).collect();
            let features = format!("{given}{added}").trim_start_matches(',').to_owned();
            wider.push(Wider { level, fuses, features });
        }
    }
    wider
}

/// Records that `function` has no `target` attribute. The linker does not know the compiler's
/// flags, so code that waits for the link is told apart before.
pub fn note_default_target(function: Function, analyses: Analyses) {
    if is_x86_64_user_code(function) && !has_own_target(function, analyses) {
        let mark = function.context().string_attribute(DEFAULT_TARGET, "");
        function.add_attribute(Place::Function, mark);
    }
}

/// Kernels save only the registers that they know to be used, and enclaves trap on `cpuid`.
/// Without `target-cpu` it is not known yet whether the given target fuses.
fn is_x86_64_user_code(function: Function) -> bool {
    let (module, triple) = (function.module(), function.module().triple());
    let code_model = module.flag("Code Model").and_then(|model| model.as_value()?.as_int());
    let in_kernels = ["noredzone", "noimplicitfloat", "no_caller_saved_registers"];
    triple.starts_with("x86_64")
        && !triple.split('-').any(|part| ["none", "uefi", "sgx", "elf"].contains(&part))
        && code_model != Some(KERNEL_CODE_MODEL)
        && !in_kernels.iter().any(|name| function.has_attribute(name))
        && function.string_attribute("use-soft-float").is_none_or(|is_soft| is_soft != "true")
        && function.has_attribute("target-cpu")
}

/// Whether the source chooses the target of `function`, and so dispatches by itself.
fn has_own_target(function: Function, analyses: Analyses) -> bool {
    is_one_of_several(function)
        || !(function.has_attribute(DEFAULT_TARGET)
            || has_baseline_target(function)
            || fits_command_line(function, analyses))
}

/// clang names the versions of `target_clones` `f.default.1` and the like, and their chooser
/// `f.resolver`.
fn is_one_of_several(function: Function) -> bool {
    let name = function.name();
    let stem = name.split('.').next().unwrap_or_default();
    function.module().function(&format!("{stem}.resolver")).is_some()
}

fn has_baseline_target(function: Function) -> bool {
    let features = function.string_attribute("target-features").unwrap_or_default();
    function.string_attribute("target-cpu").is_some_and(|cpu| cpu == "x86-64")
        && features.split_terminator(',').all(|feature| BASELINE.contains(&feature))
}

/// A function without attributes has the command line's target, and can inline only what needs
/// no further feature.
fn fits_command_line(function: Function, analyses: Analyses) -> bool {
    let ty = function.context().void_type().function(&[]);
    let plain = function.module().add_function("", ty, Linkage::External);
    let fits = analyses.target_can_inline(plain, function);
    analyses.erase_function(plain);
    fits
}
