//! Running other programs.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};

use anyhow::{Context, Result, ensure};

use crate::signals;

/// Replaces this process with `command`; returns only an error.
pub fn become_command(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| cannot_run(command))
}

/// Runs `command` to its end and keeps what it printed.
pub fn capture(command: &mut Command) -> Result<Output> {
    ensure!(!signals::is_stopping(), "interrupted");
    let output = signals::bind(command).output().with_context(|| cannot_run(command))?;
    ensure!(!signals::is_stopping(), "interrupted");
    Ok(output)
}

/// Runs `command` with its messages shown, and returns its standard output.
pub fn require_success(command: &mut Command, step: &str) -> Result<Vec<u8>> {
    let output = capture(command.stderr(Stdio::inherit()))?;
    ensure!(output.status.success(), "{step} failed ({})", output.status);
    Ok(output.stdout)
}

/// Whether text for `stream` should be coloured.
pub fn shows_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_some_and(|terminal| terminal != "dumb")
}

/// Prints what a program printed, and returns its status.
pub fn relay(output: &Output) -> Result<ExitCode> {
    io::stderr().write_all(&output.stderr)?;
    io::stdout().write_all(&output.stdout)?;
    io::stdout().flush()?;
    Ok(exit_code(output.status))
}

/// A status as a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.unwrap_or(1) as u8)
}

fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}
