//! What all values have in common, and constants and globals.

use std::{fmt, iter};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::ffi::{Opaque, Text, array, buffer, take_message};
use crate::{Block, Context, Function, Linkage, Type};

unsafe extern "C" {
    fn heddle_print_operand(value: Value, out: Opaque);
    fn heddle_constant_bits(value: Value, bits: &mut u64) -> bool;
    fn heddle_constant_signed(value: Value, number: &mut i64) -> bool;
}

handle! {
    /// An instruction, argument, constant or global.
    Value(LLVMValueRef)
}

impl Value {
    /// The value's type.
    pub fn ty(self) -> Type {
        Type(unsafe { LLVMTypeOf(self.0) })
    }

    /// The context that owns the value.
    pub fn context(self) -> Context {
        self.ty().context()
    }

    /// The name, which is empty if the value has none.
    pub fn name(self) -> String {
        unsafe { Text::read(|size| LLVMGetValueName2(self.0, size)) }
    }

    /// Names the value, and returns it.
    pub fn named(self, name: &str) -> Value {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) };
        self
    }

    /// The value as an operand is written: `%x`, `%3`, `@g`. Numbering takes a walk of the function.
    pub fn label(self) -> String {
        buffer(|out| unsafe { heddle_print_operand(self, out) })
    }

    /// The operands of an instruction or a constant, and none for other values.
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator {
        (0..self.operand_count())
            .map(move |index| Value(unsafe { LLVMGetOperand(self.0, index as u32) }))
    }

    /// The number of operands.
    pub fn operand_count(self) -> usize {
        if self.is(LLVMIsAUser) { unsafe { LLVMGetNumOperands(self.0) as usize } } else { 0 }
    }

    /// One operand.
    pub fn operand(self, index: usize) -> Value {
        assert!(index < self.operand_count(), "{self} has no operand {index}");
        Value(unsafe { LLVMGetOperand(self.0, index as u32) })
    }

    /// Replaces one operand of an instruction.
    pub fn set_operand(self, index: usize, value: Value) {
        assert!(self.is_instruction() && index < self.operand_count());
        unsafe { LLVMSetOperand(self.0, index as u32, value.0) }
    }

    /// The user of each use. Numbers, `null` and `poison` keep no list of their uses.
    pub fn users(self) -> Vec<Value> {
        self.each_user().collect()
    }

    /// The same, unless there are more than `limit` uses.
    pub fn users_up_to(self, limit: usize) -> Option<Vec<Value>> {
        Some(self.each_user().take(limit + 1).collect::<Vec<_>>())
            .filter(|users| users.len() <= limit)
    }

    /// The same, one at a time. The uses must not change meanwhile.
    pub fn each_user(self) -> impl Iterator<Item = Value> {
        let present = |raw: LLVMUseRef| (!raw.is_null()).then_some(raw);
        iter::successors(present(unsafe { LLVMGetFirstUse(self.0) }), move |&at| {
            present(unsafe { LLVMGetNextUse(at) })
        })
        .map(|at| Value(unsafe { LLVMGetUser(at) }))
    }

    /// Makes every user use `other` instead.
    pub fn replace_all_uses_with(self, other: Value) {
        assert!(self != other && self.ty() == other.ty());
        unsafe { LLVMReplaceAllUsesWith(self.0, other.0) }
    }

    /// Whether this is an instruction.
    pub fn is_instruction(self) -> bool {
        self.is(LLVMIsAInstruction)
    }

    /// Whether this is a function's parameter.
    pub fn is_argument(self) -> bool {
        self.is(LLVMIsAArgument)
    }

    /// Whether this is a constant. The address of a global is one.
    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    /// Whether this is a global variable.
    pub fn is_global_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    /// Whether this is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    /// Whether this is zero or the null pointer.
    pub fn is_null(self) -> bool {
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    /// The function that this value is.
    pub fn as_function(self) -> Option<Function> {
        Function::wrap(unsafe { LLVMIsAFunction(self.0) })
    }

    /// The block that this value is.
    pub fn as_block(self) -> Option<Block> {
        self.is(LLVMIsABasicBlock).then(|| Block(unsafe { LLVMValueAsBasicBlock(self.0) }))
    }

    /// A constant integer, read as signed, if it fits. `i1 true` is -1.
    pub fn as_int(self) -> Option<i64> {
        let mut number = 0;
        (self.is(LLVMIsAConstantInt) && unsafe { heddle_constant_signed(self, &mut number) })
            .then_some(number)
    }

    /// The bits of a constant integer or float, zero-extended, if they fit.
    pub fn as_bits(self) -> Option<u64> {
        let mut bits = 0;
        unsafe { heddle_constant_bits(self, &mut bits) }.then_some(bits)
    }

    /// The bytes of a constant `i8` array as text, without a final NUL.
    pub fn as_string(self) -> Option<String> {
        (self.is(LLVMIsAConstantDataArray) && unsafe { LLVMIsConstantString(self.0) != 0 }).then(
            || {
                unsafe { Text::read(|size| LLVMGetAsString(self.0, size)) }
                    .trim_end_matches('\0')
                    .to_owned()
            },
        )
    }

    /// One element of a constant vector, array or struct.
    pub fn const_element(self, index: u32) -> Option<Value> {
        let has_elements = self.is_constant() && !self.ty().parts().is_empty();
        has_elements
            .then(|| Value::wrap(unsafe { LLVMGetAggregateElement(self.0, index) }))
            .flatten()
    }

    /// A vector of constants.
    pub fn const_vector(lanes: &[Value]) -> Value {
        assert!(!lanes.is_empty() && lanes.iter().all(|lane| lane.is_constant()));
        Value(unsafe { LLVMConstVector(array(lanes), lanes.len() as u32) })
    }

    /// The type of what a global or an `alloca` holds.
    pub fn allocated_type(self) -> Option<Type> {
        if self.is(LLVMIsAAllocaInst) {
            return Some(Type(unsafe { LLVMGetAllocatedType(self.0) }));
        }
        self.is(LLVMIsAGlobalValue).then(|| Type(unsafe { LLVMGlobalGetValueType(self.0) }))
    }

    /// The initial value of a global variable that this module defines.
    pub fn initializer(self) -> Option<Value> {
        self.is_global_variable()
            .then(|| Value::wrap(unsafe { LLVMGetInitializer(self.0) }))
            .flatten()
    }

    /// Whether this is a global variable that is never written.
    pub fn is_constant_global(self) -> bool {
        self.is_global_variable() && unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    /// Whether this is a global variable that each thread has its own copy of.
    pub fn is_thread_local(self) -> bool {
        self.is_global_variable() && unsafe { LLVMIsThreadLocal(self.0) != 0 }
    }

    /// The linkage of a global.
    pub fn linkage(self) -> Option<Linkage> {
        self.is(LLVMIsAGlobalValue)
            .then(|| Linkage::wrap(unsafe { LLVMGetLinkage(self.0) }))
            .flatten()
    }

    /// Sets the linkage of a global.
    pub fn set_linkage(self, linkage: Linkage) {
        assert!(self.is(LLVMIsAGlobalValue));
        unsafe { LLVMSetLinkage(self.0, linkage.raw()) }
    }

    pub(crate) fn is(self, cast: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        !unsafe { cast(self.0) }.is_null()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(unsafe { take_message(LLVMPrintValueToString(self.0)) }.trim_start())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
