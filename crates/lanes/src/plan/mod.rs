//! How many lanes, for loops from which length on, and whether that beats the original.

mod cost;
mod movement;
mod original;
mod prices;
mod steps;
mod summary;

use heddle_llvm::{Opcode, TypeKind, Value};
use heddle_machine::Machine;

use cost::{Costs, Scenario};
pub use movement::{Movement, Piece, lane_stride};
use original::scalar_tally;
pub use original::{Vectorized, is_packed};
use prices::Tally;
pub use steps::{Cluster, Field, Index, Step, Steps, WIDEST_CLUSTER};
pub use summary::summarize;

use crate::Candidate;
use crate::analysis::{Body, Entry, MOST_LANES, NodeId, Role};

/// The iterations that a loop of unknown length is taken to have. It is no multiple of any width.
const TYPICAL_TRIPS: f64 = 100.0;
/// The iterations of inner loops for which the guard must still pay.
const FEW_TRIPS: f64 = 3.0;
/// A guard that fails may cost the original this share of its time.
const GUARD_SHARE: f64 = 0.08;
/// A body of more steps than this is generated only once.
const MOST_STEPS_FOR_TWO: usize = 400;

/// One way to run the loop, on one machine.
pub struct Plan {
    pub(crate) machine: Machine,
    pub(crate) lanes: i64,
    /// Whether there is code for groups in which every lane has an iteration.
    pub(crate) has_whole_groups: bool,
    /// The least iterations for which a group with spare lanes runs, if there is code for one.
    pub(crate) least_for_partial: Option<i64>,
    /// The least iterations for which the lanes run at all.
    pub least_trips: i64,
    /// By node: whether it is branched around when no lane is in it.
    pub(crate) is_skippable: Vec<bool>,
    /// Where sparse data could make the lanes lose, they keep an account, and stop when it is spent.
    pub(crate) account: Option<Account>,
    /// The cycles of one iteration in lanes.
    pub cycles: f64,
    /// Those of one iteration of the original, unless LLVM vectorizes it.
    pub scalar_cycles: f64,
}

/// In sixteenths of a cycle.
pub struct Account {
    /// By node: what the original would spend on one iteration, and what a group spends.
    pub prices: Vec<[i64; 2]>,
    pub credit: i64,
}

impl Plan {
    /// What it was made for.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The predicted gain over scalar code.
    pub fn speedup(&self) -> f64 {
        self.scalar_cycles / self.cycles
    }

    /// The best plan for `machine`. Under `force` it runs at any length and density.
    pub(crate) fn best(candidate: &Candidate, machine: &Machine, force: bool) -> Self {
        let Candidate { body, steps, is_packed } = candidate;
        let sizes = body.memory.accesses.iter().filter(|it| body.shapes.varies(it.instruction));
        let narrowest = sizes.map(|access| access.bytes).min().unwrap_or(4).clamp(2, 4);
        let mut widths = vec![
            machine.vector_bytes / 8,
            machine.vector_bytes / 4,
            machine.vector_bytes / narrowest,
        ];
        widths
            .retain(|&lanes| lanes <= if body.control.has_inner_loops() { 16 } else { MOST_LANES });
        let is_float = |it: Value| it.ty().kind() == TypeKind::Float;
        if body.iteration.function().instructions().any(is_float) {
            widths.retain(|&lanes| lanes >= machine.least_float_lanes());
        }
        widths.dedup();
        let plain = machine.plain();
        let scalar = body.control.ids().map(|node| scalar_tally(body, node, &plain, *is_packed));
        let scalar: Vec<Tally> = scalar.collect();
        let plans = widths.into_iter().map(|it| Self::of_width(body, steps, &scalar, machine, it));
        // More lanes need more registers, and more code must earn its place too.
        let best =
            plans.reduce(|best, other| if other.cycles < 0.9 * best.cycles { other } else { best });
        let best = best.expect("some width fits");
        if force {
            Self {
                least_trips: 2,
                least_for_partial: best.least_for_partial.map(|_| 1),
                account: None,
                ..best
            }
        } else {
            best
        }
    }

