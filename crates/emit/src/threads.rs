//! Threaded loops, on LLVM's OpenMP runtime.
//!
//! The loop moves into a worker function. A team runs it if there is enough work; otherwise the
//! caller does, alone, so there is one copy of the code. Workers take the iterations of a
//! parallel loop in chunks as they come free, and those of a pipeline in turn.

use heddle_llvm::{Function, IntPredicate, Opcode, Value};
use heddle_plan::Freedom;
use heddle_runtime::MOST_THREADS;
use heddle_scop::Errno;

use crate::generator::{Frame, Generator};
use crate::program::Loop;

/// Enough chunks to even out triangular loops and busy cores.
const CHUNKS_A_THREAD: i64 = 16;

/// The words of the block that a team shares. The captured values follow.
const NEXT_ITERATION: i64 = 0;
const PROGRESS: i64 = 2;
const CAPTURED: i64 = 8;

/// One thread's view of a pipeline. Each thread publishes two words: the outer iteration that
/// it is running, and the last inner one that it has finished.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub inner_level: usize,
    iteration: Value,
    is_first: Value,
    own: Value,
    predecessor: Value,
}

impl Frame {
    /// The values that are not constants, in a fixed order.
    fn captured(&mut self) -> impl Iterator<Item = &mut Value> {
        let buffers = self.buffers.values_mut().flat_map(|address| {
            [&mut address.base, &mut address.thread_stride].into_iter().chain(&mut address.strides)
        });
        let scalars =
            self.parameters.iter_mut().chain(&mut self.inputs).chain(&mut self.most_threads);
        scalars
            .chain(self.counters.values_mut())
            .chain(buffers)
            .filter(|value| !value.is_constant())
    }
}

impl<'a> Generator<'a> {
    pub fn available_threads(&self) -> Value {
        let threads =
            heddle_runtime::available_threads(&self.builder, self.unit.work_for_threads == 0);
        self.greatest([threads, self.int(1)])
    }

    fn word(&self, block: Value, index: i64) -> Value {
        self.builder.byte_gep(block, self.int(8 * index))
    }

    pub fn fork(&mut self, inner: &Loop, first: Value, last: Value) {
        let i64 = self.context.int_type(64);
        let threads = self.frame.most_threads.expect("the plan has threads");
        let captured: Vec<Value> =
            [first, last].into_iter().chain(self.frame.captured().map(|value| *value)).collect();
        let shared = self.stack_slot(i64.array(CAPTURED as u64 + captured.len() as u64));
        for (index, &value) in (CAPTURED..).zip(&captured) {
            self.builder.store(value, self.word(shared, index), 8);
        }
        self.builder.store(first, self.word(shared, NEXT_ITERATION), 8);
        if inner.shape.freedom == Freedom::Pipelined {
            let progress = self.stack_slot(i64.array(2 * MOST_THREADS as u64));
            self.builder.store(progress, self.word(shared, PROGRESS), 8);
            self.count(self.int(0), self.plus(threads, -1), |generator, thread| {
                generator.builder.store(
                    generator.int(i64::MIN),
                    generator.progress(progress, thread),
                    8,
                );
            });
        }

        let lengths = inner.work.iter().filter_map(|range| {
            Some(self.plus(self.difference(self.upper_bound(range)?, self.lower_bound(range)?), 1))
        });
        let work = lengths.fold(self.int(1), |work, length| self.capped_product(work, length));
        let is_large = self.at_most(self.int(self.unit.work_for_threads), work);
        let has_several =
            self.and(self.at_most(self.plus(first, 1), last), self.at_most(self.int(2), threads));
        let (worker, sets_errno) = (self.outline(inner), self.sets_errno());
        self.either(
            self.and(is_large, has_several),
            |generator| {
                heddle_runtime::run_team(&generator.builder, worker, shared, threads, sets_errno)
            },
            |generator| {
                _ = generator.builder.call(worker, &[shared, generator.int(0), generator.int(1)])
            },
        );
        self.known.clear();
        self.reuses_below = usize::MAX;
    }

    fn sets_errno(&self) -> bool {
        self.unit.scop.functions.iter().any(|function| function.errno == Errno::MaySet)
    }

    fn outline(&self, inner: &Loop) -> Function {
        let (pointer, i64) = (self.context.pointer_type(), self.context.int_type(64));
        let ty = self.context.void_type().function(&[pointer, i64, i64]);
        let worker = self.unit.functions.add("heddle.worker", ty);
        Generator::new(self.unit, worker).write_worker(self.frame.clone(), inner);
        worker
    }

