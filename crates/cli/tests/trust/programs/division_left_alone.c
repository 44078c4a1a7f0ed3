// LLVM runs this division ahead of its test, and only its back end moves it back.
#include <fenv.h>
#include <stdio.h>

__attribute__((noinline)) static void scale(double *to, double value) { *to = value * 3; }

__attribute__((noinline)) void ratios(int n, const double *x, const double *y, double *out) {
  for (int i = 0; i < n; i++) {
    static double scaled;
    double ratio = y[i];
    scale(&scaled, x[i]);
    if (ratio != 0) ratio = scaled / ratio;
    out[i] = ratio;
  }
}

int main(void) {
  static double x[200], y[200], out[200];
  for (int i = 0; i < 200; i++) x[i] = i + 1, y[i] = i % 3;
  feclearexcept(FE_ALL_EXCEPT);
  ratios(200, x, y, out);
  printf("%a %d\n", out[199], fetestexcept(FE_DIVBYZERO | FE_INVALID));
}
