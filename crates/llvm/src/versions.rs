//! What differs between LLVM 19 and 22 in the IR and in the plugin's entry point. The rest of
//! Heddle speaks LLVM 22; `bridge/versions.h` does the same for C++.

use std::ffi::{CStr, c_char};

use crate::{Context, Function, PassBuilder, Value};

unsafe extern "C" {
    fn heddle_writes_only_errno(function: Function) -> bool;
}

/// What `llvmGetPassPluginInfo` returns.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: extern "C" fn(PassBuilder),
    #[cfg(not(before_llvm_22))]
    before_code_generation: *const std::ffi::c_void,
}

impl PluginInfo {
    /// Describes a plugin. The host calls `register` for each pipeline that it builds.
    pub fn new(
        name: &'static CStr,
        version: &'static CStr,
        register: extern "C" fn(PassBuilder),
    ) -> Self {
        Self {
            api_version: if cfg!(before_llvm_22) { 1 } else { 2 },
            name: name.as_ptr(),
            version: version.as_ptr(),
            register,
            #[cfg(not(before_llvm_22))]
            before_code_generation: std::ptr::null(),
        }
    }
}

/// The arguments of an intrinsic, given those that LLVM 22 takes. Earlier releases also want an
/// alignment for a masked access, and a size for a lifetime.
pub(crate) fn intrinsic_arguments(context: Context, name: &str, given: &[Value]) -> Vec<Value> {
    let mut arguments = given.to_vec();
    if cfg!(before_llvm_22) {
        let any_alignment = context.int_type(32).const_int(1);
        match name.trim_start_matches("llvm.") {
            "masked.load" | "masked.gather" => arguments.insert(1, any_alignment),
            "masked.store" | "masked.scatter" => arguments.insert(2, any_alignment),
            "lifetime.start" | "lifetime.end" => {
                arguments.insert(0, context.int_type(64).const_int(-1))
            }
            _ => {}
        }
    }
    arguments
}

impl Value {
    /// The object of a call to `llvm.lifetime.start` or `llvm.lifetime.end`.
    pub fn lifetime_object(self) -> Value {
        self.operand(usize::from(cfg!(before_llvm_22)))
    }
}

impl Function {
    /// Whether it may set `errno`, and touches no other memory.
    pub fn writes_only_errno(self) -> bool {
        unsafe { heddle_writes_only_errno(self) }
    }
}
