// Diffusion in a cube, with one buffer for even steps and one for odd.
// family: stencils
// size: 180
#include "kernel.h"

KERNEL void diffuse(int steps, int n, double u[2][n][n][n]) {
  for (int t = 0; t < steps; t++)
    for (int z = 1; z < n - 1; z++)
      for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
          u[(t + 1) % 2][z][y][x] =
              0.4 * u[t % 2][z][y][x] +
              0.1 * (u[t % 2][z - 1][y][x] + u[t % 2][z + 1][y][x] + u[t % 2][z][y - 1][x] +
                     u[t % 2][z][y + 1][x] + u[t % 2][z][y][x - 1] + u[t % 2][z][y][x + 1]);
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int steps = 40;
  size_t cells = (size_t)n * n * n;
  void *u = matrix(2, cells);
  TIME(diffuse(steps, n, u), 8.0 * steps * cells, 32.0 * cells);
  print_hash(u, sizeof(double) * 2 * cells);
}
