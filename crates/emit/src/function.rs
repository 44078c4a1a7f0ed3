//! The functions that one nest adds to the module.

use heddle_dispatch::Wider;
use heddle_llvm::{Analyses, Function, Place};

/// The rest of the host's pipeline has no scalar clean-up before its vectorizers.
const CLEAN_UP: &str = "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,\
                        loop-mssa(licm<allowspeculation>),early-cse";

/// What a finished function needs besides, since it sits out the host's vectorizers.
const FINISH: &str = "loop(loop-deletion),loop-vectorize,early-cse,simplifycfg";

/// The attribute of a function that LLVM's optimizer has nothing left to do in.
pub const FINISHED: &str = "heddle-finished";

/// Erases its functions again unless `finish` succeeds, so that a panic leaves nothing behind.
pub(crate) struct Functions<'a> {
    analyses: Analyses,
    wider: Option<&'a Wider>,
    /// Each with whether it has a loop that LLVM is to vectorize and unroll as it sees fit.
    made: Vec<(Function, bool)>,
}

impl<'a> Functions<'a> {
    pub fn new(analyses: Analyses, wider: Option<&'a Wider>) -> Self {
        Self { analyses, wider, made: Vec::new() }
    }

    pub fn own(&mut self, function: Function, is_left_to_llvm: bool) -> Function {
        self.made.push((function, is_left_to_llvm));
        function
    }

    pub fn finish(mut self) {
        for &(function, is_left_to_llvm) in &self.made {
            if let Err(complaint) = function.verify() {
                panic!("generated code does not verify: {complaint}");
            }
            self.wider.inspect(|wider| wider.retarget(function));
            let run = |passes| self.analyses.run_passes(function, passes);
            run(CLEAN_UP).expect("the pipeline is valid");
            if !is_left_to_llvm {
                run(FINISH).expect("the pipeline is valid");
                let mark = function.context().string_attribute(FINISHED, "");
                function.add_attribute(Place::Function, mark);
            }
        }
        self.made.clear();
    }
}

impl Drop for Functions<'_> {
    fn drop(&mut self) {
        // A function is used only by those made before it.
        self.made.iter().for_each(|&(function, _)| self.analyses.erase_function(function));
    }
}
