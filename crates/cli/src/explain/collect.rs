//! Compiles the inputs of `explain`, leaving the user's own build products alone.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result};
use heddle_report::{Options, Verdict, is_library_file};

use super::database;
use crate::compile::{EXPLAINING_VARIABLE, Words, joined};
use crate::process::{capture, require_success};
use crate::toolchain::Tool;
use crate::{cargo, profile, source};

/// What the inputs gave.
#[derive(Default)]
pub struct Collected {
    pub verdicts: Vec<Verdict>,
    /// The number of files that did not compile. Their errors have been printed.
    pub failures: usize,
}

pub fn verdicts(options: &Options, inputs: &[PathBuf], flags: &[OsString]) -> Result<Collected> {
    let scratch = crate::assets::scratch_folder()?;
    let scratch = scratch.path();
    let saved = scratch.join("verdicts");
    fs::create_dir(&saved)?;
    let options = &Options { save_verdicts: Some(saved.clone()), ..options.clone() };

    let mut collected = Collected::default();
    for input in inputs {
        if let Some(manifest) = source::cargo_manifest(input) {
            collected.verdicts.extend(of_project(options, &manifest, flags)?);
        } else if let Some(path) = database::find(input) {
            let mut jobs = Vec::new();
            for entry in database::read(&path)? {
                let flags = [&entry.arguments, flags].concat();
                let mut job = clang_job(entry.tool, options, &flags, scratch)?;
                job.current_dir(&entry.directory);
                jobs.push(job);
            }
            collected.failures += count_failures(jobs);
        } else if input.is_dir() {
            let saved = Verdict::load_all(input)
                .ok()
                .filter(|saved| !saved.is_empty() || profile::was_built_too_low(input));
            collected.verdicts.extend(saved.with_context(|| {
                let folder = input.display();
                format!("{folder} has no Cargo.toml, compile_commands.json or saved verdicts")
            })?);
        } else {
            collected.failures += count_failures(vec![file_job(options, input, flags, scratch)?]);
        }
    }
    collected.verdicts.extend(Verdict::load_all(&saved)?);
    collected.verdicts.retain(|it| !is_library_file(&it.file));
    Ok(collected)
}

fn file_job(options: &Options, file: &Path, flags: &[OsString], scratch: &Path) -> Result<Command> {
    if file.extension().is_some_and(|ending| ending == "pyx") {
        let (translated, needed) = crate::cython::translate(file, scratch)?;
        return file_job(options, &translated, &[&needed, flags].concat(), scratch);
    }
    let tool = source::require_compiler_for(file)?;
    let mut flags = source::with_defaults(tool, flags);
    flags.push(file.into());
    if tool != Tool::Rustc {
        return clang_job(tool, options, &flags, scratch);
    }
    let words = Words::of_rustc(&flags);
    let is_program = String::from_utf8_lossy(&fs::read(file)?).contains("fn main");
    let mut job = source::with_heddle(tool, options)?;
    job.args(&flags).args(["-Cdebuginfo=2", "--cap-lints=allow"]).env(EXPLAINING_VARIABLE, "1");
    job.args(
        (!is_program && !words.has_prefix(&["--crate-type", "--test"]))
            .then_some("--crate-type=lib"),
    );
    job.arg(joined("--out-dir=", scratch));
    Ok(job)
}

/// Debug information gives the user's names. Without LTO the loops are optimized in this step.
fn clang_job(tool: Tool, options: &Options, flags: &[OsString], scratch: &Path) -> Result<Command> {
    let mut job = source::with_heddle(tool, options)?;
    job.args(flags).args(source::module_flags(tool, flags, scratch));
    job.args(["-g", "-w", "-Qunused-arguments", "-S", "-emit-llvm", "-o", "-"]);
    job.args(Words::of_clang(flags).has_prefix(&["-flto"]).then_some("-fno-lto"));
    // Otherwise a class's members are described only in the file that has its constructor.
    job.args((tool != Tool::Fc).then_some("-fstandalone-debug"));
    Ok(job)
}

/// Runs `jobs` on all processors.
fn count_failures(jobs: Vec<Command>) -> usize {
    let workers = thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter());
    let next = || jobs.lock().ok()?.next();
    let fails = |mut job: Command| {
        let ran = capture(job.stdout(Stdio::null()).stderr(Stdio::inherit()));
        !ran.inspect_err(|error| eprintln!("heddle: error: {error:#}"))
            .is_ok_and(|output| output.status.success())
    };
    thread::scope(|scope| {
        let work = || std::iter::from_fn(next).map(fails).filter(|&failed| failed).count();
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().unwrap_or(1)).sum()
    })
}

/// Builds in a folder of its own under `target`, where the dependencies stay for next time.
fn of_project(options: &Options, manifest: &Path, flags: &[OsString]) -> Result<Vec<Verdict>> {
    let (root, target) = source::cargo_folders(manifest)?;
    let target = target.join("heddle-explain");

    let saved = target.join("verdicts");
    let options = Options { save_verdicts: Some(saved.clone()), ..options.clone() };
    let cargo = |subcommand, flags: &[OsString]| -> Result<()> {
        let mut cargo = cargo::command(&options)?;
        source::aim_cargo(&mut cargo, subcommand, manifest, flags);
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_PROFILE_RELEASE_DEBUG", "2");
        require_success(cargo.env(EXPLAINING_VARIABLE, "1"), "cargo").map(drop)
    };
    if saved.exists() {
        // Cargo would skip the crates that are fresh, and they would give no verdicts.
        let words = Words::of_rustc(flags);
        let mut chosen = vec!["--workspace".into(), "--quiet".into()];
        for flag in ["--profile", "--target"] {
            chosen.extend(words.values(&[flag]).map(|value| format!("{flag}={value}").into()));
        }
        cargo("clean", &chosen)?;
        fs::remove_dir_all(&saved)?;
    }
    cargo("build", flags)?;
    fs::create_dir_all(&saved)?;
    let mut verdicts = Verdict::load_all(&saved)?;
    verdicts.retain(|verdict| Path::new(&verdict.file).starts_with(&root));
    Ok(verdicts)
}
