//! What a loop tells LLVM and the processor, and when it may leave out its rare calls.

use std::collections::BTreeMap;

use heddle_plan::LoopKind;
use heddle_scop::{Access, Binary, Bound, Node, Operation, Range, Scop, Stride, Subscript, Type};

use super::scratch::Scratch;
use crate::code::{Code, Lookahead, LoopShape, Work};
use crate::conditions::counters_of;
use crate::counter::Counter;
use crate::exceptions::{is_harmless, silence};
use crate::program::Unrolling;

/// How far apart the elements are that neighbouring iterations touch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spacing {
    Adjacent,
    /// Link-time optimization may yet find a constant.
    Unknown,
    Strided,
}

/// In a loop marked parallel, LLVM's vectorizer merges strided accesses across each other, even
/// where one follows a store to its element in the same iteration. So such a loop is kept from
/// the vectorizer, or, if it may well be contiguous, loses its mark. Loops that it would make slower,
/// or that would then raise exceptions, are kept from it too.
pub(super) fn tame_vectorizer(scop: &Scop, body: &Code, bounds: &Range, shape: &mut LoopShape) {
    let spacing = |access: &Access, ty: Type| {
        let strides = scop.arrays.get(access.array.0).map_or(&[][..], |array| &array.strides);
        let of_dimension = |pair: (&Subscript, &Stride)| match pair {
            (Subscript::Affine(position), &stride) => match (position.slope(shape.level), stride) {
                (0, _) => Spacing::Adjacent,
                (_, Stride::Variable(_)) => Spacing::Unknown,
                (slope, Stride::Constant(it)) if (slope * it).abs() > ty.bytes() => {
                    Spacing::Strided
                }
                _ => Spacing::Adjacent,
            },
            _ => Spacing::Adjacent,
        };
        access.subscripts.iter().zip(strides).map(of_dimension).max().unwrap_or(Spacing::Adjacent)
    };
    let (mut written, mut hazard) = (BTreeMap::new(), Spacing::Adjacent);
    for work in body.works() {
        let reads = work.used_reads().len();
        for (place, (access, ty)) in work.accesses().into_iter().enumerate() {
            let earlier = written.get(&access.array).copied();
            let widest = spacing(access, ty).max(earlier.unwrap_or(Spacing::Adjacent));
            hazard = earlier.map_or(hazard, |_| hazard.max(widest));
            written.extend((place >= reads).then_some((access.array, widest)));
        }
    }
    match hazard {
        Spacing::Adjacent => {}
        Spacing::Unknown => shape.is_marked = false,
        Spacing::Strided => shape.unrolling = Unrolling::None,
    }
    // A store with gaps would be scattered, which is slower than the scalar code.
    let stores = body.works().into_iter().flat_map(|work| {
        let values = &work.statement.values;
        work.statement.stores.iter().map(|store| (&store.access, values[store.value].ty))
    });
    let stores: Vec<(&Access, Type)> = stores.collect();
    let has_gaps = |&(store, ty): &(&Access, Type)| {
        spacing(store, ty) == Spacing::Strided
            && stores.iter().all(|(other, _)| !other.is_other_field_of(store))
    };
    if stores.iter().any(has_gaps)
        || divides_under_a_test(body)
        || gathers(body, shape.level)
        || has_idle_lanes(body, bounds)
    {
        shape.unrolling = Unrolling::None;
    }
}

/// Whether the loop at `level` computes a subscript anew in each iteration. LLVM's vectorizer would
/// gather, which is slower than the scalar code that the planner priced.
fn gathers(body: &Code, level: usize) -> bool {
    body.works().into_iter().any(|work| {
        let moves = |id| counters_of(&work.statement.values, id).contains(&Counter::Level(level));
        work.statement.accesses().flat_map(Access::computed_subscripts).any(moves)
    })
}

/// LLVM's vectorizer masks the last vector of a very short loop, and computes on whatever lies in
/// its idle lanes.
fn has_idle_lanes(body: &Code, bounds: &Range) -> bool {
    /// LLVM's `vectorizer-min-trip-count`.
    const SHORT: i64 = 16;
    let is_short = |lower: &Bound, upper: &Bound| {
        let span =
            upper.numerator.clone() * lower.divisor - lower.numerator.clone() * upper.divisor;
        span.as_constant().is_some_and(|span| span / lower.divisor / upper.divisor + 1 < SHORT)
    };
    let may_raise = |work: &Work| {
        let values = &work.statement.values;
        values.iter().any(|(_, node)| silence(values, node).is_some())
    };
    bounds.lower.iter().any(|lower| bounds.upper.iter().any(|upper| is_short(lower, upper)))
        && body.works().into_iter().any(may_raise)
}

/// LLVM's vectorizer would divide in the lanes that fail the test too, by the zeros of a masked load.
fn divides_under_a_test(code: &Code) -> bool {
    let divides = |work: &Work| {
        let mut nodes = work.statement.values.iter().map(|(_, node)| node);
        nodes.any(|node| {
            node.operation == Operation::Binary(Binary::FDiv) && !node.fast_math.excludes_nans()
        })
    };
    match code {
        Code::Sequence(codes) => codes.iter().any(divides_under_a_test),
        Code::If(_, body) => body.works().into_iter().any(divides),
        Code::Work(work) => !work.mask.is_empty() && divides(work),
        Code::Loop(_) => false,
    }
}

/// The innermost loop of a crosswise tile has more rows than the prefetchers follow, and a serial
/// one under lanes may jump from row to row.
pub(super) fn lookahead(loops: &[LoopShape]) -> Option<Lookahead> {
    let &LoopShape { level, kind, unrolling, .. } = loops.last()?;
    let counter = Counter::Level(level);
    match kind {
        LoopKind::Jam => Some(Lookahead { counter, iterations: 3, is_for_jumps: false }),
        LoopKind::Serial if unrolling != Unrolling::None => {
            Some(Lookahead { counter, iterations: 12, is_for_jumps: true })
        }
        _ => None,
    }
}

/// Whether `code` has rare calls, and wrong results in their place could harm only registers.
pub(super) fn may_skip_rare_calls(scratch: &Scratch<'_>, code: &Code) -> bool {
    let works = code.works();
    let nodes = || works.iter().flat_map(|work| work.statement.values.iter()).map(|(_, node)| node);
    let is_rare = |node: &Node| {
        matches!(node.operation, Operation::Call { rare: true, .. }) && node.when.is_some()
    };
    let is_safe = |node: &Node| match &node.operation {
        Operation::Read(read) => node.when.is_none() && read.computed_subscripts().next().is_none(),
        operation => is_rare(node) || is_harmless(operation),
    };
    let mut writes = works.iter().flat_map(|work| work.statement.writes());
    nodes().any(is_rare)
        && nodes().all(is_safe)
        && writes.all(|write| scratch.is_in_registers(write.array))
}
