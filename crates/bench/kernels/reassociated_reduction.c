// The form x' A y, summed down the columns; the flags allow any order.
// family: reductions
// size: 4000
// flags: -ffast-math
#include "kernel.h"

KERNEL double form(int n, const double *a, const double *x, const double *y) {
  double sum = 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) sum += x[i] * a[i * n + j] * y[j];
  return sum;
}

// Whole numbers add exactly, so every order gives the same bits.
static double *whole_numbers(size_t count) {
  double *values = matrix(count, 1);
  for (size_t at = 0; at < count; at++) values[at] = (int)(values[at] * 16);
  return values;
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = whole_numbers((size_t)n * n), *x = whole_numbers(n), *y = whole_numbers(n), sum;
  TIME(sum = form(n, a, x, y), 3.0 * n * n, 8.0 * n * n);
  print_hash(&sum, sizeof sum);
}
