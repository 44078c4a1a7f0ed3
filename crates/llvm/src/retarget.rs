//! Compiling a piece of a function for another target.

use crate::{Analyses, FastMath, Function, Value};

unsafe extern "C" {
    fn heddle_target_can_inline(analyses: Analyses, caller: Function, callee: Function) -> bool;
    fn heddle_clear_fast_math(instruction: Value);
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
