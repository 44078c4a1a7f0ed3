//! The lanes' own copies of arrays, and the proof that they may have them.
//!
//! Element `e` of lane `l` lies at `e * lanes + l`, so that all lanes' `e` are one vector.
//!
//! A scratch array's addresses, and the control of its stores, are the same in every iteration. So
//! the guard walks through one iteration's accesses, with a mark for each element that is surely
//! written. If it reaches any other access to an unmarked element, iterations might pass values to
//! each other, and the original runs.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use heddle_llvm::{Block, IntPredicate, Opcode, Value};
use heddle_machine::LINE_BYTES;

use super::guard::{Guard, Span};
use super::locals::{Locals, Variable, up_to, when};
use super::prologue::{Prologue, evaluate};
use crate::analysis::{ArrayId, Atom, Body, LevelId, NodeId, Role, StreamId};

/// Threads may have small stacks.
const MOST_STACK_BYTES: i64 = 24 << 10;
/// More would leave every cache, and take more memory than Heddle allows itself.
const MOST_HEAP_BYTES: i64 = 8 << 20;

/// Where each private array's offset zero would be.
pub type Origins = HashMap<ArrayId, Value>;

/// The bytes of each private array that fits on the stack, for one lane; none for the others.
pub fn stack_sizes(body: &Body, lanes: i64) -> Vec<(ArrayId, Option<i64>)> {
    let (memory, layout) = (&body.memory, body.iteration.function().module().data_layout());
    let mut free = MOST_STACK_BYTES;
    let mut fits =
        |bytes: &i64| (bytes * (lanes + 1) <= free).then(|| free -= bytes * (lanes + 1)).is_some();
    let size = |id: ArrayId| {
        if let Some(local) = memory[id].base.filter(|_| memory[id].role == Role::Local) {
            return Some(
                layout.stride_bytes(local.allocated_type()?) as i64 * local.operand(0).as_int()?,
            );
        }
        let mut ends = Vec::new();
        for stream in memory[id].streams.iter().map(|&it| &memory[it]) {
            for vertex in body.counters.vertices(&stream.position)? {
                ends.extend([
                    vertex.as_constant()? + stream.low,
                    vertex.as_constant()? + stream.high,
                ]);
            }
        }
        Some(ends.iter().max()? - ends.iter().min()?)
    };
    let private = memory.array_ids().filter(|&id| memory[id].role.is_private());
    private.map(|id| (id, size(id).filter(&mut fits))).collect()
}

/// Allocates the copies, and leaves the block to release in `heap`.
pub fn prepare(
    prologue: &Prologue,
    guard: &Guard,
    locals: &Locals,
    lanes: i64,
    heap: Variable,
    failed: Block,
) -> Origins {
    let (body, builder, number) = (prologue.body, &prologue.builder, |it| prologue.number(it));
    let arrays = stack_sizes(body, lanes);
    let span =
        |id: ArrayId| match body.memory[id].base.filter(|_| body.memory[id].role == Role::Local) {
            Some(local) => {
                let element = body
                    .iteration
                    .function()
                    .module()
                    .data_layout()
                    .stride_bytes(local.allocated_type().expect("it is a local"));
                let count = builder.int_cast(
                    builder.freeze(prologue.value(local.operand(0))),
                    prologue.wide(),
                    false,
                );
                let count = prologue.extreme("umin", count, number(MOST_HEAP_BYTES));
                Span {
                    low: number(0),
                    high: builder.binary(Opcode::Mul, count, number(element as i64)),
                }
            }
            None => guard.span(id),
        };
    // Each array has its copies, and then its marks.
    let (mut offsets, mut total) = (HashMap::default(), number(LINE_BYTES));
    for &(id, _) in arrays.iter().filter(|it| it.1.is_none()) {
        offsets.insert(id, total);
        let bytes = builder.binary(Opcode::Mul, guard.width(span(id)), number(lanes + 1));
        total = builder.binary(
            Opcode::Add,
            total,
            builder.binary(Opcode::Add, bytes, number(LINE_BYTES)),
        );
    }
    if !offsets.is_empty() {
        prologue.require_that(IntPredicate::Sle, total, number(MOST_HEAP_BYTES));
        prologue.branch(failed);
        heap.set(builder, heddle_runtime::allocate(builder, total));
        prologue.require_that(IntPredicate::Ne, heap.get(builder), heap.ty.null());
    }
    prologue.branch(failed);
    let (mut origins, mut marks) = (Origins::default(), HashMap::default());
    for (id, stack_bytes) in arrays {
        let (span, element) = (span(id), body.memory.accesses_to(id)[0].bytes);
        let times = |value, factor| builder.binary(Opcode::Mul, value, number(factor));
        let (copies, first_mark) = match stack_bytes {
            Some(bytes) => (locals.bytes(bytes * lanes), locals.bytes(bytes / element)),
            None => {
                let start = builder.byte_gep(heap.get(builder), offsets[&id]);
                let spare = builder.binary(
                    Opcode::And,
                    builder.cast(Opcode::PtrToInt, start, prologue.wide()),
                    number(LINE_BYTES - 1),
                );
                let copies = builder.byte_gep(start, times(spare, -1));
                (copies, builder.byte_gep(copies, times(guard.width(span), lanes)))
            }
        };
        origins.insert(id, builder.byte_gep(copies, times(span.low, -lanes)));
        if body.memory[id].role == Role::Scratch {
            let count = builder.binary(Opcode::UDiv, guard.width(span), number(element));
            let [byte, truth] = [8, 1].map(|bits| builder.context().int_type(bits).null());
            builder.intrinsic(
                "llvm.memset",
                &[first_mark.ty(), count.ty()],
                &[first_mark, byte, count, truth],
            );
            marks.insert(id, (first_mark, span.low));
        }
    }
    if !marks.is_empty() {
        let is_covered = locals.with(builder, builder.context().int_type(1).const_bits(1));
        Inspector { prologue, guard, marks, is_covered }.visit(
            NodeId(0),
            true,
            &HashMap::default(),
        );
        prologue.require(is_covered.get(builder));
        prologue.branch(failed);
    }
    origins
}

