// A conditional sum into an exported global that is annotated as private to one thread.
// family: privacy
// size: 4096
#include "kernel.h"

#if __has_include(<heddle.h>)
#include <heddle.h>
#else
#define HEDDLE_THREAD_PRIVATE
#endif

enum { ROUNDS = 50000 };

HEDDLE_THREAD_PRIVATE long excess;

KERNEL void add_excess(int n, const int *values, int limit) {
  for (int i = 0; i < n; i++)
    if (values[i] > limit) excess += values[i] - limit;
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int *values = RANDOM(int, n, 1000);
  TIME(for (int round = 0; round < ROUNDS; round++) add_excess(n, values, round % 1000), 0, 0);
  print_hash(&excess, sizeof excess);
}
