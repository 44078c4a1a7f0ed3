//! Runs many seeds, saves what fails, and keeps count.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use heddle_toolchain::Language;

use crate::bodies::Bodies;
use crate::case::Case;
use crate::csmith::Batch;
use crate::judge::{Failure, Judge, Outcome};
use crate::program::Program;
use crate::settings::Settings;
use crate::shrink::shrink;
use crate::summary::Summary;

/// Consecutive seeds share a file, and so a language, flags and the compiler's start-up time.
pub(crate) const PROGRAMS_A_FILE: u64 = 20;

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

impl Campaign {
    /// Tests random loop nests.
    pub fn nests(&self, judge: &Judge) -> Result<Summary> {
        self.share_out(|file, seeds, summary| {
            let settings = Settings::generate(file, self.language);
            let programs: Vec<Program> = seeds.iter().map(|&seed| nest(seed, &settings)).collect();
            self.test(judge, &settings, &programs, summary)
        })
    }

    /// Tests loops that stay as they are but for their parallel marks, inlined with constant sizes.
    pub fn marks(&self, judge: &Judge) -> Result<Summary> {
        self.share_out(|file, seeds, summary| {
            let settings = Settings::for_marks(file, self.language);
            let program =
                |&seed| Program::for_marks(seed, settings.language).called_under(&settings, 90);
            self.test(judge, &settings, &seeds.iter().map(program).collect::<Vec<_>>(), summary)
        })
    }

    /// Tests Csmith's programs.
    pub fn csmith(&self, judge: &Judge) -> Result<Summary> {
        self.whole_files("csmith", |file, seeds| {
            let batch = Batch::generate(file, seeds)?;
            Ok((batch.test(judge)?, batch.source().to_owned()))
        })
    }

    /// Tests random loops with large bodies.
    pub fn bodies(&self, judge: &Judge) -> Result<Summary> {
        self.whole_files("bodies", |file, seeds| {
            let bodies = Bodies::generate(file, seeds);
            Ok((bodies.test(judge)?, bodies.source().to_owned()))
        })
    }

    /// For programs that are not shrunk. `test` gives the outcomes of a file, and its text.
    fn whole_files(
        &self,
        family: &'static str,
        test: impl Fn(u64, &[u64]) -> Result<(Vec<Outcome>, String)> + Sync,
    ) -> Result<Summary> {
        self.share_out(|file, seeds, summary| {
            for (&seed, mut outcome) in seeds.iter().zip(test(file, seeds)?.0) {
                if let Some(failure) = outcome.failure.clone() {
                    // A failed build blames the whole file.
                    let (mut alone, source) = test(file, &[seed])?;
                    let own = alone.remove(0);
                    if own.failure.is_some() || outcome.is_built {
                        let failure = own.failure.as_ref().unwrap_or(&failure);
                        self.save(&format!("{}.c", outcome.name), &source, failure)?;
                    }
                    outcome = if outcome.is_built { outcome } else { own };
                }
                self.record(summary, family, &[], &outcome);
            }
            Ok(())
        })
    }

    /// The file of one program, as it would be saved.
    pub fn show(seed: u64, language: Option<Language>) -> String {
        let settings = Settings::generate(seed / PROGRAMS_A_FILE, language);
        let program = nest(seed, &settings);
        Case::new(&settings, std::slice::from_ref(&program))
            .saved(&format!("A random {}.", program.family))
    }

    /// Hands `work` the number and the seeds of each file.
    fn share_out(
        &self,
        work: impl Fn(u64, &[u64], &Mutex<Summary>) -> Result<()> + Sync,
    ) -> Result<Summary> {
        let files = self.seeds.start / PROGRAMS_A_FILE..self.seeds.end.div_ceil(PROGRAMS_A_FILE);
        let (tasks, summary) = (Mutex::new(files), Mutex::default());
        let work = |file| {
            let seeds = file * PROGRAMS_A_FILE..(file + 1) * PROGRAMS_A_FILE;
            let seeds: Vec<u64> = seeds.filter(|seed| self.seeds.contains(seed)).collect();
            work(file, &seeds, &summary)
                .with_context(|| format!("cannot test the file of seeds {seeds:?}"))
        };
        let next = || tasks.lock().expect("no worker panics").next();
        let worker = || {
            let result = std::iter::from_fn(next).try_for_each(work);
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
        let unbuilt = outcomes.first().filter(|outcome| !outcome.is_built);
        if unbuilt.is_some() && programs.len() > 1 {
            let mut parts = programs.chunks(programs.len().div_ceil(4));
            return parts.try_for_each(|part| self.test(judge, settings, part, summary));
        }
        for program in programs {
            let name = format!("p{}", program.seed);
            let outcome = outcomes.iter().find(|outcome| outcome.name == name).or(unbuilt);
            let outcome = Outcome { name, ..outcome.cloned().unwrap_or_default() };
            let failed_so_far = self.record(summary, program.family, &settings.kinds(), &outcome);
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
    fn record(
        &self,
        summary: &Mutex<Summary>,
        family: &'static str,
        builds: &[String],
        outcome: &Outcome,
    ) -> usize {
        let mut summary = summary.lock().expect("no worker panics");
        if self.verbose {
            println!("{} ({family}): {outcome}", outcome.name);
            outcome.verdicts.iter().for_each(|verdict| println!("  {}", verdict.message()));
        }
        summary.add(family, builds, outcome);
        summary.total().failed
    }

    pub(crate) fn save(&self, name: &str, text: &str, failure: &Failure) -> Result<()> {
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

fn nest(seed: u64, settings: &Settings) -> Program {
    let chance_of_inlining = if settings.links_late() { 40 } else { 10 };
    Program::generate(seed, settings.language).called_under(settings, chance_of_inlining)
}
