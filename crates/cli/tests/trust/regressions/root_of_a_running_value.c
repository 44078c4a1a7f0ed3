// heddle --force cc -O3 -march=x86-64 -w -gline-tables-only -fwrapv FILE -lm
// A root of a running value was taken to be invariant, and ran without its test.
#define T double
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel10523483(int n, int m, T *a0, T *a1, T *a2, T *a3, T *a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (int i = n - 1; i >= 0; i--) {
T v1 = (T)(a0[(i * m + (0)) + 0] - a2[(i * m + (0)) * 8 + 5]), v2 = (T)((T)(a4[((m - 1) * n + i) * 8 + 3] - a2[(i * m + (m - 1)) * 8 + 3]) - a2[(i * m + (0)) * 8 + 2]);
rotate(&v1, &v2);
v1 += (T)((T)sqrt(fabs(v1)) + (T)i);
T v3 = (T)(a4[((0) * n + i) * 8 + 3] + v1);
for (int j = 0; j < m && j <= i; j += 2) if ((v3 = v3 / 2 + (T)(v3 * v2 + v2)), 1) {
T v4 = ((T)(a1[((i + 1 < n ? i + 1 : n - 1) * m + (j)) * 4 + 2] - v3) < v3 ? (log((T)(v1 * a3[((j) * n + ((i + 1) % n)) + 0])) > 0 ? (T)1 : a4[((j) * n + ((long)i + -2)) * 8 + 7]) : (T)(v1 - a0[(i * m + (j)) + 0]));
T v5 = (T)(v2 - v2), v6 = (T)((T)(v4 * a1[(i * m + (j)) * 4 + 0]) * a1[(i * m + (j)) * 4 + 0]);
for (int k = 0; k < m; k++) shared_row[k] = v5 * k;
v6 += weigh(shared_row, m);
}
v3 = (T)((v2 / (1 + (T)fabs(v1))) - v1);
a2[(i * m + (0)) * 8 + 3] += (T)((T)(a2[(((long)i + 2) * m + (m - 1)) * 8 + 5] * a1[(i * m + (0)) * 4 + 3] + a3[((0) * n + i) + 0]) + v3);
T v7 = (T)((T)m + v3);
for (int j = 0; j < m; j++) if ((v7 = v7 / 2 + (T)(a2[(((i + 1) % n) * m + (j)) * 8 + 5] * (T)p[i])), 1) {
a1[(i * m + (j)) * 4 + 0] += blend((T)(a4[((j) * n + i) * 8 + 7] - v3), v1);
a1[(i * m + (j)) * 4 + 1] += ((T)(v7 + v3) < (T)p[i] ? (T)(a2[(i * m + (j)) * 8 + 3] * a2[(i * m + (j)) * 8 + 5] + v2) : v1);
a1[(i * m + (j)) * 4 + 2] += (m > 3 ? (i > 0 ? v3 : (T)2) : a4[((j) * n + ((i + 1) % n)) * 8 + 4]);
a1[(i * m + (j)) * 4 + 3] = (T)(((((T)p[i] / (1 + (T)fabs(a1[(i * m + (j)) * 4 + 3]))) <= v1 || (T)sqrt(3 + (v7)) > v7) ? v7 : v3) * a2[(i * m + (j)) * 8 + 5]);
a2[(i * m + (j)) * 8 + 5] += (T)((T)((T)p[i] * a2[(i * m + (j)) * 8 + 4]) + a3[((j) * n + (i + 1 < n ? i + 1 : n - 1)) + 0]);
}
a0[((v7 > 1 ? (long)i + 0 : (long)i) * m + (0)) + 0] += (T)((a0[(i * m + (m - 1)) + 0] / (1 + (T)fabs(a2[(i * m + (m - 1)) * 8 + 5]))) * v7);
{ T v = (T)((T)(v7 + a3[((0) * n + (i + 1 < n ? i + 1 : n - 1)) + 0]) + v1); best = v > best ? v : best; }
}
for (int k = 0; k < n; k++) a0[k] = a3[k] / 3 + (a0[k] - 1) / 5;
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10523483(long n, long m, long *first, long *end) {
  first[0] = (0 * m) * 1, end[0] = ((n + 0) * m) * 1;
  first[1] = (0 * m) * 4, end[1] = ((n + 0) * m) * 4;
  first[2] = (0 * m) * 8, end[2] = ((n + 2) * m) * 8;
  first[3] = (-2) * 1, end[3] = (n * m + 0) * 1;
  first[4] = (-2) * 8, end[4] = (n * m + 0) * 8;
}
struct Kernel kernels[] = {
{kernel10523483, extents10523483, 1},
};
#include "driver.c"
