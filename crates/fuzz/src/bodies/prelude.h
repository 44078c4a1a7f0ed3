#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ARRAYS = 5, RESULTS = 8, LONGEST_ROW = 16 };

struct Record {
  int n, m;
  T *a0, *a1;
  T total, best;
};

struct Kernel {
  void (*run)(int, int, T *, T *, T *, T *, T *, const int *, struct Record *, T *);
  void (*extents)(long, long, long *, long *);
  int may_overlap;
};

static T shared_row[LONGEST_ROW], shared_value;

#define CALLED __attribute__((noinline)) static
CALLED T blend(T x, T y) { return x > y ? x - y : x + y * 2; }
CALLED void rotate(T *x, T *y) {
  T first = *x;
  *x = *x - *y, *y = first + *y / 2;
}
CALLED T weigh(const T *x, int count) {
  T total = 0;
  for (int k = 0; k < count; k++) total = total / 2 + x[k];
  return total;
}
