//! Where a nest was written.

use std::iter::successors;
use std::path::Path;

use heddle_llvm::{DebugLocation, Loop};
use heddle_report::{Frame, Outcome, Verdict};

/// A loop of an iterator or an algorithm belongs to the user's line that calls it.
const LIBRARIES: &[&str] = &["/rustc/", "/rustlib/src/", "/include/c++/"];

pub struct Source {
    pub location: Option<DebugLocation>,
    /// The nest's own, and then the calls through which it was inlined.
    pub frames: Vec<Frame>,
    /// The symbol of the function that it was written in.
    symbol: String,
    /// The file, as the compiler was given it.
    file: String,
}

impl Source {
    pub fn of(nest: Loop) -> Self {
        let function = nest.header().function();
        let instructions = nest.blocks().into_iter().flat_map(|block| block.instructions());
        let mut known =
            nest.location().into_iter().chain(instructions.filter_map(|at| at.location()));
        let start = known.find(|at| at.line() > 0);
        let mut calls = successors(start, |at| at.inlined_at());
        let location =
            calls.find(|&at| !LIBRARIES.iter().any(|part| path_of(at).contains(part))).or(start);
        let frames = successors(location, |at| at.inlined_at());
        let mut frames: Vec<Frame> = frames
            .map(|at| Frame { function: at.function_name(), file: path_of(at), line: at.line() })
            .collect();
        let file = location.map_or_else(|| function.module().source_file(), DebugLocation::file);
        frames.push(Frame { function: function.name(), file: file.clone(), line: 0 });
        let inlined = location.filter(|at| at.inlined_at().is_some());
        let symbol = inlined.map(|at| {
            Some(at.linkage_name())
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| at.function_name())
        });
        Self { location, frames, symbol: symbol.unwrap_or_else(|| function.name()), file }
    }

    /// `FILE:LINE`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.frames[0].line)
    }

    pub fn verdict(&self, verdict: Outcome, reason: String) -> Verdict {
        let Frame { file, line, .. } = self.frames[0].clone();
        Verdict { function: self.symbol.clone(), file, line, verdict, reason, ..Verdict::default() }
    }

    /// The line of the nest's own function that `location` is, or was inlined into.
    pub fn in_own_file(&self, location: DebugLocation) -> Option<DebugLocation> {
        let own = &self.frames[0];
        successors(Some(location), |at| at.inlined_at()).find(|&at| {
            at.line() > 0 && path_of(at) == own.file && at.function_name() == own.function
        })
    }
}

fn path_of(location: DebugLocation) -> String {
    Path::new(&location.directory()).join(location.file()).to_string_lossy().into_owned()
}
