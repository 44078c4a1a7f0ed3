//! Working on a private copy of some code.

use llvm_sys::core::LLVMSetVolatile;

use crate::{Analyses, Block, Dominators, Function, Linkage, Loop, LoopInfo, Module, Value};

unsafe extern "C" {
    fn heddle_inline_into_copy(call: Value) -> bool;
    fn heddle_erase_unreachable_blocks(function: Function);
    fn heddle_may_be_replaced(function: Function) -> bool;
    fn heddle_strip_debug_info(function: Function);
    fn heddle_duplicate_function(function: Function) -> Function;
    fn heddle_copy_loop(
        of: Loop,
        tree: Dominators,
        loops: LoopInfo,
        values: *mut Value,
        count: usize,
    );
    fn heddle_is_same_code(first: Function, second: Function) -> bool;
    fn heddle_drop_body(function: Function);
    fn heddle_move_in_front_of(instruction: Value, next: Value);
    fn heddle_cut_block_at(instruction: Value) -> Block;
    fn heddle_known_bytes(pointer: Value, module: Module) -> u64;
    fn heddle_drop_poison_flags(instruction: Value);
    fn heddle_address_escapes(pointer: Value) -> bool;
}

/// A function that no other code calls. It is erased when this is dropped, finished or not.
pub struct Temporary {
    function: Function,
    analyses: Analyses,
}

impl Temporary {
    /// Takes over a function that was just added.
    pub fn new(function: Function, analyses: Analyses) -> Self {
        Self { function, analyses }
    }

    /// A copy of a definition, with its blocks in the same order.
    pub fn copy_of(function: Function, analyses: Analyses) -> Self {
        assert!(!function.is_declaration());
        let copy = unsafe { heddle_duplicate_function(function) };
        copy.as_value().set_linkage(Linkage::Internal);
        Self::new(copy, analyses)
    }

    /// The function.
    pub fn function(&self) -> Function {
        self.function
    }

    /// Leaves the function in its module.
    pub fn keep(self) -> Function {
        std::mem::ManuallyDrop::new(self).function
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        self.analyses.invalidate(self.function);
        unsafe { heddle_drop_body(self.function) };
        self.analyses.erase_function(self.function);
    }
}

impl Analyses {
    /// Copies the loop at `header`, and returns the copies of `values`, which lie in it. The copy
    /// has the same exits. The caller must give it a way in, from the blocks that its phis name.
    pub fn copy_loop(self, header: Block, values: &[Value]) -> Vec<Value> {
        let (loops, tree) = (self.loops(header.function()), self.dominators(header.function()));
        let of = loops.loop_of(header).expect("it heads a loop");
        let mut values = values.to_vec();
        unsafe { heddle_copy_loop(of, tree, loops, values.as_mut_ptr(), values.len()) };
        self.invalidate(header.function());
        values
    }
}

impl Function {
    /// Erases the blocks that no path from the entry leads to.
    pub fn erase_unreachable_blocks(self) {
        unsafe { heddle_erase_unreachable_blocks(self) }
    }

    /// Whether the linker or the loader may put a function that does something else in its place.
    pub fn may_be_replaced(self) -> bool {
        unsafe { heddle_may_be_replaced(self) }
    }

    /// Whether two definitions differ only in their names and lines.
    pub fn is_same_code_as(self, other: Function) -> bool {
        assert!(!self.is_declaration() && !other.is_declaration());
        unsafe { heddle_is_same_code(self, other) }
    }

    /// Removes its lines and variables.
    pub fn strip_debug_info(self) {
        unsafe { heddle_strip_debug_info(self) }
    }
}

impl Module {
    /// The bytes behind `pointer` that may be read wherever it is known.
    pub fn known_bytes(self, pointer: Value) -> u64 {
        assert!(pointer.ty().is_pointer());
        unsafe { heddle_known_bytes(pointer, self) }
    }
}

impl Value {
    /// Replaces a call by the body of its callee, and returns whether that was possible.
    pub fn inline_callee(self) -> bool {
        assert!(self.callee().is_some_and(|callee| !callee.is_declaration()));
        unsafe { heddle_inline_into_copy(self) }
    }

    /// Moves an instruction to just before another.
    pub fn move_in_front_of(self, next: Value) {
        unsafe { heddle_move_in_front_of(self.instruction(), next.instruction()) }
    }

    /// Moves this instruction and all after it to a new block, which the old one leads to.
    pub fn cut_block(self) -> Block {
        unsafe { heddle_cut_block_at(self.instruction()) }
    }

    /// Whether a copy of a local variable's address may be kept anywhere.
    pub fn address_escapes(self) -> bool {
        assert!(self.is_instruction() && self.ty().is_pointer());
        unsafe { heddle_address_escapes(self) }
    }

    /// Takes from an instruction its promises not to wrap.
    pub fn drop_poison_flags(self) {
        unsafe { heddle_drop_poison_flags(self.instruction()) }
    }

    /// Makes a load or a store volatile, and returns it.
    pub fn made_volatile(self) -> Value {
        assert!(self.address().is_some());
        unsafe { LLVMSetVolatile(self.0, 1) };
        self
    }
}
