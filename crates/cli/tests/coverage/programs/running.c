// Running indices, and checks of data.
#include "harness.h"
#include <assert.h>
#include <math.h>
#include <sys/mman.h>

KERNEL long condensed(long n, long depth, double *out, const double *x) {
  long at = 0;
  for (long i = 0; i < n; i++) // fast
    for (long j = i + 1; j < n; j++) {
      double sum = 0;
      for (long k = 0; k < depth; k++) sum += x[i * depth + k] * x[j * depth + k];
      out[at++] = sum;
    }
  return at;
}

KERNEL void packed_update(int n, int depth, double *packed, const double *x) {
  for (int k = 0; k < depth; k++) { // fast
    double *next = packed;
    for (int i = 0; i < n; i++)
      for (int j = 0; j <= i; j++) *next++ += x[k * n + i] * x[k * n + j];
  }
}

#define LOWER(i, j) packed[(i) * ((i) + 1) / 2 + (j)]

KERNEL void packed_factors(int n, double *packed) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < i; j++) {
      double sum = LOWER(i, j);
      for (int k = 0; k < j; k++) sum -= LOWER(i, k) * LOWER(j, k);
      LOWER(i, j) = sum / (LOWER(j, j) + n);
    }
}

KERNEL void packed_rows_overlap(int n, int extra, double *packed, const double *x) {
  for (int i = 0; i < n; i++) // original
    for (int j = 0; j <= i + extra; j++) LOWER(i, j) = LOWER(i, j) * x[j] + x[i];
}

KERNEL int polyphase(int length, int taps, int down, int up, float *out, const float *in, const float *bank) {
  int made = 0, at = 0, phase = 0;
  while (at < length) { // fast
    float sum = 0;
    for (int k = 0; k < taps; k++) sum += bank[phase * taps + k] * in[at + k];
    out[made++] = sum;
    at += down / up, phase += down % up;
    if (phase >= up) phase -= up, at++;
  }
  return 1000 * made + phase;
}

KERNEL void two_lags(int lags, int length, float *out, const float *x, const float *y) {
  for (int i = 0; i < lags - 1; i += 2) { // fast
    float even = y[i], odd, first = 0, second = 0;
    int k;
    for (k = 0; k < length - 1; k += 2) {
      odd = y[i + k + 1], first += x[k] * even, second += x[k] * odd;
      even = y[i + k + 2], first += x[k + 1] * odd, second += x[k + 1] * even;
    }
    if (k < length) first += x[k] * even, second += x[k] * y[i + k + 1];
    out[i] = first, out[i + 1] = second;
  }
}

#define SWAPPED(row, x) (*(uint8_t *)((uintptr_t)((row) + (x)) ^ 3))
#define FILTER_ROW                                                              \
  for (int x = 0; x < w; x++) {                                                 \
    unsigned sum = 0;                                                           \
    for (int u = 0; u < side; u++)                                              \
      for (int v = 0; v < side; v++) sum += SWAPPED(in + (y + u) * pitch, x + v) * (u + 2 * v); \
    SWAPPED(out + y * pitch, x) = sum;                                          \
  }

KERNEL void swapped_bytes(int w, int h, int pitch, int side, uint8_t *out, const uint8_t *in) {
  for (int y = 0; y < h; y++) // fast
    FILTER_ROW
}

KERNEL void rows_within_words(int w, int h, int pitch, int side, uint8_t *out, const uint8_t *in) {
  for (int y = 0; y < h; y++) // original
    FILTER_ROW
}

#define SOLVE_COLUMN                                                  \
  for (int i = 0; i < n; i++) {                                       \
    if (l[i * n + i] == 0) return i;                                  \
    double x = b[c * n + i] /= l[i * n + i] + n;                      \
    for (int r = i + 1; r < n; r++) b[c * n + r] -= x * l[i * n + r]; \
  }

KERNEL int tests_its_input(int n, int columns, double *b, const double *l) {
  for (int c = 0; c < columns; c++) // fast
    SOLVE_COLUMN
  return -1;
}

KERNEL int input_fails(int n, int columns, double *b, const double *l) {
  for (int c = 0; c < columns; c++) // original
    SOLVE_COLUMN
  return -1;
}

KERNEL void asserts_on_input(int n, double *c, const double *a, const double *scales) {
  for (int i = 0; i < n; i++) { // fast
    assert(scales[i] > 0);
    for (int j = 0; j < n; j++) c[j * n + i] = a[i * n + j] / scales[i];
  }
}

KERNEL int stops_at_a_mark(int most, int n, double *restrict c, const double *restrict marks) {
  for (int i = 0; i < most; i++) { // original
    if (marks[i] < 0) return i;
    for (int j = 0; j < n; j++) c[j * most + i] += marks[i];
  }
  return -1;
}

KERNEL int tests_its_pivots(int n, double *a) {
  for (int k = 0; k < n; k++) { // rejected: data decides
    if (!(a[k * n + k] + n > 0)) return k;
    for (int i = k + 1; i < n; i++) // fast
      for (int j = k + 1; j < n; j++) a[j * n + i] -= a[i * n + k] * a[k * n + j] / n;
  }
  return -1;
}

KERNEL int pivot_within_a_row(int n, int pivot, double least, double *a) {
  double carried = 0;
  for (int j = 0; j < n; j++) { // fast and original
    double sum = 0;
    for (int k = 0; k < n; k++) sum += a[k * n + j] * a[k * n + j];
    if (j == pivot) {
      if (sum + carried < least) return j + (int)carried;
      sum = -sum;
    }
    carried += sum;
    a[j] = sum;
  }
  return -(int)carried;
}

int main(void) {
  enum { PAGE = 1 << 16 };
  char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double *end = (double *)(pages + PAGE);
  mprotect(end, PAGE, PROT_NONE);
  end[-2] = 1, end[-1] = -1;
  fill();
  RUN(J[0] = condensed(N, K, C, A));
  RUN(packed_update(N, K, C, A));
  RUN(packed_factors(N, C));
  RUN(packed_rows_overlap(N, K / 19, C, A));
  RUN(J[0] = polyphase(20 * N, K, N, M, F, G, H));
  RUN(J[0] = polyphase(20 * N, K, K, M, F, G, H));
  RUN(two_lags(N, K, F, G, H));
  RUN(two_lags(N, K + 1, F, G, H));
  RUN(swapped_bytes(N, M, N + 7, K / 6, (uint8_t *)L, (uint8_t *)J));
  RUN(rows_within_words(N, M, N + 8, K / 6, (uint8_t *)L, (uint8_t *)J));
  RUN(J[0] = tests_its_input(N, M, C, A));
  RUN((A[K * N + K] = 0, J[0] = input_fails(N, M, C, A)));
  RUN(asserts_on_input(N, C, A, B));
  RUN(J[0] = stops_at_a_mark(M, N, C, end - 5));
  RUN(J[0] = tests_its_pivots(N, C));
  int pivots[] = {0, 1, N / 2, N - 1, N, -1};
  for (int at = 0; at < 12; at++) RUN(J[0] = pivot_within_a_row(N, pivots[at / 2], at % 2 ? 1e30 : 0, C));
}
