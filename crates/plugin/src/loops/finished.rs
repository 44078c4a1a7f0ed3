//! Keeps the rest of the optimizer out of finished functions, where it would only take time.
//!
//! The pass manager skips a function with `optnone`. The back end must see it without.

use heddle_llvm::{Function, Module, Place};

/// Returns whether there is such a function, as does [`uncover`].
pub fn cover(module: Module) -> bool {
    for_each(module, |function| function.add_flag(Place::Function, "optnone"))
}

pub fn uncover(module: Module) -> bool {
    for_each(module, |function| function.remove_attribute(Place::Function, "optnone"))
}

fn for_each(module: Module, change: impl Fn(Function)) -> bool {
    let mut functions = module.functions();
    functions.retain(|function| function.has_attribute(heddle_emit::FINISHED));
    functions.iter().copied().for_each(change);
    !functions.is_empty()
}
