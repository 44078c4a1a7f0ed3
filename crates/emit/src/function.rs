//! The functions that one nest adds to the module.

use std::cell::RefCell;
use std::collections::HashSet;

use heddle_llvm::{Function, Place, Type};

use crate::Site;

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
        let Site { caller, location, target, .. } = *self.site;
        let function = heddle_runtime::add_function(
            caller,
            suffix,
            ty,
            target.vector_bytes,
            location.location(),
        );
        self.made.borrow_mut().push(function);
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
            self.site.wider.inspect(|wider| wider.retarget(function));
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
