// The lanes that skip `exp` hold NaNs, which the comparison after it must not see.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

enum { N = 100 };
static int calls;

__attribute__((noinline)) static double halve(double x) { return calls++, x / 2; }

__attribute__((noinline)) void clip(int n, double *y, const double *x) {
  for (int i = 0; i < n; i++)
    y[i] += halve(x[i]) < 1 ? (exp(x[i]) > 2 ? 1 : y[i]) : x[i];
}

int main(void) {
  static double x[N], y[N];
  void (*volatile kernel)(int, double *, const double *) = clip;
  for (int i = 0; i < N; i++) x[i] = i % 4;
  feclearexcept(FE_ALL_EXCEPT);
  kernel(N, y, x);
  printf("%d %d %a\n", fetestexcept(FE_INVALID), calls, y[N - 2]);
}
