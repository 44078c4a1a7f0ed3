// Dynamic time warping of two series.
// family: wavefronts
// size: 4000
// precision: single
#include "kernel.h"

static float least(float a, float b) { return a < b ? a : b; }

KERNEL void warp(int n, const float *p, const float *q, float cost[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      cost[i][j] = __builtin_fabsf(p[i] - q[j]) +
                   least(least(cost[i - 1][j - 1], cost[i - 1][j]), cost[i][j - 1]);
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  float *p = RANDOM(float, n, 1), *q = RANDOM(float, n, 1);
  void *cost = RANDOM(float, n * n, 1);
  TIME(warp(n, p, q, cost), 5.0 * n * n, 4.0 * n * n);
  print_hash(cost, sizeof(float) * n * n);
}
