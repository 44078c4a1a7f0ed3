//! Compiles through ccache, sccache or distcc.
//!
//! These see arguments but no environment. So they are given the single-word
//! compiler and a *stamp*: one argument that holds Heddle's version, the real
//! compiler's fingerprint and the options. It enters their cache keys, travels
//! to their workers, and is taken off again by the `heddle-cc` that they run.
//!
//! A cache that the user put in front of Heddle gets no stamp. It hashes the
//! preprocessed text, so the same facts go there.

use std::ffi::OsString;
use std::os::unix::process::parent_id;
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use heddle_report::Options;

use super::Words;
use crate::assets::{self, Assets};
use crate::toolchain::{Compiler, LLVM, Tool};

const LAUNCHER_VARIABLE: &str = "HEDDLE_LAUNCHER";
const STAMP: &str = "-fheddle=";

/// The command that runs this compilation through the user's launcher, if it should.
pub fn command(
    compiler: &Compiler,
    options: &Options,
    arguments: &[OsString],
) -> Result<Option<Command>> {
    let Some(launcher) = env::var_os(LAUNCHER_VARIABLE).filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    // A launcher knows nothing of the files that the plugin reads or writes.
    if compiler.tool == Tool::Fc
        || options.has_folders()
        || !Words::of_clang(arguments).has(&["-c"])
    {
        return Ok(None);
    }
    let (version, fingerprint) = (assets::version(), compiler.fingerprint()?);
    let program = env::current_exe()?;
    let own_folder = program.with_file_name("");
    // `heddle-19` has `heddle-cc-19` beside it.
    let suffix = Some(format!("-{LLVM}")).filter(|it| program.ends_with(format!("heddle{it}")));
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([own_folder].into_iter().chain(env::split_paths(&path)))?;

    let mut command = Command::new(launcher);
    // A bare name, so that a worker looks for its own copy.
    command.arg(format!("heddle-{}{}", compiler.tool.word(), suffix.unwrap_or_default()));
    command.arg(format!("{STAMP}{version}:{fingerprint:x}:{options}"));
    command.args(arguments);
    command.env("PATH", path).env_remove(LAUNCHER_VARIABLE);
    Ok(Some(command))
}

/// Flags for a preprocessor run that a launcher in front of Heddle asks for.
pub fn flags_for_caller(
    compiler: &Compiler,
    options: &Options,
    arguments: &[OsString],
) -> Result<Vec<OsString>> {
    if compiler.tool == Tool::Fc || !Words::of_clang(arguments).has(&["-E"]) {
        return Ok(Vec::new());
    }
    let caller = fs::read_link(format!("/proc/{}/exe", parent_id())).unwrap_or_default();
    if caller.ends_with("distcc") {
        ensure!(
            *options == Options::default(),
            "distcc does not carry Heddle's options to its workers; \
             take it out of the compiler's command, and set {LAUNCHER_VARIABLE}=distcc"
        );
    }
    if !caller.ends_with("ccache") && !caller.ends_with("sccache") {
        return Ok(Vec::new());
    }
    // A hit would neither read nor write the plugin's files, so there must be none.
    let unique = options.has_folders().then(SystemTime::now);
    let facts = (assets::version(), compiler.fingerprint()?, options.to_string(), unique);
    let key = format!("-DHEDDLE_CACHE_KEY=\"heddle key_{:x}\"", assets::hash(facts));
    Ok(vec![key.into(), "-include".into(), Assets::unpack()?.cache_key_header().into()])
}

/// Removes the stamp from `arguments`, and returns its options.
pub fn take_stamp(arguments: &mut Vec<OsString>) -> Result<Option<Options>> {
    let is_stamp = |word: &OsString| word.as_encoded_bytes().starts_with(STAMP.as_bytes());
    let Some(position) = arguments.iter().position(is_stamp) else {
        return Ok(None);
    };
    let stamp = arguments.remove(position);
    let stamp = stamp.to_string_lossy();
    let mut fields = stamp[STAMP.len()..].splitn(3, ':');
    let (wanted, options) = (fields.next().unwrap_or_default(), fields.nth(1));
    let options = options.with_context(|| format!("`{stamp}` was not written by Heddle"))?;
    let ours = assets::version();
    ensure!(
        wanted == ours,
        "this job is for Heddle {wanted}, and this machine has {ours}; install the same build on both"
    );
    Ok(Some(Options::parse(options)?))
}
