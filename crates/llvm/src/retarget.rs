//! Compiling a piece of a function for another target.

use std::sync::Once;

use crate::{Analyses, Context, Evolution, Expression, FastMath, Function, Value};

unsafe extern "C" {
    fn heddle_target_can_inline(analyses: Analyses, caller: Function, callee: Function) -> bool;
    fn heddle_clear_fast_math(instruction: Value);
    fn heddle_load_x86_assembler();
    fn heddle_can_expand_at(evolution: Evolution, of: Expression, at: Value) -> bool;
    fn heddle_expand_at(evolution: Evolution, of: Expression, at: Value) -> Value;
}

impl Context {
    /// Lets the back end read inline assembly for x86. flang has no use for that of its own.
    pub fn allow_x86_assembly(self) {
        static LOADED: Once = Once::new();
        LOADED.call_once(|| unsafe { heddle_load_x86_assembler() });
    }
}

impl Evolution {
    /// Whether all that `expression` needs is known before `instruction`, and none of it can trap.
    pub fn can_compute_at(self, expression: Expression, instruction: Value) -> bool {
        unsafe { heddle_can_expand_at(self, expression, instruction.instruction()) }
    }

    /// Adds code that has computed `expression` by the time of `instruction`.
    pub fn compute_at(self, expression: Expression, instruction: Value) -> Value {
        assert!(self.can_compute_at(expression, instruction));
        unsafe { heddle_expand_at(self, expression, instruction) }
    }
}

impl Analyses {
    /// Whether the target of `caller` has all that the definition `callee` may use.
    pub fn target_can_inline(self, caller: Function, callee: Function) -> bool {
        assert!(!callee.is_declaration(), "{callee:?} has no body");
        unsafe { heddle_target_can_inline(self, caller, callee) }
    }
}

impl Value {
    /// Takes these fast-math flags from an instruction that has them.
    pub fn remove_fast_math(self, flags: FastMath) {
        let present = self.fast_math().0;
        if present & flags.0 != 0 {
            unsafe { heddle_clear_fast_math(self) };
            self.with_fast_math(FastMath(present & !flags.0));
        }
    }
}
