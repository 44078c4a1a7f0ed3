//! `heddle explain` on the `compile_commands.json` of any build.

use serde_json::json;

use crate::*;

fn project(file: &str, source: &str, command: &str) -> Scratch {
    let database = json!([{ "directory": "../src", "file": file, "command": command }]);
    let scratch = Scratch::with(&[("build/compile_commands.json", &database.to_string())]);
    scratch.write(&format!("src/{file}"), source);
    scratch
}

#[test]
fn nothing_of_the_build_is_written() {
    let outputs = "-MD -MF a.d -MJa.json -Wp,-MMD,b.d --serialize-diagnostics a.dia -save-temps=cwd \
                   -ftime-trace=a.trace -fsave-optimization-record -foptimization-record-file=a.yaml \
                   -Xclang -dependency-file -Xclang c.d -Xclang -MT -Xclang a.o -ftest-coverage \
                   -fproc-stat-report=a.csv -gen-cdb-fragment-path parts -save-stats --output=a.o";
    for command in [format!("clang -O2 {outputs} -c a.c"), "clang '@my flags' a.c".into()] {
        let scratch = project("a.c", KERNEL, &command);
        scratch.write("src/my flags", "\u{feff}-O2\r\n-c @outputs\r\n");
        scratch.write("src/outputs", outputs);
        scratch.write("src/a.d", "mine");
        let files = || scratch.ok("find . -type f -exec cksum {} + -o -print | sort").stdout;
        let before = files();
        assert_has(&scratch.ok("heddle explain build").stdout, "1 optimized");
        assert_eq!(files(), before, "{command}");
    }
}

#[test]
fn the_flags_of_gcc_are_left_out() {
    let implicit = format!("{KERNEL} int f(void) {{ return undeclared(); }}");
    let only_cxx = format!("namespace {{}}\n{KERNEL}");
    let subroutine = "subroutine f(n, a, b)\nreal a(n, n), b(n, n)\n\
                      do i = 1, n\ndo j = 1, n\na(i, j) = a(i, j) + b(i, j)\nend do\nend do\nend\n";
    for (file, source, command, refused) in [
        ("a.c", &*only_cxx, "g++ -std=c++17 -fconserve-stack -O2", "-fconserve-stack"),
        (
            "a.c",
            &*implicit,
            "gcc-12 -O3 -Werror -Wlogical-op -fipa-pta -mtune=intel -flto=4 --param l1-cache-size=32 \
             -mindirect-branch=thunk -fno-var-tracking-assignments -fdump-tree-all",
            "-mtune=intel",
        ),
        ("a.c", KERNEL, "aarch64-linux-gnu-gcc -O2 -mcpu=cortex-a72 -fipa-pta", ": -fipa-pta\n"),
        (
            "a.f90",
            subroutine,
            "gfortran -O2 -ffree-line-length-none -fbacktrace -Wall",
            "-fbacktrace",
        ),
    ] {
        let scratch = project(file, source, &format!("{command} -c {file} -o a.o"));
        let explained = scratch.ok("heddle explain build");
        assert_has(&explained.stdout, "1 optimized");
        assert_has(&explained.stderr, refused);
    }
}
