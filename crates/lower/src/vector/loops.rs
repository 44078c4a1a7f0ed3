//! The walk over a schedule's loops, each with its masked and unmasked bodies.

use std::cell::RefCell;

use heddle_plan::{Freedom, LoopKind};
use heddle_scop::{Affine, Errno, Polyhedron, Range, Scop};

use super::arrays::Arrays;
use super::edges::prefers_stack;
use super::indices::Indices;
use super::memory::Memory;
use super::stack::OnStack;
use super::threads::{Frame, Member, Pipeline};
use super::tiles::Tiles;
use super::transfers::Transfers;
use crate::Target;
use crate::builder::Builder;
use crate::code::{Code, Loop, Schedule};
use crate::counter::Counter;
use crate::program::{Function, Hints, Operation, Trips, Type, Unrolling, Value};

/// What all functions of one program share.
pub(super) struct Unit<'a> {
    pub scop: &'a Scop,
    pub schedule: &'a Schedule,
    pub target: Target<'a>,
    /// In the entry function: the threads that are available, and have room in the buffers.
    pub threads: Option<Value>,
    pub work_for_threads: i64,
    pub workers: RefCell<Vec<Function>>,
}

pub(super) struct Loops<'a> {
    unit: &'a Unit<'a>,
    builder: &'a Builder,
    indices: &'a Indices<'a>,
    memory: Memory<'a>,
    tiles: Tiles,
    /// The pipeline that is running, and the level of its inner loop.
    pipeline: Option<(Pipeline, usize)>,
}

