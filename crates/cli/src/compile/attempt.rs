//! Compiles with the plugin, and after a hard crash once more without it.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::Result;
use heddle_report::Options;

use crate::process::{capture, relay};

/// Signals that ask a process to stop: hang-up, interrupt, quit, broken pipe, terminate.
const STOP_SIGNALS: [i32; 5] = [1, 2, 3, 13, 15];

/// rustc's status after an internal error.
const RUSTC_PANIC: i32 = 101;

/// How drivers, which then exit with 1, say that their front end or linker died.
const CRASH_NOTICES: [&str; 5] = [
    "command failed due to signal",
    "PLEASE submit a bug report",
    "PLEASE ATTACH THE FOLLOWING FILES",
    "error: unable to execute command: ",
    "LLVM ERROR: ",
];

/// One compilation, in both forms.
pub struct Attempt {
    pub with_plugin: Command,
    pub plain: Command,
    pub reads_standard_input: bool,
}

impl Attempt {
    /// Output is held back until the compiler has ended, so that a crashed run
    /// leaves none. After any failure, `diagnose` may name a better cause.
    pub fn run(mut self, options: &Options, diagnose: impl Fn() -> Result<()>) -> Result<ExitCode> {
        let saved_input = self.reads_standard_input.then(save_input).transpose()?;
        let input = || -> io::Result<Stdio> {
            let Some(mut file) = saved_input.as_ref() else {
                return Ok(Stdio::inherit());
            };
            file.rewind()?;
            Ok(file.try_clone()?.into())
        };

        let first = capture(self.with_plugin.stdin(input()?))?;
        if !first.status.success() {
            diagnose()?;
        }
        if options.force || !crashed(&first) {
            return relay(&first);
        }
        let second = capture(self.plain.stdin(input()?))?;
        if second.status.success() {
            eprintln!(
                "heddle: warning: the compiler crashed with Heddle's plugin ({}), so this step \
                 ran again without it; `--force` shows the crash",
                first.status
            );
        }
        relay(&second)
    }
}

fn save_input() -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut io::stdin(), &mut file)?;
    Ok(file)
}

fn crashed(output: &Output) -> bool {
    let code = output.status.code().unwrap_or(0);
    if let Some(signal) = output.status.signal().or((code > 128).then(|| code - 128)) {
        return !STOP_SIGNALS.contains(&signal);
    }
    let messages = String::from_utf8_lossy(&output.stderr);
    code == RUSTC_PANIC || (code != 0 && CRASH_NOTICES.iter().any(|it| messages.contains(it)))
}
