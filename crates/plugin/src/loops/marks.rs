//! What attributes and loop metadata say about a nest, and the mark against a second run.

use heddle_llvm::{Function, Loop, Metadata, Module, Value};

pub use super::pragmas::{forbids_all_unrolling, has_pragma};

const FALLBACK: &str = "heddle.fallback";

/// The annotation that `HEDDLE_SKIP_FUNCTION` stands for.
const SKIP: &str = "heddle.skip";

/// Why no nest of `function` may change.
pub fn reason_to_skip(function: Function, annotated: &[Function]) -> Option<&'static str> {
    let triple = function.module().triple();
    Some(
        if !["x86_64", "aarch64", "arm64-"].iter().any(|cpu| triple.starts_with(cpu))
            || function.module().data_layout().pointer_bytes() != 8
        {
            "Heddle generates code only for x86-64 and AArch64"
        } else if function.has_attribute("optnone") {
            "its function is marked `optnone`"
        } else if function.has_attribute("optsize") || function.has_attribute("minsize") {
            "its function is optimized for size"
        } else if function.has_attribute("strictfp") {
            "its function depends on the floating-point environment"
        } else if function.has_attribute("noimplicitfloat") || lacks_sse2(function) {
            "its function may not use vector registers"
        } else if function.has_attribute("presplitcoroutine") {
            "its function is a coroutine"
        } else if annotated.contains(&function) {
            "HEDDLE_SKIP_FUNCTION switches Heddle off for its function"
        } else {
            return None;
        },
    )
}

/// The x87 unit rounds only when it spills, so new code would give other bits.
fn lacks_sse2(function: Function) -> bool {
    let features = function.string_attribute("target-features").unwrap_or_default();
    features.split(',').rfind(|feature| feature.get(1..) == Some("sse2")) == Some("-sse2")
}

/// The functions that have [`SKIP`].
pub fn annotated_functions(module: Module) -> Vec<Function> {
    let table = module.global("llvm.global.annotations").and_then(Value::initializer);
    let target = |entry: Value| {
        let text = entry.const_element(1)?.underlying_object().initializer()?.as_string()?;
        entry.const_element(0)?.as_function().filter(|_| text == SKIP)
    };
    table.into_iter().flat_map(Value::operands).filter_map(target).collect()
}

pub fn is_fallback(nest: Loop) -> bool {
    property_names(nest).iter().any(|name| name == FALLBACK)
}

pub fn mark_as_fallback(nest: Loop) {
    let context = nest.header().function().context();
    let mark = context.node(&[context.metadata_string(FALLBACK)]);
    for inner in with_inner(nest) {
        inner.set_id(context.self_referential_node(&[properties(inner), vec![mark]].concat()));
    }
}

pub fn with_inner(nest: Loop) -> Vec<Loop> {
    [nest].into_iter().chain(nest.children().into_iter().flat_map(with_inner)).collect()
}

pub fn properties(of: Loop) -> Vec<Metadata> {
    of.id().map_or(Vec::new(), |id| id.operands().split_off(1))
}

fn property_names(of: Loop) -> Vec<String> {
    properties(of)
        .into_iter()
        .filter_map(|property| property.operands().first()?.as_string())
        .collect()
}
