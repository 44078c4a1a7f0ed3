//! Whether two iterations can touch one byte.

use heddle_isl::Context;
use heddle_lift::Poly;

use crate::Settings;
use crate::body::{Access, Body};
use crate::instance::{Instance, Symbols};
use crate::prover::refutes;

/// Only accesses with one base are compared; the caller has told the others apart.
pub fn is_parallel(isl: &Context, body: &Body, settings: Settings) -> bool {
    let is_written = |access: &&Access| {
        body.accesses.iter().any(|other| other.writes && other.base == access.base)
    };
    let mut symbols = Symbols::new(isl, body);
    let modelled = body.accesses.iter().filter(is_written).map(|access| {
        let instance = symbols.instance(access)?;
        Some((access, instance.second(), instance))
    });
    let Some(modelled) = modelled.collect::<Option<Vec<_>>>() else { return false };
    let is_innermost = body.within.children().is_empty();
    if is_innermost && body.has_inlinable_reader() {
        return false;
    }
    modelled.iter().all(|(a, _, earlier)| {
        let mut conflicts =
            modelled.iter().filter(|(b, ..)| a.base == b.base && (a.writes || b.writes));
        conflicts.all(|(b, later, same)| {
            are_apart(isl, earlier, later, Some(&later.iteration - &earlier.iteration - 1))
                && (!is_innermost
                    || !may_be_swapped(body, settings, (a, earlier), (b, same))
                    || are_apart(isl, earlier, same, None))
        })
    })
}

fn are_apart(isl: &Context, a: &Instance, b: &Instance, order: Option<Poly>) -> bool {
    let facts: Vec<Poly> = a.facts.iter().chain(&b.facts).cloned().chain(order).collect();
    let reaches = |a: &Instance, b: &Instance| &a.first + &a.bytes - 1 - &b.first;
    refutes(isl, &facts, &[reaches(a, b), reaches(b, a)])
}

/// In a marked loop, LLVM 22's vectorizer gathers strided accesses into groups with no regard to
/// the dependences within one iteration. It moves loads up and stores down. Before a link, a
/// contiguous access counts too: unrolling the loop by two makes it strided.
fn may_be_swapped(
    body: &Body,
    settings: Settings,
    store: (&Access, &Instance),
    other: (&Access, &Instance),
) -> bool {
    let is_strided = |instance: &Instance| {
        let step = instance
            .iteration
            .as_symbol()
            .and_then(|counter| instance.first.slope(counter).as_constant());
        step.is_none_or(|step| Some(step.abs()) > instance.bytes.as_constant())
    };
    let (first, second) = (store.0.instruction, other.0.instruction);
    store.0.writes
        && first != second
        && (settings.is_before_link || is_strided(store.1) || is_strided(other.1))
        && !body.analyses.dominators(body.function()).value_dominates(second, first)
}
