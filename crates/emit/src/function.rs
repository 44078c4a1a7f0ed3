//! The functions that one nest adds to the module.

use std::cell::RefCell;
use std::collections::HashSet;

use heddle_llvm::{Function, Linkage, Place, Type};

use crate::Site;

/// Attributes that say how to compile, and so hold for code moved out of the caller. String
/// attributes match by prefix.
const INHERITED_FLAGS: &[&str] = &[
    "uwtable",
    "noredzone",
    "null_pointer_is_valid",
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_thread",
    "shadowcallstack",
    "speculative_load_hardening",
];
const INHERITED_SETTINGS: &[&str] = &[
    "target-",
    "tune-cpu",
    "frame-pointer",
    "denormal-fp-math",
    "no-",
    "reciprocal-estimates",
    "probe-stack",
    "stackrealign",
    "use-soft-float",
    "branch-",
    "sign-return-address",
];

/// The rest of the host's pipeline has no scalar clean-up before its vectorizers.
const CLEAN_UP: &str = "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,\
                        loop-mssa(licm<allowspeculation>),early-cse";

/// What a finished function needs besides, since it sits out the host's vectorizers.
const FINISH: &str = "loop(loop-deletion),loop-vectorize,early-cse,simplifycfg";

/// The attribute of a function that LLVM's optimizer has nothing left to do in.
pub const FINISHED: &str = "heddle-finished";

/// Erases its functions again unless `finish` succeeds, so that a panic leaves nothing behind.
pub(crate) struct Functions<'a> {
    site: &'a Site<'a>,
    made: RefCell<Vec<Function>>,
    /// Those with a loop that LLVM is to vectorize and unroll as it sees fit.
    unfinished: RefCell<HashSet<Function>>,
}

impl<'a> Functions<'a> {
    pub fn new(site: &'a Site<'a>) -> Self {
        Self { site, made: RefCell::default(), unfinished: RefCell::default() }
    }

    pub fn add(&self, suffix: &str, ty: Type) -> Function {
        let Site { module, caller, location, target, .. } = *self.site;
        let name = format!("{}.{suffix}", caller.name());
        let function = module.add_function(&name, ty, Linkage::Internal);
        self.made.borrow_mut().push(function);

        let settings = caller.attributes(Place::Function).into_iter().filter(|attribute| {
            attribute.key().is_some_and(|key| INHERITED_SETTINGS.iter().any(|p| key.starts_with(p)))
        });
        let flags = INHERITED_FLAGS.iter().filter_map(|f| caller.attribute(Place::Function, f));
        let bits = (8 * target.vector_bytes).to_string();
        let own = [
            ("min-legal-vector-width", bits.as_str()),
            ("prefer-vector-width", bits.as_str()),
            ("heddle-generated", ""),
        ];
        let own = own.map(|(key, value)| module.context().string_attribute(key, value));
        for attribute in settings.chain(flags).chain(own) {
            function.add_attribute(Place::Function, attribute);
        }
        function.add_flag(Place::Function, "noinline");
        function.add_flag(Place::Function, "nounwind");
        function.describe_as_part_of(caller, location.location());
        function
    }

    pub fn leave_to_llvm(&self, function: Function) {
        self.unfinished.borrow_mut().insert(function);
    }

    pub fn finish(&self) {
        for &function in self.made.borrow().iter() {
            if let Err(complaint) = function.verify() {
                panic!("generated code does not verify: {complaint}");
            }
            let run = |passes| self.site.analyses.run_passes(function, passes);
            run(CLEAN_UP).expect("the pipeline is valid");
            if !self.unfinished.borrow().contains(&function) {
                run(FINISH).expect("the pipeline is valid");
                let mark = function.context().string_attribute(FINISHED, "");
                function.add_attribute(Place::Function, mark);
            }
        }
        self.made.borrow_mut().clear();
    }
}

impl Drop for Functions<'_> {
    fn drop(&mut self) {
        // A function is used only by those made before it.
        for function in self.made.take() {
            self.site.analyses.erase_function(function);
        }
    }
}
