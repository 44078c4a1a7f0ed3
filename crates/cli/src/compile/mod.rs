//! `heddle cc|c++|fc|rustc`: the compiler, with the plugin.

mod attempt;
mod clang;
mod launcher;
mod link;
mod rustc;
mod words;

use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use anyhow::Result;
use heddle_report::Options;

pub use self::attempt::Attempt;
pub use self::rustc::setting as rust_setting;
pub use self::words::Words;
use crate::toolchain::Tool;

/// Runs a compiler on the user's arguments.
pub fn run(tool: Tool, options: &Options, mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let compiler = tool.find()?;
    if tool == Tool::Rustc {
        return rustc::run(&compiler, options, &arguments);
    }
    if let Some(stamped) = launcher::take_stamp(&mut arguments)? {
        return clang::run(&compiler, &stamped, &arguments);
    }
    match launcher::command(&compiler, options, &arguments)? {
        Some(mut command) => crate::process::become_command(&mut command),
        None => clang::run(&compiler, options, &arguments),
    }
}

/// A flag with a path attached.
pub fn joined(flag: &str, path: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(flag);
    word.push(path);
    word
}
