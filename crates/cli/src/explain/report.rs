//! What `explain` and `profile` print, and the phrases that the text and the page share.

use heddle_report::{Outcome, Verdict, is_dependency_file};
use serde::Serialize;

/// A nest with this share of the run is never folded away.
const HOT_SHARE: f64 = 0.01;

/// With this many, the standard error of a share is at most 5 points.
const ENOUGH_SAMPLES: u64 = 100;

/// The functions outside all nests that are named.
const MOST_FUNCTIONS: usize = 3;

#[derive(Default)]
pub struct Report {
    /// Hottest first if there is a profile, and else in the order of the source.
    pub nests: Vec<Nest>,
    pub total: Option<Total>,
}

/// An object of the JSON output.
#[derive(Serialize)]
pub struct Nest {
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(flatten)]
    pub timing: Option<Timing>,
}

/// What a profile says of a nest. `docs/profile.md` describes the fields.
#[derive(Default, Serialize)]
pub struct Timing {
    pub seconds: f64,
    pub share: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fast_runs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_runs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speed_up: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Version>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called_from: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callees: Vec<Callee>,
}

/// A function or library that has a large share of a nest's time.
#[derive(Serialize)]
pub struct Callee {
    pub name: String,
    pub share: f64,
}

/// One of a nest's fast paths.
#[derive(Serialize)]
pub struct Version {
    pub name: String,
    pub runs: u64,
}

/// A test of the guard that sent runs to the original.
#[derive(Serialize)]
pub struct Refusal {
    pub test: String,
    pub runs: u64,
}

/// What a profile says of the whole run.
pub struct Total {
    pub seconds: f64,
    pub samples: u64,
    /// The share that lies in no nest, and the functions that have it, largest first.
    pub outside_share: f64,
    pub outside_functions: Vec<(String, f64)>,
    /// Whether the originals were timed too.
    pub has_plain_runs: bool,
}

/// Why a nest is shown only on request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Dependency,
    Single,
    Cold,
}

impl Fold {
    pub const ALL: [Self; 3] = [Self::Cold, Self::Single, Self::Dependency];

    /// `3 single loops`
    pub fn counted(self, count: usize) -> String {
        match self {
            Self::Dependency => format!("{} in dependencies", counted(count as u64, "loop")),
            Self::Single => counted(count as u64, "single loop"),
            Self::Cold => format!("{} under 1% of the run", counted(count as u64, "nest")),
        }
    }
}

impl Nest {
    pub fn share(&self) -> f64 {
        self.timing.as_ref().map_or(0.0, |timing| timing.share)
    }

    /// A dependency's nest is placed at the user's call, if a profile has seen one.
    pub fn place(&self) -> String {
        let caller = self.timing.as_ref().and_then(|timing| timing.called_from.clone());
        caller.unwrap_or_else(|| format!("{}:{}", self.verdict.file, self.verdict.line))
    }

    /// The lines that a profile adds to the verdict, each with its heading.
    pub fn findings(&self) -> Vec<(&'static str, String)> {
        let Some(timing) = &self.timing else { return Vec::new() };
        let mut findings = Vec::new();
        if timing.called_from.is_some() {
            let Verdict { file, line, .. } = &self.verdict;
            findings.push(("loop", format!("it is a dependency's, at {file}:{line}")));
        }
        for Callee { name, share } in &timing.callees {
            findings.push(("calls", format!("{:.0}% of its time is in `{name}`", 100.0 * share)));
        }
        if let Some((fast, original)) = timing.fast_runs.zip(timing.original_runs) {
            let versions = timing.versions.iter().map(|it| format!("{} {}", it.runs, it.name));
            let versions = match versions.collect::<Vec<_>>() {
                names if names.is_empty() => String::new(),
                names => format!(" ({})", names.join("; ")),
            };
            findings.push(("runs", format!("{fast} fast{versions}, {original} original")));
        }
        for Refusal { test, runs } in &timing.refusals {
            findings.push(("guard", format!("{} failed the test: {test}", counted(*runs, "run"))));
        }
        if let Some(place) = &timing.skip {
            let place = shlex::try_quote(place).unwrap_or(place.into());
            findings
                .push(("SLOWER", format!("Heddle slows this nest down; pass `--skip {place}`")));
        }
        findings
    }
}

impl Report {
    pub fn fold(&self, nest: &Nest) -> Option<Fold> {
        let Verdict { file, depth, verdict, .. } = &nest.verdict;
        let matters = |timing: &Timing, total: &Total| {
            let plain_share = timing.plain_seconds.unwrap_or(0.0) / total.seconds;
            timing.share.max(plain_share) >= HOT_SHARE || timing.skip.is_some()
        };
        match nest.timing.as_ref().zip(self.total.as_ref()) {
            Some((timing, total)) if matters(timing, total) => None,
            _ if is_dependency_file(file) => Some(Fold::Dependency),
            _ if *depth == 1 && *verdict != Outcome::Optimized => Some(Fold::Single),
            profiled => profiled.map(|_| Fold::Cold),
        }
    }

    /// How many nests are folded for each reason, if any are.
    pub fn folds(&self) -> impl Iterator<Item = (Fold, usize)> {
        let count = |fold| self.nests.iter().filter(|nest| self.fold(nest) == Some(fold)).count();
        Fold::ALL.into_iter().map(move |fold| (fold, count(fold))).filter(|(_, count)| *count > 0)
    }

    /// `3 nests: 1 optimized, 2 unchanged, 0 rejected`
    pub fn summary(&self) -> String {
        let counts = [Outcome::Optimized, Outcome::Unchanged, Outcome::Rejected].map(|outcome| {
            let count = self.nests.iter().filter(|it| it.verdict.verdict == outcome).count();
            format!("{count} {outcome}")
        });
        format!("{}: {}", counted(self.nests.len() as u64, "nest"), counts.join(", "))
    }

    /// What the reader should know of the profile, a sentence each.
    pub fn remarks(&self) -> Vec<String> {
        let Some(total) = &self.total else { return Vec::new() };
        let (seconds, samples) = (total.seconds, counted(total.samples, "sample"));
        let mut remarks =
            vec![format!("The run takes {seconds:.3} s of processor time ({samples}).")];
        if total.samples < ENOUGH_SAMPLES {
            remarks.push("That is too few for exact figures; give it more work.".into());
        }
        if !total.has_plain_runs
            && self.nests.iter().any(|it| it.verdict.verdict == Outcome::Optimized)
        {
            remarks.push(
                "To see each nest's gain, run the program again with `HEDDLE_PLAIN=1`.".into(),
            );
        }
        remarks
    }
}

impl Total {
    /// `in no nest: qsort 4.0%, printf 1.2%`
    pub fn outside(&self) -> String {
        let functions = self.outside_functions.iter().take(MOST_FUNCTIONS);
        let functions = functions.filter(|(_, share)| *share >= HOT_SHARE);
        let named: Vec<_> =
            functions.map(|(name, it)| format!("`{name}` {}", percent(*it))).collect();
        if named.is_empty() {
            "in no nest".into()
        } else {
            format!("in no nest: {}", named.join(", "))
        }
    }
}

/// The pseudo-code of a verdict, with what its signs mean.
pub fn loops_with_legend(verdict: &Verdict) -> Option<String> {
    let loops = verdict.loops.as_ref()?.trim_end();
    let legend = "\n(#1 counts the outermost loop of the source, #2 the next, and so on)";
    Some(format!("{loops}{}", if loops.contains('#') { legend } else { "" }))
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
