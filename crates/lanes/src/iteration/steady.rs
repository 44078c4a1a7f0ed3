//! Carried values that never change.
//!
//! Where a store or a call such as `pow` might change a size in memory, LLVM loads it again afterwards
//! and hands it to the next iteration. Once that load has moved to the entry, the guard can test that
//! the loop starts with the same value.

use heddle_llvm::{Builder, IntPredicate, Opcode, Value};

use super::{Carried, Iteration};

/// Replaces such values by their loads, and returns whether there were any.
pub fn settle(iteration: &Iteration) -> bool {
    let builder = Builder::before(iteration.function().entry().terminator().expect("a block ends"));
    let mut has_changed = false;
    for (index, &Carried { parameter, start, .. }) in iteration.carried.iter().enumerate() {
        if parameter.ty().is_float() || start.is_constant() || parameter.users().is_empty() {
            continue;
        }
        let (joins, mut sources) = sources(iteration.next(index));
        sources.retain(|&it| it != parameter);
        let &[load] = sources.as_slice() else { continue };
        if iteration.is_invariant(load) && is_loaded(load) {
            joins.into_iter().chain([parameter]).for_each(|it| it.replace_all_uses_with(load));
            iteration.stay_if(&builder, builder.icmp(IntPredicate::Eq, start, load));
            has_changed = true;
        }
    }
    has_changed
}

/// The phis through which values reach `value`, and those values.
fn sources(value: Value) -> (Vec<Value>, Vec<Value>) {
    let (mut all, mut next) = (vec![value], 0);
    let is_phi = |it: &Value| it.opcode() == Some(Opcode::Phi);
    while let Some(&value) = all.get(next) {
        for operand in Some(value).filter(is_phi).into_iter().flat_map(Value::operands) {
            all.extend((!all.contains(&operand)).then_some(operand));
        }
        next += 1;
    }
    all.into_iter().partition(is_phi)
}

fn is_loaded(value: Value) -> bool {
    match value.opcode() {
        Some(Opcode::SExt | Opcode::ZExt) => is_loaded(value.operand(0)),
        opcode => opcode == Some(Opcode::Load),
    }
}
