//! What new code has to know of the module and the libraries around it.

use llvm_sys::prelude::LLVMValueRef;

use crate::ffi::Text;
use crate::{Analyses, Function, Module, Value};

unsafe extern "C" {
    fn heddle_named_symbol(module: Module, name: Text) -> LLVMValueRef;
    fn heddle_place_like(function: Function, model: Function);
    fn heddle_library_vectorizes(analyses: Analyses, caller: Function, callee: Function) -> bool;
}

impl Module {
    /// The function, variable or alias with this name.
    pub fn symbol(self, name: &str) -> Option<Value> {
        Value::wrap(unsafe { heddle_named_symbol(self, Text::of(name)) })
    }
}

impl Function {
    /// Gives this function the section and the alignment of `model`.
    pub fn place_like(self, model: Function) {
        unsafe { heddle_place_like(self, model) }
    }
}

impl Analyses {
    /// Whether LLVM's vectorizers may replace `call` by a vector routine of `-fveclib` or
    /// `declare simd`, whose bits differ from the scalar one's.
    pub fn has_vector_variant(self, call: Value) -> bool {
        let Some((caller, callee)) = call.function().zip(call.callee()) else { return false };
        call.call_has_attribute("vector-function-abi-variant")
            || unsafe { heddle_library_vectorizes(self, caller, callee) }
    }
}
