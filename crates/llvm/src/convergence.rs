//! Convergence tokens on calls, and the cycles by which LLVM judges them.

use std::ptr::null_mut;

use llvm_sys::prelude::*;

use crate::ffi::{Opaque, list};
use crate::{Analyses, Block, Function, Value};

unsafe extern "C" {
    fn heddle_cycles(analyses: Analyses, function: Function) -> Cycles;
    fn heddle_cycle_of(cycles: Cycles, block: Block) -> Opaque;
    fn heddle_cycle_parent(cycle: Cycle) -> Opaque;
    fn heddle_cycle_contains(cycle: Cycle, block: Block) -> bool;
    fn heddle_cycle_only_entry(cycle: Cycle) -> LLVMBasicBlockRef;
    fn heddle_convergence_bundles(call: Value, out: Opaque);
    fn heddle_with_convergence_token(call: Value, token: LLVMValueRef) -> Value;
}

handle! {
    /// The cycles of a function, irreducible ones included.
    Cycles(Opaque)
}

handle! {
    /// One cycle.
    Cycle(Opaque)
}

impl Analyses {
    /// The cycles of a definition.
    pub fn cycles(self, function: Function) -> Cycles {
        assert!(!function.is_declaration());
        unsafe { heddle_cycles(self, function) }
    }
}

impl Cycles {
    /// The innermost cycle around `block`.
    pub fn cycle_of(self, block: Block) -> Option<Cycle> {
        Cycle::wrap(unsafe { heddle_cycle_of(self, block) })
    }
}

impl Cycle {
    /// The cycle directly outside.
    pub fn parent(self) -> Option<Cycle> {
        Cycle::wrap(unsafe { heddle_cycle_parent(self) })
    }

    /// Whether `block` is in this cycle or an inner one.
    pub fn contains(self, block: Block) -> bool {
        unsafe { heddle_cycle_contains(self, block) }
    }

    /// The header of a reducible cycle.
    pub fn only_entry(self) -> Option<Block> {
        Block::wrap(unsafe { heddle_cycle_only_entry(self) })
    }
}

impl Value {
    /// The inputs of each `"convergencectrl"` bundle of a call.
    pub fn convergence_bundles(self) -> Vec<Vec<Value>> {
        assert!(self.is_call());
        let inputs = list(Value::wrap, |out| unsafe { heddle_convergence_bundles(self, out) });
        inputs
            .split_inclusive(Option::is_none)
            .map(|bundle| bundle.iter().flatten().copied().collect())
            .collect()
    }

    /// Replaces a call by one that has this token, or none, and is otherwise the same.
    pub fn with_convergence_token(self, token: Option<Value>) -> Value {
        assert!(self.is_call());
        unsafe { heddle_with_convergence_token(self, token.map_or(null_mut(), |token| token.0)) }
    }
}
