//! The state of writing one function, and the walk over the program.

use std::collections::BTreeMap;

use heddle_check::LegalPlan;
use heddle_llvm::{Builder, Context, Function, Metadata, Type, Value};
use heddle_plan::LoopKind;
use heddle_scop::{Access, ArrayId, Scop};

use crate::Site;
use crate::buffers::Address;
use crate::columns::Columns;
use crate::function::Functions;
use crate::marks::AliasScopes;
use crate::program::{Code, Lookahead, Loop, Program, Unrolling};
use crate::threads::Pipeline;

/// What all functions of one nest share.
pub(crate) struct Unit<'a> {
    pub site: &'a Site<'a>,
    pub scop: &'a Scop,
    pub program: &'a Program,
    pub work_for_threads: i64,
    pub scopes: AliasScopes,
    pub functions: &'a Functions<'a>,
}

/// The values that code anywhere in the nest may need. A worker thread gets a copy.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    pub parameters: Vec<Value>,
    pub inputs: Vec<Value>,
    /// By level.
    pub counters: BTreeMap<usize, Value>,
    pub buffers: BTreeMap<ArrayId, Address>,
    /// The threads that have room in the buffers.
    pub most_threads: Option<Value>,
}

/// The register tile that the loops so far have opened.
#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub rows: i64,
    pub vectors: i64,
    pub width: i64,
    /// Whether a loop above has established that no point is masked, or the opposite.
    pub is_whole: Option<bool>,
}

pub(crate) struct Generator<'a> {
    pub unit: &'a Unit<'a>,
    pub context: Context,
    pub function: Function,
    pub builder: Builder,
    pub frame: Frame,
    pub tile: Tile,
    /// The stack slots that LLVM will turn into registers, by array and offsets.
    pub registers: BTreeMap<(ArrayId, Vec<i64>), (Value, Type)>,
    /// In an optimistic loop, the slot of the lanes in which a rare call was due.
    pub skipped_calls: Option<Value>,
    /// Values that are known to be in memory, since the last branch.
    pub known: Vec<(Access, Value)>,
    /// Values that a later row of the tile replaces, and that never reach memory.
    pub passed_down: Vec<(Access, Value)>,
    pub columns: Columns,
    /// In a run of whole jammed tiles that may hand their stores on: whether this is the first.
    pub first_of_run: Option<Value>,
    /// That of the whole tile being written.
    pub lookahead: Option<Lookahead>,
    /// The access groups of the parallel loops around the current block.
    pub groups: Vec<Metadata>,
    /// Loops at levels below this one reuse memory from one iteration to the next.
    pub reuses_below: usize,
    /// Where masked lanes load from and store to.
    pub sink: Option<Value>,
    pub lane_buffer: Option<Value>,
    /// Whether the tile being written is only partly inside its domain.
    pub is_at_edge: bool,
    pub pipeline: Option<Pipeline>,
}

impl<'a> Unit<'a> {
    pub fn new(
        site: &'a Site<'a>,
        functions: &'a Functions<'a>,
        legal: &'a LegalPlan<'a>,
        program: &'a Program,
    ) -> Self {
        let scop = legal.scop();
        Self {
            site,
            scop,
            program,
            work_for_threads: legal.plan().work_for_threads,
            scopes: AliasScopes::new(site.module.context(), scop, program),
            functions,
        }
    }
}

impl<'a> Generator<'a> {
    pub fn new(unit: &'a Unit<'a>, function: Function) -> Self {
        // Stack slots go into an entry block of their own.
        let (entry, start) = (function.append_block("entry"), function.append_block("start"));
        let builder = Builder::at_end(entry);
        builder.br(start);
        builder.move_to_end(start);
        let line = unit.site.location.location().map_or(0, |location| location.line());
        builder.set_location(function.line(line));
        Self {
            unit,
            context: function.context(),
            function,
            builder,
            frame: Frame::default(),
            tile: Tile { rows: 1, vectors: 1, width: 1, is_whole: None },
            registers: BTreeMap::new(),
            skipped_calls: None,
            known: Vec::new(),
            passed_down: Vec::new(),
            columns: Columns::default(),
            first_of_run: None,
            lookahead: None,
            groups: Vec::new(),
            reuses_below: 0,
            sink: None,
            lane_buffer: None,
            is_at_edge: false,
            pipeline: None,
        }
    }

