//! Builds programs in a scratch folder and times them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use heddle_toolchain::{Heddle, Language, limited, run};
use tempfile::TempDir;

use crate::kernel::{HOME, Kernel, number};
use crate::machine;

const LIMIT_SECONDS: u32 = 120;
/// A program runs again until it has had this much time or this many runs; the best counts.
const PATIENCE: Duration = Duration::from_millis(600);
const MOST_RUNS: usize = 7;

pub struct Runner {
    heddle: Heddle,
    parallel: bool,
    pub threads: usize,
    scratch: TempDir,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Plain,
    Polly,
    Heddle,
}

/// What a program printed on its best run.
#[derive(Clone, Debug)]
pub struct Timing {
    pub seconds: f64,
    pub flops: f64,
    pub bytes: f64,
    pub output: String,
}

impl Runner {
    pub fn new(heddle: Heddle, parallel: bool) -> Result<Self> {
        let threads = if parallel { std::thread::available_parallelism()?.get() } else { 1 };
        Ok(Self { heddle, parallel, threads, scratch: TempDir::new()? })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn build(&self, kernel: &Kernel, variant: Variant) -> Result<PathBuf> {
        let language = kernel.language;
        let mut command = if variant == Variant::Heddle {
            let options: &[&str] = if self.parallel { &["--parallel"] } else { &[] };
            self.heddle.compiler(language, options, LIMIT_SECONDS)
        } else {
            let mut command = language.plain_compiler(LIMIT_SECONDS);
            command.args(&kernel.plain_flags);
            command
        };
        if variant == Variant::Polly {
            command.args(["-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"]);
            if self.parallel {
                command.args(["-mllvm", "-polly-parallel", "-mllvm", "-polly-omp-backend=LLVM"]);
                command.arg("-fopenmp");
            }
        }
        command.args(language.optimizing_flags("native")).args(&kernel.flags).arg(&kernel.source);
        if language == Language::C {
            command.arg("-lm");
        }
        let program = self.scratch().join(format!("{}.{variant:?}", kernel.name));
        run(command.arg("-o").arg(&program).current_dir(HOME))
            .with_context(|| format!("the {variant:?} build failed"))?;
        Ok(program)
    }

    /// The program `probes/NAME.c`, built on first use.
    pub fn probe(&self, name: &str, library: &str) -> Result<Command> {
        let program = self.scratch().join(name);
        if !program.exists() {
            let mut compiler = Language::C.plain_compiler(LIMIT_SECONDS);
            compiler.args(Language::C.optimizing_flags("native")).arg(format!("probes/{name}.c"));
            run(compiler.args([library, "-lm", "-o"]).arg(&program).current_dir(HOME))?;
        }
        Ok(self.command(&program))
    }

    pub fn time(&self, program: &Path, size: u32) -> Result<Timing> {
        best_run(self.command(program).arg(size.to_string()))
    }

    pub fn openblas_seconds(&self, routine: &str, size: u32) -> Result<f64> {
        let mut command = self
            .probe("openblas", "-lopenblas")
            .context("cannot build against OpenBLAS; its package is libopenblas-dev")?;
        command.envs(machine::openblas_core().map(|core| ("OPENBLAS_CORETYPE", core)));
        command.env("OPENBLAS_NUM_THREADS", self.threads.to_string());
        Ok(best_run(command.arg(routine).arg(size.to_string()))?.seconds)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = limited(program, LIMIT_SECONDS);
        command.env("OMP_NUM_THREADS", self.threads.to_string());
        command
    }
}

fn best_run(command: &mut Command) -> Result<Timing> {
    let start = Instant::now();
    let mut best = one_run(command)?;
    for _ in (1..MOST_RUNS).take_while(|_| start.elapsed() < PATIENCE) {
        let next = one_run(command)?;
        ensure!(next.output == best.output, "two runs printed different results");
        best.seconds = best.seconds.min(next.seconds);
    }
    Ok(best)
}

fn one_run(command: &mut Command) -> Result<Timing> {
    let printed = run(command)?;
    Ok(Timing {
        seconds: number(&printed.stderr, "seconds")?,
        flops: number(&printed.stderr, "flops")?,
        bytes: number(&printed.stderr, "bytes")?,
        output: printed.stdout,
    })
}
