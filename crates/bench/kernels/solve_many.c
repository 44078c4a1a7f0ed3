// L X = B in place, for n right-hand sides.
// family: solves
// size: 1000
// openblas: dtrsm
#include "kernel.h"

KERNEL void substitute(int n, const double *l, double *b) {
  for (int side = 0; side < n; side++)
    for (int i = 0; i < n; i++) {
      double rest = b[i * n + side];
      for (int k = 0; k < i; k++) rest -= l[i * n + k] * b[k * n + side];
      b[i * n + side] = rest / l[i * n + i];
    }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *l = definite_matrix(n), *b = matrix(n, n);
  TIME(substitute(n, l, b), 1.0 * n * n * n, 20.0 * n * n);
  print_hash(b, sizeof *b * n * n);
}
