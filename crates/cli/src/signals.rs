//! Makes the programs that Heddle waits for stop when Heddle is told to.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, getpid, kill_process, set_parent_process_death_signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// A signal to the whole process group needs no help, and a second one would cut short a
/// compiler's removal of its half-written files.
const TIME_TO_NOTICE: Duration = Duration::from_millis(50);

/// How long the programs get to end, and Heddle to remove its temporary folders.
const TIME_TO_END: Duration = Duration::from_secs(2);

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// Ties the life of `command` to that of this process.
#[allow(unsafe_code)]
pub fn bind(command: &mut Command) -> &mut Command {
    static FORWARDING: Once = Once::new();
    FORWARDING.call_once(forward);
    // This covers the signals that are not forwarded, SIGKILL among them.
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) }
}

/// Whether Heddle has been told to stop.
pub fn is_stopping() -> bool {
    RECEIVED.load(Ordering::SeqCst) != 0
}

/// Ends this process as the signal that it received would have, if it received one.
pub fn obey() {
    if is_stopping() {
        _ = emulate_default_handler(RECEIVED.load(Ordering::SeqCst));
    }
}

fn forward() {
    let heeded = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&it| !is_ignored(it));
    let Ok(mut signals) = Signals::new(heeded) else { return };
    _ = thread::Builder::new().spawn(move || {
        let Some(number) = signals.forever().next() else { return };
        RECEIVED.store(number, Ordering::SeqCst);
        thread::sleep(TIME_TO_NOTICE);
        // A driver does not pass signals on to its front end or linker.
        let running = descendants(getpid());
        if let Some(signal) = Signal::from_named_raw(number).filter(|_| !running.is_empty()) {
            running.into_iter().for_each(|process| _ = kill_process(process, signal));
            thread::sleep(TIME_TO_END);
        }
        obey();
    });
}

/// As under `nohup`. A handler would lose that setting, for the compiler too.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

fn descendants(ancestor: Pid) -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some((process, Pid::from_raw(parent.trim().parse().ok()?)?))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all: Vec<(Pid, Pid)> = entries.filter_map(with_parent).collect();
    let (mut family, mut visited) = (vec![ancestor], 0);
    while let Some(&member) = family.get(visited) {
        family.extend(all.iter().filter(|(_, parent)| *parent == member).map(|(child, _)| *child));
        visited += 1;
    }
    family.split_off(1)
}
