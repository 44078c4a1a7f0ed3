//! A fast path that runs often is timed against its original. Which one wins is not tested.
#![cfg(target_arch = "x86_64")]

use crate::support::Program;

const SOURCE: &str = r#"
#include <stdio.h>
__attribute__((noinline)) void product(long n, double *c, double *a, double *b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
__attribute__((noinline)) void escape(long n, int *times, double *a) {
  for (long i = 0; i < n; i++) {
    double z = a[i];
    int time = 0;
    for (; z < 1e3 && time < 30; time++) z = z * z / (1 + z) + 0.25 / (2 + z);
    times[i] += time;
  }
}
static volatile int allocations;
void *__real_malloc(size_t);
void *__wrap_malloc(size_t bytes) { return allocations++, __real_malloc(bytes); }
enum { N = 96 };
double a[N * N], c[N * N];
int times[N * N];
int main(void) {
  volatile long n = N;
  allocations = 0;
  for (int i = 0; i < N * N; i++) a[i] = 1.0 / (1 + i % 37);
  for (int call = 0; call < 500; call++) product(n, c, a, a), escape(n * n / 16, times, a);
  fprintf(stderr, "%d\n", allocations);
  for (int i = 0; i < N * N; i++) printf("%a %d\n", c[i], times[i]);
}
"#;

/// How many of the product's 500 runs took the fast path, which allocates once.
fn fast_runs(options: &[&str]) -> u64 {
    let program = Program::new("f.c", SOURCE).flags(&["-Wl,--wrap=malloc"]);
    let run = program.assert_same_output(options, &[&[]]).remove(0);
    run.stderr.lines().next().unwrap().parse().unwrap()
}

#[test]
fn both_take_turns_and_give_the_same_bits() {
    assert!((1..500).contains(&fast_runs(&[])));
}

#[test]
fn a_build_that_counts_its_runs_has_no_race() {
    assert_eq!(fast_runs(&["--count-runs"]), 500);
}
