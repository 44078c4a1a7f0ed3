//! Where `--only`, `--skip` and the macros of `heddle.h` let the passes other than the loop
//! optimizer change code.

use std::collections::HashSet;
use std::iter::successors;

use heddle_llvm::{Analyses, Function, Loop, Value};
use heddle_report::Options;

use super::marks::{annotated_functions, with_inner};
use super::source::Source;

/// The user's switches, as they apply to one function.
pub struct Switches<'a> {
    pub function: Function,
    pub analyses: Analyses,
    pub options: &'a Options,
}

impl Switches<'_> {
    /// A loop that is switched off keeps those inside it and around it as they are.
    pub fn allow_loop(&self, within: Loop) -> bool {
        let mut related = with_inner(within).into_iter().chain(with_outer(within));
        !self.is_function_skipped()
            && !related.any(|it| self.skips(it))
            && (self.options.only.is_empty() || with_outer(within).any(|it| self.admits(it)))
    }

    /// An instruction lies on its own line, and in the loops around it.
    pub fn allow_instruction(&self, instruction: Value) -> bool {
        let loops = self.analyses.loops(self.function);
        let innermost = instruction.block().and_then(|block| loops.loop_of(block));
        let around = || innermost.into_iter().flat_map(with_outer);
        let frames = Source::at(self.function, instruction.location()).frames;
        !self.is_function_skipped()
            && !self.options.skips(&frames)
            && !around().any(|it| self.skips(it))
            && (self.options.admits(&frames) || around().any(|it| self.admits(it)))
    }

    /// Whether inlining may yet bring the function into a place that `--skip` names.
    pub fn has_skipped_caller(&self) -> bool {
        if self.options.skip.is_empty() {
            return false;
        }
        let (mut seen, mut pending) = (HashSet::new(), vec![self.function]);
        while let Some(callee) = pending.pop() {
            let users = callee.as_value().users().into_iter();
            for call in users.filter(|user| user.is_call() && user.callee() == Some(callee)) {
                let Some(caller) = call.function() else { continue };
                if self.options.skips(&Source::at(caller, call.location()).frames) {
                    return true;
                }
                pending.extend(seen.insert(caller).then_some(caller));
            }
        }
        false
    }

    fn is_function_skipped(&self) -> bool {
        annotated_functions(self.function.module()).contains(&self.function)
    }

    fn admits(&self, one: Loop) -> bool {
        self.options.admits(&Source::of(one).frames)
    }

    fn skips(&self, one: Loop) -> bool {
        has_skip_macro(one)
            || (!self.options.skip.is_empty() && self.options.skips(&Source::of(one).frames))
    }
}

fn with_outer(one: Loop) -> impl Iterator<Item = Loop> {
    successors(Some(one), |inner| inner.parent())
}

/// Whether `HEDDLE_SKIP` stands before the loop.
fn has_skip_macro(one: Loop) -> bool {
    let setting = one.property("llvm.loop.distribute.enable");
    setting
        .is_some_and(|operands| operands.first().and_then(|on| on.as_value()?.as_int()) == Some(0))
}
