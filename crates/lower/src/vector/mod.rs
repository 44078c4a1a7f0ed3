//! From a [`Schedule`] to a [`Program`].
//!
//! Each layer owns its state and uses only those after it: `loops`, `tiles` and their `edges`,
//! `statement`, `columns`, `memory`, `transfers`, `arrays`, `indices`.

mod arrays;
mod buffers;
mod calls;
mod columns;
mod edges;
mod indices;
mod loops;
mod memory;
mod numbers;
mod point;
mod records;
mod silencer;
mod stack;
mod statement;
mod strided;
mod threads;
mod tiles;
mod transfers;

use heddle_check::LegalPlan;

use crate::Target;
use crate::builder::Builder;
use crate::code::{Layout, Schedule};
use crate::program::{Operation, Program, Type};
use indices::Indices;
use loops::Unit;
use threads::Frame;

pub(crate) fn write(legal: &LegalPlan<'_>, schedule: &Schedule, target: Target<'_>) -> Program {
    let (scop, plan, builder) = (legal.scop(), legal.plan(), &Builder::default());
    let parameters: Vec<_> =
        scop.parameters.iter().map(|_| builder.parameter(Type::INDEX)).collect();
    let inputs = scop.inputs.iter().map(|input| builder.parameter(Type::of(input.ty))).collect();
    let work_for_threads = plan.work_for_threads;
    let threads = plan.tree.any_loop(&|outer| outer.threaded).then(|| {
        let available = Operation::AvailableThreads { oversubscribes: work_for_threads == 0 };
        builder.define(available, &[], Type::INDEX)
    });
    let sizes = Indices::new(builder, parameters.clone(), Default::default());
    let (placements, block) = buffers::allocate(builder, &sizes, &schedule.scratch, threads);

    let unit =
        Unit { scop, schedule, target, threads, work_for_threads, workers: Default::default() };
    let frame = Frame { parameters, inputs, placements, ..Frame::default() };
    loops::write(&unit, builder, frame, |loops| loops.code(&schedule.code));
    block.inspect(|&block| builder.perform(Operation::Release, &[block]));

    let of_user = scop.array_ids().filter(|&id| scop.is_written(id) && !scop[id].is_temporary());
    let buffers = schedule.scratch.iter().filter(|(_, layout)| matches!(layout, Layout::Buffer(_)));
    let written = of_user.chain(buffers.map(|(&id, _)| id)).collect();
    Program { entry: builder.finish(), workers: unit.workers.into_inner(), written }
}
