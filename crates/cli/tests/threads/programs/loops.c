// Each line that ends in `// parallel` starts a loop that must be marked. No other may be.
#include <string.h>
#define FOR(i, from, to) for (int i = from; i < to; i++)

float grid[64][64], other[64][64];
__attribute__((const)) float pure(float);
__attribute__((const, convergent)) float shuffle(float);
void opaque(void);

void separate(int n, float *restrict a, const float *b) {
  FOR(i, 0, n) a[i] = pure(b[i]) + b[i + 1]; // parallel
}
void may_overlap(int n, float *a, const float *b) {
  FOR(i, 0, n) a[i] = b[i] + 1;
}
void by_type(unsigned long n, float *a, const int *b) {
  for (unsigned long i = 0; i < n; i++) a[i] = b[b[i]]; // parallel
}
void pointers(float *a, float *end) {
  for (; a != end; a++) *a *= 2; // parallel
}
void halves(int n, float *a) {
  FOR(i, 0, n) a[i] += a[i + n]; // parallel
}
void nearly_halves(int n, float *a) {
  FOR(i, 0, n) a[i] += a[i + n - 1];
}
void shifted(int n, float *a) {
  FOR(i, 0, n) a[i] = a[i + 1] * 2;
}
void unknown_stride(int n, int stride, float *a) {
  FOR(i, 0, n) a[i * stride] += 1;
}
void wraps(int n, float *a) {
  FOR(i, 0, n) a[(unsigned char)i] += 1;
}
void straddles(int n, char *a) {
  FOR(i, 0, n) *(int *)(a + 2 * i) += 1;
}
void histogram(int n, float *restrict bins, const int *which) {
  FOR(i, 0, n) bins[which[i]] += 1;
}
void search(int n, float *a) {
  FOR(i, 0, n) if (a[i]++ < 0) break;
}
void calls(int n, float *restrict a, volatile float *restrict b) {
  FOR(i, 0, n) a[i] += 1, opaque();
  FOR(i, 0, n) a[i] = shuffle(a[i]);
  FOR(i, 0, n) b[i] = 1;
}
void rows(int n, int m, float *a) {
  FOR(i, 0, n) // parallel
    FOR(j, 0, m) a[i * m + j] *= 2; // parallel
}
void columns(int n, int m, float *a) {
  FOR(j, 0, m) // parallel
    FOR(i, 0, n) a[i * m + j] *= 2; // parallel
}
void rows_may_overlap(int n, int m, int stride, float *a) {
  FOR(i, 0, n)
    FOR(j, 0, m) a[i * stride + j] *= 2; // parallel
}
void rows_may_overrun(int n) {
  FOR(i, 0, n)
    FOR(j, 0, n) ((float *)grid)[i * 64 + j] *= 2; // parallel
}
void sweep(void) {
  FOR(i, 1, 64)
    FOR(j, 0, 64) grid[i][j] += grid[i - 1][j] * other[j][i]; // parallel
}
void cube(int n, int m, int l, float (*a)[m][l]) {
  FOR(i, 0, n) // parallel
    FOR(j, 0, m) // parallel
      FOR(k, 0, l) a[i][j][k] *= 2; // parallel
}
void product(int n, float *restrict c, const float *a, const float *b) {
  FOR(i, 0, n) // parallel
    FOR(j, 0, n) // parallel
      FOR(k, 0, n) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
void eliminate(int n, float *a) {
  FOR(k, 0, n)
    FOR(i, k + 1, n) // parallel
      FOR(j, k + 1, n) a[i * n + j] -= a[i * n + k] * a[k * n + j]; // parallel
}
void reused_scratch(int n, float *restrict a, const int *which) {
  FOR(i, 0, n) {
    float scratch[64];
    FOR(j, 0, 64) scratch[j] = a[i] + j; // parallel
    a[i] = scratch[which[i]];
  }
}
void copy_rows(int n, float (*restrict a)[64], float (*restrict b)[65]) {
  FOR(i, 0, n) memcpy(a[i], b[i], sizeof *a); // parallel
  FOR(i, 0, n) memcpy(a[i], b[i], sizeof *b);
}
static inline void add(float *restrict to, const float *restrict from) { *to += *from; }
void restricted_once(int n, float *a, float *b) {
  FOR(i, 0, n) add(a + i, b + i);
}
