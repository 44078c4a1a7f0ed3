//! Carries what the caller knows of its pointers over to the copy's parameters.
//!
//! Without it LLVM would test at run time that two `restrict` arrays or two fresh allocations are
//! apart, and give up beyond a few such tests.

use heddle_llvm::{Analyses, Loop, Opcode, Value};

use crate::instructions;

/// The indices of the `arguments` that may be `noalias`: whatever the region writes of the memory
/// behind one, it reaches through that one alone.
pub(crate) fn exclusive_pointers(
    region: Loop,
    arguments: &[Value],
    analyses: Analyses,
) -> Vec<usize> {
    let mut accesses: Vec<(Value, bool)> = Vec::new();
    for instruction in instructions(region) {
        let is_transfer =
            instruction.intrinsic_name().is_some_and(|name| name.starts_with("llvm.mem"));
        let root = instruction.address().and_then(|address| root_of(address, region, arguments));
        match root.map(|root| (root, instruction.may_write_memory())) {
            Some(access) if !accesses.contains(&access) => accesses.push(access),
            None if is_transfer || instruction.address().is_some() => return Vec::new(),
            _ => {}
        }
    }
    let aliases = analyses.aliases(region.header().function());
    let is_exclusive = |pointer: Value| {
        let is_written = accesses.contains(&(pointer, true));
        let mut others =
            accesses.iter().filter(|(root, writes)| *root != pointer && (*writes || is_written));
        others.all(|&(other, _)| !aliases.objects_may_alias(pointer, other))
    };
    let is_root = |argument: Value| accesses.iter().any(|(root, _)| *root == argument);
    (0..arguments.len())
        .filter(|&it| is_root(arguments[it]) && is_exclusive(arguments[it]))
        .collect()
}

/// The one argument or constant that `address` is an offset from.
fn root_of(address: Value, region: Loop, arguments: &[Value]) -> Option<Value> {
    let (mut open, mut seen, mut root) = (vec![address], Vec::new(), None);
    while let Some(pointer) = open.pop() {
        if seen.contains(&pointer) {
            continue;
        }
        seen.push(pointer);
        match pointer.opcode() {
            _ if arguments.contains(&pointer) || pointer.is_constant() => {
                if root.replace(pointer).is_some() {
                    return None;
                }
            }
            Some(Opcode::GetElementPtr) => open.push(pointer.operand(0)),
            Some(Opcode::Phi) if !region.is_invariant(pointer) => open.extend(pointer.operands()),
            _ => return None,
        }
    }
    root
}
