// A product, a factorization, a stencil and a recurrence, on arrays of exactly their size.
// Usage: kernels SIZE [SHORTFALL], where the last array is SHORTFALL elements too small.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

KERNEL void multiply(long n, const double *a, const double *b, double *c) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void eliminate(long n, double *a) {
  for (long k = 0; k < n; k++)
    for (long i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      for (long j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
}

KERNEL void diffuse(long steps, long n, double *u, double *v) {
  for (long t = 0; t < steps; t++) {
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++) u[i * n + j] = v[i * n + j];
  }
}

KERNEL void relax(long steps, long n, double *u) {
  for (long t = 0; t < steps; t++)
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        u[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
}

static double *filled(long count) {
  static unsigned state = 1;
  double *values = malloc(count * sizeof *values);
  for (long at = 0; at < count; at++) values[at] = (state = state * 1664525 + 1013904223) / 5e9;
  return values;
}

static void report(double *values, long count) {
  double sum = 0;
  for (long at = 0; at < count; at++) sum = 0.999 * sum + values[at];
  printf("%a\n", sum);
  free(values);
}

int main(int argc, char **argv) {
  long n = atol(argv[1]), cells = n * n;
  double *a = filled(cells), *b = filled(cells), *c = filled(cells - (argc > 2 ? atol(argv[2]) : 0));
  multiply(n, a, b, c);
  eliminate(n, a);
  diffuse(6, n, b, c);
  relax(6, n, c);
  report(a, cells), report(b, cells), report(c, cells);
}
