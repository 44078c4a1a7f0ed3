//! `heddle compare`: builds a program with and without Heddle, and runs both in turns.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use heddle_report::Options;

use crate::process::{capture, require_success};
use crate::toolchain::Tool;
use crate::{cargo, source};

#[derive(clap::Args)]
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
    /// How often to run each build
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Flags for the compiler [default: -O3], or for `cargo build` [default: --release]
    #[arg(value_name = "FLAGS", last = true)]
    flags: Vec<OsString>,
}

/// One run of one build.
struct Sample {
    seconds: f64,
    output: Output,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<ExitCode> {
    let words = shlex::split(&arguments.args).context("--args ends inside a quotation")?;
    let input = || -> Result<Stdio> {
        let Some(path) = &arguments.input else { return Ok(Stdio::null()) };
        Ok(File::open(path).with_context(|| format!("cannot read {}", path.display()))?.into())
    };
    input()?;

    let scratch = tempfile::tempdir()?;
    eprintln!("building without Heddle");
    let plain = build(arguments, None, &scratch.path().join("plain"))?;
    eprintln!("building with Heddle");
    let heddled = build(arguments, Some(options), &scratch.path().join("heddle"))?;

    let sample = |program: &Path| -> Result<Sample> {
        let mut command = Command::new(program);
        // A program that prints its own name must print the same one.
        std::os::unix::process::CommandExt::arg0(&mut command, "program");
        command.args(&words).stdin(input()?);
        let start = Instant::now();
        let output = capture(&mut command)?;
        Ok(Sample { seconds: start.elapsed().as_secs_f64(), output })
    };
    let mut rounds = Vec::new();
    for round in 1..=arguments.runs {
        eprint!("run {round} of {}: plain ", arguments.runs);
        let before = sample(&plain)?;
        eprint!("{:.3} s, Heddle ", before.seconds);
        let after = sample(&heddled)?;
        eprintln!("{:.3} s", after.seconds);
        rounds.push((before, after));
    }
    report(&rounds)
}

/// Builds in `folder`, with Heddle if there are `options`, and returns the executable.
fn build(arguments: &Arguments, options: Option<&Options>, folder: &Path) -> Result<PathBuf> {
    fs::create_dir(folder)?;
    let program = folder.join("program");
    if let [path] = &arguments.files[..]
        && let Some(manifest) = source::cargo_manifest(path)
    {
        fs::copy(build_project(&manifest, &arguments.flags, options)?, &program)?;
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

fn build_project(manifest: &Path, flags: &[OsString], options: Option<&Options>) -> Result<String> {
    let mut cargo = options.map_or_else(cargo::plain, cargo::command)?;
    source::aim_cargo(&mut cargo, "build", manifest, flags);
    let messages = require_success(cargo.arg("--message-format=json-render-diagnostics"), "cargo")?;
    let mut executables: Vec<String> = String::from_utf8_lossy(&messages)
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .filter_map(|message| Some(message["executable"].as_str()?.to_owned()))
        .collect();
    match executables.len() {
        1 => Ok(executables.remove(0)),
        count => bail!(
            "cargo built {count} programs; choose one with `-- --bin NAME` or `-- --example NAME`"
        ),
    }
}

fn report(rounds: &[(Sample, Sample)]) -> Result<ExitCode> {
    let spread = |measure: fn(&(Sample, Sample)) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(measure).collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        ((values[last / 2] + values[last.div_ceil(2)]) / 2.0, values[0], values[last])
    };
    let mut out = io::stdout().lock();
    let (median, least, most) = spread(|(plain, _)| plain.seconds);
    writeln!(out, "plain     {median:.3} s ({least:.3} to {most:.3})")?;
    let (median, least, most) = spread(|(_, heddled)| heddled.seconds);
    writeln!(out, "Heddle    {median:.3} s ({least:.3} to {most:.3})")?;
    let (median, least, most) = spread(|(plain, heddled)| plain.seconds / heddled.seconds);
    let runs = rounds.len();
    writeln!(out, "speed-up  {median:.2}x ({least:.2} to {most:.2}), median and range of {runs}")?;

    let expected = &rounds[0].0.output;
    if let Some(difference) = rounds.iter().find_map(|(_, it)| difference(expected, &it.output)) {
        writeln!(out, "outputs DIFFER: {difference}")?;
        if rounds.iter().any(|(plain, _)| plain.output.stdout != expected.stdout) {
            writeln!(
                out,
                "The plain build's output also varies between runs; does it print a time?"
            )?;
        }
        return Ok(ExitCode::FAILURE);
    }
    let bytes = expected.stdout.len();
    writeln!(out, "outputs match: {bytes} bytes of standard output, and {}", expected.status)?;
    if !expected.status.success() {
        eprintln!("heddle: warning: both builds failed; the plain one said:");
        io::stderr().write_all(&expected.stderr)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn difference(plain: &Output, heddled: &Output) -> Option<String> {
    if plain.status != heddled.status {
        return Some(format!("plain {}, Heddle {}", plain.status, heddled.status));
    }
    let [mut before, mut after] =
        [plain, heddled].map(|output| output.stdout.split_inclusive(|&byte| byte == b'\n'));
    let show = |line: Option<&[u8]>| match line {
        Some(line) => format!("\"{}\"", line[..line.len().min(200)].escape_ascii()),
        None => "the end".to_owned(),
    };
    let pairs = std::iter::repeat_with(|| (before.next(), after.next()));
    let mut pairs = pairs.take_while(|pair| *pair != (None, None)).zip(1..);
    let ((before, after), line) = pairs.find(|((before, after), _)| before != after)?;
    let (before, after) = (show(before), show(after));
    Some(format!("standard output, line {line}\n  plain   {before}\n  Heddle  {after}"))
}
