// heddle --force --no-dispatch cc -O3 -march=x86-64 -w -gline-tables-only -fno-strict-aliasing FILE -lm
// A comparison signalled on the NaN of a division that the source skips.
#define T float
#define RANDOM_ELEMENT ((T)(next() % 4001) / 1000 - 2)
#include "prelude.h"
CALLED void kernel10512697(int n, int m, T *a0, T *a1, T *a2, T *a3, T *a4, const int *p, struct Record *s, T *results) {
T sum = 0, best = 0, last = 1;
int where = -1, count = 0;
for (long i = 0; i < n; i++) {
T v1 = (T)(a2[((0) * n + i) + 0] * a4[(i * m + (m - 1)) * 4 + 0] + a3[((0) * n + ((long)i + -2)) + 0]), v2 = blend((a2[((0) * n + i) + 0] / (1 + (T)fabs(a2[((0) * n + i) + 0]))), a4[(((long)i + -2) * m + (0)) * 4 + 0]);
rotate(&v1, &v2);
v2 = (T)((T)(a3[((0) * n + ((long)i + -1)) + 0] - v1) - a0[((m - 1) * n + i) + 0]);
T v3 = (T)((T)2 - a4[(((i + 1) % n) * m + (0)) * 4 + 1]);
for (int j = m - 2; j >= 0; j--) if ((v3 = v3 / 2 + (T)(v2 - v3)), 1) {
if ((v2 / (1 + (T)fabs(v2))) > v1) {
T v4 = (T)floor((p[i] & 2 ? (T)(v1 * a3[((j + 1) * n + ((long)i + -2)) + 0]) : v3) * 3);
T v5 = (T)((log((T)(v4 - a0[((j + 1) * n + ((long)i + -1)) + 0])) > 0 ? (T)1 : v4) - (T)(v1 * a1[(i * m + (j + 1)) * 4 + 3]));
}
else {
if ((v3 / (1 + (T)fabs(a2[((j + 1) * n + i) + 0]))) < (T)m) {
a0[((j + 1) * n + (i + 1 < n ? i + 1 : n - 1)) + 0] = (T)(((T)(v1 - a2[((j + 1) * n + i) + 0]) <= v3 ? v2 : v1) * a2[((j + 1) * n + i) + 0] + a1[(i * m + (j + 1)) * 4 + 2]);
a2[((j) * n + i) + 0] = (T)((log(v1) > 0 ? (T)1 : (T)i) * v1);
v3 = ((T)(a2[((j) * n + i) + 0] - v2) / (1 + (T)fabs(v3)));
}
v1 += (T)((T)(a0[((j) * n + i) + 0] - a0[((j) * n + i) + 0]) - v3);
T v6 = ((T)((v1 / (1 + (T)fabs(a3[((j + 1) * n + ((long)i + -1)) + 0]))) * a4[(((long)i + 2) * m + (j + 1)) * 4 + 1]) / (1 + (T)fabs(((T)i / (1 + (T)fabs(v1))))));
}
}
if ((T)(a1[(i * m + (0)) * 4 + 3] * a1[((v3 > 1 ? (long)i + 0 : (long)i) * m + (0)) * 4 + 2]) <= (T)p[i]) {
if ((T)(a1[(i * m + (m - 1)) * 4 + 2] - v1) < v1) {
T v7 = (T)(a1[(i * m + (0)) * 4 + 1] + (T)m);
for (int j = 0; j < m && v7 < 3; j++) if ((v7 = v7 / 2 + (a0[((j) * n + i) + 0] / (1 + (T)fabs((T)i)))), 1) {
T v8 = ((T)((T)(v7 * a1[(((i + 1) % n) * m + (j)) * 4 + 0]) - a4[(i * m + (j)) * 4 + 0]) / (1 + (T)fabs((T)(a1[(((long)i + -1) * m + (j)) * 4 + 3] + a2[((j) * n + ((i + 1) % n)) + 0]))));
a2[((j) * n + (v8 > 1 ? (long)i + 0 : (long)i)) + 0] = ((T)(v8 - a4[((v8 > 1 ? (long)i + 0 : (long)i) * m + (j)) * 4 + 0]) / (1 + (T)fabs(a4[(i * m + (j)) * 4 + 1])));
T v9 = blend(v3, v1), v10 = (T)((T)(v7 + a2[((j) * n + i) + 0]) + a2[((j) * n + ((long)i + -1)) + 0]);
rotate(&v9, &v10);
}
}
else {
T v11 = (T)(v2 * a4[(i * m + (0)) * 4 + 2]), v12 = ((T)(a3[((0) * n + ((i + 1) % n)) + 0] * v3) / (1 + (T)fabs(a4[(((long)i + 1) * m + (0)) * 4 + 0])));
for (int k = 0; k < m; k++) shared_row[k] = v11 * k;
v12 += weigh(shared_row, m);
}
}
T v13 = (T)sqrt(fabs(v1));
for (int j = 0; j < m; j++) if ((v13 = v13 / 2 + (a0[((j) * n + i) + 0] / (1 + (T)fabs(v1)))), 1) {
T v14 = (a3[((j) * n + (i > 0 ? i - 1 : 0)) + 0] / (1 + (T)fabs(v2))), v15 = (T)((T)(v13 * v2 + a2[((j) * n + i) + 0]) * (T)i + v1);
rotate(&v14, &v15);
T v16 = (T)(((a0[((j) * n + i) + 0] / (1 + (T)fabs(v13))) / (1 + (T)fabs(a2[((j) * n + ((long)i + -2)) + 0]))) * (T)(a3[((j) * n + ((long)i + 2)) + 0] * a2[((j) * n + i) + 0] + a4[((i + 1 < n ? i + 1 : n - 1) * m + (j)) * 4 + 1]));
}
a1[(i * m + (0)) * 4 + 3] = blend((T)(v3 * v13 + a2[((0) * n + i) + 0]), v2);
T v17 = (T)((exp((T)(a2[((m - 1) * n + (i > 0 ? i - 1 : 0)) + 0] * v1) * 400) > 2 ? (T)1 : a0[((0) * n + ((i + 1) % n)) + 0]) + (v2 / (1 + (T)fabs(a1[(i * m + (m - 1)) * 4 + 3]))));
a1[(i * m + (0)) * 4 + 0] += blend(blend(a2[((0) * n + (v17 > 1 ? (long)i + 0 : (long)i)) + 0], a4[(i * m + (m - 1)) * 4 + 2]), v2);
a1[(i * m + (0)) * 4 + 1] = (T)((T)(v17 - v1) - v17);
a1[(i * m + (0)) * 4 + 2] = (T)((T)sqrt(fabs((T)i)) + a1[(i * m + (0)) * 4 + 1]);
a1[(i * m + (0)) * 4 + 3] += (T)((T)((T)p[i] - v13) - a3[((0) * n + ((long)i + -1)) + 0]);
{ T v = (a4[((i + 1 < n ? i + 1 : n - 1) * m + (0)) * 4 + 2] != 0 ? (a4[(i * m + (0)) * 4 + 1] / (1 + (T)fabs(a3[((0) * n + (i > 0 ? i - 1 : 0)) + 0]))) : v17); if (v >= best) best = v, where = i; }
s->total += ((T)(v1 * a2[((0) * n + i) + 0] + a3[((0) * n + ((long)i + 2)) + 0]) / (1 + (T)fabs(v13)));
}
results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;
}
static void extents10512697(long n, long m, long *first, long *end) {
  first[0] = (-1) * 1, end[0] = (n * m + 0) * 1;
  first[1] = (-1 * m) * 4, end[1] = ((n + 0) * m) * 4;
  first[2] = (-2) * 1, end[2] = (n * m + 0) * 1;
  first[3] = (-2) * 1, end[3] = (n * m + 2) * 1;
  first[4] = (-2 * m) * 4, end[4] = ((n + 2) * m) * 4;
}
struct Kernel kernels[] = {
{kernel10512697, extents10512697, 1},
};
#include "driver.c"
