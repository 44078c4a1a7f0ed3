//! Which of the user's pragmas and directives keep a loop as it is.

use std::collections::HashSet;

use heddle_llvm::{Analyses, Function, Loop, Metadata, Opcode, Type, TypeKind, Value};

use super::marks::{properties, with_inner};

const NO_UNROLL: &str = "llvm.loop.unroll.disable";

/// `-fno-unroll-loops` marks every loop just as `#pragma nounroll` marks one.
pub fn forbids_all_unrolling(function: Function, analyses: Analyses) -> bool {
    let mut loops = analyses.loops(function).top_level().into_iter().flat_map(with_inner);
    loops.all(|each| hints(each).iter().any(|hint| hint.name == NO_UNROLL))
}

/// Whether a pragma on this very loop forbids something, or changes the bits of its results.
pub fn has_pragma(of: Loop, forbids_all_unrolling: bool) -> bool {
    let mut hints = hints(of);
    hints.retain(|hint| !forbids_all_unrolling || hint.name != NO_UNROLL);
    hints.iter().any(Hint::restricts)
        || (hints.iter().any(Hint::allows_reordering) && accumulates_floats(of))
}

/// One property of a loop, such as `llvm.loop.vectorize.width` with the number 4.
struct Hint {
    name: String,
    number: Option<u64>,
}

impl Hint {
    fn restricts(&self) -> bool {
        match self.name.strip_prefix("llvm.loop.").unwrap_or_default() {
            "unroll.disable" | "unroll_and_jam.disable" | "disable_nonforced" => true,
            "unroll.count" | "unroll_and_jam.count" => true,
            "vectorize.width" | "interleave.count" => self.number == Some(1),
            "vectorize.enable" | "vectorize.predicate.enable" | "distribute.enable" => {
                self.number == Some(0)
            }
            _ => false,
        }
    }

    /// LLVM's vectorizer takes these as leave to reorder floating-point operations.
    fn allows_reordering(&self) -> bool {
        ["llvm.loop.vectorize.enable", "llvm.loop.vectorize.width"].contains(&self.name.as_str())
    }
}

/// The properties of a loop, and those that it is to have after each transformation.
fn hints(of: Loop) -> Vec<Hint> {
    let (mut open, mut hints) = (properties(of), Vec::new());
    while let Some(property) = open.pop() {
        let operands = property.operands();
        match operands.first().and_then(|first| first.as_string()) {
            Some(name) if name.contains(".followup") => open.extend(&operands[1..]),
            Some(name) => {
                let number = operands.get(1).copied().and_then(Metadata::as_value);
                hints.push(Hint { name, number: number.and_then(Value::as_bits) });
            }
            // Older front ends wrap what follows in a loop identifier, which lists itself first.
            None if operands.first() == Some(&property) => open.extend(&operands[1..]),
            None => {}
        }
    }
    hints
}

/// Whether an iteration updates a floating-point value of the one before it, in a phi or at a
/// fixed address.
fn accumulates_floats(of: Loop) -> bool {
    let stores_in_place = |store: Value| {
        store.opcode() == Some(Opcode::Store)
            && is_floating(store.operand(0).ty())
            && of.is_invariant(store.operand(1))
    };
    of.header().phis().any(|phi| is_floating(phi.ty()) && feeds_itself(phi, of))
        || of.blocks().into_iter().flat_map(|block| block.instructions()).any(stores_in_place)
}

fn is_floating(ty: Type) -> bool {
    !matches!(ty.kind(), TypeKind::Int | TypeKind::Pointer)
}

fn feeds_itself(phi: Value, within: Loop) -> bool {
    let (mut open, mut seen) = (vec![phi], HashSet::new());
    while let Some(value) = open.pop() {
        let operands = value.operands().filter(|&operand| !within.is_invariant(operand));
        open.extend(operands.filter(|&operand| seen.insert(operand)));
    }
    seen.contains(&phi)
}
