// Diffusion along a line, with swapped buffers.
// family: stencils
// size: 4000000
#include "kernel.h"

KERNEL void diffuse(int steps, int n, double *u, double *next) {
  for (int step = 0; step < steps; step++) {
    for (int x = 1; x < n - 1; x++) next[x] = 0.5 * u[x] + 0.25 * (u[x - 1] + u[x + 1]);
    double *old = u;
    u = next;
    next = old;
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int steps = 100;
  double *u = matrix(n, 1), *next = matrix(n, 1);
  TIME(diffuse(steps, n, u, next), 4.0 * steps * n, 32.0 * n);
  print_hash(u, sizeof *u * n);
}
