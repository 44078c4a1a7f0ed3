//! A compiler that this installation has no plugin for: gcc, or one built on another LLVM.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::Result;
use heddle_report::{OPTIONS_VARIABLE, Options};

use super::Words;
use crate::assets::{self, Assets};
use crate::process::become_command;
use crate::toolchain::{Compiler, Misfit, Tool, find_program};

/// Names the build that a compilation is part of. `heddle cargo` sets it.
pub const BUILD_VARIABLE: &str = "HEDDLE_BUILD";

/// Set for the installation that takes a job over, so that none hands it on again.
const HANDED_OVER_VARIABLE: &str = "HEDDLE_HANDED_OVER";

/// How long a warning stands for the rest of its build.
const WARNING_LASTS: Duration = Duration::from_secs(3600);

/// Parts of the paths at which autoconf, CMake, Meson and cargo's cc crate try a compiler out.
/// They hide what it prints, or take it for a failure.
const PROBES: [&str; 6] =
    ["conftest", "CMakeTmp", "CMakeScratch", "CompilerId", "meson-private", "flag_check"];

/// Hands the job to the installation for that LLVM, or else runs the plain compiler.
pub fn run(
    compiler: &Compiler,
    misfit: Misfit,
    options: &Options,
    arguments: &[OsString],
    makes_code: bool,
) -> Result<ExitCode> {
    if let Some(other) = other_installation(&misfit) {
        let mut heddle = std::process::Command::new(other);
        heddle.arg0("heddle").arg(compiler.tool.word()).args(arguments);
        heddle.env(compiler.tool.variable(), &compiler.program).env(HANDED_OVER_VARIABLE, "1");
        return become_command(heddle.env(OPTIONS_VARIABLE, options.to_string()));
    }
    if options.force {
        return Err(misfit.into());
    }
    if makes_code && !is_probe(arguments) && is_first_of_build(compiler) {
        eprintln!("heddle: warning: building without Heddle: {misfit}");
    }
    let mut plain = compiler.command();
    if let (Tool::Cc | Tool::Cxx, Ok(assets)) = (compiler.tool, Assets::unpack()) {
        // Not among the arguments, where an unknown compiler might refuse it.
        let variable =
            if compiler.tool == Tool::Cc { "C_INCLUDE_PATH" } else { "CPLUS_INCLUDE_PATH" };
        let given = env::var_os(variable).filter(|it| !it.is_empty());
        let folders = given.iter().flat_map(env::split_paths).chain([assets.include_folder()]);
        plain.envs(env::join_paths(folders).map(|folders| (variable, folders)));
    }
    become_command(plain.args(arguments))
}

/// Fails unless some installation has a plugin for `compiler`.
pub fn require_plugin(compiler: &Compiler) -> Result<()> {
    match compiler.fit(None)? {
        Err(misfit) if other_installation(&misfit).is_none() => Err(misfit.into()),
        _ => Ok(()),
    }
}

/// `heddle-19` for LLVM 19, beside this program or on `PATH`.
fn other_installation(misfit: &Misfit) -> Option<PathBuf> {
    let llvm = misfit.llvm.filter(|_| env::var_os(HANDED_OVER_VARIABLE).is_none())?;
    let name = format!("heddle-{llvm}");
    let beside = env::current_exe().ok()?.with_file_name(&name);
    find_program(beside.as_ref()).or_else(|| find_program(name.as_ref()))
}

fn is_probe(arguments: &[OsString]) -> bool {
    let folder = env::current_dir().unwrap_or_default();
    let (folder, words) = (folder.to_string_lossy(), Words::of_clang(arguments));
    words.all().chain([&*folder]).any(|word| PROBES.iter().any(|probe| word.contains(probe)))
}

/// The jobs of a recursive make share a process group, and those of other builds a folder.
fn is_first_of_build(compiler: &Compiler) -> bool {
    let build = env::var_os(BUILD_VARIABLE).unwrap_or_else(|| match env::var_os("MAKELEVEL") {
        Some(_) => format!("{:?}", rustix::process::getpgrp()).into(),
        None => env::current_dir().unwrap_or_default().into(),
    });
    let Ok(cache) = assets::cache_folder() else { return true };
    let marker = cache.join(format!("warned-{:016x}", assets::hash((&compiler.program, build))));
    let age = fs::metadata(&marker).and_then(|file| file.modified()).map(|time| time.elapsed());
    if matches!(age, Ok(Ok(age)) if age > WARNING_LASTS) {
        _ = fs::remove_file(&marker);
    }
    fs::File::create_new(marker).err().is_none_or(|it| it.kind() != io::ErrorKind::AlreadyExists)
}
