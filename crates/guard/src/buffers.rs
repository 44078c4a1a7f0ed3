//! One buffer for each that the original allocates and frees in every iteration, and tables of
//! the rows of packed triangles.

use heddle_lift::Symbol;
use heddle_llvm::{Function, IntPredicate, Opcode, Value};

use crate::evaluate::Guard;

/// An argument of the fast path that so far is only an offset into a buffer.
pub(crate) struct Buffer {
    pub contents: Contents,
    pub size: Value,
    pub argument: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    /// Whatever the nest puts into this allocation.
    Scratch(Symbol),
    /// Pointers from `first` on, at a distance that starts as `step` and rises by `growth`.
    Rows { first: Value, step: Value, growth: Value },
}

/// Calls the fast path if all buffers can be had, and returns whether it ran.
pub(crate) fn call_with(
    guard: &Guard,
    function: Function,
    mut arguments: Vec<Value>,
    buffers: &[Buffer],
) -> Value {
    let (builder, context) = (&guard.builder, function.context());
    if buffers.is_empty() {
        return builder.call(function, &arguments);
    }
    let (pointer, truth) = (context.pointer_type(), context.int_type(1));
    let mut starts: Vec<((Contents, Value), Value)> = Vec::new();
    let mut exist = truth.const_int(1);
    for buffer in buffers {
        let key = (buffer.contents, buffer.size);
        let known = starts.iter().find(|(other, _)| *other == key).map(|(_, start)| *start);
        let start = known.unwrap_or_else(|| heddle_runtime::allocate(builder, buffer.size));
        starts.extend(known.is_none().then_some((key, start)));
        exist = builder.binary(
            Opcode::And,
            exist,
            builder.icmp(IntPredicate::Ne, start, pointer.null()),
        );
        arguments[buffer.argument] = builder.byte_gep(start, arguments[buffer.argument]);
    }
    let (before, run, release) =
        (builder.block(), guard.block("heddle.run"), guard.block("heddle.release"));
    builder.cond_br(exist, run, release);
    builder.move_to_end(run);
    for &((contents, size), table) in &starts {
        if let Contents::Rows { first, step, growth } = contents {
            write_rows(guard, table, size, [first, step, growth]);
        }
    }
    let (finished, run) = (builder.call(function, &arguments), builder.block());
    builder.br(release);
    builder.move_to_end(release);
    let ran = builder.phi(truth);
    ran.add_incoming(truth.null(), before);
    ran.add_incoming(finished, run);
    for (_, start) in starts {
        heddle_runtime::release(builder, start);
    }
    ran
}

fn write_rows(guard: &Guard, table: Value, size: Value, [first, step, growth]: [Value; 3]) {
    let (builder, before) = (&guard.builder, guard.builder.block());
    let [test, write, done] =
        ["heddle.rows", "heddle.row", "heddle.table"].map(|it| guard.block(it));
    builder.br(test);
    builder.move_to_end(test);
    let starts = [guard.constant(0), first, step];
    let phis @ [offset, row, distance] = starts.map(|start| builder.phi(start.ty()));
    builder.cond_br(builder.icmp(IntPredicate::Slt, offset, size), write, done);
    builder.move_to_end(write);
    builder.store(row, builder.byte_gep(table, offset), 8);
    let nexts = [
        builder.binary(Opcode::Add, offset, guard.constant(8)),
        builder.byte_gep(row, distance),
        builder.binary(Opcode::Add, distance, growth),
    ];
    builder.br(test);
    for ((phi, start), next) in phis.into_iter().zip(starts).zip(nexts) {
        phi.add_incoming(start, before);
        phi.add_incoming(next, write);
    }
    builder.move_to_end(done);
}
