//! The versions of a nest that are worth their code, in the order in which the guard tries them.

use heddle_isl::Context;
use heddle_machine::Machine;
use heddle_normalize::{Wager, variants, wager};
use heddle_scop::{Scop, StatementId, ValueId};

use crate::part::Problem;
use crate::{Declined, Plan, Settings, cost, plan_best, search};

/// The isl operations that working out a bet may spend.
const WAGER_BUDGET: u64 = 1_000_000;

/// One way to run a nest. It runs if its plan's thresholds are met and all its probes pass.
#[derive(Clone, Debug)]
pub struct Version {
    /// A model that computes what the normal form does.
    pub scop: Scop,
    /// Its order.
    pub plan: Plan,
    /// Conditions of the normal form, each with the share of its statement's instances at which
    /// it must hold.
    pub least_density: Vec<(StatementId, ValueId, f64)>,
    /// Tests of the data, the cheapest first.
    pub probes: Vec<Probe>,
    /// The predicted gain over the plain compiler's code, on a large problem.
    pub speedup: f64,
    /// The predicted size of its code.
    pub instructions: f64,
    /// The cycles that it saves for each instance that its first threshold counts.
    pub saved_cycles: f64,
}

impl Version {
    /// An order that the user asks for. It needs no test, and nothing is predicted of it.
    pub fn given(scop: Scop, plan: Plan) -> Self {
        let (least_density, probes) = (Vec::new(), Vec::new());
        Self {
            scop,
            plan,
            least_density,
            probes,
            speedup: 1.0,
            instructions: 0.0,
            saved_cycles: 0.0,
        }
    }
}

/// A test of the data.
#[derive(Clone, Debug)]
pub struct Probe {
    /// Has one more input than the nest, the address of an `i64` that starts at zero. It writes no
    /// other memory, and leaves that at zero only if the test passes.
    pub scop: Scop,
    /// Its order.
    pub plan: Plan,
    /// What holds if it passes, in the user's words.
    pub claim: String,
}

/// The versions of the normal form `normal`. There is at least one.
pub fn choose(
    isl: &Context,
    normal: &Scop,
    machine: &Machine,
    settings: Settings,
) -> Result<Vec<Version>, Declined> {
    let best = |scop: Scop, probes: Vec<Probe>| -> Result<Vec<Version>, Declined> {
        let variants = variants(isl, scop, settings.parallel);
        let (chosen, mut plan) = plan_best(isl, &variants, machine, settings)?;
        let other = plan.alternative.take();
        plan.thresholds.extend(other.as_ref().map(|other| other.unless.clone()));
        let (first, problem) = (&variants[0], &variants[chosen]);
        let first = Problem::new(isl, first, machine, settings, &[])?;
        let problem = Problem::new(isl, problem, machine, settings, &[])?;
        let original = search::source_order(&first.whole())?.ok_or(Declined::NoGain)?;
        let plain = cost::plain_cycles(&first.whole(), &original);
        let whole = problem.whole();
        let instances: f64 = problem.profile(whole.heaviest()).extents.iter().product();
        let version = |plan: Plan| {
            let cycles = cost::cycles(&whole, &plan.tree);
            Version {
                scop: problem.scop.clone(),
                least_density: Vec::new(),
                probes: probes.clone(),
                speedup: plain / cycles,
                instructions: cost::instructions(&whole, &plan.tree),
                saved_cycles: (plain - cycles) / instances,
                plan,
            }
        };
        Ok([plan].into_iter().chain(other.map(|other| other.plan)).map(version).collect())
    };
    let packs = |all: &Vec<Version>| all[0].plan.tree.any_loop(&|outer| !outer.packed.is_empty());
    let certain = best(normal.clone(), Vec::new());
    if certain.as_ref().is_ok_and(packs) {
        return certain;
    }
    isl.start_phase(WAGER_BUDGET);
    let bet = wager(isl, normal, settings.heap && machine.has_fast_masks()).ok().flatten();
    let bet = bet.map(|Wager { nest, probe }| {
        let claim = "the data seldom skips the inner loops".to_string();
        best(nest, vec![Probe { plan: Plan::as_written(&probe), scop: probe, claim }])
    });
    match bet {
        Some(Ok(bet)) if certain.is_err() || packs(&bet) => {
            Ok(bet.into_iter().chain(certain.into_iter().flatten()).collect())
        }
        _ => certain,
    }
}
