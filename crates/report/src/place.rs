//! The parts of a program that `--only` and `--skip` can name.

use std::fmt;
use std::path::Path;

/// A point in the source: where a nest starts, or a call through which it was inlined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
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

    pub(crate) fn holds_any(&self, frames: &[Frame]) -> bool {
        frames.iter().any(|frame| self.holds(frame))
    }

    fn holds(&self, frame: &Frame) -> bool {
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

/// Line tables alone keep no path for an inlined C++ function, so either side may be the longer.
fn names_function(name: &str, function: &str) -> bool {
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|path| path.is_empty() || path.ends_with("::"))
    };
    let bare = without_template_arguments(function);
    ends_with(function, name) || ends_with(&bare, name) || ends_with(name, &bare)
}

fn without_template_arguments(function: &str) -> String {
    let mut depth = 0_u32;
    let is_outside = |letter: &char| {
        let before = depth;
        match letter {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0
    };
    function.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_match_whole_components() {
        let frame =
            Frame { function: "blas<2>::gemm<float>".into(), file: "src/a.cpp".into(), line: 7 };
        let holds = |text: &str| Place::new(text.into()).holds(&frame);
        for place in ["gemm", "blas::gemm", "a.cpp", "./src/a.cpp:7", "a.cpp:1-9"] {
            assert!(holds(place), "{place}");
        }
        for place in ["emm", "blas", "float", ".cpp", "a.cpp:8", "a.cpp:1-6"] {
            assert!(!holds(place), "{place}");
        }
    }
}
