//! What runs where a guard fails.

use crate::support::Program;

/// With a step of zero all products of the batch add to one matrix.
const BATCH: &str = r#"
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void batch(long count, long step, long n, float *c, float *a, float *b) {
  for (long t = 0; t < count; t++)
    for (long i = 0; i < n; i++)
      for (long j = 0; j < n; j++)
        for (long k = 0; k < n; k++) c[t * step + i * n + j] += a[i * n + k] * b[k * n + j];
}
enum { N = 96 };
float a[N * N], b[N * N], c[3 * N * N];
int main(int argc, char **argv) {
  for (volatile int i = 0; i < N * N; i++) a[i] = 1.0f / (i + 3), b[i] = i % 7;
  batch(3, atoi(argv[1]), N + 2 - argc, c, a, b);
  for (int i = 0; i < 3 * N * N; i++) printf("%a\n", c[i]);
}
"#;

#[test]
fn the_nests_inside_keep_their_fast_paths() {
    let program = Program::new("batch.c", BATCH);
    let runs = program.assert_same_output(&["--count-runs", "--only=batch"], &[&["9216"], &["0"]]);
    assert_eq!((runs[0].counted_runs(), runs[1].counted_runs()), ((1, 0), (3, 1)));
    assert!(runs[1].stderr.contains("batch.c:6: fast 3, original 0"), "{}", runs[1].stderr);
    assert!(!runs[0].stderr.contains("batch.c:6"), "{}", runs[0].stderr);
}
