//! New functions that are compiled and hardened as the code that they stand in for.

use heddle_llvm::{Attribute, Block, DebugLocation, Function, Linkage, Place, Type};

/// The attribute of every function that Heddle makes.
pub const GENERATED: &str = "heddle-generated";

/// The odds at a test of size. A nest that passes runs for long, so the code should favour one that
/// fails. At these odds LLVM also keeps two tests apart, so that the second is not computed.
pub const GATE_WEIGHTS: [u32; 2] = [1, 200];

/// Of the attributes that LLVM defines, those that say how to compile. The rest describe what
/// the function does.
const INHERITED_FLAGS: &[&str] = &[
    "alignstack",
    "disable_sanitizer_instrumentation",
    "fn_ret_thunk_extern",
    "noprofile",
    "noredzone",
    "nosanitize_bounds",
    "nosanitize_coverage",
    "null_pointer_is_valid",
    "safestack",
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_thread",
    "shadowcallstack",
    "skipprofile",
    "speculative_load_hardening",
    "ssp",
    "sspreq",
    "sspstrong",
    "uwtable",
    "vscale_range",
];

/// String attributes are compiler settings, and new ones come with each release. So all carry
/// over but those, by prefix, that describe a function's interface or identity.
const OWN_SETTINGS: &[&str] = &[
    "_ZGV",
    "aarch64_",
    "alloc-",
    "cmse_",
    "dontcall-",
    "enzyme_",
    "fmv-",
    "function-inline-",
    "heddle",
    "instrument-function-",
    "interrupt",
    "llvm.",
    "min-legal-vector-width",
    "modular-format",
    "no_caller",
    "no_callee",
    "omp",
    "thunk",
    "vector-function-abi-variant",
    "warn-stack-size",
];

/// Adds an internal function for code that is moved out of `caller`, at `location`. It has the
/// caller's target, hardening and section, and may use vectors of `vector_bytes`.
pub fn add_function(
    caller: Function,
    suffix: &str,
    ty: Type,
    vector_bytes: i64,
    location: Option<DebugLocation>,
) -> Function {
    let name = format!("{}.{suffix}", caller.name());
    let function = caller.module().add_function(&name, ty, Linkage::Internal);
    inherit(function, caller);
    let bits = (8 * vector_bytes).to_string();
    for key in ["min-legal-vector-width", "prefer-vector-width"] {
        function.add_attribute(Place::Function, caller.context().string_attribute(key, &bits));
    }
    function.add_flag(Place::Function, "noinline");
    function.add_flag(Place::Function, "nounwind");
    function.place_like(caller);
    function.describe_as_part_of(caller, location);
    function
}

/// Moves the tests behind a nest's gate out of the user's function. `blocks` are entered only
/// through the first.
///
/// Left in place they would cost the calls that are too small to reach them: LLVM hoists them out of
/// loops, and their calls take registers from the original.
pub fn move_aside(blocks: &[Block]) {
    let caller = blocks[0].function();
    let Some(function) = Function::outline(blocks) else { return };
    function.as_value().named(&format!("{}.guard", caller.name()));
    // LLVM has copied some attributes that only the caller may have.
    function.remove_attributes(Place::Function);
    inherit(function, caller);
    for flag in ["noinline", "nounwind", "optsize"] {
        function.add_flag(Place::Function, flag);
    }
    function.place_like(caller);
    function.preserve_registers();
}

/// The function `name` of `source`, which is LLVM's text, compiled as `caller` is. Callers that
/// are compiled alike share one copy.
pub fn helper(caller: Function, name: &str, source: &str) -> Function {
    let (module, wanted) = (caller.module(), inherited(caller));
    let mut copy = 0;
    while let Some(known) = module.function(&format!("{name}.{copy}")) {
        if inherited(known) == wanted {
            return known;
        }
        copy += 1;
    }
    module.link_text(source);
    let function = module.function(name).expect("its source defines it");
    let definitions = source.lines().filter(|line| line.starts_with("define "));
    for defined in definitions.filter_map(|line| line.split(['@', '(']).nth(1)) {
        let part = module.function(defined).expect("its source defines it");
        part.as_value().named(&format!("{defined}.{copy}")).set_linkage(Linkage::Internal);
        inherit(part, caller);
    }
    function
}

fn inherit(function: Function, caller: Function) {
    let mark = caller.context().string_attribute(GENERATED, "");
    for attribute in inherited(caller).into_iter().chain([mark]) {
        function.add_attribute(Place::Function, attribute);
    }
}

fn inherited(from: Function) -> Vec<Attribute> {
    let is_shared = |key: String| !OWN_SETTINGS.iter().any(|own| key.starts_with(own));
    let mut all = from.attributes(Place::Function);
    all.retain(|attribute| attribute.key().is_some_and(is_shared));
    all.extend(INHERITED_FLAGS.iter().filter_map(|flag| from.attribute(Place::Function, flag)));
    all
}
