// heddle --force --no-dispatch cc -O3 -march=x86-64 -w -gline-tables-only -fno-strict-aliasing -fwrapv FILE -lm
// A group that gave up left the errno of a logarithm of stale data.
#define T float
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel10530247(int n, int m, T *a0, T *a1, T *a2, T *a3, T *a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (int i = 1; i < n; i += 2) {
T v1 = (T)(a2[i * 8 + 6] * a1[(i + 1 < n ? i + 1 : n - 1) + 0]), v2 = ((T)(a1[((long)i + -2) + 0] + a1[i + 0]) < a3[i + 0] ? (T)(a3[((long)i + 1) + 0] - a4[p[2 * i] + 0]) : a4[p[2 * i + 1] + 0]);
rotate(&v1, &v2);
if ((T)(a2[i * 8 + 2] * a2[i * 8 + 7] + v2) > a1[i + 0]) {
T v3 = a4[p[i] + 0];
if (v3 != 0) v3 = ((T)sqrt(fabs(a1[i + 0])) + a3[i + 0]) / v3;
v3 += (T)((a2[((long)i + 1) * 8 + 0] / (1 + (T)fabs(a2[((long)i + 2) * 8 + 4]))) - a2[((long)i + 2) * 8 + 4]);
}
else {
T v4 = (T)(a2[i * 8 + 2] + (T)i), v5 = (T)((a2[i * 8 + 2] / (1 + (T)fabs(a1[i + 0]))) - a3[i + 0]);
shared_value = v4, rotate(&shared_value, &v5);
v4 += blend((T)((T)i * v2), a3[(v5 > 1 ? (long)i + 2 : (long)i) + 0]);
T v6 = (T)((T)((T)(v5 + a4[p[2 * i + 1] + 0]) * a3[i + 0]) - (a2[i * 8 + 7] / (1 + (T)fabs(v1))));
}
a0[p[i] + 0] = (log(blend(v2, a1[(v2 > 1 ? (long)i + 0 : (long)i) + 0])) > 0 ? (T)1 : a2[(i + 1 < n ? i + 1 : n - 1) * 8 + 6]);
}
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10530247(long n, long m, long *first, long *end) {
  first[0] = (0) * 1, end[0] = (n) * 1;
  first[1] = (-2) * 1, end[1] = (n + 0) * 1;
  first[2] = (0) * 8, end[2] = (n + 2) * 8;
  first[3] = (0) * 1, end[3] = (n + 2) * 1;
  first[4] = (0) * 1, end[4] = (n) * 1;
}
struct Kernel kernels[] = {
{kernel10530247, extents10530247, 1},
};
#include "driver.c"
