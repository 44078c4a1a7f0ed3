//! The `heddle` command: puts the plugin into compilers and reports what it did.
//!
//! Invariant: this program links no LLVM.

mod assets;
mod cargo;
mod compare;
mod compile;
mod cython;
mod doctor;
mod explain;
mod opt;
mod process;
mod profile;
mod program;
mod signals;
mod source;
mod toolchain;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;
use heddle_report::{OPTIONS_VARIABLE, Options, OptionsError};

use crate::assets::Assets;
use crate::toolchain::{LLVM, Tool};

const HELP: &str = include_str!("help.txt");

/// The exit status when Heddle itself cannot do what was asked.
const TROUBLE: u8 = 2;

/// The commands whose arguments are Heddle's own.
#[derive(Parser)]
#[command(
    name = "heddle",
    bin_name = "heddle",
    no_binary_name = true,
    override_usage = "see `heddle --help`"
)]
enum Subcommand {
    /// Run passes on LLVM IR
    Opt(opt::Arguments),
    /// Say what happens to each nest, and why
    Explain(explain::Arguments),
    /// Run a program, and rank its nests by their time
    Profile(profile::Arguments),
    /// Time a program with and without Heddle, and compare its output
    Compare(compare::Arguments),
    /// Check the compilers and libraries
    Doctor,
    /// Print the path of the LLVM plugin
    PluginPath,
}

fn main() -> ExitCode {
    let outcome = run();
    signals::obey();
    outcome.unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if cause != Some(io::ErrorKind::BrokenPipe) {
            eprintln!("heddle: error: {error:#}");
        }
        ExitCode::from(TROUBLE)
    })
}

fn run() -> Result<ExitCode> {
    let mut arguments = env::args_os();
    let program = arguments.next().unwrap_or_default();
    let mut arguments: Vec<OsString> = arguments.collect();
    let mut options = Options::from_env().context(OPTIONS_VARIABLE)?;

    if cargo::is_stand_in(Path::new(&program)) {
        return match single_word_compiler(Path::new(&program)) {
            Some(tool) => cargo::run_as_c_compiler(tool, arguments),
            None => cargo::run_as_rustc(&options, profile::adapt(Tool::Rustc, &options, arguments)),
        };
    }
    match single_word_compiler(Path::new(&program)) {
        // Under `RUSTC=heddle-rustc`, cargo must not reuse what the plain compiler built.
        Some(Tool::Rustc) if arguments == ["-vV"] => {
            return cargo::run_as_rustc(&options, arguments);
        }
        Some(tool) => return compile(tool, &anchored(options)?, arguments),
        None => {}
    }
    take_options(&mut options, &mut arguments)?;
    let options = anchored(options)?;

    let Some(word) = arguments.first().map(|word| word.to_string_lossy()) else {
        eprint!("{HELP}");
        return Ok(ExitCode::from(TROUBLE));
    };
    if let Some(tool) = Tool::compiler_named(&word) {
        return compile(tool, &options, arguments.split_off(1));
    }
    match &*word {
        "cargo" => process::become_command(cargo::command(&options)?.args(&arguments[1..])),
        "-h" | "--help" | "help" => print(HELP),
        "-V" | "--version" => print(&format!("heddle {} for LLVM {LLVM}\n", assets::version())),
        _ if word.starts_with('-') => bail!(OptionsError::Unknown(word.into())),
        _ => match Subcommand::parse_from(arguments) {
            Subcommand::Opt(arguments) => opt::run(&options, &arguments),
            Subcommand::Explain(arguments) => explain::run(&options, &arguments),
            Subcommand::Profile(arguments) => profile::run(&options, &arguments),
            Subcommand::Compare(arguments) => compare::run(&options, &arguments),
            Subcommand::Doctor => doctor::run(),
            Subcommand::PluginPath => print(&format!("{}\n", Assets::unpack()?.plugin().display())),
        },
    }
}

fn compile(tool: Tool, options: &Options, arguments: Vec<OsString>) -> Result<ExitCode> {
    compile::run(tool, options, profile::adapt(tool, options, arguments))
}

/// The compiler that this program stands for when its name is `heddle-cc`, `heddle-cc-19` or the like.
fn single_word_compiler(program: &Path) -> Option<Tool> {
    let name = program.file_name()?.to_str()?;
    let name = name.strip_suffix(&format!("-{LLVM}")).unwrap_or(name);
    Tool::compiler_named(name.strip_prefix("heddle-")?)
}

/// Moves the options at the front of `arguments` into `options`.
fn take_options(options: &mut Options, arguments: &mut Vec<OsString>) -> Result<()> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let mut words = arguments.iter().map(text).peekable();
    options.take_leading(&mut words)?;
    let taken = arguments.len() - words.count();
    if arguments.drain(..taken).any(|word| word.to_str().is_none()) {
        bail!(OptionsError::NotUnicode);
    }
    Ok(())
}

/// Makes the options' folders absolute, since cargo and compilers change folder.
fn anchored(mut options: Options) -> Result<Options> {
    for folder in options.folders_mut() {
        *folder = path::absolute(&*folder)?;
    }
    Ok(options)
}

fn print(text: &str) -> Result<ExitCode> {
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