struct Inspector<'a> {
    prologue: &'a Prologue<'a>,
    guard: &'a Guard<'a>,
    /// The first mark of each array, and the offset of the element that it stands for.
    marks: HashMap<ArrayId, (Value, Value)>,
    is_covered: Variable,
}

type Offsets = BTreeMap<StreamId, BTreeSet<i64>>;

impl Inspector<'_> {
    /// `is_exact` says that the loops around `node` run just as they are walked here.
    fn visit(&self, node: NodeId, is_exact: bool, counters: &HashMap<LevelId, Value>) {
        let (prologue, body, builder) = (self.prologue, self.prologue.body, &self.prologue.builder);
        let control = &body.control;
        let runs = control.when(node, &|it| body.iteration.is_invariant(it));
        let visit = || {
            match control[node].inner {
                Some(level) => self.visit_loop(level, is_exact, counters),
                None => self.visit_block(node, is_exact && runs.is_some(), counters),
            }
            control[node].children.iter().for_each(|&child| self.visit(child, is_exact, counters));
        };
        let inside = control.subtree(node);
        let scratch = body
            .memory
            .accesses
            .iter()
            .filter(|it| body.memory.array_of(it.stream).role == Role::Scratch);
        match &runs {
            _ if !scratch.into_iter().any(|it| it.node.is_some_and(|it| inside.contains(&it))) => {}
            Some(runs) if !control[node].follows_parent => {
                when(builder, runs.build(builder, &|it| prologue.value(it)), false, visit)
            }
            _ => visit(),
        }
    }

    fn visit_loop(&self, level: LevelId, is_exact: bool, counters: &HashMap<LevelId, Value>) {
        let (body, root) = (self.prologue.body, self.prologue.body.control[level].root);
        // A loop of unknown length has no say in any address.
        let Some(trips) = &body.counters.0[level.0] else {
            return self.visit(root, is_exact, counters);
        };
        let is_alike = trips.last.atoms().all(|atom| atom != Atom::LANE);
        let last = if is_alike {
            self.evaluate(&trips.last, counters)
        } else {
            self.guard.range(&trips.last).high
        };
        up_to(&self.prologue.builder, last, |counter| {
            let mut counters = counters.clone();
            counters.insert(level, counter);
            self.visit(root, is_exact && is_alike && trips.is_exact, &counters);
        });
    }

    fn visit_block(&self, node: NodeId, is_sure: bool, counters: &HashMap<LevelId, Value>) {
        let memory = &self.prologue.body.memory;
        let accesses = memory.accesses.iter().filter(|it| it.node == Some(node));
        let (mut settled, mut read, mut written) =
            (BTreeSet::new(), Offsets::new(), Offsets::new());
        for access in accesses.filter(|it| memory.array_of(it.stream).role == Role::Scratch) {
            if !settled.insert((access.stream, access.offset)) {
                continue;
            }
            let writes = access.is_store && is_sure;
            // A store to another stream of the array may be what this access needs.
            if !writes
                && written.keys().any(|&it| {
                    it != access.stream && memory[it].array == memory[access.stream].array
                })
            {
                self.apply(std::mem::take(&mut read), std::mem::take(&mut written), counters);
            }
            if writes { &mut written } else { &mut read }
                .entry(access.stream)
                .or_default()
                .insert(access.offset);
        }
        self.apply(read, written, counters);
    }

    /// Tests the marks of `read`, and then sets those of `written`, up to eight at a time.
    fn apply(&self, read: Offsets, written: Offsets, counters: &HashMap<LevelId, Value>) {
        let (prologue, builder, memory) =
            (self.prologue, &self.prologue.builder, &self.prologue.body.memory);
        let batches =
            read.into_iter().map(|it| (it, false)).chain(written.into_iter().map(|it| (it, true)));
        for ((stream, offsets), is_written) in batches {
            let (first_mark, low) = self.marks[&memory[stream].array];
            let element = memory.accesses[memory[stream].accesses[0]].bytes;
            let position =
                builder.binary(Opcode::Sub, self.evaluate(&memory[stream].position, counters), low);
            let offsets: Vec<i64> = offsets.into_iter().collect();
            for mut run in offsets.chunk_by(|a, b| a + element == *b) {
                while let Some(&offset) = run.first() {
                    let length = 1 << run.len().min(8).ilog2();
                    let bytes = builder.binary(Opcode::Add, position, prologue.number(offset));
                    let address = builder.byte_gep(
                        first_mark,
                        builder.binary(Opcode::UDiv, bytes, prologue.number(element)),
                    );
                    let all = builder.context().int_type(8 * length).const_int(-1);
                    if is_written {
                        builder.store(all, address, 1);
                    } else {
                        let are_set =
                            builder.icmp(IntPredicate::Eq, builder.load(all.ty(), address, 1), all);
                        self.is_covered.update(builder, Opcode::And, are_set);
                    }
                    run = &run[length as usize..];
                }
            }
        }
    }

    fn evaluate(&self, poly: &crate::analysis::Poly, counters: &HashMap<LevelId, Value>) -> Value {
        evaluate(&self.prologue.builder, poly, self.prologue.wide(), &|atom| match atom {
            Atom::Counter(level) => counters[&level],
            _ => self.prologue.atom(atom),
        })
    }
}
