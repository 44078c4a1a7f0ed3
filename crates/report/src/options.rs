//! The options, in the one spelling that the command line and the environment share.

use std::env::{self, VarError};
use std::fmt;
use std::iter::Peekable;
use std::path::PathBuf;

use crate::{Frame, Place};

/// The environment variable that carries the options to the plugin.
pub const OPTIONS_VARIABLE: &str = "HEDDLE_OPTIONS";

/// Everything that a user can ask of the plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Use threads.
    pub parallel: bool,
    /// Ignore profitability and size thresholds; panics and crashes are errors.
    pub force: bool,
    /// At exit, print how often each nest took its fast path.
    pub count_runs: bool,
    /// Generated code never allocates.
    pub no_heap: bool,
    /// Use only the instructions of the given target.
    pub no_dispatch: bool,
    /// The user promises that distinct base pointers never overlap.
    pub assume_no_alias: bool,
    /// Write each nest's model to this folder.
    pub export_jscop: Option<PathBuf>,
    /// Read schedules and accesses from this folder.
    pub import_jscop: Option<PathBuf>,
    /// If not empty, optimize only nests in one of these places.
    pub only: Vec<Place>,
    /// Leave nests in these places alone.
    pub skip: Vec<Place>,
    /// Write each module that has an optimized nest to this folder, as it was before.
    pub save_ir: Option<PathBuf>,
    /// Write verdicts to this folder, with [`Verdict::save_all`](crate::Verdict::save_all).
    pub save_verdicts: Option<PathBuf>,
    /// Write verdicts to this folder, and have the program's runs write their profiles there.
    pub record_profile: Option<PathBuf>,
}

/// Why some text is not a list of options.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionsError {
    /// A word is no option.
    #[error("unknown option `{0}`; `heddle --help` lists the options")]
    Unknown(String),
    /// An option lacks its value.
    #[error("`{0}` needs a value")]
    MissingValue(String),
    /// A switch was given a value.
    #[error("`{0}` takes no value")]
    UnexpectedValue(String),
    /// The text cannot be split into words.
    #[error("the options end inside a quotation or after a backslash")]
    OpenQuote,
    /// The variable is not Unicode.
    #[error("the options are not valid UTF-8")]
    NotUnicode,
}

