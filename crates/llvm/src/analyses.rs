//! The host's analyses of a function: loops, dominators and aliasing.

use llvm_sys::prelude::*;

use crate::ffi::{Opaque, Text, buffer, list};
use crate::{Block, DebugLocation, Function, Metadata, Value};

unsafe extern "C" {
    fn heddle_invalidate(analyses: Analyses, function: Function);
    fn heddle_forget(analyses: Analyses, function: Function);
    fn heddle_run_passes(
        analyses: Analyses,
        function: Function,
        passes: Text,
        message: Opaque,
    ) -> bool;
    fn heddle_loop_info(analyses: Analyses, function: Function) -> LoopInfo;
    fn heddle_top_level_loops(loops: LoopInfo, out: Opaque);
    fn heddle_loop_of(loops: LoopInfo, block: Block) -> Opaque;
    fn heddle_loop_children(of: Loop, out: Opaque);
    fn heddle_loop_blocks(of: Loop, out: Opaque);
    fn heddle_loop_exiting_blocks(of: Loop, out: Opaque);
    fn heddle_loop_exit_blocks(of: Loop, out: Opaque);
    fn heddle_loop_parent(of: Loop) -> Opaque;
    fn heddle_loop_header(of: Loop) -> Block;
    fn heddle_loop_preheader(of: Loop) -> LLVMBasicBlockRef;
    fn heddle_loop_latch(of: Loop) -> LLVMBasicBlockRef;
    fn heddle_loop_depth(of: Loop) -> u32;
    fn heddle_loop_contains(of: Loop, block: Block) -> bool;
    fn heddle_loop_id(of: Loop) -> LLVMMetadataRef;
    fn heddle_loop_set_id(of: Loop, id: Metadata);
    fn heddle_loop_location(of: Loop) -> LLVMMetadataRef;
    fn heddle_dominators(analyses: Analyses, function: Function) -> Dominators;
    fn heddle_block_dominates(tree: Dominators, first: Block, second: Block) -> bool;
    fn heddle_value_dominates(tree: Dominators, value: Value, instruction: Value) -> bool;
    fn heddle_is_reachable(tree: Dominators, block: Block) -> bool;
    fn heddle_immediate_dominator(tree: Dominators, block: Block) -> LLVMBasicBlockRef;
    fn heddle_post_dominates(analyses: Analyses, later: Block, earlier: Block) -> bool;
    fn heddle_aliases(analyses: Analyses, function: Function) -> Aliases;
    fn heddle_accesses_may_alias(aliases: Aliases, first: Value, second: Value) -> bool;
    fn heddle_objects_may_alias(aliases: Aliases, first: Value, second: Value) -> bool;
    fn heddle_tagged_objects_may_alias(aliases: Aliases, first: Value, second: Value) -> bool;
    fn heddle_effect_on(aliases: Aliases, instruction: Value, access: Value) -> u32;
}

handle! {
    /// The host's `FunctionAnalysisManager`. It keeps each result until it is invalidated.
    Analyses(Opaque)
}

handle! {
    /// The natural loops of a function.
    LoopInfo(Opaque)
}

handle! {
    /// One natural loop.
    Loop(Opaque)
}

handle! {
    /// The dominator tree of a function.
    Dominators(Opaque)
}

handle! {
    /// The host's alias analyses for a function.
    Aliases(Opaque)
}

/// What an instruction may do to some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// It may read it.
    pub reads: bool,
    /// It may write it.
    pub writes: bool,
}

impl Analyses {
    /// The loops of a definition.
    pub fn loops(self, function: Function) -> LoopInfo {
        unsafe { heddle_loop_info(self, defined(function)) }
    }

    /// The dominator tree of a definition.
    pub fn dominators(self, function: Function) -> Dominators {
        unsafe { heddle_dominators(self, defined(function)) }
    }

    /// Alias analysis within a definition.
    pub fn aliases(self, function: Function) -> Aliases {
        unsafe { heddle_aliases(self, defined(function)) }
    }

    /// Whether every path from `earlier` to an exit passes `later`.
    pub fn post_dominates(self, later: Block, earlier: Block) -> bool {
        unsafe { heddle_post_dominates(self, later, earlier) }
    }

    /// Drops the results for a function that has changed. Their handles end here.
    pub fn invalidate(self, function: Function) {
        unsafe { heddle_invalidate(self, function) }
    }

    /// Runs function passes, written as for `opt -passes`. The error is the parser's message.
    /// Handles to the function's analyses end here.
    pub fn run_passes(self, function: Function, passes: &str) -> Result<(), String> {
        self.invalidate(defined(function));
        let mut parsed = false;
        let message = buffer(|out| {
            parsed = unsafe { heddle_run_passes(self, function, Text::of(passes), out) }
        });
        if parsed { Ok(()) } else { Err(message) }
    }

    /// Deletes a function that nothing uses, with its analyses.
    pub fn erase_function(self, function: Function) {
        assert!(function.as_value().users().is_empty(), "{function:?} is still used");
        unsafe { heddle_forget(self, function) };
        unsafe { llvm_sys::core::LLVMDeleteFunction(function.0) }
    }
}

fn defined(function: Function) -> Function {
    assert!(!function.is_declaration(), "{function:?} has no body");
    function
}

