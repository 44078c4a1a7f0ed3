//! Builds and runs programs with and without Heddle, for the benchmark and the fuzzer.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// A source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// Compiled by clang.
    C,
    /// Compiled by clang++.
    Cxx,
    /// Compiled by flang.
    Fortran,
    /// Compiled by rustc.
    Rust,
}

/// The `heddle` command.
#[derive(Clone, Debug)]
pub struct Heddle(PathBuf);

/// What a command printed.
#[derive(Clone, Debug)]
pub struct Printed {
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Language {
    /// The language that a file's extension names.
    pub fn of(source: &Path) -> Option<Self> {
        let extension = source.extension()?;
        [Self::C, Self::Cxx, Self::Fortran, Self::Rust]
            .into_iter()
            .find(|language| language.extension() == extension)
    }

    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cxx => "cpp",
            Self::Fortran => "f90",
            Self::Rust => "rs",
        }
    }

    /// Its compiler, without Heddle: the one that `HEDDLE_CC` or the like names, or LLVM 22's.
    pub fn plain_compiler(self, limit_seconds: u32) -> Command {
        let (variable, usual) = match self {
            Self::C => ("HEDDLE_CC", "clang-22"),
            Self::Cxx => ("HEDDLE_CXX", "clang++-22"),
            Self::Fortran => ("HEDDLE_FC", "flang-22"),
            Self::Rust => ("HEDDLE_RUSTC", "rustc"),
        };
        limited(std::env::var_os(variable).unwrap_or(usual.into()), limit_seconds)
    }

    /// Flags for full optimization on `cpu`, under which the plain compiler's bits are fixed.
    pub fn optimizing_flags(self, cpu: &str) -> Vec<String> {
        let flags = match self {
            Self::C => format!("-O3 -march={cpu}"),
            Self::Cxx => format!("-O3 -march={cpu} -std=c++17"),
            // By default flang lets the back end choose where to fuse.
            Self::Fortran => format!("-O3 -march={cpu} -ffp-contract=off"),
            Self::Rust => format!("--edition=2021 -Copt-level=3 -Ctarget-cpu={cpu}"),
        };
        flags.split(' ').map(String::from).collect()
    }
}

impl Heddle {
    /// The command at `path`, or else the one that was built beside the running program.
    pub fn find(path: Option<PathBuf>) -> Result<Self> {
        let path = match path {
            Some(path) => std::path::absolute(path)?,
            None => std::env::current_exe()?.with_file_name("heddle"),
        };
        ensure!(path.is_file(), "{} is missing; `cargo build --release` makes it", path.display());
        Ok(Self(path))
    }

    /// The compiler of `language`, run through Heddle with `options`.
    pub fn compiler(&self, language: Language, options: &[&str], limit_seconds: u32) -> Command {
        let mut command = limited(&self.0, limit_seconds);
        command.args(options).arg(match language {
            Language::C => "cc",
            Language::Cxx => "c++",
            Language::Fortran => "fc",
            Language::Rust => "rustc",
        });
        command
    }
}

/// A command that is stopped, with its children, after `limit_seconds`.
pub fn limited(program: impl AsRef<OsStr>, limit_seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.arg(limit_seconds.to_string()).arg(program).stdin(Stdio::null());
    command
}

/// Runs a [`limited`] command. Anything but success is an error that holds its messages.
pub fn run(command: &mut Command) -> Result<Printed> {
    const TIMED_OUT: i32 = 124;
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok(Printed { stdout, stderr }),
        Some(TIMED_OUT) => bail!("ran out of time"),
        _ => bail!("{}\n{}", output.status, stderr.trim_end()),
    }
}
