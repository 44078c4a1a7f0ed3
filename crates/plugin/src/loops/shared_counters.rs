//! Finds the counters that an OpenMP region shares by mistake, as C does those declared outside it.

use heddle_llvm::{Loop, Opcode, Value};
use heddle_report::{Outcome, Verdict, without_outlining};

/// The shared variables that `nest` counts up or down, each with its name if it is known.
pub struct SharedCounters(Vec<Option<String>>);

impl SharedCounters {
    pub fn of(nest: Loop) -> Self {
        let name = nest.header().function().name();
        if without_outlining(&name) == name {
            return Self(Vec::new());
        }
        // The region's function gets the address of each shared variable.
        let is_step = |store: &Value| {
            let (value, address) = (store.operand(0), store.operand(1));
            (address.is_argument() || address.is_global_variable())
                && !store.is_atomic()
                && !address.is_thread_local()
                && is_counter(value, 0)
        };
        let instructions = nest.blocks().into_iter().flat_map(|block| block.instructions());
        let stores = instructions.filter(|it| it.opcode() == Some(Opcode::Store)).filter(is_step);
        let mut names: Vec<_> =
            stores.map(|store| heddle_lift::name_of(store.operand(1))).collect();
        names.sort();
        names.dedup();
        Self(names)
    }

    /// Gives the true cause, whatever lifting stumbled over.
    pub fn blame(&self, verdict: &mut Verdict) {
        if self.0.is_empty() || verdict.verdict != Outcome::Rejected {
            return;
        }
        let names: Option<Vec<String>> = self.0.iter().cloned().collect();
        let (counters, clause) = match names.as_deref() {
            Some([name]) => (format!("the counter `{name}`"), name.clone()),
            Some(names) => (format!("the counters `{}`", names.join("`, `")), names.join(", ")),
            None => ("an inner loop's counter".into(), "...".into()),
        };
        verdict.reason = format!("all threads share {counters}, which is a data race");
        verdict.help = Some(format!("add `private({clause})` to the OpenMP directive"));
        (verdict.cause_line, verdict.cause_column) = (None, None);
    }
}

/// Whether `value` is a sum with a constant that a comparison reads, perhaps at another width.
fn is_counter(value: Value, casts: usize) -> bool {
    let is_compared = || value.each_user().any(|user| user.int_predicate().is_some());
    match value.opcode() {
        Some(Opcode::Trunc) if casts == 0 => is_counter(value.operand(0), 1),
        Some(Opcode::Add) => value.operand(1).as_int().is_some() && is_compared(),
        _ => false,
    }
}
