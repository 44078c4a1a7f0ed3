//! Types, and the constants of each.

use std::fmt;

use llvm_sys::core::*;
use llvm_sys::{LLVMTypeKind, prelude::*};

use crate::ffi::{array, take_message};
use crate::{Context, Value};

unsafe extern "C" {
    fn heddle_type_bits(ty: Type) -> u64;
}

handle! {
    /// A type. Equal types have equal handles.
    Type(LLVMTypeRef)
}

mirror! {
    /// The family of a type.
    TypeKind = LLVMTypeKind {
        Void = LLVMVoidTypeKind,
        Int = LLVMIntegerTypeKind,
        Half = LLVMHalfTypeKind,
        BFloat = LLVMBFloatTypeKind,
        Float = LLVMFloatTypeKind,
        Double = LLVMDoubleTypeKind,
        X86Fp80 = LLVMX86_FP80TypeKind,
        Fp128 = LLVMFP128TypeKind,
        PpcFp128 = LLVMPPC_FP128TypeKind,
        Pointer = LLVMPointerTypeKind,
        Vector = LLVMVectorTypeKind,
        ScalableVector = LLVMScalableVectorTypeKind,
        Array = LLVMArrayTypeKind,
        Struct = LLVMStructTypeKind,
        Function = LLVMFunctionTypeKind,
        Label = LLVMLabelTypeKind,
        Metadata = LLVMMetadataTypeKind,
        Token = LLVMTokenTypeKind,
        X86Amx = LLVMX86_AMXTypeKind,
        TargetExtension = LLVMTargetExtTypeKind,
    }
}

impl Context {
    /// `void`.
    pub fn void_type(self) -> Type {
        Type(unsafe { LLVMVoidTypeInContext(self.0) })
    }

    /// The integer of this width.
    pub fn int_type(self, bits: u32) -> Type {
        Type(unsafe { LLVMIntTypeInContext(self.0, bits) })
    }

    /// The IEEE float of 16, 32, 64 or 128 bits.
    pub fn float_type(self, bits: u32) -> Type {
        let make = match bits {
            16 => LLVMHalfTypeInContext,
            32 => LLVMFloatTypeInContext,
            64 => LLVMDoubleTypeInContext,
            128 => LLVMFP128TypeInContext,
            _ => panic!("no float has {bits} bits"),
        };
        Type(unsafe { make(self.0) })
    }

    /// `ptr`, in address space zero.
    pub fn pointer_type(self) -> Type {
        Type(unsafe { LLVMPointerTypeInContext(self.0, 0) })
    }

    /// An unnamed struct with natural padding.
    pub fn struct_type(self, fields: &[Type]) -> Type {
        Type(unsafe { LLVMStructTypeInContext(self.0, array(fields), fields.len() as u32, 0) })
    }
}

impl Type {
    /// The context that owns the type.
    pub fn context(self) -> Context {
        Context(unsafe { LLVMGetTypeContext(self.0) })
    }

    /// The type's family.
    pub fn kind(self) -> TypeKind {
        TypeKind::wrap(unsafe { LLVMGetTypeKind(self.0) }).expect("every kind of type is mirrored")
    }

    /// Whether this is a scalar integer.
    pub fn is_int(self) -> bool {
        self.kind() == TypeKind::Int
    }

    /// Whether this is a scalar float of any format.
    pub fn is_float(self) -> bool {
        use TypeKind::*;
        matches!(self.kind(), Half | BFloat | Float | Double | X86Fp80 | Fp128 | PpcFp128)
    }

    /// Whether this is a scalar pointer.
    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::Pointer
    }

    /// The width of an integer, a float or a vector of them, and zero for other types.
    pub fn bits(self) -> u32 {
        unsafe { heddle_type_bits(self) as u32 }
    }

    /// The address space of a pointer.
    pub fn address_space(self) -> Option<u32> {
        self.is_pointer().then(|| unsafe { LLVMGetPointerAddressSpace(self.0) })
    }

    /// The length of a fixed vector.
    pub fn lanes(self) -> Option<u32> {
        (self.kind() == TypeKind::Vector).then(|| unsafe { LLVMGetVectorSize(self.0) })
    }

    /// The length of an array.
    pub fn array_length(self) -> Option<u64> {
        (self.kind() == TypeKind::Array).then(|| unsafe { LLVMGetArrayLength2(self.0) })
    }

    /// The element of a vector or an array.
    pub fn element(self) -> Option<Type> {
        matches!(self.kind(), TypeKind::Vector | TypeKind::ScalableVector | TypeKind::Array)
            .then(|| Type(unsafe { LLVMGetElementType(self.0) }))
    }

    /// The fields of a struct; for a function type, the result and then the parameters.
    pub fn parts(self) -> Vec<Type> {
        let mut parts = vec![self; unsafe { LLVMGetNumContainedTypes(self.0) } as usize];
        unsafe { LLVMGetSubtypes(self.0, parts.as_mut_ptr().cast()) };
        parts
    }

    /// A fixed vector of this type.
    pub fn vector(self, lanes: u32) -> Type {
        Type(unsafe { LLVMVectorType(self.0, lanes) })
    }

    /// An array of this type.
    pub fn array(self, length: u64) -> Type {
        Type(unsafe { LLVMArrayType2(self.0, length) })
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Type]) -> Type {
        Type(unsafe { LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 0) })
    }

    /// The same, with `...` after the parameters.
    pub fn variadic_function(self, parameters: &[Type]) -> Type {
        Type(unsafe { LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 1) })
    }

    /// An integer, sign-extended or truncated to this type. A vector has it in every lane.
    pub fn const_int(self, number: i64) -> Value {
        self.in_every_lane(|scalar| {
            assert!(scalar.is_int(), "{scalar} is no integer");
            let unused = 64 - scalar.bits().min(64);
            Value(unsafe { LLVMConstInt(scalar.0, (number << unused >> unused) as u64, 1) })
        })
    }

    /// The integer or float with these bits, zero-extended. A vector has it in every lane.
    pub fn const_bits(self, bits: u64) -> Value {
        self.in_every_lane(|scalar| {
            assert!(scalar.is_int() || scalar.is_float(), "{scalar} is no number");
            let int = self.context().int_type(scalar.bits());
            Value(unsafe {
                LLVMConstBitCast(LLVMConstIntOfArbitraryPrecision(int.0, 1, &bits), scalar.0)
            })
        })
    }

    /// Zero, or the null pointer.
    pub fn null(self) -> Value {
        Value(unsafe { LLVMConstNull(self.0) })
    }

    /// `poison`.
    pub fn poison(self) -> Value {
        Value(unsafe { LLVMGetPoison(self.0) })
    }

    /// A constant array of elements of this type.
    pub fn const_array(self, elements: &[Value]) -> Value {
        Value(unsafe { LLVMConstArray2(self.0, array(elements), elements.len() as u64) })
    }

    fn in_every_lane(self, make: impl FnOnce(Type) -> Value) -> Value {
        match self.lanes().zip(self.element()) {
            Some((lanes, scalar)) => Value::const_vector(&vec![make(scalar); lanes as usize]),
            None => make(self),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&unsafe { take_message(LLVMPrintTypeToString(self.0)) })
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
