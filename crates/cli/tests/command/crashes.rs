//! A compiler that crashes with the plugin runs again without it.

use crate::*;

/// A clang that really crashes, but only when it is given the plugin.
fn fragile_clang() -> Scratch {
    let source =
        "#ifdef CRASH\n#pragma clang __debug crash\n#endif\nint main(void) { return 7; }\n";
    let scratch = Scratch::with(&[("a.c", source)]);
    scratch.script(
        "cc",
        r#"case "$*" in *-fpass-plugin*) set -- -DCRASH "$@";; esac; exec clang-22 "$@""#,
    );
    scratch
}

#[test]
fn the_step_runs_again_with_the_same_input() {
    let scratch = fragile_clang();
    for build in ["-c a.c; clang-22 a.o", "a.c", "-fno-integrated-cc1 a.c", "-x c - < a.c"] {
        let line = format!("rm -f a.out; HEDDLE_CC=./cc heddle cc -O2 {build}; ./a.out");
        let ran = scratch.sh(&line);
        assert_eq!((ran.code, ran.stderr.lines().count()), (Some(7), 1), "{}", ran.stderr);
        assert_has(&ran.stderr, "ran again without it");
    }
}

#[test]
fn force_shows_the_crash() {
    let line = "HEDDLE_CC=./cc heddle --force cc -O2 -fno-crash-diagnostics -c a.c";
    assert_has(&fragile_clang().sh(line).failure().stderr, "Stack dump");
}

#[test]
fn a_crashed_linker_or_rustc_runs_again() {
    let scratch = Scratch::with(&[("a.c", "int main(void) {}\n"), ("a.rs", "fn main() {}\n")]);
    let dies = r#"case "$*" in *-plugin=*.so*|*-plugins=*) kill -SEGV $$;; esac"#;
    scratch.script("bin/ld.lld", &format!("{dies}; exec ld.lld-22 \"$@\""));
    scratch.script("bin/fragile", &format!("{dies}; exec rustc \"$@\""));
    for line in [
        "heddle cc -O2 -flto=thin --ld-path=bin/ld.lld a.c; ./a.out",
        "HEDDLE_RUSTC=bin/fragile heddle rustc -O - -o a < a.rs; ./a",
    ] {
        assert_has(&scratch.ok(line).stderr, "ran again without it");
    }
}

#[test]
fn an_ordinary_error_is_not_retried() {
    let scratch = Scratch::with(&[("a.c", "wrong")]);
    scratch.script("cc", r#"case "$*" in *a.c*) echo run >> log;; esac; exec clang-22 "$@""#);
    assert_eq!(scratch.sh("HEDDLE_CC=./cc heddle cc -O2 -c a.c").code, Some(1));
    assert_eq!(scratch.read("log"), b"run\n");
}

#[test]
fn an_error_about_the_plugin_or_its_code_is_retried() {
    let scratch = Scratch::with(&[("a.c", KERNEL)]);
    let unloadable =
        r#"case "$*" in *-fpass-plugin*) set -- -fpass-plugin=./libheddle_plugin.so "$@";; esac"#;
    scratch.script("cc", &format!("{unloadable}; exec clang-22 \"$@\""));
    for line in [
        "HEDDLE_CC=./cc heddle cc -O2 -c a.c",
        "heddle cc -O2 -Werror -Wframe-larger-than=64 -c a.c",
    ] {
        assert_has(&scratch.ok(line).stderr, "ran again without it");
    }
}

#[test]
fn a_pipe_that_cannot_be_read_again_gives_no_empty_object() {
    let line = "bash -c 'HEDDLE_CC=./cc heddle cc -O2 -c -x c <(cat a.c) -o a.o'";
    assert_has(&fragile_clang().sh(line).failure().stderr, "Stack dump");
}

#[test]
fn a_link_that_lld_cannot_do_returns_to_the_linker_of_the_user() {
    let scratch = Scratch::with(&[("a.c", C)]);
    let linked = scratch.ok("heddle cc -O2 -flto=thin -Wl,--hash-size=31 a.c; ./a.out");
    assert_has(&linked.stderr, "ThinLTO ran without Heddle");
}
