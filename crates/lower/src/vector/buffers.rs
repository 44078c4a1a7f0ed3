//! One allocation for all buffers, made before anything is written.

use std::collections::BTreeMap;

use heddle_machine::LINE_BYTES;
use heddle_scop::{ArrayId, Cast, Comparison};

use super::indices::Indices;
use crate::builder::Builder;
use crate::code::{Buffer, Extent, Layout};
use crate::program::{Operation, Type, Value};

/// With more than this the original runs.
const MOST_BYTES: i64 = 1 << 28;

/// Where a buffer's elements are.
#[derive(Clone)]
pub(super) struct Placement {
    /// Of the element whose subscripts are all zero, which need not exist.
    pub base: Value,
    pub strides: Vec<Value>,
    /// The distance to the next thread's copy.
    pub thread_stride: Value,
}

/// Places the buffers, each on a cache line, and returns the block to release if there is one.
/// If that cannot be had, the function declines.
pub(super) fn allocate(
    builder: &Builder,
    indices: &Indices<'_>,
    scratch: &BTreeMap<ArrayId, Layout>,
    threads: Option<Value>,
) -> (BTreeMap<ArrayId, Placement>, Option<Value>) {
    let (mut on_stack, mut on_heap) = (BTreeMap::new(), BTreeMap::new());
    let mut total = Value::int(0);
    for (&array, layout) in scratch {
        let Layout::Buffer(buffer) = layout else { continue };
        let mut place =
            Placement { base: total, strides: Vec::new(), thread_stride: Value::int(0) };
        let threads = threads.filter(|_| buffer.per_thread);
        if buffer.extents.is_empty() && threads.is_none() {
            place.base = builder.stack(Type::of(buffer.element), 1);
            on_stack.insert(array, place);
            continue;
        }
        let mut bytes = lay_out(builder, indices, buffer, &mut place);
        if let Some(threads) = threads {
            place.thread_stride = bytes;
            bytes = builder.capped_product(bytes, builder.greatest([threads, Value::int(1)]));
        }
        total = builder.sum(total, builder.least([bytes, Value::int(MOST_BYTES)]));
        on_heap.insert(array, place);
    }
    if on_heap.is_empty() {
        return (on_stack, None);
    }

    let fits = builder.compare(Comparison::Slt, total, Value::int(MOST_BYTES));
    builder.perform(Operation::DeclineUnless, &[fits]);
    let block =
        builder.define(Operation::Allocate, &[builder.plus(total, LINE_BYTES)], Type::POINTER);
    builder.perform(
        Operation::DeclineUnless,
        &[builder.compare(Comparison::Ne, block, block.ty().zero())],
    );
    let number = builder.cast(Cast::Bitcast, block, Type::INDEX.scalar);
    let padding =
        builder.and(builder.difference(Value::int(0), number), Value::int(LINE_BYTES - 1));
    let arena = builder.offset(block, padding);
    on_heap.values_mut().for_each(|place| place.base = builder.offset(arena, place.base));
    on_heap.extend(on_stack);
    (on_heap, Some(block))
}

/// Fills in the strides, moves the base offset to subscript zero, and returns the size.
fn lay_out(
    builder: &Builder,
    indices: &Indices<'_>,
    buffer: &Buffer,
    place: &mut Placement,
) -> Value {
    let whole_lines =
        |bytes| builder.and(builder.plus(bytes, LINE_BYTES - 1), Value::int(-LINE_BYTES));
    let mut bytes = Value::int(buffer.element.bytes());
    for extent in buffer.extents.iter().rev() {
        let is_row = place.strides.is_empty();
        place.strides.insert(0, bytes);
        bytes = match extent {
            Extent::Constant(count) => match bytes.as_int().map(|stride| stride * count) {
                // Rows a power of two apart would share cache sets.
                Some(row) if is_row && row % (8 * LINE_BYTES) == 0 => Value::int(row + LINE_BYTES),
                _ => builder.capped_product(bytes, Value::int(*count)),
            },
            Extent::Hull(ranges) => {
                let first = builder.least(ranges.iter().filter_map(|it| indices.lower_bound(it)));
                let last = builder.greatest(ranges.iter().filter_map(|it| indices.upper_bound(it)));
                place.base = builder.difference(place.base, builder.product(first, bytes));
                let count = builder.plus(builder.difference(last, first), 1);
                whole_lines(builder.capped_product(bytes, count))
            }
        };
    }
    whole_lines(bytes)
}
