//! `heddle compare`: builds a program with and without Heddle, and runs both in turns.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Output};
use std::time::{Instant, SystemTime};
use std::{fs, iter};

use anyhow::{Context, Result, ensure};
use heddle_report::Options;

use crate::process::capture;
use crate::program;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    program: program::Arguments,
    /// A file that the program writes, to compare too; may be repeated
    #[arg(long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// How often to run each build
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

/// What one run of one build left.
struct Results {
    output: Output,
    /// The contents of each `--output` file.
    files: Vec<Vec<u8>>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<ExitCode> {
    arguments.program.check()?;
    let scratch = crate::assets::scratch_folder()?;
    eprintln!("building with Heddle");
    let heddled =
        program::build(&arguments.program, Some(options), &scratch.path().join("heddle"))?;
    eprintln!("building without Heddle");
    let plain = program::build(&arguments.program, None, &scratch.path().join("plain"))?;

    let (mut expected, mut difference, mut varies) = (None, None, false);
    let mut rounds = Vec::new();
    for round in 1..=arguments.runs {
        let (before, results) = run_once(arguments, &plain)?;
        varies |= expected.as_ref().is_some_and(|it| arguments.difference(it, &results).is_some());
        let expected = &*expected.get_or_insert(results);
        eprint!("run {round} of {}: plain {before:.3} s, ", arguments.runs);
        let (after, results) = run_once(arguments, &heddled)?;
        eprintln!("Heddle {after:.3} s");
        difference = difference.or_else(|| arguments.difference(expected, &results));
        rounds.push((before, after));
    }

    let mut out = io::stdout().lock();
    write_times(&mut out, &rounds)?;
    if let Some(difference) = difference {
        writeln!(out, "outputs DIFFER: {difference}")?;
        if varies {
            writeln!(
                out,
                "The plain build's output also varies between runs; does it print a time?"
            )?;
        }
        return Ok(ExitCode::FAILURE);
    }
    write_agreement(&mut out, arguments, &expected.context("nothing ran")?)
}

/// Returns the seconds that it took, too.
fn run_once(arguments: &Arguments, program: &Path) -> Result<(f64, Results)> {
    let modified = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified()).ok();
    let before: Vec<Option<SystemTime>> = arguments.output.iter().map(modified).collect();
    let mut command = arguments.program.command(program)?;
    let start = Instant::now();
    let output = capture(&mut command)?;
    let seconds = start.elapsed().as_secs_f64();
    let read = |(path, before): (&PathBuf, Option<SystemTime>)| {
        // A file from an earlier run would match itself.
        let (name, status) = (path.display(), output.status);
        ensure!(
            modified(path) != before,
            "the program did not write {name}, and ended with {status}"
        );
        fs::read(path).with_context(|| format!("cannot read {name}"))
    };
    let files = arguments.output.iter().zip(before).map(read).collect::<Result<_>>()?;
    Ok((seconds, Results { output, files }))
}

fn write_times(out: &mut impl Write, rounds: &[(f64, f64)]) -> io::Result<()> {
    let spread = |measure: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(measure).collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        ((values[last / 2] + values[last.div_ceil(2)]) / 2.0, values[0], values[last])
    };
    let (median, least, most) = spread(|&(plain, _)| plain);
    writeln!(out, "plain     {median:.3} s ({least:.3} to {most:.3})")?;
    let (median, least, most) = spread(|&(_, heddled)| heddled);
    writeln!(out, "Heddle    {median:.3} s ({least:.3} to {most:.3})")?;
    let (median, least, most) = spread(|(plain, heddled)| plain / heddled);
    let runs = rounds.len();
    writeln!(out, "speed-up  {median:.2}x ({least:.2} to {most:.2}), median and range of {runs}")
}

fn write_agreement(
    out: &mut impl Write,
    arguments: &Arguments,
    both: &Results,
) -> Result<ExitCode> {
    let status = both.output.status;
    if !status.success() {
        eprintln!("heddle: warning: both builds failed; the plain one said:");
        io::stderr().write_all(&both.output.stderr)?;
    }
    let streams = arguments.streams(both).filter(|(_, bytes)| !bytes.is_empty());
    let sizes: String =
        streams.map(|(name, it)| format!("{} bytes of {name}, ", it.len())).collect();
    if sizes.is_empty() {
        writeln!(out, "no output to compare; both builds end with {status}")?;
        writeln!(out, "Print the results, or name the files that hold them with --output FILE.")?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "outputs match: {sizes}and {status}")?;
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    /// The name and contents of all that is compared.
    fn streams<'a>(&'a self, results: &'a Results) -> impl Iterator<Item = (String, &'a Vec<u8>)> {
        let names = self.output.iter().map(|path| path.display().to_string());
        iter::once(("standard output".into(), &results.output.stdout))
            .chain(names.zip(&results.files))
    }

    fn difference(&self, plain: &Results, heddled: &Results) -> Option<String> {
        let (before, after) = (plain.output.status, heddled.output.status);
        if before != after {
            return Some(format!("plain {before}, Heddle {after}"));
        }
        let mut pairs = self.streams(plain).zip(self.streams(heddled));
        pairs.find_map(|((name, before), (_, after))| {
            Some(format!("{name}, {}", first_difference(before, after)?))
        })
    }
}

/// Shows the first differing line of text, or the place in binary data.
fn first_difference(plain: &[u8], heddled: &[u8]) -> Option<String> {
    /// The most bytes that are shown on each side of the difference.
    const CONTEXT: usize = 100;
    (plain != heddled).then_some(())?;
    let offset = plain.iter().zip(heddled).take_while(|(a, b)| a == b).count();
    if plain.contains(&0) {
        return Some(format!("at offset {offset}"));
    }
    let is_end = |byte: &u8| *byte == b'\n';
    let line = 1 + plain[..offset].iter().filter(|byte| is_end(byte)).count();
    let start = plain[..offset].iter().rposition(is_end).map_or(0, |end| end + 1);
    let start = start.max(offset.saturating_sub(CONTEXT));
    let [before, after] = [plain, heddled].map(|bytes| {
        match bytes[start..bytes.len().min(offset + CONTEXT)].split_inclusive(is_end).next() {
            Some(text) => format!("\"{}\"", text.escape_ascii()),
            None => "the end".to_owned(),
        }
    });
    Some(format!("line {line}\n  plain   {before}\n  Heddle  {after}"))
}
