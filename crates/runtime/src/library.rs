//! Calls into the C library, which may be missing from the link or shadowed by the user's names.

use heddle_llvm::{Builder, Function, Linkage, Module, Value};

use crate::helper;

const HEAP: &str = include_str!("heap.ll");

/// The attribute of a function that must neither allocate nor wait.
pub const NONBLOCKING: &str = "heddle-nonblocking";

/// Whether code from `function` may call [`allocate`].
pub fn may_allocate(function: Function) -> bool {
    is_hosted(function) && reaches_all(function.module(), HEAP)
}

/// `malloc`, keeping `errno`. The result is null also where the link has no C library.
pub fn allocate(builder: &Builder, bytes: Value) -> Value {
    builder.call(heap_functions(builder.block().function())[0], &[bytes])
}

/// `free`, keeping `errno`. The block may be null.
pub fn release(builder: &Builder, block: Value) {
    builder.call(heap_functions(builder.block().function())[1], &[block]);
}

/// What [`allocate`] and [`release`] call in `caller`.
pub fn heap_functions(caller: Function) -> [Function; 2] {
    ["heddle.allocate", "heddle.release"].map(|name| helper(caller, name, HEAP))
}

/// The address of the calling thread's `errno`, for code that calls the math library anyway.
/// `None` if the module has taken the name of the function that tells.
pub fn errno_address(builder: &Builder) -> Option<Value> {
    let module = builder.block().function().module();
    let name = match module.triple() {
        triple if triple.contains("android") => "__errno",
        triple if triple.contains("linux") => "__errno_location",
        triple if triple.contains("windows") => "_errno",
        _ => "__error",
    };
    let ty = module.context().pointer_type().function(&[]);
    let function = reaches(module, name).then(|| module.declare_function(name, ty))?.as_value();
    if function.linkage() == Some(Linkage::ExternalWeak) {
        function.set_linkage(Linkage::External);
    }
    Some(builder.call_as(ty, function, &[]))
}

/// Whether the C library, if there is one, finds `errno` as glibc and musl do, and `function`
/// is free to block in it.
pub(crate) fn is_hosted(function: Function) -> bool {
    const OBJECTIONS: [&str; 5] =
        ["no-builtins", "no-builtin-malloc", "no-builtin-free", "sanitize_realtime", NONBLOCKING];
    let triple = function.module().triple();
    !OBJECTIONS.iter().any(|key| function.has_attribute(key))
        && triple.contains("-linux")
        && !["android", "none"].iter().any(|system| triple.contains(system))
}

/// Whether every function that `source` declares would be the library's.
pub(crate) fn reaches_all(module: Module, source: &str) -> bool {
    let declarations = source.lines().filter(|line| line.starts_with("declare "));
    declarations.filter_map(|line| line.split(['@', '(']).nth(1)).all(|name| reaches(module, name))
}

/// A module that defines `name` means something else by it, or is itself the library, whose
/// functions must not call back into it.
fn reaches(module: Module, name: &str) -> bool {
    module.symbol(name).is_none_or(|symbol| {
        symbol.as_function().is_some_and(|function| {
            function.is_declaration() || symbol.linkage() == Some(Linkage::AvailableExternally)
        })
    })
}
