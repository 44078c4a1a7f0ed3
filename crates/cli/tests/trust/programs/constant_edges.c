// For AVX-512, LLVM's vectorizer would compute a sixteenth element, and divide zero by zero.
#include <fenv.h>
#include <stdio.h>

enum { N = 15 };

__attribute__((noinline)) void fit(double *out, const double *x, const double *y) {
  for (int i = 1; i <= N; i++) {
    double rising = i, falling = 16 - i, least = i > 8 ? falling : rising;
    out[i - 1] = y[i - 1] - (x[0] + rising / (x[1] * falling + x[2] * least));
  }
}

int main(void) {
  static double out[N], x[N], y[N];
  void (*volatile kernel)(double *, const double *, const double *) = fit;
  for (int i = 0; i < N; i++) x[i] = 1 + i, y[i] = 2 + i;
  feclearexcept(FE_ALL_EXCEPT);
  kernel(out, x, y);
  printf("%d %a\n", fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT), out[N - 1]);
}
