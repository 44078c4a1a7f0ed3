// Counters, bounds and subscripts.
#include "harness.h"
#include <stddef.h>

KERNEL void counting_down(int n, double a[n][n], double b[n][n]) {
  for (int i = n - 2; i >= 1; i--) // fast
    for (int j = n - 2; j >= 1; j--) a[j][i] = b[i][j] * a[j + 1][i] + a[j][n - 1];
}

KERNEL void down_and_up(int n, double (*v)[40], double (*p)[40]) {
  for (int i = 1; i < n - 1; i++) { // fast
    v[0][i] = 1;
    for (int j = 1; j < n - 1; j++) p[i][j] = 0.5 / (p[i][j - 1] + 1);
    v[n - 1][i] = 1;
    for (int j = n - 2; j >= 1; j--) v[j][i] = p[i][j] * v[j + 1][i];
  }
}

KERNEL void unsigned_down(size_t n, double *x, const double *u) {
  for (size_t i = n; i-- > 0;) { // fast
    for (size_t j = i + 1; j < n; j++) x[i] -= u[i * n + j] * x[j];
    x[i] /= u[i * n + i] + 9;
  }
}

KERNEL void exit_in_the_middle(int n, int m, double *b, const double *a) {
  for (int i = n; i > 0 && i--;) { // fast
    for (int j = 0; j < m; j++) b[i * m + j] /= a[i * n + i] + 9;
    for (int k = 0; k < i; k++)
      for (int j = 0; j < m; j++) b[k * m + j] -= a[k * n + i] * b[i * m + j];
  }
}

KERNEL void empty_at_first(int n, double *b, const double *a) {
  for (int i = 0; i < n; i++) { // fast
    for (int k = 0; k < i; k++)
      for (int j = 0; j < n; j++) b[i * n + j] -= a[i * n + k] * b[k * n + j];
    for (int j = 0; j < n; j++) b[i * n + j] /= a[i * n + i] + 9;
  }
}

typedef struct { int rows, cols; } Shape;

KERNEL void packed_sizes(Shape shape, double *y, const double *a) {
  for (int j = 0; j < shape.cols; j++) // fast
    for (int i = 0; i < shape.rows; i++) y[j] += a[i * shape.cols + j];
}

KERNEL void boundary_word(int n, int64_t *a) {
  for (int t = 0; t < n; t++) { // fast
    a[0] = t;
    for (int i = 1; i < n; i++) a[i] ^= a[i - 1] >> 3;
  }
}

KERNEL void narrow_counters(short n, unsigned char m, float *a, const float *b) {
  for (short i = 0; i < n; i++) // fast
    for (unsigned char j = 0; j < m; j++) a[i * m + j] += b[j * n + i];
}

KERNEL void steps(int h, int w, float *out, const float *in) {
  for (int y = 0; y + 1 < h; y += 2) // fast
    for (int x = 0; x + 1 < w; x += 2) {
      const float *p = in + y * w + x;
      out[y / 2 * (w / 2) + x / 2] = p[0] + p[1] + p[w] + p[w + 1];
    }
}

KERNEL void run_time_step(int h, int w, int s, int k, float *out, const float *in) {
  int oh = (h - k) / s + 1, ow = (w - k) / s + 1;
  for (int y = 0; y < oh; y++) // fast
    for (int x = 0; x < ow; x++) {
      float best = -1;
      for (int i = 0; i < k; i++)
        for (int j = 0; j < k; j++) {
          float v = in[(y * s + i) * w + x * s + j];
          if (v > best) best = v;
        }
      out[y * ow + x] = best;
    }
}

KERNEL void red_black(int n, int sweeps, double *u) {
  for (int t = 0; t < sweeps; t++) // fast
    for (int colour = 0; colour < 2; colour++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
          u[i * n + j] = 0.25 * (u[i * n + j - 1] + u[i * n + j + 1] + u[i * n + j - n] + u[i * n + j + n]);
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

KERNEL void blocked(int n, double *c, const double *a, const double *b) {
  for (int ii = 0; ii < n; ii += 16) // fast
    for (int kk = 0; kk < n; kk += 16)
      for (int i = ii; i < MIN(ii + 16, n); i++)
        for (int j = 0; j < n; j++)
          for (int k = kk; k < MIN(kk + 16, n); k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void banded(int n, int band, double *y, const double *a, const double *x) {
  for (int i = 0; i < n; i++) // fast
    for (int j = MAX(0, i - band); j <= MIN(n - 1, i + band); j++)
      y[i] += a[i * (2 * band + 1) + j - i + band] * x[j];
}

// LLVM turns these bounds into a choice in one place and a shifted maximum in another.
KERNEL void band_with_increments(int n, int m, int below, int above, double *y, int step_y,
                                 const double *a, int lda, const double *x, int step_x) {
  for (int i = 0, iy = 0; i < n; i++, iy += step_y) { // fast
    int first = i > below ? i - below : 0, end = m < i + above + 1 ? m : i + above + 1;
    double sum = 0;
    for (int j = first, jx = first * step_x; j < end; j++, jx += step_x)
      sum += x[jx] * a[i * lda + below - i + j];
    y[iy] += sum;
  }
}

// The guard multiplies addresses here, whose products are far larger than those of sizes.
KERNEL void length_from_pointers(int rows, uint8_t *out, const uint8_t *begin, const uint8_t *end) {
  for (long j = 0; j < end - begin; j++) // fast
    for (long i = 0; i < rows; i++) out[i * (end - begin) + j] += begin[j];
}

KERNEL void pointer_bumping(int n, int m, double *c, const double *a, const double *b) {
  for (const double *row = a; row < a + n * m; row += m) // fast
    for (int j = 0; j < n; j++) {
      const double *p = row, *q = b + j;
      double sum = 0;
      for (int k = m; k--; q += n) sum += *p++ * *q;
      *c++ = sum;
    }
}

KERNEL void running_index(int n, int m, float *out, const float *in) {
  int at = 0;
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < m; j++) out[at++] = in[j * n + i];
}

KERNEL void strided_views(int n, double *c, long rc, long cc, const double *a, long ra, long ca) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * rc + j * cc] += a[i * ra + k * ca] * a[j * ra + k * ca];
}

KERNEL void one_allocation(int n, int m, double *work) {
  double *a = work, *b = a + n * m, *c = b + m * n;
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++)
      for (int k = 0; k < m; k++) c[i * n + j] += a[i * m + k] * b[k * n + j];
}

