// B = U B in place, for an upper triangular U.
// family: triangular
// size: 1000
// openblas: dtrmm
#include "kernel.h"

KERNEL void apply(int n, const double *u, double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = i; k < n; k++) sum += u[i * n + k] * b[k * n + j];
      b[i * n + j] = sum;
    }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *u = matrix(n, n), *b = matrix(n, n);
  TIME(apply(n, u, b), 1.0 * n * n * (n + 1), 20.0 * n * n);
  print_hash(b, sizeof *b * n * n);
}