    fn write_worker(mut self, mut frame: Frame, inner: &Loop) {
        let [shared, thread, team] = self.function.parameters()[..] else {
            unreachable!("a worker has three parameters")
        };
        let [first, last] =
            [0, 1].map(|n| self.builder.load(thread.ty(), self.word(shared, CAPTURED + n), 8));
        for (index, value) in (CAPTURED + 2..).zip(frame.captured()) {
            *value = self.builder.load(value.ty(), self.word(shared, index), 8);
        }
        for address in frame.buffers.values_mut() {
            address.base =
                self.builder.byte_gep(address.base, self.product(address.thread_stride, thread));
        }
        let team = self.least(frame.most_threads.into_iter().chain([team]));
        self.frame = frame;
        self.when(self.builder.icmp(IntPredicate::Slt, thread, team), |generator| {
            if inner.shape.freedom == Freedom::Pipelined {
                generator.take_turns(inner, shared, [first, last], thread, team);
            } else {
                generator.take_chunks(inner, shared, [first, last], team);
            }
        });
        self.builder.ret(None);
    }

    fn take_chunks(&mut self, inner: &Loop, shared: Value, [first, last]: [Value; 2], team: Value) {
        let chunks = self.product(team, self.int(CHUNKS_A_THREAD));
        let size = self.builder.binary(Opcode::SDiv, self.difference(last, first), chunks);
        let size = self.greatest([size, self.int(1)]);
        self.repeat(
            |generator| {
                let start =
                    generator.builder.fetch_add(generator.word(shared, NEXT_ITERATION), size);
                (generator.at_most(start, last), start)
            },
            |generator, start| {
                let end = generator.least([generator.plus(generator.sum(start, size), -1), last]);
                generator.iterations(inner, start, end);
            },
        );
    }

    fn take_turns(
        &mut self,
        inner: &Loop,
        shared: Value,
        [first, last]: [Value; 2],
        thread: Value,
        team: Value,
    ) {
        let table = self.builder.load(shared.ty(), self.word(shared, PROGRESS), 8);
        let previous =
            self.builder.binary(Opcode::URem, self.plus(self.sum(thread, team), -1), team);
        let (own, predecessor) = (self.progress(table, thread), self.progress(table, previous));
        let next = self.stack_slot(first.ty());
        self.builder.store(self.sum(first, thread), next, 8);
        self.repeat(
            |generator| {
                let iteration = generator.builder.load(first.ty(), next, 8);
                (generator.at_most(iteration, last), iteration)
            },
            |generator, iteration| {
                let is_first = generator.at_most(iteration, first);
                let inner_level = inner.shape.level + 1;
                let pipeline = Pipeline { inner_level, iteration, is_first, own, predecessor };
                generator.signal(&pipeline, generator.int(i64::MIN));
                generator.builder.store_release(iteration, own);
                generator.pipeline = Some(pipeline);
                generator.iterations(inner, iteration, iteration);
                // Finishing in order lets each thread watch its predecessor alone.
                generator.wait(&pipeline, generator.int(i64::MAX));
                generator.signal(&pipeline, generator.int(i64::MAX));
                generator.builder.store(generator.sum(iteration, team), next, 8);
            },
        );
    }

    fn progress(&self, table: Value, thread: Value) -> Value {
        self.builder.byte_gep(table, self.product(thread, self.int(16)))
    }

    /// Waits until the previous outer iteration has finished its inner iteration `step`.
    pub fn wait(&mut self, pipeline: &Pipeline, step: Value) {
        let Pipeline { iteration, is_first, predecessor, .. } = *pipeline;
        self.when(self.builder.not(is_first), |generator| {
            generator.repeat(
                |generator| {
                    let running = generator.builder.load_acquire(step.ty(), predecessor);
                    let finished =
                        generator.builder.load_acquire(step.ty(), generator.word(predecessor, 1));
                    let has_moved_on = generator.at_most(iteration, running);
                    let has_started = generator.at_most(generator.plus(iteration, -1), running);
                    let is_ahead = generator.and(has_started, generator.at_most(step, finished));
                    (
                        generator.builder.not(generator.builder.binary(
                            Opcode::Or,
                            has_moved_on,
                            is_ahead,
                        )),
                        (),
                    )
                },
                |generator, ()| heddle_runtime::yield_processor(&generator.builder),
            );
        });
        self.reuses_below = self.reuses_below.max(pipeline.inner_level + 1);
    }

    pub fn signal(&self, pipeline: &Pipeline, step: Value) {
        self.builder.store_release(step, self.word(pipeline.own, 1));
    }
}
