//! Moves the updates of an element that precede a loop of like updates to after that loop.
//!
//! In `t[j] = max(t[j], t[j-1]); for k < j { t[j] = max(t[j], t[k] + ..) }` every `t[j]` starts only
//! when `t[j-1]` is final. Afterwards `k` may be the outer loop. The terms commute, and neither
//! statement's terms read the element, so the result is the same.

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Scop, StatementId};

use crate::analysis::Prover;
use crate::graph;
use crate::operators::{identity, operator};

/// `scop` with such updates postponed; `None` if none of them reads a neighbour.
pub fn postpone(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let mut variant = scop.clone();
    for last in (1..scop.statements.len()).map(StatementId) {
        let Some(outer) = scop[last].depth().checked_sub(1) else { continue };
        let Some(element) = scop[last].writes().next() else { continue };
        if graph::loop_body(scop, last.0, outer).len() > 1
            || graph::counters_in(element).any(|depth| depth == outer)
            || !graph::is_known_element(scop, element)
            || !only_updates(prover, scop, last, element)?
        {
            continue;
        }
        let mut first = last.0;
        while let Some(earlier) = first.checked_sub(1).map(StatementId)
            && variant[earlier].loops == scop[last].loops[..outer]
            && operator(scop, &variant[earlier], element) == operator(scop, &scop[last], element)
            && only_updates(prover, &variant, earlier, element)?
        {
            first -= 1;
        }
        let is_neighbour = |(_, read): (_, &Access)| read.array == element.array && read != element;
        if variant.statements[first..last.0].iter().any(|s| s.reads().any(is_neighbour)) {
            variant.statements[first..=last.0].rotate_right(1);
        }
    }
    Ok((variant != *scop).then_some(variant))
}

/// Whether the statement does nothing but combine `element` with terms that do not read it.
fn only_updates(
    prover: &Prover,
    scop: &Scop,
    id: StatementId,
    element: &Access,
) -> Result<bool, Error> {
    let statement = &scop[id];
    if statement.stores.len() != 1
        || !graph::errno_calls(scop, &statement.values).is_empty()
        || operator(scop, statement, element).and_then(|operator| identity(&operator)).is_none()
    {
        return Ok(false);
    }
    for (_, read) in statement.reads().filter(|read| read.1 != element) {
        if prover.may_overlap(&scop.instances(id), read, element)? {
            return Ok(false);
        }
    }
    Ok(true)
}