    fn of_width(
        body: &Body,
        steps: &Steps,
        scalar: &[Tally],
        machine: &Machine,
        lanes: i64,
    ) -> Self {
        let [whole, partial] =
            [false, true].map(|it| Costs::new(body, steps, scalar, machine, lanes, it));
        let typical = Scenario { trips: TYPICAL_TRIPS, is_sparse: false };
        let ([scalar, whole_cycles], [_, partial_cycles]) =
            (whole.totals(typical), partial.totals(typical));
        let size: usize = steps.of.iter().map(Vec::len).sum();
        let plan = |has_whole_groups: bool, has_partial: bool| {
            let (costs, group) =
                if has_whole_groups { (&whole, whole_cycles) } else { (&partial, partial_cycles) };
            let trips = body.constant_trips().map_or(TYPICAL_TRIPS, |trips| trips as f64);
            let rest = if body.constant_trips().is_some() {
                trips % lanes as f64
            } else {
                lanes as f64 / 2.0
            };
            let tail = if has_partial { partial_cycles.min(rest * scalar) } else { rest * scalar };
            let least_for_partial =
                has_partial.then(|| ((partial_cycles / scalar).ceil() as i64).clamp(1, lanes));
            let is_skippable: Vec<bool> = body
                .control
                .ids()
                .map(|it| is_skippable(body, steps, costs, machine, it))
                .collect();
            let [sparse_scalar, sparse_group] =
                costs.totals(Scenario { is_sparse: true, ..typical });
            let may_lose = sparse_group > sparse_scalar * lanes as f64;
            Self {
                machine: *machine,
                lanes,
                has_whole_groups,
                least_for_partial,
                least_trips: least_trips(body, costs, machine, lanes)
                    .max(least_for_partial.unwrap_or(lanes)),
                is_skippable,
                account: may_lose.then(|| account(costs, group)),
                cycles: ((trips - rest) / lanes as f64 * group + tail) / trips,
                scalar_cycles: scalar,
            }
        };
        let is_small = size <= MOST_STEPS_FOR_TWO;
        let (without_tail, with_tail) = (plan(true, false), plan(is_small, true));
        // A second copy of the body must earn its place.
        let margin = if is_small { 0.9 } else { 1.0 };
        if with_tail.cycles < margin * without_tail.cycles { with_tail } else { without_tail }
    }
}

impl Body {
    pub fn constant_trips(&self) -> Option<i64> {
        let limits = self.exits.latch.iter().chain(&self.exits.limits);
        limits.filter_map(|it| Some(it.start.as_constant()?.max(0) / it.step + 2)).min()
    }
}

/// Where the guard is repaid, and costs little even if it fails.
fn least_trips(body: &Body, costs: &Costs, machine: &Machine, lanes: i64) -> i64 {
    let core = machine.core();
    let [scalar, group] = costs.totals(Scenario { trips: FEW_TRIPS, is_sparse: false });
    let values = body.iteration.inputs.len()
        + 2 * body.memory.streams.len()
        + 4 * (body.tests.len() + body.ranges.len());
    let scratch =
        body.memory.arrays.iter().filter(|it| it.role == Role::Scratch && !it.is_scalars).count();
    // A call, and the end of a loop that the predictor does not foresee.
    let guard = 2.0 * core.branch_miss_cycles + values as f64 / core.issue_width;
    let guard = guard + scratch as f64 * machine.timing(heddle_machine::Work::Call, 8, 2).cycles;
    let saved = (scalar - group / lanes as f64).max(GUARD_SHARE * scalar);
    let at_risk = if body.tests.is_empty() { 0.0 } else { guard / (GUARD_SHARE * scalar) };
    ((guard + group) / saved).max(at_risk).ceil().min(1e6) as i64
}

/// A node must be skipped if it does anything for all lanes at once that could fault or raise a
/// flag. It is worth skipping if it takes longer than a mispredicted branch.
fn is_skippable(
    body: &Body,
    steps: &Steps,
    costs: &Costs,
    machine: &Machine,
    node: NodeId,
) -> bool {
    if body.shapes.entry(&body.control, node) != Entry::Some {
        return false;
    }
    let nodes = body.control.subtree(node);
    let is_for_all = |step: &Step| match step {
        Step::Compute(value) => {
            let is_arithmetic = value.operands().any(|it| it.ty().is_float())
                && value.opcode() != Some(Opcode::Select);
            !body.shapes.varies(*value)
                && (is_arithmetic || value.ty().is_float() || !value.is_speculatable())
        }
        Step::Load(cluster) | Step::Store(cluster) => {
            !body.memory[cluster.stream].position.atoms().any(|atom| body.varies(atom))
        }
        Step::Compare(_) => true,
        _ => false,
    };
    nodes
        .iter()
        .any(|&it| body.control[it].inner.is_some() || steps.of[it.0].iter().any(is_for_all))
        || nodes.iter().map(|it| costs.vector[it.0].cycles()).sum::<f64>()
            > machine.core().branch_miss_cycles
}

fn account(costs: &Costs, group: f64) -> Account {
    let units = |cycles: f64| (16.0 * cycles).round() as i64;
    let prices =
        costs.scalar.iter().zip(&costs.vector).map(|(a, b)| [units(a.cycles()), units(b.cycles())]);
    Account { prices: prices.collect(), credit: units(group) }
}
