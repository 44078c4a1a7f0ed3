// The product of two matrices in the (min, +) semiring.
// family: min-plus
// size: 800
// precision: single
#include "kernel.h"

KERNEL void relax(int n, const float *a, const float *b, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) {
        float through = a[i * n + k] + b[k * n + j];
        c[i * n + j] = through < c[i * n + j] ? through : c[i * n + j];
      }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  float *a = RANDOM(float, n * n, 1), *b = RANDOM(float, n * n, 1), *c = RANDOM(float, n * n, 2);
  TIME(relax(n, a, b, c), 2.0 * n * n * n, 16.0 * n * n);
  print_hash(c, sizeof *c * n * n);
}
