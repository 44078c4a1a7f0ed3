//! What a loop tells LLVM: whether it is parallel, finished or short.

use heddle_llvm::{Metadata, Value};
use heddle_lower::{Block, Hints, Operation, Trips, Unrolling};

/// `group` is that of the accesses in a parallel loop.
pub(crate) fn mark(latch: Value, hints: Hints, group: Option<Metadata>) {
    let context = latch.context();
    let property = |name: &str, operand: Option<Metadata>| {
        context.node(&[&[context.metadata_string(name)], operand.as_slice()].concat())
    };
    let mut properties = vec![property("llvm.loop.mustprogress", None)];
    let one = Some(context.int_type(32).const_int(1).as_metadata());
    match hints.unrolling {
        Unrolling::Free => {}
        Unrolling::OneVector => properties.push(property("llvm.loop.interleave.count", one)),
        Unrolling::None => properties.push(property("llvm.loop.isvectorized", one)),
    }
    if hints.unrolling != Unrolling::Free {
        properties.push(property("llvm.loop.unroll.disable", None));
    }
    properties.extend(group.map(|group| property("llvm.loop.parallel_accesses", Some(group))));
    latch.set_metadata("llvm.loop", Some(context.self_referential_node(&properties)));
    if let Some(trips) = hints.trips {
        latch.with_weights(if trips == Trips::Many { [255, 1] } else { [3, 1] });
    }
}

/// Whether `body` has an innermost loop that LLVM is to vectorize and unroll as it sees fit.
pub(crate) fn leaves_work_to_llvm(body: &Block) -> bool {
    let has = |block: &Block, test: &dyn Fn(&Operation) -> bool| {
        block.iter().any(|instruction| instruction.operation.contains(test))
    };
    has(body, &|operation| match operation {
        Operation::Loop(body, hints) => {
            hints.unrolling == Unrolling::Free
                && !has(body, &|it| matches!(it, Operation::Loop(..)))
        }
        _ => false,
    })
}
