// L x = b in place.
// family: solves
// size: 5000
// openblas: dtrsv
#include "kernel.h"

KERNEL void substitute(int n, const double *l, double *b) {
  for (int i = 0; i < n; i++) {
    double rest = b[i];
    for (int k = 0; k < i; k++) rest -= l[i * n + k] * b[k];
    b[i] = rest / l[i * n + i];
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *l = matrix(n, n), *b = matrix(n, 1);
  for (int i = 0; i < n; i++) l[i * n + i] += n;
  TIME(substitute(n, l, b), 1.0 * n * n, 4.0 * n * n);
  print_hash(b, sizeof *b * n);
}
