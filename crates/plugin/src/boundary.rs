//! What surrounds the body of every pass: the options, and the boundary that no panic crosses.
//!
//! A panic becomes a remark, or an error under `--force`. It undoes nothing: a pass keeps its
//! function intact by deciding everything before its first change.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, Once};

use heddle_llvm::{Context, Function, Module, RemarkKind};
use heddle_report::{OPTIONS_VARIABLE, Options, OptionsError};

/// Runs the body of a module pass, and returns whether the IR may have changed.
pub fn on_module(module: Module, body: impl FnOnce(&Options) -> bool) -> bool {
    let first_definition =
        || module.functions().into_iter().find(|function| !function.is_declaration());
    run(module.context(), first_definition, body)
}

/// The same for a function pass.
pub fn on_function(function: Function, body: impl FnOnce(&Options) -> bool) -> bool {
    run(function.context(), || Some(function), body)
}

fn run(
    context: Context,
    culprit: impl FnOnce() -> Option<Function>,
    body: impl FnOnce(&Options) -> bool,
) -> bool {
    let Some(options) = options(context) else { return false };
    catch(|| body(options)).unwrap_or_else(|cause| {
        let message = format!("internal error in Heddle: {cause}");
        if options.force {
            context.error(&message);
        } else if let Some(function) = culprit() {
            let location = function.instructions().find_map(|instruction| instruction.location());
            function.entry().remark(RemarkKind::Missed, "InternalError", location, &message);
        }
        true
    })
}

/// Runs `body`. A panic prints nothing, and becomes an error that holds its message and place.
pub fn catch<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    thread_local!(static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) });
    // The plugin has its own copy of the standard library, so rustc's hook is not the one replaced.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| LAST_PANIC.set(panic.to_string().replace('\n', " "))))
    });
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|_| LAST_PANIC.take())
}

/// The options. Bad ones are reported once, as an error, and then no pass runs.
fn options(context: Context) -> Option<&'static Options> {
    static OPTIONS: LazyLock<Result<Options, OptionsError>> = LazyLock::new(Options::from_env);
    static REPORT: Once = Once::new();
    let report = |error: &&OptionsError| {
        REPORT.call_once(|| context.error(&format!("{OPTIONS_VARIABLE}: {error}")))
    };
    OPTIONS.as_ref().inspect_err(report).ok()
}