/// Calls `body` with what writes loops to `builder`.
pub(super) fn write(
    unit: &Unit<'_>,
    builder: &Builder,
    frame: Frame,
    body: impl FnOnce(&mut Loops<'_>),
) {
    let indices = &Indices::new(builder, frame.parameters, frame.counters);
    let model = (unit.scop, &unit.schedule.scratch);
    let arrays = Arrays::new(builder, indices, model, frame.inputs, frame.placements);
    let memory =
        Memory::new(builder, indices, Transfers::new(builder, indices, unit.target, arrays));
    body(&mut Loops { unit, builder, indices, memory, tiles: Tiles::default(), pipeline: None });
}

impl Loops<'_> {
    pub fn code(&mut self, code: &Code) {
        let (builder, indices) = (self.builder, self.indices);
        match code {
            Code::Sequence(codes) if !code.is_straight() => {
                codes.iter().for_each(|it| self.code(it))
            }
            Code::Sequence(_) | Code::Work(_) => self.tiles.write(&mut self.memory, &code.works()),
            Code::If(constraints, body) => {
                builder.when(indices.all_hold(constraints), || self.code(body))
            }
            Code::Loop(inner) => {
                let (first, last) = self.limits(inner);
                if inner.shape.threaded {
                    self.fork(inner, first, last);
                } else {
                    self.iterations(inner, first, last);
                }
            }
        }
    }

    /// Runs the iterations of a loop from `first` to `last`, both included.
    fn iterations(&mut self, inner: &Loop, first: Value, last: Value) {
        let (outside, tile) = (self.memory.tile(), &mut self.memory.transfers.tile);
        match inner.shape.kind {
            LoopKind::Serial => {}
            LoopKind::Jam => tile.rows = inner.shape.step,
            LoopKind::Lanes { width } => {
                (tile.vectors, tile.width) = (inner.shape.step / width, width)
            }
        }
        match &inner.whole {
            None => self.count(inner, first, last),
            Some(whole) if whole.is_empty() && !inner.is_optimistic => {
                self.version(inner, first, last, true)
            }
            Some(whole) => self.split(inner, whole, first, last),
        }
        self.memory.transfers.tile = outside;
    }

    /// The masked iterations before and after the whole ones share one copy of the body.
    fn split(&mut self, inner: &Loop, whole: &[Affine], first: Value, last: Value) {
        let (builder, indices, level) = (self.builder, self.indices, inner.shape.level);
        let range = Polyhedron::new(whole.iter().cloned()).bounds(level);
        let outside: Vec<_> = whole.iter().filter(|it| it.slope(level) == 0).cloned().collect();
        let start = builder.greatest(indices.lower_bound(&range).into_iter().chain([first]));
        let end = builder.least(indices.upper_bound(&range).into_iter().chain([last]));
        let exists = builder.and(indices.all_hold(&outside), builder.at_most(start, end));
        let before = builder.plus(first, -1);
        let end = builder.select(exists, end, before);
        if range.lower.is_empty() {
            let resume = self.whole_version(inner, first, end);
            return self.version(inner, resume, last, false);
        }
        let start = builder.select(exists, start, first);
        let next = builder.variable_with(first);
        builder.rolled(Value::int(0), Value::int(1), |pass| {
            let is_first = builder.at_most(pass, Value::int(0));
            let to = builder.select(is_first, builder.plus(start, -1), last);
            let whole_to = builder.select(is_first, end, before);
            self.version(inner, builder.read(next), to, false);
            builder.write(next, self.whole_version(inner, start, whole_to));
        });
    }

    /// Runs the unmasked body, and returns the iteration at which the masked one must go on.
    fn whole_version(&mut self, inner: &Loop, first: Value, last: Value) -> Value {
        let (builder, after) = (self.builder, self.builder.plus(last, 1));
        if !inner.is_optimistic {
            self.version(inner, first, last, true);
            return after;
        }
        let saved: Vec<_> =
            self.memory.registers().into_iter().map(|it| (it, builder.read(it))).collect();
        let lanes = Type::vector(Type::BOOL.scalar, self.memory.tile().width);
        let skipped = builder.variable_with(lanes.zero());
        self.tiles.skipped_calls = Some(skipped);
        self.version(inner, first, last, true);
        self.tiles.skipped_calls = None;
        let failed = builder.any(builder.read(skipped));
        builder.when(failed, || saved.into_iter().for_each(|(it, value)| builder.write(it, value)));
        builder.select(failed, first, after)
    }

    fn version(&mut self, inner: &Loop, first: Value, last: Value, is_whole: bool) {
        self.memory.transfers.tile.is_whole = Some(is_whole);
        let (builder, works) = (self.builder, inner.body.works());
        let moves_to_stack = !is_whole
            && inner.shape.kind == LoopKind::Serial
            && works.iter().any(|work| prefers_stack(&self.memory, work))
            && works.iter().all(|work| OnStack::fits(&self.memory, work));
        if !moves_to_stack {
            return self.count(inner, first, last);
        }
        builder.when(builder.at_most(first, last), || {
            let on_stack = OnStack::begin(&mut self.memory, &works);
            self.count(inner, first, last);
            on_stack.end(&mut self.memory);
        });
    }

    fn count(&mut self, inner: &Loop, first: Value, last: Value) {
        let (builder, indices, shape, tile) =
            (self.builder, self.indices, inner.shape, self.memory.tile());
        let hands_on =
            shape.kind == LoopKind::Jam && tile.is_whole == Some(true) && inner.has_lone_writers();
        let pipeline = self.pipeline.filter(|&(_, level)| level == shape.level).map(|it| it.0);
        let reused_before = std::mem::take(&mut self.memory.transfers.reuses_below);
        builder.count(first, last, |counter| {
            pipeline.inspect(|pipeline| pipeline.wait(builder, counter));
            self.tiles.first_of_run = hands_on.then(|| builder.at_most(counter, first));
            indices.with(Counter::Level(shape.level), counter, || self.code(&inner.body));
            self.tiles.first_of_run = None;
            if let Some(pipeline) = pipeline {
                pipeline.signal(builder, counter);
                self.memory.transfers.reuse_memory();
            }
            let reuses_below = self.memory.transfers.reuses_below;
            self.memory.transfers.reuses_below = reuses_below.max(reused_before);
            let is_parallel = shape.freedom == Freedom::Parallel
                && shape.is_marked
                && shape.level >= reuses_below;
            // Link-time optimization may unroll the inner loops, and the vectorizer misreads marks
            // on the accesses of what were several iterations.
            let is_final = tile.rows * tile.width > 1 || is_parallel && inner.body.has_loops();
            // The register allocator must favour the whole tiles over their edges.
            let trips =
                tile.is_whole.map(|is_whole| if is_whole { Trips::Many } else { Trips::Few });
            Hints {
                unrolling: if is_final { Unrolling::None } else { shape.unrolling },
                is_parallel,
                trips: trips.filter(|_| !inner.body.has_loops()),
            }
        });
    }

    fn limits(&self, inner: &Loop) -> (Value, Value) {
        let (builder, indices) = (self.builder, self.indices);
        let hull = |side: &dyn Fn(&Range) -> Option<Value>| {
            inner
                .hull
                .iter()
                .map(side)
                .collect::<Option<Vec<Value>>>()
                .filter(|ends| !ends.is_empty())
        };
        let floor = inner.floor.iter().map(|origin| indices.value(origin));
        let lower = [
            indices.lower_bound(&inner.bounds),
            hull(&|range| indices.lower_bound(range)).map(|ends| builder.least(ends)),
            (!inner.floor.is_empty()).then(|| builder.least(floor)),
        ];
        let upper = [
            indices.upper_bound(&inner.bounds),
            hull(&|range| indices.upper_bound(range)).map(|ends| builder.greatest(ends)),
        ];
        (builder.greatest(lower.into_iter().flatten()), builder.least(upper.into_iter().flatten()))
    }

    fn fork(&mut self, inner: &Loop, first: Value, last: Value) {
        let (unit, builder, indices, arrays) =
            (self.unit, self.builder, self.indices, self.memory.arrays());
        let threads = unit.threads.expect("the plan has threads");
        let frame = Frame {
            parameters: indices.parameters.clone(),
            inputs: arrays.inputs.clone(),
            counters: indices.counters(),
            placements: arrays.placements.clone(),
        };
        let shared = frame.clone().share(builder, first, last);
        if inner.shape.freedom == Freedom::Pipelined {
            Pipeline::prepare(builder, shared, threads, unit.target.most_threads);
        }
        let lengths = inner.work.iter().filter_map(|range| {
            Some(builder.plus(
                builder.difference(indices.upper_bound(range)?, indices.lower_bound(range)?),
                1,
            ))
        });
        let work = lengths.fold(Value::int(1), |work, length| builder.capped_product(work, length));
        let is_large = builder.at_most(Value::int(unit.work_for_threads), work);
        let has_several = builder.at_most(builder.plus(first, 1), last);
        let may_start = builder.at_most(Value::int(1), threads);

        let function = worker(unit, inner, frame);
        let worker = unit.workers.borrow().len();
        unit.workers.borrow_mut().push(function);
        let sets_errno = unit.scop.functions.iter().any(|it| it.errno == Errno::MaySet);
        builder.either(builder.and(builder.and(is_large, has_several), may_start), |starts| {
            match starts {
                true => builder.perform(Operation::Team { worker, sets_errno }, &[shared, threads]),
                false => builder.perform(Operation::Alone(worker), &[shared]),
            }
        });
        self.memory.forget();
        self.memory.transfers.reuse_memory();
    }
}

fn worker(unit: &Unit<'_>, inner: &Loop, frame: Frame) -> Function {
    let builder = &Builder::default();
    let member = Member::new(builder);
    write(unit, builder, member.receive(frame), |loops| match inner.shape.freedom {
        Freedom::Pipelined => member.take_turns(|iteration, pipeline| {
            loops.pipeline = Some((pipeline, inner.shape.level + 1));
            loops.iterations(inner, iteration, iteration);
        }),
        _ => member.take_chunks(|first, last| loops.iterations(inner, first, last)),
    });
    builder.finish()
}
