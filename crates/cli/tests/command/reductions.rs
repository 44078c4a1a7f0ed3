//! Reductions that threads share.

use heddle_report::Outcome;

use crate::support::Program;

/// The floating-point terms are small integers, so every grouping gives the same sum.
const SOURCE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#define KERNEL __attribute__((noinline))
KERNEL long pairs(long n, int *x) {
  long count = 7;
  for (long i = 0; i < n; i++) for (long j = 0; j < i; j++) count += (x[i] ^ x[j]) % 3;
  return count;
}
KERNEL int largest(long n, int *x) {
  int best = -5;
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {
    int value = x[i] * 3 - x[j] * x[j];
    if (value > best) best = value;
  }
  return best;
}
KERNEL double quotients(long n, int *x) {
  double sum = 1;
  for (long i = 0; i < n; i++) sum += (double)(x[i] / (x[i] % 9 + 1));
  return sum;
}
int x[300000];
int main(int argc, char **argv) {
  long n = atol(argv[1]);
  for (int i = 0; i < 300000; i++) x[i] = rand() % 1000;
  printf("%ld %d %a\n", pairs(n / 300, x), largest(n / 300, x), quotients(n, x));
}
"#;

#[test]
fn integer_reductions_are_shared_and_floating_ones_only_by_the_users_leave() {
    for (flag, shared) in [("-fno-fast-math", 2), ("-ffast-math", 3)] {
        let program = Program::new("reduce.c", SOURCE).flags(&[flag]);
        let verdicts = program.verdicts(&["--parallel"]);
        let threaded = verdicts.iter().filter(|verdict| {
            verdict.verdict == Outcome::Optimized && verdict.reason.contains("threaded")
        });
        assert_eq!(threaded.count(), shared, "{verdicts:#?}");
        let sizes: [&[&str]; 3] = [&["0"], &["5000"], &["299999"]];
        let runs = program.assert_same_output(&["--parallel", "--count-runs"], &sizes);
        let fast: Vec<u64> = runs.iter().map(|run| run.counted_runs().0).collect();
        assert_eq!(fast, [0, 0, shared as u64]);
    }
}
