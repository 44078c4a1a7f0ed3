//! Csmith's programs, which try the plugin as a whole on code unlike any loop kernel.

use anyhow::{Context, Result};
use heddle_toolchain::{Language, limited, run};
use tempfile::TempDir;

use crate::judge::{Failure, Judge, LIMIT_SECONDS, Outcome, complaint};
use crate::random::Random;

/// Some of Csmith's programs never end; they are compiled but not compared.
const PLAIN_SECONDS: u32 = 1;
const HEDDLE_SECONDS: u32 = 60;

/// The outcome, and the program's text after a comment that says how it was built.
pub fn test(judge: &Judge, seed: u64) -> Result<(Outcome, String)> {
    let scratch = TempDir::new()?;
    let mut random = Random::new(seed, "csmith");
    let mut generator = limited("csmith", LIMIT_SECONDS);
    generator.args(["--seed", &seed.to_string(), "--max-funcs", "4", "--max-block-depth", "4"]);
    // Volatile accesses keep Heddle out of nearly every loop.
    generator.args(random.percent(75).then_some("--no-volatiles"));
    let source = run(generator.current_dir(&scratch))
        .context("cannot run csmith; its packages are csmith and libcsmith-dev")?
        .stdout;
    std::fs::write(scratch.path().join("program.c"), &source)?;

    let options = random.pick(&[
        &["--count-runs"][..],
        &["--count-runs", "--force"],
        &["--count-runs", "--force", "--parallel"],
    ]);
    let mut flags = Language::C.optimizing_flags("native");
    flags.extend(["-w", "-I/usr/include/csmith"].map(String::from));
    // Full unrolling would leave few of its short loops.
    flags.extend(random.percent(60).then(|| "-fno-unroll-loops".to_owned()));
    let text = format!("// heddle {} cc {}\n{source}", options.join(" "), flags.join(" "));
    let build = |mut compiler: std::process::Command, program| {
        run(compiler.args(&flags).args(["program.c", "-o", program]).current_dir(&scratch))
            .map(|printed| printed.stderr)
    };
    let execute = |program, seconds| run(&mut limited(scratch.path().join(program), seconds));

    let mut outcome = Outcome { name: format!("p{seed}"), ..Outcome::default() };
    build(Language::C.plain_compiler(LIMIT_SECONDS), "plain")?;
    outcome.failure =
        complaint(build(judge.heddle.compiler(Language::C, options, LIMIT_SECONDS), "heddle"));
    if let (None, Ok(expected)) = (&outcome.failure, execute("plain", PLAIN_SECONDS)) {
        let fail = |reason| Some(Failure { reason, run: None });
        match execute("heddle", HEDDLE_SECONDS) {
            Ok(actual) if actual.stdout == expected.stdout => {
                outcome.compared = 1;
                actual.stderr.lines().for_each(|line| outcome.count(line));
            }
            Ok(actual) => {
                outcome.failure = fail(format!("different results: {}", actual.stdout.trim()))
            }
            Err(error) => outcome.failure = fail(format!("a crash: {error:#}")),
        }
    }
    Ok((outcome, text))
}
