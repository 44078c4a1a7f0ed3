//! The `!thread.private` tag: where it may stand, and when it must go.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Analyses, Block, Loop, Module, Opcode, Printer, Value};

use super::{escape, possible_objects};
use crate::cfg::{definitions, is_local};

/// The kind of the metadata, and the text of the source annotation.
pub const TAG: &str = "thread.private";

/// The attribute of a global variable that was annotated in the source.
pub const ANNOTATED: &str = "heddle-thread-private";

/// Whether `access` has a well-formed tag.
pub fn is_tagged(access: Value) -> bool {
    access.metadata(TAG).is_some_and(|node| node.is_empty_tuple())
}

/// Whether `object` is a global that was annotated in the source.
pub fn is_annotated(object: Value) -> bool {
    object.has_global_attribute(ANNOTATED)
}

pub fn add_tag(access: Value) {
    access.set_metadata(TAG, Some(access.context().node(&[])));
}

/// One message for each tag that is not an empty node on an access.
pub fn misplaced_tags(module: Module) -> Vec<String> {
    const PLACES: &str = "belongs only on load, store, cmpxchg and atomicrmw";
    let printer = Printer::new(module);
    let mut messages = Vec::new();
    if module.has_named_metadata(TAG) {
        messages.push(format!("!{TAG} {PLACES}, not on the module"));
    }
    let globals = module
        .globals()
        .into_iter()
        .chain(module.functions().into_iter().map(|function| function.as_value()));
    for global in globals.filter(|global| global.has_global_metadata(TAG)) {
        messages.push(format!("!{TAG} {PLACES}, not on {}", printer.label(global)));
    }
    for function in definitions(module) {
        for instruction in
            function.instructions().filter(|instruction| instruction.metadata(TAG).is_some())
        {
            let fault = match instruction.accessed_address() {
                None => PLACES,
                Some(_) if !is_tagged(instruction) => "must be an empty node",
                Some(_) => continue,
            };
            messages.push(format!(
                "!{TAG} {fault}, in {}: {}",
                printer.label(function.as_value()),
                printer.text(instruction)
            ));
        }
    }
    messages
}

/// Withdraws every claim in the module that an object which `nest` touches is private.
///
/// Call it before the nest's work is handed to other threads. Nothing else needs withdrawing: the
/// execution domain is not stored, and a later analysis sees the workers' code as any other region.
pub fn share_with_workers(nest: Loop, analyses: Analyses) {
    let module = nest.header().function().module();
    let instructions = nest.blocks().into_iter().flat_map(Block::instructions);
    let pointers = instructions.flat_map(|at| {
        if at.is_call() { at.arguments() } else { Vec::from_iter(at.accessed_address()) }
    });
    let shared: HashSet<Option<Vec<Value>>> =
        pointers.filter(|pointer| pointer.ty().is_pointer()).map(possible_objects).collect();
    let is_identified = |object: Value| {
        object.is_global_variable()
            || object.opcode() == Some(Opcode::Alloca)
            || escape::is_fresh_allocation(object, analyses)
    };
    // A pointer of unknown origin cannot reach an object that is only ever loaded and stored.
    let mut confined = HashMap::new();
    let mut is_confined = |object: Value| {
        *confined.entry(object).or_insert_with(|| {
            is_identified(object)
                && (!object.is_global_variable() || is_local(object))
                && escape::uses(object, analyses, &mut { usize::MAX })
                    .is_ok_and(|uses| !uses.touches.iter().any(|touch| touch.is_call()))
        })
    };
    let mut may_be_shared = |object: Value| {
        shared.iter().any(|candidates| {
            candidates.as_ref().is_none_or(|candidates| {
                candidates.iter().any(|&other| {
                    match (is_identified(object), is_identified(other)) {
                        (true, true) => object == other,
                        // The walk back to an object gives up on a very long chain of offsets.
                        _ => {
                            escape::is_same_object(object)
                                || escape::is_same_object(other)
                                || !(is_confined(object) || is_confined(other))
                        }
                    }
                })
            })
        })
    };
    for global in module.globals() {
        if is_annotated(global) && may_be_shared(global) {
            global.set_global_attribute(ANNOTATED, false);
        }
    }
    for access in definitions(module)
        .flat_map(|function| function.instructions())
        .filter(|&access| is_tagged(access))
    {
        let objects = access.accessed_address().and_then(possible_objects);
        if objects.is_none_or(|objects| objects.into_iter().any(&mut may_be_shared)) {
            access.set_metadata(TAG, None);
        }
    }
}
