//! How the threads of a team share a loop.
//!
//! The loop moves into a worker function. A team runs it if there is enough work; otherwise the
//! caller does, alone, so there is one copy of the code. Workers take the iterations of a
//! parallel loop in chunks as they come free, and those of a pipeline in turn.

use std::collections::BTreeMap;

use heddle_scop::{ArrayId, Binary};

use super::buffers::Placement;
use crate::builder::Builder;
use crate::counter::Counter;
use crate::program::{Operation, Region, Type, Value};

/// Enough chunks to even out triangular loops and busy cores.
const CHUNKS_A_THREAD: i64 = 16;

/// The words that a team shares. The next iteration has a cache line to itself.
const NEXT_ITERATION: i64 = 0;
const FIRST: i64 = 8;
const LAST: i64 = 9;
const PROGRESS: i64 = 10;
const CAPTURED: i64 = 11;

/// The values that code anywhere in the nest may need. A worker gets a copy.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub parameters: Vec<Value>,
    pub inputs: Vec<Value>,
    pub counters: BTreeMap<Counter, Value>,
    pub placements: BTreeMap<ArrayId, Placement>,
}

/// One thread's view of the words that its team shares.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    builder: &'a Builder,
    shared: Value,
    thread: Value,
    team: Value,
}

/// One thread's view of a pipeline. Each thread publishes two words: the outer iteration that
/// it is running, and the last inner one that it has finished.
#[derive(Clone, Copy)]
pub(super) struct Pipeline {
    iteration: Value,
    is_first: Value,
    own: Value,
    predecessor: Value,
}

impl Frame {
    /// Writes the shared words for the iterations from `first` to `last`, and returns their address.
    pub fn share(mut self, builder: &Builder, first: Value, last: Value) -> Value {
        let captured: Vec<Value> = self.captured().map(|value| *value).collect();
        let shared = builder.stack(Type::INDEX, CAPTURED + captured.len() as i64);
        let bounds = [(NEXT_ITERATION, first), (FIRST, first), (LAST, last)];
        for (index, value) in bounds.into_iter().chain((CAPTURED..).zip(captured)) {
            store(builder, value, word(builder, shared, index));
        }
        shared
    }

    /// The values that are not constants, in a fixed order.
    fn captured(&mut self) -> impl Iterator<Item = &mut Value> {
        let placements = self.placements.values_mut().flat_map(|it| {
            [&mut it.base, &mut it.thread_stride].into_iter().chain(&mut it.strides)
        });
        let scalars =
            self.parameters.iter_mut().chain(&mut self.inputs).chain(self.counters.values_mut());
        scalars.chain(placements).filter(|value| matches!(value, Value::Defined(..)))
    }
}

impl<'a> Member<'a> {
    /// Starts a worker function.
    pub fn new(builder: &'a Builder) -> Self {
        let [shared, thread, team] =
            [Type::POINTER, Type::INDEX, Type::INDEX].map(|it| builder.parameter(it));
        Self { builder, shared, thread, team }
    }

    /// This thread's copy of the frame that was shared, with its own buffers.
    pub fn receive(&self, mut frame: Frame) -> Frame {
        for (index, value) in (CAPTURED..).zip(frame.captured()) {
            *value = self.load(index, value.ty());
        }
        for place in frame.placements.values_mut() {
            place.base = self
                .builder
                .offset(place.base, self.builder.product(self.thread, place.thread_stride));
        }
        frame
    }

    /// Calls `run` with the first and last iteration of a chunk.
    pub fn take_chunks(&self, run: impl FnOnce(Value, Value)) {
        let (builder, [first, last]) = (self.builder, self.bounds());
        let chunks = builder.product(self.team, Value::int(CHUNKS_A_THREAD));
        let size = builder.binary(Binary::SDiv, builder.difference(last, first), chunks);
        let size = builder.greatest([size, Value::int(1)]);
        let next = word(builder, self.shared, NEXT_ITERATION);
        builder.repeat(
            || {
                let start = builder.define(Operation::FetchAdd, &[next, size], Type::INDEX);
                (builder.at_most(start, last), start)
            },
            |start| run(start, builder.least([builder.plus(builder.sum(start, size), -1), last])),
        );
    }

