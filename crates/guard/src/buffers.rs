//! One buffer for each that the original allocates and frees in every iteration.

use heddle_lift::Symbol;
use heddle_llvm::{Function, IntPredicate, Opcode, Value};

use crate::evaluate::Guard;

/// An argument of the fast path that so far is only an offset into a buffer.
pub(crate) struct Buffer {
    pub symbol: Symbol,
    pub size: Value,
    pub argument: usize,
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
    let mut starts: Vec<(Symbol, Value)> = Vec::new();
    let mut exist = truth.const_int(1);
    for buffer in buffers {
        let known =
            starts.iter().find(|(symbol, _)| *symbol == buffer.symbol).map(|(_, start)| *start);
        let start = known.unwrap_or_else(|| heddle_runtime::allocate(builder, buffer.size));
        starts.extend(known.is_none().then_some((buffer.symbol, start)));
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
    let finished = builder.call(function, &arguments);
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