    pub fn code(&mut self, code: &Code) {
        match code {
            Code::Sequence(codes) => codes.iter().for_each(|code| self.code(code)),
            Code::If(constraints, body) => {
                let holds = self.all_hold(constraints);
                self.when(holds, |generator| generator.code(body));
            }
            Code::Loop(inner) => {
                let (first, last) = self.limits(inner);
                if inner.shape.threaded {
                    self.fork(inner, first, last);
                } else {
                    self.iterations(inner, first, last);
                }
            }
            Code::Work(work) => self.work(work),
        }
    }

    /// Runs the iterations of a loop from `first` to `last`, both included.
    pub fn iterations(&mut self, inner: &Loop, first: Value, last: Value) {
        let outside = self.tile;
        match inner.shape.kind {
            LoopKind::Serial => {}
            LoopKind::Jam => self.tile.rows = inner.shape.step,
            LoopKind::Lanes { width } => {
                (self.tile.vectors, self.tile.width) = (inner.shape.step / width, width);
            }
        }
        match &inner.whole {
            None => self.marked_loop(inner, first, last),
            Some(whole) if whole.is_empty() && !inner.is_optimistic => {
                self.version(inner, first, last, true)
            }
            Some(whole) => self.split_loop(inner, whole, first, last),
        }
        self.tile = outside;
    }

    /// The masked iterations before and after the whole ones share one copy of the body.
    fn split_loop(
        &mut self,
        inner: &Loop,
        whole: &[heddle_scop::Affine],
        first: Value,
        last: Value,
    ) {
        let level = inner.shape.level;
        let range = heddle_scop::Polyhedron::new(whole.iter().cloned()).bounds(level);
        let outside: Vec<_> = whole.iter().filter(|c| c.slope(level) == 0).cloned().collect();
        let start = self.greatest(self.lower_bound(&range).into_iter().chain([first]));
        let end = self.least(self.upper_bound(&range).into_iter().chain([last]));
        let exists = self.and(self.all_hold(&outside), self.at_most(start, end));
        let before = self.plus(first, -1);
        if range.lower.is_empty() {
            let end = self.builder.select(exists, end, before);
            let resume = self.whole_version(inner, first, end);
            self.version(inner, resume, last, false);
            return;
        }
        let start = self.builder.select(exists, start, first);
        let end = self.builder.select(exists, end, before);
        let next = self.stack_slot(first.ty());
        self.builder.store(first, next, 8);
        let passes = self.count(self.int(0), self.int(1), |generator, pass| {
            let is_first = generator.at_most(pass, generator.int(0));
            let choose = |early, late| generator.builder.select(is_first, early, late);
            let (to, whole_to) = (choose(generator.plus(start, -1), last), choose(end, before));
            generator.version(inner, generator.builder.load(first.ty(), next, 8), to, false);
            let resume = generator.whole_version(inner, start, whole_to);
            generator.builder.store(resume, next, 8);
        });
        self.mark_loop(passes, Unrolling::None, None);
    }

    /// Runs the unmasked body, and returns the iteration at which the masked one must go on.
    fn whole_version(&mut self, inner: &Loop, first: Value, last: Value) -> Value {
        let after = self.plus(last, 1);
        if !inner.is_optimistic {
            self.version(inner, first, last, true);
            return after;
        }
        let load = |&(slot, ty): &(Value, Type)| (self.builder.load(ty, slot, 1), slot);
        let saved: Vec<(Value, Value)> = self.registers.values().map(load).collect();
        let lanes = self.broadcast(self.truth(false));
        let skipped = self.stack_slot(lanes.ty());
        self.builder.store(lanes, skipped, 1);
        self.skipped_calls = Some(skipped);
        self.version(inner, first, last, true);
        self.skipped_calls = None;
        let failed = self.any(self.builder.load(lanes.ty(), skipped, 1));
        self.when(failed, |generator| {
            saved.iter().for_each(|&(value, slot)| _ = generator.builder.store(value, slot, 1));
        });
        self.builder.select(failed, first, after)
    }

