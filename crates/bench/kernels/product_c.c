// C += A B on flat arrays.
// family: products
// size: 800
// openblas: dgemm
#include "kernel.h"

KERNEL void multiply(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n), *b = matrix(n, n), *c = matrix(n, n);
  TIME(multiply(n, a, b, c), 2.0 * n * n * n, 32.0 * n * n);
  print_hash(c, sizeof *c * n * n);
}
