//! One allocation for all buffers, made before anything is written.

use heddle_llvm::{IntPredicate, Opcode, Value};

use crate::generator::{Generator, llvm_type};
use crate::program::{Buffer, Extent, Layout};

/// Buffers and their rows start on cache lines.
const LINE: i64 = 64;
/// With more than this the original runs.
const MOST_BYTES: i64 = 1 << 28;

/// Where a buffer's elements are.
#[derive(Clone)]
pub(crate) struct Address {
    /// Of the element whose subscripts are all zero, which need not exist.
    pub base: Value,
    pub strides: Vec<Value>,
    /// The distance to the next thread's copy.
    pub thread_stride: Value,
}

impl Generator<'_> {
    /// Returns the block to free, if there is one. If it cannot be had, the function returns.
    pub fn allocate_buffers(&mut self) -> Option<Value> {
        let mut total = self.int(0);
        let mut in_arena = Vec::new();
        for (&array, layout) in &self.unit.program.scratch {
            let Layout::Buffer(buffer) = layout else { continue };
            let mut address =
                Address { base: total, strides: Vec::new(), thread_stride: self.int(0) };
            if buffer.extents.is_empty() {
                address.base = self.stack_slot(llvm_type(self.context, buffer.element));
            } else {
                let mut bytes = self.lay_out(buffer, &mut address);
                if let Some(threads) = self.frame.most_threads.filter(|_| buffer.per_thread) {
                    address.thread_stride = bytes;
                    bytes = self.capped_product(bytes, threads);
                }
                total = self.sum(total, self.least([bytes, self.int(MOST_BYTES)]));
                in_arena.push(array);
            }
            self.frame.buffers.insert(array, address);
        }
        if in_arena.is_empty() {
            return None;
        }

        let fits = self.builder.icmp(IntPredicate::Slt, total, self.int(MOST_BYTES));
        let block = self.values_if(fits, false, |generator| {
            vec![heddle_runtime::allocate(&generator.builder, generator.plus(total, LINE))]
        })[0];
        let exists = self.builder.icmp(IntPredicate::Ne, block, block.ty().null());
        self.return_unless(exists, |generator| generator.truth(false));

        let number = self.builder.cast(Opcode::PtrToInt, block, total.ty());
        let padding = self.and(self.difference(self.int(0), number), self.int(LINE - 1));
        let arena = self.builder.byte_gep(block, padding);
        for array in in_arena {
            let address = self.frame.buffers.get_mut(&array).expect("it was laid out");
            address.base = self.builder.byte_gep(arena, address.base);
        }
        Some(block)
    }

    /// Fills in the strides, moves the base offset to subscript zero, and returns the size.
    fn lay_out(&self, buffer: &Buffer, address: &mut Address) -> Value {
        let whole_lines = |bytes: Value| self.and(self.plus(bytes, LINE - 1), self.int(-LINE));
        let mut bytes = self.int(buffer.element.bytes());
        for extent in buffer.extents.iter().rev() {
            let is_row = address.strides.is_empty();
            address.strides.insert(0, bytes);
            bytes = match extent {
                Extent::Constant(count) => match bytes.as_int().map(|stride| stride * count) {
                    // Rows a power of two apart would share cache sets.
                    Some(row) if is_row && row % (8 * LINE) == 0 => self.int(row + LINE),
                    Some(size) => self.int(size),
                    None => self.capped_product(bytes, self.int(*count)),
                },
                Extent::Hull(ranges) => {
                    let first = self.least(ranges.iter().filter_map(|r| self.lower_bound(r)));
                    let last = self.greatest(ranges.iter().filter_map(|r| self.upper_bound(r)));
                    address.base = self.difference(address.base, self.product(first, bytes));
                    whole_lines(
                        self.capped_product(bytes, self.plus(self.difference(last, first), 1)),
                    )
                }
            };
        }
        whole_lines(bytes)
    }
}
