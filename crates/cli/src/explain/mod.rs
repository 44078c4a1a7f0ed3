//! `heddle explain`: one verdict a source nest, as text, JSON or HTML.

mod collect;
mod database;
mod html;
mod picture;
mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::Result;
use heddle_report::{Options, Outcome, Verdict};

#[derive(clap::Args)]
pub struct Arguments {
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Source files, a cargo project, a compile_commands.json, or a folder from --save-verdicts
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Flags for the compiler [default: -O3], or for `cargo build` [default: --release]
    #[arg(value_name = "FLAGS", last = true)]
    flags: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<ExitCode> {
    let collected = collect::verdicts(options, &arguments.files, &arguments.flags)?;
    let verdicts = one_a_nest(collected.verdicts)?;
    if verdicts.is_empty() && collected.failures == 0 {
        eprintln!(
            "heddle: note: no loop reached Heddle; it sees them at -O2 and -O3 only, \
             and in generic or inline functions only where they are used"
        );
    }
    let report = match arguments.format {
        Format::Text => text::render(&verdicts),
        Format::Json => serde_json::to_string_pretty(&verdicts)? + "\n",
        Format::Html => html::render(&verdicts)?,
    };
    io::stdout().write_all(report.as_bytes())?;
    if collected.failures > 0 {
        eprintln!("heddle: error: {} of the inputs did not compile", collected.failures);
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Inlining and templates compile a nest many times. The best verdict stands for all.
fn one_a_nest(mut verdicts: Vec<Verdict>) -> Result<Vec<Verdict>> {
    let here = env::current_dir()?;
    for verdict in &mut verdicts {
        let file = fs::canonicalize(&verdict.file).unwrap_or_else(|_| verdict.file.clone().into());
        verdict.file = file.strip_prefix(&here).unwrap_or(&file).display().to_string();
    }
    // Without lines, only the function tells nests apart.
    let nest =
        |it: &Verdict| (it.file.clone(), it.line, (it.line == 0).then(|| it.function.clone()));
    verdicts.sort_by_cached_key(|verdict| (nest(verdict), verdict.verdict));
    let nests = verdicts.chunk_by(|a, b| nest(a) == nest(b)).map(|copies| {
        let mut best = copies[0].clone();
        if best.verdict == Outcome::Optimized
            && let Some(other) = copies.iter().find(|copy| copy.verdict != Outcome::Optimized)
        {
            best.reason += &format!(" (another compiled copy was {})", other.message());
        }
        best
    });
    Ok(nests.collect())
}

/// A source file for display; empty if it is gone.
fn read_source(file: &str) -> String {
    let bytes = Path::new(file).is_file().then(|| fs::read(file).unwrap_or_default());
    let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// `3 nests: 1 optimized, 2 unchanged, 0 rejected`
fn summary(verdicts: &[Verdict]) -> String {
    let counts = [Outcome::Optimized, Outcome::Unchanged, Outcome::Rejected].map(|outcome| {
        format!("{} {outcome}", verdicts.iter().filter(|it| it.verdict == outcome).count())
    });
    let noun = if verdicts.len() == 1 { "nest" } else { "nests" };
    format!("{} {noun}: {}", verdicts.len(), counts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_nest_share_the_best_verdict() {
        let copy = |line, verdict, reason: &str| Verdict {
            file: "absent.c".into(),
            line,
            verdict,
            reason: reason.into(),
            ..Verdict::default()
        };
        let nests = one_a_nest(vec![
            copy(9, Outcome::Rejected, "a call"),
            copy(3, Outcome::Unchanged, "too small"),
            copy(3, Outcome::Optimized, "tiled"),
            copy(9, Outcome::Rejected, "a call"),
        ]);
        let merged = "tiled (another compiled copy was unchanged: too small)";
        let expected = [copy(3, Outcome::Optimized, merged), copy(9, Outcome::Rejected, "a call")];
        assert_eq!(nests.unwrap(), expected);
    }
}
