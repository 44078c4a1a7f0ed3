//! Running other programs.

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Output};

use anyhow::{Context, Result};

/// Replaces this process with `command`; returns only an error.
pub fn become_command(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| cannot_run(command))
}

/// Runs `command` to its end and keeps what it printed.
pub fn capture(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| cannot_run(command))
}

/// Prints what a program printed, and returns its status.
pub fn relay(output: &Output) -> Result<ExitCode> {
    io::stderr().write_all(&output.stderr)?;
    io::stdout().write_all(&output.stdout)?;
    io::stdout().flush()?;
    Ok(exit_code(output.status))
}

/// A status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.unwrap_or(1) as u8)
}

fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}
