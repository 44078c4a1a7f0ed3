//! Switching Heddle off, and on for chosen nests alone.

use crate::*;

/// Two products, on lines 5 and 10. `first` is inlined into `main`.
const TWO_NESTS: &str = "\
#include <heddle.h>
#define ARGUMENTS long n, double *c, const double *a, const double *b
ATTRIBUTE static void first(ARGUMENTS) {
  OUTER
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++)
    INNER for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

__attribute__((noinline)) void second(ARGUMENTS) {
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++)
    for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
double a[4096], b[4096], c[4096];
double *volatile x = a, *volatile y = b, *volatile z = c;
int main(int argc, char **argv) { first(63 + argc, z, x, y); second(63 + argc, z, x, y); }
";

/// The lines of the nests that got a fast path.
#[track_caller]
fn fast_lines(options: &str, flags: &str) -> Vec<u32> {
    let scratch = Scratch::with(&[("a.c", TWO_NESTS)]);
    let cc = format!("heddle {COUNTED} {options} cc -O2 -w -DATTRIBUTE= -DOUTER= -DINNER= {flags}");
    let counts = scratch.ok(&format!("{cc} a.c; ./a.out")).stderr;
    let lines =
        counts.lines().filter_map(|line| line.strip_prefix("heddle: a.c:")?.split_once(':'));
    let mut lines: Vec<u32> = lines.map(|(line, _)| line.parse().unwrap()).collect();
    lines.sort();
    lines
}

#[test]
fn options_choose_functions_files_and_lines() {
    assert_eq!(fast_lines("", ""), [5, 10]);
    assert_eq!(fast_lines("--only first", ""), [5]);
    assert_eq!(fast_lines("--only main", ""), [5]);
    assert_eq!(fast_lines("--skip first", ""), [10]);
    assert_eq!(fast_lines("--skip a.c:10", ""), [5]);
    assert_eq!(fast_lines("--skip a.c:11", ""), [5]);
    assert_eq!(fast_lines("--only a.c --skip a.c:1-7", ""), [10]);
    assert_eq!(fast_lines("--only other.c", ""), [0; 0]);
}

#[test]
fn the_source_can_switch_heddle_off() {
    for flags in [
        "-DOUTER=HEDDLE_SKIP",
        "-DINNER=HEDDLE_SKIP",
        "'-DINNER=_Pragma(\"unroll 2\")'",
        "'-DINNER=_Pragma(\"clang loop vectorize(disable)\")'",
        "'-DINNER=_Pragma(\"nounroll\")'",
        "'-DOUTER=_Pragma(\"clang loop interleave(disable)\")'",
        "'-DOUTER=_Pragma(\"clang loop vectorize(enable) unroll(disable)\")'",
        "-DATTRIBUTE=HEDDLE_SKIP_FUNCTION",
        "'-DATTRIBUTE=__attribute__((optnone))'",
        "'-DATTRIBUTE=__attribute__((minsize, noinline))'",
    ] {
        assert_eq!(fast_lines("", flags), [10], "{flags}");
    }
    assert_eq!(fast_lines("", "-Os"), [0; 0]);
}

#[test]
fn a_pragma_that_asks_for_speed_leaves_heddle_on() {
    for pragma in ["clang loop vectorize(enable)", "clang loop vectorize_width(4)", "omp simd"] {
        let flags = format!("-fopenmp-simd '-DOUTER=_Pragma(\"{pragma}\")'");
        assert_eq!(fast_lines("", &flags).len(), 2, "{pragma}");
    }
}

/// LLVM takes such a pragma as leave to reorder the sum, and the plain build has those bits.
#[test]
fn a_pragma_that_vectorizes_a_sum_switches_heddle_off() {
    assert_eq!(fast_lines("", "'-DINNER=_Pragma(\"clang loop vectorize(enable)\")'"), [10]);
}

#[test]
fn flags_that_mark_every_loop_are_no_pragmas() {
    assert_eq!(fast_lines("", "-fno-unroll-loops"), [5, 10]);
}

#[test]
fn fortran_and_rust_have_switches_too() {
    let directed = FORTRAN.replacen("  do i", "  !dir$ nounroll_and_jam\n  do i", 1);
    let scratch = Scratch::with(&[("p.f90", FORTRAN), ("off.f90", &directed), ("p.rs", RUST)]);
    for build in
        ["fc -O2 off.f90", "--skip multiply fc -O2 p.f90", "--skip p::product rustc -O p.rs"]
    {
        assert_eq!(scratch.fast_runs(&format!("heddle {COUNTED} {build} -o p; ./p")), 0, "{build}");
    }
    for build in ["--only multiply fc -O2 p.f90", "--only product rustc -O p.rs"] {
        assert_eq!(scratch.fast_runs(&format!("heddle {COUNTED} {build} -o p; ./p")), 1, "{build}");
    }
}

