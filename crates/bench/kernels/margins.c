// Two passes over one matrix: weighted sums of its rows, then of its columns.
// family: bandwidth
// size: 4000
#include "kernel.h"

KERNEL void margins(int n, const double *a, const double *weight, double *rows, double *columns) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) rows[i] += a[i * n + j] * weight[j];
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) columns[j] += a[i * n + j] * weight[i];
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  double *a = matrix(n, n), *weight = matrix(n, 1), *sums = matrix(2, n);
  TIME(margins(n, a, weight, sums, sums + n), 4.0 * n * n, 8.0 * n * n);
  print_hash(sums, sizeof *sums * 2 * n);
}
