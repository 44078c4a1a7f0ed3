//! The run-time tests that narrow arithmetic does not wrap, and that invariant exits are not taken.

use std::collections::BTreeSet;

use heddle_llvm::{IntPredicate::*, Opcode};

use super::prologue::Prologue;
use crate::analysis::{Poly, Range};

/// Up to so many ranges are tested one by one. A wide stencil has hundreds.
const MOST_SINGLE_TESTS: usize = 16;
/// Ranges that are tested together leave each term at least this much room, on either side of zero.
const LEAST_ROOM: i64 = 1 << 27;

pub fn test(prologue: &Prologue) {
    let (body, builder) = (prologue.body, &prologue.builder);
    for (when, condition) in &body.exits.conditions {
        let holds = builder.freeze(prologue.value(*condition));
        let applies = when.as_ref().map(|when| when.build(builder, &|it| prologue.value(it)));
        prologue.require(
            applies.map_or(holds, |it| builder.binary(Opcode::Or, builder.not(it), holds)),
        );
    }
    let ends = body.ranges.iter().flat_map(|range| {
        let vertices = body.counters.vertices(&range.poly).expect("the range was found testable");
        vertices.into_iter().map(|poly| Range { poly, ..*range })
    });
    let are_many = body.ranges.len() > MOST_SINGLE_TESTS;
    let (together, single): (Vec<Range>, Vec<Range>) =
        ends.partition(|range| are_many && room_of_a_term(range) >= LEAST_ROOM);
    for Range { poly, low, high } in single {
        let value = prologue.exact(&poly);
        prologue.require_that(Sge, value, prologue.number(low));
        prologue.require_that(Sle, value, prologue.number(high));
    }
    let room = together.iter().map(room_of_a_term).min().unwrap_or(0);
    let terms = together.iter().flat_map(|range| range.poly.terms()).map(|(atoms, _)| atoms);
    for atoms in terms.filter(|atoms| !atoms.is_empty()).collect::<BTreeSet<_>>() {
        let value = prologue.exact(&Poly::from_iter([(atoms.clone(), 1)]));
        let raised = builder.binary(Opcode::Add, value, prologue.number(room));
        prologue.require_that(Ule, raised, prologue.number(2 * room));
    }
}

/// If no product of atoms lies further from zero than this, the polynomial is in its range.
fn room_of_a_term(Range { poly, low, high }: &Range) -> i64 {
    let constant = poly.constant_term();
    let room = high.saturating_sub(constant).min(constant.saturating_sub(*low));
    let factors = poly.terms().filter(|(atoms, _)| !atoms.is_empty());
    let weight =
        factors.fold(0, |sum: i64, (_, factor)| sum.saturating_add(factor.saturating_abs()));
    room.min(1 << 61) / weight.max(1)
}
