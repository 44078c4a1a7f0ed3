// Branches, edges and calls.
#include "harness.h"
#include <math.h>

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
static int mirror(int x, int n) { return x < 0 ? -x : x >= n ? 2 * n - 2 - x : x; }

KERNEL void clamped(int h, int w, int r, float *out, const float *in) {
  for (int y = 0; y < h; y++) // fast
    for (int x = 0; x < w; x++)
      for (int dy = -r; dy <= r; dy++)
        for (int dx = -r; dx <= r; dx++)
          out[y * w + x] += in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
}

KERNEL void mirrored(int n, int r, float *out, const float *in, const float *taps) {
  for (int x = 0; x < n; x++) // fast
    for (int k = -r; k <= r; k++) out[x] += taps[k + r] * in[mirror(x + k, n)];
}

KERNEL void padded(int h, int w, int k, int stride, float *out, const float *in, const float *taps) {
  for (int y = 0; y < h / stride; y++) // fast
    for (int x = 0; x < w / stride; x++)
      for (int i = 0; i < k; i++)
        for (int j = 0; j < k; j++) {
          int row = y * stride + i - k / 2, column = x * stride + j - k / 2;
          if (row < 0 || row >= h || column < 0 || column >= w) continue;
          out[y * (w / stride) + x] += in[row * w + column] * taps[i * k + j];
        }
}

KERNEL void periodic(int n, int steps, uint8_t *now, uint8_t *next) {
  for (int t = 0; t < steps; t++) { // fast
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        int alive = 0;
        for (int dy = -1; dy <= 1; dy++)
          for (int dx = -1; dx <= 1; dx++) alive += now[(y + dy + n) % n * n + (x + dx + n) % n] & 1;
        next[y * n + x] = alive == 3 || (alive == 4 && now[y * n + x] & 1);
      }
    uint8_t *old = now;
    now = next, next = old;
  }
}

KERNEL void boundary_cases(int n, int m, int *table, const uint8_t *a, const uint8_t *b) {
  for (int i = 0; i <= n; i++) // fast
    for (int j = 0; j <= m; j++) {
      int *cell = &table[i * (m + 1) + j];
      if (i == 0 || j == 0) *cell = 0;
      else if (a[i - 1] % 4 == b[j - 1] % 4) *cell = cell[-m - 2] + 1;
      else *cell = cell[-1] > cell[-m - 1] ? cell[-1] : cell[-m - 1];
    }
}

KERNEL void knapsack(int n, int capacity, int *best, const int *weight) {
  for (int i = 1; i <= n; i++) // rejected: data selects the elements
    for (int w = 0; w <= capacity; w++) {
      int *cell = &best[i * (capacity + 1) + w];
      *cell = cell[-capacity - 1] + (w >= weight[i] ? cell[-capacity - 1 - weight[i]] : 0);
    }
}

KERNEL void skips_zeros(int n, double *c, const double *a, const double *b) {
  for (int j = 0; j < n; j++) // fast
    for (int l = 0; l < n; l++)
      if (b[l + j * n] > 0.25) {
        double scale = 2 * b[l + j * n];
        for (int i = 0; i < n; i++) c[i + j * n] += scale * a[i + l * n];
      }
}

KERNEL void options(int n, int transposed, double beta, double *c, const double *a, const double *bias) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) {
      double sum = bias ? bias[j] : 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * (transposed ? a[j * n + k] : a[k * n + j]);
      c[i * n + j] = beta == 0 ? sum : sum + beta * c[i * n + j];
    }
}

KERNEL void nearest(int n, int k, int d, int *label, const float *points, const float *centres) {
  for (int i = 0; i < n; i++) { // fast
    float best = INFINITY;
    for (int c = 0; c < k; c++) {
      float distance = 0;
      for (int j = 0; j < d; j++) distance += powf(points[i * d + j] - centres[c * d + j], 2);
      if (distance < best) best = distance, label[i] = c;
    }
  }
}

KERNEL void wide_sums(int n, uint8_t *out, const uint8_t *a, const int8_t *b) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) {
      int64_t sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      out[i * n + j] = clamp(sum >> 8, 0, 255);
    }
}

KERNEL void modular(int n, int modulus, int *c, const int *a) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] = (c[i * n + j] + (long long)a[i * n + k] * a[k * n + j]) % modulus;
}

KERNEL void math_calls(int n, double *y, const double *x) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) y[j] += sqrt(x[i] + x[j]) + exp(-x[j]) * cos(i * j) + fmax(log(x[i]), -1);
}

KERNEL void sets_errno(int n, double *y, const double *x) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) y[j] += fmax(sqrt(x[j * n + i] - 0.01), 0);
}

KERNEL void pivoting(int n, double *a) {
  for (int k = 0; k < n; k++) { // rejected: data selects the elements
    int pivot = k;
    for (int i = k + 1; i < n; i++)
      if (fabs(a[i * n + k]) > fabs(a[pivot * n + k])) pivot = i;
    for (int j = 0; j < n; j++) {
      double held = a[k * n + j];
      a[k * n + j] = a[pivot * n + j], a[pivot * n + j] = held;
    }
    for (int i = k + 1; i < n; i++) { // fast
      a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
  }
}

KERNEL void converges(int n, double *u) {
  for (int t = 0; t < 100; t++) { // rejected: data decides when a loop ends
    double change = 0;
    for (int i = 1; i < n - 1; i++) // fast
      for (int j = 1; j < n - 1; j++) {
        double next = 0.5 * (u[(i - 1) * n + j] + u[i * n + j + 1]);
        change = fmax(change, fabs(next - u[i * n + j]));
        u[i * n + j] = next;
      }
    if (change < 0.01) break;
  }
}

int main(void) {
  fill();
  RUN(clamped(N, M, K / 9, F, G));
  RUN(mirrored(N, K, F, G, H));
  RUN(padded(N, M, K / 6, K / 9, F, G, H));
  RUN(periodic(N, K, U, V));
  RUN(boundary_cases(N, M, L, U, V));
  RUN(knapsack(K / 2, N, J, L));
  RUN(skips_zeros(N, C, A, B));
  RUN(options(N, K % 2, K - 19, C, A, B));
  RUN(options(N, M % 29, K, C, A, K ? NULL : B));
  RUN(nearest(N, M, K, L, F, G));
  RUN(wide_sums(N, U, V, (int8_t *)J));
  RUN(modular(N, M, L, J));
  RUN(math_calls(N, C, A));
  RUN(sets_errno(N, C, A));
  RUN(pivoting(N, A));
  RUN(converges(N, A));
}
