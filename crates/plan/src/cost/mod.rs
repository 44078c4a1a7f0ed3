//! Predicts the cycles that a tree takes, as a function of the nest's sizes.
//!
//! Building a `Cost` does all that the sizes do not change: it prices one iteration of each body
//! on the machine's ports, and notes how each access moves. Evaluating it is arithmetic on trip
//! counts, so hundreds of sizes can be tried. The original is priced in the same way, as the tree
//! of its source order with what LLVM does by itself.

mod accesses;
mod body;
mod builder;
mod chains;
mod ports;
mod size;
mod traffic;
mod vectorizer;
mod walk;

use heddle_machine::Machine;

use crate::Tree;
use crate::branches::Branch;
use crate::part::{Part, Problem};
use crate::profile::Counters;
use crate::sizes::Sizes;
use body::Body;
use builder::Builder;
pub(crate) use size::{handicap, instructions, price_of_code};
use walk::{Trace, Walk};

/// To start a team of threads and wait for it.
const CYCLES_TO_FORK: f64 = 10_000.0;
/// The build cannot know the number of cores, so threads are credited with two or three. They
/// share part of the path to memory.
const SHARE_OF_ONE_THREAD: Cycles = Cycles { core: 0.4, memory: 0.55 };

/// The cycles of a tree, for any sizes.
pub(crate) struct Cost {
    machine: Machine,
    /// The nest as a whole, then each loop after the one around it.
    scopes: Vec<Scope>,
    /// One for each leaf.
    walks: Vec<Walk>,
    bodies: Vec<Body>,
    copies: Vec<Packing>,
    /// The number of arrays, or planes of one, that the walks tell apart.
    streams: usize,
    /// Whether some temporary would be as large as the problem.
    pub outgrows_tiles: bool,
}

/// Time spent computing, and time spent fetching what the first cache lacks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cycles {
    pub core: f64,
    pub memory: f64,
}

/// One iteration of a loop.
struct Scope {
    parent: usize,
    /// The cycles to enter and leave the loop.
    start: f64,
    /// The scope of the threaded loop that it is or lies in, and otherwise zero.
    team: usize,
}

/// The copy of an operand to a buffer, before the loop at `level` of a walk.
struct Packing {
    walk: usize,
    level: usize,
    varies: Counters,
    cycles_per_element: f64,
}

/// The instances from which a loop repays its threads, if each takes these cycles on threads.
pub(crate) fn least_work_for_threads(cycles_per_instance: f64) -> i64 {
    let saved = cycles_per_instance * (1.0 / SHARE_OF_ONE_THREAD.core - 1.0);
    (CYCLES_TO_FORK / saved).ceil() as i64
}

impl Cost {
    /// Of all executions of `tree`, which orders `part`, as Heddle would emit it.
    pub fn of_plan(part: &Part<'_>, tree: &Tree) -> Self {
        Builder::new(part, *part.problem.machine, None).build(tree)
    }

    /// Of the source's order as the plain compiler leaves it, where the `failing` branches never
    /// hold and all others always do.
    pub fn of_original(part: &Part<'_>, tree: &Tree, failing: &[Branch]) -> Self {
        Builder::new(part, part.problem.machine.plain(), Some(failing)).build(tree)
    }

    /// At the sizes that the search plans for.
    pub fn typical(&self, problem: &Problem<'_>) -> Cycles {
        let trace = |walk: &Walk| walk.trace(&problem.profile(walk.statement).extents);
        self.evaluate(&self.walks.iter().map(trace).collect::<Vec<_>>())
    }

    pub fn at(&self, problem: &Problem<'_>, sizes: &Sizes) -> Cycles {
        let trace = |walk: &Walk| walk.trace(&problem.profile(walk.statement).extents_at(sizes));
        self.evaluate(&self.walks.iter().map(trace).collect::<Vec<_>>())
    }

    /// The typical cycles for each instance of the heaviest statement, and `tree` in words.
    pub fn describe(&self, problem: &Problem<'_>, tree: &Tree) -> String {
        let Cycles { core, memory } = self.typical(problem);
        let instances: f64 = problem.profile(problem.whole().heaviest()).extents.iter().product();
        let (core, memory, loops) = (core / instances, memory / instances, tree.text(problem.scop));
        format!("{core:.3} cycles of the core and {memory:.3} of memory an instance\n{loops}")
    }

    fn evaluate(&self, traces: &[Trace]) -> Cycles {
        // By scope: how often the loop starts, and its iterations in all.
        let mut counts = vec![(0.0_f64, 0.0_f64); self.scopes.len()];
        for (walk, trace) in self.walks.iter().zip(traces) {
            for (level, step) in walk.steps.iter().enumerate() {
                let (starts, iterations) = &mut counts[step.scope];
                *starts = starts.max(trace.executions(level));
                *iterations = iterations.max(trace.executions(level + 1));
            }
        }
        let mut teams = vec![Cycles::default(); self.scopes.len()];
        let fetching = self.traffic(traces);
        for ((scope, (starts, _)), memory) in self.scopes.iter().zip(&counts).zip(fetching) {
            teams[scope.team].core += starts * scope.start;
            teams[scope.team].memory += memory;
        }
        let team_at = |walk: usize, level| self.scopes[self.walks[walk].scope_at(level)].team;
        for body in &self.bodies {
            teams[team_at(body.walks[0], body.level)].core += body.cycles(&self.machine, traces);
        }
        for &Packing { walk, level, varies, cycles_per_element } in &self.copies {
            let (trace, extents) = (&traces[walk], traces[walk].extents(level));
            let elements: f64 = varies.depths().map(|depth| extents[depth]).product();
            teams[team_at(walk, level)].core +=
                trace.executions(level) * elements * cycles_per_element;
        }
        let shared = teams.iter().zip(counts).map(|(team, counts)| team.on_threads(counts));
        shared.fold(Cycles::default(), |all, one| Cycles {
            core: all.core + one.core,
            memory: all.memory + one.memory,
        })
    }
}

impl Cycles {
    /// The prefetchers hide about half of the lesser behind the greater.
    pub fn total(self) -> f64 {
        self.core.max(self.memory) + 0.5 * self.core.min(self.memory)
    }

    /// What the search compares. The problem may also be small enough for the caches.
    pub fn merit(self) -> f64 {
        (self.total() + self.core) / 2.0
    }

    /// For a loop with so many starts and iterations, which threads share where that is faster.
    fn on_threads(self, (starts, iterations): (f64, f64)) -> Self {
        if starts == 0.0 {
            return self;
        }
        let least = starts / iterations;
        let shared = Self {
            core: self.core * SHARE_OF_ONE_THREAD.core.max(least) + starts * CYCLES_TO_FORK,
            memory: self.memory * SHARE_OF_ONE_THREAD.memory.max(least),
        };
        if shared.total() < self.total() { shared } else { self }
    }
}
