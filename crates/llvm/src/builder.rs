//! Creating instructions.
//!
//! LLVM folds operations on constants, so a result need not be an instruction. Mismatched types
//! panic here, since a release build of LLVM would not notice them before it crashed.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::ffi::{UNNAMED, array};
use crate::{
    Block, Context, DebugLocation, FloatPredicate, Function, IntPredicate, Opcode, Type, TypeKind,
    Value,
};

/// A position in a block, and the debug location that new instructions get.
pub struct Builder(pub(crate) LLVMBuilderRef);

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.0) }
    }
}

impl Builder {
    /// Builds at the end of `block`.
    pub fn at_end(block: Block) -> Self {
        let builder = Self(unsafe { LLVMCreateBuilderInContext(block.function().context().0) });
        builder.move_to_end(block);
        builder
    }

    /// Builds just before `instruction`, with its debug location.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::at_end(instruction.block().expect("an instruction is in a block"));
        builder.move_before(instruction);
        builder.set_location(instruction.location());
        builder
    }

    /// Continues at the end of `block`.
    pub fn move_to_end(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.0, block.0) }
    }

    /// Continues just before `instruction`, and keeps the debug location.
    pub fn move_before(&self, instruction: Value) {
        let location = self.location();
        unsafe { LLVMPositionBuilderBefore(self.0, instruction.instruction().0) };
        self.set_location(location);
    }

    /// The block being built.
    pub fn block(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.0) })
    }

    /// The context of that block.
    pub fn context(&self) -> Context {
        self.block().function().context()
    }

    /// The debug location of new instructions.
    pub fn location(&self) -> Option<DebugLocation> {
        DebugLocation::wrap(unsafe { LLVMGetCurrentDebugLocation2(self.0) })
    }

    /// Sets the debug location of new instructions.
    pub fn set_location(&self, location: Option<DebugLocation>) {
        unsafe { LLVMSetCurrentDebugLocation2(self.0, DebugLocation::raw(location)) }
    }

    /// An arithmetic or bitwise operation on two operands.
    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty(), "operands of {opcode:?}");
        Value(unsafe { LLVMBuildBinOp(self.0, opcode.raw(), left.0, right.0, UNNAMED) })
    }

    /// An `add`, `sub`, `mul` or `shl` that has no signed overflow.
    pub fn binary_nsw(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        let result = self.binary(opcode, left, right);
        if result.can_wrap() {
            unsafe { LLVMSetNSW(result.0, 1) }
        }
        result
    }

    /// `fneg`.
    pub fn fneg(&self, operand: Value) -> Value {
        Value(unsafe { LLVMBuildFNeg(self.0, operand.0, UNNAMED) })
    }

    /// `xor` with all ones.
    pub fn not(&self, operand: Value) -> Value {
        Value(unsafe { LLVMBuildNot(self.0, operand.0, UNNAMED) })
    }

    /// `icmp`.
    pub fn icmp(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty(), "operands of icmp");
        Value(unsafe { LLVMBuildICmp(self.0, predicate.raw(), left.0, right.0, UNNAMED) })
    }

    /// `fcmp`.
    pub fn fcmp(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty(), "operands of fcmp");
        Value(unsafe { LLVMBuildFCmp(self.0, predicate.raw(), left.0, right.0, UNNAMED) })
    }

    /// A conversion, or `operand` itself if it has the type already.
    pub fn cast(&self, opcode: Opcode, operand: Value, to: Type) -> Value {
        Value(unsafe { LLVMBuildCast(self.0, opcode.raw(), operand.0, to.0, UNNAMED) })
    }

    /// Extends or truncates an integer.
    pub fn int_cast(&self, operand: Value, to: Type, signed: bool) -> Value {
        Value(unsafe { LLVMBuildIntCast2(self.0, operand.0, to.0, signed.into(), UNNAMED) })
    }

    /// `select`.
    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        assert_eq!(if_true.ty(), if_false.ty(), "operands of select");
        Value(unsafe { LLVMBuildSelect(self.0, condition.0, if_true.0, if_false.0, UNNAMED) })
    }

    /// `freeze`.
    pub fn freeze(&self, operand: Value) -> Value {
        Value(unsafe { LLVMBuildFreeze(self.0, operand.0, UNNAMED) })
    }

    /// A phi with no incoming values yet.
    pub fn phi(&self, ty: Type) -> Value {
        Value(unsafe { LLVMBuildPhi(self.0, ty.0, UNNAMED) })
    }

    /// `alloca`.
    pub fn alloca(&self, ty: Type) -> Value {
        Value(unsafe { LLVMBuildAlloca(self.0, ty.0, UNNAMED) })
    }

    /// `load`, with an alignment in bytes.
    pub fn load(&self, ty: Type, address: Value, alignment: u32) -> Value {
        Value(unsafe { LLVMBuildLoad2(self.0, ty.0, address.0, UNNAMED) }).aligned(alignment)
    }

    /// `store`, with an alignment in bytes.
    pub fn store(&self, value: Value, address: Value, alignment: u32) -> Value {
        Value(unsafe { LLVMBuildStore(self.0, value.0, address.0) }).aligned(alignment)
    }

    /// `base` plus a number of bytes, with no `inbounds`.
    pub fn byte_gep(&self, base: Value, offset: Value) -> Value {
        self.gep(self.context().int_type(8), base, &[offset])
    }

    /// `getelementptr`, with no `inbounds`.
    pub fn gep(&self, ty: Type, base: Value, indices: &[Value]) -> Value {
        Value(unsafe {
            LLVMBuildGEP2(self.0, ty.0, base.0, array(indices), indices.len() as u32, UNNAMED)
        })
    }

    /// `insertelement`.
    pub fn insert_element(&self, vector: Value, element: Value, lane: u32) -> Value {
        assert_eq!(vector.ty().element(), Some(element.ty()));
        Value(unsafe {
            LLVMBuildInsertElement(self.0, vector.0, element.0, self.lane(lane).0, UNNAMED)
        })
    }

    /// `extractelement`.
    pub fn extract_element(&self, vector: Value, lane: u32) -> Value {
        assert!(vector.ty().lanes() > Some(lane));
        Value(unsafe { LLVMBuildExtractElement(self.0, vector.0, self.lane(lane).0, UNNAMED) })
    }

    /// `insertelement` at a lane that is known only at run time.
    pub fn insert_element_at(&self, vector: Value, element: Value, lane: Value) -> Value {
        assert_eq!(vector.ty().element(), Some(element.ty()));
        Value(unsafe { LLVMBuildInsertElement(self.0, vector.0, element.0, lane.0, UNNAMED) })
    }

    /// `extractelement` at a lane that is known only at run time.
    pub fn extract_element_at(&self, vector: Value, lane: Value) -> Value {
        assert!(vector.ty().lanes().is_some());
        Value(unsafe { LLVMBuildExtractElement(self.0, vector.0, lane.0, UNNAMED) })
    }

    /// `shufflevector`: the lanes of `first`, then those of `second`, are numbered from zero.
    pub fn shuffle(&self, first: Value, second: Value, lanes: &[u32]) -> Value {
        assert!(first.ty() == second.ty() && first.ty().lanes().is_some());
        let mask =
            Value::const_vector(&lanes.iter().map(|&lane| self.lane(lane)).collect::<Vec<_>>());
        Value(unsafe { LLVMBuildShuffleVector(self.0, first.0, second.0, mask.0, UNNAMED) })
    }

    /// A vector with `scalar` in every lane.
    pub fn splat(&self, scalar: Value, lanes: u32) -> Value {
        let poison = scalar.ty().vector(lanes).poison();
        self.shuffle(self.insert_element(poison, scalar, 0), poison, &vec![0; lanes as usize])
    }

    /// `extractvalue`.
    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        Value(unsafe { LLVMBuildExtractValue(self.0, aggregate.0, index, UNNAMED) })
    }

    /// `insertvalue`.
    pub fn insert_value(&self, aggregate: Value, element: Value, index: u32) -> Value {
        Value(unsafe { LLVMBuildInsertValue(self.0, aggregate.0, element.0, index, UNNAMED) })
    }

    /// A direct call, in the callee's calling convention.
    pub fn call(&self, callee: Function, arguments: &[Value]) -> Value {
        let call = self.call_as(callee.ty(), callee.as_value(), arguments);
        unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(callee.0)) };
        call
    }

    /// A call through a pointer to a function of type `ty`.
    pub fn call_as(&self, ty: Type, callee: Value, arguments: &[Value]) -> Value {
        let given: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        assert!(
            ty.kind() == TypeKind::Function && given.starts_with(&ty.parts()[1..]),
            "{ty} called with {given:?}"
        );
        Value(unsafe {
            LLVMBuildCall2(
                self.0,
                ty.0,
                callee.0,
                array(arguments),
                arguments.len() as u32,
                UNNAMED,
            )
        })
    }

    /// A call of an intrinsic: `intrinsic("llvm.fmuladd", &[ty], &[a, b, c])`.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let module = self.block().function().module();
        let arguments = crate::versions::intrinsic_arguments(module.context(), name, arguments);
        self.call(module.intrinsic(name, overloads), &arguments)
    }

    /// Loads the lanes in `mask` from consecutive elements, and takes the others from `otherwise`.
    pub fn masked_load(&self, from: Value, mask: Value, otherwise: Value) -> Value {
        self.intrinsic("llvm.masked.load", &[otherwise.ty(), from.ty()], &[from, mask, otherwise])
    }

    /// Stores the lanes in `mask` to consecutive elements.
    pub fn masked_store(&self, data: Value, to: Value, mask: Value) -> Value {
        self.intrinsic("llvm.masked.store", &[data.ty(), to.ty()], &[data, to, mask])
    }

    /// Inserts a copy of `instruction` that has the same operands, flags and metadata.
    pub fn copy(&self, instruction: Value) -> Value {
        let copy = unsafe { LLVMInstructionClone(instruction.instruction().0) };
        unsafe { LLVMInsertIntoBuilder(self.0, copy) };
        Value(copy)
    }

    /// An unconditional branch.
    pub fn br(&self, target: Block) -> Value {
        Value(unsafe { LLVMBuildBr(self.0, target.0) })
    }

    /// A conditional branch.
    pub fn cond_br(&self, condition: Value, if_true: Block, if_false: Block) -> Value {
        Value(unsafe { LLVMBuildCondBr(self.0, condition.0, if_true.0, if_false.0) })
    }

    /// `switch`.
    pub fn switch(&self, value: Value, default: Block, cases: &[(i64, Block)]) -> Value {
        let switch = unsafe { LLVMBuildSwitch(self.0, value.0, default.0, cases.len() as u32) };
        for &(number, target) in cases {
            unsafe { LLVMAddCase(switch, value.ty().const_int(number).0, target.0) }
        }
        Value(switch)
    }

    /// `ret`, with a value or without.
    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value {
            Some(value) => unsafe { LLVMBuildRet(self.0, value.0) },
            None => unsafe { LLVMBuildRetVoid(self.0) },
        })
    }

    /// `unreachable`.
    pub fn unreachable(&self) -> Value {
        Value(unsafe { LLVMBuildUnreachable(self.0) })
    }

    fn lane(&self, lane: u32) -> Value {
        self.context().int_type(32).const_int(lane.into())
    }
}
