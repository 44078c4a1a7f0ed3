//! Compiles with the plugin, and once more without it if the plugin may have broken the step.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::Result;
use heddle_report::Options;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::assets::PLUGIN_FILE;
use crate::process::{capture, relay};

/// Signals that ask a process to stop: hang-up, interrupt, quit, broken pipe, terminate.
const STOP_SIGNALS: [i32; 5] = [1, 2, 3, 13, 15];

/// rustc's status after an internal error.
const RUSTC_PANIC: i32 = 101;

/// How drivers, which then exit with 1, say that their front end or linker died.
const CRASH_NOTICES: [&str; 6] = [
    "command failed due to signal",
    "PLEASE submit a bug report",
    "PLEASE ATTACH THE FOLLOWING FILES",
    "error: unable to execute command: ",
    "error in backend: ",
    "LLVM ERROR: ",
];

/// An error that holds one of these is about the plugin, about a function that it generated, or
/// about a property of the optimized code that `-Werror` insists on.
const OWN_NAMES: [&str; 4] = [PLUGIN_FILE, ".heddle", "-Wframe-larger-than", "-Wpass-failed"];

/// One compilation, in both forms.
pub struct Attempt {
    pub with_plugin: Command,
    pub plain: Command,
    pub input: Input,
}

/// What a second run would find to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Files,
    /// It is kept in memory for a second run.
    Standard,
    /// Some other pipe, which the first run has emptied.
    Pipe,
}

/// Another way to do a step that has failed.
pub struct Retry {
    pub command: Command,
    /// Printed if it succeeds.
    pub warning: String,
}

impl Attempt {
    /// Output is held back until the compiler has ended, so that a failed run that is repeated
    /// leaves none. `mend` may know a remedy for a failure that is no crash.
    pub fn run(
        mut self,
        options: &Options,
        mend: impl FnOnce(&Output) -> Option<Retry>,
    ) -> Result<ExitCode> {
        let saved_input = (self.input == Input::Standard).then(save_input).transpose()?;
        let input = || -> io::Result<Stdio> {
            let Some(mut file) = saved_input.as_ref() else {
                return Ok(Stdio::inherit());
            };
            file.rewind()?;
            Ok(file.try_clone()?.into())
        };

        let first = capture(self.with_plugin.stdin(input()?))?;
        if first.status.success() || self.input == Input::Pipe {
            return relay(&first);
        }
        let mishap = mishap(&first);
        let retry = match &mishap {
            Some(_) if options.force => None,
            Some(mishap) => Some(Retry {
                command: self.plain,
                warning: format!(
                    "{mishap}, so this step ran again without it; `--force` shows why"
                ),
            }),
            None => mend(&first),
        };
        let Some(Retry { mut command, warning }) = retry else { return relay(&first) };
        let second = capture(command.stdin(input()?))?;
        if second.status.success() {
            eprintln!("heddle: warning: {warning}");
        }
        relay(if second.status.success() || mishap.is_some() { &second } else { &first })
    }
}

/// In memory, since the plain compiler needs no temporary folder for this.
fn save_input() -> io::Result<File> {
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    io::copy(&mut io::stdin(), &mut file)?;
    Ok(file)
}

/// What went wrong, if the plugin may be to blame.
fn mishap(failed: &Output) -> Option<String> {
    let code = failed.status.code().unwrap_or(0);
    let messages = String::from_utf8_lossy(&failed.stderr);
    let has_crashed = match failed.status.signal().or((code > 128).then(|| code - 128)) {
        Some(signal) if STOP_SIGNALS.contains(&signal) => return None,
        Some(_) => true,
        None => code == RUSTC_PANIC || CRASH_NOTICES.iter().any(|it| messages.contains(it)),
    };
    if has_crashed {
        return Some(format!("the compiler crashed with Heddle's plugin ({})", failed.status));
    }
    let mut errors = messages.lines().filter(|line| line.contains("error"));
    let is_ours = errors.any(|line| OWN_NAMES.iter().any(|name| line.contains(name)));
    is_ours.then(|| "the compiler failed with Heddle's plugin".to_owned())
}
