//! The verdict on a nest that has versions.

use heddle_guard::Reading;
use heddle_guard::counters::FIRST_PLAN;
use heddle_plan::{Plan, Version};
use heddle_report::{Outcome, Tile, Verdict};
use heddle_scop::{Scop, Threshold};
use heddle_versions::Test;

use super::details;
use super::source::Source;
use super::versions::Versions;

/// The reason, guard, loops and tiles are those for the widest processor. `fast_paths` names them all.
pub fn verdict(source: &Source, readings: &[(&Versions, &Reading)]) -> Verdict {
    let (versions, reading) = readings[0];
    let (first, tests) = &versions.leaves[0];
    let others = versions.leaves[1..].iter().filter(|(it, _)| it.needs == first.needs);
    let Version { scop, plan, .. } = &first.version;
    let named = |scop| details::in_source_names(scop, &versions.lifted);
    let scop = &named(scop);

    let (mut loops, mut thresholds) = (details::pseudo_code(plan, scop), plan.thresholds.clone());
    for (other, _) in others {
        let Version { scop, plan, .. } = &other.version;
        let is_shared =
            |it: &Threshold| plan.thresholds.iter().any(|own| own.factors == it.factors);
        let mut case = "the data does not suit that".to_owned();
        if other.version.probes.len() == first.version.probes.len() {
            let (shared, own) = thresholds.into_iter().partition(is_shared);
            let missed = reading.describe(&Test::Sizes(own)).join(" or ").replace(">=", "<");
            case = if missed.is_empty() { "the sizes do not suit that".into() } else { missed };
            thresholds = shared;
        }
        loops += &format!("or, if {case}:\n");
        loops.extend(
            details::pseudo_code(plan, &named(scop)).lines().map(|line| format!("  {line}\n")),
        );
    }
    let mut guard = heddle_guard::describe(&versions.lifted, &thresholds);
    let of_data = tests.iter().filter(|test| matches!(test, Test::Dense(..) | Test::Proof(_)));
    guard.extend(of_data.flat_map(|test| reading.describe(test)));
    guard.dedup();

    let mut named: Vec<String> = Vec::new();
    for (versions, reading) in readings {
        for ((leaf, _), (_, name)) in versions.leaves.iter().zip(&reading.leaves) {
            let name = if name.is_empty() { FIRST_PLAN } else { name };
            named.push(format!("{name}: {}", leaf.version.plan.summary()));
        }
    }
    let is_alone = named.len() == 1 && reading.leaves[0].1.is_empty();
    Verdict {
        guard,
        loops: Some(loops),
        tiles: tiles(scop, plan),
        fast_paths: if is_alone { Vec::new() } else { named },
        ..source.verdict(Outcome::Optimized, plan.summary())
    }
}

/// A loop that is cut twice has a cache tile around a register tile.
fn tiles(scop: &Scop, plan: &Plan) -> Vec<Tile> {
    /// No register tile is longer than this in any direction.
    const LONGEST_IN_REGISTERS: u64 = 64;
    let mut tiles: Vec<Tile> = Vec::new();
    for (counter, points) in plan.tile_sizes(scop) {
        let points = points.unsigned_abs();
        match tiles.iter_mut().find(|tile| tile.counter == counter) {
            Some(tile) => {
                (tile.cache, tile.register) = (tile.cache.or(tile.register), Some(points))
            }
            None if points <= LONGEST_IN_REGISTERS => {
                tiles.push(Tile { counter, cache: None, register: Some(points) })
            }
            None => tiles.push(Tile { counter, cache: Some(points), register: None }),
        }
    }
    tiles
}
