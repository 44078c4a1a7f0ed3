// A = A M in place, through one scratch row.
// family: temporaries
// size: 800
// openblas: dgemm
#include "kernel.h"

KERNEL void transform(int n, double *a, const double *m, double *old) {
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n; k++) old[k] = a[i * n + k];
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += old[k] * m[k * n + j];
      a[i * n + j] = sum;
    }
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n), *m = matrix(n, n), *old = matrix(n, 1);
  TIME(transform(n, a, m, old), 2.0 * n * n * n, 24.0 * n * n);
  print_hash(a, sizeof *a * n * n);
  print_hash(old, sizeof *old * n);
}
