//! What the planner hands to the tree of tests.

use heddle_normalize::Assumption;
use heddle_scop::{Scop, StatementId, ValueId};

use crate::Plan;

/// One way to run a nest. It runs if its plan's thresholds are met and the data passes its tests.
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
    /// The same where memory keeps up.
    pub cached_speedup: f64,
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
            cached_speedup: 1.0,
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
    /// The same in the normal form's terms, if the version is a bet.
    pub assumptions: Vec<Assumption>,
}
