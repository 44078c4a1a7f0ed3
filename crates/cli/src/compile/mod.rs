//! `heddle cc|c++|fc|rustc`: the compiler, with the plugin.

mod attempt;
mod clang;
mod classic_flang;
mod launcher;
mod link;
mod rustc;
mod words;

use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use anyhow::Result;
use heddle_report::Options;

pub use self::attempt::Attempt;
pub use self::rustc::{EXPLAINING_VARIABLE, setting as rust_setting};
pub use self::words::Words;
use crate::toolchain::Tool;

/// Runs a compiler on the user's arguments.
pub fn run(tool: Tool, options: &Options, arguments: Vec<OsString>) -> Result<ExitCode> {
    let compiler = tool.find()?;
    if tool == Tool::Rustc {
        return rustc::run(&compiler, options, &arguments);
    }
    let mut arguments = classic_flang::translate(tool, arguments);
    if let Some(stamped) = launcher::take_stamp(&mut arguments)? {
        return clang::run(&compiler, &stamped, &arguments);
    }
    if let Some(mut command) = launcher::command(&compiler, options, &arguments)? {
        return crate::process::become_command(&mut command);
    }
    let flags = launcher::flags_for_caller(&compiler, options, &arguments)?;
    let end = end_of_flags(&arguments);
    arguments.splice(end..end, flags);
    clang::run(&compiler, options, &arguments)
}

/// After `--` every word is a file.
fn end_of_flags(arguments: &[OsString]) -> usize {
    arguments.iter().position(|word| word == "--").unwrap_or(arguments.len())
}

/// A flag with a path attached.
pub fn joined(flag: &str, path: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(flag);
    word.push(path);
    word
}
