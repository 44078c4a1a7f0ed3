// Conditional updates of static globals, with no annotation. Only `main` leads to them.
// family: privacy
// size: 4096
#include "kernel.h"

enum { ROUNDS = 50000 };

static long count, sum;

KERNEL static void tally(int n, const int *values, int low, int high) {
  for (int i = 0; i < n; i++)
    if (values[i] >= low && values[i] < high) count++, sum += values[i];
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int *values = RANDOM(int, n, 1000);
  TIME(for (int round = 0; round < ROUNDS; round++) tally(n, values, round % 500, 500 + round % 499),
       0, 0);
  long results[] = {count, sum};
  print_hash(results, sizeof results);
}
