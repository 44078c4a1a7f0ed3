// heddle  cc -O2 -march=native -w -gline-tables-only -fno-unroll-loops FILE -lm
// A division in the serial part ran ahead of its choice.
#define T double
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel10502796(int n, int m, T *restrict a0, T *restrict a1, T *restrict a2, T *restrict a3, T *restrict a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (int i = 0; i < n; i++) {
T v1 = (T)(a4[i * m * 3 + 0] - a4[((long)i + 1) * m * 3 + 2]), v2 = (T)((a0[i + 0] / (1 + (T)fabs(a3[i * 3 + 2]))) + a4[i * m * 3 + 2]);
rotate(&v1, &v2);
T v3 = (T)(a4[i * m * 3 + 0] * v2 + v2), v4 = (((T)m + (log(m - 3.0) > 0)) / (1 + (T)fabs(a3[(i > 0 ? i - 1 : 0) * 3 + 1])));
shared_value = v3, rotate(&shared_value, &v4);
T v5 = a4[i * m * 3 + 0];
if (v5 != 0) v5 = ((T)((T)2 * v1) + a3[i * 3 + 0]) / v5;
T v6 = (T)((T)((T)(v2 + a0[((long)i + 2) + 0]) + a2[((long)i + 2) + 0]) + (T)(a2[i + 0] * a2[((long)i + 2) + 0] + a4[i * m * 3 + 1]));
T v7 = (T)(a4[i * m * 3 + 0] - v2), v8 = ((T)(a0[i + 0] - v2) / (1 + (T)fabs(a2[(v6 > 1 ? (long)i + 0 : (long)i) + 0])));
shared_value = v7, rotate(&shared_value, &v8);
v7 = (T)((T)(v2 + v5) - a4[((i + 1) % n) * m * 3 + 0]);
a0[i + 0] = (T)((T)(v7 + v2) - a3[i * 3 + 0]);
sum += a0[((long)i + 1) * 1];
}
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10502796(long n, long m, long *first, long *end) {
  first[0] = (0) * 1, end[0] = (n + 2) * 1;
  first[1] = (0) * 4, end[1] = (n) * 4;
  first[2] = (0) * 1, end[2] = (n + 2) * 1;
  first[3] = (0) * 3, end[3] = (n + 0) * 3;
  first[4] = (0 * m) * 3, end[4] = ((n - 1 + 1) * m + 1) * 3;
}
struct Kernel kernels[] = {
{kernel10502796, extents10502796, 0},
};
#include "driver.c"
