// heddle --force --no-dispatch cc -O3 -march=x86-64 -w -gline-tables-only -flto -fuse-ld=lld FILE -lm
// The test of an index came before the load that its lagging factor is taken from.
#define T unsigned
#define RANDOM_ELEMENT (next() % 7 ? next() % 8 : next())
#include "prelude.h"
CALLED void kernel10510606(int n, int m, T *a0, T *a1, T *a2, T *a3, T *a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (int i = s->n - 1; i >= 0; i--) {
T v1 = (T)(a2[((p[i] & 1 ? (long)i + 0 : (long)i) * s->m + (m - 1)) + 0] ^ (1 + s->a0[(((long)i + -1) * s->m + (m - 1)) * 9 + 5] % 5)), v2 = (T)((T)(a2[(i * s->m + (m - 1)) + 0] * a4[((long)i + 2) + 0] + (T)i) ^ (1 + a4[((long)i + 1) + 0] % 5));
rotate(&v1, &v2);
T v3 = (T)((T)((T)(a2[(((long)i + -1) * s->m + (0)) + 0] + a3[((m - 1)) * 9 + 0]) + v2) / (1 + (T)(v1 * a4[((long)i + -2) + 0]) % 5));
T v4 = blend(((T)(v3 - a2[(i * s->m + (0)) + 0]) < s->a0[((i + 1 < n ? i + 1 : n - 1) * s->m + (0)) * 9 + 4] ? (T)(v2 + a3[((m - 1)) * 9 + 4]) : s->a0[(i * s->m + (0)) * 9 + 6]), (T)(a4[((i + 1) % n) + 0] / (1 + s->a1[((m - 1) * n + i) + 0] % 5)));
s->a1[((0) * n + i) + 0] = (T)(blend(v2, a2[(((long)i + -1) * s->m + (m - 1)) + 0]) - v4);
{ T v = (T)((T)(a3[((0)) * 9 + 2] - a2[(((i + 1) % n) * s->m + (m - 1)) + 0]) * v1); if (v < s->best) s->best = v; }
}
for (int k = 0; k < n; k++) a0[k] = a4[k] / 3 + (a0[k] - 1) / 5;
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10510606(long n, long m, long *first, long *end) {
  first[0] = (-1 * m) * 9, end[0] = ((n + 0) * m) * 9;
  first[1] = (0) * 1, end[1] = (n * m + 0) * 1;
  first[2] = (-1 * m) * 1, end[2] = ((n + 0) * m) * 1;
  first[3] = (0) * 9, end[3] = (m) * 9;
  first[4] = (-2) * 1, end[4] = (n + 2) * 1;
}
struct Kernel kernels[] = {
{kernel10510606, extents10510606, 1},
};
#include "driver.c"
