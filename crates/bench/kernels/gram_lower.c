// The lower triangle of G += X' X.
// family: triangular
// size: 1000
// openblas: dsyrk
#include "kernel.h"

KERNEL void gram(int n, const double *x, double *g) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        g[i * n + j] += x[k * n + i] * x[k * n + j];
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *x = matrix(n, n), *g = matrix(n, n);
  TIME(gram(n, x, g), 1.0 * n * n * (n + 1), 16.0 * n * n);
  print_hash(g, sizeof *g * n * n);
}
