//! `heddle cc|c++|fc|rustc`: the compiler, with the plugin.

mod attempt;
mod clang;
mod launcher;
mod libomp;
mod link;
mod meson;
mod misfit;
mod rustc;
mod words;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use heddle_report::Options;
use rustix::fs::{MemfdFlags, memfd_create};

pub use self::attempt::{Attempt, Input};
pub use self::misfit::{BUILD_VARIABLE, require_plugin};
pub use self::rustc::{EXPLAINING_VARIABLE, setting as rust_setting};
pub use self::words::Words;
use crate::toolchain::Tool;

/// Runs a compiler on the user's arguments.
pub fn run(tool: Tool, options: &Options, arguments: Vec<OsString>) -> Result<ExitCode> {
    let compiler = tool.find()?;
    let arguments = arguments.into_iter().map(with_rereadable_file).collect::<Result<Vec<_>>>()?;
    if tool == Tool::Rustc {
        return rustc::run(&compiler, options, &arguments);
    }
    let is_gnu = compiler.program.to_string_lossy().contains("gfortran");
    let mut arguments = if is_gnu { arguments } else { meson::translate(tool, arguments) };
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

/// A response file that is a pipe, as in `@<(...)`, moves to memory, where all can read it.
fn with_rereadable_file(argument: OsString) -> Result<OsString> {
    let path = argument.to_str().and_then(|word| word.strip_prefix('@')).map(Path::new);
    let Some(pipe) = path.filter(|path| words::is_pipe(path)) else { return Ok(argument) };
    let mut copy = File::from(memfd_create("arguments", MemfdFlags::empty())?);
    io::copy(&mut File::open(pipe)?, &mut copy)?;
    Ok(format!("@/proc/self/fd/{}", copy.into_raw_fd()).into())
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
