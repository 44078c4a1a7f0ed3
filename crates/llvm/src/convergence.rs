//! Convergence tokens on calls.

use std::ptr::null_mut;

use llvm_sys::prelude::*;

use crate::Value;
use crate::ffi::{Opaque, list};

unsafe extern "C" {
    fn heddle_convergence_bundles(call: Value, out: Opaque);
    fn heddle_with_convergence_token(call: Value, token: LLVMValueRef) -> Value;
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
