// Workers take the caller's rounding mode, and their flags reach it. The program's own stubs for
// OpenMP, as serial builds of threaded programs have them, tell nothing of the team.
#include <fenv.h>
#include <stdio.h>

int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }

enum { N = 96 };
static double a[N * N], b[N * N], c[N * N];

__attribute__((noinline)) void product(int n, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(void) {
  volatile int n = N;
  for (int round = 0; round < 24; round++) {
    for (int i = 0; i < N * N; i++) a[i] = 0.1 * (i % 13), b[i] = 0.3 * (i % 7), c[i] = 0;
    a[round * 4 * N] = b[round * 4] = 1e200;
    fesetround(round % 2 ? FE_UPWARD : FE_TONEAREST);
    feclearexcept(FE_ALL_EXCEPT);
    product(n, a, b, c);
    int overflowed = fetestexcept(FE_OVERFLOW) != 0;
    fesetround(FE_TONEAREST);
    unsigned long hash = 0;
    for (int i = 0; i < N * N; i++) hash = hash * 31 + (union { double d; unsigned long u; }){c[i]}.u;
    printf("%d %lx\n", overflowed, hash);
  }
}
