//! Questions about objects in memory, their addresses and the threads that may see them.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMCallConv, prelude::*};

use crate::ffi::Text;
use crate::{
    Aliases, Analyses, DataLayout, Effect, Function, Metadata, Module, Opcode, Type, Value,
};

unsafe extern "C" {
    fn heddle_unordered_effect(
        aliases: Aliases,
        instruction: Value,
        access: Value,
        tbaa: LLVMMetadataRef,
    ) -> u32;
    fn heddle_is_loadable_at(
        analyses: Analyses,
        pointer: Value,
        ty: Type,
        alignment: u32,
        at: Value,
    ) -> bool;
    fn heddle_is_allocation(analyses: Analyses, call: Value) -> bool;
    fn heddle_freed_pointer(analyses: Analyses, call: Value) -> LLVMValueRef;
    fn heddle_constant_offset(gep: Value, module: Module, bytes: &mut i64) -> bool;
    fn heddle_is_scalable(ty: Type) -> bool;
    fn heddle_is_empty_tuple(metadata: Metadata) -> bool;
    fn heddle_may_capture(call: Value, index: u32) -> bool;
    fn heddle_has_definitive_initializer(global: Value) -> bool;
    fn heddle_global_has_attribute(global: Value, key: Text) -> bool;
    fn heddle_global_set_attribute(global: Value, key: Text, present: bool);
    fn heddle_global_has_metadata(global: Value, kind: Text) -> bool;
    fn heddle_calls_setjmp(function: Function) -> bool;
    fn heddle_function_metadata(function: Function, kind: Text) -> LLVMMetadataRef;
}

impl Aliases {
    /// What `instruction` itself may do to the bytes of the load or store `on`, leaving out what
    /// its ordering lets other threads do. Of the metadata of `on`, only `tbaa` is believed.
    pub fn own_effect(self, instruction: Value, on: Value, tbaa: Option<Metadata>) -> Effect {
        assert!(on.address().is_some());
        let tbaa = tbaa.map_or(null_mut(), |node| node.0);
        let bits = unsafe { heddle_unordered_effect(self, instruction.instruction(), on, tbaa) };
        Effect { reads: bits & 1 != 0, writes: bits & 2 != 0 }
    }
}

impl Analyses {
    /// Whether LLVM knows `pointer` to be dereferenceable and aligned just before `at`.
    pub fn is_loadable_at(self, pointer: Value, ty: Type, alignment: u32, at: Value) -> bool {
        assert!(pointer.ty().is_pointer() && alignment.is_power_of_two());
        unsafe { heddle_is_loadable_at(self, pointer, ty, alignment, at.instruction()) }
    }

    /// Whether `value` is a call that LLVM knows to return a fresh heap object.
    pub fn is_allocation(self, value: Value) -> bool {
        value.is_call() && unsafe { heddle_is_allocation(self, value) }
    }

    /// The pointer that a call is known to free.
    pub fn freed_pointer(self, call: Value) -> Option<Value> {
        assert!(call.is_call());
        Value::wrap(unsafe { heddle_freed_pointer(self, call) })
    }
}

impl Module {
    /// The bytes that a `getelementptr` with constant indices adds to its base.
    pub fn constant_offset(self, gep: Value) -> Option<i64> {
        let mut bytes = 0;
        (gep.gep_source_type().is_some()
            && unsafe { heddle_constant_offset(gep, self, &mut bytes) })
        .then_some(bytes)
    }

    /// Whether the module has named metadata of this name.
    pub fn has_named_metadata(self, name: &str) -> bool {
        !unsafe { LLVMGetNamedMetadata(self.0, name.as_ptr().cast(), name.len()) }.is_null()
    }
}

impl DataLayout {
    /// The number of bytes that a store of this type writes, unless that depends on the machine.
    pub fn fixed_store_bytes(self, ty: Type) -> Option<u64> {
        (!unsafe { heddle_is_scalable(ty) }).then(|| self.store_bytes(ty))
    }
}

impl Metadata {
    /// Whether this is `!{}`, distinct or not.
    pub fn is_empty_tuple(self) -> bool {
        unsafe { heddle_is_empty_tuple(self) }
    }
}

impl Function {
    /// Whether the function is the entry of a GPU kernel.
    pub fn is_kernel(self) -> bool {
        [LLVMCallConv::LLVMPTXKernelCallConv as u32, LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32]
            .contains(&unsafe { LLVMGetFunctionCallConv(self.0) })
    }

    /// Whether the function calls one that returns twice.
    pub fn calls_setjmp(self) -> bool {
        unsafe { heddle_calls_setjmp(self) }
    }

    /// The function's own attachment of this kind.
    pub fn attachment(self, kind: &str) -> Option<Metadata> {
        Metadata::wrap(unsafe { heddle_function_metadata(self, Text::of(kind)) })
    }
}

impl Value {
    /// Whether this is a load or a store that is `atomic unordered`.
    pub fn is_unordered_atomic(self) -> bool {
        self.address().is_some()
            && unsafe { LLVMGetOrdering(self.0) } == LLVMAtomicOrdering::LLVMAtomicOrderingUnordered
    }

    /// Makes a load or a store `atomic unordered`, or not atomic, and returns it.
    pub fn with_unordered_atomic(self, atomic: bool) -> Value {
        use LLVMAtomicOrdering::*;
        assert!(self.address().is_some());
        unsafe {
            LLVMSetOrdering(
                self.0,
                if atomic { LLVMAtomicOrderingUnordered } else { LLVMAtomicOrderingNotAtomic },
            )
        };
        self
    }

    /// The address of a `load`, `store`, `cmpxchg` or `atomicrmw`.
    pub fn accessed_address(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::Load | Opcode::AtomicCmpXchg | Opcode::AtomicRMW => Some(self.operand(0)),
            Opcode::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    /// Whether a call may keep a copy of its argument with this index.
    pub fn may_capture(self, index: usize) -> bool {
        assert!(self.is_call() && index < unsafe { LLVMGetNumArgOperands(self.0) } as usize);
        unsafe { heddle_may_capture(self, index as u32) }
    }

    /// Whether this is a global variable whose definition here is the one that the program uses.
    pub fn is_definitive_global(self) -> bool {
        self.is_global_variable() && unsafe { heddle_has_definitive_initializer(self) }
    }

    /// Whether this is a global that names its section.
    pub fn has_section(self) -> bool {
        let section = self.is(LLVMIsAGlobalObject).then(|| unsafe { LLVMGetSection(self.0) });
        section.is_some_and(|name| !name.is_null() && unsafe { *name } != 0)
    }

    /// Whether this is a global variable with this string attribute.
    pub fn has_global_attribute(self, key: &str) -> bool {
        self.is_global_variable() && unsafe { heddle_global_has_attribute(self, Text::of(key)) }
    }

    /// Adds or removes a string attribute of a global variable.
    pub fn set_global_attribute(self, key: &str, present: bool) {
        assert!(self.is_global_variable());
        unsafe { heddle_global_set_attribute(self, Text::of(key), present) }
    }

    /// Whether this is a function or a global variable with an attachment of this kind.
    pub fn has_global_metadata(self, kind: &str) -> bool {
        self.is(LLVMIsAGlobalObject) && unsafe { heddle_global_has_metadata(self, Text::of(kind)) }
    }
}
