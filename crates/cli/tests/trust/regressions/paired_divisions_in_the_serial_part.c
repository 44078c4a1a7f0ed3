// heddle --force --no-dispatch cc -O3 -march=x86-64 -w -gline-tables-only -fwrapv -flto -fuse-ld=lld FILE -lm
// LLVM paired two divisions of floats, and the idle half of the register raised a flag.
#define T float
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel11506797(int n, int m, T *restrict a0, T *restrict a1, T *restrict a2, T *restrict a3, T *restrict a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (size_t i = 0; i < n; i++) {
T v1 = (T)(a2[((0) * n + (i + 1 < n ? i + 1 : n - 1)) + 0] * a4[((long)i + 2) * 2 + 1]), v2 = (T)((T)((T)i - a2[((m - 1) * n + ((long)i + -2)) + 0]) + a0[(i > 0 ? i - 1 : 0) + 0]);
rotate(&v1, &v2);
a1[((0) * n + i) * 5 + 1] = (T)((T)(v1 - v2) - a3[i * 8 + 4]);
T v3 = (T)(((n & 1 ? v2 : a1[((0) * n + i) * 5 + 4]) / (1 + (T)fabs(a4[i * 2 + 1]))) * (a4[((long)i + 1) * 2 + 1] / (1 + (T)fabs(v2))) + a1[((m - 1) * n + i) * 5 + 2]);
a0[i + 0] += (T)((T)(v1 * a2[((0) * n + i) + 0] + a2[((0) * n + ((long)i + 1)) + 0]) * a2[((m - 1) * n + ((long)i + 1)) + 0]);
v3 -= (T)((T)(v3 * a4[i * 2 + 0] + a1[((m - 1) * n + i) * 5 + 0]) * a3[i * 8 + 3]);
a0[((i + 1) % n) + 0] = (T)((T)(a0[i + 0] * v1) - a1[((m - 1) * n + i) * 5 + 4]);
{ T v = (T)((T)(v3 - v1) * v1); sum += v - last; last = v; }
}
for (int k = 0; k < n; k++) a0[k] = a2[k] / 3 + (a0[k] - 1) / 5;
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents11506797(long n, long m, long *first, long *end) {
  first[0] = (0) * 1, end[0] = (n + 0) * 1;
  first[1] = (0) * 5, end[1] = (n * m + 0) * 5;
  first[2] = (-2) * 1, end[2] = (n * m + 2) * 1;
  first[3] = (0) * 8, end[3] = (n + 0) * 8;
  first[4] = (0) * 2, end[4] = (n + 2) * 2;
}
struct Kernel kernels[] = {
{kernel11506797, extents11506797, 0},
};
#include "driver.c"
