//! A plan against the original, with all that running the plan costs besides its loops.

use heddle_scop::{ArrayId, Scop, Storage};

use crate::Plan;
use crate::cost::{Cost, Cycles, instructions};
use crate::original::Original;
use crate::part::Problem;
use crate::sizes::Sizes;

/// The share by which a plan may compute longer than predicted and still not lose.
const DOUBT: f64 = 0.2;
/// The share of the original's time that tests may take, which is lost where they fail.
const MOST_SHARE_OF_TESTS: f64 = 0.08;
/// Data is not sampled for a plan that gains this much even where every branch fails.
const LEAST_GAIN_UNSAMPLED: f64 = 1.5;
/// A few dozen points cannot tell a lower density from none.
const LEAST_DENSITY: f64 = 0.125;

/// The guard's instructions: to begin, to find the ends of an array, and to compare two arrays.
const GUARD_INSTRUCTIONS: [f64; 3] = [60.0, 16.0, 6.0];
/// For the dozen points that tell clearly dense data.
const INSTRUCTIONS_PER_SAMPLE: f64 = 600.0;
/// To call the fast path, which saves registers and works out its strides.
const INSTRUCTIONS_PER_CALL: f64 = 100.0;
/// For `malloc` and `free`.
const INSTRUCTIONS_PER_ALLOCATION: f64 = 500.0;

pub(crate) struct Comparison<'a> {
    original: &'a Original<'a>,
    problem: &'a Problem<'a>,
    cost: Cost,
    /// A pass over the data that must come first.
    probe: Option<&'a Original<'a>>,
    /// The cycles of the guard.
    guard: f64,
    /// The cycles to enter the plan's code and to leave it.
    entry: f64,
}

impl<'a> Comparison<'a> {
    pub fn new(
        original: &'a Original<'a>,
        problem: &'a Problem<'a>,
        plan: &Plan,
        probe: Option<&'a Original<'a>>,
    ) -> Self {
        let (whole, core) = (problem.whole(), problem.machine.core());
        let guard = guard_instructions(original.problem.scop)
            + INSTRUCTIONS_PER_SAMPLE * original.sampled.len() as f64;
        // Each instruction is decoded once.
        let entry = INSTRUCTIONS_PER_CALL
            + instructions(&whole, &plan.tree)
            + if plan.needs_heap() { INSTRUCTIONS_PER_ALLOCATION } else { 0.0 };
        let cost = Cost::of_plan(&whole, &plan.tree);
        let [guard, entry] = [guard, entry].map(|it| core.cycles_outside_loops(it));
        Self { original, problem, cost, probe, guard, entry }
    }

    /// The cycles of the plan with its probe, as predicted.
    pub fn cycles(&self, sizes: &Sizes) -> f64 {
        self.cost.at(self.problem, sizes).total() + self.probing(sizes)
    }

    /// The speed-up on dense data, if neither side waited for memory.
    pub fn cached_speedup(&self, sizes: &Sizes) -> f64 {
        self.original.core_cycles(sizes) / self.cost.at(self.problem, sizes).core
    }

    /// The speed-up that can be counted on. It is also below one where failed tests would cost
    /// too much.
    pub fn sure_speedup(&self, sizes: &Sizes, density: f64) -> f64 {
        let Cycles { core, memory } = self.cost.at(self.problem, sizes);
        let tests = self.guard + self.probing(sizes);
        let plan = Cycles { core: (1.0 + DOUBT) * core, memory }.total() + self.entry + tests;
        self.original.cycles(sizes, density) / plan.max(tests / MOST_SHARE_OF_TESTS)
    }

    /// The density to ask of the sampled branches: enough above that at which the costs cross to
    /// leave smaller sizes a gain too.
    pub fn least_density(&self, typical: &Sizes) -> f64 {
        let [sparse, dense] = [0.0, 1.0].map(|density| self.sure_speedup(typical, density));
        if self.original.sampled.is_empty() || sparse >= LEAST_GAIN_UNSAMPLED {
            return 0.0;
        }
        let crossing = ((1.0 - sparse) / (dense - sparse)).clamp(0.0, 1.0);
        (2.0 * crossing).min(crossing.sqrt()).max(LEAST_DENSITY)
    }

    fn probing(&self, sizes: &Sizes) -> f64 {
        self.probe.map_or(0.0, |probe| probe.cycles(sizes, 1.0))
    }
}

/// Each written array is compared with every other. Passes over tables of rows have limits of their
/// own, from what a version saves.
fn guard_instructions(scop: &Scop) -> f64 {
    let is_in_memory =
        |&id: &ArrayId| !matches!(scop[id].storage, Storage::Temporary(_) | Storage::Effect);
    let arrays = scop.array_ids().filter(is_in_memory);
    let (written, read): (Vec<_>, Vec<_>) = arrays.partition(|&id| scop.is_written(id));
    let (written, read) = (written.len() as f64, read.len() as f64);
    let counts = [1.0, written + read, written * (read + (written - 1.0) / 2.0)];
    counts.iter().zip(GUARD_INSTRUCTIONS).map(|(count, each)| count * each).sum()
}
