//! Functions and their blocks.

use std::{fmt, iter};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::ffi::{Opaque, Text, buffer, c_string};
use crate::{Context, Module, Opcode, Type, Value};

unsafe extern "C" {
    fn heddle_verify_function(function: Function, out: Opaque);
}

handle! {
    /// A function, defined or only declared.
    Function(LLVMValueRef)
}

handle! {
    /// A basic block.
    Block(LLVMBasicBlockRef)
}

impl Function {
    /// The function's address.
    pub fn as_value(self) -> Value {
        Value(self.0)
    }

    /// The symbol's name.
    pub fn name(self) -> String {
        self.as_value().name()
    }

    /// The module that holds the function.
    pub fn module(self) -> Module {
        Module(unsafe { LLVMGetGlobalParent(self.0) })
    }

    /// The context that owns the function.
    pub fn context(self) -> Context {
        self.module().context()
    }

    /// The function's type.
    pub fn ty(self) -> Type {
        Type(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    /// Whether the function has no body here.
    pub fn is_declaration(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    /// The name of an intrinsic, without its types: `llvm.fmuladd`.
    pub fn intrinsic_name(self) -> Option<String> {
        let id = unsafe { LLVMGetIntrinsicID(self.0) };
        (id != 0).then(|| unsafe { Text::read(|size| LLVMIntrinsicGetName(id, size)) })
    }

    /// The parameters.
    pub fn parameters(self) -> Vec<Value> {
        (0..unsafe { LLVMCountParams(self.0) })
            .map(|index| Value(unsafe { LLVMGetParam(self.0, index) }))
            .collect()
    }

    /// The first block of a definition.
    pub fn entry(self) -> Block {
        self.blocks().next().expect("a definition has an entry block")
    }

    /// The blocks, in the order of the text.
    pub fn blocks(self) -> impl Iterator<Item = Block> {
        iter::successors(Block::wrap(unsafe { LLVMGetFirstBasicBlock(self.0) }), |block| {
            Block::wrap(unsafe { LLVMGetNextBasicBlock(block.0) })
        })
    }

    /// The instructions of all blocks.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    /// Adds an empty block at the end.
    pub fn append_block(self, name: &str) -> Block {
        Block(unsafe {
            LLVMAppendBasicBlockInContext(self.context().0, self.0, c_string(name).as_ptr())
        })
    }

    /// Runs LLVM's verifier on a definition. The error is the verifier's message.
    pub fn verify(self) -> Result<(), String> {
        assert!(!self.is_declaration());
        let message = buffer(|out| unsafe { heddle_verify_function(self, out) });
        if message.is_empty() { Ok(()) } else { Err(message) }
    }
}

impl Block {
    /// The block as an operand.
    pub fn as_value(self) -> Value {
        Value(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    /// The function that holds the block.
    pub fn function(self) -> Function {
        Function(unsafe { LLVMGetBasicBlockParent(self.0) })
    }

    /// The instructions in order. The one just yielded may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        iter::successors(Value::wrap(unsafe { LLVMGetFirstInstruction(self.0) }), |at| {
            Value::wrap(unsafe { LLVMGetNextInstruction(at.0) })
        })
    }

    /// The phis at the block's start.
    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().take_while(|instruction| instruction.opcode() == Some(Opcode::Phi))
    }

    /// The last instruction of a finished block.
    pub fn terminator(self) -> Option<Value> {
        Value::wrap(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }

    /// The target of each edge out.
    pub fn successors(self) -> Vec<Block> {
        self.terminator().map(Value::successors).unwrap_or_default()
    }

    /// The source of each edge in.
    pub fn predecessors(self) -> Vec<Block> {
        self.as_value().users().into_iter().filter_map(Value::block).collect()
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_value().fmt(out)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.as_value().label())
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.as_value().label())
    }
}
