// heddle --force cc -O3 -march=native -w -gline-tables-only -fno-strict-aliasing -flto -fuse-ld=lld FILE -lm
// The checker refused lanes for a load that is never made.
#define T float
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel10513068(int n, int m, T *a0, T *a1, T *a2, T *a3, T *a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (size_t i = 0; i < n; i++) {
T v1 = (T)pow(fabs(a0[i + 0]), 0.7), v2 = (T)((T)(a0[i + 0] + a3[i + 0]) * a3[i + 0]);
rotate(&v1, &v2);
a0[((long)i + -2) + 0] += (T)((T)(a3[i + 0] - a4[(n - 1 - (long)(v2 > 1 ? (long)i + -2 : (long)i)) * 8 + 0]) + a1[(n - 1 - (long)((long)i + -2)) + 0]);
{ T v = ((T)(a2[(v2 > 1 ? (long)i + 0 : (long)i) + 0] - a0[i + 0]) <= v1 ? (T)(v1 - a4[(n - 1 - (long)((long)i + -1)) * 8 + 6]) : (T)m); sum += v - last; last = v; }
}
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10513068(long n, long m, long *first, long *end) {
  first[0] = (-2) * 1, end[0] = (n + 0) * 1;
  first[1] = (0) * 1, end[1] = (n - -2) * 1;
  first[2] = (-2) * 1, end[2] = (n + 0) * 1;
  first[3] = (0) * 1, end[3] = (n + 0) * 1;
  first[4] = (0) * 8, end[4] = (n - -2) * 8;
}
struct Kernel kernels[] = {
{kernel10513068, extents10513068, 1},
};
#include "driver.c"
