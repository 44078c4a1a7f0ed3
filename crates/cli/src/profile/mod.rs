//! `heddle profile`: builds a program with `--record-profile`, runs it, and ranks its nests.
//!
//! One build gives both times, since its guards choose the originals under `HEDDLE_PLAIN`.

mod flags;
mod owners;
mod ranking;
mod samples;
mod symbols;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, iter};

use anyhow::{Context, Result};
use heddle_report::{Options, Outcome, Verdict};

pub use self::flags::{adapt, was_built_too_low, why_nothing_was_optimized};
pub use self::ranking::rank;
use crate::explain::{Report, View};
use crate::process::capture;
use crate::{cargo, program, source};

const PLAIN_VARIABLE: &str = "HEDDLE_PLAIN";

/// A short program is run again until it has taken this long. At 250 samples a second, a share
/// then has a standard error of at most 2.6 points.
const ENOUGH: Duration = Duration::from_millis(1500);
const MOST_RUNS: u32 = 50;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    program: program::Arguments,
    /// How often to run the program, with and without Heddle [default: for 1.5 s each]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
}

/// The runs of one kind so far.
#[derive(Default)]
struct Progress {
    is_plain: bool,
    runs: u32,
    time: Duration,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<ExitCode> {
    arguments.program.check()?;
    let scratch = crate::assets::scratch_folder()?;
    eprintln!("building with Heddle");
    let (program, folder) = build(options, &arguments.program, scratch.path())?;
    let verdicts = Verdict::load_all(&folder)?;
    if verdicts.is_empty() {
        eprintln!("heddle: note: {}", why_nothing_was_optimized(&folder));
        arguments.view.print(&Report::default(), false)?;
        return Ok(ExitCode::SUCCESS);
    }

    let has_fast_path = verdicts.iter().any(|it| it.verdict == Outcome::Optimized);
    let plain = has_fast_path.then(|| Progress { is_plain: true, ..Progress::default() });
    let mut kinds: Vec<Progress> = iter::once(Progress::default()).chain(plain).collect();
    let failure = run_in_turns(arguments, &program, &mut kinds)?;
    let report = rank(&folder, kinds[0].runs)?
        .context("the program recorded no profile; it cannot if it is linked statically")?;
    arguments.view.print(&report, false)?;
    if let Some(failure) = failure {
        eprintln!("heddle: error: the program ended with {}", failure.status);
        io::stderr().write_all(&failure.stderr)?;
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the executable, and the folder that its runs write to.
fn build(
    options: &Options,
    arguments: &program::Arguments,
    scratch: &Path,
) -> Result<(PathBuf, PathBuf)> {
    let recording =
        |folder: &Path| Options { record_profile: Some(folder.into()), ..options.clone() };
    let Some(manifest) = arguments.manifest() else {
        let folder = scratch.join("profile");
        fs::create_dir(&folder)?;
        let program = program::build(arguments, Some(&recording(&folder)), &scratch.join("build"))?;
        return Ok((program, folder));
    };
    // The folder is part of the build, so it must stay for cargo to keep the dependencies.
    let target = source::cargo_folders(&manifest)?.1.join("heddle-profile");
    let folder = target.join("profile");
    fs::create_dir_all(&folder)?;
    let mut cargo = cargo::command(&recording(&folder))?;
    cargo.env("CARGO_TARGET_DIR", &target);
    let program = program::build_project(cargo, &manifest, &arguments.flags)?;
    samples::files_in(&folder)?.iter().try_for_each(fs::remove_file)?;
    Ok((program, folder))
}

/// Stops at the first run that fails, and returns it.
fn run_in_turns(
    arguments: &Arguments,
    program: &Path,
    kinds: &mut [Progress],
) -> Result<Option<Output>> {
    let is_done = |kind: &Progress| match arguments.runs {
        Some(runs) => kind.runs >= runs,
        None => kind.time >= ENOUGH || kind.runs >= MOST_RUNS,
    };
    while let Some(kind) = kinds.iter_mut().filter(|it| !is_done(it)).min_by_key(|it| it.runs) {
        if kind.runs == 0 {
            eprintln!("running {}", if kind.is_plain { "the original loops" } else { "it" });
        }
        let mut command = arguments.program.command(program)?;
        command.env(PLAIN_VARIABLE, if kind.is_plain { "1" } else { "0" });
        let start = Instant::now();
        let output = capture(command.stdout(Stdio::null()))?;
        (kind.runs, kind.time) = (kind.runs + 1, kind.time + start.elapsed());
        if !output.status.success() {
            return Ok(Some(output));
        }
    }
    Ok(None)
}
