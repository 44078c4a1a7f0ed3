// B = A', at a size where a column falls into one cache set.
// family: bandwidth
// size: 4096
#include "kernel.h"

KERNEL void transpose(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[j * n + i] = a[i * n + j];
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n), *b = matrix(n, n);
  TIME(transpose(n, a, b), 0, 16.0 * n * n);
  print_hash(b, sizeof *b * n * n);
}
