//! Line tables for new functions.

use std::ptr::null_mut;

use llvm_sys::debuginfo::{LLVMDIBuilderCreateDebugLocation, LLVMGetSubprogram};
use llvm_sys::prelude::LLVMMetadataRef;

use crate::{DebugLocation, Function};

unsafe extern "C" {
    fn heddle_describe_as_part_of(function: Function, whole: LLVMMetadataRef, at: LLVMMetadataRef);
}

impl Function {
    /// Gives this function debug information as code moved out of `whole`, if that has any.
    pub fn describe_as_part_of(self, whole: Function, location: Option<DebugLocation>) {
        let whole = unsafe { LLVMGetSubprogram(whole.0) };
        if !whole.is_null() {
            unsafe { heddle_describe_as_part_of(self, whole, DebugLocation::raw(location)) }
        }
    }

    /// A line of this function's file, if it has debug information.
    pub fn line(self, line: u32) -> Option<DebugLocation> {
        let scope = unsafe { LLVMGetSubprogram(self.0) };
        (!scope.is_null()).then(|| unsafe {
            DebugLocation(LLVMDIBuilderCreateDebugLocation(
                self.context().0,
                line,
                0,
                scope,
                null_mut(),
            ))
        })
    }
}
