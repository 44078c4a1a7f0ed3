//! Times random programs against the plain compiler, to find those that Heddle slows down.

mod distribution;
mod shapes;

use std::path::Path;

use anyhow::{Context, Result};
use heddle_report::Verdict;
use heddle_toolchain::{Heddle, Language, limited, run};
use tempfile::TempDir;

use crate::campaign::{Campaign, PROGRAMS_A_FILE};
use crate::case::Case;
use crate::judge::{Failure, LIMIT_SECONDS, build, build_driver, verdicts_of};
use crate::program::Program;
use crate::random::Random;
use crate::settings::{Settings, processors};
use crate::{shrink, source};
pub use distribution::Distribution;
use distribution::LOSS;
use shapes::Shape;

/// Each attempt to shrink a loss is two compiler runs and a timing.
const MOST_ATTEMPTS: usize = 40;

/// Times Heddle's build of a case against the plain compiler's.
pub struct Stopwatch {
    heddle: Heddle,
    home: TempDir,
    /// The command that the timings run under.
    under: Vec<String>,
}

/// One call of one program.
struct Timing {
    /// Its place among the runs of the case.
    run: usize,
    plain_seconds: f64,
    speedup: f64,
}

impl Campaign {
    /// Times random loop nests, one after the other, and saves those that lose.
    pub fn speed(&self, stopwatch: &Stopwatch) -> Result<Distribution> {
        let (mut distribution, mut losses) = (Distribution::default(), 0);
        let seeds: Vec<u64> = self.seeds.clone().collect();
        for seeds in seeds.chunk_by(|a, b| a / PROGRAMS_A_FILE == b / PROGRAMS_A_FILE) {
            let settings = as_users_build(seeds[0] / PROGRAMS_A_FILE, self.language);
            let programs: Vec<Program> =
                seeds.iter().map(|&seed| Program::generate(seed, settings.language)).collect();
            let calls: Vec<(&Program, Shape)> = programs
                .iter()
                .flat_map(|program| Shape::all(program).into_iter().map(move |it| (program, it)))
                .collect();
            let case = case(&settings, &programs, &calls);
            let (timings, verdicts) = stopwatch.time(&case)?;
            distribution.speedups.extend(timings.iter().map(|timing| timing.speedup));
            for own in timings.chunk_by(|a, b| calls[a.run].0 == calls[b.run].0) {
                let worst = own.iter().min_by(|a, b| a.speedup.total_cmp(&b.speedup));
                let worst = worst.expect("a chunk is not empty");
                let (program, shape) = calls[worst.run];
                if self.verbose || worst.speedup < LOSS {
                    println!(
                        "p{} ({}, {})",
                        program.seed,
                        program.family,
                        settings.flags.join(" ")
                    );
                    print_timings(&case, own, &verdicts);
                }
                if worst.speedup < LOSS {
                    losses += 1;
                    let attempts = if losses <= self.shrink { MOST_ATTEMPTS } else { 0 };
                    let small = stopwatch.shrink(&settings, program, shape, attempts);
                    self.save_loss(&settings, &small, shape, worst.speedup)?;
                }
            }
        }
        Ok(distribution)
    }

    fn save_loss(
        &self,
        settings: &Settings,
        program: &Program,
        shape: Shape,
        speedup: f64,
    ) -> Result<()> {
        let reason = format!("a slowdown: {speedup:.2}x before it was made small");
        let name = format!("slow{}.{}", program.seed, settings.language.extension());
        let text = alone(settings, program, shape).saved(&reason);
        self.save(&name, &text, &Failure { reason, run: None })
    }
}

impl Stopwatch {
    /// Builds the driver. `under` may be empty.
    pub fn new(heddle: Heddle, under: Vec<String>) -> Result<Self> {
        Ok(Self { heddle, home: build_driver(include_str!("stopwatch.c"))?, under })
    }

    /// Times the runs of a saved case, and prints them.
    pub fn retime(&self, file: &Path, distribution: &mut Distribution) -> Result<()> {
        let case = Case::read(file)?;
        let (timings, verdicts) = self.time(&case)?;
        println!("{}", file.display());
        print_timings(&case, &timings, &verdicts);
        distribution.speedups.extend(timings.iter().map(|timing| timing.speedup));
        Ok(())
    }

