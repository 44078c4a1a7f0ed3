//! The single-word compilers are small programs, since `cargo install` makes no links.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes the `heddle` beside this program, under this program's name.
pub fn become_heddle() -> ExitCode {
    let heddle = env::current_exe().unwrap_or_default().with_file_name("heddle");
    let error =
        Command::new(&heddle).arg0(env!("CARGO_BIN_NAME")).args(env::args_os().skip(1)).exec();
    eprintln!("heddle: error: cannot run {}: {error}", heddle.display());
    ExitCode::FAILURE
}
