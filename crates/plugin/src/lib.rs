//! The pass plugin: pass names, pipeline positions and the panic boundary.

mod boundary;
mod loops;
mod threads;

use std::ffi::CStr;

use heddle_llvm::{LtoPhase, Pass, PassBuilder, PluginInfo, Position, Run, Stage};

/// The one symbol that the host looks up.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    let version = CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes());
    PluginInfo::new(c"heddle", version.unwrap_or_default(), register)
}

extern "C" fn register(builder: PassBuilder) {
    for pass in PASSES.iter().chain(threads::PASSES) {
        builder.register(pass);
    }
    builder.insert(Position::Start, threads::at_start);
    builder.insert(Position::EarlySimplification, threads::after_sroa);
    builder.insert(Position::OptimizerEarly, after_inlining);
    builder.insert(Position::OptimizerEarly, threads::after_loop_optimizer);
    builder.insert(Position::OptimizerLast, threads::at_end);
}

static PASSES: &[Pass] = &[
    Pass {
        name: "heddle-loops",
        required: false,
        run: Run::Module(|module, analyses| {
            boundary::on_module(module, |options| loops::run(module, analyses, options))
        }),
    },
    Pass {
        name: "print<heddle-scops>",
        required: true,
        run: Run::Function(|function, analyses| {
            boundary::on_function(function, |options| loops::print(function, analyses, options))
        }),
    },
];

/// ThinLTO reaches this position before the link and after it, and inlines more in between. Full
/// LTO reaches it only before. So each function meets the loop optimizer once.
fn after_inlining(stage: Stage) -> &'static str {
    let wants_speed = stage.speed_level >= 2 && stage.size_level == 0;
    if wants_speed && stage.phase != LtoPhase::ThinPreLink { "heddle-loops" } else { "" }
}
