//! `heddle explain`: one verdict a source nest, as text, JSON or HTML.

mod collect;
pub mod copies;
mod database;
mod html;
mod picture;
mod report;
mod text;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use heddle_report::{Options, Verdict};

pub use self::copies::shown_path;
pub use self::report::{Callee, Nest, Refusal, Report, Timing, Total, Version};
use crate::profile;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    view: View,
    /// Source files, a cargo project, a compile_commands.json, or a folder from --save-verdicts
    /// or --record-profile
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Flags for the compiler [default: -O3], or for `cargo build` [default: --release]
    #[arg(value_name = "FLAGS", last = true)]
    flags: Vec<OsString>,
}

/// How a report is printed.
#[derive(clap::Args)]
pub struct View {
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also show single loops, dependencies' code, and nests that take little time
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<ExitCode> {
    if let [folder] = &arguments.files[..]
        && folder.is_dir()
        && let Some(report) = profile::rank(folder, 1)?
    {
        arguments.view.print(&report, true)?;
        return Ok(ExitCode::SUCCESS);
    }
    let collected = collect::verdicts(options, &arguments.files, &arguments.flags)?;
    if collected.verdicts.is_empty() && collected.failures == 0 {
        eprintln!("heddle: note: {}", profile::why_nothing_was_optimized(&arguments.files[0]));
    }
    arguments.view.print(&one_a_nest(collected.verdicts), true)?;
    if collected.failures > 0 {
        eprintln!("heddle: error: {} of the inputs did not compile", collected.failures);
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

impl View {
    /// As text, each nest's source, loops and guard are printed only if `has_details`.
    pub fn print(&self, report: &Report, has_details: bool) -> Result<()> {
        let text = match self.format {
            Format::Text => text::render(report, self.all, has_details)?,
            Format::Json => serde_json::to_string_pretty(&report.nests)? + "\n",
            Format::Html => html::render(report, self.all)?,
        };
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}

fn one_a_nest(mut verdicts: Vec<Verdict>) -> Report {
    let groups = copies::group(&mut verdicts);
    let speakers = groups.iter().map(|group| copies::speaker(&verdicts, group, |_| 0.0));
    Report { nests: speakers.map(|verdict| Nest { verdict, timing: None }).collect(), total: None }
}

/// A source file for display; empty if it is gone.
fn read_source(file: &str) -> String {
    let bytes = Path::new(file).is_file().then(|| fs::read(file).unwrap_or_default());
    let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
