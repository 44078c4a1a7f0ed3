//! Runs many seeds, saves what fails, and keeps count.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use heddle_toolchain::Language;

use crate::case::{Case, Settings};
use crate::csmith;
use crate::judge::{Failure, Judge, Outcome};
use crate::program::Program;
use crate::shrink::shrink;

/// Consecutive seeds share a file, and so a language, flags and the compiler's start-up time.
const PROGRAMS_A_FILE: u64 = 10;

/// What to run, and where failures go.
pub struct Campaign {
    /// One program for each.
    pub seeds: Range<u64>,
    /// The language of every program; by default they take turns.
    pub language: Option<Language>,
    /// How many compilers run at once.
    pub jobs: usize,
    /// How many failures are shrunk; later ones are saved as they are.
    pub shrink: usize,
    /// The folder for failing programs.
    pub failures: PathBuf,
    /// Whether to print a line for every program, and not only for failures.
    pub verbose: bool,
}

/// The outcomes so far, by family.
#[derive(Default)]
pub struct Summary(BTreeMap<&'static str, Tally>);

/// Counts of programs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// All that were compiled.
    pub programs: usize,
    /// Those that were run and agreed.
    pub compared: usize,
    /// Those with optimized code.
    pub optimized: usize,
    /// Those in which optimized code ran.
    pub fast: usize,
    /// Those that show a fault.
    pub failed: usize,
}

impl Campaign {
    /// Tests random loop nests.
    pub fn nests(&self, judge: &Judge) -> Result<Summary> {
        let files = self.seeds.start / PROGRAMS_A_FILE..self.seeds.end.div_ceil(PROGRAMS_A_FILE);
        self.share_out(files, |file, summary| {
            let settings = Settings::generate(file, self.language);
            let seeds = (0..PROGRAMS_A_FILE)
                .map(|place| file * PROGRAMS_A_FILE + place)
                .filter(|seed| self.seeds.contains(seed));
            let programs: Vec<Program> =
                seeds.map(|seed| Program::generate(seed, settings.language)).collect();
            self.test(judge, &settings, &programs, summary)
                .with_context(|| format!("cannot test the file of seed {}", programs[0].seed))
        })
    }

    /// Tests Csmith's programs.
    pub fn csmith(&self, judge: &Judge) -> Result<Summary> {
        self.share_out(self.seeds.clone(), |seed, summary| {
            let (outcome, text) = csmith::test(judge, seed)?;
            self.record(summary, "csmith", &outcome);
            outcome
                .failure
                .map_or(Ok(()), |failure| self.save(&format!("csmith{seed}.c"), &text, &failure))
        })
    }

    /// The file of one program, as it would be saved.
    pub fn show(seed: u64, language: Option<Language>) -> String {
        let settings = Settings::generate(seed / PROGRAMS_A_FILE, language);
        let program = Program::generate(seed, settings.language);
        Case::new(&settings, std::slice::from_ref(&program))
            .saved(&format!("A random {}.", program.family))
    }

    fn share_out(
        &self,
        tasks: Range<u64>,
        work: impl Fn(u64, &Mutex<Summary>) -> Result<()> + Sync,
    ) -> Result<Summary> {
        let (tasks, summary) = (Mutex::new(tasks), Mutex::default());
        let next = || tasks.lock().expect("no worker panics").next();
        let worker = || {
            let result = std::iter::from_fn(next).try_for_each(|task| work(task, &summary));
            // One worker's error stops the others.
            result.inspect_err(|_| *tasks.lock().expect("no worker panics") = 0..0)
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|_| scope.spawn(worker)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
        })?;
        Ok(summary.into_inner().expect("no worker panics"))
    }

    fn test(
        &self,
        judge: &Judge,
        settings: &Settings,
        programs: &[Program],
        summary: &Mutex<Summary>,
    ) -> Result<()> {
        let outcomes = judge.test(&Case::new(settings, programs))?;
        let unbuilt = outcomes.first().filter(|outcome| outcome.name.is_empty());
        if unbuilt.is_some() && programs.len() > 1 {
            return programs.chunks(1).try_for_each(|one| self.test(judge, settings, one, summary));
        }
        for program in programs {
            let name = format!("p{}", program.seed);
            let outcome = outcomes.iter().find(|outcome| outcome.name == name).or(unbuilt);
            let outcome = Outcome { name, ..outcome.cloned().unwrap_or_default() };
            let failed_so_far = self.record(summary, program.family, &outcome);
            let Some(failure) = outcome.failure else { continue };
            let (case, failure) = if failed_so_far <= self.shrink {
                shrink(judge, settings, program, failure)
            } else {
                let mut case = Case::new(settings, std::slice::from_ref(program));
                case.runs.retain(|run| failure.run.as_ref().is_none_or(|failing| failing == run));
                (case, failure)
            };
            let file = format!("{}.{}", outcome.name, settings.language.extension());
            self.save(&file, &case.saved(&failure.reason), &failure)?;
        }
        Ok(())
    }

    /// Returns how many programs have failed.
    fn record(&self, summary: &Mutex<Summary>, family: &'static str, outcome: &Outcome) -> usize {
        let Outcome { name, compared, fast, optimized, verdicts, failure } = outcome;
        if self.verbose {
            let path = if *fast {
                "a fast path ran"
            } else if *optimized {
                "its guard never passed"
            } else {
                "not optimized"
            };
            println!("{name} ({family}): {compared} runs agree; {path}");
            verdicts.iter().for_each(|verdict| println!("  {verdict}"));
        }
        let mut summary = summary.lock().expect("no worker panics");
        let [compared, optimized, fast, failed] =
            [*compared > 0, *optimized, *fast, failure.is_some()].map(usize::from);
        let tally = summary.0.entry(family).or_default();
        *tally = tally.plus(Tally { programs: 1, compared, optimized, fast, failed });
        summary.total().failed
    }

    fn save(&self, name: &str, text: &str, failure: &Failure) -> Result<()> {
        let path = self.failures.join(name);
        println!(
            "{}: {}",
            path.display(),
            failure.reason.lines().take(3).collect::<Vec<_>>().join(" ")
        );
        std::fs::create_dir_all(&self.failures)
            .and_then(|()| std::fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Summary {
    /// The counts of all families together.
    pub fn total(&self) -> Tally {
        self.0.values().fold(Tally::default(), |total, tally| total.plus(*tally))
    }
}

impl Tally {
    fn plus(self, other: Tally) -> Tally {
        Tally {
            programs: self.programs + other.programs,
            compared: self.compared + other.compared,
            optimized: self.optimized + other.optimized,
            fast: self.fast + other.fast,
            failed: self.failed + other.failed,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "| Family | Programs | Compared | Optimized | A fast path ran | Failed |\n|---|--:|--:|--:|--:|--:|"
        )?;
        for (family, tally) in self.0.iter().chain([(&"all", &self.total())]) {
            let Tally { programs, compared, optimized, fast, failed } = tally;
            let share = 100 * fast / programs.max(&1);
            write!(
                f,
                "\n| {family} | {programs} | {compared} | {optimized} | {fast} ({share}%) | {failed} |"
            )?;
        }
        Ok(())
    }
}
