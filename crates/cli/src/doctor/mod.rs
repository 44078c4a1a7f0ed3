//! `heddle doctor`: tries each compiler and library on a small matrix product.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use heddle_report::Options;

use crate::assets::{self, Assets};
use crate::process::capture;
use crate::source::with_heddle;
use crate::toolchain::{LLVM, Tool};

const C: &str = include_str!("product.c");

/// A program to build with Heddle and run.
struct Check {
    name: &'static str,
    tool: Tool,
    file: &'static str,
    source: &'static str,
    flags: &'static [&'static str],
    parallel: bool,
    /// The package to blame, less its version, when the compiler itself is sound.
    package: Option<(&'static str, &'static str)>,
}

const PLAIN_C: Check = Check {
    name: "C",
    tool: Tool::Cc,
    file: "product.c",
    source: C,
    flags: &["-O2"],
    parallel: false,
    package: None,
};

const CHECKS: [Check; 6] = [
    PLAIN_C,
    Check { name: "C++", tool: Tool::Cxx, file: "product.cpp", ..PLAIN_C },
    Check {
        name: "Fortran",
        tool: Tool::Fc,
        file: "product.f90",
        source: include_str!("product.f90"),
        ..PLAIN_C
    },
    Check {
        name: "Rust",
        tool: Tool::Rustc,
        file: "product.rs",
        source: include_str!("product.rs.txt"),
        flags: &["-O"],
        ..PLAIN_C
    },
    Check {
        name: "libomp",
        flags: &["-O2", "-DCALL_LIBOMP"],
        parallel: true,
        package: Some(("libomp", "-dev")),
        ..PLAIN_C
    },
    Check {
        name: "lld",
        flags: &["-O2", "-flto=thin", "-fuse-ld=lld"],
        package: Some(("lld", "")),
        ..PLAIN_C
    },
];

pub fn run() -> Result<ExitCode> {
    let mut out = io::stdout();
    writeln!(out, "heddle {} for LLVM {LLVM}", assets::version())?;
    let plugin = Assets::unpack().map(|assets| assets.plugin().display().to_string());
    let opt = Tool::Opt.find().and_then(|opt| Ok(opt.fit(None)??));
    let tried = CHECKS.iter().map(|check| (check.name, check.run()));

    let mut failed = 0;
    for (name, result) in [("plugin", plugin)].into_iter().chain(tried).chain([("opt", opt)]) {
        match result {
            Ok(detail) => writeln!(out, "ok      {name:8} {detail}")?,
            Err(error) => {
                failed += 1;
                writeln!(out, "FAILED  {name:8} {}", format!("{error:#}").replace('\n', "\n    "))?;
            }
        }
    }
    if failed > 0 {
        writeln!(out, "{failed} failed. What is marked ok works without them.")?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

impl Check {
    fn run(&self) -> Result<String> {
        let compiler = self.tool.find()?;
        let version = compiler.fit(None)??;
        let built = self.build_and_run(assets::scratch_folder()?.path());
        match self.package {
            Some((name, suffix)) => {
                built.with_context(|| format!("run `apt install {name}-{LLVM}{suffix}`"))?;
                Ok(format!("works with {}", compiler.program.display()))
            }
            None => built.map(|()| format!("{} ({version})", compiler.program.display())),
        }
    }

    fn build_and_run(&self, folder: &Path) -> Result<()> {
        fs::write(folder.join(self.file), self.source)?;
        let options = Options {
            force: true,
            count_runs: true,
            parallel: self.parallel,
            ..Options::default()
        };
        let mut build = with_heddle(self.tool, &options)?;
        build.current_dir(folder).args(self.flags).args([self.file, "-o", "product"]);
        messages_of(&mut build, "the test program does not build")?;
        let counts =
            messages_of(&mut Command::new(folder.join("product")), "the test program fails")?;
        ensure!(counts.contains(": fast 1,"), "the test program ran, but not on a fast path");
        Ok(())
    }
}

fn messages_of(command: &mut Command, complaint: &str) -> Result<String> {
    let output = capture(command)?;
    let messages = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    ensure!(output.status.success(), "{complaint} ({})\n{messages}", output.status);
    Ok(messages)
}
