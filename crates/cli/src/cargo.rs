//! `heddle cargo`: cargo, with this program standing in for rustc.
//!
//! Only `RUSTC` is set, so the user's flags, wrappers and configuration hold.
//! Cargo keys its artifacts on the text of `rustc -vV`. The stand-in adds a line
//! with Heddle's version and options, so each setting has artifacts of its own.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use heddle_report::{OPTIONS_VARIABLE, Options};

use crate::process::{capture, relay};
use crate::toolchain::{Tool, find_program};
use crate::{assets, compile};

/// sccache hashes every variable that starts with `CARGO_`.
const STAMP_VARIABLE: &str = "CARGO_HEDDLE_STAMP";

/// The start of the name of the folder that holds the stand-in.
const STAND_IN_FOLDER: &str = "heddle-for-cargo-";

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
    cargo.env("RUSTC", stand_in()?);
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

/// A link to this program. It is named `rustc`, since wrappers go by the name.
fn stand_in() -> Result<PathBuf> {
    let heddle = env::current_exe()?;
    let folder = format!("{STAND_IN_FOLDER}{:016x}", assets::hash(&heddle));
    let folder = assets::cache_folder()?.join(folder);
    fs::create_dir_all(&folder)?;
    let link = folder.join("rustc");
    match symlink(heddle, &link) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(error).with_context(|| format!("cannot create {}", link.display()))
        }
        _ => Ok(link),
    }
}
