// Each column is centred and smoothed by a recursive filter, through scalars.
// family: temporaries
// size: 3000
#include "kernel.h"

KERNEL void smooth(int n, double *a) {
  for (int j = 0; j < n; j++) {
    double mean = 0, level = 0;
    for (int i = 0; i < n; i++) mean += a[i * n + j];
    mean /= n;
    for (int i = 0; i < n; i++) {
      level = 0.9 * level + 0.1 * (a[i * n + j] - mean);
      a[i * n + j] = level;
    }
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n);
  TIME(smooth(n, a), 5.0 * n * n, 16.0 * n * n);
  print_hash(a, sizeof *a * n * n);
}
