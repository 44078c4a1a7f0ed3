// Temporary arrays that one nest fills and another searches.
#include <math.h>

#include "harness.h"

#define EACH(i, count) for (long i = 0; i < count; i++)
#define TOP(x) top = (x) > top ? (x) : top

KERNEL double searched(long n, long m, const double *a, const double *b) {
  double *gaps = malloc(8 * n * m), top = 0;
  EACH(i, n) EACH(j, m) gaps[i * m + j] = fabs(a[i * (m + 2) + j] - b[j]); // left out
  EACH(i, n) EACH(j, m) TOP(gaps[i * m + j]);
  free(gaps);
  return top;
}

// Rows may overlap in the array, and the search may run on into the next.
KERNEL double any_shape(long n, long m, long pitch, long length, const double *a) {
  double *gaps = malloc(8 * (n + 1) * (m + pitch)), top = 0;
  EACH(i, n) EACH(j, m) gaps[i * pitch + j] = a[i * 100 + j] * a[j]; // left out
  EACH(i, n - 1) EACH(j, length) TOP(gaps[i * pitch + j]);
  free(gaps);
  return top;
}

KERNEL double source_changes(long n, double *a, long at) {
  double *gaps = malloc(8 * n), top = 0;
  EACH(i, n) gaps[i] = fabs(a[i] - 1); // kept
  a[at] = 100;
  EACH(i, n) TOP(gaps[i]);
  free(gaps);
  return top;
}

int main(void) {
  fill();
  RUN(C[0] = searched(N, M, A, B));
  RUN(C[0] = any_shape(N, M, M, M, A));
  for (int i = 0; i < N; i++) A[i * 100 + M - 1] = 1000;
  RUN(C[0] = any_shape(N, M, M - 2, M - 1, A));
  for (int i = 0; i < N; i++) A[i * 100 + M] = A[M] = 1000;
  RUN(C[0] = any_shape(N, M, M, M + 1, A));
  RUN(C[0] = source_changes(N * M, A, K));
}
