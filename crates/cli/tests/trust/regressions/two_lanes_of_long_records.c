// heddle --force --no-dispatch cc -O2 -march=x86-64 -w -gline-tables-only FILE -lm
// Two lanes of records with four fields read past the last field that the source does.
#define T double
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel10520168(int n, int m, T *a0, T *a1, T *a2, T *a3, T *a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (int i = 1; i < s->n; i += 2) {
T v1 = (T)(s->a1[p[2 * i + 1] * 8 + 2] * a3[((0) * n + (i + 1 < n ? i + 1 : n - 1)) + 0]), v2 = (T)((T)(s->a1[p[2 * i + 1] * 8 + 3] + a4[(i * s->m + (m - 1)) * 9 + 3]) * a4[(((i + 1) % n) * s->m + (m - 1)) * 9 + 1] + a4[(i * s->m + (m - 1)) * 9 + 8]);
rotate(&v1, &v2);
T v3 = (T)(v2 * a4[(i * s->m + (0)) * 9 + 2] + v2);
for (int j = 0; j < p[i] % m; j++) if ((v3 = v3 / 2 + (T)((T)p[i] * a4[(i * s->m + (j)) * 9 + 2] + v2)), 1) {
if ((T)(v2 + a2[((j)) * 3 + 1]) < s->a1[p[2 * i] * 8 + 3]) continue;
}
s->a0[p[2 * i] * 5 + 1] += (T)(((T)p[i] / (1 + (T)fabs(a4[(((long)i + 2) * s->m + (0)) * 9 + 2]))) - a3[((0) * n + ((i + 1) % n)) + 0]);
{ T v = (T)((T)(a2[((0)) * 3 + 0] - v3) + a3[((0) * n + i) + 0]); sum += v - last; last = v; }
{ T v = (T)((v3 / (1 + (T)fabs(s->a1[p[i] * 8 + 2]))) * a3[((m - 1) * n + (i + 1 < n ? i + 1 : n - 1)) + 0] + v1); sum += v - last; last = v; }
}
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10520168(long n, long m, long *first, long *end) {
  first[0] = (0) * 5, end[0] = (n) * 5;
  first[1] = (0) * 8, end[1] = (n) * 8;
  first[2] = (0) * 3, end[2] = (m) * 3;
  first[3] = (0) * 1, end[3] = (n * m + 1) * 1;
  first[4] = (-2 * m) * 9, end[4] = ((n + 2) * m) * 9;
}
struct Kernel kernels[] = {
{kernel10520168, extents10520168, 1},
};
#include "driver.c"
