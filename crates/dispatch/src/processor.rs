//! The test of the processor.

use heddle_llvm::{Builder, IntPredicate, Value};

use crate::Level;

impl Level {
    /// Builds an `i1` that says whether this processor and its operating system run this level.
    ///
    /// It touches no memory that the program can see, so the function keeps its attributes, and
    /// LLVM may share the test and move it out of loops.
    pub fn is_supported(self, builder: &Builder) -> Value {
        builder.context().allow_x86_assembly();
        let (caller, source) = (builder.block().function(), include_str!("processor.ll"));
        let found = builder.call(heddle_runtime::helper(caller, "heddle.processor", source), &[]);
        builder.icmp(IntPredicate::Uge, found, found.ty().const_int(self as i64))
    }
}
