//! `heddle cargo`: cargo, with this program standing in for rustc.
//!
//! Only the compilers are set, so the user's flags, wrappers and configuration hold.
//! Cargo keys its artifacts on the text of `rustc -vV`. The stand-in adds a line
//! with Heddle's version and options, so each setting has artifacts of its own.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use heddle_report::{OPTIONS_VARIABLE, Options};

use crate::compile::Words;
use crate::process::{become_command, capture, relay};
use crate::toolchain::{Tool, find_program};
use crate::{assets, compile};

/// sccache hashes every variable that starts with `CARGO_`.
const STAMP_VARIABLE: &str = "CARGO_HEDDLE_STAMP";

/// The start of the name of the folder that holds the stand-in.
const STAND_IN_FOLDER: &str = "heddle-for-cargo-";

/// For the compilers of cargo's cc crate: the variable that names one, and the default.
const C_COMPILERS: [(Tool, &str, &str); 2] = [(Tool::Cc, "CC", "cc"), (Tool::Cxx, "CXX", "c++")];

/// Cargo without Heddle.
pub fn plain() -> Result<Command> {
    let cargo = find_program("cargo".as_ref());
    let mut cargo = Command::new(cargo.context("found no cargo; install Rust with rustup")?);
    cargo.envs(env::var_os(Tool::Rustc.variable()).map(|rustc| ("RUSTC", rustc)));
    Ok(cargo)
}

/// Cargo with Heddle.
pub fn command(options: &Options) -> Result<Command> {
    let mut cargo = plain()?;
    let chosen = env::var_os("RUSTC").filter(|rustc| !is_stand_in(Path::new(rustc)));
    if env::var_os(Tool::Rustc.variable()).is_none() {
        cargo.envs(chosen.map(|rustc| (Tool::Rustc.variable(), rustc)));
    }
    cargo.env("RUSTC", stand_in("rustc")?);
    for (tool, variable, _) in C_COMPILERS {
        // The cc crate reads this one only where it does not cross-compile.
        let for_host = format!("HOST_{variable}");
        let is_chosen = env::var_os(variable).is_some() || env::var_os(&for_host).is_some();
        if !is_chosen && tool.find().and_then(|found| compile::require_plugin(&found)).is_ok() {
            cargo.env(for_host, stand_in(&format!("heddle-{}", tool.word()))?);
        }
    }
    cargo.env(compile::BUILD_VARIABLE, format!("{:?}", SystemTime::now()));
    cargo.env(OPTIONS_VARIABLE, options.to_string());
    cargo.env(STAMP_VARIABLE, stamp(options));
    // Cargo would remember `rustc -vV` across changes of the options.
    cargo.env("CARGO_CACHE_RUSTC_INFO", "0");
    Ok(cargo)
}

/// Whether `program` is the link that [`command`] gives to cargo.
pub fn is_stand_in(program: &Path) -> bool {
    let folder = program.parent().and_then(Path::file_name);
    folder.is_some_and(|name| name.to_string_lossy().starts_with(STAND_IN_FOLDER))
}

/// Answers one of cargo's calls to rustc.
pub fn run_as_rustc(options: &Options, arguments: Vec<OsString>) -> Result<ExitCode> {
    match arguments.first().and_then(|word| word.to_str()) {
        // sccache takes a rustc that accepts this for rustup, and goes round it.
        Some(word) if word.starts_with('+') => bail!("write `heddle cargo {word} ...` instead"),
        Some("-vV") => {
            let mut version = capture(Tool::Rustc.find()?.command().args(arguments))?;
            writeln!(version.stdout, "heddle: {}", stamp(options))?;
            relay(&version)
        }
        _ => compile::run(Tool::Rustc, options, arguments),
    }
}

/// Answers a build script's call to a C or C++ compiler.
pub fn run_as_c_compiler(tool: Tool, arguments: Vec<OsString>) -> Result<ExitCode> {
    let entry = C_COMPILERS.into_iter().find(|entry| entry.0 == tool);
    let (_, variable, default) = entry.context("cargo has no stand-in for this compiler")?;
    // Only now does a choice in the `[env]` of cargo's configuration show.
    let chosen = env::var(variable).unwrap_or_default();
    let chosen: Vec<&str> = chosen.split_whitespace().collect();
    if let Some((program, flags)) = chosen.split_first().filter(|it| !is_stand_in(it.0.as_ref())) {
        return become_command(Command::new(program).args(flags).args(arguments));
    }
    let mut heddle = Command::new(env::current_exe()?);
    let first = capture(heddle.arg(tool.word()).args(&arguments).stdin(Stdio::inherit()))?;
    if first.status.success() || !Words::of_clang(&arguments).has(&["-c"]) {
        return relay(&first);
    }
    // The crate was written for the system's compiler, which may accept what clang does not.
    let arguments = arguments.iter().filter(|it| !it.as_encoded_bytes().starts_with(b"--target="));
    match capture(Command::new(default).args(arguments)) {
        Ok(second) if second.status.success() => {
            eprintln!(
                "heddle: warning: clang refuses this step, so `{default}` did it without Heddle"
            );
            relay(&second)
        }
        _ => relay(&first),
    }
}

/// Changes whenever Heddle would compile the same crate differently.
fn stamp(options: &Options) -> String {
    let entries = options.import_jscop.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut imports: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
        .map(|(name, file)| (name, file.mtime(), file.mtime_nsec()))
        .collect();
    imports.sort();
    format!("{} {:016x}", assets::version(), assets::hash((options.to_string(), imports)))
}

/// A link to this program. Wrappers of rustc go by its `name`.
fn stand_in(name: &str) -> Result<PathBuf> {
    let heddle = env::current_exe()?;
    let folder = format!("{STAND_IN_FOLDER}{:016x}", assets::hash(&heddle));
    let folder = assets::cache_folder()?.join(folder);
    let link = folder.join(name);
    if !fs::read_link(&link).is_ok_and(|target| target == heddle) {
        // Another build may be using the link, so it is replaced in one step.
        let draft = link.with_extension(std::process::id().to_string());
        fs::create_dir_all(&folder)
            .and_then(|()| symlink(&heddle, &draft))
            .and_then(|()| fs::rename(&draft, &link))
            .with_context(|| format!("cannot create {}", link.display()))?;
    }
    Ok(link)
}
