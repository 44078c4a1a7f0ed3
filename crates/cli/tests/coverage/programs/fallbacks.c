// Calls for which one assumption is false.
#include "harness.h"
#include <math.h>
#include <setjmp.h>

#define EACH(i) for (int i = 0; i < n; i++)

KERNEL void arrays_overlap(int n, double *c, const double *a) {
  EACH(i) // original
    EACH(j) c[j * n + i] += a[i * n + j];
}

KERNEL void rows_overlap(int n, int stride, double *c) {
  EACH(i) // original
    EACH(j) c[j * stride + i] = c[j * stride + i] * 0.5 + j;
}

KERNEL void one_row_twice(int n, double **c) {
  EACH(i) // original
    EACH(j) c[j][i] = c[j][i] * 0.5 + j;
}

KERNEL void row_meets_array(int n, double **c, const double *x) {
  EACH(i) // original
    EACH(j) c[j][i] += x[j];
}

KERNEL void size_is_overwritten(const int *size, int *a) {
  for (int i = 0; i < *size; i++) // original
    for (int j = 0; j < *size; j++) a[j * 40 + i] -= 1;
}

KERNEL void subscript_wraps(unsigned n, unsigned step, double *c, const double *a) {
  for (unsigned i = 0; i < n; i++) // original
    for (unsigned j = 0; j < n; j++) c[j] += a[i * step * step + j];
}

KERNEL void negative_increment(int n, double *y, const double *a, const double *x, int step) {
  EACH(i) // original
    EACH(j) y[i] += a[i * n + j] * x[j * step];
}

static jmp_buf escape;

KERNEL void check_fails(int n, int length, double *c) {
  EACH(i) // original
    EACH(j) {
      if (j * n + i >= length) longjmp(escape, 1);
      c[j * n + i] += 1;
    }
}

KERNEL void root_of_negative(int n, double x, double *c) {
  EACH(i) // original
    EACH(j) c[j * n + i] = fmax(c[j * n + i], sqrt(x));
}

KERNEL void swap_of_one_buffer(int n, double **u, double **v) {
  EACH(t) { // original
    for (int i = 1; i < n; i++) (*v)[i] = 0.5 * (*u)[i - 1];
    double *old = *u;
    *u = *v, *v = old;
  }
}

KERNEL void fails_in_the_end(void) {
  if (!setjmp(escape)) check_fails(N, N * N - 1, C);
}

int main(void) {
  double *twice[40], *rows[40], *u = A, *v = A;
  for (int i = 0; i < 40; i++) twice[i] = C + i % 30 * 40, rows[i] = C + i * 7 % 40 * 40;
  fill();
  RUN(negative_increment(N, C, A, B + 99, -K / 9));
  RUN(arrays_overlap(N, A, A + N * N - 1));
  RUN(rows_overlap(N, N - 1, C));
  RUN(one_row_twice(N, twice));
  RUN(row_meets_array(N, rows, C + N - 1));
  RUN((J[85] = K, size_is_overwritten(J + 85, J)));
  RUN(subscript_wraps(N, N << 16, C, A));
  RUN(fails_in_the_end());
  RUN(root_of_negative(N, -K, C));
  RUN(swap_of_one_buffer(N, &u, &v));
}
