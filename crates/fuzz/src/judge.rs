//! Builds a case with and without Heddle, and has `driver.c` compare the two.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use heddle_report::Verdict;
use heddle_toolchain::{Heddle, Language, limited, run};
use tempfile::TempDir;

use crate::bodies::Bodies;
use crate::case::Case;
use crate::mechanisms;
use crate::settings::{AARCH64, Settings};

pub(crate) const LIMIT_SECONDS: u32 = 600;
const DRIVER: &str = include_str!("driver.c");

/// Compares Heddle with the plain compiler.
pub struct Judge {
    pub(crate) heddle: Heddle,
    home: TempDir,
}

/// What became of one program.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Its function's name.
    pub name: String,
    /// In how many runs the two builds agreed.
    pub compared: usize,
    /// Whether Heddle's build of its file succeeded.
    pub is_built: bool,
    /// Whether it has optimized code, run or not.
    pub optimized: bool,
    /// The mechanisms of the optimized code that ran.
    pub ran: BTreeSet<&'static str>,
    /// Heddle's verdicts on its own nests.
    pub verdicts: Vec<Verdict>,
    /// The first thing that went wrong.
    pub failure: Option<Failure>,
}

/// A fault of Heddle's.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Its kind, a colon and the details.
    pub reason: String,
    /// The run that shows it, unless the build itself failed.
    pub run: Option<String>,
}

impl Outcome {
    /// Whether one of its own nests ran reordered, vectorized or threaded.
    pub fn is_fast(&self) -> bool {
        !self.ran.is_empty()
    }

    /// A program that was built. Without `--force`, only a verdict shows a panic in the plugin.
    pub(crate) fn new<'a>(name: &str, verdicts: impl Iterator<Item = &'a Verdict>) -> Outcome {
        let verdicts: Vec<Verdict> = verdicts.cloned().collect();
        let bug = verdicts.iter().find(|own| own.reason.starts_with("internal error"));
        Outcome {
            name: name.to_owned(),
            is_built: true,
            optimized: verdicts.iter().any(is_optimized),
            failure: bug.map(|bug| Failure::of_build(&bug.reason)),
            verdicts,
            ..Outcome::default()
        }
    }

    /// Takes note of `line` if `--count-runs` printed it.
    pub(crate) fn count(&mut self, line: &str) {
        if let Some(versions) = line.strip_prefix("  versions: ").filter(|_| self.is_fast()) {
            self.ran.extend(mechanisms::widths(versions));
        }
        let Some((place, counts)) = line.split_once(": fast ") else { return };
        let is_named = |own: &&Verdict| place.ends_with(&format!(":{}", own.line));
        if let Some(own) = self.verdicts.iter().filter(is_named).find(|own| is_optimized(own))
            && !counts.starts_with("0,")
        {
            self.ran.extend(mechanisms::of(own));
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = if self.is_fast() { "a fast path ran" } else { "no fast path ran" };
        write!(f, "{} runs agree; {path}", self.compared)
    }
}

impl Failure {
    pub(crate) fn kind(&self) -> &str {
        self.reason.split(':').next().unwrap_or_default()
    }

    pub(crate) fn of_build(message: &str) -> Failure {
        Failure { reason: format!("the build failed: {message}"), run: None }
    }
}

impl Judge {
    /// Builds the driver.
    pub fn new(heddle: Heddle) -> Result<Judge> {
        Ok(Judge { heddle, home: build_driver(DRIVER)? })
    }

    /// Tests a saved failure again.
    pub fn replay(&self, file: &Path) -> Result<Vec<Outcome>> {
        match Bodies::read(file)? {
            Some(bodies) => bodies.test(self),
            None => self.test(&Case::read(file)?),
        }
    }

