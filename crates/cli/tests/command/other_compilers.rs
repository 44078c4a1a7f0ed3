//! Compilers that this build has no plugin for.

use crate::*;

const OWN_CACHE: &str = "export XDG_CACHE_HOME=$PWD/cache";

fn sources() -> Scratch {
    let scratch = Scratch::with(&[("main.c", CALLER)]);
    scratch.write("kernel.c", format!("#include <heddle.h>\n{KERNEL}"));
    scratch.script(
        "clang-23",
        r#"[ "$1" != --version ] || exec echo clang version 23.1.0; exec clang-22 "$@""#,
    );
    scratch
}

#[test]
fn the_build_is_plain_and_warns_once() {
    for (compiler, remedy) in [("gcc", "is not a clang"), ("$PWD/clang-23", "has LLVM 23.1.0")] {
        let scratch = sources();
        scratch.write("conftest.c", "int main(void) {}\n");
        scratch.write(
            "Makefile",
            "all:\n\t$(MAKE) -C sub -f ../Makefile a\n\t$(CC) sub/*.o\n\
                                   a:\n\t$(CC) -O2 -c ../kernel.c\n\t$(CC) -O2 -c ../main.c\n",
        );
        let setting = format!("{OWN_CACHE} HEDDLE_CC={compiler} HEDDLE_OPTIONS=--parallel");
        let probes = "heddle cc --version; heddle cc -E main.c; heddle cc conftest.c";
        assert_eq!(scratch.ok(&format!("{setting}; {probes}")).stderr, "");
        for build in
            ["mkdir sub; make CC=heddle-cc", "heddle cc -O2 -c kernel.c; heddle cc kernel.o main.c"]
        {
            let warnings = scratch.ok(&format!("{setting}; {build}; ./a.out")).stderr;
            assert_eq!(warnings.lines().count(), 1, "{warnings}");
            assert_has(&warnings, remedy);
            assert_has(&warnings, "apt install clang-22");
        }
        for line in ["--force cc -c kernel.c", "explain kernel.c", "compare kernel.c main.c"] {
            assert_has(&scratch.sh(&format!("{setting}; heddle {line}")).failure().stderr, remedy);
        }
    }
}

#[test]
fn cargo_with_another_llvm_warns_once() {
    let project = crate::cargo::project("fn main() { app::check() }");
    project.write("src/lib.rs", RUST.replace("fn main", "pub fn check"));
    project.script(
        "next",
        r#"[ "$1" != -vV ] || { rustc -vV | sed 's/^LLVM.*/LLVM version: 23.1.0/'; exit; }
           exec rustc "$@""#,
    );
    let ran = project.ok("HEDDLE_RUSTC=$PWD/next heddle --count-runs cargo run --release");
    assert_eq!(ran.stderr.matches("rustup override set 1.95").count(), 1, "{}", ran.stderr);
    assert_eq!(ran.counted_runs(), (0, 0));
}

#[test]
fn an_installation_for_that_llvm_takes_the_job_over() {
    let scratch = sources();
    scratch.script("bin/heddle-23", r#"echo "$HEDDLE_OPTIONS: ${HEDDLE_CC##*/}: $*""#);
    let setting = format!("{OWN_CACHE} PATH=$PWD/bin:$PATH HEDDLE_CC=$PWD/clang-23");
    let line = format!("{setting}; heddle --force cc -O2 -c kernel.c");
    assert_eq!(scratch.ok(&line).stdout, "--force: clang-23: cc -O2 -c kernel.c\n");

    // One that is not what its name says hands nothing back.
    scratch.ok("ln -sf \"$(command -v heddle)\" bin/heddle-23");
    assert_has(&scratch.sh(&line).failure().stderr, "has LLVM 23.1.0");
}
