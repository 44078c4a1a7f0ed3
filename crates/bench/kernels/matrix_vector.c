// y = A x, each sum in order.
// family: bandwidth
// size: 4000
// openblas: dgemv
#include "kernel.h"

KERNEL void apply(int n, const double *a, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n), *x = matrix(n, 1), *y = matrix(n, 1);
  TIME(apply(n, a, x, y), 2.0 * n * n, 8.0 * n * n);
  print_hash(y, sizeof *y * n);
}
