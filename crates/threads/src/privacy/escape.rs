//! Whether an object's address can reach another thread.
//!
//! This is stricter than LLVM's capture tracking. A `captures(none)` argument may still be lent to
//! other threads for the length of the call, as OpenMP's fork does, unless the call is `nosync`.

use std::collections::HashSet;

use heddle_llvm::{Analyses, Opcode, Value};

/// Many objects can share a web of phis and selects, so each follows only this many.
const MAX_MERGES: usize = 64;

/// How an object whose address does not escape is used.
pub struct Uses {
    /// Every instruction that may read or write it.
    pub touches: Vec<Value>,
    /// Whether a call may show it to other threads until that call returns.
    pub is_lent: bool,
}

/// Why the uses of an object are not all known.
pub enum Unknown {
    Escapes,
    TooMany,
}

/// Follows the address of `object`. Each use costs one unit of `budget`.
pub fn uses(object: Value, analyses: Analyses, budget: &mut usize) -> Result<Uses, Unknown> {
    let (mut uses, mut merges) = (Uses { touches: Vec::new(), is_lent: false }, 0);
    let (mut seen, mut pending) = (HashSet::from([object]), vec![object]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.each_user() {
            *budget = budget.checked_sub(1).ok_or(Unknown::TooMany)?;
            let opcode = user.opcode().or(user.const_opcode()).ok_or(Unknown::Escapes)?;
            let is_merge = matches!(opcode, Opcode::Phi | Opcode::Select);
            if is_merge || is_same_object(user) {
                if seen.insert(user) {
                    merges += usize::from(is_merge);
                    pending.push(user);
                }
            } else if matches!(opcode, Opcode::Call | Opcode::Invoke) {
                if !is_known_use(user, pointer, analyses) {
                    if captures(user, pointer) {
                        return Err(Unknown::Escapes);
                    }
                    uses.is_lent |= !user.call_has_attribute("nosync");
                }
                uses.touches.push(user);
            } else if user.accessed_address() == Some(pointer)
                && user.operands().filter(|&operand| operand == pointer).count() == 1
            {
                uses.touches.push(user);
            } else if opcode != Opcode::ICmp {
                return Err(Unknown::Escapes);
            }
        }
        if merges > MAX_MERGES {
            return Err(Unknown::TooMany);
        }
    }
    Ok(uses)
}

/// Whether `user` yields an address in the object that its first operand points into.
pub fn is_same_object(user: Value) -> bool {
    match user.opcode().or(user.const_opcode()) {
        Some(Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast) => true,
        Some(Opcode::Call) => user.intrinsic_name().as_deref() == Some("llvm.threadlocal.address"),
        _ => false,
    }
}

/// Whether `value` is a new heap object. `noalias` is not enough: `fopen` has it, and libc keeps
/// the address.
pub fn is_fresh_allocation(value: Value, analyses: Analyses) -> bool {
    analyses.is_allocation(value) || calls_library(value, &["malloc", "calloc", "aligned_alloc"])
}

/// Whether `call` only frees, fills, copies or marks the object.
fn is_known_use(call: Value, pointer: Value, analyses: Analyses) -> bool {
    const FAMILIES: [&str; 5] =
        ["llvm.memcpy", "llvm.memmove", "llvm.memset", "llvm.lifetime.", "llvm.assume"];
    match call.intrinsic_name() {
        Some(name) => FAMILIES.iter().any(|family| name.starts_with(family)),
        None => analyses.freed_pointer(call) == Some(pointer) || calls_library(call, &["free"]),
    }
}

fn captures(call: Value, pointer: Value) -> bool {
    let argument_count = call.arguments().len();
    let mut mentions = call.operands().enumerate().filter(|&(_, operand)| operand == pointer);
    mentions.any(|(index, _)| index >= argument_count || call.may_capture(index))
}

/// LLVM knows the C allocator by attributes, which unoptimized IR does not have yet.
fn calls_library(call: Value, names: &[&str]) -> bool {
    call.callee()
        .is_some_and(|callee| callee.is_declaration() && names.contains(&callee.name().as_str()))
        && !call.call_has_attribute("nobuiltin")
}
