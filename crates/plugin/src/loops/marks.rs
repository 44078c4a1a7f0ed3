//! What attributes and loop metadata say about a nest, and the mark against a second run.

use heddle_llvm::{Function, Loop, Metadata};

const FALLBACK: &str = "heddle.fallback";

/// The properties that only a pragma or a flag of the user's puts on a loop.
const PRAGMAS: &[&str] = &[
    "llvm.loop.vectorize.",
    "llvm.loop.interleave.",
    "llvm.loop.unroll.count",
    "llvm.loop.unroll.disable",
    "llvm.loop.unroll.enable",
    "llvm.loop.unroll.full",
    "llvm.loop.unroll_and_jam.",
    "llvm.loop.distribute.",
    "llvm.loop.disable_nonforced",
];

pub fn reason_to_skip(function: Function, nest: Loop) -> Option<&'static str> {
    let triple = function.module().triple();
    let is_pragma = |name: String| PRAGMAS.iter().any(|pragma| name.starts_with(pragma));
    Some(
        if !["x86_64", "aarch64", "arm64-"].iter().any(|cpu| triple.starts_with(cpu))
            || function.module().data_layout().pointer_bytes() != 8
        {
            "Heddle generates code only for x86-64 and AArch64"
        } else if function.has_attribute("optsize") || function.has_attribute("minsize") {
            "its function is optimized for size"
        } else if function.has_attribute("strictfp") {
            "its function depends on the floating-point environment"
        } else if function.has_attribute("noimplicitfloat") {
            "its function may not use vector registers"
        } else if function.has_attribute("presplitcoroutine") {
            "its function is a coroutine"
        } else if with_inner(nest).into_iter().flat_map(property_names).any(is_pragma) {
            "a loop pragma already says how to compile it"
        } else {
            return None;
        },
    )
}

/// Whether a C library can be relied on.
pub fn is_hosted(function: Function) -> bool {
    let triple = function.module().triple();
    !["no-builtins", "no-builtin-malloc"].iter().any(|key| function.has_attribute(key))
        && !triple.split('-').any(|part| ["none", "elf", "uefi"].contains(&part))
        && !["malloc", "free"].contains(&function.name().as_str())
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

fn with_inner(nest: Loop) -> Vec<Loop> {
    [nest].into_iter().chain(nest.children().into_iter().flat_map(with_inner)).collect()
}

fn properties(of: Loop) -> Vec<Metadata> {
    of.id().map_or(Vec::new(), |id| id.operands().split_off(1))
}

fn property_names(of: Loop) -> Vec<String> {
    properties(of)
        .into_iter()
        .filter_map(|property| property.operands().first()?.as_string())
        .collect()
}
