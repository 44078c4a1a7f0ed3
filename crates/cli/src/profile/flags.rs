//! What a compilation needs if its verdicts or its profile are kept.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use heddle_report::{Options, write_at_once};

use crate::compile::{Words, rust_setting};
use crate::source::compiler_for;
use crate::toolchain::Tool;

/// A file in a folder of verdicts. It holds the last warning about a build below `-O2`.
const NOT_OPTIMIZED: &str = "not-optimized.txt";

/// Asks for the names and lines that verdicts and samples need, and warns if Heddle will see no loop.
pub fn adapt(tool: Tool, options: &Options, mut arguments: Vec<OsString>) -> Vec<OsString> {
    if !options.keeps_verdicts() {
        return arguments;
    }
    let read = if tool == Tool::Rustc { Words::of_rustc } else { Words::of_clang };
    let words = read(&arguments);
    if words.has(&["-E", "-M", "-MM", "-fsyntax-only"])
        || words.has_prefix(&["-cc1", "-fc1", "--print"])
    {
        return arguments;
    }
    let Some(source) = words.iter().find(|word| compiler_for(Path::new(word)).is_some()) else {
        return arguments;
    };
    if let Some(why) = why_too_low(tool, &words) {
        let warning = format!("nothing in {source} was optimized: {why}");
        eprintln!("heddle: warning: {warning}");
        for folder in options.verdict_folders() {
            // The plugin complains about a folder that cannot be written.
            _ = write_at_once(&folder.join(NOT_OPTIMIZED), warning.as_bytes());
        }
    }
    let flags: &[&str] = match (tool, options.record_profile.is_some()) {
        (Tool::Rustc, true) => &["-Cdebuginfo=2", "-Cstrip=none", "-Csplit-debuginfo=off"],
        (Tool::Fc, true) => &["-g"],
        (_, true) => &["-g", "-fstandalone-debug", "-gno-split-dwarf"],
        (Tool::Rustc | Tool::Fc, false) => &[],
        // This gives the names of parameters, and leaves the object as it is.
        (_, false) => &["-fno-discard-value-names"],
    };
    let end = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
    arguments.splice(end..end, flags.iter().map(OsString::from));
    arguments
}

/// Whether a build below `-O2` was to leave its verdicts in `folder`.
pub fn was_built_too_low(folder: &Path) -> bool {
    folder.join(NOT_OPTIMIZED).exists()
}

/// Why `folder` has no verdicts after a build.
pub fn why_nothing_was_optimized(folder: &Path) -> String {
    fs::read_to_string(folder.join(NOT_OPTIMIZED)).unwrap_or_else(|_| {
        "no loop reached Heddle; it sees them at -O2 and -O3 only, \
         and in generic or inline functions only where they are used"
            .into()
    })
}

fn why_too_low(tool: Tool, words: &Words) -> Option<String> {
    if tool != Tool::Rustc {
        let level = words.iter().rfind(|word| word.starts_with("-O"));
        let given = match level {
            None => "with no -O flag".to_owned(),
            Some(level @ ("-O" | "-O0" | "-O1" | "-Og" | "-Os" | "-Oz")) => format!("at {level}"),
            Some(_) => return None,
        };
        return Some(format!("it was compiled {given}, and Heddle works at -O2 and -O3"));
    }
    // Even a release build leaves build scripts and macros, and what they use, unoptimized.
    let is_tool = words.values(&["--crate-name"]).any(|name| name.starts_with("build_script_"))
        || words.values(&["--crate-type"]).any(|kind| kind == "proc-macro")
        || (words.has_prefix(&["--json="]) && env::var_os("CARGO_PRIMARY_PACKAGE").is_none());
    let level =
        rust_setting(words, "opt-level").unwrap_or(if words.has(&["-O"]) { "3" } else { "0" });
    (!is_tool && !matches!(level, "2" | "3")).then(|| {
        format!("it was compiled at opt-level {level}, and Heddle works at 2 and 3, as in cargo's --release")
    })
}
