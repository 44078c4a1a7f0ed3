//! Adds up the runs in a profile's folder, nest by nest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use heddle_report::{Outcome, is_dependency_file};

use super::owners::{CopyId, Owners};
use super::samples::{self, Run, Time};
use crate::explain::{Callee, Nest, Refusal, Report, Timing, Total, Version, copies, shown_path};

/// A nest is slower if it takes this many times as long, which Heddle promises that none does.
const SLOWER: f64 = 1.1;

/// A difference counts if it is this many standard errors of the sampling.
const SIGNIFICANT: f64 = 2.0;

/// With fewer samples, a ratio of times could be off by half.
const FEWEST_SAMPLES: f64 = 4.0;

/// A function is named if it takes this share of the time of a nest that calls it.
const LEAST_CALLEE_SHARE: f64 = 0.2;

/// What the runs did in one source nest.
#[derive(Clone, Default)]
struct Tally {
    /// Without the nests that it calls.
    own: Time,
    /// With them, since a fast path may have taken them in.
    whole: Time,
    plain_whole: Time,
    /// By whether the way was a fast one, and by its label.
    counts: BTreeMap<(bool, String), u64>,
    /// For a dependency's nest, the seconds by the user's line that called it.
    callers: BTreeMap<(String, u32), f64>,
    /// The seconds in each function that it calls.
    callees: BTreeMap<String, f64>,
}

struct Ranking<'a> {
    owners: Owners<'a>,
    /// For each copy, the index of its source nest.
    nest_of: Vec<usize>,
    seconds_by_copy: Vec<f64>,
    tallies: Vec<Tally>,
    total: Time,
    /// The seconds in no nest, by function.
    outside: BTreeMap<Option<String>, f64>,
}

/// The nests of the programs that have written to `folder`, hottest first, or none if none has.
/// Times and counts are divided by `launches`.
pub fn rank(folder: &Path, launches: u32) -> Result<Option<Report>> {
    let runs = current_runs(folder)?;
    let (plain, normal): (Vec<&Run>, Vec<&Run>) = runs.iter().partition(|run| run.is_plain);
    if normal.is_empty() {
        return Ok(None);
    }
    let mut owners = Owners::of(&runs, folder)?;
    let groups = copies::group(&mut owners.copies);
    let mut ranking = Ranking::new(owners, &groups);
    let per_launch = 1.0 / f64::from(launches);
    for run in &plain {
        ranking.add_plain(run, per_launch * normal.len() as f64 / plain.len() as f64);
    }
    for run in &normal {
        ranking.add_samples(run, per_launch);
        ranking.add_counts(run);
    }

    let nest = |(group, tally): (&Vec<CopyId>, &Tally)| {
        let verdict =
            copies::speaker(&ranking.owners.copies, group, |id| ranking.seconds_by_copy[id]);
        let has_fast_path = verdict.verdict == Outcome::Optimized || tally.runs(true) > 0;
        let mut timing = tally.timing(ranking.total.seconds);
        if has_fast_path {
            tally.add_runs(&mut timing, launches);
        }
        if has_fast_path && !plain.is_empty() {
            tally.add_gain(&mut timing, format!("{}:{}", verdict.file, verdict.line));
        }
        Nest { verdict, timing: Some(timing) }
    };
    let mut nests: Vec<Nest> = groups.iter().zip(&ranking.tallies).map(nest).collect();
    nests.sort_by(|a, b| b.share().total_cmp(&a.share()));
    Ok(Some(Report { nests, total: Some(ranking.total(!plain.is_empty())) }))
}

/// Addresses mean nothing once their file has been built again.
fn current_runs(folder: &Path) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    let mut changed = BTreeSet::new();
    for path in samples::files_in(folder)? {
        let run = Run::read(&path)?;
        let stale = run.own_objects().find(|object| !object.is_current()).map(|it| it.path.clone());
        match stale {
            Some(path) => drop(changed.insert(path)),
            None => runs.push(run),
        }
    }
    for path in changed {
        let name = path.display();
        eprintln!(
            "heddle: note: runs of {name} from before it was changed or removed are left out"
        );
    }
    Ok(runs)
}

impl<'a> Ranking<'a> {
    fn new(owners: Owners<'a>, groups: &[Vec<CopyId>]) -> Self {
        let mut nest_of = vec![0; owners.copies.len()];
        for (nest, group) in groups.iter().enumerate() {
            group.iter().for_each(|&copy| nest_of[copy] = nest);
        }
        Self {
            seconds_by_copy: vec![0.0; nest_of.len()],
            tallies: vec![Tally::default(); groups.len()],
            total: Time::default(),
            outside: BTreeMap::new(),
            nest_of,
            owners,
        }
    }

    fn add_plain(&mut self, run: &Run, scale: f64) {
        for (stack, &time) in &run.stacks {
            for (nest, part) in self.parts(&self.owners.along(run, stack)).concat() {
                self.tallies[nest].plain_whole += time * (scale * part);
            }
        }
    }

    fn add_samples(&mut self, run: &Run, scale: f64) {
        for (stack, &time) in &run.stacks {
            let (time, frames) = (time * scale, self.owners.along(run, stack));
            self.total += time;
            let Some(innermost) = frames.first() else {
                let name = stack.first().and_then(|&address| self.owners.name_at(run, address));
                *self.outside.entry(name).or_default() += time.seconds;
                continue;
            };
            innermost.iter().for_each(|&copy| self.seconds_by_copy[copy] += time.seconds);
            let is_foreign = is_dependency_file(&self.owners.copies[innermost[0]].file);
            let caller = is_foreign.then(|| self.owners.own_line(run, stack)).flatten();
            let (parts, callee) = (self.parts(&frames), self.owners.callee(run, stack));
            for &(nest, part) in &parts[0] {
                let tally = &mut self.tallies[nest];
                tally.own += time * part;
                if let Some(name) = &callee {
                    *tally.callees.entry(name.clone()).or_default() += time.seconds * part;
                }
                caller.inspect(|&at| *tally.callers.entry(at.clone()).or_default() += time.seconds);
            }
            parts
                .concat()
                .into_iter()
                .for_each(|(nest, part)| self.tallies[nest].whole += time * part);
        }
    }

