//! The one program that `compare` and `profile` build and run.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use heddle_report::Options;

use crate::process::require_success;
use crate::toolchain::Tool;
use crate::{cargo, source};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The source files of one program, or a cargo project
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The program's arguments, quoted as for a shell
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true, default_value = "")]
    #[arg(hide_default_value = true)]
    args: String,
    /// A file for the program's standard input [default: none]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Flags for the compiler [default: -O3], or for `cargo build` [default: --release]
    #[arg(value_name = "FLAGS", last = true)]
    pub flags: Vec<OsString>,
}

impl Arguments {
    /// The manifest, if the program is a cargo project.
    pub fn manifest(&self) -> Option<PathBuf> {
        let [path] = &self.files[..] else { return None };
        source::cargo_manifest(path)
    }

    /// Refuses bad arguments before a long build.
    pub fn check(&self) -> Result<()> {
        self.command(Path::new("")).map(drop)
    }

    /// One run of `program`.
    pub fn command(&self, program: &Path) -> Result<Command> {
        let words = shlex::split(&self.args).context("--args ends inside a quotation")?;
        let open = |path: &PathBuf| {
            File::open(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let input = self.input.as_ref().map(open).transpose()?;
        let mut command = Command::new(program);
        // A program that prints its own name must print the same one in each build.
        command.arg0("program").args(words).stdin(input.map_or_else(Stdio::null, Stdio::from));
        Ok(command)
    }
}

/// Builds in `folder`, with Heddle if there are `options`, and returns the executable.
pub fn build(arguments: &Arguments, options: Option<&Options>, folder: &Path) -> Result<PathBuf> {
    fs::create_dir(folder)?;
    let program = folder.join("program");
    if let Some(manifest) = arguments.manifest() {
        let cargo = options.map_or_else(cargo::plain, cargo::command)?;
        fs::copy(build_project(cargo, &manifest, &arguments.flags)?, &program)?;
        return Ok(program);
    }

    let compiler = |tool: Tool| match options {
        Some(options) => source::with_heddle(tool, options),
        None => Ok(tool.find()?.command()),
    };
    let tools = arguments.files.iter().map(|file| source::require_compiler_for(file));
    let tools = tools.collect::<Result<Vec<_>>>()?;
    if tools.contains(&Tool::Rustc) {
        ensure!(
            tools.len() == 1,
            "give a Rust program as its one root file, or as a cargo project"
        );
        let mut rustc = compiler(Tool::Rustc)?;
        rustc.args(source::with_defaults(Tool::Rustc, &arguments.flags));
        require_success(rustc.args(&arguments.files).arg("-o").arg(&program), "the build")?;
        return Ok(program);
    }

    let mut objects = Vec::new();
    for (index, (file, &tool)) in arguments.files.iter().zip(&tools).enumerate() {
        objects.push(folder.join(format!("{index}.o")));
        let mut compile = compiler(tool)?;
        compile.args(source::with_defaults(tool, &arguments.flags));
        compile.args(source::module_flags(tool, &arguments.flags, folder));
        require_success(compile.arg("-c").arg(file).arg("-o").args(objects.last()), "the build")?;
    }
    let linker = [Tool::Fc, Tool::Cxx].into_iter().find(|tool| tools.contains(tool));
    let linker = linker.unwrap_or(Tool::Cc);
    let mut link = compiler(linker)?;
    link.args(objects).args(source::with_defaults(linker, &arguments.flags)).arg("-lm");
    link.args((linker == Tool::Fc && tools.contains(&Tool::Cxx)).then_some("-lstdc++"));
    require_success(link.arg("-o").arg(&program), "the link")?;
    Ok(program)
}

/// Runs `cargo build`, and returns the executable.
pub fn build_project(mut cargo: Command, manifest: &Path, flags: &[OsString]) -> Result<PathBuf> {
    source::aim_cargo(&mut cargo, "build", manifest, flags);
    let messages = require_success(cargo.arg("--message-format=json-render-diagnostics"), "cargo")?;
    let mut executables: Vec<PathBuf> = String::from_utf8_lossy(&messages)
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .filter_map(|message| Some(message["executable"].as_str()?.into()))
        .collect();
    match executables.len() {
        1 => Ok(executables.remove(0)),
        count => bail!(
            "cargo built {count} programs; choose one with `-- --bin NAME` or `-- --example NAME`"
        ),
    }
}
