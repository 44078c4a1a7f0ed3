// OpenMP's worksharing loops, on three threads, so that shares start and end inside rows.
#include "harness.h"

KERNEL void chunk_of_rows(int n, int m, double *c, const double *a, const double *b) {
#pragma omp parallel for num_threads(3) // fast
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++) c[i * m + j] += a[i * n + k] * b[k * m + j];
}

KERNEL void collapsed(int l, int n, int m, float *next, const float *u) {
#pragma omp parallel for collapse(3) num_threads(3) // fast
  for (int k = 1; k < l - 1; k++)
    for (int i = 1; i < n - 1; i += 2)
      for (int j = m - 2; j > 0; j--)
        next[(k * n + i) * m + j] = u[((k - 1) * n + i) * m + j + 1] - u[(k * n + i + 1) * m + j];
}

KERNEL void collapsed_with_results(unsigned n, unsigned m, int *out, const int *in) {
  int total = 0, last = 0;
#pragma omp parallel for collapse(2) reduction(+ : total) lastprivate(last) num_threads(3) // fast
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++) total += last = in[j * n + i] * i;
  out[0] = total, out[1] = last;
}

KERNEL void one_at_a_time(int n, int m, double *c, const double *a) {
#pragma omp parallel for collapse(2) schedule(dynamic) num_threads(3) // fast
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++) c[i * m + j] += a[i * n + k] * a[k * m + j];
}

KERNEL void in_turns(int n, int m, double *c, const double *a) {
#pragma omp parallel for schedule(static, 1) num_threads(3) // fast
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++) c[i * m + j] += a[i * n + k] * a[k * m + j];
}

// The divisions are the user's own, and one divisor is negative or no factor of the other.
KERNEL void own_divisions(int count, int plane, int row, int *out) {
#pragma omp parallel for firstprivate(plane, row) num_threads(3)
  for (int at = 0; at < count; at++) out[at] = at / plane * 10000 + at % plane / row * 100 + at % plane % row;
}

int main(void) {
  fill();
  RUN(chunk_of_rows(N, M, C, A, B));
  RUN(collapsed(K, N, M, F, G));
  RUN(collapsed(3, 5, M, F, G));
  RUN(collapsed_with_results(N, M, J, L));
  RUN(one_at_a_time(N, M, C, A));
  RUN(in_turns(N, M, C, A));
  RUN(own_divisions(N * M, 2 * K, K, J));
  RUN(own_divisions(N * M, M, K, J));
  RUN(own_divisions(N * M, 2 * K, -K, J));
  RUN(own_divisions(N * M, -M, 1, J));
}
