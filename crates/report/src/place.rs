//! The parts of a program that `--only` and `--skip` can name.

use std::fmt;
use std::path::Path;

/// A point in the source: where a nest starts, or a call through which it was inlined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The function's name as the source spells it, with or without its path.
    pub function: String,
    /// The source file; empty if unknown.
    pub file: String,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
}

/// `FUNCTION`, `FILE`, `FILE:LINE` or `FILE:FIRST-LAST`.
///
/// A function and a file match by their last components, so `gemm` names
/// `blas::gemm<float>` and `a.c` names `src/a.c`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(String);

impl Place {
    pub(crate) fn new(text: String) -> Self {
        Self(text)
    }

    pub(crate) fn holds(&self, frame: &Frame) -> bool {
        let in_file = |file| Path::new(&frame.file).ends_with(Path::new(file));
        let name = self.0.trim_start_matches("./");
        match split_lines(name) {
            Some((file, first, last)) => in_file(file) && (first..=last).contains(&frame.line),
            None => in_file(name) || names_function(name, &frame.function),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn split_lines(text: &str) -> Option<(&str, u32, u32)> {
    let (file, lines) = text.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    Some((file, first.parse().ok()?, last.parse().ok()?))
}

fn names_function(name: &str, function: &str) -> bool {
    let bare = function.split(['<', '(']).next().unwrap_or(function);
    [function, bare].iter().any(|spelling| {
        let path = spelling.strip_suffix(name);
        path.is_some_and(|path| path.is_empty() || path.ends_with("::"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_match_whole_components() {
        let frame =
            Frame { function: "blas::gemm<float>".into(), file: "src/a.cpp".into(), line: 7 };
        let holds = |text: &str| Place::new(text.into()).holds(&frame);
        for place in ["gemm", "blas::gemm", "a.cpp", "./src/a.cpp:7", "a.cpp:1-9"] {
            assert!(holds(place), "{place}");
        }
        for place in ["emm", "blas", "float", ".cpp", "a.cpp:8", "a.cpp:1-6"] {
            assert!(!holds(place), "{place}");
        }
    }
}
