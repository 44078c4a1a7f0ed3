//! Functions and their control flow, as every pass here walks them.

use std::collections::HashSet;

use heddle_llvm::{Block, DebugLocation, Function, Linkage, Module, Value};

/// The functions that have a body.
pub fn definitions(module: Module) -> impl Iterator<Item = Function> {
    module.functions().into_iter().filter(|function| !function.is_declaration())
}

/// The reachable blocks, in the same order as LLVM's own traversal.
pub fn reverse_post_order(function: Function) -> Vec<Block> {
    let entry = function.entry();
    let mut seen = HashSet::from([entry]);
    let mut path = vec![(entry, entry.successors().into_iter())];
    let mut order = Vec::new();
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|&successor| seen.insert(successor)) {
            Some(successor) => path.push((successor, successor.successors().into_iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The block of an instruction.
pub fn block_of(instruction: Value) -> Block {
    instruction.block().expect("an instruction is in a block")
}

/// The last instruction of a block.
pub fn terminator_of(block: Block) -> Value {
    block.terminator().expect("a block ends in a terminator")
}

/// The first source line that the block shows.
pub fn location_of(block: Block) -> Option<DebugLocation> {
    block.instructions().filter_map(Value::location).find(|location| location.line() != 0)
}

/// Whether only this module can name a global.
pub fn is_local(global: Value) -> bool {
    matches!(global.linkage(), Some(Linkage::Internal | Linkage::Private))
}

/// Whether the function may suspend, and then resume on another thread.
pub fn is_coroutine(function: Function) -> bool {
    function.has_attribute("presplitcoroutine")
}

/// Whether the function's stores must stay: control can enter its body other than along its edges,
/// or its arithmetic may trap.
pub fn is_off_limits(function: Function) -> bool {
    is_coroutine(function) || function.calls_setjmp() || function.has_attribute("strictfp")
}
