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
enum { N = 96 };
double a[N * N], c[N * N];
int times[N * N];
int main(void) {
  volatile long n = N;
  for (int i = 0; i < N * N; i++) a[i] = 1.0 / (1 + i % 37);
  for (int call = 0; call < 500; call++) product(n, c, a, a), escape(n * n / 16, times, a);
  for (int i = 0; i < N * N; i++) printf("%a %d\n", c[i], times[i]);
}
"#;

#[test]
fn both_take_turns_and_give_the_same_bits() {
    let run = Program::new("f.c", SOURCE).assert_same_output(&["--count-runs"], &[&[]]).remove(0);
    for place in ["f.c:4", "f.c:9"] {
        let (fast, original) = run.counted_runs_at(place);
        assert!(fast > 0 && original > 0 && fast + original == 500, "{}", run.stderr);
    }
}

#[test]
fn a_forced_build_has_no_race() {
    let options = ["--force", "--count-runs"];
    let run = Program::new("f.c", SOURCE).assert_same_output(&options, &[&[]]).remove(0);
    assert_eq!(["f.c:4", "f.c:9"].map(|place| run.counted_runs_at(place)), [(500, 0); 2]);
}
