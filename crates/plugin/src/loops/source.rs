//! Where a nest was written.

use std::collections::HashSet;
use std::iter::successors;

use heddle_llvm::{DebugLocation, Function, Loop, Opcode, Value};
use heddle_report::{
    Frame, Outcome, Verdict, demangle, is_dependency_file, is_library_file, without_outlining,
};

use super::cython;

pub struct Source {
    pub location: Option<DebugLocation>,
    /// The nest's own, and then the calls through which it was inlined.
    pub frames: Vec<Frame>,
    /// The file, as the compiler was given it.
    file: String,
}

impl Source {
    pub fn of(nest: Loop) -> Self {
        Self::at(nest.header().function(), start_of(nest))
    }

    pub fn at(function: Function, location: Option<DebugLocation>) -> Self {
        // clang cuts what an absolute path shares with the working folder out of the line table.
        let main_file = function.module().source_file();
        let file = location.filter(|at| at.path() != main_file).map_or(main_file, |at| at.file());
        let mut frames: Vec<Frame> = successors(location, |at| at.inlined_at())
            .map(|at| {
                let mut symbol = at.linkage_name();
                if symbol.is_empty() && at.inlined_at().is_none() {
                    symbol = function.name();
                }
                // Only the debug information knows that Fortran's `solve_` is `solve`.
                let readable =
                    Some(demangle(&symbol)).filter(|name| name != without_outlining(&symbol));
                let function =
                    readable.unwrap_or_else(|| without_outlining(&at.function_name()).into());
                cython::original(Frame { function, file: at.path(), line: at.line() })
            })
            .collect();
        let is_translated = location.is_some_and(|at| at.path() != frames[0].file);
        let file = if is_translated { frames[0].file.clone() } else { file };
        frames.push(Frame { function: demangle(&function.name()), file: file.clone(), line: 0 });
        Self { location, frames, file }
    }

    /// `FILE:LINE`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.frames[0].line)
    }

    pub fn verdict(&self, verdict: Outcome, reason: String) -> Verdict {
        let Frame { function, file, line } = self.frames[0].clone();
        Verdict { function, file, line, verdict, reason, ..Verdict::default() }
    }

    /// The line of the nest's own function that `location` is, or was inlined into.
    pub fn in_own_file(&self, location: DebugLocation) -> Option<DebugLocation> {
        let own = self.location?;
        successors(Some(location), |at| at.inlined_at()).find(|&at| {
            at.line() > 0 && at.path() == own.path() && at.function_name() == own.function_name()
        })
    }
}

/// The line, and the column if it is known, in the file that the user wrote.
pub fn position(at: DebugLocation) -> (u32, Option<u32>) {
    match cython::line(&at.path(), at.line()) {
        Some(line) => (line, None),
        None => (at.line(), Some(at.column()).filter(|&column| column > 0)),
    }
}

/// A library's loop is placed at the user's call, or else in the user's closure that it runs.
fn start_of(nest: Loop) -> Option<DebugLocation> {
    let levels: [fn(&str) -> bool; 3] = [is_dependency_file, is_library_file, |_| false];
    levels.into_iter().find_map(|is_foreign| start_outside(nest, is_foreign))
}

/// Only clang records where a loop starts. Elsewhere the test that repeats the loop is on that
/// line, while LLVM's guess, the header, is often the next loop inside.
fn start_outside(nest: Loop, is_foreign: fn(&str) -> bool) -> Option<DebugLocation> {
    let own = |at: DebugLocation| {
        successors(Some(at), |at| at.inlined_at())
            .find(|&at| at.line() > 0 && !is_foreign(&at.path()))
    };
    let is_recorded = nest.id().is_some_and(|id| id.operands().iter().any(|it| it.is_location()));
    let inner = nest.children();
    let is_inner = |block| inner.iter().any(|inner| inner.contains(block));
    let recorded = if nest.latch().is_some_and(is_inner) {
        // The record on a shared latch is the inner loop's.
        nest.preheader().and_then(|block| block.terminator()?.location())
    } else {
        nest.location().filter(|_| is_recorded)
    };
    let recorded = recorded.and_then(own);
    let tested = || {
        let blocks = nest.latch().into_iter().chain(nest.exiting_blocks());
        let blocks = blocks.filter(|&block| !is_inner(block));
        let branches = blocks.filter_map(|block| block.terminator());
        // Two tests that were merged into one branch keep their own lines.
        let tests = branches.flat_map(|branch| {
            let condition = branch.condition().filter(|it| it.is_instruction());
            let parts = condition.into_iter().flat_map(Value::operands);
            let parts = parts.filter(|it| it.int_predicate().is_some());
            condition.into_iter().chain(parts).filter(|&it| !nest.is_invariant(it)).chain([branch])
        });
        let depth = |at: DebugLocation| successors(at.inlined_at(), |at| at.inlined_at()).count();
        // Where a test has lost its line, the way into the loop may still have it.
        let lines = tests.filter_map(|test| test.location().or(nest.location()));
        lines.filter_map(own).min_by_key(|&at| (depth(at), at.line()))
    };
    let any = || {
        let instructions = nest.blocks().into_iter().flat_map(|block| block.instructions());
        nest.location().into_iter().chain(instructions.filter_map(Value::location))
    };
    let tested = || tested().and_then(|at| own(around_the_stores(nest, at)));
    recorded.or_else(tested).or_else(|| any().find_map(own))
}

/// The test of a `for` lies in its iterator's `next`, but the loop lies where its body does.
fn around_the_stores(nest: Loop, test: DebugLocation) -> DebugLocation {
    let frames = |at| successors(Some(at), |at: &DebugLocation| at.inlined_at());
    let instructions = nest.blocks().into_iter().flat_map(|block| block.instructions());
    let stores = instructions.filter(|it| it.opcode() == Some(Opcode::Store));
    let calls: HashSet<_> =
        stores.filter_map(Value::location).flat_map(frames).map(|at| at.inlined_at()).collect();
    frames(test).find(|at| calls.contains(&at.inlined_at())).unwrap_or(test)
}
