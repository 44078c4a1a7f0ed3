// A = L U in place by Gaussian elimination, without pivots.
// family: factorizations
// size: 1400
// openblas: dgetrf
#include "kernel.h"

KERNEL void eliminate(int n, double *a) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = definite_matrix(n);
  TIME(eliminate(n, a), 2.0 / 3 * n * n * n, 16.0 * n * n);
  print_hash(a, sizeof *a * n * n);
}
