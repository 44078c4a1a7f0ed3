// A = L L' in place, a column at a time.
// family: factorizations
// size: 1300
// openblas: dpotrf
#include "kernel.h"

KERNEL void factor(int n, double *a) {
  for (int j = 0; j < n; j++) {
    double square = a[j * n + j];
    for (int k = 0; k < j; k++) square -= a[j * n + k] * a[j * n + k];
    a[j * n + j] = __builtin_sqrt(square);
    for (int i = j + 1; i < n; i++) {
      double rest = a[i * n + j];
      for (int k = 0; k < j; k++) rest -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = rest / a[j * n + j];
    }
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = definite_matrix(n);
  TIME(factor(n, a), 1.0 / 3 * n * n * n, 8.0 * n * n);
  print_hash(a, sizeof *a * n * n);
}
