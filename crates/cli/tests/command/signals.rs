//! A signal to `heddle` stops the compiler too.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use crate::*;

/// Starts `line` with a compiler that works until it is stopped. The result reads a pipe that stays
/// open for as long as that compiler, or the front end that it `starts`, lives.
fn start(scratch: &Scratch, starts: &str, line: &str) -> (Child, impl Read + use<>) {
    scratch.write("a.c", KERNEL);
    let work = format!("exec 3>alive; {starts} sh -c 'echo started >&3; exec sleep 100'");
    scratch.script("cc", &format!(r#"case "$*" in *a.c*) {work};; esac; exec clang-22 "$@""#));
    scratch.ok("rm -f alive; mkfifo alive; mkdir -p tmp");
    let mut shell = scratch.shell(&format!("export HEDDLE_CC=$PWD/cc TMPDIR=$PWD/tmp; {line}"));
    let heddle = shell.stderr(Stdio::null()).spawn().unwrap();
    let mut alive = BufReader::new(std::fs::File::open(scratch.path("alive")).unwrap());
    alive.read_line(&mut String::new()).unwrap();
    (heddle, alive)
}

fn assert_ends(mut alive: impl Read + Send + 'static) {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(alive.read_to_end(&mut Vec::new()).is_ok()));
    let ended = receiver.recv_timeout(std::time::Duration::from_secs(60));
    assert_eq!(ended, Ok(true), "the compiler still runs");
}

#[test]
fn the_compiler_ends_with_heddle() {
    for (signal, starts, command) in [
        (15, "", "cc -O2 -c a.c"),
        (1, "", "cc -O2 -c a.c"),
        (15, "", "explain a.c"),
        (9, "exec", "cc -O2 -c a.c"),
        (10, "exec", "cc -O2 -c a.c"),
    ] {
        let scratch = Scratch::new();
        let (mut heddle, alive) = start(&scratch, starts, &format!("exec heddle {command}"));
        scratch.ok(&format!("kill -{signal} {}", heddle.id()));
        assert_eq!(heddle.wait().unwrap().signal(), Some(signal), "{command}");
        assert_ends(alive);
        assert_eq!(scratch.ok("ls -A tmp").stdout, "", "{command}");
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let scratch = Scratch::new();
    let (mut heddle, alive) = start(&scratch, "", "trap '' HUP; exec heddle cc -O2 -c a.c");
    scratch.ok(&format!("kill -HUP {0}; kill -TERM {0}", heddle.id()));
    assert_eq!(heddle.wait().unwrap().signal(), Some(15));
    assert_ends(alive);
}
