// Gauss-Seidel sweeps for Poisson's equation.
// family: wavefronts
// size: 1500
#include "kernel.h"

KERNEL void sweep(int sweeps, int n, double u[n][n], double source[n][n]) {
  for (int s = 0; s < sweeps; s++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        u[y][x] = 0.25 * (u[y - 1][x] + u[y][x - 1] + u[y][x + 1] + u[y + 1][x] - source[y][x]);
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int sweeps = 30;
  void *u = matrix(n, n), *source = matrix(n, n);
  TIME(sweep(sweeps, n, u, source), 5.0 * sweeps * n * n, 24.0 * n * n);
  print_hash(u, sizeof(double) * n * n);
}
