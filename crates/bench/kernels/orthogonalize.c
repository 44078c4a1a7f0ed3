// Modified Gram-Schmidt: each column loses its parts along the finished ones.
// family: factorizations
// size: 700
#include "kernel.h"

KERNEL void orthogonalize(int n, double *q, double *r) {
  for (int column = 0; column < n; column++) {
    for (int done = 0; done < column; done++) {
      double along = 0;
      for (int i = 0; i < n; i++) along += q[i * n + done] * q[i * n + column];
      r[done * n + column] = along;
      for (int i = 0; i < n; i++) q[i * n + column] -= along * q[i * n + done];
    }
    double square = 0;
    for (int i = 0; i < n; i++) square += q[i * n + column] * q[i * n + column];
    double length = r[column * n + column] = __builtin_sqrt(square);
    for (int i = 0; i < n; i++) q[i * n + column] /= length;
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *q = definite_matrix(n), *r = matrix(n, n);
  TIME(orthogonalize(n, q, r), 2.0 * n * n * n, 20.0 * n * n);
  print_hash(q, sizeof *q * n * n);
  print_hash(r, sizeof *r * n * n);
}
