//! Contexts, modules and data layouts.

use std::ffi::CStr;
use std::{fmt, iter};

use llvm_sys::core::*;
use llvm_sys::target::*;
use llvm_sys::{LLVMLinkage, LLVMUnnamedAddr, prelude::*};

use crate::ffi::{Text, array, c_string, take_message};
use crate::{Function, Metadata, Type, Value};

handle! {
    /// The owner of types, constants and metadata.
    Context(LLVMContextRef)
}

handle! {
    /// A translation unit.
    Module(LLVMModuleRef)
}

handle! {
    /// The target's sizes and alignments.
    DataLayout(LLVMTargetDataRef)
}

mirror! {
    /// How the linker treats a symbol.
    Linkage = LLVMLinkage {
        External = LLVMExternalLinkage,
        AvailableExternally = LLVMAvailableExternallyLinkage,
        LinkOnceAny = LLVMLinkOnceAnyLinkage,
        LinkOnceOdr = LLVMLinkOnceODRLinkage,
        WeakAny = LLVMWeakAnyLinkage,
        WeakOdr = LLVMWeakODRLinkage,
        Appending = LLVMAppendingLinkage,
        Internal = LLVMInternalLinkage,
        Private = LLVMPrivateLinkage,
        ExternalWeak = LLVMExternalWeakLinkage,
        Common = LLVMCommonLinkage,
    }
}

impl Context {
    /// A constant of an unnamed struct type.
    pub fn const_struct(self, fields: &[Value]) -> Value {
        Value(unsafe { LLVMConstStructInContext(self.0, array(fields), fields.len() as u32, 0) })
    }
}

impl Module {
    /// The context that owns the module.
    pub fn context(self) -> Context {
        Context(unsafe { LLVMGetModuleContext(self.0) })
    }

    /// The target triple.
    pub fn triple(self) -> String {
        unsafe { CStr::from_ptr(LLVMGetTarget(self.0)) }.to_string_lossy().into_owned()
    }

    /// The target's sizes and alignments.
    pub fn data_layout(self) -> DataLayout {
        DataLayout(unsafe { LLVMGetModuleDataLayout(self.0) })
    }

    /// The name of the file that was compiled.
    pub fn source_file(self) -> String {
        unsafe { Text::read(|size| LLVMGetSourceFileName(self.0, size)) }
    }

    /// The value of a module flag.
    pub fn flag(self, key: &str) -> Option<Metadata> {
        Metadata::wrap(unsafe { LLVMGetModuleFlag(self.0, key.as_ptr().cast(), key.len()) })
    }

    /// The functions that exist now, declarations included.
    pub fn functions(self) -> Vec<Function> {
        let next = |function: &Function| Function::wrap(unsafe { LLVMGetNextFunction(function.0) });
        iter::successors(Function::wrap(unsafe { LLVMGetFirstFunction(self.0) }), next).collect()
    }

    /// The function with this name.
    pub fn function(self, name: &str) -> Option<Function> {
        Function::wrap(unsafe {
            LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())
        })
    }

    /// Adds a function with no body. LLVM appends a number to a name that is taken.
    pub fn add_function(self, name: &str, ty: Type, linkage: Linkage) -> Function {
        let function = Function(unsafe { LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0) });
        function.as_value().set_linkage(linkage);
        function
    }

    /// The function with this name, whatever its type, or else a new declaration.
    pub fn declare_function(self, name: &str, ty: Type) -> Function {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty, Linkage::External))
    }

    /// Declares an intrinsic, given its name without types and the types that it is overloaded on.
    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Function {
        let id = unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) };
        assert!(id != 0, "LLVM has no intrinsic {name}");
        assert_eq!(
            unsafe { LLVMIntrinsicIsOverloaded(id) } == 0,
            overloads.is_empty(),
            "overloads of {name}"
        );
        Function(unsafe {
            LLVMGetIntrinsicDeclaration(self.0, id, array(overloads), overloads.len())
        })
    }

    /// The global variables that exist now.
    pub fn globals(self) -> Vec<Value> {
        let next = |global: &Value| Value::wrap(unsafe { LLVMGetNextGlobal(global.0) });
        iter::successors(Value::wrap(unsafe { LLVMGetFirstGlobal(self.0) }), next).collect()
    }

    /// The global variable with this name.
    pub fn global(self, name: &str) -> Option<Value> {
        Value::wrap(unsafe {
            LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len())
        })
    }

    /// Adds a writable global variable.
    pub fn add_global(self, name: &str, initial: Value, linkage: Linkage) -> Value {
        assert!(initial.is_constant());
        let global =
            Value(unsafe { LLVMAddGlobal(self.0, initial.ty().0, c_string(name).as_ptr()) });
        unsafe { LLVMSetInitializer(global.0, initial.0) };
        global.set_linkage(linkage);
        global
    }

    /// Adds a private, read-only global, and returns its address.
    pub fn add_constant(self, name: &str, contents: Value) -> Value {
        let global = self.add_global(name, contents, Linkage::Private);
        unsafe { LLVMSetGlobalConstant(global.0, 1) };
        unsafe { LLVMSetUnnamedAddress(global.0, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr) };
        global
    }

    /// Adds a C string, and returns its address.
    pub fn add_string(self, name: &str, text: &str) -> Value {
        let bytes = unsafe {
            LLVMConstStringInContext2(self.context().0, text.as_ptr().cast(), text.len(), 0)
        };
        self.add_constant(name, Value(bytes))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.0)) })
    }
}

impl DataLayout {
    /// The size of a pointer in address space zero.
    pub fn pointer_bytes(self) -> u32 {
        unsafe { LLVMPointerSize(self.0) }
    }

    /// The number of bytes that a store of this type writes.
    pub fn store_bytes(self, ty: Type) -> u64 {
        unsafe { LLVMStoreSizeOfType(self.0, sized(ty)) }
    }

    /// The distance between array elements of this type.
    pub fn stride_bytes(self, ty: Type) -> u64 {
        unsafe { LLVMABISizeOfType(self.0, sized(ty)) }
    }

    /// The alignment that the ABI gives this type.
    pub fn alignment(self, ty: Type) -> u32 {
        unsafe { LLVMABIAlignmentOfType(self.0, sized(ty)) }
    }

    /// Where a struct's field starts.
    pub fn field_offset(self, ty: Type, field: usize) -> u64 {
        assert!(ty.kind() == crate::TypeKind::Struct && field < ty.parts().len());
        unsafe { LLVMOffsetOfElement(self.0, sized(ty), field as u32) }
    }
}

fn sized(ty: Type) -> LLVMTypeRef {
    assert!(
        unsafe { LLVMTypeIsSized(ty.0) } != 0 && ty.kind() != crate::TypeKind::ScalableVector,
        "{ty} has no fixed size"
    );
    ty.0
}
