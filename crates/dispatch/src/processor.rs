//! The test of the processor.

use heddle_llvm::{Builder, Function, IntPredicate, Linkage, Module, Value};

use crate::Level;

const DETECTOR: &str = "heddle.processor.level";

impl Level {
    /// Builds an `i1` that says whether this processor and its operating system run this level.
    ///
    /// It touches no memory that the program can see, so the function keeps its attributes, and
    /// LLVM may share the test and move it out of loops.
    pub fn is_supported(self, builder: &Builder) -> Value {
        let found = builder.call(detector(builder.block().function().module()), &[]);
        builder.icmp(IntPredicate::Uge, found, found.ty().const_int(self as i64))
    }
}

fn detector(module: Module) -> Function {
    module.function(DETECTOR).unwrap_or_else(|| {
        module.context().allow_x86_assembly();
        module.link_text(include_str!("processor.ll"));
        let detector = module.function(DETECTOR).expect("its source defines it");
        detector.as_value().set_linkage(Linkage::Internal);
        detector
    })
}