    /// Calls `run` with one iteration.
    pub fn take_turns(&self, run: impl FnOnce(Value, Pipeline)) {
        let (Self { builder, thread, team, .. }, [first, last]) = (*self, self.bounds());
        let table = self.load(PROGRESS, Type::POINTER);
        let previous =
            builder.binary(Binary::URem, builder.plus(builder.sum(thread, team), -1), team);
        let [own, predecessor] = [thread, previous].map(|it| progress(builder, table, it));
        let next = builder.variable_with(builder.sum(first, thread));
        builder.repeat(
            || {
                let iteration = builder.read(next);
                (builder.at_most(iteration, last), iteration)
            },
            |iteration| {
                let is_first = builder.at_most(iteration, first);
                let pipeline = Pipeline { iteration, is_first, own, predecessor };
                pipeline.signal(builder, Value::int(i64::MIN));
                builder.perform(Operation::StoreRelease, &[iteration, own]);
                run(iteration, pipeline);
                // Finishing in order lets each thread watch its predecessor alone.
                pipeline.wait(builder, Value::int(i64::MAX));
                pipeline.signal(builder, Value::int(i64::MAX));
                builder.write(next, builder.sum(iteration, team));
            },
        );
    }

    fn bounds(&self) -> [Value; 2] {
        [FIRST, LAST].map(|index| self.load(index, Type::INDEX))
    }

    fn load(&self, index: i64, ty: Type) -> Value {
        self.builder.define(
            Operation::Load(Region::Private),
            &[word(self.builder, self.shared, index)],
            ty,
        )
    }
}

impl Pipeline {
    /// Adds to the shared words a table in which no thread of `0..=threads` has started.
    pub fn prepare(builder: &Builder, shared: Value, threads: Value, most_threads: i64) {
        let table = builder.stack(Type::INDEX, 2 * (most_threads + 1));
        store(builder, table, word(builder, shared, PROGRESS));
        builder.rolled(Value::int(0), threads, |thread| {
            let own = progress(builder, table, thread);
            (0..2)
                .for_each(|index| store(builder, Value::int(i64::MIN), word(builder, own, index)));
        });
    }

    /// Waits until the previous outer iteration has finished its inner iteration `step`.
    pub fn wait(self, builder: &Builder, step: Value) {
        let is_behind = || {
            let [running, finished] = [0, 1].map(|index| {
                builder.define(
                    Operation::LoadAcquire,
                    &[word(builder, self.predecessor, index)],
                    Type::INDEX,
                )
            });
            let has_moved_on = builder.at_most(self.iteration, running);
            let has_started = builder.at_most(builder.plus(self.iteration, -1), running);
            let is_ahead = builder.and(has_started, builder.at_most(step, finished));
            (builder.not(builder.or(has_moved_on, is_ahead)), ())
        };
        builder.when(builder.not(self.is_first), || {
            builder.repeat(is_behind, |()| builder.perform(Operation::Yield, &[]));
        });
    }

    pub fn signal(self, builder: &Builder, step: Value) {
        builder.perform(Operation::StoreRelease, &[step, word(builder, self.own, 1)]);
    }
}

fn word(builder: &Builder, block: Value, index: i64) -> Value {
    builder.offset(block, Value::int(8 * index))
}

fn progress(builder: &Builder, table: Value, thread: Value) -> Value {
    builder.offset(table, builder.product(thread, Value::int(16)))
}

fn store(builder: &Builder, value: Value, address: Value) {
    builder.perform(Operation::Store(Region::Private), &[value, address]);
}
