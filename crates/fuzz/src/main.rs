//! The command that runs campaigns and replays their failures.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};
use heddle_fuzz::{Campaign, Distribution, Judge, Stopwatch};
use heddle_toolchain::{Heddle, Language};

/// Compare Heddle with the plain compiler, bit for bit, on random programs.
/// With no command, run the long campaign: 10,000 loop nests, 2,000 large bodies and 1,000 Csmith programs
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The first seed
    #[arg(long, global = true, default_value_t = 0)]
    seed: u32,
    /// Write every nest in one language: c, cpp, f90 or rs
    #[arg(long, global = true, value_parser = language)]
    language: Option<Language>,
    /// How many compilers run at once [default: one for each core]
    #[arg(long, global = true)]
    jobs: Option<NonZeroUsize>,
    /// Shrink only so many failures
    #[arg(long, global = true, default_value_t = 10, value_name = "COUNT")]
    shrink: usize,
    /// Where failing programs are saved
    #[arg(long, global = true, default_value = "target/fuzz", value_name = "DIR")]
    failures: PathBuf,
    /// Print what became of every program, with Heddle's verdicts
    #[arg(long, global = true)]
    verbose: bool,
    /// The heddle command [default: the one beside this program]
    #[arg(long, global = true, value_name = "PATH")]
    heddle: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Test so many random loop nests
    Nests { count: u32 },
    /// Test so many random loops with large bodies
    Bodies { count: u32 },
    /// Test so many random loops with parallel marks
    Marks { count: u32 },
    /// Test so many Csmith programs
    Csmith { count: u32 },
    /// Test saved nests or bodies again
    Replay {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Time so many random loop nests against the plain compiler
    Speed {
        count: u32,
        #[command(flatten)]
        timing: Timing,
    },
    /// Time saved nests again
    Retime {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        timing: Timing,
    },
    /// Print the nest of --seed as a file that can be replayed
    Show,
}

#[derive(Args)]
struct Timing {
    /// A command to run the timings under, such as "taskset -c 3"
    #[arg(long, value_name = "WORDS", value_delimiter = ' ')]
    under: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let seed = u64::from(arguments.seed);
    let judge = || Judge::new(Heddle::find(arguments.heddle.clone())?);
    let jobs = arguments.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let stopwatch = |timing: &Timing| {
        Stopwatch::new(Heddle::find(arguments.heddle.clone())?, timing.under.clone())
    };
    let campaign = |count: u32| {
        let Arguments { language, shrink, verbose, .. } = arguments;
        let (seeds, failures) = (seed..seed + u64::from(count), arguments.failures.clone());
        Campaign { seeds, language, jobs, shrink, failures, verbose }
    };
    let run = |kind: fn(&Campaign, &Judge) -> Result<_>, count: u32| -> Result<usize> {
        let summary: heddle_fuzz::Summary = kind(&campaign(count), &judge()?)?;
        println!("{summary}");
        Ok(summary.total().failed)
    };
    let failed = match &arguments.command {
        None => {
            run(Campaign::nests, 10_000)?
                + run(Campaign::bodies, 2_000)?
                + run(Campaign::csmith, 1_000)?
        }
        Some(Command::Nests { count }) => run(Campaign::nests, *count)?,
        Some(Command::Bodies { count }) => run(Campaign::bodies, *count)?,
        Some(Command::Marks { count }) => run(Campaign::marks, *count)?,
        Some(Command::Csmith { count }) => run(Campaign::csmith, *count)?,
        Some(Command::Replay { files }) => {
            let judge = judge()?;
            let replayed = files.iter().map(|file| {
                replay(&judge, file).with_context(|| format!("cannot replay {}", file.display()))
            });
            replayed.sum::<Result<usize>>()?
        }
        Some(Command::Speed { count, timing }) => {
            let distribution = campaign(*count).speed(&stopwatch(timing)?)?;
            println!("{distribution}");
            usize::from(!distribution.is_acceptable())
        }
        Some(Command::Retime { files, timing }) => {
            let (stopwatch, mut distribution) = (stopwatch(timing)?, Distribution::default());
            for file in files {
                stopwatch
                    .retime(file, &mut distribution)
                    .with_context(|| format!("cannot time {}", file.display()))?;
            }
            usize::from(!distribution.is_acceptable())
        }
        Some(Command::Show) => {
            print!("{}", Campaign::show(seed, arguments.language));
            0
        }
    };
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// Returns how many of the file's programs fail.
fn replay(judge: &Judge, file: &Path) -> Result<usize> {
    let outcomes = judge.replay(file)?;
    for outcome in &outcomes {
        match &outcome.failure {
            Some(failure) => println!("{}: {}", file.display(), failure.reason),
            None => println!("{}: {outcome}", file.display()),
        }
    }
    Ok(outcomes.iter().filter(|outcome| outcome.failure.is_some()).count())
}

fn language(extension: &str) -> Result<Language> {
    Language::of(&Path::new("file").with_extension(extension)).context("not c, cpp, f90 or rs")
}
