//! The `heddle` command with the real compilers, build tools and caches.

#[path = "../support/mod.rs"]
mod support;

mod build_tools;
mod cargo;
mod compare;
mod crashes;
mod databases;
mod explain;
mod fallbacks;
mod help;
mod install;
mod invocations;
mod jscop;
mod launchers;
mod other_compilers;
mod pollys_files;
mod portable;
mod profile;
mod profit;
mod python;
mod races;
mod reductions;
mod rewrites;
mod signals;
mod surroundings;
mod switches;
mod vector_code;
mod wagers;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use support::{HEDDLE, Run, Scratch, run};

/// A product in each language, with a `main` that checks the result.
const C: &str = include_str!("../../src/doctor/product.c");
const FORTRAN: &str = include_str!("../../src/doctor/product.f90");
const RUST: &str = include_str!("../../src/doctor/product.rs.txt");

/// A library of one nest, which starts on line 2.
const KERNEL: &str = "\
void kernel(long n, double *c, const double *a, const double *b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
";

/// Calls [`KERNEL`] once.
const CALLER: &str = "\
void kernel(long, double *, const double *, const double *);
double a[4096] = {2}, b[4096] = {3}, c[4096];
int main(void) { kernel(64, c, a, b); return c[0] != 6; }
";

/// With these options a program says whether Heddle's code ran.
const COUNTED: &str = "--force --no-dispatch --count-runs";

/// `PATH`, with the programs under test in front.
fn path_with_heddle() -> OsString {
    let inherited = env::var_os("PATH").unwrap();
    let own = Path::new(HEDDLE).with_file_name("");
    env::join_paths([own].into_iter().chain(env::split_paths(&inherited))).unwrap()
}

impl Scratch {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        for (name, contents) in files {
            scratch.write(name, contents);
        }
        scratch
    }

    fn script(&self, name: &str, body: &str) {
        // A file that this process wrote may still be open in another test's forked child.
        self.write("draft", format!("#!/bin/sh\n{body}\n"));
        self.ok(&format!("install -D draft {name}"));
    }

    /// A shell line as a user would type it.
    fn shell(&self, line: &str) -> Command {
        support::plugin_path();
        let mut shell = self.command("sh");
        shell.args(["-ec", line]).env("PATH", path_with_heddle());
        for variable in
            ["CARGO_TARGET_DIR", "CARGO_INCREMENTAL", "RUSTFLAGS", "RUSTC_WRAPPER", "MAKEFLAGS"]
        {
            shell.env_remove(variable);
        }
        shell
    }

    fn sh(&self, line: &str) -> Run {
        run(&mut self.shell(line))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Run {
        self.sh(line).success()
    }

    /// How often a program built with [`COUNTED`] takes a fast path.
    #[track_caller]
    fn fast_runs(&self, line: &str) -> u64 {
        self.ok(line).counted_runs().0
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