impl LoopInfo {
    /// The outermost loops, in program order.
    pub fn top_level(self) -> Vec<Loop> {
        list(Loop, |out| unsafe { heddle_top_level_loops(self, out) })
    }

    /// The innermost loop around `block`.
    pub fn loop_of(self, block: Block) -> Option<Loop> {
        Loop::wrap(unsafe { heddle_loop_of(self, block) })
    }
}

impl Loop {
    /// The loops directly inside, in program order.
    pub fn children(self) -> Vec<Loop> {
        list(Loop, |out| unsafe { heddle_loop_children(self, out) })
    }

    /// The loop directly outside.
    pub fn parent(self) -> Option<Loop> {
        Loop::wrap(unsafe { heddle_loop_parent(self) })
    }

    /// One for an outermost loop.
    pub fn depth(self) -> u32 {
        unsafe { heddle_loop_depth(self) }
    }

    /// All blocks, those of inner loops too. The header comes first.
    pub fn blocks(self) -> Vec<Block> {
        list(Block, |out| unsafe { heddle_loop_blocks(self, out) })
    }

    /// Whether `block` is in this loop or an inner one.
    pub fn contains(self, block: Block) -> bool {
        unsafe { heddle_loop_contains(self, block) }
    }

    /// Whether `value` is computed outside the loop.
    pub fn is_invariant(self, value: Value) -> bool {
        value.block().is_none_or(|block| !self.contains(block))
    }

    /// The block that each iteration starts in.
    pub fn header(self) -> Block {
        unsafe { heddle_loop_header(self) }
    }

    /// The only block that enters the loop, if it leads nowhere else.
    pub fn preheader(self) -> Option<Block> {
        Block::wrap(unsafe { heddle_loop_preheader(self) })
    }

    /// The only block with an edge back to the header.
    pub fn latch(self) -> Option<Block> {
        Block::wrap(unsafe { heddle_loop_latch(self) })
    }

    /// The blocks inside with an edge out.
    pub fn exiting_blocks(self) -> Vec<Block> {
        list(Block, |out| unsafe { heddle_loop_exiting_blocks(self, out) })
    }

    /// The blocks outside that those edges lead to, each once.
    pub fn exit_blocks(self) -> Vec<Block> {
        list(Block, |out| unsafe { heddle_loop_exit_blocks(self, out) })
    }

    /// The `!llvm.loop` node.
    pub fn id(self) -> Option<Metadata> {
        Metadata::wrap(unsafe { heddle_loop_id(self) })
    }

    /// The operands that follow the name in the loop's property of this name.
    pub fn property(self, name: &str) -> Option<Vec<Metadata>> {
        self.id()?.operands().into_iter().skip(1).find_map(|property| {
            let operands = property.operands();
            (operands.first()?.as_string()? == name).then(|| operands[1..].to_vec())
        })
    }

    /// Sets the `!llvm.loop` node, which must refer to itself first.
    pub fn set_id(self, id: Metadata) {
        assert!(id.operands().first() == Some(&id));
        unsafe { heddle_loop_set_id(self, id) }
    }

    /// Where the loop starts in the source.
    pub fn location(self) -> Option<DebugLocation> {
        DebugLocation::wrap(unsafe { heddle_loop_location(self) })
    }
}

impl Dominators {
    /// Whether every path from the entry to `second` passes `first`.
    pub fn dominates(self, first: Block, second: Block) -> bool {
        unsafe { heddle_block_dominates(self, first, second) }
    }

    /// Whether `value` is available just before `instruction`.
    pub fn value_dominates(self, value: Value, instruction: Value) -> bool {
        unsafe { heddle_value_dominates(self, value, instruction.instruction()) }
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(self, block: Block) -> bool {
        unsafe { heddle_is_reachable(self, block) }
    }

    /// The parent of `block` in the tree.
    pub fn immediate_dominator(self, block: Block) -> Option<Block> {
        Block::wrap(unsafe { heddle_immediate_dominator(self, block) })
    }
}

impl Aliases {
    /// Whether two loads or stores may touch the same byte within one iteration of any loop.
    pub fn accesses_may_alias(self, first: Value, second: Value) -> bool {
        unsafe { heddle_accesses_may_alias(self, access(first), access(second)) }
    }

    /// Whether two pointers may reach the same byte at any offsets. No metadata is used.
    pub fn objects_may_alias(self, first: Value, second: Value) -> bool {
        assert!(first.ty().is_pointer() && second.ty().is_pointer());
        unsafe { heddle_objects_may_alias(self, first, second) }
    }

    /// The same for the addresses of two loads or stores, trusting their TBAA and `noalias` scopes.
    pub fn tagged_objects_may_alias(self, first: Value, second: Value) -> bool {
        unsafe { heddle_tagged_objects_may_alias(self, access(first), access(second)) }
    }

    /// What `instruction` may do to the bytes that the load or store `on` touches.
    pub fn effect(self, instruction: Value, on: Value) -> Effect {
        let bits = unsafe { heddle_effect_on(self, instruction.instruction(), access(on)) };
        Effect { reads: bits & 1 != 0, writes: bits & 2 != 0 }
    }
}

fn access(value: Value) -> Value {
    assert!(value.address().is_some(), "{value} is no load or store");
    value
}