#[test]
fn a_skipped_function_stays_so_inside_its_callers_loop() {
    let caller = "void repeat(long n, double *c, const double *a, const double *b) {\n\
                  for (long t = 0; t < n; t++) la::kernel(n, c + t * n * n, a, b); }";
    let scratch =
        Scratch::with(&[("a.cpp", &format!("namespace la {{ inline {KERNEL} }} {caller}"))]);
    let remarks =
        |options| scratch.ok(&format!("heddle {options} c++ -O2 -Rpass=heddle -c a.cpp")).stderr;
    assert_has(&remarks(""), "optimized");
    assert_eq!(remarks("--skip la::kernel"), "");
    assert_has(&remarks("--only la::kernel"), "a.cpp:2:3: remark: optimized");
}

#[test]
fn a_nest_that_is_switched_off_says_so() {
    let text = Scratch::with(&[("a.c", KERNEL)]).ok("heddle --skip kernel explain a.c").stdout;
    assert_has(&text, "unchanged: --skip leaves it out");
}

#[test]
fn opt_bisect_limit_stops_before_a_nest() {
    let scratch = Scratch::with(&[("a.c", C)]);
    let build = |limit: &str| {
        scratch
            .ok(&format!("heddle {COUNTED} cc -O2 -mllvm -opt-bisect-limit={limit} a.c; ./a.out"))
    };
    let log = build("-1").stderr;
    let is_ours = |line: &&str| line.contains("heddle-loops") && line.contains("product");
    let step = log.lines().find(is_ours).unwrap().split(['(', ')']).nth(1).unwrap();
    assert_eq!(build(step).counted_runs().0, 1);
    assert_eq!(build(&(step.parse::<u32>().unwrap() - 1).to_string()).counted_runs().0, 0);
}

#[test]
fn saved_ir_reproduces_the_optimization() {
    let scratch = Scratch::with(&[("a.c", KERNEL), ("main.c", CALLER)]);
    scratch.ok("heddle --save-ir ir cc -O2 -c a.c main.c");
    assert_eq!(scratch.ok("ls ir").stdout.lines().count(), 1);
    let line = format!(
        "heddle {COUNTED} opt ir/a-*.ll --passes heddle-loops -o a.ll; clang-22 a.ll main.o; ./a.out"
    );
    assert_eq!(scratch.fast_runs(&line), 1);
}

/// Work for each of the other passes: a mark on line 4, a promotion in the loop on line 7, and a
/// dead store on line 11.
const OTHER_PASSES: &str = "\
#include <heddle.h>
HEDDLE_THREAD_PRIVATE int total;
ATTRIBUTE void mark(int n, float *a) { BEFORE
  for (int i = 0; i < n; i++) a[i] *= 2;
}
ATTRIBUTE LINKAGE void promote(int n, const float *a) { total = 0; BEFORE
  for (int i = 0; i < n; i++)
    if (a[i] > 0) total += i;
}
ATTRIBUTE void overwrite(void) {
  total = 1;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  total = 2;
}
void caller(int n, const float *a) { promote(n, a); }
";

#[test]
fn switches_govern_every_pass_that_changes_code_for_speed() {
    let scratch = Scratch::with(&[("a.c", OTHER_PASSES)]);
    let changes = |options: &str, flags: &str| {
        let defaults = "-O2 -w -Rpass=heddle -Rpass-analysis=heddle -DATTRIBUTE= -DBEFORE=";
        let line = format!("heddle {options} cc {defaults} -DLINKAGE=static {flags} -c a.c");
        let remarks = scratch.ok(&line).stderr;
        ["marked parallel", "stays in a register", "removed a store"].map(|it| remarks.contains(it))
    };
    assert_eq!(changes("", ""), [true, true, true]);
    assert_eq!(changes("--skip a.c", ""), [false, false, false]);
    assert_eq!(changes("--only other.c", ""), [false, false, false]);
    assert_eq!(changes("--only mark", ""), [true, false, false]);
    assert_eq!(changes("--only a.c:7", ""), [false, true, false]);
    assert_eq!(changes("--only caller", ""), [false, true, false]);
    assert_eq!(changes("--only a.c:10-14", ""), [false, false, true]);
    assert_eq!(changes("--skip a.c:4 --skip overwrite", ""), [false, true, false]);
    assert_eq!(changes("--skip caller", ""), [true, false, true]);
    assert_eq!(changes("", "-DBEFORE=HEDDLE_SKIP"), [false, false, true]);
    assert_eq!(changes("", "-DATTRIBUTE=HEDDLE_SKIP_FUNCTION"), [false, false, false]);
}
