//! What the guard and its fast path do to the code around them.

use crate::support::{Program, opt, run};

const PRODUCT: &str = "
    __attribute__((noinline)) void product(int n, double *c, const double *a, const double *b) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
    void caller(double *c, const double *a, int n) { product(n, c, a, a); }";

const ROWS: &str = "
    void rows(int n, double **c, double **a) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          for (int k = 0; k < n; k++) c[i][j] += a[i][k] * a[k][j];
    }";

fn compiled(source: &str, options: &[&str], flags: &[&str]) -> String {
    let program = Program::new("f.c", source);
    let mut heddle = program.scratch.heddle();
    run(heddle.args(options).args(["cc", "-O2", "-S", "-emit-llvm", "-o", "-", "f.c"]).args(flags))
        .success()
        .stdout
}

/// The attributes of the function `name`.
fn attributes<'a>(ir: &'a str, name: &str) -> &'a str {
    let head = ir
        .lines()
        .find(|line| line.starts_with("define") && line.contains(&format!("@{name}(")))
        .unwrap();
    let group = head.split(' ').find(|word| word.starts_with('#')).unwrap();
    ir.lines().find(|line| line.starts_with(&format!("attributes {group} "))).unwrap()
}

#[test]
fn allocation_takes_the_promises_of_callers_too() {
    let without = compiled(PRODUCT, &["--force", "--no-heap"], &[]);
    let with = compiled(PRODUCT, &["--force"], &[]);
    assert!(with.contains("@malloc") && !without.contains("@malloc"));
    for function in ["product", "caller"] {
        for promise in ["memory(", "nofree", "nosync"] {
            assert!(attributes(&without, function).contains(promise), "{function} {promise}");
            assert!(!attributes(&with, function).contains(promise), "{function} {promise}");
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn so_does_a_race_against_the_original() {
    let ir = compiled(PRODUCT, &["--no-heap"], &[]);
    assert!(ir.contains("@heddle.races"));
    assert!(!attributes(&ir, "caller").contains("memory("));
}

#[test]
fn freestanding_code_calls_no_library() {
    for source in [PRODUCT, ROWS] {
        let ir = compiled(source, &["--parallel"], &["-ffreestanding"]);
        assert!(ir.contains("heddle-generated"));
        for name in ["@malloc", "@qsort", "@__kmpc"] {
            assert!(!ir.contains(name), "{name}");
        }
    }
}

#[test]
fn a_second_run_changes_nothing() {
    let program = Program::new("f.c", &[PRODUCT, ROWS].concat());
    let flags =
        ["-O2", "-fno-vectorize", "-fno-unroll-loops", "-S", "-emit-llvm", "-o", "-", "f.c"];
    let plain = run(program.scratch.command("clang-22").args(flags)).success().stdout;
    let once = opt(&plain, "heddle-loops", "--force", &[]).success().stdout;
    let twice = opt(&once, "heddle-loops", "--force", &[]).success().stdout;
    let size = |ir: &str| ir.lines().count();
    assert!(size(&once) > size(&plain));
    assert_eq!(size(&twice), size(&once));
}

#[test]
fn the_promise_of_no_aliases_admits_a_gather() {
    let source = "
        void gather(int n, double *y, const double *table, const int *index) {
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) y[j] += table[index[i * n + j]];
        }";
    let program = Program::new("f.c", source).flags(&["-c"]);
    let reason = |options: &[&str]| program.verdicts(options)[0].message();
    assert!(reason(&["--force"]).starts_with("rejected: data selects"));
    assert!(reason(&["--force", "--assume-no-alias"]).starts_with("optimized"));
}
