//! Helpers for the end-to-end tests, which drive the real compilers.
//!
//! A test binary in `tests/NAME/main.rs` takes them with
//! `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses its own part.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use heddle_report::Verdict;

/// The `heddle` command under test.
pub const HEDDLE: &str = env!("CARGO_BIN_EXE_heddle");

/// Where the tests' `heddle` unpacks its plugin.
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

/// The plugin's shared library.
pub fn plugin_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let printed = run(command(HEDDLE).arg("plugin-path")).success().stdout;
        let plugin = PathBuf::from(printed.trim_end());
        let builds = fs::read_dir(Path::new(CACHE).join("heddle")).unwrap();
        for build in builds.map(|entry| entry.unwrap().path()) {
            if !plugin.starts_with(&build) {
                // Another test binary may be removing it too.
                let _ = fs::remove_dir_all(build);
            }
        }
        plugin
    });
    &PATH
}

/// A command that the developer's own Heddle settings do not reach.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("XDG_CACHE_HOME", CACHE).stdin(Stdio::null());
    command.env_remove("HEDDLE_OPTIONS");
    command.env_remove("HEDDLE_LAUNCHER");
    command
}

/// The `heddle` command.
pub fn heddle() -> Command {
    plugin_path();
    command(HEDDLE)
}

/// What a finished program left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The exit status; `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Asserts that the program succeeded.
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the program failed.
    #[track_caller]
    pub fn failure(self) -> Self {
        assert_ne!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// The totals of the lines that `--count-runs` printed: fast and original.
    pub fn counted_runs(&self) -> (u64, u64) {
        self.counted_runs_at("")
    }

    /// The same for the nests whose `FILE:LINE` ends with `place`.
    pub fn counted_runs_at(&self, place: &str) -> (u64, u64) {
        let counts = self.stderr.lines().filter_map(|line| {
            let (own, counts) = line.strip_prefix("heddle: ")?.rsplit_once(": fast ")?;
            own.ends_with(place).then_some(())?;
            let (fast, original) = counts.split_once(", original ")?;
            Some((fast.parse::<u64>().ok()?, original.parse::<u64>().ok()?))
        });
        counts.fold((0, 0), |sum, (f, o)| (sum.0 + f, sum.1 + o))
    }
}

/// Runs a command to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Run {
    let output = command.output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    Run {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// Runs a command with `input` as its standard input.
#[track_caller]
pub fn run_with_input(command: &mut Command, input: &str) -> Run {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    run(command.stdin(file))
}

/// Runs `opt-22` with the plugin on IR. The new IR is in `stdout`, printers write to `stderr`.
#[track_caller]
pub fn opt(ir: &str, passes: &str, options: &str, flags: &[&str]) -> Run {
    let mut opt = command("opt-22");
    opt.arg(format!("-load-pass-plugin={}", plugin_path().display()));
    opt.arg(format!("-passes={passes}")).arg("-S").args(flags);
    run_with_input(opt.env("HEDDLE_OPTIONS", options), ir)
}

/// A temporary folder in which commands run.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The path of `name` in this folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Any program, to run in this folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command(program);
        command.current_dir(&self.0);
        command
    }

    /// `heddle`, to run in this folder.
    pub fn heddle(&self) -> Command {
        plugin_path();
        self.command(HEDDLE)
    }
}

/// A program in one source file, whose name's ending gives the language.
pub struct Program {
    pub scratch: Scratch,
    name: String,
    flags: Vec<String>,
    is_portable: bool,
}

impl Program {
    /// By default it is built at `-O2` for the baseline processor.
    pub fn new(name: &str, source: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write(name, source);
        Self { scratch, name: name.to_owned(), flags: Vec::new(), is_portable: false }
    }

    /// Adds compiler flags, which come last and so override the defaults.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    /// Builds with the plain compiler, and returns the executable.
    #[track_caller]
    pub fn build_plain(&self) -> PathBuf {
        let mut compiler = self.scratch.command(self.language().0);
        self.build_with(&mut compiler, "plain")
    }

    /// Lets forced builds have a version for each processor. Otherwise they have only the given
    /// target's, which then is the one that runs.
    pub fn portable(self) -> Self {
        Self { is_portable: true, ..self }
    }

    /// Builds with Heddle's `options`, and returns the executable.
    #[track_caller]
    pub fn build(&self, options: &[&str]) -> PathBuf {
        let mut heddle = self.scratch.heddle();
        heddle.args((options.contains(&"--force") && !self.is_portable).then_some("--no-dispatch"));
        self.build_with(heddle.args(options).arg(self.language().1), "heddled")
    }

    /// Builds with Heddle's `options`, and returns the verdicts in source order.
    #[track_caller]
    pub fn verdicts(&self, options: &[&str]) -> Vec<Verdict> {
        let folder = tempfile::tempdir().unwrap();
        self.build(&[options, &["--save-verdicts", folder.path().to_str().unwrap()]].concat());
        Verdict::load_all(folder.path()).unwrap()
    }

    /// Builds both ways, runs both once for each list of arguments, and asserts
    /// that status and standard output agree. Returns the runs with Heddle.
    #[track_caller]
    pub fn assert_same_output(&self, options: &[&str], runs: &[&[&str]]) -> Vec<Run> {
        let (plain, heddled) = (self.build_plain(), self.build(options));
        let mut results = Vec::new();
        for &arguments in runs {
            let expected = run(self.scratch.command(&plain).args(arguments));
            let actual = run(self.scratch.command(&heddled).args(arguments));
            assert_eq!(
                (actual.code, &actual.stdout),
                (expected.code, &expected.stdout),
                "{} {arguments:?} with {options:?}\n{}",
                self.name,
                actual.stderr
            );
            results.push(actual);
        }
        results
    }

    #[track_caller]
    fn build_with(&self, compiler: &mut Command, output: &str) -> PathBuf {
        compiler.arg(&self.name).args(["-o", output]);
        run(compiler.args(self.language().2).args(&self.flags)).success();
        self.scratch.path(output)
    }

    /// The plain compiler, Heddle's subcommand, and the default flags.
    fn language(&self) -> (&'static str, &'static str, &'static [&'static str]) {
        match self.name.rsplit('.').next() {
            Some("c" | "ll") => {
                (concat!("clang-", env!("HEDDLE_LLVM")), "cc", &["-O2", "-lm", "-pthread"])
            }
            Some("cpp") => (
                concat!("clang++-", env!("HEDDLE_LLVM")),
                "c++",
                &["-O2", "-std=c++17", "-pthread"],
            ),
            Some("f90") => ("flang-22", "fc", &["-O2", "-ffp-contract=off"]),
            Some("rs") => ("rustc", "rustc", &["--edition=2021", "-Copt-level=2"]),
            _ => panic!("no compiler for {}", self.name),
        }
    }
}
