//! Which processors get versions of their own. Each version costs compile time and code, so it must
//! gain enough over the one that would run in its place.

use heddle_machine::{InstructionSet, Machine};
use heddle_plan::{Declined, Version};

/// The gain over AVX2 that repays a version for AVX-512. Some processors lower their clock by a
/// tenth for it.
const LEAST_GAIN_OVER_USUAL: f64 = 1.15;
/// The instructions of the largest such version, with those of its alternatives.
const MOST_WIDER_INSTRUCTIONS: f64 = 3_000.0;
/// The gain that repays a version which few runs will reach.
const LEAST_RARE_GAIN: f64 = 2.0;
/// The instructions of the largest such version. The register tiles of a real product fit.
const MOST_RARE_INSTRUCTIONS: f64 = 600.0;

/// How much of a program's time a nest's versions are expected to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Tests ask for a version for each processor, whatever it gains.
    Forced,
    /// Tests ask for those of the usual processor, whatever they gain.
    ForcedRare,
    /// They are the first to be tried.
    Common,
    /// They are tried only once another guard has failed.
    Rare,
}

/// A version, and the processors that run it.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// What it was planned for.
    pub machine: Machine,
    /// What the processor must have, if that is more than the given target.
    pub needs: Option<InstructionSet>,
    /// Its model, plan and tests.
    pub version: Version,
}

impl Candidate {
    /// Whether it would be worth its code if few runs reached it.
    pub fn repays_rare_use(&self, alternatives: usize) -> bool {
        let Version { speedup, instructions, .. } = self.version;
        speedup >= LEAST_RARE_GAIN && instructions * alternatives as f64 <= MOST_RARE_INSTRUCTIONS
    }

    /// Whether a version of about this size may be added for a wider processor.
    fn leaves_room(&self, alternatives: usize) -> bool {
        alternatives == 1
            || self.version.instructions * alternatives as f64 <= MOST_WIDER_INSTRUCTIONS
    }
}

/// The versions that repay their code, in the order in which they are tried.
///
/// `wider` lists the instruction sets that may be chosen at run time, the narrowest first. Most
/// processors have AVX2, so that machine is served in full and the others are measured against it.
/// A nest that is one of several `alternatives` has its code count once for each.
pub fn select(
    given: &Machine,
    wider: &[InstructionSet],
    expected: Use,
    alternatives: usize,
    mut plan_for: impl FnMut(&Machine) -> Result<Vec<Version>, Declined>,
) -> Result<Vec<Candidate>, Declined> {
    let widened = wider.iter().filter_map(|&set| Some((given.widened(set)?, Some(set))));
    let machines: Vec<_> = [(*given, None)].into_iter().chain(widened).collect();
    let has_avx2 = machines.iter().position(|(it, _)| it.instructions == InstructionSet::Avx2);
    let usual = has_avx2.unwrap_or(0);
    let mut plan = |index: usize| -> Result<Vec<Candidate>, Declined> {
        let (machine, needs) = machines[index];
        let versions = plan_for(&machine)?.into_iter();
        Ok(versions.map(|version| Candidate { machine, needs, version }).collect())
    };
    // Large problems wait for memory at any width, but most runs are of smaller ones.
    let gains = |all: &[Candidate]| {
        all.first().map_or([1.0; 2], |it| [it.version.speedup, it.version.cached_speedup])
    };

    let (mut for_usual, declined) = match plan(usual) {
        Ok(versions) => (versions, Declined::NoGain),
        Err(declined @ Declined::Isl(_)) => return Err(declined),
        Err(declined) => (Vec::new(), declined),
    };
    let usual_gains = gains(&for_usual);
    let is_worth_rare_use = |it: &Candidate| it.repays_rare_use(alternatives);
    let repays_rare_use = for_usual.first().is_some_and(is_worth_rare_use);
    let leaves_room = for_usual.first().is_none_or(|it| it.leaves_room(alternatives));
    if expected == Use::Rare {
        for_usual.truncate(usize::from(repays_rare_use));
    }
    let mut chosen = Vec::new();
    for index in (0..machines.len()).rev() {
        let mut versions = match expected {
            _ if index == usual => std::mem::take(&mut for_usual),
            Use::Rare | Use::ForcedRare => continue,
            Use::Common if index < usual && !repays_rare_use => continue,
            Use::Common if index > usual && !leaves_room => continue,
            _ => plan(index).unwrap_or_default(),
        };
        let is_wider = expected == Use::Common && index > usual;
        let mut pairs = gains(&versions).into_iter().zip(usual_gains);
        if is_wider && pairs.all(|(own, usual)| own < LEAST_GAIN_OVER_USUAL * usual) {
            versions.clear();
        }
        if expected == Use::Common && index < usual {
            versions.truncate(usize::from(versions.first().is_some_and(is_worth_rare_use)));
        }
        chosen.extend(versions);
    }
    if chosen.is_empty() { Err(declined) } else { Ok(chosen) }
}
