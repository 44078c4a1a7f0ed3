//! The sampler that a program built with `--record-profile` loads, once for all its libraries.
//!
//! A run appends lines to one file as it goes, so that it loses nothing if it is killed, and its
//! forked children share the file. Numbers are hexadecimal.
//!
//! ```text
//! heddle-samples VERSION plain|normal
//! object START END BIAS BYTES MODIFIED PATH    an executable or library that is loaded
//! module NAME ADDRESS                          a part of one, whose nests are in the file NAME.nests
//! sample PROCESSOR_NS ELAPSED_NS ADDRESS...    the time since the last, and the calls, innermost first
//! count MODULE COUNTER RUNS                    more runs on one of a module's counters
//! ```
//!
//! Invariant: the signal handler neither allocates nor locks.

#![allow(unsafe_code)]

mod log;
mod objects;
mod sampler;

use std::ffi::{CStr, c_char};
use std::fmt::Write;
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::{env, iter, ptr};

use log::Lines;

/// If this is set, every guard chooses the original.
const PLAIN_VARIABLE: &str = "HEDDLE_PLAIN";

/// A translation unit's record, which the plugin lays out in `heddle_guard::counters`.
#[repr(C)]
pub struct Module {
    next: AtomicPtr<Module>,
    folder: *const c_char,
    name: u64,
    counters: *const &'static Counter,
    length: usize,
}

#[repr(C)]
struct Counter {
    runs: AtomicU64,
    logged: AtomicU64,
}

static MODULES: AtomicPtr<Module> = AtomicPtr::new(ptr::null_mut());

/// Called by each module's constructor. Returns whether its guards must choose the original.
///
/// # Safety
/// The record's pointers must be valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn heddle_record(module: &'static Module) -> bool {
    static START: Once = Once::new();
    keeping_errno(|| {
        if !objects::keep_loaded(ptr::from_ref(module).cast()) {
            return false;
        }
        let is_plain = env::var_os(PLAIN_VARIABLE).is_some_and(|it| !it.is_empty() && it != "0");
        START.call_once(|| {
            if log::create(unsafe { CStr::from_ptr(module.folder) }, is_plain) {
                sampler::start();
            }
        });
        objects::log_new();
        let address = ptr::from_ref(module).addr();
        _ = writeln!(Lines::new(), "module {:x} {address:x}", module.name);
        // The loader runs one constructor at a time.
        module.next.store(MODULES.load(Relaxed), Relaxed);
        MODULES.store(ptr::from_ref(module).cast_mut(), Release);
        is_plain
    })
}

/// Calls `report` with the module, index and increase of each counter that has grown.
fn take_counts(mut report: impl FnMut(u64, usize, u64)) {
    let follow = |link: &AtomicPtr<Module>| unsafe { link.load(Acquire).as_ref::<'static>() };
    for module in iter::successors(follow(&MODULES), |module| follow(&module.next)) {
        let counters = unsafe { std::slice::from_raw_parts(module.counters, module.length) };
        for (index, counter) in counters.iter().enumerate() {
            let runs = counter.runs.load(Relaxed);
            if runs > counter.logged.load(Relaxed) {
                let logged = counter.logged.fetch_max(runs, Relaxed);
                report(module.name, index, runs.saturating_sub(logged));
            }
        }
    }
}

fn keeping_errno<T>(body: impl FnOnce() -> T) -> T {
    let errno = unsafe { libc::__errno_location() };
    let before = unsafe { *errno };
    let result = body();
    unsafe { *errno = before };
    result
}