    /// For each frame, its nests that no earlier frame has, each with its part of the time. Fused
    /// nests divide theirs as their originals do.
    fn parts(&self, frames: &[Vec<CopyId>]) -> Vec<Vec<(usize, f64)>> {
        let mut seen = BTreeSet::new();
        let of_frame = |copies: &Vec<CopyId>| {
            let nests = copies.iter().map(|&copy| self.nest_of[copy]).filter(|&it| seen.insert(it));
            let weight = |nest: usize| self.tallies[nest].plain_whole.seconds + f64::EPSILON;
            let weights: Vec<(usize, f64)> = nests.map(|nest| (nest, weight(nest))).collect();
            let sum: f64 = weights.iter().map(|(_, weight)| weight).sum();
            weights.into_iter().map(|(nest, weight)| (nest, weight / sum)).collect()
        };
        frames.iter().map(of_frame).collect()
    }

    fn add_counts(&mut self, run: &Run) {
        for (&(module, index), &runs) in &run.counts {
            let Some((map, first)) = self.owners.modules.get(&module) else { continue };
            let Some(counted) = map.counters.get(index) else { continue };
            if let Some(nest) = map.nests.iter().position(|nest| nest.place == counted.place) {
                let counts = &mut self.tallies[self.nest_of[first + nest]].counts;
                *counts.entry((counted.is_fast, counted.label.clone())).or_default() += runs;
            }
        }
    }

    fn total(&self, has_plain_runs: bool) -> Total {
        let share = |seconds: f64| seconds / self.total.seconds.max(f64::EPSILON);
        let named = self.outside.iter().filter_map(|(name, &it)| Some((name.clone()?, share(it))));
        let mut outside_functions: Vec<(String, f64)> = named.collect();
        outside_functions.sort_by(|a, b| b.1.total_cmp(&a.1));
        Total {
            seconds: self.total.seconds,
            samples: self.total.samples as u64,
            outside_share: share(self.outside.values().sum()),
            outside_functions,
            has_plain_runs,
        }
    }
}

impl Tally {
    fn timing(&self, total_seconds: f64) -> Timing {
        let caller = self.callers.iter().max_by(|a, b| a.1.total_cmp(b.1));
        let callees = self.callees.iter().map(|(name, seconds)| Callee {
            name: name.clone(),
            share: seconds / self.own.seconds,
        });
        Timing {
            callees: callees.filter(|callee| callee.share >= LEAST_CALLEE_SHARE).collect(),
            seconds: self.own.seconds,
            share: self.own.seconds / total_seconds.max(f64::EPSILON),
            called_from: caller.map(|((file, line), _)| format!("{}:{line}", shown_path(file))),
            ..Timing::default()
        }
    }

    fn runs(&self, fast: bool) -> u64 {
        self.counts.iter().filter(|((is_fast, _), _)| *is_fast == fast).map(|(_, runs)| runs).sum()
    }

    fn add_runs(&self, timing: &mut Timing, launches: u32) {
        let each = |runs: u64| runs.div_ceil(launches.into());
        timing.fast_runs = Some(each(self.runs(true)));
        timing.original_runs = Some(each(self.runs(false)));
        let mut counts: Vec<_> = self.counts.iter().filter(|((_, it), _)| !it.is_empty()).collect();
        counts.sort_by_key(|&(_, &runs)| std::cmp::Reverse(runs));
        for ((is_fast, label), &runs) in counts {
            match is_fast {
                true => timing.versions.push(Version { name: label.clone(), runs: each(runs) }),
                false => timing.refusals.push(Refusal { test: label.clone(), runs: each(runs) }),
            }
        }
    }

    /// Compares elapsed times, since threads gain nothing in processor time.
    fn add_gain(&self, timing: &mut Timing, place: String) {
        let (with, without) = (self.whole, self.plain_whole);
        timing.plain_seconds = Some((without.seconds - (with.seconds - self.own.seconds)).max(0.0));
        if with.samples.min(without.samples) >= FEWEST_SAMPLES {
            timing.speed_up = Some(without.elapsed_seconds / with.elapsed_seconds);
        }
        let variance = |time: Time| time.elapsed_seconds.powi(2) / time.samples.max(1.0);
        let noise = SIGNIFICANT * (variance(with) + variance(without)).sqrt();
        if with.elapsed_seconds > SLOWER * without.elapsed_seconds + noise {
            timing.skip = Some(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loss_beyond_the_noise_of_sampling_is_flagged() {
        let is_flagged = |with: f64, without: f64| {
            let time =
                |seconds| Time { seconds, elapsed_seconds: seconds, samples: 250.0 * seconds };
            let (own, plain_whole) = (time(with), time(without));
            let mut timing = Timing::default();
            Tally { own, whole: own, plain_whole, ..Tally::default() }
                .add_gain(&mut timing, "a.c:2".into());
            timing.skip.is_some()
        };
        assert!(is_flagged(1.5, 1.0) && is_flagged(0.1, 0.0) && is_flagged(120.0, 100.0));
        assert!(!is_flagged(0.012, 0.004) && !is_flagged(108.0, 100.0) && !is_flagged(1.0, 9.0));
    }
}
