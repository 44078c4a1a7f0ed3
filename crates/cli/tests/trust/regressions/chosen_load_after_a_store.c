// heddle --force cc -O2 -march=x86-64 -w -gline-tables-only FILE -lm
// A load that chooses between two arrays was moved ahead of a store to one of them.
#define T double
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel11508550(int n, int m, T *restrict a0, T *restrict a1, T *restrict a2, T *restrict a3, T *restrict a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (int i = 0; i < n; i++) {
a0[i + 0] += (blend(a1[i * m + 0], a1[i * m + 0]) / (1 + (T)fabs((T)m)));
if ((T)(a1[i * m + 0] * a3[(i > 0 ? i - 1 : 0) * 3 + 2] + a4[((long)i + -2) + 0]) < a0[((i + 1) % n) + 0]) {
if ((T)(a0[((long)i + 2) + 0] * a4[(i + 1 < n ? i + 1 : n - 1) + 0] + a4[((long)i + 1) + 0]) <= a2[(n - 1 - (long)i) * 8 + 0]) {
T v1 = a4[(i + 1 < n ? i + 1 : n - 1) + 0];
if (v1 != 0) v1 = ((a3[i * 3 + 0] / (1 + (T)fabs(a3[(i > 0 ? i - 1 : 0) * 3 + 0]))) + a3[((i + 1) % n) * 3 + 1]) / v1;
}
T v2 = a4[i + 0];
if (v2 != 0) v2 = (((T)i / (1 + (T)fabs((T)i))) + a3[((i + 1) % n) * 3 + 2]) / v2;
}
a0[i + 0] = (T)floor(((T)(a4[(i + 1 < n ? i + 1 : n - 1) + 0] + a4[i + 0]) > a2[(n - 1 - (long)i) * 8 + 0] ? a2[(n - 1 - (long)i) * 8 + 6] : a0[i + 0]) * 3);
sum += a0[((long)i + 1) * 1];
{ T v = (((a3[i * 3 + 0] != 0 ? a3[((long)i + -1) * 3 + 2] : a2[(n - 1 - (long)((i + 1) % n)) * 8 + 4]) <= a0[(i + 1 < n ? i + 1 : n - 1) + 0] ? a0[i + 0] : a0[i + 0]) / (1 + (T)fabs(a2[(n - 1 - (long)((i + 1) % n)) * 8 + 1]))); sum += v - last; last = v; }
}
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents11508550(long n, long m, long *first, long *end) {
  first[0] = (0) * 1, end[0] = (n + 2) * 1;
  first[1] = (0 * m) * 1, end[1] = ((n - 1 + 0) * m + 1) * 1;
  first[2] = (0) * 8, end[2] = (n - -1) * 8;
  first[3] = (-2) * 3, end[3] = (n + 2) * 3;
  first[4] = (-2) * 1, end[4] = (n + 1) * 1;
}
struct Kernel kernels[] = {
{kernel11508550, extents11508550, 0},
};
#include "driver.c"
