//! What can be asked of, and done to, a value that is an instruction.

use llvm_sys::core::*;

use crate::ffi::Text;
use crate::{Block, FloatPredicate, Function, IntPredicate, Opcode, Type, Value};

unsafe extern "C" {
    fn heddle_may_read(instruction: Value) -> bool;
    fn heddle_may_write(instruction: Value) -> bool;
    fn heddle_may_throw(instruction: Value) -> bool;
    fn heddle_will_return(instruction: Value) -> bool;
    fn heddle_is_volatile(instruction: Value) -> bool;
    fn heddle_is_atomic(instruction: Value) -> bool;
    fn heddle_is_speculatable(instruction: Value) -> bool;
    fn heddle_call_has_attribute(call: Value, name: Text) -> bool;
    fn heddle_underlying_object(pointer: Value) -> Value;
}

/// A set of fast-math flags, with LLVM's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FastMath(pub u32);

#[allow(missing_docs)]
impl FastMath {
    pub const REASSOC: Self = Self(1);
    pub const NO_NANS: Self = Self(2);
    pub const NO_INFS: Self = Self(4);
    pub const NO_SIGNED_ZEROS: Self = Self(8);
    pub const RECIPROCAL: Self = Self(16);
    pub const CONTRACT: Self = Self(32);
    pub const APPROXIMATE: Self = Self(64);

    /// Whether every one of `flags` is set.
    pub fn contains(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }
}