    /// The runs that come to their end. A loss counts only if another process sees it too.
    fn time(&self, case: &Case) -> Result<(Vec<Timing>, Vec<Verdict>)> {
        let Settings { language, options, .. } = &case.settings;
        let scratch = TempDir::new()?;
        let folder = scratch.path();
        std::fs::write(folder.join("case").with_extension(language.extension()), &case.source)?;
        let options = options.iter().map(String::as_str).chain(["--save-verdicts", "."]);
        let heddle = self.heddle.compiler(*language, &options.collect::<Vec<_>>(), LIMIT_SECONDS);
        build(heddle, case, folder, "heddle.so").context("Heddle's build fails")?;
        build(language.plain_compiler(LIMIT_SECONDS), case, folder, "plain.so")?;

        let mut timings = self.measure(case, folder, (0..case.runs.len()).collect())?;
        let losses = timings.iter().filter(|timing| timing.speedup < LOSS).map(|it| it.run);
        for again in self.measure(case, folder, losses.collect())? {
            let first = timings.iter_mut().filter(|timing| timing.run == again.run);
            first.for_each(|timing| timing.speedup = timing.speedup.max(again.speedup));
        }
        Ok((timings, Verdict::load_all(folder)?))
    }

    fn measure(&self, case: &Case, folder: &Path, runs: Vec<usize>) -> Result<Vec<Timing>> {
        let lines: String = runs.iter().map(|&run| format!("{}\n", case.runs[run])).collect();
        std::fs::write(folder.join("runs"), lines)?;
        let mut driver = limited("env", LIMIT_SECONDS);
        driver.args(&self.under).arg(self.home.path().join("driver"));
        driver.args(["./plain.so", "./heddle.so", "runs"]).current_dir(folder);
        let report = run(&mut driver).context("the driver failed")?.stdout;
        let timing = |line: &str| {
            let [place, plain, heddle] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (plain_seconds, heddle): (f64, f64) = (plain.parse().ok()?, heddle.parse().ok()?);
            let run = *runs.get(place.parse::<usize>().ok()?)?;
            Some(Timing { run, plain_seconds, speedup: plain_seconds / heddle })
        };
        report.lines().map(|line| timing(line).context("the driver's report is damaged")).collect()
    }

    /// The simplest program found that still loses on `shape`.
    fn shrink(&self, settings: &Settings, program: &Program, shape: Shape, most: usize) -> Program {
        let loses = |program: &Program| {
            let timed = self.time(&alone(settings, program, shape));
            timed.is_ok_and(|(timings, _)| timings.iter().any(|timing| timing.speedup < LOSS))
        };
        let (mut program, mut next) = (program.clone(), 0);
        for _ in 0..most {
            match shrink::simpler(settings, &program).into_iter().nth(next) {
                Some((_, simpler)) if loses(&simpler) => program = simpler,
                Some(_) => next += 1,
                None => break,
            }
        }
        program
    }
}

/// Full optimization and no option of Heddle's, mostly for this processor or for any.
fn as_users_build(file: u64, language: Option<Language>) -> Settings {
    let language = Settings::generate(file, language).language;
    let all = processors();
    let processor = Random::new(file, "processor").pick(&[&all[..], &[all[0], "native"]].concat());
    let flags = language.optimizing_flags(processor);
    Settings { language, options: Vec::new(), flags, threads: 1 }
}

fn case(settings: &Settings, programs: &[Program], calls: &[(&Program, Shape)]) -> Case {
    Case {
        settings: settings.clone(),
        source: source::file(settings.language, programs),
        runs: calls.iter().filter_map(|(program, shape)| shape.run(program)).collect(),
    }
}

fn alone(settings: &Settings, program: &Program, shape: Shape) -> Case {
    case(settings, std::slice::from_ref(program), &[(program, shape)])
}

/// The timings of one program, and what Heddle did to it.
fn print_timings(case: &Case, timings: &[Timing], verdicts: &[Verdict]) {
    let mut name = "";
    for Timing { run, plain_seconds, speedup } in timings {
        let words: Vec<&str> = case.runs[*run].split(' ').collect();
        let (sizes, data, microseconds) = (words[2..6].join(" "), words[8], 1e6 * plain_seconds);
        println!("  {speedup:6.2}x of {microseconds:9.2} us on {data} data, sizes {sizes}");
        name = words[0];
    }
    for verdict in verdicts_of(name, verdicts).filter(|verdict| verdict.loops.is_some()) {
        println!("  line {}: {}", verdict.line, verdict.reason);
    }
}
