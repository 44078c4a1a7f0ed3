// One integer sum over a matrix and its transpose.
// family: reductions
// size: 5000
// precision: single
#include "kernel.h"

KERNEL unsigned trace_of_square(int n, const unsigned *a) {
  unsigned trace = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) trace += a[i * n + j] * a[j * n + i];
  return trace;
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  unsigned *a = RANDOM(unsigned, n * n, 1000), trace;
  TIME(trace = trace_of_square(n, a), 2.0 * n * n, 4.0 * n * n);
  print_hash(&trace, sizeof trace);
}
