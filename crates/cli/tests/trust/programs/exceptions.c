// The source raises no exception but inexact. Lanes past an edge, and skipped operations, would.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#define KERNEL(name, columns, statement)                                                        \
  __attribute__((noinline)) void name(int n, double *a, double *b, double *c, int *counts) {    \
    for (int i = 0; i < n; i++)                                                                 \
      for (int j = 0; j < columns; j++)                                                         \
        for (int k = 0; k < n; k++) statement;                                                  \
  }
#define A a[i * n + k]
#define B b[k * n + j]
#define C c[i * n + j]

KERNEL(ratios, n, C += A / B)
KERNEL(pairs, i, C += 1 / (a[k * n + i] - a[k * n + j]))
KERNEL(shortest, n, C = A + B < C ? A + B : C)
KERNEL(rounded, n, counts[i * n + j] += (int)(A / B))
KERNEL(guarded, n, if (B != 3) C += A / (B - 3))

// LLVM leaves these branches alone, since the loops run down the columns.
__attribute__((noinline)) void columns(int n, double *a, double *b, double *c, int *counts) {
#pragma clang fp contract(off)
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (b[i * n + j] != 3) C = a[i * n + j] / (b[i * n + j] - 3);
}

enum { N = 61 };
static double a[N * N], b[N * N], c[N * N];
static int counts[N * N];

int main(void) {
  void (*kernels[])(int, double *, double *, double *, int *) = {
      ratios, pairs, shortest, rounded, guarded, columns};
  volatile int n = N;
  for (int i = 0; i < N * N; i++) a[i] = 1 + i, b[i] = 1 + i % 7;
  for (int kernel = 0; kernel < 6; kernel++) {
    feclearexcept(FE_ALL_EXCEPT);
    kernels[kernel](n, a, b, c, counts);
    int raised = fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
    printf("%d %a %d\n", raised, c[N * N - 2], counts[N * N - 2]);
  }
}
