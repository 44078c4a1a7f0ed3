// A dynamic program over intervals: the cheapest way to split each in two.
// family: wavefronts
// size: 1300
// precision: single
#include "kernel.h"

KERNEL void split(int n, const int *weight, int cost[n][n]) {
  for (int length = 2; length < n; length++)
    for (int first = 0; first + length < n; first++) {
      int last = first + length, best = 1 << 30;
      for (int cut = first + 1; cut < last; cut++) {
        int both = cost[first][cut] + cost[cut][last];
        if (both < best) best = both;
      }
      cost[first][last] = best + weight[first] + weight[last];
    }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int *weight = RANDOM(int, n, 100);
  void *cost = RANDOM(int, n * n, 100);
  TIME(split(n, weight, cost), 1.0 / 3 * n * n * n, 4.0 * n * n);
  print_hash(cost, sizeof(int) * n * n);
}
