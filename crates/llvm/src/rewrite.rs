//! LLVM's utilities for changing existing code. None of them updates an analysis.

use std::ffi::c_char;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::ffi::{array, c_string};
use crate::{Block, Linkage, Module, Opcode, Value};

unsafe extern "C" {
    fn heddle_can_split_predecessors(block: Block) -> bool;
    fn heddle_split_predecessors(
        block: Block,
        from: *mut LLVMBasicBlockRef,
        count: usize,
        suffix: *const c_char,
    ) -> Block;
    fn heddle_insert_if(condition: Value, before: Value) -> Value;
    fn heddle_promote_slot(slot: Value);
    fn heddle_remove_dead_constant_users(constant: Value);
}

impl Block {
    /// Whether a new block can be put on the edge from `from` to this block.
    pub fn can_split_edge_from(self, from: Block) -> bool {
        let jump = from.terminator().and_then(Value::opcode);
        matches!(jump, Some(Opcode::Br | Opcode::Switch | Opcode::Invoke))
            && unsafe { heddle_can_split_predecessors(self) }
    }

    /// Leads the edges from these blocks through one new block, whose name ends in `suffix`.
    /// A block is listed once for each of its edges.
    pub fn merge_edges_from(self, from: &[Block], suffix: &str) -> Block {
        assert!(!from.is_empty() && from.iter().all(|&source| self.can_split_edge_from(source)));
        unsafe {
            heddle_split_predecessors(self, array(from), from.len(), c_string(suffix).as_ptr())
        }
    }

    /// Deletes this block and all after it, finished or not. No earlier block may lead to them.
    pub fn erase_to_end(self) {
        let blocks: Vec<Block> = self.function().blocks().skip_while(|&it| it != self).collect();
        for instruction in blocks.iter().flat_map(|block| block.instructions()) {
            if !instruction.users().is_empty() {
                instruction.replace_all_uses_with(instruction.ty().poison());
            }
            instruction.erase();
        }
        for block in blocks {
            assert!(block.predecessors().is_empty(), "{block:?} is still used");
            unsafe { LLVMDeleteBasicBlock(block.0) }
        }
    }
}

impl Value {
    /// One target of a terminator.
    pub fn successor(self, index: usize) -> Block {
        assert!(
            self.is(LLVMIsATerminatorInst)
                && index < unsafe { LLVMGetNumSuccessors(self.0) } as usize
        );
        Block(unsafe { LLVMGetSuccessor(self.0, index as u32) })
    }

    /// Splits the block before this instruction around a new one that runs if `condition` holds.
    /// Returns the new block's terminator.
    pub fn insert_if_before(self, condition: Value) -> Value {
        unsafe { heddle_insert_if(condition, self.instruction()) }
    }

    /// Turns an `alloca` that is only loaded and stored into registers, and erases it. Phis that
    /// already hold the right values are reused.
    pub fn promote_slot(self) {
        let is_access = |user: &Value| {
            user.address() == Some(self) && user.accessed_type() == self.allocated_type()
        };
        assert!(self.opcode() == Some(Opcode::Alloca) && self.users().iter().all(is_access));
        unsafe { heddle_promote_slot(self) }
    }

    /// Forgets the constants that use this one and are themselves unused.
    pub fn remove_dead_constant_users(self) {
        assert!(self.is_constant());
        unsafe { heddle_remove_dead_constant_users(self) }
    }
}

impl Module {
    /// Replaces one of LLVM's appending arrays by one with these entries; with none, erases it.
    pub fn replace_entries(self, table: Value, entries: &[Value]) {
        assert!(table.linkage() == Some(Linkage::Appending) && table.users().is_empty());
        if let Some(first) = entries.first() {
            let replacement =
                self.add_global("", first.ty().const_array(entries), Linkage::Appending);
            unsafe { LLVMSetSection(replacement.0, LLVMGetSection(table.0)) };
            let name = table.name();
            table.named("");
            replacement.named(&name);
        }
        unsafe { LLVMDeleteGlobal(table.0) }
    }
}
