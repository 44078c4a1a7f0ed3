//! One file of programs, with the flags that build it and the runs that test it.
//!
//! All three are saved as one source file, whose comments hold `options:` for Heddle, `flags:` for
//! the compiler, `threads:` and each `run:`. Such a file is a complete report of a failure.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use heddle_toolchain::Language;

use crate::program::Program;
use crate::runs::runs;
use crate::settings::Settings;
use crate::source;

/// Programs in source form, ready to be built and run.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub(crate) settings: Settings,
    pub(crate) source: String,
    pub(crate) runs: Vec<String>,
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
