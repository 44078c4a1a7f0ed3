//! Finds files with functions that promise not to block or allocate.
//!
//! clang checks that promise and leaves no trace of it in the IR, so it is read from the source. It
//! also binds the functions that they call, so it counts for the whole file.

use heddle_llvm::{Function, Module, Place};

const EFFECTS: [&str; 2] = ["nonblocking", "nonallocating"];

/// Keeps the code for `functions` away from the heap and from threads, if their file asks for it.
pub fn mark(module: Module, functions: &[Function]) {
    let source = std::fs::read(module.source_file()).unwrap_or_default();
    if has_promise(&String::from_utf8_lossy(&source)) {
        let mark = module.context().string_attribute(heddle_runtime::NONBLOCKING, "");
        functions.iter().for_each(|function| function.add_attribute(Place::Function, mark));
    }
}

/// The words alone are common in comments on messages and sockets.
fn has_promise(source: &str) -> bool {
    EFFECTS.iter().flat_map(|effect| source.match_indices(effect)).any(|(start, _)| {
        let declaration = source[..start].rsplit([';', '{', '}']).next().unwrap_or_default();
        declaration.contains("__attribute__") || declaration.contains("clang::")
    })
}
