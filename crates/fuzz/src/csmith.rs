//! Csmith's programs, which try the plugin as a whole on code unlike any loop kernel.
//!
//! Several share a file, each with its names numbered, and each runs in a process of its own.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use heddle_report::Verdict;
use heddle_toolchain::{Language, limited, run};
use regex_lite::Regex;
use tempfile::TempDir;

use crate::judge::{Failure, Judge, LIMIT_SECONDS, Outcome, complaint};
use crate::random::Random;
use crate::settings::quick_back_end;

/// Some of Csmith's programs never end; they are compiled but not compared.
const PLAIN_MILLISECONDS: &str = "50";
const HEDDLE_MILLISECONDS: &str = "20000";

/// Runs the program that its first argument names, for as much processor time as the second says.
const MAIN: &str = r#"
#include <sys/time.h>
long atol(const char *);
int main(int count, char **words) {
  long limit = atol(words[2]);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {limit / 1000, limit % 1000 * 1000}}, 0);
  switch (atol(words[1])) {
"#;

/// Some programs in one file, and how it is built.
pub struct Batch {
    seeds: Vec<u64>,
    options: &'static [&'static str],
    flags: Vec<String>,
    source: String,
}

impl Batch {
    /// `file` chooses the options and flags.
    pub fn generate(file: u64, seeds: &[u64]) -> Result<Batch> {
        let mut random = Random::new(file, "csmith");
        let options =
            random.pick(&[&[][..], &["--force"], &["--force"], &["--force", "--parallel"]]);
        let mut flags = Language::C.optimizing_flags("native");
        flags.extend(["-w", "-I/usr/include/csmith"].map(String::from));
        // Full unrolling would leave few of its short loops.
        flags.extend(random.percent(60).then(|| "-fno-unroll-loops".to_owned()));
        if random.percent(50) {
            flags.extend(quick_back_end(Language::C));
        }
        let mut source = format!("// heddle {} cc {}\n", options.join(" "), flags.join(" "));
        for &seed in seeds {
            source += &program(seed)?;
        }
        source += MAIN;
        source
            .extend(seeds.iter().map(|seed| format!("  case {seed}: return main_of_{seed}();\n")));
        Ok(Batch { seeds: seeds.to_vec(), options, flags, source: source + "  }\n}\n" })
    }

    /// The file, whose first line says how it is built.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// One outcome for each program.
    pub fn test(&self, judge: &Judge) -> Result<Vec<Outcome>> {
        let scratch = TempDir::new()?;
        let folder = scratch.path();
        std::fs::write(folder.join("case.c"), &self.source)?;
        std::fs::create_dir(folder.join("verdicts"))?;
        let build = |mut compiler: Command, last: &[&str]| {
            run(compiler.args(&self.flags).arg("case.c").args(last).current_dir(folder))
        };
        // Csmith's programs have one meaning, so the cheapest build will do.
        build(Language::C.plain_compiler(LIMIT_SECONDS), &["-O0", "-o", "plain"])?;
        let options = [self.options, &["--count-runs", "--save-verdicts", "verdicts"]].concat();
        let compiler = judge.heddle.compiler(Language::C, &options, LIMIT_SECONDS);
        let failure = complaint(build(compiler, &["-o", "heddle"]).map(|printed| printed.stderr));
        let verdicts = Verdict::load_all(&folder.join("verdicts"))?;
        let outcome = |&seed| {
            let (name, suffix) = (format!("csmith{seed}"), format!("_of_{seed}"));
            if failure.is_some() {
                return Outcome { name, failure: failure.clone(), ..Outcome::default() };
            }
            let own = verdicts.iter().filter(|own| own.function.ends_with(&suffix));
            let mut outcome = Outcome::new(&name, own);
            if outcome.failure.is_none() {
                compare(folder, seed, &mut outcome);
            }
            outcome
        };
        Ok(self.seeds.iter().map(outcome).collect())
    }
}

fn program(seed: u64) -> Result<String> {
    let scratch = TempDir::new()?;
    let mut generator = limited("csmith", LIMIT_SECONDS);
    generator.args(["--seed", &seed.to_string(), "--no-argc"]);
    generator.args(["--max-funcs", "4", "--max-block-depth", "4"]);
    // Volatile accesses keep Heddle out of nearly every loop.
    generator.args(Random::new(seed, "volatiles").percent(75).then_some("--no-volatiles"));
    let printed = run(generator.current_dir(&scratch))
        .context("cannot run csmith; its packages are csmith and libcsmith-dev")?;
    let global_names = Regex::new(r"\b(g_\d+|func_\d+|[SU]\d+|main)\b")?;
    Ok(global_names.replace_all(&printed.stdout, format!("${{1}}_of_{seed}")).into_owned())
}

fn compare(folder: &Path, seed: u64, outcome: &mut Outcome) {
    let execute = |build: &str, limit: &str| {
        run(limited(folder.join(build), LIMIT_SECONDS).args([seed.to_string().as_str(), limit]))
    };
    let Ok(expected) = execute("plain", PLAIN_MILLISECONDS) else { return };
    let reason = match execute("heddle", HEDDLE_MILLISECONDS) {
        Ok(actual) if actual.stdout == expected.stdout => {
            outcome.compared = 1;
            return actual.stderr.lines().for_each(|line| outcome.count(line));
        }
        Ok(actual) => format!("different results: {}", actual.stdout.trim()),
        Err(error) => format!("a crash: {error:#}"),
    };
    outcome.failure = Some(Failure { reason, run: None });
}
