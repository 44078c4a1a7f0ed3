//! One file of programs, with the flags that build it and the runs that test it.
//!
//! All three are saved as one source file, whose comments hold `options:` for Heddle, `flags:` for
//! the compiler, `threads:` and each `run:`. Such a file is a complete report of a failure.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use heddle_toolchain::Language;

use crate::program::Program;
use crate::random::Random;
use crate::runs::{Effort, runs};
use crate::source;

/// How a file is built and run.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub language: Language,
    pub options: Vec<String>,
    pub flags: Vec<String>,
    pub threads: i64,
}

/// Programs in source form, ready to be built and run.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub(crate) settings: Settings,
    pub(crate) source: String,
    pub(crate) runs: Vec<String>,
}

impl Settings {
    pub fn generate(seed: u64, language: Option<Language>) -> Settings {
        use Language::{C, Cxx, Fortran, Rust};
        let mut random = Random::new(seed, "settings");
        let turns = [C, Rust, C, Cxx, C, Fortran, C, Rust, C, Cxx, C, Rust, C, Rust];
        let language = language.unwrap_or(turns[seed as usize % turns.len()]);
        let mut flags = language.optimizing_flags(random.pick(&processors()));
        let extras: &[&str] = match language {
            C | Cxx => &[
                "-O2",
                "-O2",
                "-O2",
                "-g",
                "-fwrapv",
                "-fno-strict-aliasing",
                "-fno-math-errno",
                "-ffp-contract=off",
            ],
            Fortran => &["-O2", "-g"],
            Rust => &["-Coverflow-checks=on", "-Ccodegen-units=1", "-Cdebuginfo=1"],
        };
        flags.extend(extras.iter().filter(|_| random.percent(20)).map(|&flag| flag.to_owned()));
        if random.percent(90) {
            flags.extend(quick_back_end(language));
        }
        let options =
            [("--force", 90), ("--parallel", 35), ("--no-heap", 10), ("--no-dispatch", 50)];
        let options = options.into_iter().filter(|&(_, chance)| random.percent(chance));
        let options = options.map(|(option, _)| option.to_owned()).collect();
        Settings { language, options, flags, threads: random.between(2, 4) }
    }

    /// Whether the IR says which calls set `errno`. Elsewhere LLVM moves and drops them freely.
    pub fn defines_errno(&self) -> bool {
        matches!(self.language, Language::C | Language::Cxx)
            && !self.flags.iter().any(|flag| flag == "-fno-math-errno")
    }

    /// The columns of a summary that this build counts in.
    pub fn kinds(&self) -> Vec<String> {
        let processor =
            |flag: &'_ String| Some(flag.split_once("arch=").or(flag.split_once("cpu="))?.1.into());
        let is_forced = self.options.iter().any(|option| option == "--force");
        let unforced = (!is_forced).then(|| "not forced".to_owned());
        self.flags.iter().filter_map(processor).chain(unforced).collect()
    }

    /// `--force` shrinks tiles; without it only large sizes take a fast path.
    pub fn effort(&self) -> Effort {
        if self.options.iter().any(|option| option == "--force") {
            Effort { runs: 24, largest_size: 100, most_work: 300_000 }
        } else {
            Effort { runs: 6, largest_size: 700, most_work: 12_000_000 }
        }
    }
}

/// Flags that skip most of LLVM's work after Heddle's, which is three quarters of a build.
/// The other builds show whether those passes can rely on Heddle's metadata.
/// `-fast-isel` is not among them: with AVX it loads 16 bytes to select a double, and so faults.
pub fn quick_back_end(language: Language) -> Vec<String> {
    const FOR_LLVM: &str = "-regalloc=fast -optimize-regalloc=0 -unroll-runtime=false \
        -disable-lsr -disable-cgp -disable-post-ra -disable-machine-licm -disable-machine-cse \
        -disable-machine-sink -disable-block-placement -disable-copyprop -disable-branch-fold";
    let (own, prefix) = match language {
        Language::Rust => ("-Cno-vectorize-loops -Cno-vectorize-slp", "-Cllvm-args="),
        _ => ("-fno-vectorize -fno-slp-vectorize", "-mllvm "),
    };
    let passed_on = FOR_LLVM.split(' ').map(|flag| format!(" {prefix}{flag}")).collect::<String>();
    format!("{own}{passed_on}").split(' ').map(String::from).collect()
}

/// A processor for each vector width that this machine runs.
pub fn processors() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let older = [
        ("x86-64", true),
        ("x86-64-v3", is_x86_feature_detected!("avx2")),
        ("x86-64-v4", is_x86_feature_detected!("avx512vl")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let older: [(&str, bool); 0] = [];
    older.into_iter().filter_map(|(name, runs)| runs.then_some(name)).chain(["native"]).collect()
}

impl Case {
    pub(crate) fn new(settings: &Settings, programs: &[Program]) -> Case {
        let runs = programs.iter().flat_map(|program| runs(program, settings.effort(), "runs"));
        Case {
            settings: settings.clone(),
            source: source::file(settings.language, programs),
            runs: runs.collect(),
        }
    }

    /// Reads a saved case.
    pub fn read(path: &Path) -> Result<Case> {
        let language = Language::of(path).context("the extension names no language")?;
        Case::parse(language, &std::fs::read_to_string(path)?)
    }

    fn parse(language: Language, text: &str) -> Result<Case> {
        let text = text.trim_start_matches('\u{feff}');
        let values = |key: &str| -> Vec<String> {
            let start = format!("{} {key}:", comment(language));
            text.lines()
                .filter_map(|line| Some(line.strip_prefix(&start)?.trim().to_owned()))
                .collect()
        };
        let words = |key| values(key).join(" ").split_whitespace().map(String::from).collect();
        let threads =
            values("threads").concat().parse().context("no `threads:` line with a number")?;
        let (settings, runs) = (
            Settings { language, options: words("options"), flags: words("flags"), threads },
            values("run"),
        );
        ensure!(!runs.is_empty(), "no `run:` line");
        Ok(Case { settings, source: text.to_owned(), runs })
    }

    /// The text of its file, which starts with `title`.
    pub(crate) fn saved(&self, title: &str) -> String {
        let Settings { language, options, flags, threads } = &self.settings;
        let settings = [
            format!("options: {}", options.join(" ")),
            format!("flags: {}", flags.join(" ")),
            format!("threads: {threads}"),
        ];
        let runs = self.runs.iter().map(|run| format!("run: {run}"));
        let lines = title.lines().map(String::from).chain(settings).chain(runs);
        lines.map(|line| format!("{} {line}\n", comment(*language))).collect::<String>()
            + &self.source
    }
}

fn comment(language: Language) -> &'static str {
    if language == Language::Fortran { "!" } else { "//" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_case_reads_back() {
        for seed in 0..10 {
            let settings = Settings::generate(seed, None);
            let case = Case::new(&settings, &[Program::generate(seed, settings.language)]);
            let text = format!("\u{feff}{}", case.saved("A title.").replace('\n', "\r\n"));
            let read = Case::parse(settings.language, &text).unwrap();
            assert_eq!((read.settings, read.runs), (case.settings, case.runs));
        }
    }

    #[test]
    fn a_seed_always_gives_the_same_case() {
        let case =
            |seed| Case::new(&Settings::generate(0, None), &[Program::generate(seed, Language::C)]);
        assert_eq!(case(7), case(7));
        assert_ne!(case(7), case(8));
    }
}
