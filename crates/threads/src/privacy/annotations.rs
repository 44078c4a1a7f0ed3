//! Turns `__attribute__((annotate("thread.private")))` into tags.
//!
//! Clang's annotations keep variables in memory and make addresses escape, so they are removed.
//! Those with any other text stay.

use std::collections::HashSet;

use heddle_llvm::{Module, Opcode, TypeKind, Value};

use super::escape::is_same_object;
use super::tag::{ANNOTATED, TAG, add_tag};

/// Tags the accesses to annotated globals, locals and fields.
pub fn lower_annotations(module: Module) -> bool {
    let mut changed = lower_globals(module);
    for intrinsic in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let is_field = match intrinsic.intrinsic_name().as_deref() {
            Some("llvm.var.annotation") => false,
            Some("llvm.ptr.annotation") => true,
            _ => continue,
        };
        for call in intrinsic
            .as_value()
            .users()
            .into_iter()
            .filter(|call| call.is_call() && is_our_text(call.operand(1)))
        {
            if is_field {
                tag_accesses(call, stays_in_field);
                call.replace_all_uses_with(call.operand(0));
            } else {
                tag_accesses(call.operand(0), is_same_object);
            }
            call.erase();
            changed = true;
        }
    }
    changed
}

fn lower_globals(module: Module) -> bool {
    let Some(table) = module.global("llvm.global.annotations") else { return false };
    let entries = table.initializer().into_iter().flat_map(Value::operands);
    let target = |entry: &Value| {
        let variable = entry.const_element(0)?.underlying_object();
        (variable.is_global_variable() && is_our_text(entry.const_element(1)?)).then_some(variable)
    };
    let (ours, others): (Vec<Value>, Vec<Value>) =
        entries.partition(|entry| target(entry).is_some());
    let variables: Vec<Value> = ours.iter().filter_map(target).collect();
    if variables.is_empty() {
        return false;
    }
    module.replace_entries(table, &others);
    for variable in variables {
        variable.remove_dead_constant_users();
        variable.set_global_attribute(ANNOTATED, true);
        tag_accesses(variable, is_same_object);
    }
    true
}

fn is_our_text(pointer: Value) -> bool {
    pointer.underlying_object().initializer().and_then(Value::as_string).as_deref() == Some(TAG)
}

/// Tags the accesses through `root` and through the addresses that `follows` derives from it.
fn tag_accesses(root: Value, follows: fn(Value) -> bool) {
    let (mut seen, mut pending) = (HashSet::new(), vec![root]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let is_annotation = user.intrinsic_name().as_deref() == Some("llvm.ptr.annotation");
            if user.accessed_address() == Some(pointer) {
                add_tag(user);
            } else if (is_annotation || follows(user))
                && user.operand(0) == pointer
                && seen.insert(user)
            {
                pending.push(user);
            }
        }
    }
}

/// Selecting a member or an element stays in a field. Other arithmetic may lead to its neighbours,
/// as `container_of` does.
fn stays_in_field(user: Value) -> bool {
    match user.gep_source_type() {
        Some(ty) => {
            matches!(ty.kind(), TypeKind::Struct | TypeKind::Array)
                && user.operands().nth(1).is_some_and(Value::is_null)
        }
        None => user.opcode() == Some(Opcode::AddrSpaceCast),
    }
}
