// Each division has a test for zero, but its result is used in an inner loop, or in two places.
#include <fenv.h>
#include <stdio.h>

enum { N = 40 };

__attribute__((noinline)) void reflect(int n, double (*a)[N], double *x) {
  for (int j = 0; j < n; j++) {
    if (a[j][j] == 0) continue;
    double sum = 0;
    for (int i = j; i < n; i++) sum += a[j][i] * x[i];
    double factor = -sum / a[j][j];
    for (int i = j; i < n; i++) x[i] += a[j][i] * factor;
  }
}

__attribute__((noinline)) void clamp(int n, double (*a)[N], double (*b)[N]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (a[i][j] != 0) {
        double ratio = b[i][j] / a[i][j];
        if (i > j) b[j][i] = ratio;
        else if (b[j][j] > 0) a[i][j] = ratio;
      }
}

int main(void) {
  static double a[N][N], b[N][N], x[N];
  volatile int n = N;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = (i + j) % 3, b[i][j] = i % 2, x[j] = 1;
  feclearexcept(FE_ALL_EXCEPT);
  reflect(n, a, x);
  printf("%d %a\n", fetestexcept(FE_INVALID | FE_DIVBYZERO), x[N - 1]);
  feclearexcept(FE_ALL_EXCEPT);
  clamp(n, a, b);
  printf("%d %a\n", fetestexcept(FE_INVALID | FE_DIVBYZERO), b[1][N - 2]);
}
