//! A timer on the process's processor time, whose signal goes to the thread that is running.
//!
//! The kernel looks at such timers only at its ticks, so each sample says how much time it stands for.

use std::ffi::{c_int, c_void};
use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::{mem, ptr};

use crate::log::Lines;
use crate::{keeping_errno, take_counts};

/// Ignored by default, so a program that resets its handlers lives on, and `-pg` keeps `SIGPROF`.
const SIGNAL: c_int = libc::SIGURG;

const FIRST_PERIOD_NS: u64 = 1_000_000;

/// After each so many samples the period doubles, so the file grows with the logarithm of the time.
const SAMPLES_PER_PERIOD: u64 = 8192;

/// An address takes up to 17 bytes of a line, and the rest of it fewer than three addresses would.
const MOST_CALLS: usize = Lines::LONGEST / 17 - 3;

const SECOND_NS: u64 = 1_000_000_000;

static TIMER: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static SAMPLES: AtomicU64 = AtomicU64::new(0);
/// The two clocks at the last sample.
static PROCESSOR_NS: AtomicU64 = AtomicU64::new(0);
static WALL_NS: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, &mut Stack) -> c_int,
        stack: &mut Stack,
    ) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, is_interrupted: &mut c_int) -> usize;
}

pub fn start() {
    // The unwinder's first call sets up its tables, which a signal handler must not do.
    Stack::of_interrupted_code();
    log_time_in_no_nest();
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(SIGNAL, &action, ptr::null_mut());
        libc::pthread_atfork(None, None, Some(in_forked_child));
        libc::atexit(log_time_in_no_nest);
    }
    create_timer();
}

/// Unlike `setitimer`'s, this timer ends with `exec`.
fn create_timer() {
    let mut timer = ptr::null_mut();
    let mut event: libc::sigevent = unsafe { mem::zeroed() };
    (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, SIGNAL);
    if unsafe { libc::timer_create(libc::CLOCK_PROCESS_CPUTIME_ID, &mut event, &mut timer) } == 0 {
        TIMER.store(timer, Relaxed);
        set_period();
    }
}

fn set_period() {
    let ns = FIRST_PERIOD_NS << (SAMPLES.load(Relaxed) / SAMPLES_PER_PERIOD).min(32);
    let period = libc::timespec { tv_sec: (ns / SECOND_NS) as _, tv_nsec: (ns % SECOND_NS) as _ };
    let setting = libc::itimerspec { it_interval: period, it_value: period };
    unsafe { libc::timer_settime(TIMER.load(Relaxed), 0, &setting, ptr::null_mut()) };
}

/// A child has no timer, a clock of its own, and a copy of the counts that its parent will log.
extern "C" fn in_forked_child() {
    keeping_errno(|| {
        take_counts(|_, _, _| {});
        PROCESSOR_NS.store(0, Relaxed);
        WALL_NS.store(now(libc::CLOCK_MONOTONIC), Relaxed);
        create_timer();
    });
}

extern "C" fn on_signal(_: c_int) {
    keeping_errno(|| {
        let stack = Stack::of_interrupted_code();
        log_sample(&stack.addresses[..stack.length]);
        if (SAMPLES.fetch_add(1, Relaxed) + 1).is_multiple_of(SAMPLES_PER_PERIOD) {
            set_period();
        }
    });
}

extern "C" fn log_time_in_no_nest() {
    log_sample(&[]);
}

fn log_sample(addresses: &[usize]) {
    let since = |last: &AtomicU64, clock| {
        let now = now(clock);
        now.saturating_sub(last.fetch_max(now, Relaxed))
    };
    let processor = since(&PROCESSOR_NS, libc::CLOCK_PROCESS_CPUTIME_ID);
    // Time in which no thread ran belongs to no nest.
    let elapsed = since(&WALL_NS, libc::CLOCK_MONOTONIC).min(processor);
    let mut lines = Lines::new();
    _ = write!(lines, "sample {processor:x} {elapsed:x}");
    addresses.iter().for_each(|address| _ = write!(lines, " {address:x}"));
    _ = writeln!(lines);
    take_counts(|module, index, runs| _ = writeln!(lines, "count {module:x} {index:x} {runs:x}"));
}

fn now(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * SECOND_NS + time.tv_nsec as u64
}

#[repr(C)]
struct Stack {
    addresses: [usize; MOST_CALLS],
    length: usize,
}

impl Stack {
    fn of_interrupted_code() -> Self {
        let mut stack = Self { addresses: [0; MOST_CALLS], length: 0 };
        unsafe { _Unwind_Backtrace(Self::visit, &mut stack) };
        stack
    }

    /// Returns 0 to go on to the caller.
    extern "C" fn visit(frame: *mut c_void, stack: &mut Self) -> c_int {
        let mut is_interrupted = 0;
        let address = unsafe { _Unwind_GetIPInfo(frame, &mut is_interrupted) };
        // The frames before the interrupted one are the handler's own.
        if address != 0 && (is_interrupted != 0 || stack.length > 0) {
            // A return address lies past its call, perhaps on another line.
            stack.addresses[stack.length] = address - usize::from(is_interrupted == 0);
            stack.length += 1;
        }
        (stack.length == MOST_CALLS).into()
    }
}