enum Slot<'a> {
    Switch(&'a mut bool),
    Folder(&'a mut Option<PathBuf>),
    Places(&'a mut Vec<Place>),
}

impl Options {
    /// Reads [`OPTIONS_VARIABLE`]; without it, the defaults.
    pub fn from_env() -> Result<Self, OptionsError> {
        match env::var(OPTIONS_VARIABLE) {
            Ok(text) => Self::parse(&text),
            Err(VarError::NotPresent) => Ok(Self::default()),
            Err(VarError::NotUnicode(_)) => Err(OptionsError::NotUnicode),
        }
    }

    /// Parses options written as for a shell. `to_string` is the inverse.
    pub fn parse(text: &str) -> Result<Self, OptionsError> {
        // A value read from a file with CRLF line ends keeps its carriage return.
        let words = shlex::split(text.trim_end_matches(['\r', '\n']));
        let mut words = words.ok_or(OptionsError::OpenQuote)?.into_iter().peekable();
        let mut options = Self::default();
        options.take_leading(&mut words)?;
        match words.next() {
            Some(word) => Err(OptionsError::Unknown(word)),
            None => Ok(options),
        }
    }

    /// Adds the options at the front of `words`, and stops before the first other word.
    pub fn take_leading(
        &mut self,
        words: &mut Peekable<impl Iterator<Item = String>>,
    ) -> Result<(), OptionsError> {
        while let Some(word) = words.peek().cloned() {
            let (name, attached) = match word.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (word.as_str(), None),
            };
            let Some((_, slot)) = self.slots().into_iter().find(|(known, _)| *known == name) else {
                break;
            };
            words.next();
            let has_attached = attached.is_some();
            let value = || {
                attached
                    .or_else(|| words.next_if(|next| !next.starts_with("--")))
                    .filter(|value| !value.is_empty())
                    .ok_or_else(|| OptionsError::MissingValue(name.to_owned()))
            };
            match slot {
                Slot::Switch(_) if has_attached => {
                    return Err(OptionsError::UnexpectedValue(name.to_owned()));
                }
                Slot::Switch(switch) => *switch = true,
                Slot::Folder(folder) => *folder = Some(value()?.into()),
                Slot::Places(places) => {
                    let place = Place::new(value()?);
                    if !places.contains(&place) {
                        places.push(place);
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether `--only` lets Heddle touch a loop, given its own frame and
    /// those of the calls through which it was inlined.
    pub fn admits(&self, frames: &[Frame]) -> bool {
        self.only.is_empty() || self.only.iter().any(|place| place.holds_any(frames))
    }

    /// Whether `--skip` names such a loop.
    pub fn skips(&self, frames: &[Frame]) -> bool {
        self.skip.iter().any(|place| place.holds_any(frames))
    }

    /// The folders that the plugin will read or write.
    pub fn folders_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.slots().into_iter().filter_map(|(_, slot)| match slot {
            Slot::Folder(folder) => folder.as_mut(),
            Slot::Switch(_) | Slot::Places(_) => None,
        })
    }

    /// Whether the plugin will read or write any file.
    pub fn has_folders(&self) -> bool {
        self.clone().folders_mut().next().is_some()
    }

    /// The folders that get the verdicts.
    pub fn verdict_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.save_verdicts.iter().chain(&self.record_profile)
    }

    /// Whether verdicts are written to a folder.
    pub fn keeps_verdicts(&self) -> bool {
        self.verdict_folders().next().is_some()
    }

    /// Whether guards count their runs.
    pub fn counts_runs(&self) -> bool {
        self.count_runs || self.record_profile.is_some()
    }

    /// Whether fast paths are timed against their originals. Counts and tests must be repeatable.
    pub fn races(&self) -> bool {
        !self.force && !self.counts_runs()
    }

    /// Whether the plugin has a use for source lines, apart from remarks.
    pub fn needs_lines(&self) -> bool {
        self.count_runs || self.has_folders() || !self.only.is_empty() || !self.skip.is_empty()
    }

    fn slots(&mut self) -> [(&'static str, Slot<'_>); 13] {
        [
            ("--parallel", Slot::Switch(&mut self.parallel)),
            ("--force", Slot::Switch(&mut self.force)),
            ("--count-runs", Slot::Switch(&mut self.count_runs)),
            ("--no-heap", Slot::Switch(&mut self.no_heap)),
            ("--no-dispatch", Slot::Switch(&mut self.no_dispatch)),
            ("--assume-no-alias", Slot::Switch(&mut self.assume_no_alias)),
            ("--export-jscop", Slot::Folder(&mut self.export_jscop)),
            ("--import-jscop", Slot::Folder(&mut self.import_jscop)),
            ("--only", Slot::Places(&mut self.only)),
            ("--skip", Slot::Places(&mut self.skip)),
            ("--save-ir", Slot::Folder(&mut self.save_ir)),
            ("--save-verdicts", Slot::Folder(&mut self.save_verdicts)),
            ("--record-profile", Slot::Folder(&mut self.record_profile)),
        ]
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoter = shlex::Quoter::new().allow_nul(true);
        let mut words = Vec::new();
        for (name, slot) in self.clone().slots() {
            let values: Vec<String> = match slot {
                Slot::Switch(on) => {
                    words.extend(on.then(|| name.to_owned()));
                    continue;
                }
                Slot::Folder(folder) => folder.iter().map(|f| f.display().to_string()).collect(),
                Slot::Places(places) => places.iter().map(Place::to_string).collect(),
            };
            for value in values {
                let value = quoter.quote(&value).map_err(|_| fmt::Error)?;
                words.push(format!("{name}={value}"));
            }
        }
        f.write_str(&words.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_attached_separate_or_quoted() {
        let options = Options::parse("--force --export-jscop 'a b' --only=f --only g\r\n").unwrap();
        assert!(options.force && !options.parallel);
        assert_eq!(options.export_jscop, Some("a b".into()));
        assert_eq!(options.to_string(), "--force --export-jscop='a b' --only=f --only=g");
    }

    #[test]
    fn errors_name_their_cause() {
        let error = |text| Options::parse(text).unwrap_err();
        assert_eq!(error("--fast"), OptionsError::Unknown("--fast".into()));
        assert_eq!(error("--only --force"), OptionsError::MissingValue("--only".into()));
        assert_eq!(error("--force=no"), OptionsError::UnexpectedValue("--force".into()));
        assert_eq!(error("--only 'f"), OptionsError::OpenQuote);
    }

    #[test]
    fn only_and_skip_look_at_every_frame() {
        let frame =
            |function: &str, line| Frame { function: function.into(), file: "a.c".into(), line };
        let frames = [frame("kernel", 3), frame("main", 20)];
        let selects = |text| {
            let options = Options::parse(text).unwrap();
            options.admits(&frames) && !options.skips(&frames)
        };
        assert!(selects("") && selects("--only kernel") && selects("--only main --skip a.c:4"));
        assert!(!selects("--only other") && !selects("--only main --skip a.c:3"));
    }
}
