//! The pass plugin: pass names, pipeline positions and the panic boundary.

mod boundary;
mod loops;
mod threads;

use std::ffi::CStr;

use heddle_llvm::{LtoPhase, Pass, PassBuilder, PluginInfo, Position, Run, Stage};

/// Planning makes millions of small objects. The host's own allocations are not affected.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
/// By default the allocator takes a gigabyte of addresses at once, which a build under
/// `ulimit -v` may not have to spare.
const ARENA_KIB: std::ffi::c_long = 32 << 10;

/// The one symbol that the host looks up.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    unsafe { mimalloc::sys::mi_option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIB) };
    let version = CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes());
    PluginInfo::new(c"heddle", version.unwrap_or_default(), register)
}

extern "C" fn register(builder: PassBuilder) {
    for pass in PASSES.iter().chain(threads::PASSES) {
        builder.register(pass);
    }
    builder.insert(Position::Start, threads::at_start);
    builder.insert(Position::EarlySimplification, threads::after_sroa);
    builder.insert(Position::EarlySimplification, before_simplification);
    builder.insert(Position::OptimizerEarly, after_inlining);
    builder.insert(Position::OptimizerEarly, threads::after_loop_optimizer);
    builder.insert(Position::FullLinkEarly, in_full_link);
    builder.insert(Position::OptimizerLast, after_optimizer);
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
        name: "heddle-defer-loops",
        required: false,
        run: Run::Module(|module, analyses| {
            boundary::on_module(module, |_| loops::defer(module, analyses))
        }),
    },
    Pass {
        name: "heddle-deferred-loops",
        required: false,
        run: Run::Module(|module, analyses| {
            boundary::on_module(module, |options| loops::run_deferred(module, analyses, options))
        }),
    },
    Pass {
        name: "heddle-shape-worksharing",
        required: false,
        run: Run::Module(|module, analyses| {
            boundary::on_module(module, |it| loops::worksharing::shape(module, analyses, it))
        }),
    },
    Pass {
        name: "heddle-lengthen-chunks",
        required: false,
        run: Run::Module(|module, analyses| {
            boundary::on_module(module, |_| loops::worksharing::lengthen(module, analyses))
        }),
    },
    Pass {
        name: "heddle-cover-finished",
        required: false,
        run: Run::Module(|module, _| {
            boundary::on_module(module, |_| loops::finished::cover(module))
        }),
    },
    Pass {
        name: "heddle-uncover-finished",
        required: true,
        run: Run::Module(|module, _| {
            boundary::on_module(module, |_| loops::finished::uncover(module))
        }),
    },
    Pass {
        name: "heddle-merge-twins",
        required: false,
        run: Run::Module(|module, analyses| {
            boundary::on_module(module, |options| loops::twins::merge(module, analyses, options))
        }),
    },
    Pass {
        name: "heddle-keep-unfused",
        required: true,
        run: Run::Module(|module, _| {
            boundary::on_module(module, |_| heddle_dispatch::keep_unfused(module))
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

fn before_simplification(stage: Stage) -> &'static str {
    if wants_speed(stage) { "heddle-shape-worksharing" } else { "" }
}

/// ThinLTO reaches this position before the link and after it, and inlines more in between. Full
/// LTO reaches it only before. So each function meets the loop optimizer once.
fn after_inlining(stage: Stage) -> &'static str {
    match stage.phase {
        _ if !wants_speed(stage) => "",
        LtoPhase::ThinPreLink => "heddle-defer-loops",
        _ => "heddle-loops,heddle-lengthen-chunks,heddle-cover-finished",
    }
}

fn after_optimizer(stage: Stage) -> &'static str {
    if wants_speed(stage) {
        "heddle-uncover-finished,heddle-keep-unfused,heddle-merge-twins"
    } else {
        ""
    }
}

/// Code that was compiled for ThinLTO can end in a full link, as libraries do under cargo's
/// `lto = "fat"`.
fn in_full_link(stage: Stage) -> &'static str {
    if wants_speed(stage) { "heddle-deferred-loops,heddle-lengthen-chunks" } else { "" }
}

fn wants_speed(stage: Stage) -> bool {
    stage.speed_level >= 2 && stage.size_level == 0
}
