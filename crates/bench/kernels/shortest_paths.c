// All shortest paths in place; row and column k block the rest of step k.
// family: min-plus
// size: 900
// precision: single
#include "kernel.h"

KERNEL void close_paths(int n, int *distance) {
  for (int k = 0; k < n; k++)
    for (int from = 0; from < n; from++)
      for (int to = 0; to < n; to++) {
        int through = distance[from * n + k] + distance[k * n + to];
        int direct = distance[from * n + to];
        distance[from * n + to] = through < direct ? through : direct;
      }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int *distance = RANDOM(int, n * n, 100000);
  TIME(close_paths(n, distance), 2.0 * n * n * n, 8.0 * n * n);
  print_hash(distance, sizeof *distance * n * n);
}
