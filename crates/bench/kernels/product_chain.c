// D = (A B) C through a temporary.
// family: products
// size: 600
#include "kernel.h"

KERNEL void chain(int n, const double *a, const double *b, const double *c, double *ab, double *d) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      ab[i * n + j] = sum;
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += ab[i * n + k] * c[k * n + j];
      d[i * n + j] = sum;
    }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n), *b = matrix(n, n), *c = matrix(n, n);
  double *ab = matrix(n, n), *d = matrix(n, n);
  TIME(chain(n, a, b, c, ab, d), 4.0 * n * n * n, 40.0 * n * n);
  print_hash(d, sizeof *d * n * n);
}