impl Value {
    /// The opcode of an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is_instruction()
            .then(|| Opcode::wrap(unsafe { LLVMGetInstructionOpcode(self.0) }))
            .flatten()
    }

    /// The opcode of a constant expression.
    pub fn const_opcode(self) -> Option<Opcode> {
        self.is(LLVMIsAConstantExpr)
            .then(|| Opcode::wrap(unsafe { LLVMGetConstOpcode(self.0) }))
            .flatten()
    }

    /// The block of an instruction.
    pub fn block(self) -> Option<Block> {
        self.is_instruction()
            .then(|| Block::wrap(unsafe { LLVMGetInstructionParent(self.0) }))
            .flatten()
    }

    /// The function of an instruction or an argument.
    pub fn function(self) -> Option<Function> {
        if self.is_argument() {
            return Some(Function(unsafe { LLVMGetParamParent(self.0) }));
        }
        self.block().map(Block::function)
    }

    /// The next instruction in the block.
    pub fn next(self) -> Option<Value> {
        Value::wrap(unsafe { LLVMGetNextInstruction(self.instruction().0) })
    }

    /// The previous instruction in the block.
    pub fn previous(self) -> Option<Value> {
        Value::wrap(unsafe { LLVMGetPreviousInstruction(self.instruction().0) })
    }

    /// Deletes an instruction that has no users.
    pub fn erase(self) {
        assert!(self.users().is_empty(), "{self} is still used");
        unsafe { LLVMInstructionEraseFromParent(self.instruction().0) }
    }

    /// The predicate of an `icmp`.
    pub fn int_predicate(self) -> Option<IntPredicate> {
        self.is(LLVMIsAICmpInst)
            .then(|| IntPredicate::wrap(unsafe { LLVMGetICmpPredicate(self.0) }))
            .flatten()
    }

    /// The predicate of an `fcmp`.
    pub fn float_predicate(self) -> Option<FloatPredicate> {
        self.is(LLVMIsAFCmpInst)
            .then(|| FloatPredicate::wrap(unsafe { LLVMGetFCmpPredicate(self.0) }))
            .flatten()
    }

    /// Whether an `add`, `sub`, `mul` or `shl` is `nsw`.
    pub fn has_nsw(self) -> bool {
        self.can_wrap() && unsafe { LLVMGetNSW(self.0) != 0 }
    }

    /// Whether an `add`, `sub`, `mul` or `shl` is `nuw`.
    pub fn has_nuw(self) -> bool {
        self.can_wrap() && unsafe { LLVMGetNUW(self.0) != 0 }
    }

    /// Whether this is an `or disjoint`.
    pub fn is_disjoint_or(self) -> bool {
        self.opcode() == Some(Opcode::Or) && unsafe { LLVMGetIsDisjoint(self.0) != 0 }
    }

    /// The fast-math flags; none for a value that cannot have any.
    pub fn fast_math(self) -> FastMath {
        FastMath(if self.takes_fast_math() { unsafe { LLVMGetFastMathFlags(self.0) } } else { 0 })
    }

    /// Says how often a conditional branch goes to each of its two targets, and returns it.
    pub fn with_weights(self, weights: [u32; 2]) -> Value {
        let context = self.ty().context();
        let [taken, not_taken] =
            weights.map(|weight| context.int_type(32).const_int(weight.into()).as_metadata());
        let kind = context.metadata_string("branch_weights");
        self.set_metadata("prof", Some(context.node(&[kind, taken, not_taken])));
        self
    }

    /// Adds fast-math flags, if the value can have any, and returns it.
    pub fn with_fast_math(self, flags: FastMath) -> Value {
        if self.takes_fast_math() {
            unsafe { LLVMSetFastMathFlags(self.0, flags.0) }
        }
        self
    }

    /// The address of a load or a store.
    pub fn address(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::Load => Some(self.operand(0)),
            Opcode::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    /// The type that a load or a store moves.
    pub fn accessed_type(self) -> Option<Type> {
        match self.opcode()? {
            Opcode::Load => Some(self.ty()),
            Opcode::Store => Some(self.operand(0).ty()),
            _ => None,
        }
    }

    /// The alignment in bytes of a load, store, `alloca` or global variable.
    pub fn alignment(self) -> u32 {
        assert!(self.has_alignment());
        unsafe { LLVMGetAlignment(self.0) }
    }

    /// Sets the alignment in bytes, and returns the value.
    pub fn aligned(self, bytes: u32) -> Value {
        assert!(self.has_alignment() && bytes.is_power_of_two());
        unsafe { LLVMSetAlignment(self.0, bytes) };
        self
    }

    /// Whether this is a volatile access or memory intrinsic.
    pub fn is_volatile(self) -> bool {
        self.is_instruction() && unsafe { heddle_is_volatile(self) }
    }

    /// Whether this is an atomic access or a fence.
    pub fn is_atomic(self) -> bool {
        self.is_instruction() && unsafe { heddle_is_atomic(self) }
    }

    /// Whether this is an instruction that may read memory.
    pub fn may_read_memory(self) -> bool {
        self.is_instruction() && unsafe { heddle_may_read(self) }
    }

    /// Whether this is an instruction that may write memory.
    pub fn may_write_memory(self) -> bool {
        self.is_instruction() && unsafe { heddle_may_write(self) }
    }

    /// Whether this is an instruction that may unwind out of its function.
    pub fn may_throw(self) -> bool {
        self.is_instruction() && unsafe { heddle_may_throw(self) }
    }

    /// Whether an instruction is sure to return or unwind.
    pub fn will_return(self) -> bool {
        unsafe { heddle_will_return(self.instruction()) }
    }

    /// Whether an instruction may run where the program would not have run it.
    pub fn is_speculatable(self) -> bool {
        unsafe { heddle_is_speculatable(self.instruction()) }
    }

    /// The pointer that this one is derived from by offsets and casts.
    pub fn underlying_object(self) -> Value {
        unsafe { heddle_underlying_object(self) }
    }

    /// The type that a `getelementptr` steps through.
    pub fn gep_source_type(self) -> Option<Type> {
        (self.opcode().or(self.const_opcode()) == Some(Opcode::GetElementPtr))
            .then(|| Type(unsafe { LLVMGetGEPSourceElementType(self.0) }))
    }

    /// The indices of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        assert!(matches!(self.opcode(), Some(Opcode::ExtractValue | Opcode::InsertValue)));
        unsafe {
            std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize)
        }
        .to_vec()
    }

    /// Whether this is a `call`, an `invoke` or a `callbr`.
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::Call | Opcode::Invoke | Opcode::CallBr))
    }

    /// The pointer that a call goes through.
    pub fn called_value(self) -> Option<Value> {
        self.is_call().then(|| Value(unsafe { LLVMGetCalledValue(self.0) }))
    }

    /// The function of a direct call whose type matches it.
    pub fn callee(self) -> Option<Function> {
        let callee = self.called_value()?.as_function()?;
        (callee.ty().0 == unsafe { LLVMGetCalledFunctionType(self.0) }).then_some(callee)
    }

    /// The arguments of a call.
    pub fn arguments(self) -> Vec<Value> {
        assert!(self.is_call());
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.0) } as usize).collect()
    }

    /// The name of the intrinsic that is called, without its types: `llvm.fmuladd`.
    pub fn intrinsic_name(self) -> Option<String> {
        self.callee()?.intrinsic_name()
    }

    /// Whether a call or its callee has this function attribute.
    pub fn call_has_attribute(self, name: &str) -> bool {
        self.is_call() && unsafe { heddle_call_has_attribute(self, Text::of(name)) }
    }

    /// The value that a phi takes from each predecessor.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        assert!(self.is(LLVMIsAPHINode));
        let block = |index| Block(unsafe { LLVMGetIncomingBlock(self.0, index) });
        self.operands().zip((0..).map(block)).collect()
    }

    /// Gives a phi its value for one more predecessor.
    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        assert!(self.is(LLVMIsAPHINode) && value.ty() == self.ty());
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    /// The condition of a conditional branch or a switch.
    pub fn condition(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::Br if self.operand_count() == 3 => {
                Some(Value(unsafe { LLVMGetCondition(self.0) }))
            }
            Opcode::Switch => Some(self.operand(0)),
            _ => None,
        }
    }

    /// The targets of a terminator: true before false, and a switch's default first.
    pub fn successors(self) -> Vec<Block> {
        assert!(self.is(LLVMIsATerminatorInst));
        (0..unsafe { LLVMGetNumSuccessors(self.0) })
            .map(|index| Block(unsafe { LLVMGetSuccessor(self.0, index) }))
            .collect()
    }

    /// Redirects one edge of a terminator. Phis are the caller's to repair.
    pub fn set_successor(self, index: usize, target: Block) {
        assert!(index < self.successors().len());
        unsafe { LLVMSetSuccessor(self.0, index as u32, target.0) }
    }

    /// The constant and the target of each case of a switch.
    pub fn cases(self) -> Vec<(Value, Block)> {
        assert!(self.is(LLVMIsASwitchInst));
        let constant = |index| Value(unsafe { LLVMGetSwitchCaseValue(self.0, index) });
        self.successors()
            .into_iter()
            .zip(0..)
            .skip(1)
            .map(|(target, index)| (constant(index), target))
            .collect()
    }

    pub(crate) fn instruction(self) -> Value {
        assert!(self.is_instruction(), "{self} is no instruction");
        self
    }

    pub(crate) fn can_wrap(self) -> bool {
        matches!(self.opcode(), Some(Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl))
    }

    fn takes_fast_math(self) -> bool {
        self.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(self.0) != 0 }
    }

    fn has_alignment(self) -> bool {
        self.accessed_address().is_some() || self.is(LLVMIsAAllocaInst) || self.is_global_variable()
    }
}