KERNEL void packed_triangle(int n, double *y, const double *packed, const double *x) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j <= i; j++) y[i] += packed[i * (i + 1) / 2 + j] * x[j];
}

KERNEL void triangle_and_diagonal(int n, double (*a)[40]) {
  for (int i = 0; i < n; i++) { // fast
    for (int j = 0; j <= i; j++) a[i][j] = j * 0.5;
    for (int j = i + 1; j < n; j++) a[i][j] = 0;
    a[i][i] = 1;
  }
}

KERNEL void by_length(int n, int *cost, const int *size) {
  for (int length = 2; length < n; length++) // fast
    for (int i = 1; i < n - length + 1; i++) {
      int j = i + length - 1;
      cost[i * n + j] = 1 << 30;
      for (int k = i; k < j; k++) {
        int q = cost[i * n + k] + cost[(k + 1) * n + j] + size[i - 1] * size[k] * size[j];
        if (q < cost[i * n + j]) cost[i * n + j] = q;
      }
    }
}

KERNEL double results(int n, const double *a, double *rows) {
  double total = 0;
  int i, j = 0;
  for (i = 0; i < n; i++) // fast
    for (j = 0; j < n; j++) total += rows[j] += a[j * n + i];
  return total + i + j;
}

KERNEL void two_passes(int n, const double *a, double *x, double *z, const double *y) {
  for (int i = 0; i < n; i++) // fused
    for (int j = 0; j < n; j++) z[i] += a[i * n + j] * y[j];
  for (int i = 0; i < n; i++) // fused
    for (int j = 0; j < n; j++) x[i] += a[j * n + i] * y[j];
}

KERNEL void while_loops(int n, double *y, const double *a) {
  int i = 0;
  while (i != n) { // fast
    int j = 0;
    do y[i] += a[j * n + i];
    while (++j < n);
    i++;
  }
}

KERNEL void one_based(int *n, double *a, int *lda, double *x) {
  int dim = *lda;
  a -= 1 + dim, --x;
  for (int j = 1; j <= *n; ++j) // fast
    for (int i = 1; i <= j - 1; ++i) x[j] += a[i + j * dim] * x[i] * 0.01;
}

int main(void) {
  int n = N, lda = N + 1;
  fill();
  RUN(counting_down(N, (void *)A, (void *)B));
  RUN(down_and_up(N, (void *)A, (void *)B));
  RUN(unsigned_down(N, A, B));
  RUN(exit_in_the_middle(N, M, A, B));
  RUN(empty_at_first(N, A, B));
  RUN(packed_sizes((Shape){N, M}, C, A));
  RUN(boundary_word(N, (int64_t *)J));
  RUN(narrow_counters(N, M, F, G));
  RUN(steps(N, M, F, G));
  RUN(run_time_step(N, M, K / 9, K / 6, F, G));
  RUN(red_black(N, K, A));
  RUN(blocked(N, C, A, B));
  RUN(banded(N, K / 3, C, A, B));
  RUN(length_from_pointers(9 * N, U, V, V + M));
  RUN(band_with_increments(N, M, K / 6, K / 3, C, K / 9, A, K, B, K / 19));
  RUN(band_with_increments(N, K, K / 9, K / 19, C, K / 19, A, K, B, K / 6));
  RUN(pointer_bumping(N, M, C, A, B));
  RUN(running_index(N, M, F, G));
  RUN(strided_views(N, C, 2, 2 * N, A, N, K / 9));
  RUN(strided_views(N, C, N, K / 19, A, M, K / 19));
  RUN(one_allocation(N, M, A));
  RUN(packed_triangle(N, C, A, B));
  RUN(triangle_and_diagonal(N, (void *)A));
  RUN(by_length(N, J, L));
  RUN(C[0] = results(N, A, B));
  RUN(two_passes(N, A, B, B + N, C));
  RUN(while_loops(N, C, A));
  RUN(one_based(&n, A, &lda, B));
}
