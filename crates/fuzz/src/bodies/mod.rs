//! Random loops with large bodies: branches, inner loops, calls, records, index tables, scratch
//! arrays, early exits and running sums. They try the code that runs iterations in lanes.

mod arrays;
mod kernel;

use std::path::Path;

use anyhow::{Context, Result};
use heddle_report::Verdict;
use heddle_toolchain::{Language, limited, run};
use tempfile::TempDir;

use crate::judge::{Failure, Judge, LIMIT_SECONDS, Outcome, complaint};
use crate::random::Random;
use kernel::Kernel;

/// Some kernels in one file, and how it is built.
pub struct Bodies {
    /// Its first line is `// heddle OPTIONS cc FLAGS FILE -lm`.
    source: String,
}

/// What the first line of a file asks for.
struct Build<'a> {
    options: Vec<&'a str>,
    flags: Vec<&'a str>,
}

impl Bodies {
    /// `file` chooses the type of the data, the options and the flags.
    pub fn generate(file: u64, seeds: &[u64]) -> Self {
        let mut random = Random::new(file, "bodies");
        let ty =
            random.pick(&["double", "double", "double", "float", "float", "unsigned", "uint8_t"]);
        let is_floating = ["double", "float"].contains(&ty);
        let element = if is_floating {
            "(T)(next() % 4001) / 1000 - 2"
        } else {
            "next() % 7 ? next() % 8 : next()"
        };
        let (target, options) = random.pick(&[
            ("-march=native", &["--force"][..]),
            ("-march=native", &["--force"]),
            ("-march=native", &[]),
            ("-march=x86-64-v3", &["--force"]),
            ("-march=x86-64", &["--force", "--no-dispatch"]),
            ("-march=x86-64", &["--force"]),
            ("-march=x86-64", &[]),
        ]);
        let mut flags =
            vec![random.pick(&["-O3", "-O3", "-O2"]), target, "-w", "-gline-tables-only"];
        let others =
            ["-fno-strict-aliasing", "-fwrapv", "-fno-math-errno", "-fno-unroll-loops", "-flto"];
        flags.extend(others.into_iter().filter(|_| random.percent(15)));
        flags.extend(flags.contains(&"-flto").then_some("-fuse-ld=lld"));

        let mut source =
            format!("// heddle {} cc {} FILE -lm\n", options.join(" "), flags.join(" "));
        source += &format!("#define T {ty}\n#define RANDOM_ELEMENT ({element})\n");
        source += "#include \"prelude.h\"\n";
        let mut table = String::new();
        for &seed in seeds {
            let (text, may_overlap) = Kernel::generate(seed, is_floating);
            source += &text;
            table += &format!("{{kernel{seed}, extents{seed}, {}}},\n", u8::from(may_overlap));
        }
        source += &format!("struct Kernel kernels[] = {{\n{table}}};\n#include \"driver.c\"\n");
        Self { source }
    }

    /// A saved failure, or `None` if the file holds something else.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let saved = Self { source: std::fs::read_to_string(path)? };
        Ok(saved.build().is_some().then_some(saved))
    }

    fn build(&self) -> Option<Build<'_>> {
        let (_, command) = self.source.lines().next()?.split_once("// heddle ")?;
        let (options, flags) = command.strip_suffix(" FILE -lm")?.split_once(" cc ")?;
        let [options, flags] = [options, flags].map(|it| it.split_whitespace().collect());
        Some(Build { options, flags })
    }

    /// The names in the table of kernels.
    fn kernels(&self) -> impl Iterator<Item = &str> {
        let rows = self.source.lines().filter(|line| line.starts_with("{kernel"));
        rows.filter_map(|row| Some(row[1..].split_once(',')?.0))
    }

    /// The file, whose first line says how it is built.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// One outcome for each kernel.
    pub fn test(&self, judge: &Judge) -> Result<Vec<Outcome>> {
        let scratch = TempDir::new()?;
        let folder = scratch.path();
        std::fs::write(folder.join("case.c"), &self.source)?;
        std::fs::write(folder.join("prelude.h"), include_str!("prelude.h"))?;
        std::fs::write(folder.join("driver.c"), include_str!("driver.c"))?;
        std::fs::create_dir(folder.join("verdicts"))?;
        let Build { options, flags } = self.build().context("the first line is no command")?;
        let defines_errno = !flags.contains(&"-fno-math-errno");
        let build = |mut compiler: std::process::Command, name: &str| {
            run(compiler.args(&flags).args(["case.c", "-lm", "-o", name]).current_dir(folder))
        };
        build(Language::C.plain_compiler(LIMIT_SECONDS), "plain")
            .context("the plain compiler refuses the file")?;
        let options = [&options[..], &["--count-runs", "--save-verdicts", "verdicts"]].concat();
        let compiler = judge.heddle.compiler(Language::C, &options, LIMIT_SECONDS);
        let failure = complaint(build(compiler, "heddle").map(|printed| printed.stderr));
        let verdicts = Verdict::load_all(&folder.join("verdicts"))?;
        let outcome = |(index, name): (usize, &str)| {
            let name = name.to_owned();
            if failure.is_some() {
                return Ok(Outcome { name, failure: failure.clone(), ..Outcome::default() });
            }
            let mut outcome =
                Outcome::new(&name, verdicts.iter().filter(|own| own.function == name));
            if outcome.failure.is_none() {
                compare(folder, index, defines_errno, &mut outcome)
                    .with_context(|| format!("the plain {name} fails"))?;
            }
            Ok(outcome)
        };
        self.kernels().enumerate().map(outcome).collect()
    }
}

fn compare(folder: &Path, index: usize, defines_errno: bool, outcome: &mut Outcome) -> Result<()> {
    let execute =
        |build: &str| run(limited(folder.join(build), LIMIT_SECONDS).arg(index.to_string()));
    let expected = execute("plain")?.stdout;
    let reason = match execute("heddle") {
        Ok(actual) => {
            actual.stderr.lines().for_each(|line| outcome.count(line));
            outcome.compared = expected.lines().count();
            let mut pairs = expected.lines().zip(actual.stdout.lines());
            pairs
                .find(|(plain, ours)| !agree(plain, ours, defines_errno))
                .map(|(plain, ours)| format!("different results: {ours}, not {plain}"))
        }
        Err(error) => Some(format!("a crash: {error:#}")),
    };
    outcome.failure = reason.map(|reason| Failure { reason, run: None });
    Ok(())
}

/// Compares two lines of the driver. LLVM may drop an operation or run it early, so only a
/// floating-point exception that the plain build lacks is a difference.
fn agree(plain: &str, ours: &str, defines_errno: bool) -> bool {
    let parts = |line: &str| {
        let (rest, raised) = line.split_once(", raised ")?;
        let results = if defines_errno { rest } else { rest.split_once(", errno")?.0 };
        Some((results.to_owned(), raised.parse::<u32>().ok()?))
    };
    parts(plain)
        .zip(parts(ours))
        .is_some_and(|(plain, ours)| plain.0 == ours.0 && ours.1 & !plain.1 == 0)
}
