//! `--count-runs`: two counters for each place in the source, printed at exit.

use heddle_llvm::{Block, Builder, Linkage, Module, Value};

/// Counts a fast run at `fast`, and a run of the original in `original`. Without that block, the
/// run has been counted as one of the original already, which `fast` takes back.
pub(crate) fn count(place: &str, fast: &Builder, original: Option<Block>) {
    let module = fast.block().function().module();
    let name = format!("heddle.runs.{place}");
    let counters = module.global(&name).unwrap_or_else(|| add_counters(module, &name, place));
    let wide = module.context().int_type(64);
    let slow = original.and_then(Block::terminator).map(Builder::before);
    let second = slow.as_ref().map_or((fast, 1, -1), |slow| (slow, 1, 1));
    for (builder, index, amount) in [(fast, 0, 1), second] {
        builder.fetch_add(
            builder.gep(wide, counters, &[wide.const_int(index)]),
            wide.const_int(amount),
        );
    }
}

fn add_counters(module: Module, name: &str, place: &str) -> Value {
    let context = module.context();
    let (int, wide) = (context.int_type(32), context.int_type(64));
    let counters = module.add_global(name, wide.array(2).null(), Linkage::Internal).aligned(8);
    let report =
        module.add_function("heddle.report", context.void_type().function(&[]), Linkage::Internal);
    let builder = Builder::at_end(report.append_block(""));
    let [fast, slow] = [0, 1].map(|index| {
        builder.load_acquire(wide, builder.gep(wide, counters, &[wide.const_int(index)]))
    });
    let format = module.add_string("heddle.format", "heddle: %s: fast %llu, original %llu\n");
    let ty = int.variadic_function(&[int, context.pointer_type()]);
    let standard_error = int.const_int(2);
    let arguments = [standard_error, format, module.add_string("heddle.place", place), fast, slow];
    builder.call_as(ty, module.declare_function("dprintf", ty).as_value(), &arguments);
    builder.ret(None);
    report.run_at_exit();
    counters
}
