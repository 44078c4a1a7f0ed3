//! Products that skip zeros, and the probe of their data.

use crate::support::Program;

/// Rows of `b` beyond the number in the second argument cannot be read, and only zeros lead there.
const SOURCE: &str = r#"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
__attribute__((noinline)) void product(long n, long step, double *c, double *a, double *b) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      if (a[i * n + k] != 0)
        for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * step + j];
}
enum { N = 400, STEP = 8192 };
double a[N * N], c[N * N];
int main(int argc, char **argv) {
  int zeros = atoi(argv[1]), rows = atoi(argv[2]);
  double *b = mmap(0, N * STEP * 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(b, rows * STEP * 8, PROT_READ | PROT_WRITE);
  for (int i = 0; i < N * N; i++) a[i] = i % N >= rows || rand() % 100 < zeros ? 0 : 1 + rand() / 3e9;
  for (int i = 0; i < rows * STEP; i++) b[i] = rand() / 7e9;
  b[3 * STEP + 5] = INFINITY;
  product(N, STEP, c, a, b);
  for (int i = 0; i < N * N; i++) printf("%a\n", c[i]);
}
"#;

#[test]
fn dense_data_takes_the_fast_path_and_sparse_data_the_original() {
    let runs: [&[&str]; 4] = [&["0", "400"], &["20", "400"], &["90", "400"], &["0", "399"]];
    let mut targets = vec![(&[][..], [1, 0, 0, 0])];
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        targets.push((&["-mavx512f"], [1, 1, 0, 0]));
    }
    for (flags, expected) in targets {
        let program = Program::new("skip.c", SOURCE).flags(flags);
        let results = program.assert_same_output(&["--count-runs", "--no-dispatch"], &runs);
        let fast: Vec<u64> = results.iter().map(|run| run.counted_runs().0).collect();
        assert_eq!(fast, expected, "{flags:?}");
    }
}
