//! The counts of a campaign.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::judge::Outcome;

/// The outcomes so far.
#[derive(Default)]
pub struct Summary {
    families: BTreeMap<&'static str, Tally>,
    /// For each mechanism and kind of build, the programs in which it ran.
    mechanisms: BTreeMap<&'static str, BTreeMap<String, usize>>,
}

/// Counts of programs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// All that were compiled.
    pub programs: usize,
    /// Those that were run and agreed.
    pub compared: usize,
    /// Those with optimized code.
    pub optimized: usize,
    /// Those in which reordered, vectorized or threaded code ran.
    pub fast: usize,
    /// Those that show a fault.
    pub failed: usize,
}

impl Summary {
    /// The counts of all families together.
    pub fn total(&self) -> Tally {
        self.families.values().fold(Tally::default(), |total, tally| total.plus(*tally))
    }

    /// The mechanisms that ran in some program.
    pub fn mechanisms(&self) -> Vec<&'static str> {
        self.mechanisms.keys().copied().collect()
    }

    /// Counts a program, and its mechanisms under each of `builds`.
    pub(crate) fn add(&mut self, family: &'static str, builds: &[String], outcome: &Outcome) {
        let [compared, optimized, fast, failed] =
            [outcome.compared > 0, outcome.optimized, outcome.is_fast(), outcome.failure.is_some()]
                .map(usize::from);
        let tally = self.families.entry(family).or_default();
        *tally = tally.plus(Tally { programs: 1, compared, optimized, fast, failed });
        for (mechanism, build) in
            builds.iter().flat_map(|b| outcome.ran.iter().map(move |m| (m, b)))
        {
            *self.mechanisms.entry(mechanism).or_default().entry(build.clone()).or_default() += 1;
        }
    }
}

impl Tally {
    fn plus(self, other: Tally) -> Tally {
        Tally {
            programs: self.programs + other.programs,
            compared: self.compared + other.compared,
            optimized: self.optimized + other.optimized,
            fast: self.fast + other.fast,
            failed: self.failed + other.failed,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| Family | Programs | Compared | Optimized | A fast path ran | Failed |")?;
        writeln!(f, "|---|--:|--:|--:|--:|--:|")?;
        for (family, tally) in self.families.iter().chain([(&"all", &self.total())]) {
            let Tally { programs, compared, optimized, fast, failed } = tally;
            let share = 100 * fast / programs.max(&1);
            writeln!(
                f,
                "| {family} | {programs} | {compared} | {optimized} | {fast} ({share}%) | {failed} |"
            )?;
        }
        let builds: BTreeSet<&String> = self.mechanisms.values().flat_map(BTreeMap::keys).collect();
        if builds.is_empty() {
            return Ok(());
        }
        let cells = |show: &dyn Fn(&String) -> String| -> String {
            builds.iter().map(|build| format!(" {} |", show(build))).collect()
        };
        writeln!(f, "\n| Programs that ran code that was |{}", cells(&String::clone))?;
        writeln!(f, "|---|{}", "--:|".repeat(builds.len()))?;
        self.mechanisms.iter().try_for_each(|(mechanism, counts)| {
            writeln!(f, "| {mechanism} |{}", cells(&|b| counts.get(b).unwrap_or(&0).to_string()))
        })
    }
}