    /// One outcome for each program, or a single one if Heddle's build fails.
    /// An error is no fault of Heddle's.
    pub fn test(&self, case: &Case) -> Result<Vec<Outcome>> {
        let Settings { language, options, threads, .. } = &case.settings;
        let scratch = TempDir::new()?;
        let folder = scratch.path();
        std::fs::write(folder.join("case").with_extension(language.extension()), &case.source)?;
        std::fs::create_dir(folder.join("verdicts"))?;
        std::fs::write(folder.join("runs"), case.runs.join("\n"))?;

        let options: Vec<&str> = options
            .iter()
            .map(String::as_str)
            .chain(["--count-runs", "--save-verdicts", "verdicts"])
            .collect();
        let built = build(
            self.heddle.compiler(*language, &options, LIMIT_SECONDS),
            case,
            folder,
            "heddle.so",
        );
        build(language.plain_compiler(LIMIT_SECONDS), case, folder, "plain.so")
            .context("the plain compiler refuses the file")?;
        if let Some(failure) = complaint(built) {
            return Ok(vec![Outcome { failure: Some(failure), ..Outcome::default() }]);
        }

        let emulated = case
            .settings
            .has(AARCH64)
            .then(|| build_driver_with(DRIVER, &[AARCH64, "-fuse-ld=lld"]));
        let emulated = emulated.transpose()?;
        let mut driver = limited(self.home.path().join("driver"), LIMIT_SECONDS);
        if let Some(home) = &emulated {
            driver = limited("qemu-aarch64", LIMIT_SECONDS);
            driver.args(["-L", "/usr/aarch64-linux-gnu"]).arg(home.path().join("driver"));
        }
        driver.args(["./plain.so", "./heddle.so", "runs"]).current_dir(folder);
        driver.arg(if case.settings.defines_errno() { "errno" } else { "no-errno" });
        driver.args(processor_words(&folder.join("heddle.so"))?);
        driver.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        let report = run(&mut driver).context("the driver failed")?.stderr;
        Ok(outcomes(&report, case, &Verdict::load_all(&folder.join("verdicts"))?))
    }
}

fn is_optimized(verdict: &Verdict) -> bool {
    verdict.verdict == heddle_report::Outcome::Optimized
}

/// The offsets at which a library keeps what it has learnt of the processor. The driver writes
/// there, and so runs each version on one machine.
fn processor_words(library: &Path) -> Result<Vec<String>> {
    let symbols = run(limited("llvm-nm-22", LIMIT_SECONDS).arg(library))?.stdout;
    let words = symbols.lines().filter(|line| line.contains(" heddle.processor.known"));
    Ok(words.filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect())
}

/// A folder with the program `driver`, built from `source`.
pub(crate) fn build_driver(source: &str) -> Result<TempDir> {
    build_driver_with(source, &[])
}

fn build_driver_with(source: &str, flags: &[&str]) -> Result<TempDir> {
    let home = TempDir::new()?;
    std::fs::write(home.path().join("driver.c"), source)?;
    std::fs::write(home.path().join("runs.h"), include_str!("runs.h"))?;
    let mut compiler = Language::C.plain_compiler(LIMIT_SECONDS);
    run(compiler
        .args(flags)
        .args(["-O2", "-rdynamic", "driver.c", "-lm", "-o", "driver"])
        .current_dir(&home))
    .context("cannot build the driver")?;
    Ok(home)
}

/// The verdicts on the kernel that the function `name` calls.
pub(crate) fn verdicts_of<'a>(
    name: &str,
    verdicts: &'a [Verdict],
) -> impl Iterator<Item = &'a Verdict> + use<'a> {
    let kernel = name.replacen('p', "kernel", 1);
    verdicts.iter().filter(move |verdict| {
        let mut rests = verdict.function.split(&kernel).skip(1);
        rests.any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    })
}

/// Without `--force` a crash is only a warning, and the build goes on without the plugin.
pub(crate) fn complaint(messages: Result<String>) -> Option<Failure> {
    match messages {
        Ok(messages) => messages.contains("heddle: warning").then(|| Failure::of_build(&messages)),
        Err(error) => Some(Failure::of_build(&format!("{error:#}"))),
    }
}

/// Returns the compiler's messages.
pub(crate) fn build(
    mut compiler: Command,
    case: &Case,
    folder: &Path,
    library: &str,
) -> Result<String> {
    let Settings { language, flags, .. } = &case.settings;
    compiler.args(flags).arg(Path::new("case").with_extension(language.extension()));
    compiler.args::<_, &&str>(match language {
        Language::Rust => &["--crate-type=cdylib"][..],
        _ => &["-shared", "-fPIC", "-w", "-lm"],
    });
    Ok(run(compiler.args(["-o", library]).current_dir(folder))?.stderr)
}

fn outcomes(report: &str, case: &Case, verdicts: &[Verdict]) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for line in report.lines() {
        let (word, rest) = line.split_once(' ').unwrap_or_default();
        if word == "program" {
            outcomes.push(Outcome::new(rest, verdicts_of(rest, verdicts)));
        }
        let Some(outcome) = outcomes.last_mut() else { continue };
        match word {
            "compared" => outcome.compared = rest.parse().unwrap_or(0),
            "failed" => {
                let (line, reason) = rest.split_once(' ').unwrap_or_default();
                let run = line.parse().ok().and_then(|line: usize| case.runs.get(line)).cloned();
                outcome.failure.get_or_insert(Failure { reason: reason.to_owned(), run });
            }
            // Each program has its own process, so only its own nests have counts above zero.
            _ => outcome.count(line),
        }
    }
    outcomes
}
