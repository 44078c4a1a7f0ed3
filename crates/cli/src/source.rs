//! The inputs that `explain`, `profile` and `compare` build.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use heddle_report::{OPTIONS_VARIABLE, Options};

use crate::cargo;
use crate::compile::{Words, require_plugin, rust_setting};
use crate::process::require_success;
use crate::toolchain::Tool;

/// The compiler for a source file, by its name's ending.
pub fn compiler_for(file: &Path) -> Option<Tool> {
    let ending = file.extension()?.to_str()?;
    match ending.to_lowercase().as_str() {
        "c" if ending == "C" => Some(Tool::Cxx),
        "c" | "i" | "ll" | "bc" => Some(Tool::Cc),
        "cc" | "cp" | "cpp" | "cxx" | "c++" | "ii" => Some(Tool::Cxx),
        "f" | "for" | "f77" | "f90" | "f95" | "f03" | "f08" | "f18" => Some(Tool::Fc),
        "rs" => Some(Tool::Rustc),
        _ => None,
    }
}

/// [`compiler_for`] a file that the user named.
pub fn require_compiler_for(file: &Path) -> Result<Tool> {
    let name = file.display();
    file.metadata().with_context(|| format!("cannot read {name}"))?;
    ensure!(!file.is_dir(), "{name} is a folder with no Cargo.toml");
    compiler_for(file).with_context(|| {
        format!("cannot tell the language of {name}; expected .c, .cpp, .f90, .rs or the like")
    })
}

/// The manifest, if `path` is a cargo project or its manifest.
pub fn cargo_manifest(path: &Path) -> Option<PathBuf> {
    let manifest = if path.is_dir() { path.join("Cargo.toml") } else { path.to_owned() };
    (manifest.ends_with("Cargo.toml") && manifest.is_file()).then_some(manifest)
}

/// The root of a cargo project's workspace, and its target folder.
pub fn cargo_folders(manifest: &Path) -> Result<(PathBuf, PathBuf)> {
    let mut metadata = cargo::plain()?;
    metadata.current_dir(Path::new(".").join(manifest).with_file_name(""));
    metadata.args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: serde_json::Value =
        serde_json::from_slice(&require_success(&mut metadata, "cargo")?)?;
    let path =
        |key: &str| metadata[key].as_str().map(PathBuf::from).context("cargo gave no folder");
    Ok((path("workspace_root")?, path("target_directory")?))
}

/// Makes `cargo` run `subcommand` on a project, from its folder so that its
/// configuration holds, and in release mode unless `flags` choose a profile.
pub fn aim_cargo(cargo: &mut Command, subcommand: &str, manifest: &Path, flags: &[OsString]) {
    cargo.current_dir(Path::new(".").join(manifest).with_file_name(""));
    cargo.arg(subcommand).args(flags);
    let words = Words::of_rustc(flags);
    if !words.has(&["--release", "-r"]) && !words.has_prefix(&["--profile"]) {
        cargo.arg("--release");
    }
}

/// The user's flags for a single file, after the defaults that they leave open.
pub fn with_defaults(tool: Tool, flags: &[OsString]) -> Vec<OsString> {
    let mut defaults: Vec<OsString> = Vec::new();
    if tool == Tool::Rustc {
        let words = Words::of_rustc(flags);
        if !words.has(&["-O"]) && rust_setting(&words, "opt-level").is_none() {
            defaults.push("-Copt-level=3".into());
        }
        if !words.has_prefix(&["--edition"]) {
            defaults.push("--edition=2021".into());
        }
    } else {
        defaults.extend(["-O3".into(), "-Qunused-arguments".into()]);
    }
    [&defaults, flags].concat()
}

/// Keeps flang's `.mod` files out of the user's folder, unless `flags` place them.
pub fn module_flags(tool: Tool, flags: &[OsString], scratch: &Path) -> Vec<OsString> {
    if tool != Tool::Fc || Words::of_clang(flags).has_prefix(&["-J", "-module-dir"]) {
        return Vec::new();
    }
    vec!["-module-dir".into(), scratch.into()]
}

/// This program, as `heddle OPTIONS COMPILER`. A plain build would show nothing, so it is refused.
pub fn with_heddle(tool: Tool, options: &Options) -> Result<Command> {
    require_plugin(&tool.find()?)?;
    let mut command = Command::new(env::current_exe()?);
    command.arg(tool.word()).env(OPTIONS_VARIABLE, options.to_string());
    Ok(command)
}