    fn version(&mut self, inner: &Loop, first: Value, last: Value, is_whole: bool) {
        self.tile.is_whole = Some(is_whole);
        let works = inner.body.works();
        let moves_to_stack = !is_whole
            && inner.shape.kind == LoopKind::Serial
            && works.iter().any(|work| self.prefers_stack(work))
            && works.iter().all(|work| self.fits_stack(work));
        if !moves_to_stack {
            return self.marked_loop(inner, first, last);
        }
        self.when(self.at_most(first, last), |generator| {
            generator.on_stack(&works, |generator| generator.marked_loop(inner, first, last));
        });
    }

    fn marked_loop(&mut self, inner: &Loop, first: Value, last: Value) {
        let shape = inner.shape;
        let hands_on = shape.kind == LoopKind::Jam
            && self.tile.is_whole == Some(true)
            && inner.has_lone_writers();
        let is_parallel = shape.freedom == heddle_plan::Freedom::Parallel;
        let group = is_parallel.then(|| self.context.distinct_node(&[]));
        self.groups.extend(group);
        let reused_before = std::mem::take(&mut self.reuses_below);
        let latch = self.count(first, last, |generator, counter| {
            generator.frame.counters.insert(shape.level, counter);
            let pipeline =
                generator.pipeline.filter(|pipeline| pipeline.inner_level == shape.level);
            let pipeline = pipeline.inspect(|pipeline| generator.wait(pipeline, counter));
            generator.first_of_run = hands_on.then(|| generator.at_most(counter, first));
            generator.code(&inner.body);
            generator.first_of_run = None;
            pipeline.inspect(|pipeline| generator.signal(pipeline, counter));
            generator.frame.counters.remove(&shape.level);
        });
        self.groups.retain(|&open| Some(open) != group);
        let group = group.filter(|_| shape.level >= self.reuses_below);
        self.reuses_below = self.reuses_below.max(reused_before);
        let is_tile = self.tile.rows * self.tile.width > 1;
        let unrolling = if is_tile { Unrolling::None } else { shape.unrolling };
        if unrolling == Unrolling::Free && !inner.body.has_loops() {
            self.unit.functions.leave_to_llvm(self.function);
        }
        self.mark_loop(latch, unrolling, group);
        // The register allocator must favour the whole tiles over their edges.
        if let Some(is_whole) = self.tile.is_whole.filter(|_| !inner.body.has_loops()) {
            latch.with_weights(if is_whole { [255, 1] } else { [3, 1] });
        }
    }

    fn limits(&self, inner: &Loop) -> (Value, Value) {
        let hull = |side: fn(&Self, &heddle_scop::Range) -> Option<Value>| -> Option<Vec<Value>> {
            let ends: Option<Vec<Value>> =
                inner.hull.iter().map(|range| side(self, range)).collect();
            ends.filter(|ends| !ends.is_empty())
        };
        let floor = inner.floor.iter().map(|origin| self.index(origin));
        let floor = (!inner.floor.is_empty()).then(|| self.least(floor));
        let lower = [
            self.lower_bound(&inner.bounds),
            hull(Self::lower_bound).map(|e| self.least(e)),
            floor,
        ];
        let upper =
            [self.upper_bound(&inner.bounds), hull(Self::upper_bound).map(|e| self.greatest(e))];
        (self.greatest(lower.into_iter().flatten()), self.least(upper.into_iter().flatten()))
    }

    pub fn stack_slot(&self, ty: Type) -> Value {
        Builder::before(self.function.entry().terminator().expect("the entry is closed")).alloca(ty)
    }
}

pub(crate) fn llvm_type(context: Context, ty: heddle_scop::Type) -> Type {
    match ty {
        heddle_scop::Type::Integer(bits) => context.int_type(bits),
        heddle_scop::Type::Float => context.float_type(32),
        heddle_scop::Type::Double => context.float_type(64),
        heddle_scop::Type::Pointer => context.pointer_type(),
    }
}
