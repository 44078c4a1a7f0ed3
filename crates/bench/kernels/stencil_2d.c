// The wave equation on a plane: two fields that leap over each other.
// family: stencils
// size: 2000
#include "kernel.h"

KERNEL void propagate(int steps, int n, double height[n][n], double speed[n][n]) {
  for (int step = 0; step < steps; step++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        speed[y][x] += 0.1 * (height[y - 1][x] + height[y + 1][x] + height[y][x - 1] +
                              height[y][x + 1] - 4 * height[y][x]);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) height[y][x] += 0.5 * speed[y][x];
  }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int steps = 60;
  void *height = matrix(n, n), *speed = matrix(n, n);
  TIME(propagate(steps, n, height, speed), 9.0 * steps * n * n, 32.0 * n * n);
  print_hash(height, sizeof(double) * n * n);
}
